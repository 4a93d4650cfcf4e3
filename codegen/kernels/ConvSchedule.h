#pragma once

#include "codegen/kernels/ConvInput.h"

namespace qc::codegen {

/// A register tile holds the sums of `rows` by `columns` pixels for `vectors` of filters.
struct ConvSchedule {
  int64_t rows;
  int64_t columns;
  int64_t vectors;
  /// Output rows staged at a time; a multiple of `rows`, or all of them.
  int64_t bandRows;
};

/// The schedule with the least estimated time.
ConvSchedule scheduleConv(const Target &target, const DotTile &dot, const ConvShape &shape,
                          const ConvInput &input);

} // namespace qc::codegen
