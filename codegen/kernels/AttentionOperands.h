#pragma once

#include "codegen/kernels/Product.h"

namespace qc::codegen {

/// Finds what belongs to one query in an attention's operands. Heads count through the batch.
class AttentionOperands {
public:
  AttentionOperands(KernelBuilder &b, graph::AttentionOp op)
      : b(b), op(op), heads(shapeOf(op)[1]) {}

  /// The heads of queries that share one of keys.
  int64_t group() { return heads / op.getKeyHeads(); }
  Pointer query(Index head, Index query);
  Matrix keys(Index head) { return sharedHead(op.getKeys(), 0, head, "keys"); }
  Matrix values(Index head) { return sharedHead(op.getValues(), 2, head, "values"); }
  Pointer maskRow(Index head, Index query) { return rowOf(op.getMask(), head, query, "mask"); }
  Pointer reachAt(Index head, Index query) { return rowOf(op.getReach(), head, query, "reach"); }
  /// Kept within the keys.
  Index reachOf(Index head, Index query);
  /// Scaled but not masked, in every lane.
  mlir::Value score(Index head, Index query, Index key);

private:
  Matrix sharedHead(mlir::Value tensor, size_t firstParameter, Index head, llvm::StringRef name);
  Pointer rowOf(mlir::Value tensor, Index head, Index query, llvm::StringRef name);

  KernelBuilder &b;
  graph::AttentionOp op;
  int64_t heads;
};

} // namespace qc::codegen
