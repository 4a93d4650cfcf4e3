#pragma once

#include "compiler/Settings.h"
#include "compiler/data/Inputs.h"
#include "compiler/recipes/Accuracy.h"

namespace qc::recipes {

struct Request {
  /// A name or a file; empty to leave the model as it is.
  std::string recipe;
  std::string calibration;
  /// In decibels, at the worst output.
  std::optional<double> leastSnr;
  bool quantizesOutputs = false;
};

/// Makes an imported float model a quantized one, as if that had been imported. `target` is for
/// saying what widening costs.
Accuracy quantize(Model &model, const Request &request, const InputOptions &data,
                  const Target &target);

} // namespace qc::recipes
