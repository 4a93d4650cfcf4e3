#pragma once

#include "dialects/graph/Graph.h"

namespace qc {

/// The result of one graph op, computed the plain way. This is the definition that every target is
/// held to, so it shares no code with codegen/.
Tensor evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);

namespace interpreter {
Tensor evaluateElementwise(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateCall(graph::CallOp op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateMovement(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);
Tensor evaluateReduction(mlir::Operation *op, llvm::ArrayRef<Tensor> operands);
} // namespace interpreter

} // namespace qc
