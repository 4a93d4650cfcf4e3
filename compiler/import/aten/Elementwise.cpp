#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Layout.h"

#include <numbers>

using mlir::Value;

namespace qc::aten {
namespace {

auto unary(Expr (*function)(Expr)) {
  return [=](const Node &n) { return n.result(function(n.operand())); };
}

auto binary(Expr (*function)(Expr, Expr), llvm::StringRef second = "other") {
  return [=](const Node &n) {
    Expr lhs = n.operand();
    return n.result(function(lhs, n.operand(second)));
  };
}

/// `first + alpha * second`, or the difference.
auto scaledSum(graph::BinaryKind kind, llvm::StringRef first, llvm::StringRef second) {
  return [=](const Node &n) {
    Expr lhs = n.operand(first), rhs = n.operand(second);
    Value sum = n.g.binary(kind, lhs, n.number("alpha", 1) == 1 ? rhs : rhs * n.operand("alpha"));
    return n.call.result.isBool ? n.g.clamp(sum, 0, 1) : n.result(sum);
  };
}

Value divide(const Node &n) {
  Expr lhs = n.operand(), rhs = n.operand("other");
  std::string rounding = n.text("rounding_mode");
  return n.result(rounding == "floor" ? floorDivide(lhs, rhs)
                  : rounding.empty()  ? lhs / rhs
                                      : trunc(lhs / rhs));
}

Value clamp(const Node &n) {
  auto isNumber = [&](llvm::StringRef name) {
    return !n.isComputed(name) || (n.g.isKnown(n.tensor(name)) && rankOf(n.tensor(name)) == 0);
  };
  Expr x = n.operand();
  if (isNumber("min") && isNumber("max"))
    return n.result(x.clamped(n.number("min", -infinity), n.number("max", infinity)));
  x = n.has("min") ? maximum(x, n.operand("min")) : x;
  return n.result(n.has("max") ? minimum(x, n.operand("max")) : x);
}

Value dropout(const Node &n) {
  if (n.integer("train", 0) && n.number("p", 0) != 0)
    fail("it is in training mode; call model.eval() before exporting");
  return n.self();
}

Value softplusOperator(const Node &n) {
  double beta = n.number("beta", 1);
  Expr x = n.operand();
  return (x * beta > n.number("threshold", 20)).choose(x, softplus(x * beta) / beta);
}

Value gatedLinearUnit(const Node &n) {
  int64_t axis = n.integer("dim", -1), half = extentOf(n.self(), axis) / 2;
  Values halves = split(n.g, n.self(), axis, {half, half});
  return n.g.mul(halves[0], sigmoid({n.g, halves[1]}));
}

void addArithmetic(Table &table) {
  using enum graph::BinaryKind;
  table.family = Family::Arithmetic;
  table.add({"aten.add"}, scaledSum(Add, "self", "other"));
  table.add({"aten.sub"}, scaledSum(Sub, "self", "other"));
  table.add({"aten.rsub"}, scaledSum(Sub, "other", "self"));
  table.add({"aten.mul"}, binary([](Expr x, Expr y) { return x * y; }));
  table.add({"aten.div", "aten.true_divide"}, divide);
  table.add({"aten.floor_divide"}, binary(floorDivide));
  table.add({"aten.remainder"}, binary(floorRemainder));
  table.add({"aten.fmod"}, binary(truncatedRemainder));
  table.add({"aten.pow"}, binary(pow, "exponent"));
  table.add({"aten.atan2"}, binary(atan2));
  table.add({"aten.maximum", "cortex_m.maximum"}, binary(maximum));
  table.add({"aten.minimum", "cortex_m.minimum"}, binary(minimum));
  table.add({"aten.clamp", "aten.clip", "aten.clamp_min", "aten.clamp_max"}, clamp);
  table.add({"aten.lerp"}, [](const Node &n) -> Value {
    Expr start = n.operand();
    return start + (n.operand("end") - start) * n.operand("weight");
  });
  for (auto [name, function] : std::initializer_list<std::pair<llvm::StringRef, Expr (*)(Expr)>>{
           {"aten.abs", abs},
           {"aten.neg", negated},
           {"aten.sign", sign},
           {"aten.square", square},
           {"aten.reciprocal", reciprocal},
           {"aten.sqrt", sqrt},
           {"aten.rsqrt", rsqrt},
           {"aten.round", round},
           {"aten.floor", floor},
           {"aten.ceil", ceil},
           {"aten.trunc", trunc},
           {"aten.exp", exp},
           {"aten.expm1", expm1},
           {"aten.log", log},
           {"aten.log1p", log1p},
           {"aten.log2", [](Expr x) { return log(x) * std::numbers::log2e; }},
           {"aten.log10", [](Expr x) { return log(x) * std::numbers::log10e; }},
           {"aten.erf", erf},
           {"aten.sin", sin},
           {"aten.cos", cos},
           {"aten.tan", tan},
           {"aten.asin", asin},
           {"aten.acos", acos},
           {"aten.atan", atan},
           {"aten.sinh", sinh},
           {"aten.cosh", cosh},
           {"aten.asinh", asinh},
           {"aten.acosh", acosh},
           {"aten.atanh", atanh}})
    table.add({name}, [=](const Node &n) {
      if (n.integer("decimals", 0) != 0)
        fail("it may only round to whole numbers");
      return unary(function)(n);
    });
}

void addActivations(Table &table) {
  table.family = Family::Activations;
  table.add({"aten.relu"}, unary(relu));
  table.add({"aten.relu6"}, unary([](Expr x) { return x.clamped(0, 6); }));
  table.add({"aten.hardtanh"}, [](const Node &n) {
    return n.result(n.operand().clamped(n.number("min_val", -1), n.number("max_val", 1)));
  });
  table.add({"aten.tanh"}, unary(tanh));
  table.add({"aten.sigmoid"}, unary(sigmoid));
  table.add({"aten.log_sigmoid"}, unary([](Expr x) { return -softplus(-x); }));
  table.add({"aten.silu"}, unary(silu));
  table.add({"aten.mish"}, unary(mish));
  table.add({"aten.hardsigmoid"}, unary(hardSigmoid));
  table.add({"aten.hardswish"}, unary(hardSwish));
  table.add({"aten.softplus"}, softplusOperator);
  table.add({"aten.glu"}, gatedLinearUnit);
  table.add({"aten.selu"}, [](const Node &n) -> Value {
    return elu(n.operand(), 1.6732632423543772) * 1.0507009873554805;
  });
  table.add({"aten.celu"}, [](const Node &n) -> Value {
    return elu(n.operand(), n.number("alpha", 1), 1 / n.number("alpha", 1));
  });
  table.add({"aten.elu"}, [](const Node &n) -> Value {
    return elu(n.operand(), n.number("alpha", 1), n.number("input_scale", 1)) *
           n.number("scale", 1);
  });
  table.add({"aten.gelu"}, [](const Node &n) -> Value {
    return gelu(n.operand(), n.text("approximate") == "tanh");
  });
  table.add({"aten.leaky_relu"}, [](const Node &n) -> Value {
    Expr x = n.operand();
    return leakyRelu(x, x.like(n.number("negative_slope", 0.01)));
  });
  table.add({"aten.prelu"}, [](const Node &n) -> Value {
    Expr x = n.operand();
    return leakyRelu(x, x.with(alongAxis(n.g, n.tensor("weight"), x, 1)));
  });
  table.add({"aten.softmax", "aten._softmax", "cadence._softmax_f32_f32"}, [](const Node &n) {
    return n.g.softmax(n.operand(), n.integer("dim"), /*log=*/false);
  });
  table.add({"aten.log_softmax", "aten._log_softmax"},
            [](const Node &n) { return n.g.softmax(n.operand(), n.integer("dim"), /*log=*/true); });
  table.add({"aten.dropout", "aten.feature_dropout", "aten.native_dropout"}, dropout,
            Operator::Kind::View);
}

} // namespace

void addElementwiseOperators(Table &table) {
  addArithmetic(table);
  addActivations(table);
}

} // namespace qc::aten
