#pragma once

#include "compiler/recipes/Plan.h"
#include "compiler/recipes/Statistics.h"

namespace qc::recipes {

/// A code stands for `(code - zeroPoint) * scale * factors[channel]`.
struct Quantizer {
  DType type;
  double scale;
  int64_t zeroPoint;
  /// Empty if they are all 1.
  std::vector<float> factors = {};
  /// The power that rounding adds to its readers' results, as a share of theirs.
  double noise = 0;
};

/// The one that should give the least error, on data like that seen but not the same.
Quantizer chooseQuantizer(mlir::Value tensor, const Plan &plan, const Calibration &calibration);

} // namespace qc::recipes
