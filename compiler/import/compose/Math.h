#pragma once

#include "compiler/import/compose/Expr.h"

namespace qc::compose {

Expr abs(Expr x);
Expr sign(Expr x);
Expr isNan(Expr x);
Expr isInfinite(Expr x);
/// NaN in either operand gives NaN.
Expr maximum(Expr lhs, Expr rhs);
Expr minimum(Expr lhs, Expr rhs);

/// Integers stay as they are. Ties go to even.
Expr round(Expr x);
Expr floor(Expr x);
Expr ceil(Expr x);
Expr trunc(Expr x);

Expr floorDivide(Expr lhs, Expr rhs);
/// With the sign of the divisor, and of the dividend.
Expr floorRemainder(Expr lhs, Expr rhs);
Expr truncatedRemainder(Expr lhs, Expr rhs);

inline Expr exp(Expr x) { return x.apply(graph::UnaryKind::Exp); }
inline Expr sqrt(Expr x) { return x.apply(graph::UnaryKind::Sqrt); }
inline Expr erf(Expr x) { return x.apply(graph::UnaryKind::Erf); }
inline Expr sin(Expr x) { return x.apply(graph::UnaryKind::Sin); }
inline Expr cos(Expr x) { return x.apply(graph::UnaryKind::Cos); }
inline Expr tanh(Expr x) { return x.apply(graph::UnaryKind::Tanh); }
inline Expr square(Expr x) { return x * x; }
inline Expr negated(Expr x) { return -x; }
inline Expr reciprocal(Expr x) { return 1 / x.real(); }
inline Expr rsqrt(Expr x) { return 1 / sqrt(x); }
inline Expr tan(Expr x) { return sin(x) / cos(x); }
Expr log(Expr x);
Expr log1p(Expr x);
Expr expm1(Expr x);
Expr pow(Expr base, Expr exponent);
Expr atan(Expr x);
Expr atan2(Expr y, Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

// On the bits of integers, or on bools.
Expr bitAnd(Expr lhs, Expr rhs);
Expr bitOr(Expr lhs, Expr rhs);
Expr bitXor(Expr lhs, Expr rhs);
Expr bitNot(Expr x);
Expr shiftLeft(Expr x, Expr bits);
Expr shiftRight(Expr x, Expr bits);

/// As a cast in C: floats lose their fraction, and integers wrap. `i64` is held as `i32`, and makes
/// the model return an error for a float that is too large for that.
mlir::Value convert(GraphBuilder &g, mlir::Value x, DType type);
/// For integers whose values all fit, or are clamped to, a type.
mlir::Value saturate(Expr x, DType type);

} // namespace qc::compose
