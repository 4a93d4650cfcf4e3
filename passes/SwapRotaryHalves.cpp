#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_SWAPROTARYHALVES
#include "passes/Passes.h.inc"

namespace {

/// The tensor whose last axis `part` is the first or the second half of; else null.
Value wholeOf(Value part, int64_t half) {
  auto slice = part.getDefiningOp<SliceOp>();
  if (!slice || rankOf(part) == 0)
    return {};
  Shape shape(shapeOf(part)), starts(rankOf(part), 0);
  starts.back() = half * shape.back();
  shape.back() *= 2;
  bool matches = shapeOf(slice.getInput()) == ArrayRef(shape) &&
                 slice.getStarts() == ArrayRef(starts) &&
                 llvm::all_of(slice.getSteps(), [](int64_t step) { return step == 1; });
  return matches ? slice.getInput() : Value();
}

/// The `x` of `concat(-x[half:], x[:half])`; else null.
Value rotatedFrom(Value value) {
  auto concat = value.getDefiningOp<ConcatOp>();
  if (!concat || concat.getInputs().size() != 2 || concat.getAxis() != rankOf(concat) - 1)
    return {};
  BinaryOp negation = binaryOf(concat.getInputs()[0], BinaryKind::Mul);
  Value x = wholeOf(concat.getInputs()[1], 0);
  return negation && splatOf(negation.getRhs()) == -1 && wholeOf(negation.getLhs(), 1) == x
             ? x
             : Value();
}

LogicalResult swapHalves(BinaryOp sum, PatternRewriter &rewriter) {
  BinaryOp direct = binaryOf(sum.getLhs(), BinaryKind::Mul),
           crossed = binaryOf(sum.getRhs(), BinaryKind::Mul);
  Value x = sum.getKind() == BinaryKind::Add && isFloat(sum) && direct && crossed
                ? rotatedFrom(crossed.getLhs())
                : Value();
  auto spansLastAxis = [&](Value table) {
    return rankOf(table) > 0 && shapeOf(table).back() == shapeOf(x).back();
  };
  if (!x || direct.getLhs() != x || x.getType() != sum.getType() || rankOf(x) == maxRank ||
      !spansLastAxis(direct.getRhs()) || !spansLastAxis(crossed.getRhs()))
    return rewriter.notifyMatchFailure(sum, "it is no rotary embedding");

  ImplicitLocOpBuilder b(sum.getLoc(), rewriter);
  auto inHalves = [&](Value value) {
    Shape shape(shapeOf(value).drop_back());
    shape.append({2, shapeOf(value).back() / 2});
    return makeReshape(rewriter, b.getLoc(), value, shape);
  };
  Value halves = inHalves(x), cosines = inHalves(direct.getRhs()),
        sines = inHalves(crossed.getRhs());
  auto times = [&](Value lhs, Value rhs) -> Value {
    return BinaryOp::create(b, halves.getType(), lhs, rhs, BinaryKind::Mul);
  };
  Shape starts(rankOf(halves), 0), steps(rankOf(halves), 1), pair = steps;
  starts.end()[-2] = 1;
  steps.end()[-2] = -1;
  pair.end()[-2] = 2;
  Value signs =
      makeConstant(rewriter, b.getLoc(),
                   Tensor::generate(DType::F32, pair, [](int64_t i) { return i == 0 ? -1 : 1; }));
  Value rotated =
      times(times(SliceOp::create(b, halves.getType(), halves, starts, steps), signs), sines);
  Value result =
      BinaryOp::create(b, halves.getType(), times(halves, cosines), rotated, BinaryKind::Add);
  rewriter.replaceOp(sum, makeReshape(rewriter, b.getLoc(), result, shapeOf(sum)));
  return success();
}

struct SwapRotaryHalves : impl::SwapRotaryHalvesBase<SwapRotaryHalves> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), swapHalves)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
