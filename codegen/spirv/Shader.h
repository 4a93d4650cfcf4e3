#pragma once

#include "dialects/kernel/Kernel.h"

namespace qc::shader {

/// What a shader may ask of the device; each has all that the one before it has.
enum class Tier : uint8_t { Plain, Dots, Matrices };
inline constexpr const char *tierNames[] = {"plain", "dots", "matrices"};

/// Where one of a kernel's pointers points.
struct Place {
  /// Negative for the model's size, which is a push constant.
  int64_t binding;
  int64_t byteOffset = 0;

  auto operator<=>(const Place &) const = default;
};

/// How a kernel meets its launch.
struct Interface {
  std::vector<Place> places;
  /// If not negative, the binding of the status: the shader does nothing after an error.
  int64_t guard = -1;

  auto operator<=>(const Interface &) const = default;
};

/// Whether the kernel's code for `tier` differs from that for the tier before it.
bool gainsFrom(mlir::func::FuncOp kernel, Tier tier);

/// The SPIR-V words of a compute shader whose entry point is `main`. Specialization constants 0 to
/// 2 are the rows, the columns and the depth of the device's cooperative matrices.
std::vector<uint32_t> translate(mlir::func::FuncOp kernel, const Interface &interface,
                                int64_t groupSize, Tier tier);

} // namespace qc::shader
