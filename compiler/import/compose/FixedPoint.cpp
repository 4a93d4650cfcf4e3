#include "compiler/import/compose/FixedPoint.h"

#include "compiler/import/compose/Math.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {

Multiplier::Multiplier(double real) {
  if (std::isnan(real) || real < 0 || real >= 0x1p30)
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
  return gemmlowp::RoundingDivideByPOT(gemmlowp::SaturatingRoundingDoublingHighMul(shifted, value),
                                       std::max(-shift, 0));
}

Value rescale(GraphBuilder &g, Value x, const Rescaling &how, Codes codes, int64_t zeroPoint) {
  Value multipliers = g.constant(
      how.factors.mapped(DType::I32, [](double real) { return Multiplier(real).value; }));
  Value shifts = g.constant(
      how.factors.mapped(DType::I32, [](double real) { return Multiplier(real).shift; }));
  return g.create<RescaleOp>(codes.type, shapeOf(x), x, multipliers, shifts, how.inputZeroPoint,
                             how.headroom, zeroPoint, codes.min, codes.max);
}

void LongSum::add(Expr part, int shift) {
  Expr above = part >> (16 - shift), below = (part & (0xffff >> shift)) * (1 << shift);
  high = high ? *high + above : above;
  low = low ? *low + below : below;
}

void LongSum::add(GraphBuilder &g, const Tensor &constant) {
  if (!constant.all([](double value) { return std::abs(value) < 0x1p46; }))
    fail("a bias needs more than 47 bits");
  Tensor above =
      constant.mapped(DType::I32, [](double value) { return std::floor(value / 0x1p16); });
  add(Expr(g, g.constant(above)), 16);
  add(Expr(g, g.constant(combine(DType::I32, constant, above,
                                 [](double all, double part) { return all - part * 0x1p16; }))),
      0);
}

/// The product has three digits of 16 bits, each of which just fits a word with its carry.
Value LongSum::rescale(const Tensor &factors, Codes codes, int64_t zeroPoint) const {
  Tensor shifts =
      factors.mapped(DType::I32, [](double real) { return 15 - Multiplier(real).shift; });
  if (!shifts.all([](double shift) { return shift >= 8; }))
    fail("its scales give a multiplier of 128 or more");
  auto byShift = [&](llvm::function_ref<int64_t(int)> function) {
    return high->with(shifts
                          .mapped(DType::I32,
                                  [&](double shift) {
                                    return static_cast<double>(function(static_cast<int>(shift)));
                                  })
                          .collapsed());
  };
  auto halfDigit = [&](int digit) {
    return byShift([&](int shift) { return int64_t{1} << (shift - 1) >> 16 * digit & 0xffff; });
  };
  Expr multiplier = high->with(factors.mapped(DType::I32, [](double real) {
    return static_cast<double>(
        std::min<int64_t>((int64_t{Multiplier(real).value} + 0x8000) >> 16, INT16_MAX));
  }));
  Expr upper = *high + (*low >> 16), first = (*low & 0xffff) * multiplier + halfDigit(0),
       second = (upper & 0xffff) * multiplier + (first >> 16) + halfDigit(1),
       third = (upper >> 16) * multiplier + (second >> 16) + halfDigit(2);
  // Where a clamp changes anything, the result saturates anyway.
  Expr middle = third.clamped(INT16_MIN, INT16_MAX) * 0x1p16 + (second & 0xffff);
  Expr result = middle >> byShift([](int shift) { return std::clamp(shift - 16, 0, 31); });
  if (shifts.range().second > 31)
    result =
        (high->with(shifts) > 31)
            .choose(third >> byShift([](int shift) { return std::max(shift - 32, 0); }), result);
  if (shifts.range().first < 16)
    result = result.clamped(-0x1p20, 0x1p20) *
                 byShift([](int shift) { return 1 << std::max(16 - shift, 0); }) +
             ((first & 0xffff) >> byShift([](int shift) { return std::min(shift, 16); }));
  result = result.clamped(-0x1p30, 0x1p30) + static_cast<double>(zeroPoint);
  return result.graph().create<ShiftOp>(codes.type, shapeOf(result), result, 0, codes.min,
                                        codes.max);
}

std::pair<Value, Value> splitBytes(GraphBuilder &g, Value x) {
  return {saturate(Expr(g, x) >> 8, DType::I8), saturate(Expr(g, x) & 0xff, DType::U8)};
}

Value integerConv(GraphBuilder &g, Value x, int64_t zeroPoint, const Tensor &weights,
                  const Sliding &sliding, int64_t groups) {
  if (!isByte(x)) {
    auto [high, low] = splitBytes(g, x);
    Expr upper(g, integerConv(g, high, zeroPoint >> 8, weights, sliding, groups));
    return upper * 256 +
           upper.with(integerConv(g, low, zeroPoint & 0xff, weights, sliding, groups));
  }
  auto by = [&](const Tensor &bytes) {
    return Expr(g, g.conv(x, g.constant(bytes.converted(DType::I8)), sliding, groups, zeroPoint));
  };
  auto [least, greatest] = weights.range();
  if (least >= INT8_MIN && greatest <= INT8_MAX)
    return by(weights);
  if (greatest - least > UINT8_MAX)
    fail("its weights, less their zero point, span more than 8 bits");
  // What moving the weights into int8 takes off is a multiple of each window's sum.
  double offset = least - INT8_MIN;
  Shape ones(weights.shape());
  ones.front() = groups == 1 ? 1 : ones.front();
  return by(weights.mapped(DType::I8, [&](double weight) { return weight - offset; })) +
         by(Tensor::scalar(DType::I8, 1).broadcast(ones)) * offset;
}

/// With two bits of headroom, the first rounding of a rescale errs by less than a quotient's
/// distance from a tie.
Value averageOfCodes(GraphBuilder &g, Value sums, Codes codes) {
  Tensor counts = sums.getDefiningOp<PoolOp>().getWindow().tapCounts();
  double most = 0x1p27 / std::exp2(8 * facts(codes.type).bytes);
  if (!counts.all([&](double count) { return 0 < count && count <= most; }))
    fail("it must average 1 to {} values", most);
  return rescale(g, sums,
                 {counts.mapped(DType::F64, [](double count) { return 1 / (4 * count); }), 0, 2},
                 codes);
}

std::optional<int32_t> toFixedPoint(int32_t x, double real, int integerBits, bool radiusFits) {
  int fractionBits = 31 - integerBits;
  double scaled = std::ldexp(real, fractionBits);
  if (scaled >= 0x1p30)
    return x == 0 && radiusFits ? std::optional(0) : std::nullopt;
  Multiplier multiplier(scaled);
  double radius = std::floor(std::ldexp((1 << integerBits) - 1, fractionBits - multiplier.shift));
  if (std::abs(x) > radius || (std::abs(x) == radius && !radiusFits))
    return std::nullopt;
  return multiplier.apply(x);
}

std::vector<int32_t> softmaxExponentials(double real) {
  std::vector<int32_t> table;
  for (int32_t distance = 0; distance < 256; ++distance) {
    std::optional<int32_t> fixed = toFixedPoint(-distance, real, 5, /*radiusFits=*/true);
    table.push_back(
        fixed ? gemmlowp::exp_on_negative_values(gemmlowp::FixedPoint<int32_t, 5>::FromRaw(*fixed))
                    .raw()
              : 0);
  }
  return table;
}

} // namespace qc::compose
