#include "passes/LayerUses.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <set>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_ORDERLAYERS
#include "passes/Passes.h.inc"

namespace {

/// Some layers that have run, in some order.
struct Prefix {
  Shape order;
  std::vector<bool> done;
  int64_t live = 0;
  int64_t peak = 0;

  auto cost() const { return std::tie(peak, live, order); }
};

/// Orders `begin..end`, between two points that every order passes, by a beam search.
class Search {
public:
  Search(const LayerUses &uses, int64_t begin, int64_t end) : uses(uses), begin(begin), end(end) {}

  Shape best() const {
    constexpr size_t beamWidth = 32;
    Prefix given{{}, std::vector<bool>(end - begin)};
    std::vector<Prefix> beam = {given};
    for (int64_t layer = begin; layer < end; ++layer) {
      given = extended(given, layer);
      std::vector<Prefix> candidates;
      for (const Prefix &prefix : beam)
        for (int64_t next = begin; next < end; ++next)
          if (isReady(prefix, next))
            candidates.push_back(extended(prefix, next));
      llvm::sort(candidates,
                 [](const Prefix &lhs, const Prefix &rhs) { return lhs.cost() < rhs.cost(); });
      std::set<std::vector<bool>> seen;
      beam.clear();
      for (Prefix &candidate : candidates)
        if (beam.size() < beamWidth && seen.insert(candidate.done).second)
          beam.push_back(std::move(candidate));
    }
    return beam.front().peak < given.peak ? beam.front().order : given.order;
  }

private:
  bool hasRun(const Prefix &prefix, int64_t layer) const {
    return layer < begin || (layer < end && prefix.done[layer - begin]);
  }

  bool isReady(const Prefix &prefix, int64_t layer) const {
    return !hasRun(prefix, layer) && llvm::all_of(uses.reads[layer], [&](int64_t buffer) {
      return hasRun(prefix, uses.buffers[buffer].producer);
    });
  }

  Prefix extended(Prefix prefix, int64_t layer) const {
    prefix.order.push_back(layer);
    prefix.done[layer - begin] = true;
    prefix.live += uses.buffers[layer].bytes;
    prefix.peak = std::max(prefix.peak, prefix.live);
    for (int64_t buffer : uses.reads[layer])
      if (llvm::all_of(uses.buffers[buffer].readers,
                       [&](int64_t reader) { return hasRun(prefix, reader); }))
        prefix.live -= uses.buffers[buffer].bytes;
    return prefix;
  }

  const LayerUses &uses;
  int64_t begin;
  int64_t end;
};

/// Moves `op`, and the reshapes of its result, to just before `end`.
void moveToEnd(Operation *op, Operation *end) {
  op->moveBefore(end);
  for (Operation *user : llvm::to_vector(op->getUsers()))
    if (isa<ReshapeOp>(user))
      moveToEnd(user, end);
}

struct OrderLayers : impl::OrderLayersBase<OrderLayers> {
  using Base::Base;

  void runOnOperation() override {
    constexpr int64_t longestSearch = 96;
    LayerUses uses(getOperation(), inputsInArena);
    int64_t count = std::ssize(uses.layers), begin = 0, reach = 0;
    auto lastReader = [&](const LayerUses::Buffer &buffer) {
      return buffer.readers.empty() ? 0 : buffer.readers.back();
    };
    for (const LayerUses::Buffer &input : ArrayRef(uses.buffers).drop_front(count))
      reach = std::max(reach, lastReader(input));
    for (int64_t layer = 0; layer < count; ++layer) {
      // Where only this layer's result is still needed, what follows cannot come earlier.
      bool isCut = reach <= layer;
      reach = std::max(reach, lastReader(uses.buffers[layer]));
      if (!isCut && layer + 1 < count && layer + 1 - begin < longestSearch)
        continue;
      for (int64_t next : Search(uses, std::exchange(begin, layer + 1), layer + 1).best())
        moveToEnd(uses.layers[next], getOperation().front().getTerminator());
    }
  }
};

} // namespace
} // namespace qc
