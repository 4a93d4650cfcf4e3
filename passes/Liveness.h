#pragma once

#include "dialects/kernel/Kernel.h"

namespace qc {

/// Offsets from `begin` up to `end`.
struct ByteRange {
  int64_t begin = 0;
  int64_t end = 0;

  bool empty() const { return begin >= end; }
  /// The least range that holds both.
  ByteRange joined(ByteRange other) const {
    return empty()         ? other
           : other.empty() ? *this
                           : ByteRange{std::min(begin, other.begin), std::max(end, other.end)};
  }
};

/// Which bytes of a buffer, or of one of its rows, matter when. Time counts launches, and a
/// stream's steps.
struct Lifetime {
  kernel::BufferOp buffer;
  int64_t bytes;
  int64_t row = 0;
  int64_t start = 0;
  /// For each time from `start` on.
  std::vector<ByteRange> live = {};
  /// Bytes read and written in one inference.
  int64_t traffic = 0;

  /// The offsets from this buffer at which `other` would share live bytes with it.
  ByteRange clashes(const Lifetime &other) const;
};

/// In the order of the buffers' ops, and of their rows.
std::vector<Lifetime> findLifetimes(mlir::func::FuncOp model);

} // namespace qc
