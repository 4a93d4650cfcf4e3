#include "compiler/import/aten/Node.h"

#include "compiler/import/compose/Math.h"

using mlir::Value;

namespace qc::aten {
namespace {

template <typename List>
Tensor listed(const List &numbers) {
  checkShape(std::ssize(numbers));
  return Tensor::generate(DType::F64, {std::ssize(numbers)},
                          [&](int64_t i) { return static_cast<double>(numbers[i]); });
}

} // namespace

Value Node::tensor(llvm::StringRef name) const {
  return find<int64_t>(name) || find<double>(name) ? g.real(number(name)) : get<Value>(name);
}

bool Node::isReal(llvm::StringRef name) const {
  return find<double>(name) || (find<Value>(name) && isFloat(get<Value>(name)));
}

Value Node::tensorAs(llvm::StringRef name, DType type) const {
  if (find<Value>(name)) {
    Value x = get<Value>(name);
    if (isBool(name) && !facts(type).isFloat())
      return g.rounded(x, type, 0, 1);
    return compose::convert(
        g, x, type == resultType() && call.result.type == DType::I64 ? DType::I64 : type);
  }
  double value = facts(type).isFloat() ? number(name) : std::trunc(number(name));
  if (!facts(type).isFloat() && !facts(type).holds(value))
    fail("{} does not fit {}", value, facts(type).name.data());
  return g.constant(Tensor::scalar(type, value));
}

compose::Expr Node::operand(llvm::StringRef name) const {
  bool isNarrow = facts(resultType()).bytes < 4;
  return {g, isNarrow ? tensorAs(name, DType::I32) : promoted(name)};
}

Value Node::result(Value computed) const {
  return facts(resultType()).bytes < 4 ? compose::convert(g, computed, resultType()) : computed;
}

Tensor Node::constant(llvm::StringRef name) const {
  if (const auto *whole = find<int64_t>(name))
    return Tensor::scalar(DType::F64, static_cast<double>(*whole));
  if (const auto *real = find<double>(name))
    return Tensor::scalar(DType::F64, *real);
  if (find<Shape>(name) || find<Reals>(name))
    return find<Shape>(name) ? listed(get<Shape>(name)) : listed(get<Reals>(name));
  return g.elementsOf(get<Value>(name), name);
}

int64_t Node::integer(llvm::StringRef name, std::optional<int64_t> otherwise) const {
  if (isComputed(name) && g.isKnown(tensor(name)) && !isReal(name))
    return static_cast<int64_t>(number(name));
  return otherwise && !has(name) ? *otherwise : get<int64_t>(name);
}

double Node::number(llvm::StringRef name, std::optional<double> otherwise) const {
  if (otherwise && !has(name))
    return *otherwise;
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
  // Cadence gives a 1-D conv two entries, of which the last counts.
  if (!values.empty() && (values.size() == 1 || count == 1))
    values.assign(count, values.back());
  if (std::ssize(values) != count ||
      llvm::any_of(values, [](int64_t value) { return value < 0 || value > maxTensorElements; }))
    fail("its {} [{}] does not suit {} axes", name, fmt::join(values, ", "), count);
  return values;
}

Sliding Node::sliding(llvm::ArrayRef<int64_t> sizes, llvm::ArrayRef<int64_t> defaultStrides) const {
  int64_t axes = std::ssize(sizes);
  Sliding sliding{perAxis("stride", axes, defaultStrides), perAxis("dilation", axes, 1), {}};
  std::string mode = text("padding");
  Shape amounts = mode.empty() ? perAxis("padding", axes, {0L}) : Shape(axes, 0);
  for (auto [size, dilation, amount] : llvm::zip_equal(sizes, sliding.dilations, amounts)) {
    int64_t total = mode == "same" ? (size - 1) * dilation : 2 * amount;
    sliding.padding.append({total / 2, total - total / 2});
  }
  return sliding;
}

std::string Node::text(llvm::StringRef name) const {
  return find<std::string>(name) ? get<std::string>(name) : "";
}

Values toOperands(GraphBuilder &g, const Argument &argument) {
  if (const auto *tensors = std::get_if<Values>(&argument))
    return llvm::filter_to_vector<6>(*tensors, [](Value tensor) { return tensor != nullptr; });
  if (const auto *tensor = std::get_if<Value>(&argument))
    return {*tensor};
  if (const auto *whole = std::get_if<int64_t>(&argument))
    return {g.integer(*whole)};
  if (const auto *real = std::get_if<double>(&argument))
    return {g.real(*real)};
  if (const auto *list = std::get_if<Shape>(&argument); list && !list->empty())
    return {g.integers(*list)};
  if (const auto *list = std::get_if<Reals>(&argument); list && !list->empty())
    return {g.constant(listed(*list).converted(DType::F32))};
  return {};
}

} // namespace qc::aten
