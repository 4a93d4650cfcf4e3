// Comparisons, choices and the tensors that masks are made from.

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

auto comparison(Comparison kind, llvm::StringRef left, llvm::StringRef right,
                bool expected = true) {
  return [=](const Node &n) {
    DType type = n.isReal("self") || n.isReal("other") ? DType::F32 : DType::I32;
    Expr lhs(n.g, n.tensorAs(left, type)), rhs(n.g, n.tensorAs(right, type));
    // In place, the result keeps the operand's type.
    return convert(n.g, Test{kind, lhs, rhs}.truth(expected), n.resultType());
  };
}

auto logic(Expr (*function)(Expr, Expr)) {
  return [=](const Node &n) {
    Expr lhs = n.operand();
    return n.result(function(lhs, n.has("other") ? n.operand("other") : lhs));
  };
}

auto property(Expr (*function)(Expr)) {
  return [=](const Node &n) -> Value { return function({n.g, n.self()}); };
}

auto choice(llvm::StringRef condition, llvm::StringRef yes, llvm::StringRef no) {
  return [=](const Node &n) {
    Expr ifTrue = n.operand(yes), ifFalse = n.operand(no);
    return n.result(where({n.g, n.tensor(condition)}, ifTrue, ifFalse));
  };
}

Shape sizeOrLikeSelf(const Node &n) {
  return n.resultShapeOr([&] {
    return n.has("size") || !n.has("self") ? n.integers("size") : Shape(shapeOf(n.self()));
  });
}

auto filledWith(double number) {
  return [=](const Node &n) {
    Shape shape = sizeOrLikeSelf(n);
    checkShape(shape);
    return n.g.constant(Tensor::scalar(n.resultType(), number).broadcast(shape));
  };
}

auto filledWith(llvm::StringRef name) {
  return [=](const Node &n) { return n.g.expand(n.promoted(name), sizeOrLikeSelf(n)); };
}

auto quantifier(Reduction kind) {
  return [=](const Node &n) {
    Value x = n.asBool("self");
    return afterReducing(n, n.g.reduce(kind, x, reducedAxes(n, x)));
  };
}

auto triangleOf(bool isLower) {
  return [=](const Node &n) { return triangle(n.g, n.self(), n.integer("diagonal", 0), isLower); };
}

} // namespace

void addMaskOperators(Table &table) {
  table.family = Family::Logic;
  table.add({"aten.lt"}, comparison(Comparison::Less, "self", "other"));
  table.add({"aten.gt"}, comparison(Comparison::Less, "other", "self"));
  table.add({"aten.le"}, comparison(Comparison::AtMost, "self", "other"));
  table.add({"aten.ge"}, comparison(Comparison::AtMost, "other", "self"));
  table.add({"aten.eq"}, comparison(Comparison::Equal, "self", "other"));
  table.add({"aten.ne"}, comparison(Comparison::Equal, "self", "other", /*expected=*/false));
  table.add({"aten.isnan"}, property(isNan));
  table.add({"aten.isinf"}, property(isInfinite));

  table.add({"aten.logical_not", "aten.bitwise_not"},
            logic([](Expr x, Expr) { return bitNot(x); }));
  table.add({"aten.logical_and", "aten.bitwise_and", "aten.__and__"}, logic(bitAnd));
  table.add({"aten.logical_or", "aten.bitwise_or", "aten.__or__"}, logic(bitOr));
  table.add({"aten.logical_xor", "aten.bitwise_xor", "aten.__xor__"}, logic(bitXor));
  table.add({"aten.bitwise_left_shift", "aten.__lshift__"}, logic(shiftLeft));
  table.add({"aten.bitwise_right_shift", "aten.__rshift__"}, logic(shiftRight));
  table.add({"aten.any"}, quantifier(Reduction::Max));
  table.add({"aten.all"}, quantifier(Reduction::Min));

  table.add({"aten.where", "cadence.where_Scalar"}, choice("condition", "self", "other"));
  table.add({"aten.masked_fill"}, choice("mask", "value", "self"));
  table.add({"aten.tril"}, triangleOf(/*isLower=*/true));
  table.add({"aten.triu"}, triangleOf(/*isLower=*/false));

  table.family = Family::Other;
  table.add({"aten.zeros", "aten.zeros_like", "aten.new_zeros", "aten.zero", "aten.empty",
             "aten.empty_like", "aten.empty_strided", "aten.new_empty",
             "dim_order_ops._empty_dim_order"},
            filledWith(0));
  table.add({"aten.ones", "aten.ones_like", "aten.new_ones"}, filledWith(1));
  table.add({"aten.full", "aten.full_like", "aten.new_full"}, filledWith("fill_value"));
  table.add({"aten.fill"}, filledWith("value"));
  table.add({"aten.scalar_tensor"}, filledWith("s"));
  table.add({"aten.copy"}, filledWith("src"));
}

} // namespace qc::aten
