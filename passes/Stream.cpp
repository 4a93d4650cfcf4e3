#include "passes/Stream.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

Stream::Stream(const LayerUses &uses, int64_t begin, ArrayRef<LayerRows> rows,
               ArrayRef<int64_t> scratchBytes)
    : uses(uses), begin(begin), rows(rows), scratchBytes(scratchBytes), done(rows.size()),
      mostRows(rows.size(), 1) {
  Shape ends;
  for (int64_t member = 0; member < std::ssize(rows); ++member)
    for (const RowRead &read : rows[member].reads)
      readsOf[uses.bufferOf(read.tensor)].push_back({read, member});
  for (int64_t member = 0; member < std::ssize(rows); ++member)
    if (!readsOf.contains(begin + member))
      ends.push_back(member);

  // The members that no other pulls along advance together.
  auto isBehind = [&](int64_t lhs, int64_t rhs) {
    return done[lhs] * rows[rhs].items < done[rhs] * rows[lhs].items;
  };
  for (int64_t next = ends.front(); done[next] < rows[next].items;
       next = *llvm::min_element(ends, isBehind))
    step(next);
  // A stride can leave last rows that nothing reads.
  for (int64_t member = std::ssize(rows); member-- > 0;)
    while (done[member] < rows[member].items)
      step(member);
}

void Stream::step(int64_t member) {
  for (const RowRead &read : rows[member].reads) {
    int64_t buffer = uses.bufferOf(read.tensor);
    if (!isMember(buffer))
      continue;
    int64_t source = buffer - begin;
    bool byRows = read.tensor == uses.buffers[buffer].value && !rows[source].accumulates;
    for (int64_t needed = byRows ? read.end(done[member]) : rows[source].items;
         done[source] < needed;)
      step(source);
  }

  int64_t written = rowBytes(uses.buffers[begin + member].value);
  mostRows[member] = std::max(mostRows[member], liveBytes(begin + member) / written + 1);
  mostLive = std::max(mostLive, live + scratchBytes[member] +
                                    (uses.buffers[begin + member].bytes ? written : 0));
  live -= liveAround(member);
  ++done[member];
  live += liveAround(member);
  turns.push_back(static_cast<int32_t>(member));
}

int64_t Stream::liveAround(int64_t member) const {
  int64_t bytes = liveBytes(begin + member);
  for (int64_t buffer : uses.reads[begin + member])
    bytes += liveBytes(buffer);
  return bytes;
}

int64_t Stream::liveBytes(int64_t buffer) const {
  int64_t end = uses.buffers[buffer].bytes;
  if (isMember(buffer)) {
    const LayerRows &own = rows[buffer - begin];
    int64_t items = done[buffer - begin];
    // Running totals take 32 bits each.
    if (own.accumulates && 0 < items && items < own.items)
      return 4 * sizeOf(uses.buffers[buffer].value);
    end = own.accumulates ? (items == own.items ? end : 0) : end / own.items * items;
  }
  if (!diesInside(buffer))
    return end;
  int64_t first = end;
  for (const Read &read : readsOf.at(buffer))
    if (done[read.reader] < rows[read.reader].items)
      first = std::min(first, read.rows.begin(done[read.reader]) * rowBytes(read.rows.tensor));
  return end - first;
}

bool Stream::diesInside(int64_t buffer) const {
  const LayerUses::Buffer &used = uses.buffers[buffer];
  return !used.isOutput && !used.readers.empty() && isMember(used.readers.back());
}

bool Stream::staysInside(int64_t buffer) const {
  Value value = uses.buffers[buffer].value;
  return diesInside(buffer) && rowCount(value) > 1 &&
         llvm::none_of(value.getUsers(), llvm::IsaPred<ReshapeOp>);
}

} // namespace qc
