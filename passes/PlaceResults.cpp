#include "dialects/graph/Sizes.h"
#include "passes/Effects.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_PLACERESULTS
#include "passes/Passes.h.inc"

namespace {

Value copyOf(OpBuilder &builder, Value value) {
  // A slice would reach past the caller's shorter buffer.
  if (isPacked(value))
    return builder.clone(*value.getDefiningOp())->getResult(0);
  return SliceOp::create(builder, value.getLoc(), value.getType(), value, Shape(rankOf(value), 0),
                         Shape(rankOf(value), 1));
}

bool mayOverwrite(func::FuncOp model, Value target) {
  while (target.hasOneUse() && target.getDefiningOp<ReshapeOp>())
    target = target.getDefiningOp<ReshapeOp>().getInput();
  auto argument = dyn_cast<BlockArgument>(target);
  return target.hasOneUse() && !isConstant(target) &&
         (!argument || model.getArgAttr(argument.getArgNumber(), stateAttribute));
}

struct PlaceResults : impl::PlaceResultsBase<PlaceResults> {
  void runOnOperation() override {
    func::FuncOp model = getOperation();
    eraseDeadOps(model);
    DenseSet<Operation *> early = checksAndTheirSources(model);
    for (auto update : model.getOps<UpdateOp>())
      update.setInPlace(!early.contains(update) && mayOverwrite(model, update.getTarget()));

    Operation *terminator = model.front().getTerminator();
    OpBuilder builder(terminator);
    DenseSet<Value> taken;
    for (OpOperand &output : terminator->getOpOperands().take_front(outputsOf(model).size())) {
      Value storage = storageOf(output.get());
      if (isa<BlockArgument>(storage) || isConstant(storage) ||
          early.contains(storage.getDefiningOp()) || !taken.insert(storage).second)
        output.set(copyOf(builder, output.get()));
    }
    for (State state : statesOf(model)) {
      Value next = state.after->get(), storage = storageOf(next);
      // Another state may be overwritten before this one reads it.
      if (storage != state.before)
        state.after->set(
            copyOf(builder, isa<BlockArgument>(storage) ? copyOf(builder, next) : next));
    }
  }
};

} // namespace
} // namespace qc
