// Contractions, pools and reductions.

#include "compiler/import/tflite/FixedPoint.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::tflite {
namespace {

Value image(const Node &n, size_t i) {
  Value value = n.value(i);
  if (rankOf(value) != 4)
    fail("\"{}\" is {}, and needs 4 axes", n.input(i).name(), describe(value));
  return value;
}

template <typename Options>
Sliding slidingOf(Value x, llvm::ArrayRef<int64_t> sizes, const Options &options, Shape dilations) {
  Sliding sliding{{options.stride_h(), options.stride_w()}, std::move(dilations), {}};
  for (auto [i, size] : llvm::enumerate(sizes)) {
    WindowAxis axis{shapeOf(x)[1 + i], size, std::max<int64_t>(sliding.strides[i], 1),
                    sliding.dilations[i]};
    int64_t total =
        options.padding() == Padding::SAME
            ? std::max<int64_t>(
                  axis.reach(llvm::divideCeilSigned(axis.input, axis.stride)) - axis.input, 0)
            : 0;
    sliding.padding.append({total / 2, total - total / 2});
  }
  return sliding;
}

/// The multipliers from sums to output codes, for weights whose filters lie along `filterAxis`.
Tensor outputFactors(const Node &n, Value sums, int64_t filterAxis, bool floatProduct) {
  Operand weights = n.input(1);
  std::vector<float> scales = weights.scales();
  int64_t filters = shapeOf(sums).back(), count = std::ssize(scales);
  if (count != 1 && (count != filters || weights.channelAxis() != filterAxis))
    fail("\"{}\" has {} scales, and needs 1, or {} along axis {}", weights.name(), count, filters,
         filterAxis);
  if (llvm::any_of(weights.zeroPoints(), [](int64_t zeroPoint) { return zeroPoint != 0; }))
    fail("\"{}\" has a zero point, and int8 weights must be symmetric", weights.name());
  float input = n.input().scale(), output = n.output().scale();
  return alongLastAxis(Tensor::generate(DType::F64, {count},
                                        [&](int64_t i) {
                                          return (floatProduct && count == 1
                                                      ? input * scales[i]
                                                      : static_cast<double>(input) * scales[i]) /
                                                 output;
                                        }),
                       rankOf(sums));
}

Value contract(const Node &n, Value x, Value weights, const Sliding &sliding, int64_t filterAxis,
               Activation activation) {
  bool int8 = n.isInt8(2);
  int64_t groups = std::max<int64_t>(shapeOf(x).back() / shapeOf(weights).back(), 1);
  Value sums = n.g.conv(x, weights, sliding, groups, int8 ? n.input().zeroPoint() : 0);
  if (n.has(2))
    sums = n.g.add(sums, n.g.reshape(n.value(2), shapeOf(sums).back()));
  if (!int8)
    return activate(n, sums, activation);
  return rescaleToOutput(
      n, sums, {outputFactors(n, sums, filterAxis, /*floatProduct=*/sliding.strides.empty())},
      activation);
}

template <typename Options>
auto conv(int64_t filterAxis) {
  return [=](const Node &n) {
    const auto &options = n.options<Options>();
    Value x = image(n, 0), weights = image(n, 1);
    if (filterAxis != 0)
      weights = n.g.transpose(weights, {3, 1, 2, 0});
    Sliding sliding = slidingOf(x, shapeOf(weights).slice(1, 2), options,
                                {options.dilation_h(), options.dilation_w()});
    return contract(n, x, weights, sliding, filterAxis, options.activation());
  };
}

Value fullyConnected(const Node &n) {
  Value x = n.value(), weights = n.value(1);
  if (rankOf(weights) != 2 ||
      (n.hasOptions() && n.options<FullyConnectedOptions>().weights_format() != 0))
    fail("its weights must be a plain matrix");
  int64_t depth = shapeOf(weights).back();
  x = n.g.reshape(x, {llvm::divideCeilSigned(sizeOf(x), depth), depth});
  return n.g.reshape(contract(n, x, weights, {}, 0, n.activation<FullyConnectedOptions>()),
                     n.output().shape());
}

auto pool(Reduction kind) {
  return [=](const Node &n) {
    const auto &options = n.options<PoolOptions>();
    bool int8 = n.isInt8();
    Value x = image(n, 0);
    Shape sizes = {options.height(), options.width()};
    Value pooled = n.g.pool(kind, x, sizes, slidingOf(x, sizes, options, {1, 1}));
    if (kind == Reduction::Max)
      return activate(n, pooled, options.activation());
    Tensor counts = pooled.getDefiningOp<PoolOp>().getWindow().tapCounts();
    if (!int8)
      return activate(n, n.g.div(pooled, n.g.constant(counts.converted(DType::F32))),
                      options.activation());
    // TFLite divides the sum of codes, with ties away from zero. With two bits of headroom the
    // first rounding of a rescale errs by less than a quotient's distance from a tie, so it is
    // exact.
    if (!counts.all([](double count) { return count <= 1 << 19; }))
      fail("it averages more than {} values", 1 << 19);
    Tensor factors = counts.mapped(DType::F64, [](double count) { return 1 / (4 * count); });
    return rescaleToOutput(n, pooled, {factors, 0, 2}, options.activation(),
                           /*addZeroPoint=*/false);
  };
}

Value mean(const Node &n) {
  bool int8 = n.isInt8();
  Value sums = n.g.reduce(Reduction::Sum, n.value(), n.integers(1, "axes"));
  int64_t terms = sizeOf(n.value()) / sizeOf(sums);
  if (!int8)
    return n.g.reshape(n.g.div(sums, n.g.real(static_cast<double>(terms))), n.output().shape());
  // The division goes into the multiplier, truncating. A rescale's own multipliers are normalised,
  // and this one need not be.
  Multiplier ratio(static_cast<double>(n.input().scale()) / n.output().scale());
  int bits = std::min(static_cast<int>(llvm::Log2_64(terms)), 31 + ratio.shift);
  int64_t value = (int64_t{ratio.value} << bits) / terms;
  Value multiplier = n.g.constant(Tensor::scalar(DType::I32, static_cast<double>(value)));
  Value shift = n.g.constant(Tensor::scalar(DType::I32, ratio.shift - bits));
  Value codes = n.g.create<RescaleOp>(DType::I8, shapeOf(sums), sums, multiplier, shift,
                                      n.input().zeroPoint() * terms,
                                      /*headroom=*/0, n.output().zeroPoint(), INT8_MIN, INT8_MAX);
  return n.g.reshape(codes, n.output().shape());
}

Value softmax(const Node &n) {
  float beta = n.options<SoftmaxOptions>().beta();
  Value x = n.value();
  if (!n.isInt8())
    return n.g.softmax(beta == 1 ? x : n.g.mul(x, n.g.real(beta)), -1, /*log=*/false);
  if (n.output().zeroPoint() != INT8_MIN || std::abs(n.output().scale() * 256 - 1) > 1e-3)
    fail("its output needs scale 1/256 and zero point -128");
  return n.g.create<FixedSoftmaxOp>(DType::I8, shapeOf(x), x,
                                    softmaxExponentials(beta, n.input().scale()));
}

} // namespace

void addWindowOperators(OperatorTable &table) {
  table.add({Builtin::CONV_2D}, conv<ConvOptions>(0));
  table.add({Builtin::DEPTHWISE_CONV_2D}, conv<DepthwiseOptions>(3));
  table.add({Builtin::FULLY_CONNECTED}, fullyConnected);
  table.add({Builtin::MAX_POOL_2D}, pool(Reduction::Max));
  table.add({Builtin::AVERAGE_POOL_2D}, pool(Reduction::Sum));
  table.add({Builtin::MEAN}, mean);
  table.add({Builtin::SOFTMAX}, softmax);
}

} // namespace qc::tflite
