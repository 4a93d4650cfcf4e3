#include "compiler/import/aten/Node.h"

using mlir::Value;

namespace qc::aten {

Value Node::tensor(llvm::StringRef name) const {
  return find<int64_t>(name) || find<double>(name) ? g.real(number(name, 0)) : get<Value>(name);
}

bool Node::isReal(llvm::StringRef name) const {
  return find<double>(name) || (find<Value>(name) && isFloat(get<Value>(name)));
}

Value Node::tensorAs(llvm::StringRef name, DType type) const {
  if (find<Value>(name)) {
    Value x = get<Value>(name);
    if (dtypeOf(x) == type)
      return x;
    if (!isFloat(x) && (type == DType::F32 || type == DType::I32))
      return type == DType::F32 ? g.toFloat(x) : g.toWords(x);
    if (isBool(name) && !facts(type).isFloat())
      return g.rounded(x, type, 0, 1);
    if (!g.isKnown(x))
      fail("converting {} to {} is not supported", facts(dtypeOf(x)).name.data(),
           facts(type).name.data());
  }
  return g.constant(constant(name).mapped(type, [&](double value) {
    if (facts(type).isFloat())
      return value;
    if (!facts(type).holds(std::trunc(value)))
      fail("{} does not fit {}", value, facts(type).name.data());
    return std::trunc(value);
  }));
}

Tensor Node::constant(llvm::StringRef name) const {
  if (const auto *whole = find<int64_t>(name))
    return Tensor::scalar(DType::F64, static_cast<double>(*whole));
  if (const auto *real = find<double>(name))
    return Tensor::scalar(DType::F64, *real);
  return g.elementsOf(get<Value>(name), name);
}

int64_t Node::integer(llvm::StringRef name, std::optional<int64_t> otherwise) const {
  return otherwise && !has(name) ? *otherwise : get<int64_t>(name);
}

double Node::number(llvm::StringRef name, double otherwise) const {
  if (!has(name))
    return otherwise;
  Tensor elements = constant(name);
  if (elements.size() != 1)
    fail("its argument `{}` must be a single number", name);
  return elements[0];
}

Shape Node::integers(llvm::StringRef name) const {
  if (!has(name))
    return {};
  return find<int64_t>(name) ? Shape{integer(name)} : get<Shape>(name);
}

Shape Node::perAxis(llvm::StringRef name, int64_t count, llvm::ArrayRef<int64_t> otherwise) const {
  Shape values = integers(name);
  if (values.empty())
    values.assign(otherwise);
  if (values.size() == 1)
    values.resize(count, values.front());
  if (std::ssize(values) != count ||
      llvm::any_of(values, [](int64_t value) { return value < 0 || value > maxTensorElements; }))
    fail("its {} [{}] does not suit {} axes", name, fmt::join(values, ", "), count);
  return values;
}

std::string Node::text(llvm::StringRef name) const {
  return find<std::string>(name) ? get<std::string>(name) : "";
}

} // namespace qc::aten
