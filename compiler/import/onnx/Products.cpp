#include "compiler/import/compose/Products.h"

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/TransposedConv.h"
#include "compiler/import/onnx/Operators.h"

using mlir::Value;

namespace qc::onnx {
namespace {

Value convolution(const Node &n) {
  Value x = n.value(), weights = n.value(1);
  resolveAxis(2, rankOf(weights));
  bool isChannelsLast = n.integer("channels_last", 0);
  Value image = isChannelsLast ? x : n.g.moveAxis(x, 1, -1);
  Value sums = conv(n.g, image, n.g.moveAxis(weights, 1, -1),
                    slidingOf(n, image, shapeOf(weights).drop_front(2)), n.integer("group", 1));
  sums = n.has(2) ? n.g.add(sums, n.value(2)) : sums;
  return isChannelsLast ? sums : n.g.moveAxis(sums, -1, 1);
}

Value transposedConv(const Node &n) {
  int64_t groups = n.integer("group", 1), axes = rankOf(n.value(1)) - 2;
  Value weights = filtersFirst(n.g, n.value(1), groups), x = n.g.moveAxis(n.value(), 1, -1);
  Sliding sliding = slidingOf(n, x, shapeOf(weights).slice(1, axes));
  Shape extra = n.integers("output_padding", Shape(axes, 0)), wanted = n.integers("output_shape");
  bool isSame = n.text("auto_pad").starts_with("SAME");
  if (std::ssize(extra) != axes || (!wanted.empty() && std::ssize(wanted) < axes))
    fail("its output_padding or output_shape does not suit {} axes", axes);
  for (int64_t i = 0; i < axes && (isSame || !wanted.empty()); ++i) {
    int64_t input = extentOf(x, 1 + i), stride = sliding.strides[i],
            total = (input - 1) * stride + extra[i] +
                    (extentOf(weights, 1 + i) - 1) * sliding.dilations[i] + 1 -
                    (wanted.empty() ? input * stride : wanted.end()[i - axes]);
    sliding.padding[2 * i] =
        std::max<int64_t>(n.text("auto_pad") == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
    sliding.padding[2 * i + 1] = total - sliding.padding[2 * i];
  }
  return n.g.moveAxis(
      TransposedConv(n.g, x, weights, sliding, extra, groups).build(x, n.optional(2)), -1, 1);
}

Value product(const Node &n) {
  if (n.integer("transBatchA", 0) || n.integer("transBatchB", 0))
    fail("it may not transpose its batch");
  auto oriented = [&](size_t i, llvm::StringRef flag) {
    return n.integer(flag, 0) ? n.g.moveAxis(n.value(i), -1, -2) : n.value(i);
  };
  Value lhs = oriented(0, "transA"), rhs = oriented(1, "transB");
  if (!isFloat(lhs)) {
    if (n.item().type != Type::Int32 || n.g.magnitudeOf(lhs) > 2 * UINT8_MAX ||
        n.g.magnitudeOf(rhs) > 2 * UINT8_MAX)
      fail("it multiplies floats, or integers of 8 bits");
    return integerMatmul(n.g, lhs, rhs);
  }
  Expr sums = Expr(n.g, matmul(n.g, lhs, rhs)) * n.real("alpha", 1);
  return n.has(2) ? sums + n.operand(2) * n.real("beta", 1) : sums;
}

} // namespace

Sliding slidingOf(const Node &n, Value x, llvm::ArrayRef<int64_t> sizes) {
  size_t axes = sizes.size();
  Sliding sliding{
      n.integers("strides", Shape(axes, 1)), n.integers("dilations", Shape(axes, 1)), {}};
  Shape pads = n.integers("pads", Shape(2 * axes, 0));
  if (sliding.strides.size() != axes || sliding.dilations.size() != axes || pads.size() != 2 * axes)
    fail("its strides, dilations or pads do not suit {} axes", axes);
  for (size_t i = 0; i < axes; ++i)
    sliding.padding.append({pads[i], pads[axes + i]});
  if (n.text("auto_pad").starts_with("SAME"))
    sliding.padding = samePadding(x, sizes, sliding, n.text("auto_pad") == "SAME_LOWER");
  return sliding;
}

void addProductOperators(Table &table) {
  table.family = Family::Products;
  table.add({"Conv"}, convolution);
  table.add({"ConvTranspose"}, transposedConv);
  table.add({"MatMul", "Gemm", "com.microsoft.FusedMatMul"}, product);
  table.add({"Einsum"}, [](const Node &n) {
    return einsum(n.g, n.text("equation"),
                  llvm::map_to_vector(llvm::seq(n.count()), [&](size_t i) { return n.value(i); }));
  });
}

} // namespace qc::onnx
