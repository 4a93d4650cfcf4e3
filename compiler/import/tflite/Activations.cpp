#include "compiler/import/compose/Activations.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/tflite/Fractions.h"
#include "compiler/import/tflite/Functions.h"
#include "compiler/import/tflite/Operators.h"
#include "support/LinearForm.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::tflite {
namespace {

bool isOf(const Node &n, DType type) {
  return n.input().isQuantized() && n.input().type() == type && n.output().type() == type;
}

auto rescalingClamp(Activation activation) {
  return [=](const Node &n) {
    if (!n.input().isQuantized())
      return n.activate(n.value(), activation);
    return n.rescaled(n.value(),
                      {factor(static_cast<double>(n.input().scale()) / n.output().scale()),
                       n.input().zeroPoint()},
                      activation);
  };
}

/// TFLite Micro clamps the input's codes, whatever scale the output claims.
Value relu6(const Node &n) {
  if (!isOf(n, DType::I8) && !isOf(n, DType::I16))
    return rescalingClamp(Activation::RELU6)(n);
  double zero = n.input().zeroPoint();
  return n.g.clamp(n.value(), zero, zero + std::round(6 / n.input().scale()));
}

/// `function` takes an input code less its zero point, and gives an output code.
Value tabulate(const Node &n, llvm::function_ref<int32_t(int32_t)> function) {
  int32_t zeroPoint = n.input().zeroPoint();
  return n.g.lookup(n.value(), n.output().type(),
                    [&](int32_t code) { return function(code - zeroPoint); });
}

/// For `logistic16`. A scale that is a power of two, up to `largestExact`, needs no rounding.
Expr inThirds(const Node &n, float largestExact) {
  double multiplier = n.input().scale() * 4096.0 * 3;
  double exponent = std::log2(n.input().scale());
  if (double whole = std::round(exponent);
      std::abs(exponent - whole) < 1e-3 && whole >= -12 && std::exp2(whole) <= largestExact)
    return n.centred() * (3 * std::exp2(whole + 12));
  int shift = 0;
  for (; multiplier <= INT16_MAX / 2.0 && shift <= 30; ++shift)
    multiplier *= 2;
  return (n.centred() * std::trunc(multiplier) + std::floor(std::exp2(shift - 1))) >> shift;
}

Value logisticOperator(const Node &n) {
  if (isOf(n, DType::I16))
    return saturate(logistic16(inThirds(n, 0x1p-12F)), DType::I16);
  if (!isOf(n, DType::I8))
    return n.fromReal(sigmoid(n.real()));
  return tabulate(n, [&](int32_t x) { return logistic(x, n.input().scale()); });
}

Value tanhOperator(const Node &n) {
  if (isOf(n, DType::I16))
    return saturate(hyperbolicTangent16(inThirds(n, 0x1p-11F)), DType::I16);
  if (!isOf(n, DType::I8))
    return n.fromReal(tanh(n.real()));
  return tabulate(n, [&](int32_t x) { return hyperbolicTangent(x, n.input().scale()); });
}

Value hardSwishOperator(const Node &n) {
  if (!isOf(n, DType::I8) && !isOf(n, DType::U8))
    return n.fromReal(compose::hardSwish(n.real()));
  return tabulate(n, [&](int32_t x) {
    return hardSwish(x, n.input().scale(), n.output().scale()) + n.output().zeroPoint();
  });
}

Value geluOperator(const Node &n) {
  bool isApproximate = n.option(&GeluOptions::is_approximate);
  return applied(
      n, [&](Expr x) { return gelu(x, isApproximate); },
      [&](float x) {
        return 0.5F * x *
               (isApproximate ? 1 + std::tanh(static_cast<float>(M_2_SQRTPI * M_SQRT1_2) *
                                              (x + 0.044715F * std::pow(x, 3.0F)))
                              : std::erfc(x * static_cast<float>(-M_SQRT1_2)));
      });
}

Value leakyReluOperator(const Node &n) {
  float alpha = n.option(&LeakyReluOptions::alpha);
  if (!n.input().isQuantized())
    return leakyRelu(n.real(), {n.g, n.g.real(alpha)});
  double from = n.input().scale(), to = n.output().scale();
  if (!isByte(n.value())) {
    Expr x = n.centred(), above(n.g, n.rescaled(x, {factor(from / to)}));
    return saturate(
        (x < 0).choose(
            x.with(n.rescaled(alpha < 0 ? -x : x, {factor(std::abs(from * alpha / to))})), above),
        n.output().type());
  }
  Multiplier positive(from / to), negative(std::abs(from * alpha / to));
  return tabulate(n, [&](int32_t x) {
    int32_t scaled = std::clamp((x >= 0 ? positive : negative).apply(x), -256, 256);
    return n.output().zeroPoint() + (x < 0 && alpha < 0 ? -scaled : scaled);
  });
}

/// One multiply in place of two long ones, if a line on each side of zero gives every byte. Else
/// null.
Value byTwoLines(const Node &n, double aboveFactor, double belowFactor) {
  constexpr int bits = 20, mostSlopes = 4096;
  if (!isByte(n.value()) || !isByte(n.value(1)) || facts(n.output().type()).bytes != 1 ||
      !n.g.isKnown(n.value(1)) || sizeOf(n.value(1)) > mostSlopes ||
      !(std::max(aboveFactor, belowFactor) < 64))
    return {};
  Codes inputs = Codes::allOf(n.input().type()), outputs = Codes::allOf(n.output().type());
  int64_t zero = n.input().zeroPoint();
  bool areExact = true;
  // The factor and the offset, for centred inputs in `first..last`.
  auto lineOf = [&](int64_t first, int64_t last, int32_t alpha,
                    double factor) -> std::array<double, 2> {
    auto table = llvm::map_to_vector(llvm::seq_inclusive(first, last), [&](int64_t x) {
      int64_t code =
          n.output().zeroPoint() + Multiplier(factor).apply(static_cast<int32_t>(x) * alpha);
      return static_cast<int16_t>(std::clamp(code, outputs.min, outputs.max));
    });
    std::optional<LinearForm> form =
        findLinearForm(table, {0, alpha * factor}, bits, outputs.min, outputs.max);
    areExact &= form.has_value();
    if (!form)
      return {};
    return {static_cast<double>(form->factors[1]),
            static_cast<double>(static_cast<int32_t>(form->offset - first * form->factors[1]))};
  };
  Tensor alphas = n.g.elementsOf(n.centred(1), "alpha"), factors(DType::I32, alphas.shape()),
         offsets(DType::I32, alphas.shape());
  for (int64_t i : llvm::seq(alphas.size())) {
    auto [factor, offset] =
        lineOf(inputs.min - zero, 0, static_cast<int32_t>(alphas[i]), belowFactor);
    factors.set(i, factor);
    offsets.set(i, offset);
  }
  auto [factor, offset] = lineOf(0, inputs.max - zero, 1, aboveFactor);
  if (!areExact)
    return {};
  Expr x = n.centred(),
       sum = x * (x < 0).choose(x.with(factors), factor) + (x < 0).choose(x.with(offsets), offset);
  return n.g.create<graph::ShiftOp>(outputs.type, shapeOf(sum), sum, bits, outputs.min,
                                    outputs.max);
}

Value parametricRelu(const Node &n) {
  if (!n.input().isQuantized())
    return leakyRelu(n.real(), n.real(1));
  double from = n.input().scale(), to = n.output().scale();
  double belowFactor = from * n.input(1).scale() / to;
  if (Value lines = byTwoLines(n, from / to, belowFactor))
    return lines;
  Expr x = n.centred(), above(n.g, rescale(n.g, x, {factor(from / to)})),
       below(n.g, rescale(n.g, x * n.centred(1), {factor(belowFactor)}));
  return saturate((x < 0).choose(below, above).clamped(-0x1p30, 0x1p30) + n.output().zeroPoint(),
                  n.output().type());
}

Expr belowRowMaximum(const Node &n) {
  Expr greatest(n.g, n.g.reduce(Reduction::Max, n.value(), -1));
  return greatest - Expr(n.g, n.value());
}

Expr lookUp(Expr index, llvm::ArrayRef<int32_t> table) {
  Tensor entries =
      Tensor::generate(DType::I32, {std::ssize(table)}, [&](int64_t i) { return table[i]; });
  return index.with(gather(index.graph(), index.with(entries), 0, Value(index)));
}

/// In Q12.19, from exponentials in Q0.31.
Expr sumOfExponentials(Expr exponentials) {
  constexpr int64_t longest = 4095;
  if (shapeOf(exponentials).back() > longest)
    fail("a row may have at most {} values", longest);
  return exponentials.with(
      exponentials.graph().reduce(Reduction::Sum, ((exponentials >> 11) + 1) >> 1, -1));
}

Value softmax16(const Node &n, double beta) {
  constexpr float codes = UINT16_MAX;
  Expr distance(
      n.g, rescale(n.g, -belowRowMaximum(n), {factor(n.input().scale() * beta / (10.0 / codes))}));
  Expr exponentials =
      interpolated16((distance.clamped(-0x1p20, 0) + INT16_MAX).clamped(INT16_MIN, INT16_MAX),
                     {10 / codes, INT16_MAX}, {2 / codes, 0}, [](float x) { return std::exp(x); });
  Magnitude total(sum(exponentials.clamped(0, INT16_MAX), -1));
  Expr inverse = interpolated16(
      ((((total.fraction >> 14) + 1) >> 1) + INT16_MIN).clamped(INT16_MIN, INT16_MAX),
      {1 / codes, INT16_MIN}, {2 / codes, 0}, [](float x) { return 1 / (1 + x); });
  return saturate(((((exponentials * inverse) >> (total.exponent - 1).clamped(0, 31)) + 1) >> 1)
                      .clamped(0, INT16_MAX),
                  DType::I16);
}

Value softmax(const Node &n) {
  float beta = n.options<SoftmaxOptions>().beta();
  Value x = n.value();
  if (!n.input().isQuantized())
    return n.g.softmax(n.real() * beta, -1, /*log=*/false);
  if (isOf(n, DType::I16))
    return softmax16(n, beta);
  const DTypeFacts &type = facts(n.output().type());
  double steps = type.highest - type.lowest + 1;
  if (type.bytes > 2 || n.output().zeroPoint() != type.lowest ||
      std::abs(n.output().scale() * steps - 1) > 1e-3)
    fail("its output needs scale 1/{} and zero point {}", steps, type.lowest);
  std::vector<int32_t> table = softmaxExponentials(static_cast<double>(beta) * n.input().scale());
  if (type.bytes == 1)
    return n.g.create<FixedSoftmaxOp>(type.type, shapeOf(x), x, table);
  Expr exponentials = lookUp(belowRowMaximum(n), table);
  Magnitude total(sumOfExponentials(exponentials));
  Expr halves = times(exponentials, total.inverse()) >> (total.exponent - 5);
  return saturate(((halves + 1) >> 1) + INT16_MIN, type.type);
}

/// Logarithms are in Q5.26. What lies too far below its row's maximum gives the lowest code.
Value logSoftmax(const Node &n) {
  if (!isOf(n, DType::I8))
    return n.fromReal(n.g.softmax(n.real(), -1, /*log=*/true));
  std::vector<int32_t> logarithms(256);
  for (int32_t distance = 0; distance < 256; ++distance)
    logarithms[distance] =
        toFixedPoint(-distance, n.input().scale(), 5, /*radiusFits=*/true).value_or(INT32_MIN);
  Expr distance = belowRowMaximum(n),
       sums = sumOfExponentials(lookUp(distance, softmaxExponentials(n.input().scale())));
  Expr below = lookUp(distance, logarithms).clamped(-0x1.2p30, 0) - fixedLogarithm(sums);
  return saturate(((below + (below < 0).choose((1 << 21) - 1, below.like(1 << 21))) >> 22) +
                      INT8_MAX,
                  DType::I8);
}

} // namespace

