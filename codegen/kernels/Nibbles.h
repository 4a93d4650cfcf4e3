#pragma once

#include "codegen/kernels/KernelBuilder.h"

namespace qc::codegen {

inline bool fitNibbles(const Tensor &weights) {
  auto [least, greatest] = weights.range();
  return weights.type() == DType::I8 && -8 <= least && greatest <= 7;
}

/// The weights in the low nibbles of lanes that hold a byte each.
inline mlir::Value lowNibbles(KernelBuilder &b, mlir::Value pairs) {
  mlir::Value nibbles = mlir::arith::AndIOp::create(b, pairs, b.integer(15));
  return b.sub(nibbles, b.integer(8));
}

/// As `kernel.unpack_nibbles` reads them. There must be a multiple of `8 * lanes`.
inline Tensor toNibbles(const Tensor &weights, int64_t lanes) {
  int64_t vectorBytes = 4 * lanes;
  Tensor pairs(DType::I8, {weights.size() / 2});
  const char *from = weights.bytes().data();
  for (char *to = pairs.data(), *end = to + pairs.size(); to != end;
       to += vectorBytes, from += 2 * vectorBytes)
    for (int64_t i = 0; i < vectorBytes; ++i)
      to[i] = static_cast<char>(((from[i] + 8) & 15) | (from[i + vectorBytes] + 8) << 4);
  return pairs;
}

} // namespace qc::codegen
