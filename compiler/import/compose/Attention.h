#pragma once

#include "compiler/import/GraphBuilder.h"

namespace qc::compose {

/// All tensors are `[batch, heads, rows, columns]`, where the first two may broadcast.
struct Attention {
  mlir::Value queries = {};
  mlir::Value keys = {};
  mlir::Value values = {};
  double scale = 1;
  /// If not null, attention is causal: query `i` sees keys `0..firstPosition + i`.
  mlir::Value firstPosition = {};
  /// Added to the scores; or, if `maskIsBool`, 1 for each key that is seen. May be null.
  mlir::Value mask = {};
  bool maskIsBool = false;
};

/// Reads repeated heads in place, and spares the kernel the keys that the mask hides.
mlir::Value buildAttention(GraphBuilder &g, Attention attention);

/// A rotary embedding of `[..., position, head, depth]`, on neighbours or on the two halves. Each
/// table is `[..., position, angle]`, and may hold each angle twice.
mlir::Value rotate(GraphBuilder &g, mlir::Value x, mlir::Value cosines, mlir::Value sines,
                   bool isInterleaved);

} // namespace qc::compose
