#include "passes/LayerUses.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

LayerUses::LayerUses(func::FuncOp function, bool inputsInArena) {
  auto add = [&](Value value, int64_t bytes, int64_t producer) {
    indices[value] = std::ssize(buffers);
    buffers.push_back({value, bytes, producer});
  };
  llvm::append_range(layers, function.getOps<LayerOp>());
  for (LayerOp layer : layers)
    add(layer, bytesOf(layer), std::ssize(buffers));
  size_t inputs = inputsInArena ? inputsOf(function).size() : 0;
  for (BlockArgument argument : function.getArguments())
    add(argument, argument.getArgNumber() < inputs ? bytesOf(argument) : 0, -1);
  for (Value output : function.front().getTerminator()->getOperands()) {
    buffers[bufferOf(output)].bytes = 0;
    buffers[bufferOf(output)].isOutput = true;
  }
  for (LayerOp layer : layers) {
    Shape &own = reads.emplace_back();
    for (Value input : inputsOf(layer))
      if (int64_t buffer = bufferOf(input); !llvm::is_contained(own, buffer)) {
        own.push_back(buffer);
        buffers[buffer].readers.push_back(std::ssize(reads) - 1);
      }
  }
}

} // namespace qc
