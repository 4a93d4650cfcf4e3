#include "compiler/import/compose/Products.h"

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/compose/TransposedConv.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

/// A conv or a linear layer, in whichever of the format's five arithmetics its types name.
struct Contraction {
  const Node &n;
  /// The operands.
  size_t input = 0;
  size_t bias = 2;
  /// Where the stored weights have their filters.
  int64_t filterAxis = 0;
  Sliding sliding = {};
  Activation activation = Activation::NONE;
  bool hasWordBias = false;
  /// Of a float input to quantized weights.
  bool quantizesSymmetrically = false;
  /// Not empty for a transposed conv.
  Shape extra = {};

  Value build(Value x) const {
    if (n.input(input).isFloat())
      return n.fromReal(inFloat(x), activation);
    if (!n.input(1).isQuantized() || facts(n.input(1).type()).bytes != 1)
      fail("its input is quantized, so its weights must have 8 bits or fewer");
    if (!n.g.isKnown(n.value(1)) && sliding.strides.empty() && isByte(x))
      return byRunTimeWeights(x);
    Value weights = filtersFirst(centredWeights());
    if (extra.empty())
      return inIntegers(x, weights, sliding, std::identity());
    TransposedConv conv(n.g, x, weights, sliding, extra, 1);
    return conv.shuffled(inIntegers(x, conv.weights(), conv.sliding(),
                                    [&](const Tensor &values) { return conv.perFilter(values); }));
  }

private:
  Value filtersFirst(Value weights) const {
    return filterAxis == 0 ? weights : n.g.transpose(weights, {3, 1, 2, 0});
  }

  int64_t groupsOf(Value x, Value weights) const {
    return std::max<int64_t>(extentOf(x, -1) / extentOf(weights, -1), 1);
  }

  Value centredWeights() const {
    std::vector<int64_t> zeroPoints = n.input(1).zeroPoints();
    if (!llvm::all_equal(zeroPoints) || std::abs(static_cast<double>(zeroPoints[0])) > UINT8_MAX)
      fail("\"{}\" must have one zero point for all its filters", n.input(1).name());
    return zeroPoints[0] == 0 ? n.value(1)
                              : Expr(n.g, n.value(1)) - static_cast<double>(zeroPoints[0]);
  }

  Value inFloat(Value x) const {
    Value weights = filtersFirst(n.real(1)),
          added = n.has(bias) ? n.g.reshape(n.real(bias), sizeOf(n.value(bias))) : nullptr;
    if (!extra.empty())
      return TransposedConv(n.g, x, weights, sliding, extra, 1).build(x, added);
    Sliding rest = sliding;
    if (n.input(1).isQuantized()) {
      // Padding first lets the conv run in integers.
      Shape amounts = sliding.padding;
      amounts.insert(amounts.begin(), 2, 0);
      amounts.resize(2 * rankOf(x));
      llvm::fill(rest.padding, 0);
      x = throughBytes(n.g, n.g.pad(x, amounts, 0), rankOf(weights) - 1, quantizesSymmetrically);
    }
    if (sliding.strides.empty())
      return linear(n.g, x, weights, added);
    Value sums = conv(n.g, x, weights, rest, groupsOf(x, weights));
    return added ? n.g.add(sums, added) : sums;
  }

  /// From sums to output codes.
  Tensor factors() const {
    Operand weights = n.input(1);
    std::vector<float> scales = weights.scales();
    int64_t filters = extentOf(n.value(1), filterAxis), count = std::ssize(scales);
    if (count != 1 && (count != filters || weights.channelAxis() != filterAxis))
      fail("\"{}\" has {} scales, and needs 1, or {} along axis {}", weights.name(), count, filters,
           filterAxis);
    double from = n.input(input).scale(), to = n.output().scale();
    return Tensor::generate(DType::F64, {count}, [&](int64_t i) { return from * scales[i] / to; });
  }

  Value byRunTimeWeights(Value x) const {
    Value sums = integerMatmul(n.g, Expr(n.g, x) - n.input(input).zeroPoint(),
                               n.g.moveAxis(centredWeights(), 0, 1));
    return n.rescaled(n.has(bias) ? n.g.add(sums, n.value(bias)) : sums,
                      {alongLastAxis(factors(), rankOf(sums))}, activation);
  }

  Value inIntegers(Value x, Value weights, const Sliding &window,
                   llvm::function_ref<Tensor(const Tensor &)> perFilter) const {
    Tensor codes = n.g.elementsOf(weights, "weights"),
           multipliers = alongLastAxis(perFilter(factors()), rankOf(x));
    Tensor added = n.has(bias) ? perFilter(n.constant(bias, "bias")) : noZeroPoint();
    if (added.size() != 1 && added.size() != extentOf(weights, 0))
      fail("its bias has {} values for {} filters", added.size(), extentOf(weights, 0));
    int64_t zeroPoint = n.input(input).zeroPoint();
    auto sumsOf = [&](Value bytes, int64_t zero) {
      return Expr(n.g, integerConv(n.g, bytes, zero, codes, window, groupsOf(x, weights)));
    };
    if (isByte(x) ||
        (n.has(bias) ? n.input(bias).storedType() == TensorType::INT32 : hasWordBias)) {
      Expr sums = sumsOf(x, zeroPoint);
      return n.rescaled(n.has(bias) ? sums + sums.with(added.reshaped({added.size()})) : sums,
                        {multipliers}, activation);
    }
    auto [high, low] = splitBytes(n.g, x);
    LongSum total;
    total.add(sumsOf(high, zeroPoint >> 8), 8);
    total.add(sumsOf(low, zeroPoint & 0xff), 0);
    total.add(n.g, alongLastAxis(added, rankOf(x)));
    return total.rescale(multipliers, n.codes(activation), n.output().zeroPoint());
  }
};

