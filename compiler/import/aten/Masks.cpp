// Comparisons, choices and the tensors that masks are made from. A bool is a float, 0 or 1.

#include "compiler/import/Indexing.h"
#include "compiler/import/aten/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

Value truth(GraphBuilder &g, Comparison test, Value lhs, Value rhs, bool expected = true) {
  Value yes = g.real(expected);
  return g.select(test, lhs, rhs, yes, g.real(!expected));
}

auto comparison(Comparison test, llvm::StringRef left, llvm::StringRef right,
                bool expected = true) {
  return [=](const Node &n) {
    DType type = n.isReal("self") || n.isReal("other") ? DType::F32 : DType::I32;
    Value lhs = n.tensorAs(left, type);
    return truth(n.g, test, lhs, n.tensorAs(right, type), expected);
  };
}

/// Bitwise operators too, as long as they are on bools.
auto logic(Value (*build)(GraphBuilder &, Value, Value)) {
  return [=](const Node &n) {
    if (!n.resultIsBool)
      fail("it is supported on bool tensors only");
    Value lhs = n.asBool("self");
    return build(n.g, lhs, n.has("other") ? n.asBool("other") : Value());
  };
}

auto choice(llvm::StringRef condition, llvm::StringRef yes, llvm::StringRef no) {
  return [=](const Node &n) {
    Value zero = n.g.real(0), ifTrue = n.promoted(yes), ifFalse = n.promoted(no);
    return n.g.select(Comparison::Equal, n.tensor(condition), zero, ifFalse, ifTrue);
  };
}

/// NaN in either operand gives NaN, since it fails both tests.
auto extreme(bool greatest) {
  return [=](const Node &n) {
    Value lhs = n.promoted("self"), rhs = n.promoted("other"), sum = n.g.add(lhs, rhs);
    Value otherwise = n.g.select(Comparison::Less, rhs, lhs, greatest ? lhs : rhs, sum);
    return n.g.select(Comparison::AtMost, lhs, rhs, greatest ? rhs : lhs, otherwise);
  };
}

auto triangle(bool lower) {
  return [=](const Node &n) {
    Value x = n.promoted("self");
    int64_t axis = resolveAxis(-2, rankOf(x));
    Value rows = positions(n.g, shapeOf(x)[axis], 0, 2),
          columns = positions(n.g, shapeOf(x).back(), 1, 2);
    rows = n.g.add(rows, n.g.integer(n.integer("diagonal", 0)));
    Value zero = n.g.constant(Tensor::scalar(dtypeOf(x), 0));
    return n.g.select(Comparison::AtMost, lower ? columns : rows, lower ? rows : columns, x, zero);
  };
}

auto filledWith(double number) {
  return [=](const Node &n) {
    return n.g.constant(Tensor::scalar(n.heldResultType, number).broadcast(n.resultShape));
  };
}

auto filledWith(llvm::StringRef name) {
  return [=](const Node &n) { return n.g.expand(n.promoted(name), n.resultShape); };
}

auto quantifier(Reduction kind) {
  return [=](const Node &n) {
    return n.g.reshape(reduceOverDim(n, kind, n.asBool("self")), n.resultShape);
  };
}

} // namespace

void addMaskOperators(OperatorTable &table) {
  table.add({"aten.lt"}, comparison(Comparison::Less, "self", "other"));
  table.add({"aten.gt"}, comparison(Comparison::Less, "other", "self"));
  table.add({"aten.le"}, comparison(Comparison::AtMost, "self", "other"));
  table.add({"aten.ge"}, comparison(Comparison::AtMost, "other", "self"));
  table.add({"aten.eq"}, comparison(Comparison::Equal, "self", "other"));
  table.add({"aten.ne"}, comparison(Comparison::Equal, "self", "other", /*expected=*/false));

  table.add({"aten.logical_not", "aten.bitwise_not"},
            logic([](GraphBuilder &g, Value x, Value) { return g.sub(g.real(1), x); }));
  table.add({"aten.logical_and", "aten.bitwise_and", "aten.__and__"},
            logic([](GraphBuilder &g, Value x, Value y) { return g.mul(x, y); }));
  table.add({"aten.logical_or", "aten.bitwise_or", "aten.__or__"},
            logic([](GraphBuilder &g, Value x, Value y) { return g.clamp(g.add(x, y), 0, 1); }));
  table.add({"aten.any"}, quantifier(Reduction::Max));
  table.add({"aten.all"}, quantifier(Reduction::Min));

  table.add({"aten.where"}, choice("condition", "self", "other"));
  table.add({"aten.masked_fill"}, choice("mask", "value", "self"));
  table.add({"aten.maximum"}, extreme(/*greatest=*/true));
  table.add({"aten.minimum"}, extreme(/*greatest=*/false));
  table.add({"aten.tril"}, triangle(/*lower=*/true));
  table.add({"aten.triu"}, triangle(/*lower=*/false));

  table.add({"aten.zeros", "aten.zeros_like", "aten.new_zeros", "aten.zero", "aten.empty",
             "aten.empty_like"},
            filledWith(0));
  table.add({"aten.ones", "aten.ones_like", "aten.new_ones"}, filledWith(1));
  table.add({"aten.full", "aten.full_like", "aten.new_full"}, filledWith("fill_value"));
  table.add({"aten.fill"}, filledWith("value"));
  table.add({"aten.scalar_tensor"}, filledWith("s"));
  table.add({"aten.copy"}, filledWith("src"));
}

} // namespace qc::aten
