#include "passes/Stream.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

Stream::Stream(const LayerUses &uses, int64_t begin, ArrayRef<LayerRows> rows)
    : uses(uses), begin(begin), rows(rows), done(rows.size()), mostRows(rows.size(), 1) {
  Shape ends;
  for (int64_t member = 0; member < std::ssize(rows); ++member)
    for (const RowRead &read : rows[member].reads) {
      int64_t buffer = uses.bufferOf(read.tensor);
      readsOf[buffer].push_back({read, buffer, member});
    }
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
  int64_t oldest = firstNeeded(begin + member, done) / rowBytes(uses.buffers[begin + member].value);
  mostRows[member] = std::max(mostRows[member], ++done[member] - oldest);
  turns.push_back(static_cast<int32_t>(member));
}

int64_t Stream::firstNeeded(int64_t buffer, ArrayRef<int64_t> items) const {
  int64_t first = bytesOf(uses.buffers[buffer].value);
  if (auto reads = readsOf.find(buffer); reads != readsOf.end())
    for (const Read &read : reads->second)
      if (items[read.reader] < rows[read.reader].items)
        first = std::min(first, read.rows.begin(items[read.reader]) * rowBytes(read.rows.tensor));
  return first;
}

int64_t Stream::keptRows(int64_t member) const {
  const LayerUses::Buffer &buffer = uses.buffers[begin + member];
  bool staysInside = !buffer.isOutput && !buffer.readers.empty() &&
                     isMember(buffer.readers.back()) &&
                     llvm::none_of(buffer.value.getUsers(), llvm::IsaPred<ReshapeOp>);
  return staysInside && mostRows[member] < rowCount(buffer.value) ? mostRows[member] : 0;
}

int64_t Stream::lead(int64_t inputBuffer, int64_t outputMember) const {
  Value output = uses.buffers[begin + outputMember].value;
  Shape items(rows.size());
  int64_t lead = 0;
  for (int32_t member : turns) {
    int64_t written = std::min(items[outputMember] + (member == outputMember), rowCount(output)) *
                      rowBytes(output);
    int64_t needed = firstNeeded(inputBuffer, items);
    if (needed < bytesOf(uses.buffers[inputBuffer].value))
      lead = std::max(lead, written - needed);
    ++items[member];
  }
  return lead;
}

} // namespace qc
