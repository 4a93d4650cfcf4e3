#pragma once

#include "passes/LayerUses.h"

namespace qc {

/// Neighbouring layers that take turns, each computing a row just when another needs it.
class Stream {
public:
  /// Of the layers from `begin` on, one for each entry of `rows` and of `scratchBytes`.
  Stream(const LayerUses &uses, int64_t begin, llvm::ArrayRef<graph::LayerRows> rows,
         llvm::ArrayRef<int64_t> scratchBytes);

  /// Whose turn it is at each step, counting from the first member.
  llvm::ArrayRef<int32_t> steps() const { return turns; }
  /// The rows of a member's result that exist at once; 0 if it is stored whole.
  int64_t keptRows(int64_t member) const {
    return staysInside(begin + member) ? mostRows[member] : 0;
  }
  /// The most by which the live bytes exceed those at the start.
  int64_t growth() const { return mostLive; }

private:
  struct Read {
    graph::RowRead rows;
    int64_t reader;
  };

  bool isMember(int64_t layer) const { return begin <= layer && layer < begin + std::ssize(rows); }
  bool diesInside(int64_t buffer) const;
  bool staysInside(int64_t buffer) const;
  void step(int64_t member);
  /// The bytes of `buffer` that have been written and are still needed.
  int64_t liveBytes(int64_t buffer) const;
  int64_t liveAround(int64_t member) const;

  const LayerUses &uses;
  int64_t begin;
  llvm::ArrayRef<graph::LayerRows> rows;
  llvm::ArrayRef<int64_t> scratchBytes;
  llvm::DenseMap<int64_t, llvm::SmallVector<Read, 2>> readsOf;
  Shape done;
  Shape mostRows;
  int64_t live = 0;
  int64_t mostLive = 0;
  llvm::SmallVector<int32_t> turns;
};

} // namespace qc
