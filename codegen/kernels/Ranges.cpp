#include "codegen/kernels/Ranges.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// The elements that each result covers, if the op finds extremes along the last axes; else 0.
int64_t extremeWidth(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce || reduce.getKind() == Reduction::Sum || reduce.getAxes().empty() ||
      reduce.getAxes().back() != rankOf(reduce) - 1 || op->getParentOfType<LayerOp>().getStreamed())
    return 0;
  return windowSize(op);
}

} // namespace

int64_t rangeWidth(const Target &target, Value tensor) {
  auto layer = tensor.getDefiningOp<LayerOp>();
  // With one lane this saves no loads, and threads would have to exchange their ranges.
  if (!layer || !isFloat(layer) || layer.getStreamed() || target.lanes == 1 || target.threads > 1 ||
      target.isGpu())
    return 0;
  Operation *anchor = layer.getAnchor();
  bool countsRows = isa_and_present<NormalizeOp, ConvOp>(anchor);
  for (Operation *user : tensor.getUsers())
    if (int64_t width = extremeWidth(user);
        width > target.lanes && ((countsRows && width == shapeOf(layer).back()) ||
                                 ((countsRows || !anchor) && width == sizeOf(layer))))
      return width;
  return 0;
}

bool readsRanges(const Target &target, ReduceOp op) {
  return extremeWidth(op) != 0 && extremeWidth(op) == rangeWidth(target, op.getInput());
}

Pointer rangeEnd(KernelBuilder &b, Value tensor, Reduction end, Index index) {
  int64_t lanes = b.target().lanes,
          elements = sizeOf(tensor) / rangeWidth(b.target(), tensor) * lanes;
  return b.ranges(tensor, 2 * elements) + (index * lanes + (end == Reduction::Max ? elements : 0));
}

} // namespace qc::codegen
