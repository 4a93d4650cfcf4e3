// A routine is its own definition, so the interpreter runs the same C as the libraries.

#include "compiler/interpreter/Evaluate.h"
#include "support/Error.h"

#include <llvm/Support/DynamicLibrary.h>

// clang-format off
#include "runtime-stub/routines/routine.h"
#include "runtime-stub/routines/filter_bank.h"
#include "runtime-stub/routines/fixed_point.h"
#include "runtime-stub/routines/fourier.h"
#include "runtime-stub/routines/ranking.h"
// clang-format on

using namespace mlir;

namespace qc::interpreter {
namespace {

using Function = decltype(&qc_top_k);

Function find(graph::CallOp op) {
#define QC_ENTRY(name)                                                                             \
  {                                                                                                \
    #name, name                                                                                    \
  }
  static const llvm::StringMap<Function> routines = {QC_ENTRY(qc_control_gain),
                                                     QC_ENTRY(qc_filter_bank),
                                                     QC_ENTRY(qc_filter_bank_log),
                                                     QC_ENTRY(qc_filter_bank_root),
                                                     QC_ENTRY(qc_inverse_real_transform),
                                                     QC_ENTRY(qc_log_of_sums),
                                                     QC_ENTRY(qc_over_root),
                                                     QC_ENTRY(qc_quotient),
                                                     QC_ENTRY(qc_real_transform),
                                                     QC_ENTRY(qc_scaled_quotient),
                                                     QC_ENTRY(qc_shares),
                                                     QC_ENTRY(qc_subtract_noise),
                                                     QC_ENTRY(qc_suppress),
                                                     QC_ENTRY(qc_top_k)};
#undef QC_ENTRY
  if (op.getFile())
    return routines.at(op.getCallee());
  void *loaded = llvm::sys::DynamicLibrary::SearchForAddressOfSymbol(op.getCallee().str());
  if (!loaded)
    fail("running the model needs your function {}; name its C file with --link", op.getCallee());
  return reinterpret_cast<Function>(loaded);
}

} // namespace

Tensor evaluateCall(graph::CallOp op, ArrayRef<Tensor> operands) {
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
  find(op)(inputs.data(), outputs.data(), shapes.data());
  return result;
}

} // namespace qc::interpreter
