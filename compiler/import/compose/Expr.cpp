#include "compiler/import/compose/Expr.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {

Expr::Expr(GraphBuilder &g, Value value)
    : g(&g), value(isFloat(value) ? value : g.toWords(value)) {}

Expr Expr::like(double number) const {
  if (!isFloat(value) && !facts(DType::I32).holds(number))
    fail("{} does not fit 32 bits", number);
  return with(Tensor::scalar(dtypeOf(value), number));
}

Expr Expr::clamped(double min, double max) const {
  auto held = [&](double limit) { return isFloat(value) ? static_cast<float>(limit) : limit; };
  return with(g->clamp(value, held(std::min(min, max)), held(max)));
}

Expr Expr::binary(BinaryKind kind, Expr rhs) const { return with(g->binary(kind, value, rhs)); }

Expr Expr::operator/(Expr rhs) const { return binary(BinaryKind::Div, with(g->folded(rhs))); }

Expr Expr::operator+(Expr rhs) const { return binary(BinaryKind::Add, rhs); }
Expr Expr::operator-(Expr rhs) const { return binary(BinaryKind::Sub, rhs); }
Expr Expr::operator*(Expr rhs) const { return binary(BinaryKind::Mul, rhs); }
Expr Expr::operator&(Expr rhs) const { return binary(BinaryKind::And, rhs); }
Expr Expr::operator>>(Expr rhs) const { return binary(BinaryKind::ShiftRight, rhs); }
Test Expr::operator<(Expr rhs) const { return {Comparison::Less, *this, rhs}; }
Test Expr::operator<=(Expr rhs) const { return {Comparison::AtMost, *this, rhs}; }
Test Expr::operator>(Expr rhs) const { return rhs < *this; }
Test Expr::operator>=(Expr rhs) const { return rhs <= *this; }
Test Expr::equals(Expr rhs) const { return {Comparison::Equal, *this, rhs}; }

Expr Expr::operator+(double rhs) const { return rhs == 0 ? *this : *this + like(rhs); }
Expr Expr::operator-(double rhs) const { return rhs == 0 ? *this : *this - like(rhs); }
Expr Expr::operator*(double rhs) const { return rhs == 1 ? *this : *this * like(rhs); }
Expr Expr::operator/(double rhs) const { return rhs == 1 ? *this : *this / like(rhs); }
Expr Expr::operator&(double rhs) const { return *this & like(rhs); }
Expr Expr::operator>>(double rhs) const { return rhs == 0 ? *this : *this >> like(rhs); }
Test Expr::operator<(double rhs) const { return *this < like(rhs); }
Test Expr::operator<=(double rhs) const { return *this <= like(rhs); }
Test Expr::operator>(double rhs) const { return *this > like(rhs); }
Test Expr::operator>=(double rhs) const { return *this >= like(rhs); }
Test Expr::equals(double rhs) const { return equals(like(rhs)); }

} // namespace qc::compose
