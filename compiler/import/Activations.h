#pragma once

#include "compiler/import/GraphBuilder.h"

/// Float functions that several formats have, as compositions of graph ops.
namespace qc::activation {

mlir::Value sigmoid(GraphBuilder &g, mlir::Value x);
mlir::Value silu(GraphBuilder &g, mlir::Value x);
mlir::Value hardSigmoid(GraphBuilder &g, mlir::Value x);
mlir::Value hardSwish(GraphBuilder &g, mlir::Value x);
mlir::Value leakyRelu(GraphBuilder &g, mlir::Value x, mlir::Value slope);
mlir::Value elu(GraphBuilder &g, mlir::Value x, double alpha);
mlir::Value gelu(GraphBuilder &g, mlir::Value x, bool byTanh);

} // namespace qc::activation
