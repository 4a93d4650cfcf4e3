#pragma once

#include "codegen/kernels/KernelBuilder.h"

namespace qc::codegen {

/// One vector of an elementwise result. An integer result is `clamp(lanes + zeroPoint, min, max)`
/// with that last step still owed, since a narrowing store does it for several vectors at once.
struct Lanes {
  mlir::Value lanes;
  int64_t zeroPoint = 0;
  int64_t min = INT32_MIN;
  int64_t max = INT32_MAX;

  /// The finished values.
  mlir::Value settle(KernelBuilder &b) const;
  /// The bytes that lie as far above the lowest of another type.
  Lanes asBytes(DType from, DType to) const;
};

/// Where the arithmetic of one vector gets its operands.
class Operands {
public:
  virtual ~Operands() = default;
  /// A tensor of the graph.
  virtual mlir::Value get(mlir::Value tensor, llvm::StringRef name) = 0;
  /// A constant that `op` needs in another form than the graph has it. `make` runs once.
  virtual mlir::Value derived(mlir::Operation *op, llvm::StringRef name,
                              llvm::function_ref<Tensor()> make) = 0;
  /// `find(tensor)`, which runs once.
  virtual double bound(mlir::Value tensor, llvm::function_ref<double(mlir::Value)> find) = 0;
  /// Like `derived`, a constant that `op` indexes by itself.
  virtual Pointer table(mlir::Operation *op, llvm::function_ref<Tensor()> make) = 0;
};

/// An elementwise op of the graph, on one vector.
Lanes buildArithmetic(KernelBuilder &b, mlir::Operation *op, Operands &operands);

/// Kernels index by a byte's bits, which puts the negative half of int8 last.
Tensor tableByBits(graph::LookupOp op, DType index);

/// `value / 2^bits` with ties rounded up, for `bits >= 1`. Unlike adding half first, it cannot
/// wrap.
mlir::Value roundedShift(KernelBuilder &b, mlir::Value value, mlir::Value bitsLessOne,
                         mlir::Value one);

} // namespace qc::codegen
