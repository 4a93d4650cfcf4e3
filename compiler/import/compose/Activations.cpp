#include "compiler/import/compose/Activations.h"

#include <numbers>

namespace qc::compose {

Expr gelu(Expr x, bool byTanh) {
  using std::numbers::sqrt2, std::numbers::inv_sqrtpi;
  Expr curve =
      byTanh ? tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi)) : erf(x * (1 / sqrt2));
  return x * 0.5 * (curve + 1);
}

} // namespace qc::compose
