#pragma once

#include "dialects/graph/Graph.h"

namespace qc {

/// The result of one graph op, computed the plain way. This is the definition that every target is
/// held to, so it shares no code with codegen/.
Tensor evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);

namespace interpreter {

template <typename T>
std::vector<T> elementsOf(const Tensor &tensor, double zeroPoint = 0) {
  std::vector<T> elements(tensor.size());
  for (auto [i, element] : llvm::enumerate(elements))
    element = static_cast<T>(tensor[static_cast<int64_t>(i)] - zeroPoint);
  return elements;
}

Tensor evaluateElementwise(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateCall(graph::CallOp op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateMovement(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateRanking(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateReduction(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);

} // namespace interpreter

} // namespace qc
