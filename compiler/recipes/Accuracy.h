#pragma once

#include <optional>
#include <string>
#include <vector>

namespace qc::recipes {

/// What quantizing has cost.
struct Accuracy {
  struct Entry {
    std::string name;
    std::string scheme;
    /// Signal to noise against the float model, in decibels.
    double decibels;
  };

  std::string recipe;
  size_t calibratedSamples = 0;
  /// Without any, the layers' figures are those of their weights.
  size_t testedSamples = 0;
  bool wereKeptOut = false;
  std::vector<Entry> layers = {};
  std::vector<Entry> outputs = {};
  /// The share of a classifier's answers that are the float model's.
  std::optional<double> agreement = {};
  /// What --min-snr did.
  std::string widening = {};

  double worstOutput() const;
  std::string describe(bool withLayers) const;
};

} // namespace qc::recipes
