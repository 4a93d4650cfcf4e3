#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_MERGEPADDING
#include "passes/Passes.h.inc"

namespace {

LogicalResult mergePad(ConvOp conv, PatternRewriter &rewriter) {
  auto pad = conv.getInput().getDefiningOp<PadOp>();
  if (!pad || pad.getValue() != static_cast<double>(conv.getInputZeroPoint()))
    return rewriter.notifyMatchFailure(conv, "the input is not padded with real zeros");
  size_t batchAmounts = 2 * conv.getWindow().batch.size();
  Shape merged(conv.getPadding());
  ArrayRef<int64_t> spatial = pad.getPadding().slice(batchAmounts, merged.size());
  if (llvm::sum_of(spatial) != llvm::sum_of(pad.getPadding()))
    return rewriter.notifyMatchFailure(conv, "the batch or the channels are padded");
  for (auto [own, added] : llvm::zip_equal(merged, spatial))
    own += added;
  rewriter.modifyOpInPlace(conv, [&] {
    conv.setPadding(merged);
    conv.getInputMutable().assign(pad.getInput());
  });
  return success();
}

struct MergePadding : impl::MergePaddingBase<MergePadding> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), mergePad)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
