#pragma once

#include <llvm/ADT/ArrayRef.h>

#include <array>
#include <cstdint>
#include <optional>

namespace qc {

/// `(factors[0] * i + factors[1] * j + offset) >> bits`, for the place `256 * i + j` in a table.
struct LinearForm {
  std::array<int64_t, 2> factors;
  int64_t offset;
  int bits;
};

/// One near these slopes that, clamped, gives every entry and cannot overflow 32 bits.
std::optional<LinearForm> findLinearForm(llvm::ArrayRef<int16_t> table,
                                         std::array<double, 2> slopes, int bits, int64_t min,
                                         int64_t max);

} // namespace qc
