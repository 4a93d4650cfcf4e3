#pragma once

#include "dialects/graph/Graph.h"

namespace qc {

/// Evaluates elementwise ops on every combination of values of the byte tensors that they come
/// from.
class Tabulator {
public:
  explicit Tabulator(size_t sourceCount) : sourceCount(sourceCount) {}

  /// The results of `op`, with an axis of 256 for each source, from its lowest value up. Empty
  /// unless `op` depends on just that many byte tensors, and on single numbers.
  std::optional<Tensor> tabulate(mlir::Operation *op);
  llvm::ArrayRef<mlir::Value> getSources() const { return sources; }

private:
  std::optional<Tensor> tableOf(mlir::Value value);
  std::optional<Tensor> tableOf(mlir::Operation *op);

  size_t sourceCount;
  llvm::SmallVector<mlir::Value> sources;
  llvm::DenseMap<mlir::Value, Tensor> tables;
  int visited = 0;
};

} // namespace qc
