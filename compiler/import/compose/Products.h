#pragma once

#include "compiler/import/compose/Expr.h"

namespace qc::compose {

/// `[..., K]` by `[N, K]`. The bias may be null.
mlir::Value linear(GraphBuilder &g, mlir::Value x, mlir::Value weights, mlir::Value bias = {});
/// As NumPy's, on floats.
mlir::Value matmul(GraphBuilder &g, mlir::Value lhs, mlir::Value rhs);
/// Exact, for integers of at most `largest` in magnitude. Sums wrap at 32 bits.
mlir::Value integerMatmul(GraphBuilder &g, mlir::Value lhs, mlir::Value rhs,
                          double largest = UINT8_MAX);
/// As in `bij,bjk->bik`, for one or more operands.
mlir::Value einsum(GraphBuilder &g, llvm::StringRef equation, llvm::ArrayRef<mlir::Value> operands);

/// As `graph.conv` over 1 to 3 axes, with weights that need not be constant. It takes floats, or
/// `i32` that were bytes less their zero points.
mlir::Value conv(GraphBuilder &g, mlir::Value x, mlir::Value weights, const Sliding &sliding,
                 int64_t groups);
/// The same with channels before the spatial axes, as in PyTorch and ONNX. The bias may be null.
mlir::Value convChannelsFirst(GraphBuilder &g, mlir::Value x, mlir::Value weights, mlir::Value bias,
                              const Sliding &sliding, int64_t groups);

/// Each window stands between two of these, which sink-layout-changes cancels.
inline mlir::Value channelsLast(GraphBuilder &g, mlir::Value x, int64_t axes) {
  return g.moveAxis(x, -axes - 1, -1);
}
inline mlir::Value channelsFirst(GraphBuilder &g, mlir::Value x, int64_t axes) {
  return g.moveAxis(x, -1, -axes - 1);
}

/// The padding that gives `ceil(input / stride)` results on `[..., spatial..., C]`. An odd one goes
/// last, or first.
Shape samePadding(mlir::Value x, llvm::ArrayRef<int64_t> sizes, const Sliding &sliding,
                  bool isOddFirst = false);

} // namespace qc::compose
