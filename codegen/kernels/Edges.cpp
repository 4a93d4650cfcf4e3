// Kernels at the model's edges: its state, its indices and its size.

#include "codegen/kernels/Kernels.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

std::string buildUpdate(KernelBuilder &b, UpdateOp op) {
  int64_t extent = shapeOf(op)[op.getAxis()], inner = rowMajorStrides(shapeOf(op))[op.getAxis()],
          slices = sizeOf(op.getIndices());
  Index liveSlices = b.live(op.getSource(), op.getAxis());
  b.forWork("block", sizeOf(op) / (extent * inner), [&](Index block) {
    Pointer to = b.output().at(block * (extent * inner), "to");
    if (!op.getInPlace())
      b.copy(to, b.input(op.getTarget(), "target") + block * (extent * inner), extent * inner);
    b.loop("slice", 0, liveSlices, 1, [&](Index slice) {
      Index index = b.loadIndex(b.input(op.getIndices(), "indices"), slice).named("index");
      b.when(b.compare(arith::CmpIPredicate::ult, index, extent), [&] {
        b.copy(to + index * inner,
               b.input(op.getSource(), "source") + (block * slices + slice) * inner, inner);
      });
    });
  });
  return op.getInPlace() ? "in place" : "copy";
}

std::string buildCheck(KernelBuilder &b, CheckOp op) {
  b.forWorkTiles("element", b.isGpu() ? 1 : sizeOf(op), [&](Index first, int64_t count) {
    Values places = {(b.input(op.getInput()) + first).materialize(),
                     (b.output() + first).materialize()};
    kernel::CheckOp::create(b, places[0], places[1], b.status().materialize(), count, op.getMin(),
                            op.getMax());
  });
  return "check";
}

std::string buildExtend(KernelBuilder &b, ExtendOp op) {
  b.forWorkTiles("element", b.isGpu() ? 1 : sizeOf(op), [&](Index first, int64_t count) {
    Value to = (b.output() + first).materialize();
    kernel::ExtendOp::create(b, to, (b.input(op.getInput()) + first).materialize(), count);
  });
  return "copy";
}

std::string buildSized(KernelBuilder &b, SizedOp op) {
  int64_t room = op.getStride() * rangeOfSize(op.getSize()).value().bound;
  Index live = b.size() * op.getStride();
  b.forWork("run", sizeOf(op) / room, [&](Index run) {
    auto start = [&](Sizing whereDense) {
      return op.getKind() == whereDense ? run * live : run * room;
    };
    Pointer to = b.output().at(start(Sizing::Pack), "to");
    b.copy(to, b.input(op.getInput()) + start(Sizing::Unpack), live);
    if (op.getKind() == Sizing::Fill)
      b.fill(to + live, room - live, op.getValue());
  });
  return "copy";
}

} // namespace qc::codegen
