#pragma once

#include "codegen/targets/Target.h"

#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace qc::c {

struct PrintedModel {
  /// Of NAME_run: the arenas, then the inputs that are not in one, then the outputs.
  Words parameters;
  /// The kernels and NAME_run.
  std::string code;
  /// The bytes that `code` expects in NAME_weights.
  std::string weights;
};

/// Prints a module whose memory is planned. `name` is a C identifier, and starts every symbol.
PrintedModel printModel(mlir::ModuleOp module, llvm::StringRef name, const Target &target);

} // namespace qc::c
