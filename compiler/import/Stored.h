#pragma once

#include "support/Tensor.h"

// Tensors as model files store them.
namespace qc {

/// Fields of 2, 4 or 8 bits, lowest first, as int8 if they are signed and else as uint8.
Tensor unpackBits(llvm::StringRef bytes, llvm::ArrayRef<int64_t> shape, int bits, bool isSigned);
/// A matrix of bytes as wider rows of int8, where each field holds its value plus half its range.
Tensor unpackOffset(const Tensor &rows, int bits, bool isHighFirst);
/// From float16, or from bfloat16.
Tensor widenHalves(llvm::StringRef bytes, llvm::ArrayRef<int64_t> shape, bool isBrain);
/// A copy, which fails unless there are exactly enough bytes.
Tensor tensorFrom(llvm::StringRef bytes, DType type, llvm::ArrayRef<int64_t> shape);
/// Saturated to 32 bits, since formats write the largest int64 for "to the end".
Shape toIntegers(const Tensor &values, llvm::StringRef what);

} // namespace qc
