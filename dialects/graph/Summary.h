#pragma once

#include "dialects/graph/Graph.h"

namespace qc::graph {

/// On a conv: how many of the model's groups share each of its own, with zeros between them.
constexpr llvm::StringLiteral mergedGroupsAttribute = "graph.merged_groups";

/// One word for the work that a layer does, such as `depthwise`.
std::string layerKind(LayerOp layer);
/// One line, such as `conv 3x3 stride 2x2, int8[1, 96, 96, 3] -> int8[1, 48, 48, 8]`.
std::string layerSummary(LayerOp layer);
int64_t multiplyAccumulates(LayerOp layer);

} // namespace qc::graph
