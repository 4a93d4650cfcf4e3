#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_PLANMEMORY
#include "passes/Passes.h.inc"

namespace {

struct Allocation {
  kernel::BufferOp buffer;
  int64_t bytes;
  /// The first and last launch that use it.
  int64_t first;
  int64_t last;
  int64_t offset = 0;

  bool isLiveWith(const Allocation &other) const {
    return first <= other.last && other.first <= last;
  }
};

std::vector<Allocation> findAllocations(func::FuncOp model, int64_t alignment) {
  llvm::MapVector<Operation *, Allocation> found;
  int64_t time = 0;
  for (auto launch : model.getOps<kernel::LaunchOp>()) {
    for (Value pointer : launch.getPointers())
      if (auto buffer = pointer.getDefiningOp<kernel::BufferOp>()) {
        auto bytes = static_cast<int64_t>(llvm::alignTo(buffer.getBytes(), alignment));
        found.try_emplace(buffer, Allocation{buffer, bytes, time, time}).first->second.last = time;
      }
    ++time;
  }
  auto allocations = llvm::make_second_range(found);
  return {allocations.begin(), allocations.end()};
}

/// Gives each allocation, in order, the lowest offset that is free. Returns the arena's size.
int64_t placeInOrder(MutableArrayRef<Allocation> allocations) {
  int64_t arenaBytes = 0;
  for (auto [index, next] : llvm::enumerate(allocations)) {
    SmallVector<std::pair<int64_t, int64_t>> taken;
    for (const Allocation &placed : allocations.take_front(index))
      if (placed.isLiveWith(next))
        taken.emplace_back(placed.offset, placed.offset + placed.bytes);
    llvm::sort(taken);
    next.offset = 0;
    for (auto [begin, end] : taken)
      if (begin < next.offset + next.bytes)
        next.offset = std::max(next.offset, end);
    arenaBytes = std::max(arenaBytes, next.offset + next.bytes);
  }
  return arenaBytes;
}

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp model = modelFunction(getOperation());
    if (!model)
      return;
    std::vector<Allocation> allocations = findAllocations(model, alignment);
    llvm::sort(allocations, [](Allocation &lhs, Allocation &rhs) {
      return lhs.bytes != rhs.bytes ? lhs.bytes > rhs.bytes
                                    : lhs.buffer->isBeforeInBlock(rhs.buffer);
    });
    int64_t arenaBytes = placeInOrder(allocations);
    for (Allocation &allocation : allocations)
      allocation.buffer.setOffset(allocation.offset);
    model->setAttr(kernel::arenaBytesAttribute, Builder(model).getI64IntegerAttr(arenaBytes));
  }
};

} // namespace
} // namespace qc
