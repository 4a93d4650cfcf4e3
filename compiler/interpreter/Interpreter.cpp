#include "compiler/interpreter/Interpreter.h"

#include "compiler/interpreter/Evaluate.h"

using namespace mlir;

namespace qc {
namespace {

/// The tensors that some op has yet to read.
class LiveValues {
public:
  void define(Value value, const Tensor &tensor) { live[value] = {tensor, value.getNumUses()}; }

  std::vector<Tensor> consume(ValueRange values) {
    std::vector<Tensor> tensors;
    for (Value value : values) {
      auto &[tensor, usesLeft] = live[value];
      tensors.push_back(tensor);
      if (--usesLeft == 0)
        live.erase(value);
    }
    return tensors;
  }

private:
  DenseMap<Value, std::pair<Tensor, unsigned>> live;
};

std::vector<Tensor> runBlock(Block &block, LiveValues &values, Observer observer) {
  for (Operation &op : block.without_terminator()) {
    auto layer = dyn_cast<graph::LayerOp>(op);
    Tensor result = layer ? runBlock(*layer.getBody(), values, nullptr).front()
                          : evaluate(&op, values.consume(op.getOperands()));
    if (observer)
      observer(&op, result);
    values.define(op.getResult(0), result);
  }
  return values.consume(block.getTerminator()->getOperands());
}

} // namespace

Tensor evaluate(Operation *op, ArrayRef<Tensor> operands) {
  if (auto constant = dyn_cast<graph::ConstantOp>(op))
    return toTensor(constant.getValue());
  if (graph::isElementwise(op))
    return interpreter::evaluateElementwise(op, operands);
  if (auto call = dyn_cast<graph::CallOp>(op))
    return interpreter::evaluateCall(call, operands);
  if (isa<graph::TopKOp, graph::SuppressOp>(op))
    return interpreter::evaluateRanking(op, operands);
  if (graph::isMovement(op) ||
      isa<graph::UpdateOp, graph::CheckOp, graph::ExtendOp, graph::SizedOp>(op))
    return interpreter::evaluateMovement(op, operands);
  return interpreter::evaluateReduction(op, operands);
}

std::vector<Tensor> interpret(func::FuncOp function, ArrayRef<Tensor> inputs, Observer observer) {
  LiveValues values;
  for (auto [argument, input] : llvm::zip_equal(function.getArguments(), inputs))
    values.define(argument, input);
  return runBlock(function.front(), values, observer);
}

} // namespace qc
