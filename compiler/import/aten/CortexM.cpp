// ExecuTorch's Cortex-M operators, as CMSIS-NN computes them. An offset is a negated zero point.

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/FixedPoint.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/TransposedConv.h"

using llvm::StringRef;
using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

Codes activationOf(const Node &n) {
  return {DType::I8, n.integer("activation_min", INT8_MIN), n.integer("activation_max", INT8_MAX)};
}

Tensor factorOf(const Node &n, const std::string &side) {
  return factorsOf(n, side + "_multiplier", side + "_shift").collapsed();
}

Value toOutput(const Node &n, Value sums) {
  return rescale(n.g, sums, {factorOf(n, "output")}, activationOf(n),
                 n.integer("output_zero_point"));
}

Expr centred(const Node &n, const std::string &name) {
  return Expr(n.g, n.tensor(name)) - n.number(name + "_zero_point");
}

int64_t zeroPointOf(const Node &n) {
  if (std::abs(n.number("input_offset")) > UINT8_MAX)
    fail("its input's offset does not fit a byte");
  return -n.integer("input_offset");
}

/// `perFilter` goes from the operator's filters to those of `sums`.
Value requantized(const Node &n, Value sums, StringRef bias,
                  llvm::function_ref<Tensor(const Tensor &)> perFilter = std::identity()) {
  if (n.has(bias))
    sums = n.g.add(sums, n.g.constant(perFilter(n.constant(bias))));
  Tensor factors = perFilter(factorsOf(n, "requantize_multipliers", "requantize_shifts"));
  return rescale(n.g, sums, {alongLastAxis(factors, rankOf(sums))}, activationOf(n),
                 n.integer("output_offset"));
}

Value add(const Node &n) {
  auto aligned = [&](const std::string &name) {
    return rescale(n.g, n.tensor(name),
                   {factorOf(n, name), n.integer(name + "_zero_point"), /*headroom=*/20});
  };
  Value lhs = aligned("self");
  return toOutput(n, n.g.add(lhs, aligned("other")));
}

Value divide(const Node &n) {
  Expr lhs = centred(n, "self").real(), rhs = centred(n, "other").real();
  Codes codes = Codes::allOf(n.resultType());
  return n.g.rounded(rhs.equals(0).choose(0, lhs / rhs) * n.number("output_scale"), codes.type,
                     codes.min, codes.max, n.integer("output_zero_point"));
}

/// A `kernel_sum` holds the bias and the input offset's share.
Value linearLayer(const Node &n) {
  double offset = n.number("filter_offset");
  if (std::abs(offset) > UINT8_MAX || !isByte(n.tensor("weights")))
    fail("its weights or their offset do not fit a byte");
  Tensor weights =
      n.constant("weights").mapped(DType::I16, [&](double weight) { return weight + offset; });
  bool isFolded = n.has("kernel_sum");
  return requantized(n, integerConv(n.g, n.self(), isFolded ? 0 : zeroPointOf(n), weights),
                     isFolded ? "kernel_sum" : "bias");
}

Value batchedProduct(const Node &n) {
  auto moved = [&](StringRef name, StringRef offset) {
    return (Expr(n.g, n.tensor(name)) + n.number(offset)).clamped(-UINT8_MAX, UINT8_MAX);
  };
  Value lhs = moved("lhs", "lhs_zero_point");
  return toOutput(
      n, integerMatmul(n.g, lhs, n.g.moveAxis(moved("rhs_transposed", "rhs_zero_point"), -1, -2)));
}

/// A padding may have four entries: top, left, bottom and right.
Sliding slidingOf(const Node &n) {
  Shape amounts = n.integers("padding");
  if (amounts.size() != 4)
    return n.sliding({1, 1});
  return {n.perAxis("stride", 2, 1),
          n.perAxis("dilation", 2, 1),
          {amounts[0], amounts[2], amounts[1], amounts[3]}};
}

Value convolve(const Node &n, Value x, Value weights) {
  int64_t groups = std::max<int64_t>(extentOf(x, -1) / extentOf(weights, -1), 1);
  return requantized(n, n.g.conv(x, weights, slidingOf(n), groups, zeroPointOf(n)), "bias");
}

