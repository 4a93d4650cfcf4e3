#pragma once

#include <mlir/Dialect/Func/IR/FuncOps.h>

#include <string>

namespace qc::c {

/// A kernel as a static C function called `name`.
std::string printKernel(mlir::func::FuncOp kernel, llvm::StringRef name);

} // namespace qc::c
