#include "dialects/Types.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/IR/DialectResourceBlobManager.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;

namespace qc {

Type toElementType(MLIRContext *context, DType type) {
  if (type == DType::F32)
    return Float32Type::get(context);
  if (type == DType::F64)
    return Float64Type::get(context);
  return IntegerType::get(context, 8 * facts(type).bytes,
                          facts(type).kind == 'u' ? IntegerType::Unsigned : IntegerType::Signless);
}

RankedTensorType toTensorType(MLIRContext *context, DType type, ArrayRef<int64_t> shape) {
  return RankedTensorType::get(shape, toElementType(context, type));
}

std::optional<DType> toDType(Type elementType) {
  auto integer = dyn_cast<IntegerType>(elementType);
  if (integer ? integer.isSigned() : !isa<Float32Type, Float64Type>(elementType))
    return std::nullopt;
  char kind = !integer ? 'f' : integer.isUnsigned() ? 'u' : 'i';
  int64_t bits = integer ? integer.getWidth() : isa<Float32Type>(elementType) ? 32 : 64;
  for (const DTypeFacts &candidate : allDTypes())
    if (candidate.kind == kind && 8 * candidate.bytes == bits)
      return candidate.type;
  return std::nullopt;
}

// Passes ask these all the time, and going through ShapedType's interface is slow.

DType dtypeOf(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return toDType(tensor ? tensor.getElementType() : getElementTypeOrSelf(value)).value();
}

ArrayRef<int64_t> shapeOf(Value value) {
  auto tensor = dyn_cast<RankedTensorType>(value.getType());
  return tensor ? tensor.getShape() : cast<ShapedType>(value.getType()).getShape();
}

ElementsAttr toAttribute(MLIRContext *context, const Tensor &tensor) {
  constexpr size_t largestCopy = 64 << 10;
  RankedTensorType type = toTensorType(context, tensor.type(), tensor.shape());
  ArrayRef<char> bytes(tensor.bytes().data(), tensor.bytes().size());
  if (bytes.size() <= largestCopy || tensor.isSplat())
    return DenseElementsAttr::getFromRawBuffer(type, bytes);

  // Named by their contents, equal resources are equal attributes, as dense ones are.
  std::string name = "data_" + llvm::utohexstr(llvm::xxh3_64bits(tensor.bytes()));
  auto *entry =
      DenseResourceElementsHandle::getManagerInterface(context).getBlobManager().lookup(name);
  if (entry && entry->getBlob() && entry->getBlob()->getData() == bytes)
    return DenseResourceElementsAttr::get(type,
                                          {entry, context->getLoadedDialect<BuiltinDialect>()});
  return DenseResourceElementsAttr::get(type, name,
                                        AsmResourceBlob(
                                            bytes, facts(tensor.type()).bytes,
                                            [tensor](void *, size_t, size_t) {},
                                            /*dataIsMutable=*/false));
}

ArrayRef<char> rawBytes(ElementsAttr attribute) {
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute))
    return resource.getData();
  auto dense = dyn_cast<DenseElementsAttr>(attribute);
  return dense ? dense.getRawData() : ArrayRef<char>();
}

bool holdsElements(ElementsAttr attribute) {
  std::optional<DType> type = toDType(attribute.getElementType());
  ArrayRef<char> bytes = rawBytes(attribute);
  return type && (isa<DenseElementsAttr>(attribute) ||
                  (!attribute.isSplat() &&
                   std::ssize(bytes) == attribute.getNumElements() * facts(*type).bytes &&
                   llvm::isAddrAligned(llvm::Align(facts(*type).bytes), bytes.data())));
}

Tensor toTensor(ElementsAttr attribute) {
  DType type = toDType(attribute.getElementType()).value();
  ArrayRef<int64_t> shape = attribute.getShapedType().getShape();
  if (attribute.isSplat())
    return Tensor::borrow(type, {}, rawBytes(attribute).data()).broadcast(shape);
  return Tensor::borrow(type, shape, rawBytes(attribute).data());
}

} // namespace qc
