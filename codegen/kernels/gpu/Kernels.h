#pragma once

#include "codegen/kernels/KernelBuilder.h"

// The families whose schedule on a GPU has nothing in common with that on a CPU. The others, and
// all epilogues, are shared.
namespace qc::codegen::gpu {

/// For bytes, in one group.
std::string buildTiledConv(KernelBuilder &b, graph::LayerOp layer, graph::ConvOp op);
/// For any other conv.
std::string buildDirectConv(KernelBuilder &b, graph::LayerOp layer, graph::ConvOp op);
std::string buildAttention(KernelBuilder &b, graph::LayerOp layer, graph::AttentionOp op);
std::string buildTopK(KernelBuilder &b, graph::TopKOp op);
std::string buildSuppress(KernelBuilder &b, graph::SuppressOp op);
std::string buildUpdate(KernelBuilder &b, graph::UpdateOp op);
std::string buildSized(KernelBuilder &b, graph::SizedOp op);
std::string buildCopy(KernelBuilder &b, mlir::Operation *movement);

/// Where one tap of one output pixel's window lies.
struct Tap {
  /// Among the input's pixels; 0 for padding.
  Index pixel;
  /// Null if no tap is padding.
  mlir::Value isInside;

  Tap(KernelBuilder &b, const graph::Window &window, Index outputPixel, Index row, Index column);
  mlir::Value valueOr(KernelBuilder &b, mlir::Value value, mlir::Value padding) const {
    return isInside ? b.choose(isInside, value, padding) : value;
  }
};

} // namespace qc::codegen::gpu
