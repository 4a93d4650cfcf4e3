#pragma once

#include "compiler/Model.h"
#include "support/Files.h"

namespace qc {

/// Reads a model in any format that we know, told apart by content.
Model importModel(mlir::MLIRContext &context, const Path &path);

/// Sets the inputs and outputs from the model's function.
void readPorts(Model &model);

using OwnedModule = mlir::OwningOpRef<mlir::ModuleOp>;
OwnedModule importPt2(mlir::MLIRContext &context, const Path &path);
OwnedModule importTflite(mlir::MLIRContext &context, llvm::StringRef contents);
OwnedModule importMlir(mlir::MLIRContext &context, llvm::StringRef contents);

} // namespace qc
