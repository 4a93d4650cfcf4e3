#include "compiler/interpreter/Evaluate.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_MOVEQUANTIZEDDATA
#include "passes/Passes.h.inc"

namespace {

/// `op` on operands of another element type, in which a pad has `padValue`.
Value retype(PatternRewriter &rewriter, Operation *op, ValueRange operands, double padValue) {
  Value moved =
      recreate(rewriter, op, operands, withType(op->getResult(0), dtypeOf(operands.front())));
  if (auto pad = moved.getDefiningOp<PadOp>())
    pad.setValue(padValue);
  return moved;
}

/// Null unless `real` is codes with one positive scale, which then have the same order.
DequantizeOp orderedCodesOf(Value real) {
  auto dequantize = real.getDefiningOp<DequantizeOp>();
  return dequantize && isPerTensor(dequantize) && splatOf(dequantize.getScale()) > 0 ? dequantize
                                                                                     : nullptr;
}

bool haveEqualParameters(DequantizeOp lhs, DequantizeOp rhs) {
  return dtypeOf(lhs.getInput()) == dtypeOf(rhs.getInput()) &&
         splatOf(lhs.getScale()) == splatOf(rhs.getScale()) && zeroPointOf(lhs) == zeroPointOf(rhs);
}

template <typename Op>
LogicalResult sinkDequantize(Op op, PatternRewriter &rewriter) {
  if constexpr (llvm::is_one_of<Op, PoolOp, ReduceOp>::value)
    if (op.getKind() == Reduction::Sum)
      return rewriter.notifyMatchFailure(op, "a sum does not keep its input's scale");
  auto first = op->getOperand(0).template getDefiningOp<DequantizeOp>();
  SmallVector<Value> integers;
  for (Value operand : op->getOperands()) {
    DequantizeOp dequantize = orderedCodesOf(operand);
    if (!dequantize || !haveEqualParameters(dequantize, first))
      return rewriter.notifyMatchFailure(op, "the inputs do not share one scale and zero point");
    integers.push_back(dequantize.getInput());
  }
  auto zeroPoint = static_cast<double>(zeroPointOf(first));
  if constexpr (std::is_same_v<Op, PadOp>)
    if (op.getValue() != 0 || !facts(dtypeOf(first.getInput())).holds(zeroPoint))
      return rewriter.notifyMatchFailure(op, "no integer stands for the pad value");
  Value moved = retype(rewriter, op, integers, zeroPoint);
  rewriter.replaceOp(
      op, recreate(rewriter, first, {moved, first.getScale(), first.getZeroPoint()}, op.getType()));
  return success();
}

LogicalResult sinkThroughResample(ResampleOp op, PatternRewriter &rewriter) {
  DequantizeOp input = orderedCodesOf(op.getInput());
  if (!input || op.getWeights())
    return rewriter.notifyMatchFailure(op, "it does more than pick codes");
  Value codes = retype(rewriter, op, {input.getInput(), op.getPositions()}, 0);
  rewriter.replaceOp(
      op, recreate(rewriter, input, {codes, input.getScale(), input.getZeroPoint()}, op.getType()));
  return success();
}

LogicalResult findAmongCodes(PositionOp op, PatternRewriter &rewriter) {
  DequantizeOp input = orderedCodesOf(op.getInput());
  if (!input || dtypeOf(input.getInput()) == DType::I32)
    return rewriter.notifyMatchFailure(op, "different codes may be the same float");
  rewriter.modifyOpInPlace(op, [&] { op.getInputMutable().set(input.getInput()); });
  return success();
}

/// scale-sums takes the tables that fit int8, and packs those that are narrower.
LogicalResult sinkTableDequantize(EmbeddingOp op, PatternRewriter &rewriter) {
  DequantizeOp table = orderedCodesOf(op.getTable());
  if (!table || (dtypeOf(table.getInput()) == DType::I8 && zeroPointOf(table) == 0))
    return rewriter.notifyMatchFailure(op, "the table has several scales, or is plain int8");
  Value rows = recreate(rewriter, op, {op.getIndices(), table.getInput()},
                        withType(op, dtypeOf(table.getInput())));
  rewriter.replaceOp(
      op, recreate(rewriter, table, {rows, table.getScale(), table.getZeroPoint()}, op.getType()));
  return success();
}

/// Weights have a scale for each channel, and these move with their axis.
LogicalResult sinkPerAxisDequantize(TransposeOp op, PatternRewriter &rewriter) {
  Operation *dequantize = op.getInput().getDefiningOp();
  if (!isa_and_present<DequantizeOp, DynamicDequantizeOp>(dequantize))
    return rewriter.notifyMatchFailure(op, "the input is not dequantized");
  auto operands = llvm::map_to_vector(dequantize->getOperands(), [&](Value operand) {
    return makeTranspose(rewriter, op.getLoc(), operand, op.getPermutation());
  });
  rewriter.replaceOp(op, recreate(rewriter, dequantize, operands, op.getType()));
  return success();
}

/// Moves a reshape above `dequantize`, if `follows` accepts each parameter for `parameterShape`.
LogicalResult sinkThroughReshape(ReshapeOp op, Operation *dequantize,
                                 ArrayRef<int64_t> parameterShape,
                                 function_ref<bool(Value)> follows, PatternRewriter &rewriter) {
  OperandRange parameters = dequantize->getOperands().drop_front();
  if (!llvm::all_of(parameters, [&](Value parameter) {
        return rankOf(parameter) == 0 ||
               (sizeOf(parameter) == elementCount(parameterShape) && follows(parameter));
      }))
    return rewriter.notifyMatchFailure(op, "the parameters vary along an axis that changes");
  SmallVector<Value> operands = {
      makeReshape(rewriter, op.getLoc(), dequantize->getOperand(0), shapeOf(op))};
  for (Value parameter : parameters)
    operands.push_back(rankOf(parameter) == 0
                           ? parameter
                           : makeReshape(rewriter, op.getLoc(), parameter, parameterShape));
  rewriter.replaceOp(op, recreate(rewriter, dequantize, operands, op.getType()));
  return success();
}

/// The transpose of 1x1 or depthwise weights is a reshape, which leaves the filters in place.
LogicalResult sinkPerFilterDequantize(ReshapeOp op, PatternRewriter &rewriter) {
  auto dequantize = op.getInput().getDefiningOp<DequantizeOp>();
  if (!dequantize)
    return rewriter.notifyMatchFailure(op, "the input is not dequantized");
  Shape perFilter(shapeOf(op).take_front(1));
  perFilter.resize(rankOf(op), 1);
  auto follows = [](Value parameter) { return shapeOf(parameter).front() == sizeOf(parameter); };
  return sinkThroughReshape(op, dequantize, perFilter, follows, rewriter);
}

LogicalResult sinkPerTokenDequantize(ReshapeOp op, PatternRewriter &rewriter) {
  auto dequantize = op.getInput().getDefiningOp<DynamicDequantizeOp>();
  if (!dequantize || rankOf(op) == 0)
    return rewriter.notifyMatchFailure(op, "the input is not dequantized at run time");
  Shape perToken(shapeOf(op));
  perToken.back() = 1;
  auto follows = [&](Value parameter) {
    return shapeOf(parameter).drop_back() == shapeOf(dequantize).drop_back() &&
           shapeOf(parameter).back() == 1;
  };
  return sinkThroughReshape(op, dequantize, perToken, follows, rewriter);
}

/// Whether quantizing before the op, and not after it, adds little work.
bool keepsMost(Operation *op) {
  return isMovement(op) && op->hasOneUse() &&
         (!isa<SliceOp>(op) || (op->getOperand(0).hasOneUse() &&
                                2 * sizeOf(op->getResult(0)) > sizeOf(op->getOperand(0))));
}

/// A ReLU before the quantize goes along.
LogicalResult hoistQuantize(QuantizeOp op, PatternRewriter &rewriter) {
  auto clamp = op.getInput().getDefiningOp<ClampOp>();
  Operation *movement =
      (clamp && clamp->hasOneUse() ? clamp.getInput() : op.getInput()).getDefiningOp();
  if (!keepsMost(movement) || !isPerTensor(op))
    return rewriter.notifyMatchFailure(op, "quantizing earlier would not save work");
  double padValue = 0;
  if (auto pad = dyn_cast<PadOp>(movement)) {
    Tensor real = Tensor::scalar(DType::F32, pad.getValue());
    padValue = evaluate(op, {clamp ? evaluate(clamp, {real}) : real, constantOf(op.getScale()),
                             constantOf(op.getZeroPoint())})[0];
  }
  auto integers = llvm::map_to_vector(movement->getOperands(), [&](Value operand) {
    if (clamp)
      operand = recreate(rewriter, clamp, operand, operand.getType());
    return recreate(rewriter, op, {operand, op.getScale(), op.getZeroPoint()},
                    withType(operand, dtypeOf(op)));
  });
  rewriter.replaceOp(op, retype(rewriter, movement, integers, padValue));
  return success();
}

struct MoveQuantizedData : impl::MoveQuantizedDataBase<MoveQuantizedData> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), sinkPerFilterDequantize, sinkPerTokenDequantize,
                       sinkDequantize<SliceOp>, sinkDequantize<PadOp>, sinkDequantize<ConcatOp>,
                       sinkDequantize<PoolOp>, sinkDequantize<ReduceOp>, sinkPerAxisDequantize,
                       sinkTableDequantize, sinkThroughResample, findAmongCodes, hoistQuantize)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
