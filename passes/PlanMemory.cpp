#include "passes/Liveness.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <random>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_PLANMEMORY
#include "passes/Passes.h.inc"

namespace {

using Order = std::vector<const Lifetime *>;

/// Buffers at their offsets. The arena may grow at either end, since an output that overlaps its
/// input must start before it.
class Arena {
public:
  explicit Arena(int64_t alignment) : alignment(alignment) {}

  int64_t bytes() const { return extent.end - extent.begin; }

  /// Places the buffer where the arena grows least.
  void place(const Lifetime &next) {
    SmallVector<ByteRange> taken;
    Shape candidates = {extent.begin};
    for (auto [earlier, offset] : placed)
      if (ByteRange clashes = earlier->clashes(next); !clashes.empty()) {
        taken.push_back({offset + clashes.begin, offset + clashes.end});
        candidates.push_back(llvm::divideCeilSigned(taken.back().end, alignment) * alignment);
        candidates.push_back(llvm::divideFloorSigned(taken.back().begin - 1, alignment) *
                             alignment);
      }
    auto grown = [&](int64_t offset) {
      return extent.joined(
          {offset, offset + llvm::divideCeilSigned(next.bytes, alignment) * alignment});
    };
    auto cost = [&](int64_t offset) {
      return std::tuple(grown(offset).end - grown(offset).begin, offset < extent.begin, offset);
    };
    llvm::sort(candidates, [&](int64_t lhs, int64_t rhs) { return cost(lhs) < cost(rhs); });
    int64_t best = *llvm::find_if(candidates, [&](int64_t offset) {
      return llvm::none_of(
          taken, [&](ByteRange range) { return range.begin <= offset && offset < range.end; });
    });
    extent = grown(best);
    placed.emplace_back(&next, best);
  }

  /// Puts another arena's buffers after all of this one's.
  void append(const Arena &other) {
    for (auto [lifetime, offset] : other.placed)
      placed.emplace_back(lifetime, offset - other.extent.begin + extent.end);
    extent.end += other.bytes();
  }

  /// The order of placement, but with the buffers that `isEarly` picks, given their offsets, first.
  Order reordered(function_ref<bool(const Lifetime &, int64_t)> isEarly) const {
    Order early, others;
    for (auto [lifetime, offset] : placed)
      (isEarly(*lifetime, offset - extent.begin) ? early : others).push_back(lifetime);
    llvm::append_range(early, others);
    return early;
  }

