#pragma once

#include "compiler/package/Toolchain.h"

namespace qc {

/// The target of a library that holds kernels for each of these, which go from the least capable to
/// the most. Its own code is for the first.
Target combinedTarget(llvm::ArrayRef<Target> targets);

/// For one target, or for several among which it chooses at run time. It has an archive if
/// `compiles`, and there is a C compiler.
Library buildForAny(const Model &model, const Settings &settings, llvm::ArrayRef<Target> targets,
                    const ToolchainOptions &options, bool compiles);

/// A library with no files, whose buffers are large enough for any of these.
Library standingFor(llvm::ArrayRef<Library> libraries, const Settings &settings);

} // namespace qc
