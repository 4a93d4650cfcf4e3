#include "compiler/import/compose/Math.h"

#include "compiler/import/compose/Indexing.h"

#include <cfloat>
#include <numbers>

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

constexpr double halfPi = std::numbers::pi / 2,
                 notANumber = std::numeric_limits<double>::quiet_NaN();

Expr withSignOf(Expr magnitude, Expr x) { return (x < 0).choose(-magnitude, magnitude); }

std::optional<double> onlyNumber(Expr x) {
  if (!x.graph().isKnown(x) || sizeOf(x) != 1)
    return std::nullopt;
  return x.graph().elementsOf(x, "number")[0];
}

Expr wholePower(Expr base, int exponent) {
  if (exponent <= 1)
    return exponent == 1 ? base : base * 0 + 1;
  Expr even = square(wholePower(base, exponent / 2));
  return exponent % 2 ? even * base : even;
}

Expr toWords(Expr x) {
  auto part = [&](Expr whole) {
    return x.with(x.graph().rounded(whole, DType::I32, -0x10000, 0x10000));
  };
  Expr within = trunc(x).clamped(-0x1p31, 0x1.fffffep30), high = floor(within * 0x1p-16);
  return part(high) * 0x1p16 + part(within - high * 0x1p16);
}

} // namespace

Expr abs(Expr x) { return (x <= 0).choose(0 - x, x); }
Expr sign(Expr x) { return (x < 0).choose(-1, (x > 0).choose(1, x)); }
Expr isNan(Expr x) { return x.equals(x).truth(false); }
Expr isInfinite(Expr x) { return abs(x.real()).equals(infinity).truth(); }

// NaN fails both tests.
Expr maximum(Expr lhs, Expr rhs) {
  return (lhs <= rhs).choose(rhs, isFloat(lhs) ? (rhs < lhs).choose(lhs, lhs + rhs) : lhs);
}

Expr minimum(Expr lhs, Expr rhs) {
  return (lhs <= rhs).choose(lhs, isFloat(lhs) ? (rhs < lhs).choose(rhs, lhs + rhs) : rhs);
}

/// From 2^23 on, a float has no fraction.
Expr round(Expr x) {
  if (!isFloat(x))
    return x;
  constexpr int64_t whole = 1 << 23;
  Expr near = x.with(x.graph().rounded(x, DType::I32, -whole, whole)).real();
  return (abs(x) < whole).choose(near, x);
}

Expr floor(Expr x) {
  Expr near = round(x);
  return isFloat(x) ? (x < near).choose(near - 1, near) : x;
}

Expr ceil(Expr x) {
  Expr near = round(x);
  return isFloat(x) ? (x > near).choose(near + 1, near) : x;
}

Expr trunc(Expr x) { return isFloat(x) ? withSignOf(floor(abs(x)), x) : x; }

Expr floorDivide(Expr lhs, Expr rhs) {
  if (isFloat(lhs))
    return floor(lhs / rhs);
  Expr quotient = lhs / rhs, multiple = quotient * rhs,
       ofPositive = (lhs < multiple).choose(quotient - 1, quotient);
  if (onlyNumber(rhs) > 0)
    return ofPositive;
  return (rhs < 0).choose((lhs > multiple).choose(quotient - 1, quotient), ofPositive);
}

Expr truncatedRemainder(Expr lhs, Expr rhs) {
  Expr quotient = trunc(lhs / rhs), rest = quotient.equals(0).choose(lhs, lhs - quotient * rhs);
  // The clamp tells later arithmetic how small the result is.
  double limit = isFloat(lhs) ? infinity : lhs.graph().magnitudeOf(rhs);
  return rest.clamped(-limit, limit);
}

Expr floorRemainder(Expr lhs, Expr rhs) {
  Expr rest = truncatedRemainder(lhs, rhs);
  return (sign(rest) * sign(rhs) < 0).choose(rest + rhs, rest);
}

Expr log(Expr x) {
  x = x.real();
  Test isTiny = x < FLT_MIN;
  Expr normal = isTiny.choose(x * 0x1p24, x).clamped(FLT_MIN, FLT_MAX).apply(UnaryKind::Log);
  Expr finite = isTiny.choose(normal - 24 * std::numbers::ln2, normal);
  return (x <= 0).choose(x.equals(0).choose(-infinity, x.like(notANumber)),
                         x.equals(infinity).choose(x, finite));
}

Expr log1p(Expr x) {
  x = x.real();
  Expr series = x * (1 - x * (0.5 - x * (1.0 / 3 - x * (0.25 - x * 0.2))));
  return (abs(x) < 0x1p-5).choose(series, log(x + 1));
}

Expr expm1(Expr x) {
  x = x.real();
  Expr series = x * ((((x / 120 + 1.0 / 24) * x + 1.0 / 6) * x + 0.5) * x + 1);
  return (abs(x) < 0x1p-3).choose(series, exp(x) - 1);
}