  void commit(func::FuncOp model, StringRef sizeAttribute, bool isSlow) const {
    DenseMap<Operation *, Shape> rowOffsets;
    for (auto [lifetime, offset] : placed) {
      kernel::BufferOp buffer = lifetime->buffer;
      buffer.setSlow(isSlow);
      buffer.setOffset(buffer.getRows() ? 0 : offset - extent.begin);
      if (buffer.getRows())
        rowOffsets.try_emplace(buffer, buffer.getRows()).first->second[lifetime->row] =
            offset - extent.begin;
    }
    for (auto &[buffer, offsets] : rowOffsets)
      cast<kernel::BufferOp>(buffer).setRowOffsets(ArrayRef(offsets));
    model->setAttr(sizeAttribute, Builder(model).getI64IntegerAttr(bytes()));
  }

private:
  int64_t alignment;
  ByteRange extent;
  std::vector<std::pair<const Lifetime *, int64_t>> placed;
};

/// From the largest key down, and otherwise in the order of the ops.
Order sortedBy(Order order, function_ref<double(const Lifetime &)> key) {
  llvm::sort(order, [&](const Lifetime *lhs, const Lifetime *rhs) {
    return std::pair(-key(*lhs), lhs) < std::pair(-key(*rhs), rhs);
  });
  return order;
}

/// No greedy order is best for every model. Three are tried, and then variations, the same on every
/// run, for as long as the number of buffers makes that cheap.
Arena smallestArena(const Order &buffers, int64_t alignment) {
  size_t rounds = std::min<size_t>(12'000'000 / (buffers.size() * buffers.size() + 1), 16);
  std::optional<Arena> best;
  auto attempt = [&](const Order &order) {
    Arena arena(alignment);
    for (const Lifetime *lifetime : order)
      arena.place(*lifetime);
    if (!best || arena.bytes() <= best->bytes())
      best = arena;
    return arena;
  };
  for (const Order &order :
       {sortedBy(buffers, [](const Lifetime &l) { return -l.start; }),
        sortedBy(buffers, [](const Lifetime &l) { return l.bytes * std::ssize(l.live); }),
        sortedBy(buffers, [](const Lifetime &l) { return l.bytes; })}) {
    Arena arena = attempt(order);
    // What sets the size goes first in the next round.
    for (size_t round = 0; round < rounds; ++round)
      arena = attempt(arena.reordered([&](const Lifetime &l, int64_t offset) {
        return offset + l.bytes + alignment > arena.bytes();
      }));
  }
  std::mt19937 generator; // NOLINT(bugprone-random-generator-seed)
  for (size_t round = 0; round < 6 * rounds && !buffers.empty(); ++round) {
    kernel::BufferOp chosen = buffers[generator() % buffers.size()]->buffer;
    attempt(best->reordered([&](const Lifetime &l, int64_t) { return l.buffer == chosen; }));
  }
  return *best;
}

/// Threads share buffers of one size in the same way. If only those take each other's places, a
/// core writes to lines that no other core's cache holds.
Arena arenaBySize(const Order &buffers, int64_t alignment) {
  std::map<int64_t, Order> bySize;
  for (const Lifetime *buffer : buffers)
    bySize[buffer->bytes].push_back(buffer);
  Arena arena(alignment);
  for (const auto &[bytes, equals] : bySize) {
    Arena part(alignment);
    for (const Lifetime *buffer : equals)
      part.place(*buffer);
    arena.append(part);
  }
  return arena;
}

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  using Base::Base;

  void runOnOperation() override {
    func::FuncOp model = modelFunction(getOperation());
    if (!model)
      return;
    std::vector<Lifetime> lifetimes = findLifetimes(model);
    Order all;
    llvm::append_range(all, llvm::make_pointer_range(lifetimes));
    if (fastBytes < 0)
      return (bySize ? arenaBySize : smallestArena)(all, alignment)
          .commit(model, kernel::arenaBytesAttribute, false);

    // The caller finds inputs in the slow arena.
    auto isInput = [](const Lifetime *l) {
      return kernel::BufferOp(l->buffer).getInput().has_value();
    };
    Order rest;
    llvm::copy_if(all, std::back_inserter(rest), isInput);
    llvm::erase_if(all, isInput);
    Arena fast = smallestArena(all, alignment);
    if (fast.bytes() > fastBytes)
      fast = takeBusiest(all, rest);
    fast.commit(model, kernel::arenaBytesAttribute, false);
    smallestArena(rest, alignment).commit(model, kernel::slowArenaBytesAttribute, true);
  }

  /// Fills the fast arena with the busiest bytes, and adds the others to `rest`.
  Arena takeBusiest(const Order &all, Order &rest) {
    Arena fast(alignment);
    auto business = [](const Lifetime &l) {
      return static_cast<double>(l.traffic) / static_cast<double>(l.bytes * l.bytes);
    };
    for (const Lifetime *first : sortedBy(all, business)) {
      kernel::BufferOp buffer = first->buffer;
      if (first->row != 0)
        continue;
      ArrayRef<Lifetime> rows(first, std::max<int64_t>(buffer.getRows(), 1));
      Arena larger = fast;
      for (const Lifetime &row : rows)
        larger.place(row);
      if (larger.bytes() <= fastBytes)
        fast = std::move(larger);
      else
        llvm::append_range(rest, llvm::make_pointer_range(rows));
    }
    return fast;
  }
};

} // namespace
} // namespace qc
