#include "codegen/kernels/Estimate.h"

#include "codegen/kernels/ConvSchedule.h"
#include "dialects/graph/Rows.h"
#include "dialects/graph/Summary.h"

using namespace qc::graph;

namespace qc::codegen {

Estimate estimateKernel(const Target &target, LayerOp layer, bool isStreamed) {
  constexpr double perCall = 30, perTap = 2.5;
  double vectors = static_cast<double>(sizeOf(layer)) / static_cast<double>(target.lanes);
  Estimate estimate{vectors * target.epilogueCycles +
                    perCall * static_cast<double>(isStreamed ? rowsOf(layer)->items : 1)};
  mlir::Operation *anchor = layer.getAnchor();
  if (auto conv = llvm::dyn_cast_if_present<ConvOp>(anchor)) {
    ConvSchedule schedule = scheduleConv(target, ConvLayout(target, conv, isStreamed));
    estimate.cycles += schedule.cycles;
    estimate.scratchBytes = schedule.scratchBytes;
  } else if (llvm::isa_and_present<MatmulOp, AttentionOp>(anchor)) {
    int64_t steps = multiplyAccumulates(layer) / target.lanes;
    estimate.cycles += static_cast<double>(steps) * target.floatDot.cycles;
  } else if (llvm::isa_and_present<PoolOp, ReduceOp>(anchor)) {
    estimate.cycles += vectors * static_cast<double>(windowSize(anchor)) * perTap;
  }
  return estimate;
}

} // namespace qc::codegen
