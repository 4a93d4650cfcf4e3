#include "compiler/import/tflite/FixedPoint.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

using mlir::Value;

namespace qc::tflite {
namespace {

using gemmlowp::RoundingDivideByPOT;
using gemmlowp::SaturatingRoundingDoublingHighMul;

/// The codes, or the floats, that an activation lets through.
std::pair<double, double> rangeOf(Activation activation, const Operand &output) {
  static const std::map<Activation, std::pair<float, float>> ranges = {
      {Activation::NONE, {-INFINITY, INFINITY}},
      {Activation::RELU, {0, INFINITY}},
      {Activation::RELU6, {0, 6}},
      {Activation::RELU_N1_TO_1, {-1, 1}}};
  if (!ranges.contains(activation))
    fail("the fused activation {} is not supported", EnumNameActivation(activation));
  auto [min, max] = ranges.at(activation);
  if (output.isFloat())
    return {min, max};
  const DTypeFacts &type = facts(output.type());
  auto code = [&](float real) {
    double unclamped = std::isinf(real) ? real
                                        : std::round(real / output.scale()) +
                                              static_cast<double>(output.zeroPoint());
    return std::clamp(unclamped, type.lowest, type.highest);
  };
  return {code(min), code(max)};
}

Value rescale(GraphBuilder &g, Value x, const Rescaling &how, DType type, int64_t zeroPoint,
              std::pair<double, double> range) {
  Value multipliers = g.constant(
      how.factors.mapped(DType::I32, [](double real) { return Multiplier(real).value; }));
  Value shifts = g.constant(
      how.factors.mapped(DType::I32, [](double real) { return Multiplier(real).shift; }));
  return g.create<graph::RescaleOp>(type, shapeOf(x), x, multipliers, shifts, how.inputZeroPoint,
                                    how.headroom, zeroPoint, static_cast<int64_t>(range.first),
                                    static_cast<int64_t>(range.second));
}

/// `x * real` with `IntegerBits` before the point; empty where that format would saturate.
template <int IntegerBits>
std::optional<gemmlowp::FixedPoint<int32_t, IntegerBits>> toFixedPoint(int32_t x, double real,
                                                                       bool radiusFits) {
  constexpr int fractionBits = 31 - IntegerBits;
  Multiplier multiplier(std::min<double>(std::ldexp(real, fractionBits), INT32_MAX));
  double radius = std::floor(std::ldexp((1 << IntegerBits) - 1, fractionBits - multiplier.shift));
  if (std::abs(x) > radius || (std::abs(x) == radius && !radiusFits))
    return std::nullopt;
  return gemmlowp::FixedPoint<int32_t, IntegerBits>::FromRaw(multiplier.apply(x));
}

int16_t saturateToInt16(int64_t x) {
  return static_cast<int16_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
}

} // namespace

Multiplier::Multiplier(double real) {
  if (std::isnan(real) || real < 0 || real >= 0x1p31)
    fail("its scales give a multiplier of {}, which fixed point cannot hold", real);
  int64_t fraction = std::llround(std::frexp(real, &shift) * 0x1p31);
  if (fraction > INT32_MAX) {
    fraction /= 2;
    ++shift;
  }
  value = shift < -31 ? 0 : static_cast<int32_t>(fraction);
  shift = shift < -31 ? 0 : shift;
}

int32_t Multiplier::apply(int32_t x) const {
  auto shifted = static_cast<int32_t>(int64_t{x} << std::max(shift, 0));
  return RoundingDivideByPOT(SaturatingRoundingDoublingHighMul(shifted, value),
                             std::max(-shift, 0));
}

Value rescale(GraphBuilder &g, Value x, const Rescaling &how) {
  return rescale(g, x, how, DType::I32, 0, {INT32_MIN, INT32_MAX});
}

Value rescaleToOutput(const Node &n, Value x, const Rescaling &how, Activation activation,
                      bool addZeroPoint) {
  Operand output = n.output();
  return rescale(n.g, x, how, output.type(), addZeroPoint ? output.zeroPoint() : 0,
                 rangeOf(activation, output));
}

Value activate(const Node &n, Value x, Activation activation) {
  auto [min, max] = rangeOf(activation, n.output());
  return n.g.clamp(x, min, max);
}

int32_t logistic(int32_t x, float inputScale) {
  auto fixed = toFixedPoint<4>(x, inputScale, /*radiusFits=*/false);
  if (!fixed)
    return x <= 0 ? INT8_MIN : INT8_MAX;
  return RoundingDivideByPOT(gemmlowp::logistic(*fixed).raw(), 23) + INT8_MIN;
}

int32_t hyperbolicTangent(int32_t x, float inputScale) {
  auto fixed = toFixedPoint<4>(x, inputScale, /*radiusFits=*/false);
  if (!fixed)
    return x <= 0 ? INT8_MIN : INT8_MAX;
  return RoundingDivideByPOT(gemmlowp::tanh(*fixed).raw(), 24);
}

/// The product of two 16-bit factors: x on the output's scale, and a ramp from 0 at -3 to 1 at 3.
int32_t hardSwish(int32_t x, float inputScale, float outputScale) {
  auto timesFraction = [](int16_t lhs, const Multiplier &multiplier) {
    return SaturatingRoundingDoublingHighMul(
        lhs, saturateToInt16((int64_t{multiplier.value} + (1 << 15)) >> 16));
  };
  float fineScale = inputScale / 128;
  auto fine = static_cast<int16_t>(x * 128);
  Multiplier toOutput(fineScale / outputScale), toRamp(fineScale / (3.0F / 32768));
  if (toOutput.shift > 0)
    fail("its input's scale is over 128 times its output's");

  int32_t ramp = 0;
  if (toRamp.shift > 0)
    ramp = saturateToInt16(
        int64_t{2} * timesFraction(saturateToInt16(int64_t{fine} << (toRamp.shift - 1)), toRamp));
  else
    ramp = RoundingDivideByPOT<int32_t>(timesFraction(fine, toRamp), -toRamp.shift);
  ramp = (ramp + (1 << 15)) >> 1;
  return RoundingDivideByPOT(ramp * timesFraction(fine, toOutput) / (1 << 15), -toOutput.shift);
}

std::vector<int32_t> softmaxExponentials(float beta, float inputScale) {
  std::vector<int32_t> table;
  for (int32_t distance = 0; distance < 256; ++distance) {
    auto fixed =
        toFixedPoint<5>(-distance, static_cast<double>(beta) * inputScale, /*radiusFits=*/true);
    table.push_back(fixed ? gemmlowp::exp_on_negative_values(*fixed).raw() : 0);
  }
  return table;
}

} // namespace qc::tflite
