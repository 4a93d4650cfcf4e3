#pragma once

#include "compiler/import/GraphBuilder.h"

namespace qc {

/// A tensor as its file states it.
struct Declared {
  DType type = DType::F32;
  Shape shape = {};
  /// Its type is then uint8.
  bool isBool = false;
  /// The axes whose extent varies with the model's size.
  Shape sizedAxes = {};

  /// Inside the graph a bool is a float, 0 or 1, and an int64 has 32 bits.
  DType heldType() const { return isBool ? DType::F32 : type == DType::I64 ? DType::I32 : type; }
};

/// These convert between the caller's types and those inside the graph.
mlir::Value addInput(GraphBuilder &g, const Port &port, bool isBool);
mlir::Value addState(GraphBuilder &g, llvm::StringRef name, const Tensor &initial, bool isBool);
void addOutput(GraphBuilder &g, mlir::Value value, llvm::StringRef name, const Declared &declared,
               std::optional<Quantization> quantization = {});

/// An operator that the user supplies in C.
Values callUsersFunction(GraphBuilder &g, llvm::StringRef function, const Values &inputs,
                         llvm::ArrayRef<Declared> results);

/// Refuses a result that is not what the file says the node gives.
void checkDeclared(mlir::Value result, DType type, llvm::ArrayRef<int64_t> shape);

} // namespace qc
