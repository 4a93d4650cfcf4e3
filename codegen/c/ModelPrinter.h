#pragma once

#include "codegen/targets/Target.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>

#include <string>

namespace qc::c {

/// A parameter of NAME_run. They come in the order of their kinds.
struct Parameter {
  enum class Kind : uint8_t { Context, Arena, State, Weights, Size, Input, Output };

  Kind kind;
  std::string name;
  std::string declaration;
};

using Parameters = std::vector<Parameter>;

/// As a prototype lists them, and as a call passes them on.
std::string declarations(llvm::ArrayRef<Parameter> parameters);
std::string names(llvm::ArrayRef<Parameter> parameters);
/// The last ones of NAME_run, for a function that launches kernels.
Parameters sizeAndPorts(mlir::func::FuncOp model);
/// Those of NAME_run_parallel, and of NAME_reset.
Parameters parallelParameters(llvm::StringRef name, Parameters parameters);
Parameters resetParameters(llvm::ArrayRef<Parameter> parameters);

struct PrintedModel {
  Parameters parameters;
  /// The kernels and the entry points.
  std::string code;
  /// The bytes that `code` expects in `weights`.
  std::string weights;
  int64_t stateBytes = 0;
  bool checksIndices = false;
};

/// Prints a module whose memory is planned. `name` is a C identifier, and starts every symbol.
PrintedModel printModel(mlir::ModuleOp module, llvm::StringRef name, const Target &target,
                        bool takesWeights);

} // namespace qc::c
