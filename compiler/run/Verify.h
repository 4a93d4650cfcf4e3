#pragma once

#include "compiler/run/Harness.h"

namespace qc {

// Each check gives a line on what it found, or throws about the first tensor that differs. Errors
// grow with depth, so a layer is always judged on the inputs that the other side really had.

/// Takes an imported model through the fold phase. Simplifying and fusing must change no output,
/// and each folded tensor must be within one step of the graph before.
std::string foldAndVerify(Model &model, llvm::ArrayRef<Sample> samples);

/// Each layer of the library must give the interpreter's bytes, unless its arithmetic is inexact.
std::string verifyLibrary(const Library &library, const Toolchain &toolchain,
                          llvm::ArrayRef<Sample> samples);

} // namespace qc
