#pragma once

#include "dialects/graph/Rows.h"

namespace qc {

/// A fused function's layers in order, and who reads whose memory.
struct LayerUses {
  /// A layer's result or an input of the model, under whatever shapes it is read.
  struct Buffer {
    mlir::Value value;
    /// What it takes of the arena: nothing if the caller holds it.
    int64_t bytes;
    /// -1 for an input.
    int64_t producer;
    llvm::SmallVector<int64_t> readers = {};
    bool isOutput = false;
  };

  LayerUses(mlir::func::FuncOp function, bool inputsInArena);
  int64_t bufferOf(mlir::Value tensor) const { return indices.at(graph::skipReshapes(tensor)); }

  std::vector<graph::LayerOp> layers;
  /// The layers' results first, so that buffer `i` is layer `i`'s.
  std::vector<Buffer> buffers;
  /// For each layer, the buffers that it reads.
  std::vector<Shape> reads;

private:
  llvm::DenseMap<mlir::Value, int64_t> indices;
};

} // namespace qc
