#pragma once

#include <mlir/Dialect/SPIRV/IR/SPIRVOps.h>
#include <mlir/IR/TypeUtilities.h>

namespace qc::shader {

namespace spirv = mlir::spirv;

/// A SPIR-V number or vector, with C's operators. Integers are signed, `/` and `%` are for those
/// that are not negative, and float operations are never contracted.
class Term {
public:
  Term() = default;
  Term(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : builder(&builder), value(value) {}
  static Term constant(mlir::ImplicitLocOpBuilder &builder, mlir::Type type, double number);
  static Term of(llvm::ArrayRef<Term> lanes);

  operator mlir::Value() const { return value; }
  bool exists() const { return value != nullptr; }
  mlir::Type type() const { return value.getType(); }
  bool isFloat() const { return getElementTypeOrSelf(value).isF32(); }
  /// This type with other elements.
  mlir::Type withElement(mlir::Type element) const;
  Term like(double number) const { return constant(*builder, type(), number); }

  /// The result of an op on this term and others, of this type unless one is given.
  template <typename Op, typename... Others>
  Term apply(Others... others) const {
    return as<Op>(type(), others...);
  }
  template <typename Op, typename... Others>
  Term as(mlir::Type result, Others... others) const {
    return {*builder, Op::create(*builder, result, value, others...)};
  }

  Term lane(int32_t index) const;
  Term splat() const { return of({*this, *this, *this, *this}); }
  Term bits() const {
    return isFloat() ? as<spirv::BitcastOp>(withElement(builder->getI32Type())) : *this;
  }
  Term fromBits(mlir::Type element) const {
    return element.isF32() ? as<spirv::BitcastOp>(withElement(element)) : *this;
  }
  Term toFloat() const { return as<spirv::ConvertSToFOp>(withElement(builder->getF32Type())); }
  Term truncated() const { return as<spirv::ConvertFToSOp>(withElement(builder->getI32Type())); }
  Term shiftedUnsigned(int bits) const { return apply<spirv::ShiftRightLogicalOp>(like(bits)); }
  /// For a condition.
  Term choose(Term yes, Term no) const;

#define QC_OPERATOR(symbol)                                                                        \
  Term operator symbol(Term rhs) const;                                                            \
  Term operator symbol(double rhs) const { return *this symbol like(rhs); }
  QC_OPERATOR(+)
  QC_OPERATOR(-)
  QC_OPERATOR(*)
  QC_OPERATOR(/)
  QC_OPERATOR(%)
  QC_OPERATOR(&)
  QC_OPERATOR(|)
  QC_OPERATOR(^)
  QC_OPERATOR(<<)
  QC_OPERATOR(>>)
  QC_OPERATOR(<)
  QC_OPERATOR(<=)
#undef QC_OPERATOR
  Term equals(Term rhs) const;
  Term isBelowUnsigned(Term rhs) const;

private:
  template <typename IntegerOp, typename FloatOp>
  Term compute(Term rhs) const;
  template <typename IntegerOp, typename FloatOp>
  Term compare(Term rhs) const;

  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
};

/// As the kernel dialect defines them, so that the order of the operands decides what NaN does.
inline Term max(Term lhs, Term rhs) { return (rhs < lhs).choose(lhs, rhs); }
inline Term min(Term lhs, Term rhs) { return (lhs < rhs).choose(lhs, rhs); }

} // namespace qc::shader
