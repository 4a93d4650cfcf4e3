#pragma once

#include "dialects/graph/Graph.h"

namespace qc::graph {

/// The values that a model's size may take.
struct SizeRange {
  int64_t least;
  int64_t bound;
};

/// Empty unless `value` is a model's size argument.
std::optional<SizeRange> rangeOfSize(mlir::Value value);

/// Whether a tensor is an output whose live elements lie side by side.
bool isPacked(mlir::Value tensor);
/// An output as it is before any packing.
inline mlir::Value unpacked(mlir::Value output) {
  return isPacked(output) ? output.getDefiningOp()->getOperand(0) : output;
}

/// Follows the model's size through the graph. Each tensor has a stride, as in `graph.sized`, for
/// each place where the size limits it. A reshape keeps them as they are.
class SizedStrides {
public:
  SizedStrides() = default;
  /// For every tensor of a finished function, in layers or not.
  explicit SizedStrides(mlir::func::FuncOp model);

  /// Works out the result's strides. Fails, and counts it all as live, if the op would mix live
  /// elements with others.
  mlir::LogicalResult visit(mlir::Operation *op);

  /// Null if every shape is fixed.
  mlir::Value size() const { return sizeValue; }
  int64_t bound() const { return sizeBound; }
  Shape of(mlir::Value tensor) const { return strides.lookup(tensor); }
  /// Those that lie wholly within one axis.
  Shape along(mlir::Value tensor, int64_t axis) const;
  /// `elements`, which `tensor` stands for, with zeros for those that are not live at this size.
  Tensor withOnlyLive(mlir::Value tensor, const Tensor &elements, int64_t size) const;

private:
  mlir::Value sizeValue;
  int64_t sizeBound = 1;
  llvm::DenseMap<mlir::Value, Shape> strides;
};

} // namespace qc::graph
