#pragma once

#include "codegen/targets/Target.h"
#include "dialects/graph/Graph.h"

namespace qc::codegen {

/// How a 3x3 conv runs by Winograd's method. Each patch of outputs takes one product for each of
/// its inputs, where the direct method takes nine for each output.
struct WinogradPlan {
  /// Of a patch of outputs: 2 or 4.
  int64_t side;
  /// Rows of patches that are transformed together, and the patches in each.
  int64_t bandRows;
  int64_t rowPatches;
  /// A register tile.
  int64_t patches = 1;
  int64_t vectors = 1;
  double cycles = 0;
  int64_t scratchBytes = 0;

  int64_t inputSide() const { return side + 2; }
  int64_t bandPatches() const { return bandRows * rowPatches; }
};

/// Empty unless the method is exact for these weights, and clearly faster than the direct one.
std::optional<WinogradPlan> planWinograd(const Target &target, graph::ConvOp op);

} // namespace qc::codegen
