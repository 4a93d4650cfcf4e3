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

struct ImportOptions {
  std::vector<ShapeRequest> shapes = {};
  /// Of the arrays that the model is about to run on.
  std::vector<Example> examples = {};
  /// Of a .pte, or a signature of a .tflite.
  std::string method = {};
  std::vector<std::string> dataFiles = {};
  /// The C function for each of the user's operators.
  llvm::StringMap<std::string> operators = {};

  /// An input's shape, where `declared` has -1 for an axis that is free. Empty if neither a request
  /// nor an example settles it.
  std::optional<Shape> shapeOf(llvm::StringRef input, size_t position, Shape declared) const;
  /// The user's choice, or else `usual`, or else the only one.
  size_t methodAmong(llvm::ArrayRef<std::string> names, llvm::StringRef usual = "") const;
};

/// Reads a model in any format that we know, told apart by content.
Model importModel(mlir::MLIRContext &context, const Path &path, const ImportOptions &options);

/// Sets the inputs and outputs from the model's function.
void readPorts(Model &model);

/// What an importer reads.
struct Source {
  const Path &path;
  llvm::StringRef contents;
  const ImportOptions &options;
};

using OwnedModule = mlir::OwningOpRef<mlir::ModuleOp>;
OwnedModule importMlir(mlir::MLIRContext &context, const Source &source);
OwnedModule importOnnx(mlir::MLIRContext &context, const Source &source);
OwnedModule importPt2(mlir::MLIRContext &context, const Source &source);
OwnedModule importPte(mlir::MLIRContext &context, const Source &source);
OwnedModule importTflite(mlir::MLIRContext &context, const Source &source);

/// A model with a dynamic size, from what `importAt` gives for a few fixed ones.
OwnedModule withDynamicSize(mlir::MLIRContext &context, graph::SizeRange range,
                            llvm::function_ref<OwnedModule(int64_t)> importAt);

/// Each format's operators, as a Markdown table.
std::string describeOperators();

} // namespace qc
