#include "compiler/import/tflite/Operators.h"

namespace qc::tflite {

int64_t Node::tensorAt(llvm::ArrayRef<int64_t> list, size_t i) {
  if (i >= list.size() || list[i] < 0)
    fail("the file is damaged: the operator lacks an input or output");
  return list[i];
}

Shape Node::integers(size_t i, llvm::StringRef what) const {
  Tensor elements = g.elementsOf(value(i), what);
  if (elements.type() != DType::I32)
    fail("the {} must be int32 or int64", what);
  Shape values;
  for (int64_t k = 0; k < elements.size(); ++k)
    values.push_back(static_cast<int64_t>(elements[k]));
  return values;
}

bool Node::isInt8(size_t count) const {
  DType type = output().type();
  llvm::SmallVector<llvm::StringRef> found;
  bool uniform = type == DType::I8 || type == DType::F32;
  for (size_t i = 0; i < count; ++i) {
    found.push_back(facts(input(i).type()).name);
    uniform &= input(i).type() == type;
  }
  if (!uniform)
    fail("it takes {} to {}, and only all int8 or all float32 is supported",
         fmt::join(found, " and "), facts(type).name.data());
  return type == DType::I8;
}

const OperatorTable &OperatorTable::get() {
  static const OperatorTable table = [] {
    OperatorTable all;
    addElementwiseOperators(all);
    addWindowOperators(all);
    addShapeOperators(all);
    return all;
  }();
  return table;
}

const OperatorTable::Build *OperatorTable::find(Builtin code) const {
  auto entry = operators.find(code);
  return entry == operators.end() ? nullptr : &entry->second;
}

} // namespace qc::tflite