Expr pow(Expr base, Expr exponent) {
  constexpr double mostFactors = 32;
  std::optional<double> fixed = onlyNumber(exponent);
  if (double size = std::abs(fixed.value_or(infinity)); size <= mostFactors &&
                                                        (size == 0.5 || size == std::trunc(size)) &&
                                                        (isFloat(base) || fixed >= 0)) {
    Expr power = size == 0.5 ? sqrt(base) : wholePower(base, static_cast<int>(size));
    Shape shape(shapeOf(base.real() + exponent.real()));
    return base.with(base.graph().reshape(fixed < 0 ? 1 / power : power, shape));
  }
  if (!isFloat(base))
    fail("integers may only be raised to one constant power, from 0 to {}", mostFactors);
  Expr y = exponent.real(), half = y * 0.5, magnitude = exp(y * log(abs(base)));
  Expr ofNegative =
      y.equals(floor(y)).choose(half.equals(floor(half)).choose(magnitude, -magnitude), notANumber);
  return y.equals(0).choose(1, base.equals(1).choose(1, (base < 0).choose(ofNegative, magnitude)));
}

/// Halves the angle twice, after which a short series is enough.
Expr atan(Expr x) {
  Expr size = abs(x.real()), t = (size > 1).choose(1 / size, size);
  for (int halvings = 0; halvings < 2; ++halvings)
    t = t / (sqrt(t * t + 1) + 1);
  Expr u = t * t, angle = t * (4 - u * (4.0 / 3 - u * (4.0 / 5 - u * (4.0 / 7 - u * (4.0 / 9)))));
  return withSignOf((size > 1).choose(halfPi - angle, angle), x);
}

Expr atan2(Expr y, Expr x) {
  Expr angle = abs(y).equals(0).choose(0, atan(abs(y.real()) / abs(x.real())));
  return withSignOf((x < 0).choose(std::numbers::pi - angle, angle), y);
}

Expr asin(Expr x) { return atan2(x.real(), sqrt((1 - x) * (x + 1))); }
Expr acos(Expr x) { return atan2(sqrt((1 - x) * (x + 1)), x.real()); }
Expr sinh(Expr x) { return (expm1(x) - expm1(-x)) * 0.5; }
Expr cosh(Expr x) { return (exp(x) + exp(-x)) * 0.5; }

Expr asinh(Expr x) {
  Expr size = abs(x.real());
  return withSignOf(log1p(size + size / (sqrt(1 / (size * size) + 1) + 1 / size)), x);
}

Expr acosh(Expr x) { return log(x.real() + sqrt(x - 1) * sqrt(x + 1)); }
Expr atanh(Expr x) { return (log1p(x) - log1p(-x)) * 0.5; }

Expr bitAnd(Expr lhs, Expr rhs) { return isFloat(lhs) ? lhs * rhs : lhs & rhs; }
Expr bitOr(Expr lhs, Expr rhs) {
  return isFloat(lhs) ? (lhs + rhs).clamped(0, 1) : lhs - (lhs & rhs) + rhs;
}
Expr bitXor(Expr lhs, Expr rhs) { return bitOr(lhs, rhs) - bitAnd(lhs, rhs); }
Expr bitNot(Expr x) { return (isFloat(x) ? 1 : -1) - x; }

Expr shiftLeft(Expr x, Expr bits) {
  if (std::optional<double> count = onlyNumber(bits);
      count >= 0 && count < 31 && rankOf(bits) <= rankOf(x))
    return x * std::exp2(*count);
  Expr power = (bits < 31).choose(x.like(1 << 30) >> (30 - bits).clamped(0, 30),
                                  bits.equals(31).choose(INT32_MIN, x.like(0)));
  return x * (bits < 0).choose(0, power);
}

Expr shiftRight(Expr x, Expr bits) { return x >> (bits < 0).choose(31, bits).clamped(0, 31); }

Value saturate(Expr x, DType type) {
  if (facts(type).bytes >= 4)
    return x;
  return x.graph().create<ShiftOp>(type, shapeOf(x), x, 0, static_cast<int64_t>(facts(type).lowest),
                                   static_cast<int64_t>(facts(type).highest));
}

Value convert(GraphBuilder &g, Value x, DType type) {
  const DTypeFacts &from = facts(dtypeOf(x)), &to = facts(type);
  if (from.type == type)
    return x;
  if (to.isFloat())
    return from.isFloat() ? x : g.toFloat(x);
  Expr words(g, x);
  if (from.isFloat())
    words = words.with(g.folded(toWords(words)));
  if (type == DType::I64 && from.isFloat() && !isConstant(words))
    return narrowed(g, words);
  // A choice between two values of the type, as in a maximum, cannot wrap.
  auto isOfType = [&](Value value) {
    auto widen = value.getDefiningOp<graph::WidenOp>();
    return widen && widen.getZeroPoint() == 0 && dtypeOf(widen.getInput()) == type;
  };
  if (auto choice = x.getDefiningOp<graph::SelectOp>();
      choice && isOfType(choice.getYes()) && isOfType(choice.getNo()))
    return saturate(words, type);
  if (to.bytes < 4 && (from.lowest < to.lowest || from.highest > to.highest))
    words = ((words - to.lowest) & (to.highest - to.lowest)) + to.lowest;
  return saturate(words, type);
}

} // namespace qc::compose
