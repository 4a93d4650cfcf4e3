#pragma once

#include "codegen/kernels/Epilogue.h"

// Register tiles of float products whose right side is known only at run time, and so is read as it
// lies: one column to a lane.
namespace qc::codegen {

/// A matrix in memory, whose rows start `columns` apart.
struct Matrix {
  Pointer start;
  int64_t columns;
  /// If it holds bytes: one of each for a row, `step` apart.
  Pointer scales = {};
  Pointer zeroPoints = {};
  int64_t step = 1;

  struct Row {
    Pointer start;
    mlir::Value scale = {};
    mlir::Value zeroPoint = {};

    mlir::Value real(KernelBuilder &b, mlir::Value loaded) const {
      return scale ? b.mul(b.toFloat(b.sub(loaded, zeroPoint)), scale) : loaded;
    }
    mlir::Value load(KernelBuilder &b, Index column, int64_t count) const {
      return real(b, b.load(start + column, count));
    }
  };
  Row row(KernelBuilder &b, Index index, llvm::StringRef name) const;
};

/// The size of a tile, in a product that has `columns`.
int64_t tileRows(const Target &target, int64_t columns);
int64_t tileColumns(const Target &target, int64_t rows, int64_t columns);

enum class Sums : uint8_t { Exact, MayFuse };

/// The first `rows` of `lhs` times the first `count` columns of `rhs`, over `depth` terms.
llvm::SmallVector<Piece> multiplyTile(KernelBuilder &b, Matrix lhs, int64_t rows, Index depth,
                                      Matrix rhs, int64_t count, Sums kind);

} // namespace qc::codegen
