#include "compiler/import/tflite/Tensors.h"

#include <cstring>

namespace qc::tflite {

DType Operand::type() const {
  static const std::map<TensorType, DType> known = {
      {TensorType::FLOAT32, DType::F32}, {TensorType::INT8, DType::I8},
      {TensorType::UINT8, DType::U8},    {TensorType::INT16, DType::I16},
      {TensorType::INT32, DType::I32},   {TensorType::INT64, DType::I64}};
  if (!known.contains(entry->type()))
    fail("tensors of type {} are not supported",
         llvm::StringRef(EnumNameTensorType(entry->type())).lower());
  return known.at(entry->type());
}

Shape Operand::shape() const {
  Shape shape = toIntegers(entry->shape());
  checkShape(shape);
  return shape;
}

std::vector<float> Operand::scales() const {
  const QuantizationEntry *parameters = entry->quantization();
  if (parameters && parameters->details_kind() != 0)
    fail("\"{}\" is quantized in blocks or by a custom scheme, which is not supported", name());
  if (!parameters || !parameters->scale())
    return {};
  return {parameters->scale()->begin(), parameters->scale()->end()};
}

std::vector<int64_t> Operand::zeroPoints() const {
  const QuantizationEntry *parameters = entry->quantization();
  if (!parameters || !parameters->zero_point() || parameters->zero_point()->size() == 0)
    return {0};
  // Converters align this list to 4 bytes only.
  std::vector<int64_t> values(parameters->zero_point()->size());
  std::memcpy(values.data(), parameters->zero_point()->Data(), values.size() * sizeof(int64_t));
  return values;
}

std::optional<Quantization> Operand::quantization() const {
  std::vector<float> all = scales();
  if (isFloat() || all.size() != 1)
    return std::nullopt;
  if (all[0] <= 0 || !std::isnormal(all[0]))
    fail("the scale of \"{}\" is {}; it must be positive and finite", name(), all[0]);
  int64_t zeroPoint = zeroPoints()[0];
  if (!facts(type()).holds(static_cast<double>(zeroPoint)))
    fail("the zero point of \"{}\" is {}, which does not fit {}", name(), zeroPoint,
         facts(type()).name.data());
  return Quantization{all[0], zeroPoint};
}

Quantization Operand::perTensor() const {
  if (std::optional<Quantization> single = quantization())
    return *single;
  fail("\"{}\" is {} with {} scales, and needs to be quantized with one", name(),
       describe(type(), shape()), scales().size());
}

llvm::StringRef Tensors::dataOf(const TensorEntry &entry) const {
  const Buffer *buffer = element(GetFile(contents.data())->buffers(), entry.buffer(), "buffer");
  if (buffer->offset() > 1)
    return contents.substr(buffer->offset(), buffer->size());
  if (!buffer->data())
    return {};
  return {reinterpret_cast<const char *>(buffer->data()->data()), buffer->data()->size()};
}

mlir::Value Tensors::valueOf(int64_t index) {
  if (values.contains(index))
    return values.at(index);
  const TensorEntry &entry = *element(subgraph.tensors(), index, "tensor");
  Operand operand(entry);
  if (entry.is_variable())
    fail("\"{}\" is a variable, and models with state are not supported", operand.name());
  if (entry.sparsity() || entry.external_buffer() != 0)
    fail("\"{}\" is sparse or in another file; convert the model with dense, embedded weights",
         operand.name());
  llvm::StringRef data = dataOf(entry);
  Shape shape = operand.shape();
  if (std::ssize(data) != elementCount(shape) * facts(operand.type()).bytes)
    fail("the file is damaged: \"{}\" is {}, but has {} bytes and no earlier node computes it",
         operand.name(), describe(operand.type(), shape), data.size());
  return values[index] = g.constant(Tensor::fromBytes(operand.type(), shape, data));
}

} // namespace qc::tflite
