#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace qc {

struct Target;

/// The text of a file of runtime-stub/, which the build embeds.
llvm::StringRef runtimeStub(llvm::StringRef name);

/// Every helper that kernels for `target` may call, as one header.
std::string helperHeader(const Target &target);

} // namespace qc
