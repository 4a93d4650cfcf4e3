#pragma once

#include "compiler/import/GraphBuilder.h"

// Integers that are known only at run time: the model's size, and indices into tensors.
namespace qc::compose {

/// The largest magnitude of an int64 input. It leaves room to compute in 32 bits.
constexpr int64_t largestLongInteger = 1 << 24;

/// Integers as `i32`. The model returns an error if a live one is outside the range.
mlir::Value checked(GraphBuilder &g, mlir::Value x, int64_t min, int64_t max);
/// Likewise for a magnitude, unless none can pass it.
mlir::Value narrowed(GraphBuilder &g, mlir::Value x, int64_t limit = largestLongInteger);
/// `0, 1, ...` along one of `rank` axes.
mlir::Value positions(GraphBuilder &g, int64_t count, int64_t axis = 0, int64_t rank = 1);

/// A rank-0 `i32`.
mlir::Value functionOfSize(GraphBuilder &g, llvm::function_ref<int64_t(int64_t)> function);
/// The extent of an axis in this run, as a rank-0 `i32`.
mlir::Value liveExtent(GraphBuilder &g, mlir::Value x, int64_t axis);

using ShapeAtSize = llvm::function_ref<Shape(int64_t size)>;
/// The one axis of an input whose extent is the size, if any.
std::optional<int64_t> findSizedAxis(graph::SizeRange range, ShapeAtSize shapeAt);
/// `x`, live exactly where its source says that it has elements.
mlir::Value withSizedShape(GraphBuilder &g, mlir::Value x, ShapeAtSize shapeAt);

/// A position along an axis, which counts from the end if it is negative and no input decides it.
mlir::Value fromStart(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value position);
/// Likewise for any indices, which are then checked.
mlir::Value wrappedIndices(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value indices);
/// Indices into an axis of `x`, which make the model return an error if one is outside.
mlir::Value checkedIndices(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value indices);
/// NumPy's `x[:, ..., indices[0], indices[1], ...]`, from `axis` on. The indices must be in range.
mlir::Value gather(GraphBuilder &g, mlir::Value x, int64_t axis,
                   llvm::ArrayRef<mlir::Value> indices);
/// For each index, the element at its own position but for that axis. The indices must be in range.
mlir::Value gatherElements(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value indices);
/// Like `gather`, where `x` and the indices share their first `batchAxes`.
mlir::Value gatherInBatches(GraphBuilder &g, mlir::Value x, int64_t batchAxes, int64_t axis,
                            Values indices);
/// `x` with the slices that the indices name along its first axes replaced by `source`'s, in order,
/// or with those added. The indices must be in range.
mlir::Value scatterPoints(GraphBuilder &g, mlir::Value x, llvm::ArrayRef<mlir::Value> indices,
                          mlir::Value source, bool adds = false);
/// The reverse of `gatherElements`.
mlir::Value scatterElements(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value indices,
                            mlir::Value source, bool adds = false);
/// `x` with the slices that a list of indices names replaced by those of `source`.
mlir::Value scatter(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value indices,
                    mlir::Value source);
/// Likewise for a list that has an index for each slice that `source` has room for.
mlir::Value scatterSlices(GraphBuilder &g, mlir::Value x, int64_t axis, mlir::Value indices,
                          mlir::Value source);

} // namespace qc::compose
