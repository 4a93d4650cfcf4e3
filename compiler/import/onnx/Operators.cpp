#include "compiler/import/onnx/Operators.h"

#include "compiler/import/Stored.h"
#include "support/Text.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::onnx {

Item Item::empty(Shape shape, Type type) {
  Item item(nullptr, type);
  item.stored = TensorProto{"", type, std::move(shape), ""};
  return item;
}

Type typeOf(DType type) {
  using enum Type;
  constexpr Type types[] = {Int8, Uint8, Int16, Uint16, Int32, Int64, Float, Double};
  return types[static_cast<size_t>(type)];
}

Item &Node::item(size_t i) const {
  if (i >= count() || !inputs[i])
    fail("it lacks input {}", i);
  return *inputs[i];
}

Shape Node::shape(size_t i) const {
  return item(i).stored ? item(i).stored->shape : Shape(shapeOf(item(i).value));
}

Value Node::value(size_t i) const {
  Item &input = item(i);
  if (!input.value) {
    Tensor elements = constant(i, "");
    input.value =
        g.constant(input.type == Type::Bool
                       ? elements.mapped(DType::F32, [](double byte) { return byte != 0; })
                       : elements);
  }
  return input.value;
}

Tensor Node::constant(size_t i, StringRef what) const {
  const Item &input = item(i);
  if (!input.stored)
    return g.elementsOf(input.value, what);
  return withContext("\"" + toPrintable(input.stored->name) + "\"",
                     [&] { return input.stored->elements(program.path); });
}

const Attribute *Node::attribute(StringRef name) const {
  auto found =
      llvm::find_if(proto.attributes, [&](const Attribute &each) { return each.name == name; });
  return found == proto.attributes.end() ? nullptr : &*found;
}

int64_t Node::integer(StringRef name, std::optional<int64_t> otherwise) const {
  if (!attribute(name) && !otherwise)
    fail("it lacks the attribute {}", name);
  // A writer may leave out a zero.
  Shape list = integers(name, {otherwise.value_or(0)});
  return list.empty() ? 0 : list[0];
}

double Node::real(StringRef name, double otherwise) const {
  const Attribute *found = attribute(name);
  return !found ? otherwise : found->reals.empty() ? 0 : found->reals[0];
}

StringRef Node::text(StringRef name, StringRef otherwise) const {
  return attribute(name) && !attribute(name)->texts.empty() ? attribute(name)->texts[0] : otherwise;
}

Shape Node::integers(StringRef name, Shape otherwise) const {
  if (!attribute(name))
    return otherwise;
  return Shape(llvm::map_range(attribute(name)->integers, [](int64_t number) {
    return std::clamp<int64_t>(number, INT32_MIN, INT32_MAX);
  }));
}

Shape Node::integers(size_t i, StringRef name) const {
  return has(i) ? toIntegers(constant(i, name), name) : integers(name);
}

double Node::real(size_t i, StringRef name, double otherwise) const {
  return has(i) ? constant(i, name)[0] : real(name, otherwise);
}

Items Node::call(StringRef name, Items arguments) const {
  auto pointers = llvm::map_range(arguments, [](Item &argument) {
    return argument.value || argument.stored ? &argument : nullptr;
  });
  return operators().find(name)->build(Node(*this, {pointers.begin(), pointers.end()}));
}

const Table &operators() {
  static const Table table = {addQuantizationOperators, addProductOperators,   addWindowOperators,
                              addElementwiseOperators,  addReductionOperators, addShapeOperators,
                              addSequenceOperators};
  return table;
}

} // namespace qc::onnx
