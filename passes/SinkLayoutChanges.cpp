#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_SINKLAYOUTCHANGES
#include "passes/Passes.h.inc"

namespace {

/// Rewrites one op so that the layout change before it comes after it. Each method gives the op's
/// replacement, or null. One walk from inputs to outputs does all, and cannot cycle.
class Sinker {
public:
  explicit Sinker(Operation *op) : builder(op), op(op), result(op->getResult(0)) {}

  Value sink() {
    if (auto transpose = dyn_cast<TransposeOp>(op))
      return transposed(transpose.getInput(), transpose.getPermutation());
    if (auto reshape = dyn_cast<ReshapeOp>(op))
      return reshaped(reshape.getInput());
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return sinkIntoReduce(reduce);
    if (auto resample = dyn_cast<ResampleOp>(op))
      return sinkIntoResample(resample);
    if (auto position = dyn_cast<PositionOp>(op))
      if (auto transpose = position.getInput().getDefiningOp<TransposeOp>())
        return alongMovedAxis(position, transpose.getInput(), transpose.getPermutation());
    if (!isElementwise(op) && !isa<PadOp, SliceOp, ConcatOp>(op))
      return {};
    for (Value operand : op->getOperands())
      if (auto transpose = operand.getDefiningOp<TransposeOp>())
        if (isMovement(op) ||
            (shapeOf(operand) == shapeOf(result) && !needsMoreCopies(transpose.getPermutation())))
          return sinkTranspose(transpose.getPermutation());
    return isElementwise(op) ? sinkReshape() : Value();
  }

private:
  Value transposed(Value value, ArrayRef<int64_t> permutation) {
    if (auto inner = value.getDefiningOp<TransposeOp>())
      return makeTranspose(builder, op->getLoc(), inner.getInput(),
                           applyPermutation(inner.getPermutation(), permutation));
    return makeTranspose(builder, op->getLoc(), value, permutation);
  }

  Value reshaped(Value value) {
    return makeReshape(builder, op->getLoc(), skipReshapes(value), shapeOf(result));
  }

  /// Whether a whole operand would need a transpose that nothing else has asked for.
  bool needsMoreCopies(ArrayRef<int64_t> permutation) const {
    Shape inverse = invertPermutationVector(permutation);
    auto undoes = [&](Operation *user) {
      auto transpose = dyn_cast<TransposeOp>(user);
      return transpose && !transpose.use_empty() && transpose.getPermutation() == ArrayRef(inverse);
    };
    return llvm::any_of(op->getOperands(), [&](Value operand) {
      return sizeOf(operand) == sizeOf(result) && !isConstant(operand) &&
             !operand.getDefiningOp<TransposeOp>() && llvm::none_of(operand.getUsers(), undoes);
    });
  }