Value image(const Node &n, size_t i) {
  Value value = n.value(i);
  if (rankOf(value) != 4)
    fail("\"{}\" is {}, and needs 4 axes", n.input(i).name(), describe(value));
  return value;
}

template <typename Options>
Contraction convOf(const Node &n) {
  const auto &options = n.options<Options>();
  Sliding sliding{{options.stride_h(), options.stride_w()},
                  {options.dilation_h(), options.dilation_w()},
                  Shape(4, 0)};
  Shape same = samePadding(image(n, 0), shapeOf(image(n, 1)).slice(1, 2), sliding);
  if (options.padding() == Padding::SAME)
    sliding.padding = same;
  return {.n = n, .sliding = sliding, .activation = options.activation()};
}

Value conv2d(const Node &n) {
  Contraction layer = convOf<ConvOptions>(n);
  layer.hasWordBias = n.options<ConvOptions>().bias_type() == TensorType::INT32;
  layer.quantizesSymmetrically = llvm::all_equal(n.input(1).scales());
  return layer.build(n.value());
}

Value depthwiseConv(const Node &n) {
  Contraction layer = convOf<DepthwiseOptions>(n);
  layer.filterAxis = 3;
  return layer.build(n.value());
}

Value transposedConv(const Node &n) {
  const auto &options = n.options<TransposeConvOptions>();
  Shape shape = n.g.isKnown(n.value(0)) ? n.integers(0, "shape") : n.output().declared().shape;
  checkShape(shape);
  shape.resize(4, 1);
  Sliding sliding{{options.stride_h(), options.stride_w()}, {1, 1}, {}};
  checkShape(sliding.strides);
  Shape extra;
  for (int64_t axis : {1, 2}) {
    int64_t size = extentOf(image(n, 1), axis), stride = sliding.strides[axis - 1],
            output = shape[axis], covered = (output - 1) / stride * stride + size,
            before =
                options.padding() == Padding::SAME ? std::max<int64_t>(covered - output, 0) / 2 : 0;
    sliding.padding.append({before, 0});
    extra.push_back(output + before - (extentOf(image(n, 2), axis) - 1) * stride - size);
  }
  return Contraction{.n = n,
                     .input = 2,
                     .bias = 3,
                     .sliding = sliding,
                     .activation = options.activation(),
                     .extra = extra}
      .build(n.value(2));
}

Value fullyConnected(const Node &n) {
  using Options = FullyConnectedOptions;
  Value x = n.value(), weights = n.value(1);
  if (rankOf(weights) != 2 || n.option(&Options::weights_format) != 0)
    fail("its weights must be a plain matrix");
  Value rows = Contraction{.n = n,
                           .activation = n.option(&Options::activation),
                           .hasWordBias = n.option(&Options::bias_type) == TensorType::INT32,
                           .quantizesSymmetrically =
                               !n.option(&Options::is_asymmetric) && !n.input(1).blocks()}
                   .build(n.g.reshape(x, completed({-1, extentOf(weights, 1)}, sizeOf(x))));
  return n.option(&Options::keeps_axes) ? n.g.reshape(rows, withLastExtent(x, extentOf(weights, 0)))
                                        : rows;
}

Value batchMatmul(const Node &n) {
  auto oriented = [&](Value x, size_t i) {
    return n.option(i == 0 ? &BatchMatmulOptions::transposes_lhs
                           : &BatchMatmulOptions::transposes_rhs)
               ? n.g.moveAxis(x, -1, -2)
               : x;
  };
  if (n.input().isFloat()) {
    Value lhs = oriented(n.value(), 0);
    if (n.input(1).isQuantized())
      lhs = throughBytes(n.g, lhs, 1, !n.option(&BatchMatmulOptions::is_asymmetric));
    return matmul(n.g, lhs, oriented(n.real(1), 1));
  }
  Tensor multiplier =
      factor(static_cast<double>(n.input(0).scale()) * n.input(1).scale() / n.output().scale());
  if (isByte(n.value(0)) && isByte(n.value(1))) {
    Value lhs = oriented(n.centred(0), 0);
    return n.rescaled(integerMatmul(n.g, lhs, oriented(n.centred(1), 1)), {multiplier});
  }
  if (n.input(0).zeroPoint() != 0 || n.input(1).zeroPoint() != 0)
    fail("16-bit operands may not have zero points");
  auto [leftHigh, leftLow] = splitBytes(n.g, oriented(n.value(0), 0));
  auto [rightHigh, rightLow] = splitBytes(n.g, oriented(n.value(1), 1));
  LongSum total;
  for (auto [lhs, leftShift] : {std::pair(leftHigh, 8), {leftLow, 0}})
    for (auto [rhs, rightShift] : {std::pair(rightHigh, 8), {rightLow, 0}})
      total.add({n.g, integerMatmul(n.g, lhs, rhs)}, leftShift + rightShift);
  return total.rescale(multiplier, n.codes(), n.output().zeroPoint());
}

} // namespace

void addProductOperators(Table &table) {
  table.family = Family::Products;
  table.add({"CONV_2D"}, conv2d);
  table.add({"DEPTHWISE_CONV_2D"}, depthwiseConv);
  table.add({"TRANSPOSE_CONV"}, transposedConv);
  table.add({"FULLY_CONNECTED"}, fullyConnected);
  table.add({"BATCH_MATMUL"}, batchMatmul);
}

} // namespace qc::tflite
