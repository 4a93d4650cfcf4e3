#include "compiler/import/tflite/Operators.h"

#include "compiler/import/Stored.h"
#include "compiler/import/compose/Math.h"

using mlir::Value;

namespace qc::tflite {
namespace {

std::pair<float, float> rangeOf(Activation activation) {
  static const std::map<Activation, std::pair<float, float>> ranges = {
      {Activation::NONE, {-INFINITY, INFINITY}},
      {Activation::RELU, {0, INFINITY}},
      {Activation::RELU6, {0, 6}},
      {Activation::RELU_N1_TO_1, {-1, 1}}};
  if (!ranges.contains(activation))
    fail("the fused activation {} is not supported", EnumNameActivation(activation));
  return ranges.at(activation);
}

template <typename Number>
Tensor listed(const std::vector<Number> &numbers) {
  return Tensor::generate(DType::F64, {std::ssize(numbers)},
                          [&](int64_t i) { return static_cast<double>(numbers[i]); });
}

} // namespace

int64_t Node::tensorAt(llvm::ArrayRef<int64_t> list, size_t i) {
  if (i >= list.size() || list[i] < 0)
    fail("the file is damaged: the operator lacks an input or output");
  return list[i];
}

Value &Node::stateOf(const void *owner, int64_t number, llvm::StringRef name,
                     const Tensor &initial) const {
  Value &state = program.states[{owner, number}];
  if (!state)
    state = g.addState(name, initial);
  return g.states()[state];
}

Value &Node::state(int64_t number, const Tensor &initial) const {
  return stateOf(&entry, number, output().name(), initial);
}

Value &Node::variable(size_t i) const {
  Operand operand = input(i);
  Shape shape = operand.declared().shape;
  checkShape(shape);
  double zero = operand.type() == DType::I8 && operand.quantization() ? operand.zeroPoint() : 0;
  return stateOf(&tensors.entryOf(inputs[i]), 0, operand.name(),
                 Tensor::scalar(operand.type(), zero).broadcast(shape));
}

Value Node::value(size_t i) const {
  Value found =
      tensors.entryOf(tensorAt(inputs, i)).is_variable() ? variable(i) : tensors.valueOf(inputs[i]);
  if (!found)
    fail("\"{}\" has no elements", input(i).name());
  return found;
}

void Node::assign(size_t i, Value value) const {
  if (!tensors.entryOf(tensorAt(inputs, i)).is_variable())
    fail("its state, \"{}\", is not marked as a variable", input(i).name());
  Value next = g.reshape(value, shapeOf(variable(i)));
  variable(i) = next;
}

Values Node::values() const {
  return llvm::map_to_vector(llvm::seq(inputs.size()), [&](size_t i) { return value(i); });
}

Shape Node::integers(size_t i, llvm::StringRef what) const {
  return isEmpty(i) ? Shape() : toIntegers(constant(i, what), what);
}

int64_t Node::integer(size_t i, llvm::StringRef what) const {
  Shape all = integers(i, what);
  if (all.size() != 1)
    fail("the {} must be one number", what);
  return all[0];
}

Expr Node::centred(size_t i) const {
  Value x = value(i);
  return {g, input(i).isQuantized()
                 ? g.create<graph::WidenOp>(DType::I32, shapeOf(x), x, input(i).zeroPoint())
                 : x};
}

Expr Node::real(size_t i) const {
  Operand operand = input(i);
  Value x = value(i);
  if (!operand.isQuantized())
    return {g, x};
  if (const BlockEntry *blocks = operand.blocks())
    return {g, Blocks::along(g, x, -1, blocks->size())
                   .dequantize(tensors.elementsOf(blocks->scales(), "scales"),
                               blocks->zero_points() < 0
                                   ? noZeroPoint()
                                   : tensors.elementsOf(blocks->zero_points(), "zero points"))};
  Blocks parts = operand.quantization() ? Blocks::perTensor(g, x)
                                        : Blocks::perChannel(g, x, operand.channelAxis());
  return {g, parts.dequantize(listed(operand.scales()), listed(operand.zeroPoints()))};
}

Codes Node::codes(Activation activation) const {
  Operand result = output();
  Codes all = Codes::allOf(result.type());
  auto code = [&](float real) {
    double unclamped = std::isinf(real) ? real
                                        : std::round(real / result.scale()) +
                                              static_cast<double>(result.zeroPoint());
    return static_cast<int64_t>(
        std::clamp(unclamped, static_cast<double>(all.min), static_cast<double>(all.max)));
  };
  auto [min, max] = rangeOf(activation);
  return {all.type, code(min), code(max)};
}

Value Node::fromReal(Value x, Activation activation) const {
  if (!output().isQuantized())
    return convert(g, activate(x, activation), output().type());
  Codes range = codes(activation);
  if (facts(range.type).bytes > 2)
    fail("floats cannot be quantized to {}", facts(range.type).name.data());
  return g.quantize(x, range.type, factor(output().scale()),
                    Tensor::scalar(DType::I32, output().zeroPoint()), graph::Rounding::Away,
                    range.min, range.max);
}

Value Node::rescaled(Value x, const Rescaling &how, Activation activation) const {
  return rescale(g, x, how, codes(activation), output().zeroPoint());
}

Value Node::activate(Value x, Activation activation) const {
  if (!output().isQuantized())
    return g.clamp(x, rangeOf(activation).first, rangeOf(activation).second);
  Codes range = codes(activation);
  return g.clamp(x, static_cast<double>(range.min), static_cast<double>(range.max));
}

double Node::customOption(const char *name, std::optional<double> otherwise) const {
  llvm::StringRef stored = customOptions();
  // The reader needs them aligned.
  std::vector<uint8_t> bytes(stored.begin(), stored.end());
  if (!bytes.empty() && flexbuffers::VerifyBuffer(bytes.data(), bytes.size())) {
    flexbuffers::Reference option = flexbuffers::GetRoot(bytes).AsMap()[name];
    if ((option.IsNumeric() || option.IsBool()) && std::abs(option.AsDouble()) <= INT32_MAX)
      return option.AsDouble();
  }
  if (!otherwise)
    fail("its option {} is missing or damaged", name);
  return *otherwise;
}

int64_t Node::customInteger(const char *name, int64_t least, int64_t greatest) const {
  auto value = static_cast<int64_t>(customOption(name));
  if (value < least || value > greatest)
    fail("its option {} is {}, and must lie in {}..{}", name, value, least, greatest);
  return value;
}

const Table &operators() {
  static const Table table = {addProductOperators,    addWindowOperators,    addArithmeticOperators,
                              addActivationOperators, addReductionOperators, addShapeOperators,
                              addRecurrentOperators,  addControlOperators,   addDetectionOperators,
                              addSignalOperators,     addFilterBankOperators};
  return table;
}

} // namespace qc::tflite
