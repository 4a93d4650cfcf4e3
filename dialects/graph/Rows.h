#pragma once

#include "dialects/graph/Graph.h"

// A tensor of shape [1, H, W, C] can be computed and read one row, along H, at a time.
namespace qc::graph {

/// 1 for a tensor of any other shape.
int64_t rowCount(mlir::Value tensor);
inline int64_t rowBytes(mlir::Value tensor) { return bytesOf(tensor) / rowCount(tensor); }
/// The rows of the tensor that exist at once; 0 if it is stored whole.
int64_t keptRows(mlir::Value tensor);

/// Work item `i` reads `span` rows of `tensor` from `i * stride - before` on, as far as they exist.
struct RowRead {
  mlir::Value tensor;
  int64_t stride;
  int64_t before;
  int64_t span;

  int64_t begin(int64_t item) const {
    return std::clamp<int64_t>(item * stride - before, 0, rowCount(tensor));
  }
  int64_t end(int64_t item) const {
    return std::clamp<int64_t>(item * stride - before + span, 0, rowCount(tensor));
  }
};

/// How a layer runs by rows.
struct LayerRows {
  int64_t items;
  /// If so, an item is a row of the input, and the last writes the result. Else it is a result row.
  bool accumulates = false;
  /// One for each tensor that is not constant.
  llvm::SmallVector<RowRead> reads = {};
};

/// Empty for a layer that needs its whole input at once.
std::optional<LayerRows> rowsOf(LayerOp layer);

/// The tensors from outside that a layer reads, but for constants.
llvm::SmallVector<mlir::Value> inputsOf(LayerOp layer);

} // namespace qc::graph
