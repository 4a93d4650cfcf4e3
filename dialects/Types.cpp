#include "dialects/Types.h"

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
  for (const DTypeFacts &candidate : allDTypes())
    if (toElementType(elementType.getContext(), candidate.type) == elementType)
      return candidate.type;
  return std::nullopt;
}

DType dtypeOf(Value value) { return toDType(getElementTypeOrSelf(value)).value(); }

ArrayRef<int64_t> shapeOf(Value value) { return cast<ShapedType>(value.getType()).getShape(); }

DenseElementsAttr toAttribute(MLIRContext *context, const Tensor &tensor) {
  return DenseElementsAttr::getFromRawBuffer(toTensorType(context, tensor.type(), tensor.shape()),
                                             {tensor.bytes().data(), tensor.bytes().size()});
}

Tensor toTensor(ElementsAttr attribute) {
  auto dense = cast<DenseElementsAttr>(attribute);
  DType type = toDType(dense.getElementType()).value();
  ArrayRef<int64_t> shape = dense.getType().getShape();
  if (dense.isSplat())
    return Tensor::borrow(type, {}, dense.getRawData().data()).broadcast(shape);
  return Tensor::borrow(type, shape, dense.getRawData().data());
}

} // namespace qc
