#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>

namespace qc {

struct Target;

/// The text of a file of runtime-stub/, which the build embeds.
llvm::StringRef runtimeStub(llvm::StringRef name);
/// Likewise, with a library's name wherever an identifier starts with `net_` or `NET_`.
std::string namedStub(llvm::StringRef file, llvm::StringRef libraryName);

/// Every helper that kernels for `target` may call, as one header.
std::string helperHeader(const Target &target);

} // namespace qc
