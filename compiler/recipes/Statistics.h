#pragma once

#include "dialects/graph/Graph.h"

namespace qc::recipes {

inline llvm::ArrayRef<float> floatsOf(const Tensor &tensor) {
  return {reinterpret_cast<const float *>(tensor.bytes().data()),
          static_cast<size_t>(tensor.size())};
}

/// The greatest value in each sample, summarised.
struct Peaks {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double greatest = -infinity;
  double second = -infinity;

  void add(double peak);
  double mean() const { return sum / count; }
  /// Over which distance values that high become `e` times rarer.
  double decay() const;
};

/// What calibration has seen of a tensor, or of one of its channels.
struct Spread {
  /// Of the values, and of their negatives.
  Peaks above = {};
  Peaks below = {};
  double count = 0;
  double sum = 0;
  double squares = 0;

  double mean() const { return sum / count; }
  double power() const { return squares / count; }
  double variance() const { return std::max(power() - mean() * mean(), 0.0); }
};

struct Statistics {
  Spread whole;
  /// Along the last axis.
  std::vector<Spread> channels;

  /// Whether a mask has filled in values so low that all others would share one byte's code.
  bool isMasked() const { return whole.below.greatest > 256 * std::max(whole.above.greatest, 1.0); }
  /// Only `liveShare` of the elements count, and the others are zero.
  void add(const Tensor &sample, double liveShare);
};

/// The sums of a conv's windows, and of the products of their elements.
struct Moments {
  /// Of elements in one group's window.
  int64_t length = 0;
  double count = 0;
  /// For each group in turn. Only the lower half of each matrix is filled, by columns.
  std::vector<float> sums;
  std::vector<float> products;
  /// Windows that wait to be multiplied together.
  std::vector<float> pending;

  /// Takes at most `most` windows of this input.
  void add(graph::ConvOp conv, const Tensor &input, int64_t most);
  void flush();
};

/// Convs that read the same windows share their moments.
using WindowKey = std::pair<mlir::Value, mlir::Attribute>;
WindowKey windowKeyOf(graph::ConvOp conv);

struct Calibration {
  llvm::DenseMap<mlir::Value, Statistics> tensors;
  llvm::DenseMap<WindowKey, Moments> windows;
};

} // namespace qc::recipes
