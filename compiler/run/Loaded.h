#pragma once

#include "compiler/package/Library.h"

namespace qc {

/// A model that is compiled for this machine, and runs inside this process.
class LoadedLibrary {
public:
  /// The model has been through the fuse phase.
  explicit LoadedLibrary(const Model &model);

  void reset();
  /// The outputs last until the next run.
  Sample run(const Sample &inputs);

private:
  static Tensor allocate(int64_t bytes);

  const Model &model;
  std::unique_ptr<void, int (*)(void *)> handle;
  /// One for each parameter.
  std::vector<Tensor> buffers;
  std::vector<void *> arguments;
};

} // namespace qc
