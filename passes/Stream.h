#pragma once

#include "passes/LayerUses.h"

namespace qc {

/// Neighbouring layers that take turns, each computing a row just when another needs it.
class Stream {
public:
  /// Of the layers from `begin` on, one for each entry of `rows`.
  Stream(const LayerUses &uses, int64_t begin, llvm::ArrayRef<graph::LayerRows> rows);

  /// Whose turn it is at each step, counting from the first member.
  llvm::ArrayRef<int32_t> steps() const { return turns; }
  /// The rows of a member's result that must exist at once; 0 if it is stored whole.
  int64_t keptRows(int64_t member) const;
  /// How far `output` must start before `input` to overwrite only rows that are finished with.
  int64_t lead(int64_t inputBuffer, int64_t outputMember) const;

private:
  struct Read {
    graph::RowRead rows;
    int64_t buffer;
    int64_t reader;
  };

  bool isMember(int64_t layer) const { return begin <= layer && layer < begin + std::ssize(rows); }
  void step(int64_t member);
  /// The first byte of `buffer` that is still to be read, when the members have done `items`.
  int64_t firstNeeded(int64_t buffer, llvm::ArrayRef<int64_t> items) const;

  const LayerUses &uses;
  int64_t begin;
  llvm::ArrayRef<graph::LayerRows> rows;
  llvm::DenseMap<int64_t, llvm::SmallVector<Read, 2>> readsOf;
  Shape done;
  Shape mostRows;
  llvm::SmallVector<int32_t> turns;
};

} // namespace qc
