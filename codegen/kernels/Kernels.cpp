#include "codegen/kernels/Kernels.h"

#include "codegen/kernels/gpu/Kernels.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

std::string buildKernel(KernelBuilder &b, LayerOp layer) {
  Operation *anchor = layer.getAnchor();
  if (!anchor || (isMovement(anchor) && anchor != layer.getRoot()))
    return buildMap(b, layer);
  bool onGpu = b.isGpu();
  return TypeSwitch<Operation *, std::string>(anchor)
      .Case([&](ConvOp op) {
        bool isTiled = isByte(op.getInput()) && op.getGroups() == 1;
        return (!onGpu    ? buildConv
                : isTiled ? gpu::buildTiledConv
                          : gpu::buildDirectConv)(b, layer, op);
      })
      .Case([&](AttentionOp op) {
        return (onGpu ? gpu::buildAttention : buildAttention)(b, layer, op);
      })
      .Case([&](UpdateOp op) { return (onGpu ? gpu::buildUpdate : buildUpdate)(b, op); })
      .Case([&](SizedOp op) { return (onGpu ? gpu::buildSized : buildSized)(b, op); })
      .Case([&](EmbeddingOp op) { return buildEmbedding(b, layer, op); })
      .Case([&](ResampleOp op) { return buildResample(b, layer, op); })
      .Case([&](PositionOp op) { return buildPosition(b, layer, op); })
      .Case([&](TopKOp op) { return (onGpu ? gpu::buildTopK : buildTopK)(b, op); })
      .Case([&](SuppressOp op) { return (onGpu ? gpu::buildSuppress : buildSuppress)(b, op); })
      .Case([&](MatmulOp op) { return buildMatmul(b, layer, op); })
      .Case([&](NormalizeOp op) { return buildNormalize(b, layer, op); })
      .Case([&](PoolOp op) { return buildPool(b, layer, op); })
      .Case([&](ReduceOp op) { return buildReduce(b, layer, op); })
      .Case([&](SoftmaxOp op) { return buildSoftmax(b, layer, op); })
      .Case([&](FixedSoftmaxOp op) { return buildFixedSoftmax(b, layer, op); })
      .Case([&](CheckOp op) { return buildCheck(b, op); })
      .Case([&](graph::CallOp op) { return buildCall(b, op); })
      .Case([&](ExtendOp op) { return buildExtend(b, op); })
      .Default(
          [&](Operation *movement) { return (onGpu ? gpu::buildCopy : buildCopy)(b, movement); });
}

} // namespace qc::codegen
