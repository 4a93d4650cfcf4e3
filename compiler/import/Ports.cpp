#include "compiler/import/Ports.h"

#include "compiler/import/compose/Indexing.h"

using mlir::Value;

namespace qc {

Value addInput(GraphBuilder &g, const Port &port, bool isBool) {
  if (port.type == DType::F64)
    fail("it is {}; inputs and outputs are float32 or integers", port.describe());
  Value input = g.addInput(port);
  return isBool                    ? g.isNotZero(input)
         : port.type == DType::I64 ? compose::narrowed(g, input)
                                   : input;
}

Value addState(GraphBuilder &g, llvm::StringRef name, const Tensor &initial, bool isBool) {
  Value state = g.addState(name, isBool ? initial.converted(DType::F32) : initial);
  return g.states()[state] = initial.type() == DType::I64 ? compose::narrowed(g, state) : state;
}

void addOutput(GraphBuilder &g, Value value, llvm::StringRef name, const Declared &declared,
               std::optional<Quantization> quantization) {
  if (declared.isBool)
    value = g.rounded(value, DType::U8, 0, 1);
  else if (declared.type == DType::I64)
    value = g.create<graph::ExtendOp>(DType::I64, shapeOf(value), g.toWords(value));
  checkDeclared(value, declared.type, declared.shape);
  g.addOutput(value, name, quantization);
}

Values callUsersFunction(GraphBuilder &g, llvm::StringRef function, const Values &inputs,
                         llvm::ArrayRef<Declared> results) {
  auto types =
      llvm::map_to_vector(results, [](const Declared &result) { return result.heldType(); });
  if (types.empty() || !llvm::all_equal(types))
    fail("an operator in C needs one or more results of the same type");
  return g.call(function, inputs, types[0],
                llvm::map_to_vector(results, [](const Declared &result) { return result.shape; }));
}

void checkDeclared(mlir::Value result, DType type, llvm::ArrayRef<int64_t> shape) {
  if (dtypeOf(result) != type || shapeOf(result) != shape)
    fail("the file says that it gives {}, but its operands give {}", describe(type, shape),
         describe(result));
}

} // namespace qc
