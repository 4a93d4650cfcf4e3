#pragma once

#include "codegen/targets/Target.h"
#include "dialects/graph/Graph.h"

namespace qc::codegen {

struct Estimate {
  double cycles = 0;
  int64_t scratchBytes = 0;
};

/// What a layer's kernel will cost, whole or a row at a time, without building it.
Estimate estimateKernel(const Target &target, graph::LayerOp layer, bool isStreamed);

} // namespace qc::codegen
