#pragma once

#include "codegen/kernels/KernelBuilder.h"
#include "codegen/kernels/WinogradPlan.h"

namespace qc::codegen {

// The kernel families. Each fills the builder's function with the layer's work, and returns a few
// words on its method for reports.

/// Picks the layer's family.
std::string buildKernel(KernelBuilder &b, graph::LayerOp layer);

std::string buildConv(KernelBuilder &b, graph::LayerOp layer, graph::ConvOp op);
std::string buildWinograd(KernelBuilder &b, graph::LayerOp layer, graph::ConvOp op,
                          const WinogradPlan &plan);
std::string buildResample(KernelBuilder &b, graph::LayerOp layer, graph::ResampleOp op);
std::string buildPosition(KernelBuilder &b, graph::LayerOp layer, graph::PositionOp op);
std::string buildEmbedding(KernelBuilder &b, graph::LayerOp layer, graph::EmbeddingOp op);
std::string buildMatmul(KernelBuilder &b, graph::LayerOp layer, graph::MatmulOp op);
std::string buildAttention(KernelBuilder &b, graph::LayerOp layer, graph::AttentionOp op);
std::string buildPool(KernelBuilder &b, graph::LayerOp layer, graph::PoolOp op);
std::string buildReduce(KernelBuilder &b, graph::LayerOp layer, graph::ReduceOp op);
/// For a reduction whose axes are the innermost.
std::string buildRowReduce(KernelBuilder &b, graph::LayerOp layer, graph::ReduceOp op);
std::string buildNormalize(KernelBuilder &b, graph::LayerOp layer, graph::NormalizeOp op);
std::string buildSoftmax(KernelBuilder &b, graph::LayerOp layer, graph::SoftmaxOp op);
std::string buildFixedSoftmax(KernelBuilder &b, graph::LayerOp layer, graph::FixedSoftmaxOp op);
/// For a layer with no anchor, or a view for one.
std::string buildMap(KernelBuilder &b, graph::LayerOp layer);
std::string buildTopK(KernelBuilder &b, graph::TopKOp op);
std::string buildSuppress(KernelBuilder &b, graph::SuppressOp op);
std::string buildUpdate(KernelBuilder &b, graph::UpdateOp op);
std::string buildCall(KernelBuilder &b, graph::CallOp op);
std::string buildCheck(KernelBuilder &b, graph::CheckOp op);
std::string buildExtend(KernelBuilder &b, graph::ExtendOp op);
std::string buildSized(KernelBuilder &b, graph::SizedOp op);
std::string buildCopy(KernelBuilder &b, mlir::Operation *movement);

} // namespace qc::codegen
