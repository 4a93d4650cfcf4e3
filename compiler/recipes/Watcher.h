#pragma once

#include "compiler/run/Loaded.h"

namespace qc::recipes {

/// A model that is compiled for this machine, and shows some of its inner tensors.
class Watcher {
public:
  Watcher(const Model &model, llvm::ArrayRef<mlir::Value> tensors);

  void reset() { library->reset(); }
  void run(const Sample &sample);

  /// These hold until the next run. What the run's size leaves out is zero.
  Tensor operator[](mlir::Value tensor) const { return withZero(tensor, 0); }
  Tensor withZero(mlir::Value tensor, double zero) const;
  const Tensor &output(size_t index) const { return results[index]; }
  double liveShare(mlir::Value tensor) const;

private:
  Model copy;
  std::optional<LoadedLibrary> library;
  graph::SizedStrides sized;
  llvm::DenseMap<mlir::Value, size_t> places;
  Sample results;
  int64_t size = 0;
};

} // namespace qc::recipes
