#pragma once

#include "compiler/recipes/Recipe.h"
#include "compiler/recipes/Statistics.h"

namespace qc::recipes {

/// What is known of the input that a layer's weights multiply. Any part may be missing.
struct Usage {
  const Statistics *statistics = nullptr;
  const Moments *moments = nullptr;
  /// The layer reads each channel divided by its factor.
  llvm::ArrayRef<float> factors = {};
  int64_t groups = 1;
};

struct RoundedWeights {
  /// `[filters, spans, rest]`, and `[filters, spans, 1]`.
  Tensor codes;
  Tensor scales;
  /// For each filter, what rounding takes from its mean result. Empty unless that is corrected.
  std::optional<Tensor> bias;
  /// The power of the error in the results, as a share of theirs.
  double noise = 0;
};

RoundedWeights roundWeights(const Tensor &weights, const Scheme &scheme, const Usage &usage);

/// `RoundedWeights::noise`, without the work of rounding.
double predictNoise(const Tensor &weights, const Scheme &scheme, const Usage &usage);
/// Adds for each channel what an error of power 1 in it would give, in the same measure.
void addSensitivity(llvm::MutableArrayRef<double> channels, const Tensor &weights,
                    const Usage &usage);

} // namespace qc::recipes
