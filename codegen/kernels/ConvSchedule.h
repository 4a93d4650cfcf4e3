#pragma once

#include "codegen/kernels/ConvLayout.h"

namespace qc::codegen {

inline double real(int64_t number) { return static_cast<double>(number); }

/// A register tile holds the sums of `rows` by `columns` pixels for `vectors` of filters.
struct ConvSchedule {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t vectors = 1;
  /// Output rows staged at a time; a multiple of `rows`, or all of them.
  int64_t bandRows = 1;
  /// Threads share the filters if this is more than 1, and otherwise the images or the rows.
  int64_t filterShares = 1;
  /// Estimates, without the epilogue.
  double cycles = 0;
  int64_t scratchBytes = 0;
};

/// The schedule with the least estimated time. With `isSized`, a run may have any number of rows.
ConvSchedule scheduleConv(const Target &target, const ConvLayout &layout, bool isSized);

} // namespace qc::codegen