  Value sinkTranspose(ArrayRef<int64_t> permutation) {
    Shape inverse = invertPermutationVector(permutation);
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return transposed(operand, inverse); });
    Value moved = recreate(builder, op, operands,
                           withShape(result, applyPermutation(shapeOf(result), inverse)));
    if (auto slice = moved.getDefiningOp<SliceOp>()) {
      slice.setStarts(applyPermutation(slice.getStarts(), inverse));
      slice.setSteps(applyPermutation(slice.getSteps(), inverse));
    } else if (auto concat = moved.getDefiningOp<ConcatOp>()) {
      concat.setAxis(permutation[concat.getAxis()]);
    } else if (auto pad = moved.getDefiningOp<PadOp>()) {
      Shape padding;
      for (int64_t axis : inverse)
        llvm::append_range(padding, pad.getPadding().slice(2 * axis, 2));
      pad.setPadding(padding);
    }
    return transposed(moved, permutation);
  }

  /// The op on an input whose axis `i` has moved to `places[i]`.
  template <typename Op>
  Value alongMovedAxis(Op along, Value input, ArrayRef<int64_t> places) {
    SmallVector<Value> operands(op->getOperands());
    operands.front() = input;
    Value moved = recreate(
        builder, op, operands,
        withShape(result, applyPermutation(shapeOf(result), invertPermutationVector(places))));
    moved.getDefiningOp<Op>().setAxis(places[along.getAxis()]);
    return transposed(moved, places);
  }

  /// Its kernel runs along the axes that follow its own.
  Value sinkIntoResample(ResampleOp resample) {
    auto isLast = [](Value x, int64_t axis) {
      return elementCount(shapeOf(x).drop_front(axis + 1)) == 1;
    };
    Value input = resample.getInput();
    int64_t axis = resample.getAxis();
    if (auto transpose = input.getDefiningOp<TransposeOp>();
        transpose && !isLast(transpose.getInput(), transpose.getPermutation()[axis]))
      return alongMovedAxis(resample, transpose.getInput(), transpose.getPermutation());
    if (!isLast(input, axis) || sizeOf(input) == shapeOf(input)[axis])
      return {};
    Shape order = llvm::to_vector(llvm::seq(rankOf(input)));
    std::swap(order.front(), order[axis]);
    return alongMovedAxis(resample, transposed(input, order), order);
  }

  Value sinkReshape() {
    Value source;
    SmallVector<Value> operands(op->getOperands());
    for (Value &operand : operands) {
      if (rankOf(operand) == 0)
        continue;
      Value inner = skipReshapes(operand);
      if (inner == operand || shapeOf(operand) != shapeOf(result) ||
          (source && shapeOf(inner) != shapeOf(source)))
        return {};
      source = operand = inner;
    }
    return source ? reshaped(recreate(builder, op, operands, withShape(result, shapeOf(source))))
                  : Value();
  }

  /// `reduce` on an input whose axis `i` has moved to `places[i]`; null if the axes then lie apart.
  Value reduceAt(ReduceOp reduce, Value input, ArrayRef<int64_t> places) {
    Shape axes, shape(shapeOf(input));
    for (int64_t axis : reduce.getAxes()) {
      axes.push_back(places[axis]);
      shape[places[axis]] = 1;
    }
    llvm::sort(axes);
    if (!areAdjacent(axes))
      return {};
    return ReduceOp::create(builder, op->getLoc(), withShape(result, shape), input,
                            reduce.getKind(), axes);
  }

  Value sinkIntoReduce(ReduceOp reduce) {
    if (auto transpose = reduce.getInput().getDefiningOp<TransposeOp>())
      if (Value moved = reduceAt(reduce, transpose.getInput(), transpose.getPermutation()))
        return transposed(moved, transpose.getPermutation());
    if (areAdjacent(reduce.getAxes()))
      return {};
    Shape order(reduce.getAxes());
    for (int64_t axis : llvm::seq(rankOf(result)))
      if (!llvm::is_contained(order, axis))
        order.push_back(axis);
    Shape places = invertPermutationVector(order);
    return transposed(reduceAt(reduce, transposed(reduce.getInput(), order), places), places);
  }

  OpBuilder builder;
  Operation *op;
  Value result;
};

LogicalResult transposeToReshape(TransposeOp op, PatternRewriter &rewriter) {
  auto moved = llvm::filter_to_vector(
      op.getPermutation(), [&](int64_t axis) { return shapeOf(op.getInput())[axis] != 1; });
  if (!llvm::is_sorted(moved))
    return rewriter.notifyMatchFailure(op, "the elements change their order");
  rewriter.replaceOp(op, makeReshape(rewriter, op.getLoc(), op.getInput(), shapeOf(op)));
  return success();
}

LogicalResult mergeReshapes(ReshapeOp op, PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return rewriter.notifyMatchFailure(op, "the input is not a reshape");
  rewriter.replaceOp(op, makeReshape(rewriter, op.getLoc(), inner.getInput(), shapeOf(op)));
  return success();
}

struct SinkLayoutChanges : impl::SinkLayoutChangesBase<SinkLayoutChanges> {
  void runOnOperation() override {
    for (Operation &op : getOperation().front().without_terminator())
      if (Value replacement = Sinker(&op).sink())
        op.getResult(0).replaceAllUsesWith(replacement);
    // Only now: as a reshape, a transpose of 1x1 pixels could not have cancelled.
    if (failed(rewrite(getOperation(), transposeToReshape, mergeReshapes)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
