#pragma once

#include "dialects/graph/Graph.h"

#include <vector>

namespace qc {

/// Sees each top-level op's result before its users do, and may replace it.
using Observer = llvm::function_ref<void(mlir::Operation *op, Tensor &result)>;

/// Runs a function of graph ops on one sample.
std::vector<Tensor> interpret(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs,
                              Observer observer = nullptr);

} // namespace qc
