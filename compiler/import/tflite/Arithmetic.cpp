#include "compiler/import/compose/Math.h"
#include "compiler/import/tflite/Fractions.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::tflite {
namespace {

Value quantize(const Node &n) {
  if (n.input().isFloat())
    return n.fromReal(n.value());
  return n.rescaled(n.value(), {factor(static_cast<double>(n.input().scale()) / n.output().scale()),
                                n.input().zeroPoint()});
}

Value cast(const Node &n) {
  Declared result = n.output().declared();
  return result.isBool ? n.g.isNotZero(n.value()) : convert(n.g, n.value(), result.type);
}

/// Both operands on half the larger scale, with bits to spare; and that scale.
std::pair<Values, double> onCommonScale(const Node &n, int64_t headroom) {
  double common = 2.0 * std::max(n.input(0).scale(), n.input(1).scale());
  Values operands;
  for (size_t i : {0, 1})
    operands.push_back(rescale(
        n.g, n.value(i), {factor(n.input(i).scale() / common), n.input(i).zeroPoint(), headroom}));
  return {operands, common};
}

template <typename Options>
auto addOrSubtract(BinaryKind kind) {
  return [=](const Node &n) {
    Activation activation = n.option(&Options::activation);
    if (!n.output().isQuantized()) {
      Value lhs = n.centred(0);
      return n.fromReal(n.g.binary(kind, lhs, n.centred(1)), activation);
    }
    int headroom = n.output().type() == DType::I16 ? 15 : 20;
    auto [operands, common] = onCommonScale(n, headroom);
    return n.rescaled(n.g.binary(kind, operands[0], operands[1]),
                      {factor(common / std::ldexp(n.output().scale(), headroom))}, activation);
  };
}

Value multiply(const Node &n) {
  Expr lhs = n.centred(0), product = lhs * n.centred(1);
  Activation activation = n.option(&MulOptions::activation);
  if (!n.output().isQuantized())
    return n.fromReal(product, activation);
  return n.rescaled(
      product,
      {factor(static_cast<double>(n.input(0).scale()) * n.input(1).scale() / n.output().scale())},
      activation);
}

Value divide(const Node &n) {
  Expr lhs = n.centred(0), rhs = n.centred(1);
  Activation activation = n.option(&DivOptions::activation);
  if (!n.output().isQuantized())
    return n.fromReal(lhs / rhs, activation);
  Multiplier multiplier(n.input(0).scale() / (n.input(1).scale() * n.output().scale()));
  Expr quotient = scaledQuotient(lhs, rhs, multiplier.value, multiplier.shift);
  return n.activate(
      saturate(quotient.clamped(-0x1p30, 0x1p30) + n.output().zeroPoint(), n.output().type()),
      activation);
}

Value squaredDifference(const Node &n) {
  if (!n.output().isQuantized()) {
    Expr lhs = n.centred(0);
    return n.fromReal(square(lhs - n.centred(1)));
  }
  int headroom = n.output().type() == DType::I16 ? 0 : 7;
  auto [operands, common] = onCommonScale(n, headroom);
  return n.rescaled(
      square({n.g, n.g.sub(operands[0], operands[1])}),
      {factor(common * common / (static_cast<float>(1 << 2 * headroom) * n.output().scale()))});
}

Value addAll(const Node &n) {
  Expr total = n.centred(0);
  for (size_t i = 1; i < n.inputs.size(); ++i)
    total = total + n.centred(i);
  return n.output().isQuantized() ? rescaledTotal(n, total) : n.fromReal(total);
}

Value absolute(const Node &n) {
  Expr size = abs(n.centred());
  return n.output().isQuantized()
             ? n.rescaled(size,
                          {factor(static_cast<double>(n.input().scale()) / n.output().scale())})
             : n.fromReal(size);
}

Value inverseRoot(const Node &n) {
  if (!n.output().isQuantized())
    return rsqrt(n.real());
  auto ofCodes = [&](Expr x) {
    constexpr int bits = 20;
    auto [multiplier, shift] = inverseRootOf(x);
    Expr roots = times(x.like(1 << bits) >> shift, multiplier);
    Value codes = n.rescaled(
        roots, {factor(std::ldexp(1 / (std::sqrt(double{n.input().scale()}) * n.output().scale()),
                                  -bits))});
    return saturate((x <= 0).choose(facts(dtypeOf(codes)).highest, x.with(codes)), dtypeOf(codes));
  };
  if (!isByte(n.value()) || facts(n.output().type()).bytes != 1)
    return ofCodes(n.centred());
  auto lowest = static_cast<int32_t>(facts(n.input().type()).lowest);
  Value all = n.g.constant(Tensor::generate(DType::I32, {256}, [&](int64_t i) {
    return static_cast<double>(lowest + i - n.input().zeroPoint());
  }));
  Tensor table = n.g.elementsOf(ofCodes({n.g, all}), "table");
  return n.g.lookup(n.value(), n.output().type(),
                    [&](int32_t code) { return static_cast<int32_t>(table[code - lowest]); });
}

/// LiteRT's kernel rounds down.
Value squareRoot(const Node &n) {
  Expr root = sqrt(n.real());
  if (!n.output().isQuantized())
    return root;
  Codes codes = n.codes();
  return n.g.quantize(floor(root / n.output().scale()), codes.type, factor(1),
                      Tensor::scalar(DType::I32, n.output().zeroPoint()), Rounding::Away, codes.min,
                      codes.max);
}

Value logarithm(const Node &n) {
  return applied(n, log, [&](float x) {
    return x > 0 ? std::log(x)
                 : static_cast<float>(INT16_MIN - n.output().zeroPoint()) * n.output().scale();
  });
}

/// On the codes themselves.
auto onCodes(Expr (*function)(Expr, Expr)) {
  return [=](const Node &n) {
    Expr lhs(n.g, n.value(0));
    return convert(n.g, function(lhs, {n.g, n.value(1)}), n.output().type());
  };
}

auto onReals(Expr (*function)(Expr, Expr)) {
  return [=](const Node &n) {
    Expr lhs = n.real(0);
    return n.fromReal(function(lhs, n.real(1)));
  };
}

auto comparison(Comparison kind, size_t left, bool expected = true) {
  return [=](const Node &n) -> Value {
    auto side = [&](size_t i) {
      if (!n.input(i).isQuantized())
        return n.centred(i);
      // The scale is the multiplier, so a large one would leave no room.
      double shrink = std::max({1.0F, n.input(0).scale(), n.input(1).scale()});
      return Expr(n.g, rescale(n.g, n.value(i),
                               {factor(n.input(i).scale() / shrink), n.input(i).zeroPoint(),
                                /*headroom=*/8}));
    };
    Expr lhs = side(left);
    return Test{kind, lhs, side(1 - left)}.truth(expected);
  };
}

Value select(const Node &n, bool isByRows) {
  Expr condition(n.g, n.value(0)), yes(n.g, n.value(1)), no(n.g, n.value(2));
  Shape shape(shapeOf(condition));
  shape.resize(isByRows && shape.size() == 1 ? rankOf(yes) : shape.size(), 1);
  return saturate(where(condition.with(n.g.reshape(condition, shape)), yes, no), n.output().type());
}

} // namespace

