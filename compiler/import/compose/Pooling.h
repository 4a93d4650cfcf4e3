#pragma once

#include "compiler/import/GraphBuilder.h"

// On `[batch..., spatial..., C]`.
namespace qc::compose {

/// Over 1 to 3 axes.
struct Pooling {
  Shape sizes;
  Sliding sliding;
  /// Adds a last window that hangs over the end. The overhang never counts towards an average.
  bool roundsUp = false;

  mlir::Value reduce(GraphBuilder &g, graph::Reduction kind, mlir::Value x) const;
  mlir::Value average(GraphBuilder &g, mlir::Value x, bool countsPadding) const;

private:
  graph::WindowAxis axisOf(mlir::Value x, size_t i) const;
};

/// Window `i` covers `floor(i * input / output)` up to `ceil((i + 1) * input / output)`. A sum
/// stands for the average.
mlir::Value adaptivePool(GraphBuilder &g, graph::Reduction kind, mlir::Value x,
                         llvm::ArrayRef<int64_t> outputs);

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

/// Resizes one axis. `sourceOf` gives each result's place among the inputs, whose edges repeat. For
/// `Nearest` it must be whole. `sharpness` is the coefficient of Keys' cubic.
mlir::Value resizeAxis(GraphBuilder &g, mlir::Value x, int64_t axis, int64_t count,
                       Interpolation kind, llvm::function_ref<double(int64_t)> sourceOf,
                       double sharpness = -0.75);

/// Samples `[N, C, H, W]` at `[N, rows, columns, 2]` points, whose x and y run from -1 to 1.
/// Outside lie zeros, or else the border.
mlir::Value sampleGrid(GraphBuilder &g, mlir::Value x, mlir::Value grid, Interpolation kind,
                       bool repeatsBorder, bool alignsCorners);

} // namespace qc::compose
