#include "dialects/graph/Sizes.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_GATHERINPLACE
#include "passes/Passes.h.inc"

namespace {

/// `[A, B, C]` if the op makes `[B, A, C]` of it, where each stands for neighbouring axes.
std::optional<Shape> swappedBlocks(TransposeOp op) {
  if (!op || rankOf(op) == 0)
    return std::nullopt;
  ArrayRef<int64_t> order = op.getPermutation(), shape = shapeOf(op.getInput());
  int64_t first = order.front(), second = llvm::find(order, 0) - order.begin();
  if (first + second > rankOf(op))
    return std::nullopt;
  Shape expected = llvm::to_vector(llvm::seq(rankOf(op)));
  std::rotate(expected.begin(), expected.begin() + first, expected.begin() + first + second);
  if (order != ArrayRef(expected))
    return std::nullopt;
  return Shape{elementCount(shape.take_front(first)), elementCount(shape.slice(first, second)),
               elementCount(shape.drop_front(first + second))};
}

LogicalResult toResample(TransposeOp back, PatternRewriter &rewriter) {
  auto rows = skipReshapes(back.getInput()).getDefiningOp<EmbeddingOp>();
  if (!rows || rows.getScales())
    return rewriter.notifyMatchFailure(back, "it does not follow a plain embedding");
  auto forth = skipReshapes(rows.getTable()).getDefiningOp<TransposeOp>();
  std::optional<Shape> input = swappedBlocks(forth), gathered = swappedBlocks(back);
  int64_t count = sizeOf(rows.getIndices());
  if (!input || !gathered || *gathered != Shape{count, input->front(), input->back()} ||
      input->front() == 1 || input->back() == 1)
    return rewriter.notifyMatchFailure(back, "it does not pick slices along a middle axis");
  Location location = rows.getLoc();
  Value slices = makeReshape(rewriter, location, forth.getInput(), *input),
        places = makeReshape(rewriter, location, rows.getIndices(), {count, 1});
  Value picked = ResampleOp::create(rewriter, location,
                                    withShape(slices, {input->front(), count, input->back()}),
                                    slices, places, /*weights=*/Value(), 1);
  rewriter.replaceOp(back, makeReshape(rewriter, location, picked, shapeOf(back)));
  return success();
}

struct GatherInPlace : impl::GatherInPlaceBase<GatherInPlace> {
  void runOnOperation() override {
    if (!sizeArgument(getOperation()) && failed(rewrite(getOperation(), toResample)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
