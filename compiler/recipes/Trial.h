#pragma once

#include "compiler/data/Dataset.h"
#include "compiler/recipes/Accuracy.h"
#include "compiler/recipes/Rewrite.h"
#include "compiler/recipes/Watcher.h"

namespace qc::recipes {

/// A float model on the user's data. Every fifth sample is kept out of calibration.
class Trial {
public:
  Trial(const Model &model, const Plan &plan, Dataset data);

  Calibration calibrate(const Plan &plan);
  /// Leaves the recipe's name to the caller.
  Accuracy compare(const Plan &plan, const Quantized &quantized);

private:
  bool keepsOut() const { return data.size() >= period; }
  bool isKeptOut(size_t number) const { return keepsOut() && number % period == period - 1; }
  /// A state must see every sample, so that it is what it will be in use.
  void forSamples(const char *activity, llvm::function_ref<bool(size_t)> counts, Watcher *other,
                  llvm::function_ref<void()> look);

  static constexpr size_t period = 5;
  const Model &model;
  Dataset data;
  Watcher floats;
  size_t calibrated = 0;
};

} // namespace qc::recipes
