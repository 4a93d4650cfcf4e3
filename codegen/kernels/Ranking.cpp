// Their loops follow the data, so each row is a call to runtime-stub/ranking.h.

#include "codegen/kernels/Kernels.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

std::string buildTopK(KernelBuilder &b, TopKOp op) {
  int64_t length = shapeOf(op.getInput()).back(), count = shapeOf(op).back();
  b.forParts("row", sizeOf(op) / count, [&](Index row) {
    Value to = (b.output() + row * count).materialize();
    kernel::TopKOp::create(b, to, (b.input(op.getInput()) + row * length).materialize(), length,
                           count);
  });
  return "heap";
}

std::string buildSuppress(KernelBuilder &b, SuppressOp op) {
  int64_t length = shapeOf(op.getScores()).back(), count = shapeOf(op).back();
  Pointer candidates = b.scratch(DType::I32, length, "candidates");
  b.forParts("row", sizeOf(op) / count, [&](Index row) {
    Values places = {(b.output() + row * count).materialize(),
                     (b.input(op.getScores(), "scores") + row * length).materialize(),
                     b.input(op.getBoxes(), "boxes").materialize(), candidates.materialize()};
    kernel::SuppressOp::create(b, places[0], places[1], places[2], places[3], length, count,
                               op.getLeastScore(), op.getGreatestOverlap());
  });
  return "a shrinking list";
}

} // namespace qc::codegen
