#pragma once

#include "support/Tensor.h"

namespace qc {

inline bool isNpy(llvm::StringRef contents) { return contents.starts_with("\x93NUMPY"); }

/// NumPy's .npy, in either order of axes and of bytes.
Tensor parseNpy(llvm::StringRef contents);
std::string toNpy(const Tensor &tensor);

} // namespace qc
