#include "compiler/interpreter/Evaluate.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_FOLDCONSTANTS
#include "passes/Passes.h.inc"

namespace {

struct FoldConstants : impl::FoldConstantsBase<FoldConstants> {
  using Base::Base;

  void runOnOperation() override {
    eraseDeadOps(getOperation());
    for (Operation &op : getOperation().front().without_terminator()) {
      if (op.getNumOperands() == 0 || op.use_empty() || isa<CheckOp, graph::CallOp>(op) ||
          !llvm::all_of(op.getOperands(), isConstant) || (isa<DequantizeOp>(op) && !dequantize))
        continue;
      OpBuilder builder(&op);
      Tensor result = evaluate(&op, llvm::map_to_vector(op.getOperands(), constantOf));
      op.getResult(0).replaceAllUsesWith(makeConstant(builder, op.getLoc(), result));
    }
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace qc
