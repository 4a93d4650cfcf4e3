#include "passes/IntegerForm.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_SUMININTEGERS
#include "passes/Passes.h.inc"

namespace {

DequantizeOp sourceOf(Value value) { return value.getDefiningOp<DequantizeOp>(); }

LogicalResult checkIntegerForm(Operation *op, PatternRewriter &rewriter) {
  if (!isFloat(op->getResult(0)))
    return rewriter.notifyMatchFailure(op, "it is in integers already");
  std::string reason = whyNotInteger(op);
  return reason.empty() ? success() : rewriter.notifyMatchFailure(op, reason);
}

/// Replaces `op` by the real value of `sums`.
LogicalResult replaceBySums(PatternRewriter &rewriter, Operation *op, Value sums,
                            const Tensor &scale,
                            const Tensor &zeroPoint = Tensor::scalar(DType::I32, 0)) {
  Value scaleValue = makeConstant(rewriter, op->getLoc(), scale);
  Value zeroPointValue = makeConstant(rewriter, op->getLoc(), zeroPoint);
  rewriter.replaceOpWithNewOp<DequantizeOp>(op, op->getResult(0).getType(), sums, scaleValue,
                                            zeroPointValue);
  return success();
}

Tensor productOfScales(DequantizeOp lhs, DequantizeOp rhs) {
  return combine(DType::F64, constantOf(lhs.getScale()), constantOf(rhs.getScale()),
                 std::multiplies<>());
}

LogicalResult convInIntegers(ConvOp op, PatternRewriter &rewriter) {
  if (failed(checkIntegerForm(op, rewriter)))
    return failure();
  DequantizeOp input = sourceOf(op.getInput()), weights = sourceOf(op.getWeights());
  Value bytes =
      makeConstant(rewriter, weights.getLoc(), centredWeights(weights).converted(DType::I8));
  Value sums = recreate(rewriter, op, {input.getInput(), bytes}, withType(op, DType::I32));
  sums.getDefiningOp<ConvOp>().setInputZeroPoint(zeroPointOf(input));
  return replaceBySums(rewriter, op, sums,
                       alongLastAxis(productOfScales(input, weights), rankOf(op)));
}

Tensor termsInEachSum(PoolOp op) { return op.getWindow().tapCounts(); }

Tensor termsInEachSum(ReduceOp op) {
  return Tensor::scalar(DType::I32, static_cast<double>(windowSize(op)));
}

template <typename Op>
LogicalResult sumInIntegers(Op op, PatternRewriter &rewriter) {
  if (op.getKind() != Reduction::Sum)
    return rewriter.notifyMatchFailure(op, "it is no sum");
  if (failed(checkIntegerForm(op, rewriter)))
    return failure();
  DequantizeOp input = sourceOf(op.getInput());
  Value sums = recreate(rewriter, op, {input.getInput()}, withType(op, DType::I32));
  Tensor zeroPoints = combine(DType::I32, termsInEachSum(op), constantOf(input.getZeroPoint()),
                              std::multiplies<>());
  return replaceBySums(rewriter, op, sums, constantOf(input.getScale()), zeroPoints);
}

LogicalResult productInIntegers(BinaryOp op, PatternRewriter &rewriter) {
  if (op.getKind() != BinaryKind::Mul)
    return rewriter.notifyMatchFailure(op, "it is no product");
  if (failed(checkIntegerForm(op, rewriter)))
    return failure();
  auto factors = llvm::map_to_vector(op.getOperands(), [&](Value operand) -> Value {
    return WidenOp::create(rewriter, op.getLoc(), withType(operand, DType::I32),
                           sourceOf(operand).getInput(), zeroPointOf(sourceOf(operand)));
  });
  return replaceBySums(rewriter, op, recreate(rewriter, op, factors, withType(op, DType::I32)),
                       productOfScales(sourceOf(op.getLhs()), sourceOf(op.getRhs())));
}

struct SumInIntegers : impl::SumInIntegersBase<SumInIntegers> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), convInIntegers, sumInIntegers<PoolOp>,
                       sumInIntegers<ReduceOp>, productInIntegers)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
