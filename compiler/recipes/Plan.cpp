// A tensor is quantized only where a kernel would store it anyway. What lies between a sum and the
// end of its layer stays in registers, and so is rounded once.

#include "compiler/recipes/Plan.h"

#include "dialects/graph/Sizes.h"
#include "passes/Passes.h"
#include "support/Error.h"

#include <mlir/IR/IRMapping.h>
#include <mlir/Pass/PassManager.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::recipes {
namespace {

StringRef kindOf(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return conv.isDepthwise() ? "depthwise" : rankOf(conv.getWeights()) == 2 ? "linear" : "conv";
  return isa<EmbeddingOp>(op) ? "embedding" : "other";
}

/// Whether it can work on codes, and keep their scale.
bool keepsScale(Operation *op) {
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<ReshapeOp, TransposeOp, SliceOp>([](auto) { return true; })
      .Case([](PadOp pad) { return pad.getValue() == 0; })
      .Case<PoolOp, ReduceOp>([](auto pool) { return pool.getKind() != Reduction::Sum; })
      .Default(false);
}

/// The ops that fuse-layers would put into one kernel.
struct Group {
  Operation *anchor = nullptr;
  Operation *root = nullptr;
  SmallVector<Operation *> members = {};
};

std::vector<Group> groupsOf(func::FuncOp function) {
  constexpr StringLiteral number = "number";
  OwningOpRef<func::FuncOp> copy = function.clone();
  std::vector<Operation *> originals;
  for (auto [original, op] : llvm::zip_equal(function.front(), copy->front())) {
    op.setAttr(number, Builder(&op).getI64IntegerAttr(std::ssize(originals)));
    originals.push_back(&original);
  }
  PassManager manager(function.getContext(), func::FuncOp::getOperationName());
  manager.addPass(createFuseLayers());
  if (failed(manager.run(*copy)))
    llvm::report_fatal_error("cannot fuse a float graph");
  auto originalOf = [&](Operation *op) {
    return op ? originals[op->getAttrOfType<IntegerAttr>(number).getInt()] : nullptr;
  };
  std::vector<Group> groups;
  for (LayerOp layer : copy->getOps<LayerOp>())
    groups.push_back({originalOf(layer.getAnchor()), originalOf(layer.getRoot()),
                      llvm::map_to_vector(layer.getBody()->without_terminator(),
                                          [&](Operation &op) { return originalOf(&op); })});
  return groups;
}

class Planner {
public:
  Planner(func::FuncOp function, const Recipe &recipe)
      : function(function), recipe(recipe), groups(groupsOf(function)) {
    for (const Group &group : groups) {
      // A norm, a softmax or an attention has no use for codes, and nor has what flows between
      // them.
      bool isFromSums = isa_and_present<ConvOp>(group.anchor);
      if (!group.anchor || isa<PoolOp, ReduceOp, ResampleOp>(group.anchor) ||
          isMovement(group.anchor))
        isFromSums = llvm::any_of(
            inputsOf(group), [&](Value input) { return fromSums.contains(skipReshapes(input)); });
      if (isFromSums)
        fromSums.insert(group.root->getResult(0));
    }
  }

  Plan make(bool quantizesOutputs) {
    checkOverrides();
    for (const Group &group : groups)
      addLayer(group);
    if (plan.layers.empty() && recipe.scheme.weightBits > 0)
      fail("the recipe finds no conv or linear layer with float weights; if the model is quantized "
           "already, leave out --recipe");
    for (Value output : outputsOf(function)) {
      Value result = unpacked(output);
      if (quantizesOutputs && isFloat(result) && fromSums.contains(skipReshapes(result)))
        request(result, recipe.scheme.staticBits(), nullptr, /*isEqualizable=*/false);
    }
    for (const Group &group : llvm::reverse(groups))
      requestInputs(group);
    return std::move(plan);
  }

private:
  static SmallVector<Value> inputsOf(const Group &group) {
    SmallVector<Value> inputs;
    for (Operation *member : group.members)
      for (Value operand : member->getOperands())
        if (isFloat(operand) && !isConstant(operand) &&
            !llvm::is_contained(group.members, operand.getDefiningOp()))
          inputs.push_back(operand);
    return inputs;
  }

