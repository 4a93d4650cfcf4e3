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

} // namespace

OwnedModule importMlir(MLIRContext &context, StringRef contents) {
  Diagnostics diagnostics(&context);
  OwnedModule module = parseSourceString<ModuleOp>(withoutByteOrderMark(contents), &context);
  if (!module)
    throw Error(diagnostics.withLocations());
  func::FuncOp function = graph::modelFunction(*module);
  if (!function || !function.getBody().hasOneBlock())
    fail("there is no public function with a single block");
  checkTensors(function.getArguments());
  if (!llvm::hasSingleElement(*module->getBody()))
    fail("the module must hold the model's function and nothing else");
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
