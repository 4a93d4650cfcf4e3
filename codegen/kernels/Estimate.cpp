#include "codegen/kernels/Estimate.h"

#include "codegen/kernels/ConvSchedule.h"
#include "codegen/kernels/WinogradPlan.h"
#include "dialects/graph/Rows.h"
#include "dialects/graph/Summary.h"

using namespace qc::graph;

namespace qc::codegen {

Estimate estimateKernel(const Target &target, LayerOp layer, bool isStreamed) {
  constexpr double perCall = 30, perTap = 2.5;
  double vectors = static_cast<double>(sizeOf(layer)) / static_cast<double>(target.lanes);
  Estimate estimate{vectors * target.epilogueCycles +
                    perCall * static_cast<double>(isStreamed ? rowsOf(layer)->items : 1)};
  // A GPU has no choice to make, and no scratch memory.
  mlir::Operation *anchor = target.isGpu() ? nullptr : layer.getAnchor();
  auto conv = llvm::dyn_cast_if_present<ConvOp>(anchor);
  if (auto plan = conv && !isStreamed ? planWinograd(target, conv) : std::nullopt) {
    estimate.cycles += plan->cycles;
    estimate.scratchBytes = plan->scratchBytes;
  } else if (conv) {
    ConvSchedule schedule =
        scheduleConv(target, ConvLayout(target, conv, isStreamed), /*isSized=*/false);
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

int64_t leastSizeForThreads(const Target &target, LayerOp layer, const SizedStrides &sized) {
  // Several times what it takes to wake the other cores and to hear back from them.
  constexpr double worthSharing = 3000;
  double cycles = target.threads > 1 ? estimateKernel(target, layer, false).cycles : 0;
  if (llvm::isa_and_present<ReduceOp, PositionOp, NormalizeOp, SoftmaxOp, TopKOp, SuppressOp>(
          layer.getAnchor()) &&
      target.threads > 1)
    cycles += static_cast<double>(sizeOf(layer.getAnchor()->getOperand(0))) /
              static_cast<double>(target.lanes);
  if (cycles < worthSharing)
    return 0;
  if (sized.of(layer).empty())
    return 1;
  // A single row uses each weight once, and waits for memory.
  constexpr double memoryBound = 8;
  double share = llvm::isa_and_present<ConvOp>(layer.getAnchor()) ? memoryBound : 1;
  return static_cast<int64_t>(
      std::ceil(worthSharing / (share * cycles) * static_cast<double>(sized.bound())));
}

} // namespace qc::codegen
