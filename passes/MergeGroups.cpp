#include "dialects/graph/Summary.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_MERGEGROUPS
#include "passes/Passes.h.inc"

namespace {

/// Each filter reads the channels of `merged` groups, and has zeros for all but its own.
Tensor withZeros(const Tensor &weights, int64_t groupFilters, int64_t merged) {
  Shape shape(weights.shape());
  int64_t depth = std::exchange(shape.back(), shape.back() * merged),
          length = elementCount(shape) / shape.front();
  return Tensor::generate(weights.type(), shape, [&](int64_t i) {
    bool isOwn = i / depth % merged == i / length / groupFilters % merged;
    return isOwn ? weights[i / shape.back() * depth + i % depth] : 0;
  });
}

struct MergeGroups : impl::MergeGroupsBase<MergeGroups> {
  using Base::Base;

  void merge(ConvOp conv) {
    // In floats, a zero weight would turn an infinite input into NaN.
    if (conv.isDepthwise() || isFloat(conv) || !isConstant(conv.getWeights()))
      return;
    int64_t groups = conv.getGroups(), filters = shapeOf(conv).back() / groups,
            merged = std::max<int64_t>(lanes / filters, 1);
    while (groups % merged != 0)
      --merged;
    if (merged == 1 || sizeOf(conv.getWeights()) * merged > maxTensorElements)
      return;
    OpBuilder builder(conv.getWeights().getDefiningOp());
    conv.getWeightsMutable().set(makeConstant(
        builder, conv.getLoc(), withZeros(constantOf(conv.getWeights()), filters, merged)));
    conv.setGroups(groups / merged);
    conv->setAttr(mergedGroupsAttribute, builder.getI64IntegerAttr(merged));
  }

  void runOnOperation() override {
    getOperation().walk([&](ConvOp conv) { merge(conv); });
    eraseDeadOps(getOperation());
  }
};

} // namespace
} // namespace qc
