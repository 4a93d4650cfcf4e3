#include "compiler/recipes/Rewrite.h"

#include "compiler/import/Import.h"
#include "compiler/import/compose/Quantizers.h"
#include "support/Progress.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::recipes {
namespace {

class Rewriter {
public:
  Rewriter(const Model &model, const Plan &plan, const Calibration &calibration)
      : model(model), plan(plan), calibration(calibration), g(*model.function().getContext()) {}

  Quantized rewrite() {
    func::FuncOp function = model.function();
    for (Value tensor : llvm::make_first_range(plan.points))
      result.quantizers.try_emplace(tensor, chooseQuantizer(tensor, plan, calibration));
    if (model.sizeRange) {
      g.addSize(*model.sizeRange);
      copies[sizeArgument(function)] = {g.size()};
    }
    for (auto [port, input] : llvm::zip_equal(model.inputs, inputsOf(function))) {
      Value added = g.addInput(port);
      define(input, {port.sizedAxis ? added.getDefiningOp()->getOperand(0) : added});
    }
    SmallVector<State> states = statesOf(function);
    for (State state : states)
      define(state.before, {g.addState(nodeName(state.before.getLoc()), toTensor(state.initial))});

    Progress progress("rounding the weights");
    for (Operation &op : function.front().without_terminator()) {
      progress.update(result.weightNoise.size(), plan.layers.size());
      g.setNode(nodeName(&op));
      define(op.getResult(0), copy(&op));
    }
    for (auto [port, output] : llvm::zip_equal(model.outputs, outputsOf(function)))
      g.addOutput(real(unpacked(output)), port.name, port.quantization);
    for (auto [state, entry] : llvm::zip_equal(states, g.states()))
      entry.second = real(state.after->get());
    result.model = {g.finish(), model.fileName, model.hash, {}, {}, {}};
    readPorts(result.model);
    return std::move(result);
  }

private:
  /// The original's elements, each divided by its channel's factor if there are any.
  struct Copy {
    Value value;
    ArrayRef<float> factors = {};
  };

  Value perChannel(ArrayRef<float> factors, bool inverts) {
    return g.constant(Tensor::generate(DType::F32, {std::ssize(factors)}, [&](int64_t i) {
      return inverts ? 1 / factors[i] : factors[i];
    }));
  }

  Value real(const Copy &copy) {
    return copy.factors.empty() ? copy.value
                                : g.mul(copy.value, perChannel(copy.factors, /*inverts=*/false));
  }
  Value real(Value original) { return real(copies.at(original)); }

  Copy copy(Operation *op) {
    if (const auto *layer = plan.layers.find(op); layer != plan.layers.end())
      return {copyLayer(op, layer->second.scheme)};
    if (op->getNumOperands() == 1 && keepsChannels(op)) {
      Copy input = copies.at(op->getOperand(0));
      return {g.clone(op, input.value), input.factors};
    }
    return {g.clone(
        op, llvm::map_to_vector(op->getOperands(), [&](Value operand) { return real(operand); }))};
  }

  Value copyLayer(Operation *op, const Scheme &scheme) {
    auto conv = dyn_cast<ConvOp>(op);
    Value original = op->getOperand(0), stored = weightsOf(op);
    Copy input =
        scheme.staticBits() && stored.hasOneUse() ? copies.at(original) : Copy{real(original)};
    if (scheme.activations == Scheme::Activations::Dynamic)
      input.value =
          compose::throughBytes(g, input.value, rankOf(stored) - 1, /*isSymmetric=*/false);
    Usage usage{.factors = input.factors, .groups = conv ? conv.getGroups() : 1};
    // Weights that several layers share are rounded once, for no input in particular.
    if (conv && stored.hasOneUse() && calibration.tensors.contains(original)) {
      usage.statistics = &calibration.tensors.at(original);
      if (calibration.windows.contains(windowKeyOf(conv)))
        usage.moments = &calibration.windows.at(windowKeyOf(conv));
    }
    auto [entry, isNew] = weights.try_emplace(
        {stored.getAsOpaquePointer(), scheme.describe() + (usage.statistics ? "" : " alone")});
    auto &[rounded, dequantized] = entry->second;
    if (isNew) {
      rounded = roundWeights(constantOf(stored), scheme, usage);
      dequantized = dequantize(rounded, shapeOf(stored));
    }
    result.weightNoise[op] = rounded.noise;
    Value sums = g.clone(op, {input.value, dequantized});
    return rounded.bias ? g.add(sums, g.constant(*rounded.bias)) : sums;
  }

  Value dequantize(const RoundedWeights &rounded, ArrayRef<int64_t> shape) {
    if (rounded.scales.shape()[1] > 1)
      return g.reshape(
          g.dequantize(g.constant(rounded.codes), rounded.scales, compose::noZeroPoint()), shape);
    return compose::Blocks::perChannel(g, g.constant(rounded.codes.reshaped(shape)), 0)
        .dequantize(rounded.scales, compose::noZeroPoint());
  }

  void define(Value original, Copy copy) {
    auto found = result.quantizers.find(original);
    if (found == result.quantizers.end()) {
      result.counterparts[original] = copy.value;
      copies[original] = copy;
      return;
    }
    const Quantizer &quantizer = found->second;
    Value x = real(copy);
    if (!quantizer.factors.empty()) {
      // No channel's codes reach past the top of a ReLU6, so that need not be applied.
      auto relu = x.getDefiningOp<ClampOp>();
      bool isRelu = relu && relu.getMin() == 0;
      x = g.mul(isRelu ? relu.getInput() : x, perChannel(quantizer.factors, /*inverts=*/true));
      x = isRelu ? g.clamp(x, 0, infinity) : x;
    }
    Tensor scale = Tensor::scalar(DType::F64, static_cast<float>(quantizer.scale)),
           zeroPoint = Tensor::scalar(DType::I32, static_cast<double>(quantizer.zeroPoint));
    compose::Codes all = compose::Codes::allOf(quantizer.type);
    Value codes = result.counterparts[original] =
        g.quantize(x, all.type, scale, zeroPoint, Rounding::Even, all.min, all.max);
    copies[original] = {g.dequantize(codes, scale, zeroPoint), quantizer.factors};
  }

  const Model &model;
  const Plan &plan;
  const Calibration &calibration;
  GraphBuilder g;
  Quantized result;
  DenseMap<Value, Copy> copies;
  std::map<std::pair<void *, std::string>, std::pair<RoundedWeights, Value>> weights;
};

} // namespace

Quantized insertQuantizers(const Model &model, const Plan &plan, const Calibration &calibration) {
  return Rewriter(model, plan, calibration).rewrite();
}

} // namespace qc::recipes
