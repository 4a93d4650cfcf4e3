#pragma once

#include "compiler/import/GraphBuilder.h"

// Ways to rearrange elements. Axes may count from the end.
namespace qc::compose {

int64_t extentOf(mlir::Value x, int64_t axis);
/// `values`, one for each position along `axis` of `x` or a single one, shaped to broadcast.
mlir::Value alongAxis(GraphBuilder &g, mlir::Value values, mlir::Value x, int64_t axis);

mlir::Value resample(GraphBuilder &g, mlir::Value x, int64_t axis, const Tensor &positions,
                     const std::optional<Tensor> &weights = {});
/// The slices at `positionOf(0..count)`, by the cheapest ops that give them.
mlir::Value take(GraphBuilder &g, mlir::Value x, int64_t axis, int64_t count,
                 llvm::function_ref<int64_t(int64_t)> positionOf);
mlir::Value flip(GraphBuilder &g, mlir::Value x, llvm::ArrayRef<int64_t> axes);
mlir::Value tile(GraphBuilder &g, mlir::Value x, llvm::ArrayRef<int64_t> repeats);
Values split(GraphBuilder &g, mlir::Value x, int64_t axis, llvm::ArrayRef<int64_t> sizes);
Values unstack(GraphBuilder &g, mlir::Value x, int64_t axis);

/// Python's `start:end:step` over an axis.
struct Range {
  int64_t start;
  int64_t count;
  int64_t step;

  Range(int64_t extent, int64_t start, int64_t end, int64_t step);
};

/// `shape`, with one entry of -1 made to fit the elements.
Shape completed(Shape shape, int64_t elements);
Shape withLastExtent(mlir::Value x, int64_t extent);
Shape withoutAxes(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> axes);
/// The axes are those of the result.
Shape withUnitAxes(llvm::ArrayRef<int64_t> shape, llvm::ArrayRef<int64_t> axes);

enum class Border : uint8_t { Constant, Edge, Reflect, Symmetric, Wrap };
/// A leading and a trailing amount for each axis, where a negative one crops.
mlir::Value pad(GraphBuilder &g, mlir::Value x, llvm::ArrayRef<int64_t> amounts, Border border,
                double value = 0);

/// On `[batch..., H, W, C]`. Channels hold a block's positions outermost, or else innermost.
mlir::Value depthToSpace(GraphBuilder &g, mlir::Value x, int64_t block, bool isInnermost);
mlir::Value spaceToDepth(GraphBuilder &g, mlir::Value x, int64_t block, bool isInnermost);

/// Keeps what is on or below, or else on or above, a diagonal of the last two axes.
mlir::Value triangle(GraphBuilder &g, mlir::Value x, int64_t diagonal, bool isLower);
/// A float tensor with a new axis, which is 1 where the position equals the index.
mlir::Value oneHot(GraphBuilder &g, mlir::Value indices, int64_t depth, int64_t axis);
Tensor arange(DType type, int64_t count, double start, double step);

} // namespace qc::compose
