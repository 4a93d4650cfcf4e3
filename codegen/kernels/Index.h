#pragma once

#include "dialects/kernel/Kernel.h"

#include <mlir/IR/Builders.h>

namespace qc::codegen {

/// A run-time index plus a constant. The constant stays apart for as long as it can, so that
/// unrolled code addresses memory as one base and many fixed offsets.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}
  Index(mlir::ImplicitLocOpBuilder &builder, mlir::Value variable)
      : builder(&builder), variable(variable) {}

  bool isConstant() const { return !variable; }
  bool is(int64_t number) const { return isConstant() && constant == number; }
  int64_t constantPart() const { return constant; }
  mlir::Value variablePart() const { return variable; }
  mlir::Value materialize(mlir::ImplicitLocOpBuilder &builder) const;
  /// The same index as a C variable of this name.
  Index named(llvm::StringRef name) const;

  friend Index operator+(const Index &lhs, const Index &rhs);
  friend Index operator-(const Index &lhs, const Index &rhs);
  friend Index operator*(const Index &lhs, const Index &rhs);
  /// For an index that is not negative.
  friend Index operator/(const Index &lhs, const Index &divisor);
  friend Index operator%(const Index &lhs, const Index &divisor);
  friend Index min(const Index &lhs, const Index &rhs);
  friend Index max(const Index &lhs, const Index &rhs);

private:
  template <typename Op>
  static Index create(const Index &lhs, const Index &rhs);
  Index withoutConstant() const;

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value variable;
  int64_t constant = 0;
};

Index min(const Index &lhs, const Index &rhs);

/// The row-major coordinates of `index` within `extents`.
llvm::SmallVector<Index> delinearize(const Index &index, llvm::ArrayRef<Index> extents);
inline llvm::SmallVector<Index> delinearize(const Index &index, const Shape &extents) {
  return delinearize(index, llvm::SmallVector<Index>(extents.begin(), extents.end()));
}

/// A pointer plus a constant number of elements.
class Pointer {
public:
  Pointer() = default;
  Pointer(mlir::ImplicitLocOpBuilder &builder, mlir::Value base) : builder(&builder), base(base) {}

  explicit operator bool() const { return base != nullptr; }
  DType type() const { return kernel::pointeeOf(base); }
  mlir::Value materialize() const;
  Pointer operator+(const Index &elements) const;
  /// `*this + elements`, as a C variable of this name where that saves arithmetic.
  Pointer at(const Index &elements, llvm::StringRef name) const;

private:
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value base;
  int64_t offset = 0;
};

/// Asks the C printer for a variable of this name, unless the value has one.
mlir::Value named(mlir::Value value, llvm::StringRef name);

} // namespace qc::codegen
