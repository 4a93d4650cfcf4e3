#include "passes/Effects.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_ORDEREFFECTS
#include "passes/Passes.h.inc"

namespace {

struct OrderEffects : impl::OrderEffectsBase<OrderEffects> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    DenseSet<Operation *> early = checksAndTheirSources(getOperation());
    for (Operation *op : llvm::to_vector(llvm::make_pointer_range(body.without_terminator())))
      if (!early.contains(op))
        op->moveBefore(body.getTerminator());
    for (State state : statesOf(getOperation()))
      if (Value next = state.after->get();
          storageOf(next) != state.before && next.hasOneUse() && next.getDefiningOp())
        next.getDefiningOp()->moveBefore(body.getTerminator());
  }
};

} // namespace
} // namespace qc
