#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

namespace qc::pt2 {

/// Negative for an input or an axis that does not exist.
using InputExtent = llvm::function_ref<int64_t(llvm::StringRef input, int64_t axis)>;

/// Evaluates a condition that tracing assumed, which is Python: `(L['x'].size()[0] % 2) == 0`.
bool holds(llvm::StringRef guard, InputExtent extentOf);

} // namespace qc::pt2
