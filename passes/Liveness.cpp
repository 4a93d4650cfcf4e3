#include "passes/Liveness.h"

using namespace mlir;
using namespace qc::kernel;

namespace qc {
namespace {

struct Access {
  int64_t time;
  ByteRange range;
  bool writes;
};

class AccessLog {
public:
  explicit AccessLog(func::FuncOp model) : symbols(model->getParentOp()) {
    for (Operation &op : model.front()) {
      if (auto launch = dyn_cast<LaunchOp>(op))
        record(launch, 0);
      if (auto stream = dyn_cast<StreamOp>(op)) {
        auto launches = llvm::to_vector(stream.getOps<LaunchOp>());
        Shape items(launches.size());
        for (int32_t member : stream.getSteps())
          record(launches[member], items[member]++);
      }
    }
  }

  ArrayRef<Access> of(BufferOp buffer) { return accesses[buffer]; }

private:
  void record(LaunchOp launch, int64_t item) {
    auto function = symbols.lookup<func::FuncOp>(launch.getKernel());
    for (auto [index, pointer] : llvm::enumerate(launch.getPointers())) {
      auto buffer = pointer.getDefiningOp<BufferOp>();
      if (!buffer)
        continue;
      ByteRange range{0, buffer.getBytes()};
      if (!launch.getRows().empty()) {
        ArrayRef<int64_t> rows = launch.getRows().slice(3 * index, 3);
        int64_t start = rows[0] + item * rows[1];
        range = {std::max<int64_t>(start, 0), std::min(start + rows[2], range.end)};
      }
      accesses[buffer].push_back(
          {time, range, index == 0 || function.getArgAttr(index, writtenAttribute)});
    }
    ++time;
  }

  SymbolTable symbols;
  DenseMap<Operation *, SmallVector<Access>> accesses;
  int64_t time = 0;
};

Lifetime trace(Lifetime lifetime, ArrayRef<Access> accesses) {
  BufferOp buffer = lifetime.buffer;
  lifetime.start = accesses.empty() || buffer.getInput() ? 0 : accesses.front().time;
  lifetime.live.resize(accesses.empty() ? 1 : accesses.back().time + 1 - lifetime.start);
  ByteRange needed;
  for (int64_t i = std::ssize(lifetime.live); i-- > 0;) {
    lifetime.live[i] = needed;
    for (; !accesses.empty() && accesses.back().time == lifetime.start + i;
         accesses = accesses.drop_back()) {
      const Access &access = accesses.back();
      lifetime.traffic += std::max<int64_t>(access.range.end - access.range.begin, 0);
      needed = lifetime.live[i] = lifetime.live[i].joined(access.range);
      // Rows are written in order, so from this one on nothing existed before.
      if (access.writes && !buffer.getKept())
        needed.end = access.range.begin;
    }
  }
  // The caller writes all of each input before anything runs.
  if (buffer.getInput())
    lifetime.live.front() = {0, lifetime.bytes};
  return lifetime;
}

} // namespace

ByteRange Lifetime::clashes(const Lifetime &other) const {
  ByteRange offsets;
  int64_t end = std::min(start + std::ssize(live), other.start + std::ssize(other.live));
  for (int64_t time = std::max(start, other.start); time < end; ++time) {
    ByteRange own = live[time - start], theirs = other.live[time - other.start];
    if (!own.empty() && !theirs.empty())
      offsets = offsets.joined({own.begin - theirs.end + 1, own.end - theirs.begin});
  }
  return offsets;
}

std::vector<Lifetime> findLifetimes(func::FuncOp model) {
  AccessLog log(model);
  std::vector<Lifetime> lifetimes;
  for (auto buffer : model.getOps<BufferOp>()) {
    int64_t rows = std::max<int64_t>(buffer.getRows(), 1), bytes = buffer.getBytes() / rows;
    std::vector<SmallVector<Access>> ofRow(rows);
    for (auto [time, range, writes] : log.of(buffer))
      for (int64_t start = range.begin / bytes * bytes; start < range.end; start += bytes)
        ofRow[start / bytes].push_back(
            {time,
             {std::max<int64_t>(range.begin - start, 0), std::min(range.end - start, bytes)},
             writes});
    for (int64_t row = 0; row < rows; ++row)
      lifetimes.push_back(trace({buffer, bytes, row}, ofRow[row]));
  }
  return lifetimes;
}

} // namespace qc
