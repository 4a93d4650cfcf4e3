#pragma once

#include "codegen/spirv/Module.h"

namespace qc::shader {

/// An op of a kernel that touches no memory.
Term compute(Module &b, mlir::Operation *op, llvm::ArrayRef<Term> operands);

} // namespace qc::shader
