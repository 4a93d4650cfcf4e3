#pragma once

#include "codegen/targets/Target.h"
#include "dialects/graph/Sizes.h"

namespace qc::codegen {

struct Estimate {
  double cycles = 0;
  int64_t scratchBytes = 0;
};

/// What a layer's kernel will cost, whole or a row at a time, without building it.
Estimate estimateKernel(const Target &target, graph::LayerOp layer, bool isStreamed);

/// The least size of a run in which the layer is worth sharing among threads. It is 1 for always,
/// also in a model with fixed shapes, and 0 for never.
int64_t leastSizeForThreads(const Target &target, graph::LayerOp layer,
                            const graph::SizedStrides &sized);

} // namespace qc::codegen
