#include "compiler/import/aten/Operators.h"

namespace qc::aten {

const OperatorTable &OperatorTable::get() {
  static const OperatorTable table = [] {
    OperatorTable all;
    addElementwiseOperators(all);
    addIndexOperators(all);
    addMaskOperators(all);
    addQuantizationOperators(all);
    addTransformerOperators(all);
    addWindowOperators(all);
    addShapeOperators(all);
    return all;
  }();
  return table;
}

const Operator *OperatorTable::find(llvm::StringRef name) const {
  auto entry = operators.find(name);
  return entry == operators.end() ? nullptr : &entry->second;
}

} // namespace qc::aten
