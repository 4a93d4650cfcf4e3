#include "compiler/import/Activations.h"

#include <numbers>

using mlir::Value;
using qc::graph::UnaryKind;

// One op to a statement: C++ leaves the order of arguments open, and the IR must not depend on it.
namespace qc::activation {
namespace {

Value onePlusExpOfMinus(GraphBuilder &g, Value x) {
  Value exponential = g.unary(UnaryKind::Exp, g.mul(x, g.real(-1)));
  return g.add(exponential, g.real(1));
}

Value ramp(GraphBuilder &g, Value x) { return g.clamp(g.add(x, g.real(3)), 0, 6); }

} // namespace

Value sigmoid(GraphBuilder &g, Value x) {
  Value divisor = onePlusExpOfMinus(g, x);
  return g.div(g.real(1), divisor);
}

Value silu(GraphBuilder &g, Value x) { return g.div(x, onePlusExpOfMinus(g, x)); }

Value hardSigmoid(GraphBuilder &g, Value x) {
  Value sixfold = ramp(g, x);
  return g.div(sixfold, g.real(6));
}

Value hardSwish(GraphBuilder &g, Value x) {
  Value sixfold = g.mul(x, ramp(g, x));
  return g.div(sixfold, g.real(6));
}

Value leakyRelu(GraphBuilder &g, Value x, Value slope) {
  Value negative = g.mul(g.clamp(x, -infinity, 0), slope);
  return g.add(g.clamp(x, 0, infinity), negative);
}

Value elu(GraphBuilder &g, Value x, double alpha) {
  Value negative = g.unary(UnaryKind::Exp, g.clamp(x, -infinity, 0));
  negative = g.sub(negative, g.real(1));
  negative = g.mul(negative, g.real(alpha));
  return g.add(g.clamp(x, 0, infinity), negative);
}

Value gelu(GraphBuilder &g, Value x, bool byTanh) {
  Value curve;
  if (byTanh) {
    Value cube = g.mul(g.mul(x, x), x);
    Value inner = g.add(x, g.mul(cube, g.real(0.044715)));
    curve = g.unary(UnaryKind::Tanh,
                    g.mul(inner, g.real(std::numbers::sqrt2 * std::numbers::inv_sqrtpi)));
  } else {
    curve = g.unary(UnaryKind::Erf, g.mul(x, g.real(1 / std::numbers::sqrt2)));
  }
  Value half = g.mul(x, g.real(0.5));
  return g.mul(half, g.add(curve, g.real(1)));
}

} // namespace qc::activation
