#pragma once

#include "compiler/recipes/Recipe.h"
#include "dialects/graph/Graph.h"

#include <llvm/ADT/MapVector.h>

namespace qc::recipes {

/// What is to be quantized in a float graph.
struct Plan {
  struct Layer {
    Scheme scheme;
    /// The tensor that its kernel stores.
    mlir::Value result;
  };

  /// A tensor that is stored as integers.
  struct Point {
    int bits = 0;
    /// Whether each channel may have a factor of its own, which its readers take out again.
    bool isEqualizable = true;
    /// The convs that read it, or a part or a maximum of it.
    llvm::SmallVector<graph::ConvOp> readers = {};
    bool hasOtherReaders = false;
  };

  /// By their convs and embeddings.
  llvm::MapVector<mlir::Operation *, Layer> layers;
  llvm::MapVector<mlir::Value, Point> points;
};

Plan makePlan(mlir::func::FuncOp function, const Recipe &recipe, bool quantizesOutputs);

/// Whether a positive factor for each channel may move from an op's input to its result.
bool keepsChannels(mlir::Operation *op);
/// Of a conv or an embedding.
inline mlir::Value weightsOf(mlir::Operation *layer) { return layer->getOperand(1); }

} // namespace qc::recipes
