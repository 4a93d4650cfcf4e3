#pragma once

#include "compiler/import/GraphBuilder.h"

// Operators that several formats have, each as a composition of graph ops. A bool is a float, 0
// or 1.
namespace qc::compose {

struct Test;

/// A tensor of `f32` or `i32` with C's operators. Narrower integers are widened on the way in, and
/// a plain number takes the tensor's type.
class Expr {
public:
  Expr(GraphBuilder &g, mlir::Value value);

  operator mlir::Value() const { return value; }
  GraphBuilder &graph() const { return *g; }
  Expr with(mlir::Value other) const { return {*g, other}; }
  Expr with(const Tensor &constant) const { return with(g->constant(constant)); }
  Expr like(double number) const;
  Expr real() const { return isFloat(value) ? *this : with(g->toFloat(value)); }
  Expr clamped(double min, double max) const;
  Expr apply(graph::UnaryKind kind) const { return with(g->unary(kind, real())); }

#define QC_OPERATOR(Result, name)                                                                  \
  Result name(Expr rhs) const;                                                                     \
  Result name(double rhs) const;
  QC_OPERATOR(Expr, operator+)
  QC_OPERATOR(Expr, operator-)
  QC_OPERATOR(Expr, operator*)
  /// Integers round towards zero, and a divisor of 0 gives 0.
  QC_OPERATOR(Expr, operator/)
  QC_OPERATOR(Expr, operator&)
  QC_OPERATOR(Expr, operator>>)
  QC_OPERATOR(Test, operator<)
  QC_OPERATOR(Test, operator<=)
  QC_OPERATOR(Test, operator>)
  QC_OPERATOR(Test, operator>=)
  QC_OPERATOR(Test, equals)
#undef QC_OPERATOR
  Expr operator-() const { return *this * -1; }

private:
  Expr binary(graph::BinaryKind kind, Expr rhs) const;

  GraphBuilder *g;
  mlir::Value value;
};

inline Expr operator-(double lhs, Expr rhs) { return rhs.like(lhs) - rhs; }
inline Expr operator/(double lhs, Expr rhs) { return rhs.like(lhs) / rhs; }

struct Test {
  graph::Comparison kind;
  Expr lhs;
  Expr rhs;

  Expr choose(Expr yes, Expr no) const {
    return lhs.with(lhs.graph().select(kind, lhs, rhs, yes, no));
  }
  Expr choose(double yes, Expr no) const { return choose(no.like(yes), no); }
  Expr choose(Expr yes, double no) const { return choose(yes, yes.like(no)); }
  Expr truth(bool expected = true) const {
    return choose(lhs.with(lhs.graph().real(expected)), !expected);
  }
};

inline Expr where(Expr condition, Expr yes, Expr no) { return condition.equals(0).choose(no, yes); }

} // namespace qc::compose
