#pragma once

#include "compiler/data/Inputs.h"

namespace qc {

/// The samples in a file, or in a folder's files, read one at a time.
class Dataset {
public:
  Dataset(const Model &model, const Path &path, InputOptions options);

  size_t size() const { return count; }
  /// Calls `visit` for each sample whose number `wants` accepts.
  void forEach(llvm::function_ref<bool(size_t)> wants,
               llvm::function_ref<void(size_t, const Sample &)> visit) const;

private:
  const Model &model;
  InputOptions options;
  std::vector<Path> files;
  size_t count = 0;
};

} // namespace qc
