#pragma once

#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace qc::c {

struct PrintedModel {
  /// The declaration of NAME_run, without its semicolon.
  std::string prototype;
  /// The kernels and NAME_run.
  std::string code;
  /// The bytes that `code` expects in NAME_weights.
  std::string weights;
};

/// Prints a module whose memory is planned. `name` is a C identifier, and starts every symbol.
PrintedModel printModel(mlir::ModuleOp module, llvm::StringRef name, int64_t alignment);

} // namespace qc::c
