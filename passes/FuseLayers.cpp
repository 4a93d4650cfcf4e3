#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_FUSELAYERS
#include "passes/Passes.h.inc"

namespace {

/// Bounds the size of a kernel's source, which repeats the epilogue for each vector of a tile.
constexpr size_t mostOpsInLayer = 32, mostOpsWithoutAnchor = 160;

/// Repeating one of these in each user costs less than storing its wide result.
bool isCheapWidening(Operation *op) {
  return isa<DequantizeOp, WidenOp>(op) && facts(dtypeOf(op->getOperand(0))).bytes < 4;
}

/// The ops that one kernel will run, gathered backwards from the last.
class Group {
public:
  explicit Group(Operation *root) : root(root) {
    members.insert(root);
    if (!isElementwise(root))
      return;
    absorbWideProducers();
    for (Value input : inputs())
      if (!anchor && isMovement(input.getDefiningOp()))
        absorb(input.getDefiningOp());
    // Cross a narrow tensor only together with the accumulators behind it.
    while (!anchor && members.size() < mostOpsInLayer) {
      Operation *producer = latestNarrowProducer();
      Group larger = *this;
      if (!producer || !larger.absorb(producer))
        return;
      larger.absorbWideProducers();
      if (larger.leavesAccumulators > leavesAccumulators)
        return;
      *this = larger;
    }
  }

  /// Moves the members into a layer at the root's place.
  LayerOp outline() {
    OpBuilder builder(root);
    Value result = root->getResult(0);
    auto layer = LayerOp::create(builder, root->getLoc(), result.getType(), /*streamed=*/false,
                                 DenseI32ArrayAttr());
    result.replaceAllUsesWith(layer);
    Block &body = layer.getRegion().emplaceBlock();
    moveInOrder(anchor, body);
    moveInOrder(root, body);
    builder.setInsertionPointToEnd(&body);
    YieldOp::create(builder, root->getLoc(), result);
    // A layer is named after the work it does rather than the quantize that ends it.
    for (Operation &op : body.without_terminator())
      if (!isa<QuantizeOp, DequantizeOp>(op)) {
        layer->setLoc(op.getLoc());
        break;
      }
    return layer;
  }

private:
  void moveInOrder(Operation *op, Block &body) {
    if (!op || !members.contains(op) || op->getBlock() == &body)
      return;
    for (Value operand : op->getOperands())
      moveInOrder(operand.getDefiningOp(), body);
    op->moveBefore(&body, body.end());
  }

  /// What the elementwise members read from outside the group.
  SmallVector<Value> inputs() const {
    SmallVector<Value> values;
    for (Operation *member : members)
      for (Value operand : member->getOperands())
        if (member != anchor && !members.contains(operand.getDefiningOp()))
          values.push_back(operand);
    return values;
  }

  bool isPrivate(Operation *op) const {
    return op && !isa<ConstantOp>(op) &&
           llvm::all_of(op->getUsers(), [&](Operation *user) { return members.contains(user); });
  }

  /// Kernels merge their loops over several axes, so they cannot follow every broadcast.
  bool canIndex(Operation *candidate, Value operand) const {
    int64_t size = sizeOf(operand);
    if (isa<PoolOp>(candidate) || isMovement(candidate) || size == 1 ||
        size == sizeOf(root->getResult(0)))
      return true;
    ArrayRef<int64_t> shape = shapeOf(operand);
    return !isa<ReduceOp, ResampleOp, PositionOp>(candidate) &&
           (size == shape.back() || shape.drop_back() == shapeOf(root->getResult(0)).drop_back());
  }

  bool absorb(Operation *op) {
    if (!isPrivate(op) || !takesEpilogue(op))
      return false;
    if (!isCheapWidening(op) && shapeOf(op->getResult(0)) != shapeOf(root->getResult(0)))
      return false;
    if (isElementwise(op))
      return members.insert(op);
    if (anchor || members.size() > mostOpsInLayer ||
        !llvm::all_of(inputs(), [&](Value input) { return canIndex(op, input); }))
      return false;
    anchor = op;
    return members.insert(op);
  }

  void absorbWideProducers() {
    auto wideProducers = [&] {
      SmallVector<Operation *> producers;
      for (Value input : inputs())
        if (facts(dtypeOf(input)).bytes >= 4 && isPrivate(input.getDefiningOp()))
          producers.push_back(input.getDefiningOp());
      return producers;
    };
    // The anchor comes last, once every operand that it must index is known.
    while (!anchor && members.size() < mostOpsWithoutAnchor &&
           llvm::any_of(wideProducers(),
                        [&](Operation *op) { return isElementwise(op) && absorb(op); }))
      continue;
    leavesAccumulators = 0;
    for (Operation *op : wideProducers())
      if (!isElementwise(op) && !isMovement(op) && takesEpilogue(op) && op != anchor && !absorb(op))
        ++leavesAccumulators;
  }

  Operation *latestNarrowProducer() const {
    Operation *latest = nullptr;
    for (Value input : inputs()) {
      Operation *op = input.getDefiningOp();
      if (facts(dtypeOf(input)).bytes < 4 && isPrivate(op) && takesEpilogue(op) &&
          shapeOf(input) == shapeOf(root->getResult(0)) && (!latest || latest->isBeforeInBlock(op)))
        latest = op;
    }
    return latest;
  }

  Operation *root;
  Operation *anchor = nullptr;
  SetVector<Operation *> members;
  /// Anchors that feed the group but stay outside, and so must store 32-bit results.
  int leavesAccumulators = 0;
};

void repeatCheapWidenings(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isCheapWidening(&op))
      continue;
    for (OpOperand &use : llvm::make_early_inc_range(op.getUses()))
      if (isElementwise(use.getOwner()) && !op.hasOneUse())
        use.set(OpBuilder(&op).clone(op)->getResult(0));
  }
}

struct FuseLayers : impl::FuseLayersBase<FuseLayers> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    eraseDeadOps(getOperation());
    repeatCheapWidenings(body);
    for (Operation *op = body.getTerminator()->getPrevNode(); op; op = op->getPrevNode())
      if (!isa<ConstantOp, ReshapeOp, LayerOp>(op))
        op = Group(op).outline();
  }
};

} // namespace
} // namespace qc
