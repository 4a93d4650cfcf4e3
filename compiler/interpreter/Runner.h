#pragma once

#include "compiler/Model.h"
#include "compiler/interpreter/Interpreter.h"

namespace qc {

/// Interprets a model as its library runs it: tensors have each run's size, and state carries over.
class Runner {
public:
  /// `function` is the model's, in any phase on tensors.
  Runner(const Model &model, mlir::func::FuncOp function);

  Sample run(const Sample &inputs, Observer observer = nullptr);

private:
  const Model &model;
  mlir::func::FuncOp function;
  std::vector<Tensor> state;
};

/// `elements`, followed by zeros, as a tensor of `shape`.
Tensor withRoomFor(llvm::StringRef elements, DType type, llvm::ArrayRef<int64_t> shape);

} // namespace qc
