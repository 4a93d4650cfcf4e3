#include "compiler/recipes/Watcher.h"

#include "compiler/Pipeline.h"
#include "compiler/import/Import.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace qc::recipes {

Watcher::Watcher(const Model &model, ArrayRef<Value> tensors) : sized(model.function()) {
  IRMapping copies;
  copy.module = cast<ModuleOp>(model.module.get()->clone(copies));
  func::FuncOp function = copy.function();
  auto next = static_cast<unsigned>(model.outputs.size());
  for (Value tensor : tensors) {
    Value stored = graph::skipReshapes(tensor);
    if (!places.try_emplace(stored, next).second)
      continue;
    function.front().getTerminator()->insertOperands(next, copies.lookup(stored));
    (void)function.insertResult(next++, stored.getType(),
                                DictionaryAttr::get(function.getContext()));
  }
  readPorts(copy);
  runPhases(*copy.module, Phase::Import, Phase::Fuse, {});
  library.emplace(copy);
}

void Watcher::run(const Sample &sample) {
  results = library->run(sample);
  size = copy.sizeOfRun(sample);
}

Tensor Watcher::withZero(Value tensor, double zero) const {
  Tensor all = results[places.at(graph::skipReshapes(tensor))].reshaped(shapeOf(tensor));
  if (liveShare(tensor) == 1)
    return all;
  Tensor centred =
      sized.withOnlyLive(tensor, all.mapped(DType::F64, [&](double x) { return x - zero; }), size);
  return centred.mapped(all.type(), [&](double x) { return x + zero; });
}

double Watcher::liveShare(Value tensor) const {
  return std::pow(static_cast<double>(size) / static_cast<double>(sized.bound()),
                  sized.of(tensor).size());
}

} // namespace qc::recipes
