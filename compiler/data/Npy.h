#pragma once

#include "support/Tensor.h"

namespace qc {

inline bool isNpy(llvm::StringRef contents) { return contents.starts_with("\x93NUMPY"); }

/// NumPy's .npy, in either order of axes and of bytes.
/// With an `owner` of the contents, the result may share their memory.
Tensor parseNpy(llvm::StringRef contents, const std::shared_ptr<const void> &owner = nullptr);
std::string toNpy(const Tensor &tensor);

} // namespace qc
