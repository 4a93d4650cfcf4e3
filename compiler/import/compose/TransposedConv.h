#pragma once

#include "compiler/import/GraphBuilder.h"

namespace qc::compose {

/// A transposed conv as an ordinary one, which has a set of filters for each position within the
/// strides, and a shuffle of its result. No product is spent on the gaps between inputs.
class TransposedConv {
public:
  /// The weights are `[N, spatial..., C / groups]`. The padding is cropped from the result, and
  /// `extra` is added to the end of each axis.
  TransposedConv(GraphBuilder &g, mlir::Value x, mlir::Value weights, const Sliding &transposed,
                 llvm::ArrayRef<int64_t> extra, int64_t groups);

  /// For the ordinary conv. Dequantized weights stay so.
  mlir::Value weights() const;
  const Sliding &sliding() const { return ordinary; }
  /// From one value for each of the `N` filters, or a single one.
  Tensor perFilter(const Tensor &values) const;
  /// The transposed conv's result, from the ordinary one's.
  mlir::Value shuffled(mlir::Value sums) const;
  /// All of these, in float. The bias may be null.
  mlir::Value build(mlir::Value x, mlir::Value bias) const;

private:
  Tensor rearranged(const Tensor &values) const;
  int64_t originalFilter(int64_t filter) const;

  GraphBuilder &g;
  mlir::Value original;
  Sliding transposed;
  Shape outputs;
  int64_t groups;
  int64_t filters;
  Sliding ordinary;
  Shape taps;
  Shape crops;
};

/// PyTorch's and ONNX's `[C, N / groups, spatial...]` as `[N, spatial..., C / groups]`.
mlir::Value filtersFirst(GraphBuilder &g, mlir::Value weights, int64_t groups);

} // namespace qc::compose
