#pragma once

#include "compiler/import/compose/Math.h"

// Reduced axes stay, with extent 1.
namespace qc::compose {

Shape allAxes(mlir::Value x, int64_t first = 0);

/// Makes the model return an error for integers whose sum could pass 32 bits.
Expr sum(Expr x, llvm::ArrayRef<int64_t> axes);
Expr mean(Expr x, llvm::ArrayRef<int64_t> axes);
Expr variance(Expr x, llvm::ArrayRef<int64_t> axes, double correction = 0);
Expr product(Expr x, llvm::ArrayRef<int64_t> axes);
Expr logSumExp(Expr x, llvm::ArrayRef<int64_t> axes);
/// Of the first greatest or least element, or of the last.
Expr positionOfExtreme(GraphBuilder &g, mlir::Value x, graph::Reduction kind, int64_t axis,
                       bool isLast = false);
Expr cumulativeSum(Expr x, int64_t axis, bool isExclusive = false, bool isReversed = false);
/// The values, and their positions. Of equal values the earlier comes first.
Values topK(GraphBuilder &g, mlir::Value x, int64_t k, int64_t axis, bool isLargest = true);

/// Over the last `axes` together. The weight and the bias may be null.
mlir::Value layerNorm(GraphBuilder &g, mlir::Value x, size_t axes, double epsilon, bool centred,
                      mlir::Value weight, mlir::Value bias);
/// On `[N, C, ...]`, with a weight and a bias for each channel, which may be null.
mlir::Value groupNorm(GraphBuilder &g, mlir::Value x, int64_t groups, double epsilon,
                      mlir::Value weight, mlir::Value bias);
mlir::Value batchNorm(GraphBuilder &g, mlir::Value x, mlir::Value mean, mlir::Value variance,
                      double epsilon, mlir::Value weight, mlir::Value bias);
/// `x / (bias + alpha * sum(squares))^beta`, over neighbours along the last axis.
Expr localResponseNorm(Expr x, int64_t before, int64_t after, double bias, double alpha,
                       double beta);

} // namespace qc::compose
