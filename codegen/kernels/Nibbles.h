#pragma once

#include "support/Tensor.h"

namespace qc::codegen {

inline bool fitNibbles(const Tensor &weights) {
  return weights.type() == DType::I8 &&
         weights.all([](double weight) { return -8 <= weight && weight <= 7; });
}

/// As `kernel.unpack_nibbles` reads them. There must be a multiple of `8 * lanes`.
inline Tensor toNibbles(const Tensor &weights, int64_t lanes) {
  int64_t vectorBytes = 4 * lanes;
  return Tensor::generate(DType::I8, {weights.size() / 2}, [&](int64_t i) {
    int64_t low = 2 * i - i % vectorBytes;
    return static_cast<int8_t>(
        static_cast<int>(weights[low] + 8 + 16 * (weights[low + vectorBytes] + 8)));
  });
}

} // namespace qc::codegen