  Scheme schemeOf(Operation *op) const {
    const Recipe::Override *own = recipe.overrideFor(nodeName(op), kindOf(op));
    return own ? own->scheme : recipe.scheme;
  }

  void checkOverrides() {
    for (const Recipe::Override &each : recipe.overrides)
      if (!each.name.empty() && llvm::none_of(function.front(), [&](Operation &op) {
            return !isa<ConstantOp>(op) && each.matches(nodeName(&op), kindOf(&op));
          }))
        fail("no layer matches \"{}\" in the recipe; `qcompile inspect` lists their names",
             each.name);
  }

  void addLayer(const Group &group) {
    Operation *op = group.anchor;
    if (!isa_and_present<ConvOp, EmbeddingOp>(op) || !isConstant(weightsOf(op)) ||
        !isFloat(weightsOf(op)))
      return;
    Scheme scheme = schemeOf(op);
    if (isa<EmbeddingOp>(op)) {
      // Small tables hold positions and masks, and no recipe is meant for those.
      constexpr int64_t leastTable = 1 << 16;
      const Recipe::Override *own = recipe.overrideFor(nodeName(op), kindOf(op));
      if (!own || (own->kind.empty() && (own->name.empty() || StringRef(own->name).contains('*'))))
        scheme = {.weightBits =
                      sizeOf(weightsOf(op)) < leastTable || scheme.weightBits % 16 == 0 ? 0 : 8};
      scheme.activations = Scheme::Activations::Float;
    }
    if (scheme.granularity == Scheme::Granularity::Group &&
        (rankOf(weightsOf(op)) > 2 || shapeOf(weightsOf(op)).back() % scheme.groupSize != 0))
      scheme.granularity = Scheme::Granularity::Channel;
    if (scheme.weightBits == 0)
      return;
    if (!constantOf(weightsOf(op)).all([](double weight) { return std::isfinite(weight); })) {
      if (isa<EmbeddingOp>(op))
        return;
      fail("the weights of \"{}\" hold NaN or an infinity", nodeName(op));
    }
    plan.layers[op] = {scheme, group.root->getResult(0)};
  }

  void requestInputs(const Group &group) {
    auto conv = dyn_cast_if_present<ConvOp>(group.anchor);
    if (conv && plan.layers.contains(conv))
      request(conv.getInput(), plan.layers[conv].scheme.staticBits(), conv);
    const auto *stored = plan.points.find(group.root->getResult(0));
    // The parts of a concat are rounded once, to its own scale.
    if (stored == plan.points.end() || isa_and_present<ConcatOp>(group.anchor))
      return;
    int bits = std::min(stored->second.bits, schemeOf(group.root).staticBits());
    for (Value input : inputsOf(group))
      if ((!conv || input != conv.getInput()) && fromSums.contains(skipReshapes(input)))
        request(input, bits, nullptr);
  }

  void request(Value value, int bits, ConvOp reader, bool isEqualizable = true) {
    if (bits == 0)
      return;
    for (Operation *op = nullptr; (op = value.getDefiningOp()) && keepsScale(op);
         value = op->getOperand(0))
      isEqualizable &= keepsChannels(op);
    Operation *source = value.getDefiningOp();
    Plan::Point &point = plan.points[value];
    point.bits = std::max(point.bits, bits);
    point.isEqualizable &= isEqualizable && source && !isMovement(source) &&
                           !isa<SizedOp>(source) && rankOf(value) > 0 &&
                           (!reader || reader.getWeights().hasOneUse());
    point.hasOtherReaders |= !reader;
    if (reader)
      point.readers.push_back(reader);
  }

  func::FuncOp function;
  const Recipe &recipe;
  std::vector<Group> groups;
  DenseSet<Value> fromSums;
  Plan plan;
};

} // namespace

bool keepsChannels(Operation *op) {
  if (!isa<PoolOp, ReduceOp>(op) && !keepsScale(op))
    return false;
  Value input = op->getOperand(0), result = op->getResult(0);
  if (rankOf(input) == 0 || rankOf(result) == 0 || shapeOf(input).back() != shapeOf(result).back())
    return false;
  std::optional<View> view = viewOf(op);
  return !view || view->strides.back() == 1;
}

Plan makePlan(func::FuncOp function, const Recipe &recipe, bool quantizesOutputs) {
  return Planner(function, recipe).make(quantizesOutputs);
}

} // namespace qc::recipes
