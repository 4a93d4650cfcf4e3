#include "compiler/interpreter/Runner.h"

namespace qc {

Tensor withRoomFor(llvm::StringRef elements, DType type, llvm::ArrayRef<int64_t> shape) {
  Tensor tensor(type, shape);
  llvm::copy(elements.take_front(tensor.bytes().size()), tensor.data());
  return tensor;
}

Runner::Runner(const Model &model, mlir::func::FuncOp function) : model(model), function(function) {
  for (graph::State each : graph::statesOf(function))
    state.push_back(toTensor(each.initial));
}

Sample Runner::run(const Sample &inputs, Observer observer) {
  int64_t size = model.sizeOfRun(inputs);
  std::vector<Tensor> arguments;
  for (auto [port, tensor] : llvm::zip_equal(model.inputs, inputs))
    arguments.push_back(withRoomFor(tensor.bytes(), port.type, port.shape));
  if (model.sizeRange)
    arguments.push_back(Tensor::scalar(DType::I32, static_cast<double>(size)));
  llvm::append_range(arguments, state);

  Sample results = interpret(function, arguments, observer);
  state.assign(results.begin() + std::ssize(model.outputs), results.end());
  results.resize(model.outputs.size());
  for (auto [port, tensor] : llvm::zip_equal(model.outputs, results))
    tensor = tensor.viewed(port.type, port.atSize(size).shape);
  return results;
}

} // namespace qc