Value applied(const Node &n, llvm::function_ref<Expr(Expr)> function,
              llvm::function_ref<float(float)> sample) {
  if (!isOf(n, DType::I16))
    return n.fromReal(function(n.real()));
  return saturate(interpolated16({n.g, n.value()}, {n.input().scale(), n.input().zeroPoint()},
                                 {n.output().scale(), n.output().zeroPoint()}, sample),
                  DType::I16);
}

void addActivationOperators(Table &table) {
  table.family = Family::Activations;
  table.add({"RELU"}, rescalingClamp(Activation::RELU));
  table.add({"RELU_N1_TO_1"}, rescalingClamp(Activation::RELU_N1_TO_1));
  table.add({"RELU6"}, relu6);
  table.add({"RELU_0_TO_1"}, [](const Node &n) { return n.fromReal(n.real().clamped(0, 1)); });
  table.add({"LOGISTIC"}, logisticOperator);
  table.add({"TANH"}, tanhOperator);
  table.add({"HARD_SWISH"}, hardSwishOperator);
  table.add({"LEAKY_RELU"}, leakyReluOperator);
  table.add({"PRELU"}, parametricRelu);
  table.add({"ELU"}, [](const Node &n) { return n.fromReal(elu(n.real(), 1)); });
  table.add({"GELU"}, geluOperator);
  table.add({"SOFTMAX"}, softmax);
  table.add({"LOG_SOFTMAX"}, logSoftmax);
}

} // namespace qc::tflite
