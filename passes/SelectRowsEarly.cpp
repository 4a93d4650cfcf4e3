#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_SELECTROWSEARLY
#include "passes/Passes.h.inc"

namespace {

/// An op that takes a few of a tensor's rows, which run along its last axis.
class Selection {
public:
  Selection(Operation *op, Value tensor)
      : b(op->getLoc(), op), op(op), tensor(tensor), rows(sizeOf(tensor) / shapeOf(tensor).back()),
        taken(sizeOf(op->getResult(0)) / shapeOf(tensor).back()) {}

  void moveUp() {
    if (!tensor.hasOneUse())
      return;
    SetVector<Operation *> region;
    for (Operation *next = op->getPrevNode(); next; next = next->getPrevNode())
      if (!next->use_empty() && worksByRows(next) &&
          llvm::all_of(next->getUsers(),
                       [&](Operation *user) { return user == op || region.contains(user); }))
        region.insert(next);
    // Each tensor that enters the region costs a copy, which only a matrix product repays.
    if (taken >= rows || llvm::none_of(region, llvm::IsaPred<ConvOp>))
      return;
    for (Operation *member : llvm::reverse(region)) {
      Value onFewerRows = rebuild(member);
      selected[member->getResult(0)] = onFewerRows;
    }
    Value result = op->getResult(0);
    result.replaceAllUsesWith(makeReshape(b, b.getLoc(), selected.at(tensor), shapeOf(result)));
  }

private:
  bool hasRows(Value value) const {
    return rankOf(value) > 1 && sizeOf(value) == rows * shapeOf(value).back();
  }
  static bool isShared(Value value) {
    return rankOf(value) == 0 || sizeOf(value) == shapeOf(value).back();
  }

  bool worksByRows(Operation *candidate) const {
    if (!hasRows(candidate->getResult(0)))
      return false;
    if (isElementwise(candidate))
      return llvm::all_of(candidate->getOperands(), [&](Value operand) {
        return isShared(operand) || (hasRows(operand) && !isConstant(operand));
      });
    if (auto reduce = dyn_cast<ReduceOp>(candidate))
      return reduce.getAxes() == ArrayRef(rankOf(reduce) - 1);
    if (auto conv = dyn_cast<ConvOp>(candidate))
      return rankOf(conv.getWeights()) == 2;
    return isa<ReshapeOp, NormalizeOp, SoftmaxOp>(candidate) && hasRows(candidate->getOperand(0));
  }

  Value select(Value value) {
    Value &known = selected[value];
    if (known)
      return known;
    int64_t width = shapeOf(value).back();
    Value matrix = makeReshape(b, b.getLoc(), value, {rows, width});
    Type type = withShape(value, {taken, width});
    if (auto embedding = dyn_cast<EmbeddingOp>(op))
      return known = EmbeddingOp::create(
                 b, type, makeReshape(b, b.getLoc(), embedding.getIndices(), {taken}), matrix,
                 Value());
    int64_t first = viewOf(op).value().offset / shapeOf(tensor).back();
    return known = SliceOp::create(b, type, matrix, Shape{first, 0}, Shape{1, 1});
  }

  Value rebuild(Operation *member) {
    SmallVector<Value> operands(member->getOperands());
    for (Value &operand :
         MutableArrayRef(operands).take_front(isElementwise(member) ? operands.size() : 1))
      if (rankOf(operand) > 0)
        operand = hasRows(operand) ? select(operand)
                                   : makeReshape(b, b.getLoc(), operand, {1, sizeOf(operand)});
    if (isa<ReshapeOp>(member))
      return operands[0];
    Value result = member->getResult(0);
    result = recreate(b, member, operands, withShape(result, {taken, shapeOf(result).back()}));
    if (auto reduce = result.getDefiningOp<ReduceOp>())
      reduce.setAxes({1});
    return result;
  }

  ImplicitLocOpBuilder b;
  Operation *op;
  Value tensor;
  int64_t rows;
  int64_t taken;
  DenseMap<Value, Value> selected;
};

bool takesOneRow(SliceOp op) {
  return rankOf(op) > 1 && sizeOf(op) == shapeOf(op.getInput()).back() &&
         sizeOf(op) == shapeOf(op).back() && op.getSteps().back() == 1;
}

struct SelectRowsEarly : impl::SelectRowsEarlyBase<SelectRowsEarly> {
  void runOnOperation() override {
    for (Operation &op : getOperation().front()) {
      if (auto embedding = dyn_cast<EmbeddingOp>(op); embedding && !embedding.getScales())
        Selection(&op, embedding.getTable()).moveUp();
      if (auto slice = dyn_cast<SliceOp>(op); slice && takesOneRow(slice))
        Selection(&op, slice.getInput()).moveUp();
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace qc
