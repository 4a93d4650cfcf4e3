#pragma once

#include "compiler/Model.h"
#include "support/Files.h"

namespace qc {

/// What the user asks of an input's shape.
struct ShapeRequest {
  std::string input;
  llvm::SmallVector<graph::SizeRange> extents;
};

/// From text like `tokens=1,1..128`.
ShapeRequest parseShapeRequest(llvm::StringRef text);
/// Null if there is none for this input.
const ShapeRequest *findRequest(llvm::ArrayRef<ShapeRequest> requests, llvm::StringRef input,
                                size_t rank);

/// Reads a model in any format that we know, told apart by content.
Model importModel(mlir::MLIRContext &context, const Path &path,
                  llvm::ArrayRef<ShapeRequest> shapes);

/// Sets the inputs and outputs from the model's function.
void readPorts(Model &model);

using OwnedModule = mlir::OwningOpRef<mlir::ModuleOp>;
OwnedModule importPt2(mlir::MLIRContext &context, const Path &path,
                      llvm::ArrayRef<ShapeRequest> shapes);
OwnedModule importTflite(mlir::MLIRContext &context, llvm::StringRef contents);
OwnedModule importMlir(mlir::MLIRContext &context, llvm::StringRef contents);

} // namespace qc
