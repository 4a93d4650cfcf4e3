#include "compiler/import/tflite/Fractions.h"

#include "compiler/import/compose/Math.h"

using namespace qc::compose;

namespace qc::tflite {
namespace {

constexpr double rootOfHalf = 1518500250;

/// The position of the highest one of an unsigned word, or 0.
Expr topBit(Expr x) {
  Expr found = (x >= 0x1p16).choose(16, x.like(0));
  for (int bits = 8; bits > 0; bits /= 2) {
    Expr higher = found + bits;
    found = ((x >> higher) > 0).choose(higher, found);
  }
  return (x < 0).choose(31, found);
}

/// `2 * x` for an `x` that is not negative, and `INT32_MAX` where that would pass it.
Expr doubled(Expr x) { return x.clamped(0, 0x1p30 - 1) + x.clamped(0, 0x1p30); }

/// By three Newton steps in Q2.29, from the line 48/17 - 32/17 d.
Expr inverseOfOnePlus(Expr x) {
  Expr half = (x >> 1) + 0x1p30, guess = times(half, -1010580540) + 1515870810;
  for (int step = 0; step < 3; ++step)
    guess = guess + times(guess, 0x1p29 - times(half, guess)) * 4;
  return doubled(guess);
}

} // namespace

Expr times(Expr x, Expr fraction) {
  return x.with(x.graph().binary(graph::BinaryKind::MulHigh, x, fraction));
}

Expr times(Expr x, double fraction) { return times(x, x.like(fraction)); }

Expr powerOfTwo(Expr exponent) { return exponent.like(0x1p30) >> (30 - exponent); }

Expr roundedShift(Expr x, Expr bits) {
  Expr mask = x.like(INT32_MAX) >> (31 - bits), whole = x >> bits;
  return ((mask >> 1) - (x >> 31) < (x & mask)).choose(whole + 1, whole);
}

Magnitude::Magnitude(Expr x)
    : exponent(topBit(x)),
      fraction((x < 0).choose(x, x * (x.like(0x1p30) >> exponent) * 2) & INT32_MAX) {}

Expr Magnitude::inverse() const { return inverseOfOnePlus(fraction); }

/// By five Newton steps in Q3.28, on `x` times the power of four that brings it into 0.25..1.
InverseRoot inverseRootOf(Expr x) {
  Expr pairs = (28 - topBit(x.clamped(2, INT32_MAX))) >> 1,
       within = (pairs < 0).choose(x >> 2, x * powerOfTwo(pairs.clamped(0, 13) * 2)),
       half = ((within >> 1) + 1) >> 1, guess = x.like(0x1p28);
  for (int step = 0; step < 5; ++step) {
    Expr cube = times(times(guess, guess), guess) * 64;
    guess = (times(guess, 3 << 27) - times(half, cube)) * 8;
  }
  Expr multiplier = times(guess, rootOfHalf) * powerOfTwo((pairs - 11).clamped(0, 2));
  return {(x <= 1).choose(INT32_MAX, multiplier), (11 - pairs).clamped(0, 12)};
}

/// A power of two, and a Pade approximant around 2^(-1/4).
Expr fixedLogarithm(Expr x) {
  constexpr double centre = 1805811301, quarter = 0x1p23;
  Expr top = topBit(x), lowerTop = topBit(times(x, rootOfHalf)), full = x * powerOfTwo(30 - top),
       above = doubled(times(full, rootOfHalf)),
       rest = (lowerTop < top).choose(above, minimum(above, full));
  Expr whole = maximum((top - 19) * 0x1p25 + quarter, (lowerTop - 18) * 0x1p25 - quarter);
  Expr mean = (rest >> 1) + (centre + 1) / 2, gap = (rest - centre) * 2, squared = times(gap, gap);
  Expr numerator = times(gap, rest) + times(times(gap, squared), 117049297),
       denominator =
           times(mean, gap + times(squared, 127690142) + 1057819769) + times(gap, 638450708);
  return (times(whole, 1488522236) +
          times(roundedShift(numerator, x.like(6)), inverseOfOnePlus(denominator))) *
         2;
}

Expr scaledQuotient(Expr top, Expr bottom, int32_t multiplier, int shift) {
  Magnitude divisor(abs(bottom));
  Expr dividend = top * sign(bottom),
       length = topBit((dividend < 0).choose(bitNot(dividend), dividend) * 2);
  Expr full = dividend * (top.like(0x1p30) >> length) * 2,
       bits = divisor.exponent - length + (31 - shift);
  return (bits > 31).choose(
      0, roundedShift(times(times(full, divisor.inverse()), multiplier), bits.clamped(0, 31)));
}

} // namespace qc::tflite
