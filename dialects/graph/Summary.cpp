#include "dialects/graph/Summary.h"

#include <fmt/format.h>
#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace qc::graph {
namespace {

std::string describe(const Window &window) {
  if (window.axes.empty())
    return "";
  auto join = [&](int64_t WindowAxis::*field) {
    return fmt::to_string(fmt::join(
        llvm::map_to_vector(window.axes, [&](const WindowAxis &axis) { return axis.*field; }),
        "x"));
  };
  std::string text = " " + join(&WindowAxis::size);
  if (window.rows().stride * window.columns().stride > 1)
    text += " stride " + join(&WindowAxis::stride);
  return text;
}

std::string opKind(Operation *op) {
  return TypeSwitch<Operation *, std::string>(op)
      .Case([](ConvOp conv) {
        if (conv.isDepthwise())
          return "depthwise";
        return conv.getWindow().axes.empty() ? "linear" : "conv";
      })
      .Case([](PoolOp pool) { return stringifyEnum(pool.getKind()).str() + "_pool"; })
      .Case<ReduceOp, UnaryOp, BinaryOp, SizedOp>(
          [](auto op) { return stringifyEnum(op.getKind()).str(); })
      .Case([](RequantizeOp op) { return op.getInputs().size() > 1 ? "add" : "requantize"; })
      .Default([](Operation *other) { return other->getName().stripDialect().str(); });
}

} // namespace

std::string layerKind(LayerOp layer) {
  if (Operation *anchor = layer.getAnchor();
      anchor && (!isMovement(anchor) || anchor == layer.getRoot()))
    return opKind(anchor);
  // The work is where tensors meet; the ops around that only change scales.
  for (Operation &op : layer.getBody()->without_terminator())
    if (isa<UnaryOp>(op) || llvm::count_if(op.getOperands(), std::not_fn(isConstant)) > 1)
      return opKind(&op);
  return opKind(layer.getRoot());
}

std::string layerSummary(LayerOp layer) {
  Operation *first = &layer.getBody()->front();
  std::string window = TypeSwitch<Operation *, std::string>(first)
                           .Case<ConvOp, PoolOp>([](auto op) { return describe(op.getWindow()); })
                           .Default(std::string());
  return fmt::format("{}{}, {} -> {}", layerKind(layer), window, qc::describe(first->getOperand(0)),
                     qc::describe(layer));
}

int64_t multiplyAccumulates(LayerOp layer) {
  if (!layer.getAnchor())
    return 0;
  return TypeSwitch<Operation *, int64_t>(layer.getAnchor())
      .Case([](ConvOp op) {
        auto merged = op->getAttrOfType<IntegerAttr>(mergedGroupsAttribute);
        return sizeOf(op) *
               (sizeOf(op.getWeights()) / shapeOf(op).back() / (merged ? merged.getInt() : 1));
      })
      .Case([](MatmulOp op) { return sizeOf(op) * shapeOf(op.getLhs()).back(); })
      .Case(
          [](AttentionOp op) { return (sizeOf(op.getQueries()) + sizeOf(op)) * op.getPositions(); })
      .Default(int64_t{0});
}

} // namespace qc::graph
