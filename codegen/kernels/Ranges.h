#pragma once

#include "codegen/kernels/KernelBuilder.h"

// Quantizing at run time starts with the least and the greatest element of each token, or of the
// whole tensor. The layer that makes the tensor keeps these as it goes, a vector of each, and the
// reductions then read those vectors in place of the tensor.
namespace qc::codegen {

/// How many neighbouring elements each kept range covers; 0 if the tensor's layer keeps none.
int64_t rangeWidth(const Target &target, mlir::Value tensor);
/// Whether the reduction reads kept ranges.
bool readsRanges(const Target &target, graph::ReduceOp op);

/// The vector that holds one end of range `index`.
Pointer rangeEnd(KernelBuilder &b, mlir::Value tensor, graph::Reduction end, Index index);

} // namespace qc::codegen
