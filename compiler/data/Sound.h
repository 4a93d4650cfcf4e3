#pragma once

#include "support/Files.h"
#include "support/Tensor.h"

namespace qc {

inline bool isSound(llvm::StringRef contents) {
  return (contents.starts_with("RIFF") && contents.substr(8, 4) == "WAVE") ||
         contents.starts_with("fLaC");
}

/// The mean of the channels, from -1 to 1, at the file's own rate.
Tensor readSound(const Path &path);

} // namespace qc
