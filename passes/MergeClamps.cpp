#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_MERGECLAMPS
#include "passes/Passes.h.inc"

namespace {

template <typename Producer>
LogicalResult mergeClamp(ClampOp clamp, PatternRewriter &rewriter) {
  auto producer = clamp.getInput().getDefiningOp<Producer>();
  if (!producer || !producer->hasOneUse())
    return rewriter.notifyMatchFailure(clamp, "the input has no range of its own to narrow");
  auto clamped = [&](int64_t bound) {
    return static_cast<int64_t>(
        std::clamp(static_cast<double>(bound), clamp.getMin(), clamp.getMax()));
  };
  rewriter.modifyOpInPlace(producer, [&] {
    producer.setMin(clamped(producer.getMin()));
    producer.setMax(clamped(producer.getMax()));
    producer->setLoc(clamp.getLoc());
  });
  rewriter.replaceOp(clamp, producer);
  return success();
}

struct MergeClamps : impl::MergeClampsBase<MergeClamps> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), mergeClamp<QuantizeOp>, mergeClamp<RequantizeOp>,
                       mergeClamp<RescaleOp>)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
