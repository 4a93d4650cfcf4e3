#include "codegen/spirv/Term.h"

using namespace mlir;

namespace qc::shader {

Term Term::constant(ImplicitLocOpBuilder &builder, Type type, double number) {
  TypedAttr element =
      getElementTypeOrSelf(type).isF32()
          ? TypedAttr(builder.getF32FloatAttr(static_cast<float>(number)))
          : builder.getI32IntegerAttr(static_cast<int32_t>(static_cast<int64_t>(number)));
  auto vector = dyn_cast<VectorType>(type);
  return {builder, spirv::ConstantOp::create(
                       builder, type,
                       vector ? DenseElementsAttr::get(vector, Attribute(element)) : element)};
}

Term Term::of(ArrayRef<Term> lanes) {
  ImplicitLocOpBuilder &builder = *lanes.front().builder;
  return {builder, spirv::CompositeConstructOp::create(
                       builder, VectorType::get({std::ssize(lanes)}, lanes.front().type()),
                       SmallVector<Value>(lanes.begin(), lanes.end()))};
}

Type Term::withElement(Type element) const {
  auto vector = dyn_cast<VectorType>(type());
  return vector ? vector.clone(element) : element;
}

Term Term::lane(int32_t index) const {
  return {*builder, spirv::CompositeExtractOp::create(*builder, value, ArrayRef(index))};
}

Term Term::choose(Term yes, Term no) const {
  // Before SPIR-V 1.4, each lane needs a condition of its own.
  Term condition = isa<VectorType>(yes.type()) && !isa<VectorType>(type()) ? splat() : *this;
  return condition.as<spirv::SelectOp>(yes.type(), yes, no);
}

template <typename IntegerOp, typename FloatOp>
Term Term::compute(Term rhs) const {
  if (!isFloat())
    return apply<IntegerOp>(rhs);
  Term result = apply<FloatOp>(rhs);
  result.value.getDefiningOp()->setAttr("no_contraction", builder->getUnitAttr());
  return result;
}

template <typename IntegerOp, typename FloatOp>
Term Term::compare(Term rhs) const {
  Type truth = withElement(builder->getI1Type());
  return isFloat() ? as<FloatOp>(truth, rhs) : as<IntegerOp>(truth, rhs);
}

Term Term::operator+(Term rhs) const { return compute<spirv::IAddOp, spirv::FAddOp>(rhs); }
Term Term::operator-(Term rhs) const { return compute<spirv::ISubOp, spirv::FSubOp>(rhs); }
Term Term::operator*(Term rhs) const { return compute<spirv::IMulOp, spirv::FMulOp>(rhs); }
Term Term::operator/(Term rhs) const { return compute<spirv::UDivOp, spirv::FDivOp>(rhs); }
Term Term::operator%(Term rhs) const { return apply<spirv::UModOp>(rhs); }
Term Term::operator&(Term rhs) const { return apply<spirv::BitwiseAndOp>(rhs); }
Term Term::operator|(Term rhs) const { return apply<spirv::BitwiseOrOp>(rhs); }
Term Term::operator^(Term rhs) const { return apply<spirv::BitwiseXorOp>(rhs); }
Term Term::operator<<(Term rhs) const { return apply<spirv::ShiftLeftLogicalOp>(rhs); }
Term Term::operator>>(Term rhs) const { return apply<spirv::ShiftRightArithmeticOp>(rhs); }
Term Term::operator<(Term rhs) const {
  return compare<spirv::SLessThanOp, spirv::FOrdLessThanOp>(rhs);
}
Term Term::operator<=(Term rhs) const {
  return compare<spirv::SLessThanEqualOp, spirv::FOrdLessThanEqualOp>(rhs);
}
Term Term::equals(Term rhs) const { return compare<spirv::IEqualOp, spirv::FOrdEqualOp>(rhs); }
Term Term::isBelowUnsigned(Term rhs) const {
  return as<spirv::ULessThanOp>(withElement(builder->getI1Type()), rhs);
}

} // namespace qc::shader
