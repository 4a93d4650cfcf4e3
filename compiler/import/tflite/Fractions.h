#pragma once

#include "compiler/import/compose/Expr.h"

// TFLite's fixed-point functions whose multipliers depend on the data. Qm.n has m integer bits.
namespace qc::tflite {

/// `x * fraction` to the nearest, for a fraction in Q0.31.
compose::Expr times(compose::Expr x, compose::Expr fraction);
compose::Expr times(compose::Expr x, double fraction);
/// For an exponent of 0 to 30.
compose::Expr powerOfTwo(compose::Expr exponent);
/// `x / 2^bits` with ties away from zero, for 0 to 31 bits.
compose::Expr roundedShift(compose::Expr x, compose::Expr bits);

/// An unsigned word as `(1 + fraction) * 2^exponent`, with the fraction in Q0.31. Zero counts as 1.
struct Magnitude {
  compose::Expr exponent;
  compose::Expr fraction;

  explicit Magnitude(compose::Expr x);
  /// `1 / (1 + fraction)`, in Q0.31.
  compose::Expr inverse() const;
};

/// `1 / sqrt(x)`, which is `multiplier / 2^shift` for a multiplier in Q0.31 and a shift of 0 to 12.
struct InverseRoot {
  compose::Expr multiplier;
  compose::Expr shift;
};
InverseRoot inverseRootOf(compose::Expr x);

/// `ln x`, from Q12.19 to Q5.26.
compose::Expr fixedLogarithm(compose::Expr x);

/// `top / bottom * multiplier * 2^(shift - 31)`, for operands and results of up to 17 bits. Other
/// results are at least as large. A divisor of 0 gives 0.
compose::Expr scaledQuotient(compose::Expr top, compose::Expr bottom, int32_t multiplier,
                             int shift);

} // namespace qc::tflite