Value rescaledTotal(const Node &n, Expr centred) {
  constexpr int headroom = 19;
  return n.rescaled(
      (centred - n.input().zeroPoint()) * (1 << headroom),
      {factor(n.input().scale() / (static_cast<double>(n.output().scale()) * (1 << headroom)))});
}

void addArithmeticOperators(Table &table) {
  table.family = Family::Quantization;
  table.add({"QUANTIZE"}, quantize);
  table.add({"DEQUANTIZE"}, [](const Node &n) -> Value { return n.real(); });

  table.family = Family::Arithmetic;
  table.add({"CAST"}, cast);
  table.add({"ADD"}, addOrSubtract<AddOptions>(BinaryKind::Add));
  table.add({"SUB"}, addOrSubtract<SubOptions>(BinaryKind::Sub));
  table.add({"MUL"}, multiply);
  table.add({"DIV"}, divide);
  table.add({"SQUARED_DIFFERENCE"}, squaredDifference);
  table.add({"ADD_N"}, addAll);
  table.add({"ABS"}, absolute);
  table.add({"RSQRT"}, inverseRoot);
  table.add({"SQRT"}, squareRoot);
  table.add({"LOG"}, logarithm);
  table.add({"EXP"},
            [](const Node &n) { return applied(n, exp, [](float x) { return std::exp(x); }); });
  table.add({"MAXIMUM"}, onCodes(maximum));
  table.add({"MINIMUM"}, onCodes(minimum));
  table.add({"FLOOR_DIV"}, onReals(floorDivide));
  table.add({"FLOOR_MOD"}, onReals(floorRemainder));
  table.add({"POW"}, onReals(pow));
  table.add({"ATAN2"}, onReals(atan2));
  for (auto [name, function] :
       std::initializer_list<std::pair<llvm::StringRef, Expr (*)(Expr)>>{{"NEG", negated},
                                                                         {"SIGN", sign},
                                                                         {"SQUARE", square},
                                                                         {"SIN", sin},
                                                                         {"COS", cos},
                                                                         {"ROUND", round},
                                                                         {"FLOOR", floor},
                                                                         {"CEIL", ceil}})
    table.add({name}, [=](const Node &n) { return n.fromReal(function(n.real())); });

  table.family = Family::Logic;
  table.add({"LESS"}, comparison(Comparison::Less, 0));
  table.add({"GREATER"}, comparison(Comparison::Less, 1));
  table.add({"LESS_EQUAL"}, comparison(Comparison::AtMost, 0));
  table.add({"GREATER_EQUAL"}, comparison(Comparison::AtMost, 1));
  table.add({"EQUAL"}, comparison(Comparison::Equal, 0));
  table.add({"NOT_EQUAL"}, comparison(Comparison::Equal, 0, /*expected=*/false));
  table.add({"LOGICAL_AND"}, onCodes(bitAnd));
  table.add({"LOGICAL_OR"}, onCodes(bitOr));
  table.add({"BITWISE_XOR"}, onCodes(bitXor));
  table.add({"RIGHT_SHIFT"}, onCodes(shiftRight));
  table.add({"LOGICAL_NOT"}, [](const Node &n) -> Value { return bitNot(n.centred()); });
  table.add({"SELECT"}, [](const Node &n) { return select(n, /*isByRows=*/true); });
  table.add({"SELECT_V2"}, [](const Node &n) { return select(n, /*isByRows=*/false); });
}

} // namespace qc::tflite
