#include "compiler/interpreter/Evaluate.h"
#include "support/Error.h"

#include <llvm/Support/DynamicLibrary.h>

using namespace mlir;

namespace qc::interpreter {

Tensor evaluateCall(graph::CallOp op, ArrayRef<Tensor> operands) {
  using Function = void(const void *const *, void *const *, const int32_t *const *);
  void *loaded = llvm::sys::DynamicLibrary::SearchForAddressOfSymbol(op.getCallee().str());
  if (!loaded)
    fail("running the model needs your function {}; name its C file with --link", op.getCallee());
  Tensor result(dtypeOf(op), shapeOf(op));
  auto inputs = llvm::map_to_vector(
      operands, [](const Tensor &operand) -> const void * { return operand.bytes().data(); });
  auto outputs = llvm::map_to_vector(op.getOutputOffsets(), [&](int64_t offset) -> void * {
    return result.data() + offset * facts(result.type()).bytes;
  });
  std::vector<int32_t> table = op.getShapeTable();
  SmallVector<const int32_t *> shapes;
  for (size_t at = 0; at < table.size(); at += 1 + table[at])
    shapes.push_back(&table[at]);
  reinterpret_cast<Function *>(loaded)(inputs.data(), outputs.data(), shapes.data());
  return result;
}

} // namespace qc::interpreter
