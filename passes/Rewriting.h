#pragma once

#include "dialects/graph/Graph.h"

#include <mlir/IR/PatternMatch.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

namespace qc {

/// Applies patterns, given as functions, until none matches. Dead ops go too.
template <typename... Ops>
mlir::LogicalResult rewrite(mlir::func::FuncOp function,
                            mlir::LogicalResult (*...functions)(Ops, mlir::PatternRewriter &)) {
  mlir::RewritePatternSet patterns(function.getContext());
  (patterns.add(functions), ...);
  return mlir::applyPatternsGreedily(function, std::move(patterns),
                                     mlir::GreedyRewriteConfig().setUseTopDownTraversal());
}

/// A copy of `op` with other operands and another result type.
inline mlir::Value recreate(mlir::OpBuilder &builder, mlir::Operation *op,
                            mlir::ValueRange operands, mlir::Type type) {
  mlir::Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  return copy->getResult(0);
}

inline mlir::Value makeBinary(mlir::OpBuilder &builder, mlir::Location location,
                              graph::BinaryKind kind, mlir::Value lhs, mlir::Value rhs) {
  return graph::BinaryOp::create(
      builder, location, graph::withShape(lhs, graph::broadcastShape({lhs, rhs})), lhs, rhs, kind);
}

/// Whether a quantize or dequantize has one scale and one zero point.
template <typename Op>
bool isPerTensor(Op op) {
  return rankOf(op.getScale()) == 0 && rankOf(op.getZeroPoint()) == 0;
}

inline int64_t zeroPointOf(graph::DequantizeOp op) {
  return static_cast<int64_t>(graph::constantOf(op.getZeroPoint())[0]);
}

} // namespace qc
