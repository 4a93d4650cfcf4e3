#pragma once

#include "dialects/graph/Graph.h"

namespace qc {

/// The ops, or layers, that must run before the model knows whether it returns an error.
inline llvm::DenseSet<mlir::Operation *> checksAndTheirSources(mlir::func::FuncOp model) {
  llvm::DenseSet<mlir::Operation *> found;
  for (mlir::Operation &op : llvm::reverse(model.front())) {
    op.walk([&](graph::CheckOp) { found.insert(&op); });
    if (found.contains(&op))
      op.walk([&](mlir::Operation *inner) {
        for (mlir::Value operand : inner->getOperands())
          found.insert(operand.getDefiningOp());
      });
  }
  return found;
}

} // namespace qc
