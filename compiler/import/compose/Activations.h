#pragma once

#include "compiler/import/compose/Math.h"

namespace qc::compose {

inline Expr relu(Expr x) { return x.clamped(0, infinity); }
inline Expr sigmoid(Expr x) { return 1 / (exp(-x) + 1); }
inline Expr silu(Expr x) { return x / (exp(-x) + 1); }
inline Expr hardSigmoid(Expr x) { return (x + 3).clamped(0, 6) / 6; }
inline Expr hardSwish(Expr x) { return x * (x + 3).clamped(0, 6) / 6; }
inline Expr leakyRelu(Expr x, Expr slope) { return relu(x) + x.clamped(-infinity, 0) * slope; }
inline Expr softplus(Expr x) { return relu(x) + log1p(exp(-abs(x))); }
inline Expr mish(Expr x) { return x * tanh(softplus(x)); }

inline Expr elu(Expr x, double alpha, double inputScale = 1) {
  return relu(x) + (exp(x.clamped(-infinity, 0) * inputScale) - 1) * alpha;
}

Expr gelu(Expr x, bool byTanh);

} // namespace qc::compose
