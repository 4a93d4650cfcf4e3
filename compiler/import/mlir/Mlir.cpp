#include "compiler/Diagnostics.h"
#include "compiler/import/Import.h"
#include "support/Text.h"

#include <mlir/Parser/Parser.h>

using namespace mlir;

namespace qc {
namespace {

/// Passes start from single ops, whatever phase the text was printed after.
void dissolveLayers(Block &body) {
  for (auto layer : llvm::make_early_inc_range(body.getOps<graph::LayerOp>())) {
    layer.replaceAllUsesWith(layer.getRoot());
    layer.getBody()->getTerminator()->erase();
    body.getOperations().splice(layer->getIterator(), layer.getBody()->getOperations());
    layer.erase();
  }
}

void checkTensors(ValueRange values) {
  for (Value value : values) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    if (!type || !toDType(type.getElementType()))
      fail("the function is not on tensors; only IR from before build-kernels can be compiled");
    checkShape(type.getShape());
  }
}

/// The size comes after the inputs and the state after that, as `Graph.h` describes them.
void checkSignature(func::FuncOp model) {
  SmallVector<graph::State> states = graph::statesOf(model);
  Value size = graph::sizeArgument(model);
  bool isRight = states.size() <= model.getNumResults();
  for (auto [state, argument] : llvm::zip(states, model.getArguments().take_back(states.size())))
    isRight = isRight && state.before == argument && holdsElements(state.initial) &&
              facts(dtypeOf(argument)).bytes <= 4 &&
              state.initial.getType() == argument.getType() &&
              state.after->get().getType() == argument.getType();
  if (!isRight)
    fail("each state must be one of the last arguments, and have a result and initial elements of "
         "its type");

  std::optional<graph::SizeRange> range = size ? graph::rangeOfSize(size) : std::nullopt;
  size_t sizedInputs = 0;
  auto checkAxis = [&](Value port, Attribute attribute) {
    auto axis = dyn_cast_if_present<IntegerAttr>(attribute);
    isRight &= !axis || (range && axis.getValue().ult(rankOf(port)) &&
                         shapeOf(port)[axis.getValue().getZExtValue()] == range->bound);
    return axis != nullptr;
  };
  for (auto [index, input] : llvm::enumerate(graph::inputsOf(model))) {
    sizedInputs += checkAxis(input, model.getArgAttr(index, graph::sizedAxisAttribute));
    isRight &= input != size;
  }
  for (auto [index, output] : llvm::enumerate(graph::outputsOf(model)))
    checkAxis(output, model.getResultAttr(index, graph::sizedAxisAttribute));
  if (!isRight || (size && (sizedInputs == 0 || rankOf(size) != 0 || dtypeOf(size) != DType::I32)))
    fail("the size must be an i32 after the inputs, and its bound the extent of each sized axis");
}

} // namespace

OwnedModule importMlir(MLIRContext &context, const Source &source) {
  Diagnostics diagnostics(&context);
  OwnedModule module = parseSourceString<ModuleOp>(withoutByteOrderMark(source.contents), &context);
  if (!module)
    throw Error(diagnostics.withLocations());
  func::FuncOp function = graph::modelFunction(*module);
  if (!function || !function.getBody().hasOneBlock())
    fail("there is no public function with a single block");
  checkTensors(function.getArguments());
  if (!llvm::hasSingleElement(*module->getBody()))
    fail("the module must hold the model's function and nothing else");
  checkSignature(function);
  dissolveLayers(function.front());
  function->removeAttr(graph::peakAttribute);
  for (Operation &op : function.front().without_terminator()) {
    if (!isa<graph::GraphDialect>(op.getDialect()))
      fail("{}: {} is not an op of the graph dialect", graph::nodeName(&op),
           op.getName().getStringRef());
    checkTensors(op.getResults());
  }
  return module;
}

} // namespace qc
