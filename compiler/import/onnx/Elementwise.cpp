#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/onnx/Operators.h"

using llvm::StringRef;
using mlir::Value;
using namespace qc::graph;

namespace qc::onnx {
namespace {

using Unary = Expr (*)(Expr);
using Binary = Expr (*)(Expr, Expr);

Expr folded(const Node &n, Binary function) {
  Expr total = n.operand();
  for (size_t i = 1; i < n.count(); ++i)
    total = function(total, n.operand(i));
  return total;
}

void addAll(Table &table, std::initializer_list<std::pair<StringRef, Unary>> functions) {
  for (auto [name, function] : functions)
    table.add({name}, [=](const Node &n) { return function(n.operand()); });
}

void addAll(Table &table, std::initializer_list<std::pair<StringRef, Binary>> functions) {
  for (auto [name, function] : functions)
    table.add({name}, [=](const Node &n) { return folded(n, function); });
}

Item cast(const Node &n, Type to) {
  if (!n.has(0))
    return Item::empty(n.shape(), to);
  if (to == Type::Bool)
    return {n.g.isNotZero(n.value()), to};
  if (to >= Type::Uint4)
    fail("it may not cast to fewer than 8 bits");
  bool takesFloats = n.item().asFloat && storedType(to) == DType::F32;
  Value x = n.item().type == Type::Bool && storedType(to) != DType::F32
                ? n.g.rounded(n.value(), DType::I32, 0, 1)
                : n.value();
  return {takesFloats ? n.item().asFloat : convert(n.g, x, storedType(to)), to};
}

Expr clip(const Node &n) {
  auto isNumber = [&](size_t i) { return !n.has(i) || n.g.isKnown(n.value(i)); };
  Expr x = n.operand();
  if (isNumber(1) && isNumber(2))
    return x.clamped(n.real(1, "min", -infinity), n.real(2, "max", infinity));
  x = n.has(1) ? maximum(x, n.operand(1)) : x;
  return n.has(2) ? minimum(x, n.operand(2)) : x;
}

Value power(const Node &n) {
  Expr base = n.operand(), exponent = n.operand(1);
  bool isWhole = !isFloat(base) && !isFloat(exponent);
  if (isWhole && n.g.isKnown(exponent) && sizeOf(exponent) == 1)
    return pow(base, exponent);
  Expr real = pow(base.real(), exponent);
  // A whole result must not fall just short.
  return isFloat(base)
             ? Value(real)
             : convert(n.g,
                       (abs(real - round(real)) > abs(real) * 0x1p-20).choose(real, round(real)),
                       storedType(n.item().type));
}

auto comparison(Comparison kind, size_t left) {
  return [=](const Node &n) {
    return Item(Test{kind, n.operand(left), n.operand(1 - left)}.truth(), Type::Bool);
  };
}

Item isInfiniteOperator(const Node &n) {
  Expr x = n.operand();
  return {isInfinite(x) *
              (x < 0).choose(static_cast<double>(n.integer("detect_negative", 1)),
                             x.like(static_cast<double>(n.integer("detect_positive", 1)))),
          Type::Bool};
}

/// Before opset 13, the axis and all after it count as one.
auto softmax(bool log) {
  return [=](const Node &n) {
    if (n.program.opset >= 13)
      return n.g.softmax(n.value(), n.integer("axis", -1), log);
    Shape shape(
        shapeOf(n.value()).take_front(resolveAxis(n.integer("axis", 1), rankOf(n.value()))));
    shape.push_back(sizeOf(n.value()) / elementCount(shape));
    return n.g.reshape(n.g.softmax(n.g.reshape(n.value(), shape), -1, log), n.shape());
  };
}

void addArithmetic(Table &table) {
  table.family = Family::Arithmetic;
  addAll(table, {{"Add", +[](Expr x, Expr y) { return x + y; }},
                 {"Sum", +[](Expr x, Expr y) { return x + y; }},
                 {"Sub", +[](Expr x, Expr y) { return x - y; }},
                 {"Mul", +[](Expr x, Expr y) { return x * y; }},
                 {"Div", +[](Expr x, Expr y) { return x / y; }},
                 {"Max", maximum},
                 {"Min", minimum}});
  addAll(table,
         std::initializer_list<std::pair<StringRef, Unary>>{
             {"Abs", abs},     {"Neg", negated}, {"Sign", sign},   {"Reciprocal", reciprocal},
             {"Sqrt", sqrt},   {"Round", round}, {"Floor", floor}, {"Ceil", ceil},
             {"Exp", exp},     {"Log", log},     {"Erf", erf},     {"Sin", sin},
             {"Cos", cos},     {"Tan", tan},     {"Asin", asin},   {"Acos", acos},
             {"Atan", atan},   {"Sinh", sinh},   {"Cosh", cosh},   {"Asinh", asinh},
             {"Acosh", acosh}, {"Atanh", atanh}});
  table.add({"Mean"}, [](const Node &n) {
    return folded(n, [](Expr x, Expr y) { return x + y; }) / static_cast<double>(n.count());
  });
  table.add({"Mod"}, [](const Node &n) {
    return folded(n, n.integer("fmod", 0) ? truncatedRemainder : floorRemainder);
  });
  table.add({"Pow"}, power);
  table.add({"Clip"}, clip);
  table.add({"Cast"}, [](const Node &n) {
    return cast(n, static_cast<Type>(std::clamp<int64_t>(n.integer("to"), 0, UINT8_MAX)));
  });
  table.add({"CastLike"}, [](const Node &n) { return cast(n, n.item(1).type); });
}

void addLogic(Table &table) {
  table.family = Family::Logic;
  table.add({"Less"}, comparison(Comparison::Less, 0));
  table.add({"Greater"}, comparison(Comparison::Less, 1));
  table.add({"LessOrEqual"}, comparison(Comparison::AtMost, 0));
  table.add({"GreaterOrEqual"}, comparison(Comparison::AtMost, 1));
  table.add({"Equal"}, comparison(Comparison::Equal, 0));
  table.add({"IsNaN"}, [](const Node &n) { return Item(isNan(n.operand()), Type::Bool); });
  table.add({"IsInf"}, isInfiniteOperator);
  addAll(table, {{"And", bitAnd},
                 {"Or", bitOr},
                 {"Xor", bitXor},
                 {"BitwiseAnd", bitAnd},
                 {"BitwiseOr", bitOr},
                 {"BitwiseXor", bitXor}});
  addAll(table, {{"Not", bitNot}, {"BitwiseNot", bitNot}});
  table.add({"BitShift"}, [](const Node &n) {
    return folded(n, n.text("direction") == "LEFT" ? shiftLeft : shiftRight);
  });
  table.add({"Where"}, [](const Node &n) {
    Expr condition = n.operand(0), yes = n.operand(1);
    return Item(where(condition, yes, n.operand(2)), n.item(1).type);
  });
  table.add({"Trilu"}, [](const Node &n) {
    return triangle(n.g, n.value(), n.has(1) ? n.integers(1, "diagonal")[0] : 0,
                    !n.integer("upper", 1));
  });
}

void addActivations(Table &table) {
  table.family = Family::Activations;
  addAll(table, std::initializer_list<std::pair<StringRef, Unary>>{
                    {"Relu", relu},
                    {"Sigmoid", sigmoid},
                    {"Tanh", tanh},
                    {"HardSwish", hardSwish},
                    {"Softplus", softplus},
                    {"Mish", mish},
                    {"Softsign", [](Expr x) { return x / (abs(x) + 1); }}});
  table.add({"LeakyRelu"}, [](const Node &n) {
    return leakyRelu(n.operand(), n.operand().like(n.real("alpha", 0.01F)));
  });
  table.add({"PRelu"}, [](const Node &n) { return folded(n, leakyRelu); });
  table.add({"Elu"}, [](const Node &n) { return elu(n.operand(), n.real("alpha", 1)); });
  table.add({"Celu"}, [](const Node &n) {
    return elu(n.operand(), n.real("alpha", 1), 1 / n.real("alpha", 1));
  });
  table.add({"Selu"}, [](const Node &n) {
    return elu(n.operand(), n.real("alpha", 1.67326319)) * n.real("gamma", 1.05070102);
  });
  table.add({"HardSigmoid"}, [](const Node &n) {
    return (n.operand() * n.real("alpha", 0.2) + n.real("beta", 0.5)).clamped(0, 1);
  });
  table.add({"ThresholdedRelu"}, [](const Node &n) {
    return (n.operand() > n.real("alpha", 1)).choose(n.operand(), 0);
  });
  table.add({"Swish"},
            [](const Node &n) { return n.operand() * sigmoid(n.operand() * n.real("alpha", 1)); });
  table.add({"com.microsoft.QuickGelu"}, [](const Node &n) {
    return n.operand() * sigmoid(n.operand() * n.real("alpha", 1.702));
  });
  auto biased = [](const Node &n) { return folded(n, [](Expr x, Expr y) { return x + y; }); };
  table.add({"Gelu", "com.microsoft.Gelu", "com.microsoft.BiasGelu"},
            [=](const Node &n) { return gelu(biased(n), n.text("approximate") == "tanh"); });
  table.add({"com.microsoft.FastGelu"}, [=](const Node &n) {
    return gelu(n.has(1) ? biased(n) : n.operand(), /*byTanh=*/true);
  });
  table.add({"Softmax"}, softmax(/*log=*/false));
  table.add({"LogSoftmax"}, softmax(/*log=*/true));
  table.add({"Dropout"}, [](const Node &n) {
    if (n.has(2) && n.constant(2, "training_mode")[0] != 0)
      fail("it is in training mode");
    return Items{n.item(), {n.g.expand(n.g.real(1), n.shape()), Type::Bool}};
  });
}

} // namespace

void addElementwiseOperators(Table &table) {
  addArithmetic(table);
  addLogic(table);
  addActivations(table);
}

} // namespace qc::onnx
