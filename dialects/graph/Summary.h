#pragma once

#include "dialects/graph/Graph.h"

namespace qc::graph {

/// One word for the work that a layer does, such as `depthwise`.
std::string layerKind(LayerOp layer);
/// One line, such as `conv 3x3 stride 2x2, int8[1, 96, 96, 3] -> int8[1, 48, 48, 8]`.
std::string layerSummary(LayerOp layer);
int64_t multiplyAccumulates(LayerOp layer);

} // namespace qc::graph
