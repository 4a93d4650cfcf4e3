#include "compiler/import/tflite/Functions.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Math.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

using namespace qc::compose;

namespace qc::tflite {
namespace {

using gemmlowp::RoundingDivideByPOT;
using gemmlowp::SaturatingRoundingDoublingHighMul;
using Argument = gemmlowp::FixedPoint<int32_t, 4>;

int16_t saturateToInt16(int64_t x) {
  return static_cast<int16_t>(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX));
}

/// Of `abs(x) / (24 * 2^bits)`, in 16 + `bits` fraction bits. Each sample is raised by half of what
/// interpolation loses after it.
Expr sigmoidOfMagnitude(Expr x, int bits, double atEnd) {
  auto exact = [](double i) { return 65536 / (1 + std::exp(-i / 24)); };
  Expr size = abs(x), index = (size >> bits).clamped(0, 255);
  auto [base, slope] = segmentAt(index, 256, [&](int64_t whole) {
    auto i = static_cast<double>(whole);
    return whole >= 255
               ? UINT16_MAX
               : std::llround(exact(i) + (exact(i + 0.5) - (exact(i) + exact(i + 1)) / 2) / 2);
  });
  return (index < 255).choose(base * (1 << bits) + (size & ((1 << bits) - 1)) * slope, atEnd);
}

} // namespace

std::pair<Expr, Expr> segmentAt(Expr index, int64_t count,
                                llvm::function_ref<int64_t(int64_t)> sample) {
  GraphBuilder &g = index.graph();
  Tensor table = Tensor::generate(DType::I32, {count}, [&](int64_t i) {
    return static_cast<int32_t>(static_cast<uint32_t>(sample(i + 1) - sample(i)) << 16 |
                                (sample(i) & 0xffff));
  });
  Expr word(g, gather(g, g.constant(table), 0, mlir::Value(index)));
  return {word & 0xffff, word >> 16};
}

int32_t logistic(int32_t x, float inputScale) {
  std::optional<int32_t> fixed = toFixedPoint(x, inputScale, 4, /*radiusFits=*/false);
  if (!fixed)
    return x <= 0 ? INT8_MIN : INT8_MAX;
  return RoundingDivideByPOT(gemmlowp::logistic(Argument::FromRaw(*fixed)).raw(), 23) + INT8_MIN;
}

int32_t hyperbolicTangent(int32_t x, float inputScale) {
  std::optional<int32_t> fixed = toFixedPoint(x, inputScale, 4, /*radiusFits=*/false);
  if (!fixed)
    return x <= 0 ? INT8_MIN : INT8_MAX;
  return RoundingDivideByPOT(gemmlowp::tanh(Argument::FromRaw(*fixed)).raw(), 24);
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

Expr logistic16(Expr x) {
  Expr upper = sigmoidOfMagnitude(x, 9, INT16_MAX << 10);
  return (x < 0).choose((1 << 25) + 511 - upper, upper + 512) >> 10;
}

Expr hyperbolicTangent16(Expr x) {
  Expr upper = sigmoidOfMagnitude(x, 8, UINT16_MAX << 8) - (1 << 23);
  return (x < 0).choose(127 - upper, upper + 128) >> 8;
}

Expr interpolated16(Expr codes, Quantization from, Quantization to,
                    llvm::function_ref<float(float)> function) {
  constexpr int64_t steps = 512;
  auto real = [](Quantization scheme, int code) {
    return static_cast<float>(scheme.scale) * static_cast<float>(code - scheme.zeroPoint);
  };
  float first = real(from, INT16_MIN), last = real(from, INT16_MAX), step = (last - first) / steps,
        toCodes = 65536 / (real(to, INT16_MAX) - real(to, INT16_MIN));
  auto [base, slope] = segmentAt((codes >> 7) + 256, steps, [&](int64_t i) {
    auto at = [&](int64_t whole, float more) {
      return function(first + static_cast<float>(whole) * step + more) * toCodes;
    };
    float sample = std::round(i == steps ? function(last) * toCodes : at(i, 0));
    // Half of the error in the middle of a segment goes to its start.
    if (i < steps)
      sample -=
          std::round((std::round((at(i + 1, 0) + sample) / 2) - std::round(at(i, step / 2))) / 2);
    return static_cast<int64_t>(std::fmin(std::fmax(sample, INT16_MIN), INT16_MAX));
  });
  return base - (base & 0x8000) * 2 + ((slope * (codes & 127) + 64) >> 7);
}

} // namespace qc::tflite
