#include "compiler/import/tflite/Tensors.h"

#include "compiler/import/Stored.h"

namespace qc::tflite {

Declared Operand::declared() const {
  using enum TensorType;
  static const std::map<TensorType, DType> known = {
      {FLOAT32, DType::F32},  {FLOAT16, DType::F32}, {INT8, DType::I8},    {INT4, DType::I8},
      {INT2, DType::I8},      {UINT8, DType::U8},    {BOOL, DType::U8},    {INT16, DType::I16},
      {UINT16, DType::U16},   {INT32, DType::I32},   {UINT32, DType::I32}, {UINT64, DType::I32},
      {RESOURCE, DType::I32}, {INT64, DType::I64}};
  if (!known.contains(entry->type()))
    fail("tensors of type {} are not supported",
         llvm::StringRef(EnumNameTensorType(entry->type())).lower());
  return {known.at(entry->type()), toIntegers(entry->shape()), entry->type() == BOOL};
}

Shape Operand::signature() const {
  return toIntegers(countOf(entry->shape_signature()) == countOf(entry->shape())
                        ? entry->shape_signature()
                        : entry->shape());
}

bool Operand::isShapeFixed() const {
  return countOf(entry->shape()) > 0 && storedType() != TensorType::UINT64 &&
         !llvm::is_contained(signature(), -1);
}

std::vector<float> Operand::scales() const {
  const QuantizationEntry *parameters = entry->quantization();
  if (parameters && parameters->details_type() != Details::NONE && !blocks())
    fail("\"{}\" is quantized by a custom scheme, which is not supported", name());
  if (!parameters || !parameters->scale())
    return {};
  return {parameters->scale()->begin(), parameters->scale()->end()};
}

std::vector<int64_t> Operand::zeroPoints() const {
  Shape values = entry->quantization() ? toIntegers(entry->quantization()->zero_point()) : Shape();
  return values.empty() ? std::vector<int64_t>{0}
                        : std::vector<int64_t>(values.begin(), values.end());
}

std::optional<Quantization> Operand::quantization() const {
  std::vector<float> all = scales();
  if (type() == DType::F32 || all.size() != 1)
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
       describe(type(), declared().shape), scales().size());
}

Tensor Tensors::stored(int64_t index) const {
  const TensorEntry &entry = entryOf(index);
  Operand operand(entry);
  if (entry.sparsity() || entry.external_buffer() != 0)
    fail("\"{}\" is sparse or in another file; convert the model with dense, embedded weights",
         operand.name());
  const Buffer *buffer = element(GetFile(contents.data())->buffers(), entry.buffer(), "buffer");
  llvm::StringRef data = buffer->offset() > 1 ? contents.substr(buffer->offset(), buffer->size())
                                              : toBytes(buffer->data());
  Declared declared = operand.declared();
  if (data.empty())
    fail("the file is damaged: \"{}\" has no bytes, and no earlier node computes it",
         operand.name());
  return withContext("\"" + operand.name() + "\"", [&] {
    if (entry.type() == TensorType::INT4 || entry.type() == TensorType::INT2)
      return unpackBits(data, declared.shape, entry.type() == TensorType::INT4 ? 4 : 2,
                        /*isSigned=*/true);
    if (entry.type() == TensorType::FLOAT16)
      return widenHalves(data, declared.shape, /*isBrain=*/false);
    Tensor elements = tensorFrom(data, declared.type, declared.shape);
    return declared.isBool ? elements.mapped(DType::F32, [](double byte) { return byte != 0; })
                           : elements;
  });
}

mlir::Value Tensors::valueOf(int64_t index) {
  if (!values.contains(index))
    values[index] = llvm::is_contained((*this)[index].declared().shape, 0)
                        ? nullptr
                        : g.constant(stored(index));
  return values.at(index);
}

Tensor Tensors::elementsOf(int64_t index, llvm::StringRef what) {
  return values.contains(index) && values.at(index) ? g.elementsOf(values.at(index), what)
                                                    : stored(index);
}

} // namespace qc::tflite
