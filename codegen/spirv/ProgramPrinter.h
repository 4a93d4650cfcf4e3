#pragma once

#include "codegen/c/ModelPrinter.h"

namespace qc::shader {

/// Like `c::printModel`, for a GPU: the shaders, the tables that runtime-stub/vulkan/ walks, and
/// that code.
c::PrintedModel printProgram(mlir::ModuleOp module, llvm::StringRef name, const Target &target,
                             bool takesWeights);

} // namespace qc::shader