Value ordinary(const Node &n, Value x) { return convolve(n, x, n.tensor("weight")); }
Value depthwise(const Node &n, Value x) {
  return convolve(n, x, n.g.transpose(n.tensor("weight"), {3, 1, 2, 0}));
}

Value transposed(const Node &n, Value x) {
  TransposedConv conv(n.g, x, n.tensor("weight"), slidingOf(n),
                      n.perAxis("output_padding", 2, {0L}), 1);
  Value sums = n.g.conv(x, conv.weights(), conv.sliding(), 1, zeroPointOf(n));
  return conv.shuffled(
      requantized(n, sums, "bias", [&](const Tensor &values) { return conv.perFilter(values); }));
}

Value averagePool(const Node &n, Value x) {
  return averageOfCodes(n.g, poolingOf(n, 2).reduce(n.g, Reduction::Sum, x), activationOf(n));
}

Value maxPool(const Node &n, Value x) {
  return n.g.clamp(poolingOf(n, 2).reduce(n.g, Reduction::Max, x), n.number("activation_min"),
                   n.number("activation_max"));
}

Value softmax(const Node &n) {
  Value rows = n.g.moveAxis(n.self(), n.integer("dim"), -1);
  constexpr int fractionBits = 26;
  std::vector<int32_t> table =
      softmaxExponentials(std::ldexp(factorOf(n, "input")[0], -fractionBits));
  return n.g.moveAxis(n.g.create<FixedSoftmaxOp>(DType::I8, shapeOf(rows), rows, table), -1,
                      n.integer("dim"));
}

/// The amounts are for four axes, in the order of memory.
Value padded(const Node &n) {
  Shape before = n.perAxis("pre_pad", 4, {}), after = n.perAxis("post_pad", 4, {}), amounts;
  for (int64_t axis : n.call.isChannelsLast ? Shape{0, 3, 1, 2} : Shape{0, 1, 2, 3})
    amounts.append({before[axis], after[axis]});
  return n.g.pad(n.self(), llvm::ArrayRef(amounts).take_back(2 * rankOf(n.self())),
                 n.number("pad_value"));
}

Value activation(const Node &n) {
  Tensor table = n.constant("lut");
  if (table.size() != 256 || dtypeOf(n.self()) != DType::I8)
    fail("it needs int8, and a table of 256 entries");
  return n.g.lookup(n.self(), DType::I8,
                    [&](int32_t code) { return static_cast<int32_t>(table[code - INT8_MIN]); });
}

void addImageOperator(Table &table, const std::string &name, Value (*layer)(const Node &, Value)) {
  table.add({"cortex_m.quantized_" + name}, [=](const Node &n) {
    return channelsFirst(n.g, layer(n, channelsLast(n.g, n.self(), 2)), 2);
  });
  table.add({"cortex_m.quantized_" + name + "_nhwc"},
            [=](const Node &n) { return layer(n, n.self()); });
}

} // namespace

void addCortexOperators(Table &table) {
  table.family = Family::Products;
  table.add({"cortex_m.quantized_linear", "cortex_m.quantized_linear_per_channel"}, linearLayer);
  table.add({"cortex_m.quantized_batch_matmul"}, batchedProduct);
  addImageOperator(table, "conv2d", ordinary);
  addImageOperator(table, "depthwise_conv2d", depthwise);
  addImageOperator(table, "transpose_conv2d", transposed);
  table.family = Family::Windows;
  addImageOperator(table, "avg_pool2d", averagePool);
  addImageOperator(table, "max_pool2d", maxPool);
  table.family = Family::Arithmetic;
  table.add({"cortex_m.quantized_add"}, add);
  table.add({"cortex_m.quantized_mul"}, [](const Node &n) {
    Expr lhs = centred(n, "self");
    return toOutput(n, lhs * centred(n, "other"));
  });
  table.add({"cortex_m.quantized_div"}, divide);
  table.family = Family::Activations;
  table.add({"cortex_m.softmax"}, softmax);
  table.add({"cortex_m.quantized_activation"}, activation);
  table.family = Family::Shapes;
  table.add({"cortex_m.transpose"},
            [](const Node &n) { return n.g.transpose(n.self(), n.integers("perm")); });
  table.add({"cortex_m.pad"}, padded);
}

} // namespace qc::aten
