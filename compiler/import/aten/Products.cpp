#include "compiler/import/compose/Products.h"

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/TransposedConv.h"

using mlir::Value;

namespace qc::aten {
namespace {

Value transposedConv(const Node &n) {
  Value weights = n.tensor("weight");
  int64_t axes = rankOf(weights) - 2, groups = n.integer("groups", 1);
  weights = filtersFirst(n.g, weights, groups);
  Value x = channelsLast(n.g, n.self(), axes);
  TransposedConv conv(n.g, x, weights, n.sliding(shapeOf(weights).slice(1, axes)),
                      n.perAxis("output_padding", axes, {0L}), groups);
  return channelsFirst(n.g, conv.build(x, n.optional("bias")), axes);
}

Value convolution(const Node &n) {
  if (n.integer("transposed", 0))
    return transposedConv(n);
  Value weights = n.tensor("weight");
  resolveAxis(2, rankOf(weights));
  return convChannelsFirst(n.g, n.self(), weights, n.optional("bias"),
                           n.sliding(shapeOf(weights).drop_front(2)), n.integer("groups", 1));
}

auto product(llvm::StringRef second) {
  return [=](const Node &n) { return matmul(n.g, n.self(), n.tensor(second)); };
}

auto productPlusSelf(llvm::StringRef first, llvm::StringRef second) {
  return [=](const Node &n) -> Value {
    Expr sums = Expr(n.g, matmul(n.g, n.tensor(first), n.tensor(second))) * n.number("alpha", 1);
    return n.number("beta", 1) == 0 ? sums : sums + n.operand() * n.number("beta", 1);
  };
}

Value productOfBytes(const Node &n) {
  Value rhs = n.tensor("mat2");
  return n.g.isKnown(rhs) ? n.g.conv(n.self(), n.g.moveAxis(rhs, 0, -1))
                          : integerMatmul(n.g, n.self(), rhs);
}

} // namespace

void addProductOperators(Table &table) {
  table.family = Family::Products;
  table.add({"aten.conv1d", "aten.conv2d", "aten.conv3d", "aten.convolution", "cadence.conv1d",
             "cadence.conv2d", "cadence.conv3d"},
            convolution);
  table.add({"aten.conv_transpose1d", "aten.conv_transpose2d"}, transposedConv);
  table.add({"et_vk.conv_with_clamp"}, [](const Node &n) -> Value {
    return Expr(n.g, convolution(n))
        .clamped(n.number("output_min", -infinity), n.number("output_max", infinity));
  });
  table.add({"aten.linear", "cadence.fully_connected"}, [](const Node &n) {
    return linear(n.g, n.self(), n.tensor("weight"), n.optional("bias"));
  });
  table.add({"aten.mm", "aten.bmm"}, product("mat2"));
  table.add({"aten.matmul"}, product("other"));
  table.add({"aten.addmm"}, productPlusSelf("mat1", "mat2"));
  table.add({"aten.baddbmm"}, productPlusSelf("batch1", "batch2"));
  table.add({"aten._int_mm"}, productOfBytes);
  table.add({"aten.einsum"},
            [](const Node &n) { return einsum(n.g, n.text("equation"), n.tensors("tensors")); });
}

} // namespace qc::aten
