#include "compiler/import/aten/Operators.h"

namespace qc::aten {

const Table &operators() {
  static const Table table = {addQuantizationOperators, addProductOperators, addWindowOperators,
                              addElementwiseOperators,  addMaskOperators,    addReductionOperators,
                              addShapeOperators,        addIndexOperators,   addSequenceOperators,
                              addCadenceOperators,      addCortexOperators,  addVulkanOperators};
  return table;
}

Found findOperator(llvm::StringRef name) {
  const Table &table = operators();
  // Cadence has an alias of some operators for each type, as in `_asym8sxsym8s_asym8s`.
  if (name.starts_with("cadence.")) {
    name = name.split("_asym").first;
    name.consume_back("_dilated");
    name.consume_back("_depthwise");
  }
  bool isInPlace = !table.find(name) && name.consume_back("_"),
       copies = !table.find(name) && name.consume_back("_copy");
  return {table.find(name), name, isInPlace, copies};
}

} // namespace qc::aten
