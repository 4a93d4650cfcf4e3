#pragma once

#include "support/Tensor.h"

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Value.h>

namespace qc {

mlir::Type toElementType(mlir::MLIRContext *context, DType type);
mlir::RankedTensorType toTensorType(mlir::MLIRContext *context, DType type,
                                    llvm::ArrayRef<int64_t> shape);
/// Empty for an element type that no DType stands for.
std::optional<DType> toDType(mlir::Type elementType);

/// The element type of a tensor or vector.
DType dtypeOf(mlir::Value value);
llvm::ArrayRef<int64_t> shapeOf(mlir::Value value);
inline int64_t rankOf(mlir::Value value) { return std::ssize(shapeOf(value)); }
inline int64_t sizeOf(mlir::Value value) { return elementCount(shapeOf(value)); }
inline int64_t bytesOf(mlir::Value value) { return sizeOf(value) * facts(dtypeOf(value)).bytes; }
inline bool isFloat(mlir::Value value) { return facts(dtypeOf(value)).isFloat(); }
inline bool isByte(mlir::Value value) { return facts(dtypeOf(value)).bytes == 1; }
inline std::string describe(mlir::Value value) { return describe(dtypeOf(value), shapeOf(value)); }

/// A large tensor is not copied: the attribute keeps its memory, which must not change afterwards.
mlir::ElementsAttr toAttribute(mlir::MLIRContext *context, const Tensor &tensor);
/// Empty unless the attribute is dense or a resource.
llvm::ArrayRef<char> rawBytes(mlir::ElementsAttr attribute);
/// Whether `toTensor` can read it.
bool holdsElements(mlir::ElementsAttr attribute);
/// The result reads the attribute's memory, which lives as long as its context.
Tensor toTensor(mlir::ElementsAttr attribute);

} // namespace qc
