#include "codegen/kernels/Kernels.h"

using namespace mlir;

namespace qc::codegen {

std::string buildCall(KernelBuilder &b, graph::CallOp op) {
  std::vector<int32_t> table = op.getShapeTable();
  b.forWork("call", 1, [&](Index) {
    Values inputs, outputs, shapes;
    for (Value input : op.getInputs())
      inputs.push_back(b.input(input).materialize());
    for (int64_t offset : op.getOutputOffsets())
      outputs.push_back((b.output() + offset).materialize());
    Pointer all = b.constant(
        Tensor::generate(DType::I32, {std::ssize(table)}, [&](int64_t i) { return table[i]; }),
        "shapes");
    for (int64_t at = 0; at < std::ssize(table); at += 1 + table[at])
      shapes.push_back((all + at).materialize());
    kernel::CallOp::create(b, inputs, outputs, shapes, op.getCallee());
  });
  return op.getCallee().str();
}

} // namespace qc::codegen
