#include "codegen/kernels/Index.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <numeric>

using namespace mlir;

namespace qc::codegen {

Value named(Value value, StringRef name) {
  if (!isa<NameLoc>(value.getLoc()))
    value.setLoc(NameLoc::get(StringAttr::get(value.getContext(), name)));
  return value;
}

Value Index::materialize(ImplicitLocOpBuilder &builder) const {
  if (isConstant())
    return arith::ConstantIndexOp::create(builder, constant);
  if (constant == 0)
    return variable;
  Value magnitude = arith::ConstantIndexOp::create(builder, std::abs(constant));
  if (constant < 0)
    return arith::SubIOp::create(builder, variable, magnitude);
  return arith::AddIOp::create(builder, variable, magnitude);
}

Index Index::named(StringRef name) const {
  return isConstant() ? *this : Index(*builder, codegen::named(materialize(*builder), name));
}

Index Index::withoutConstant() const { return isConstant() ? Index() : Index(*builder, variable); }

template <typename Op>
Index Index::create(const Index &lhs, const Index &rhs) {
  ImplicitLocOpBuilder &builder = lhs.isConstant() ? *rhs.builder : *lhs.builder;
  Value left = lhs.materialize(builder), right = rhs.materialize(builder);
  return {builder, Op::create(builder, left, right)};
}

Index operator+(const Index &lhs, const Index &rhs) {
  Index sum = lhs.isConstant() ? rhs
              : rhs.isConstant()
                  ? lhs
                  : Index::create<arith::AddIOp>(lhs.withoutConstant(), rhs.withoutConstant());
  sum.constant = lhs.constant + rhs.constant;
  return sum;
}

Index operator-(const Index &lhs, const Index &rhs) {
  if (rhs.isConstant())
    return lhs + -rhs.constant;
  return Index::create<arith::SubIOp>(lhs - rhs.constant, rhs.withoutConstant());
}

Index operator*(const Index &lhs, const Index &rhs) {
  if (!rhs.isConstant())
    return lhs.isConstant() ? rhs * lhs : Index::create<arith::MulIOp>(lhs, rhs);
  int64_t factor = rhs.constant;
  if (lhs.isConstant() || factor == 0)
    return lhs.constant * factor;
  if (factor == 1)
    return lhs;
  return Index::create<arith::MulIOp>(lhs.withoutConstant(), factor) + lhs.constant * factor;
}

Index operator/(const Index &lhs, const Index &divisor) {
  if (lhs.isConstant() && divisor.isConstant())
    return lhs.constant / divisor.constant;
  return divisor.is(1) || lhs.is(0) ? lhs : Index::create<arith::DivSIOp>(lhs, divisor);
}

Index operator%(const Index &lhs, const Index &divisor) {
  if (lhs.isConstant() && divisor.isConstant())
    return lhs.constant % divisor.constant;
  return divisor.is(1) || lhs.is(0) ? 0 : Index::create<arith::RemSIOp>(lhs, divisor);
}

Index min(const Index &lhs, const Index &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return std::min(lhs.constant, rhs.constant);
  return Index::create<arith::MinSIOp>(lhs, rhs);
}

Index max(const Index &lhs, const Index &rhs) {
  if (lhs.isConstant() && rhs.isConstant())
    return std::max(lhs.constant, rhs.constant);
  return Index::create<arith::MaxSIOp>(lhs, rhs);
}

SmallVector<Index> delinearize(const Index &index, ArrayRef<Index> extents) {
  SmallVector<Index> coordinates;
  for (bool isOutermost = true; !extents.empty();) {
    Index extent = extents.consume_front();
    if (extent.is(1)) {
      coordinates.emplace_back(0);
      continue;
    }
    Index quotient =
        index / std::accumulate(extents.begin(), extents.end(), Index(1), std::multiplies<>());
    coordinates.push_back(std::exchange(isOutermost, false) ? quotient : quotient % extent);
  }
  return coordinates;
}

Value Pointer::materialize() const {
  if (offset == 0)
    return base;
  return kernel::OffsetOp::create(*builder, base, Index(offset).materialize(*builder));
}

Pointer Pointer::operator+(const Index &elements) const {
  Pointer moved = *this;
  moved.offset += elements.constantPart();
  if (!elements.isConstant())
    moved.base = kernel::OffsetOp::create(*builder, base, elements.variablePart());
  return moved;
}

Pointer Pointer::at(const Index &elements, StringRef name) const {
  Pointer moved = *this + elements;
  if (!elements.isConstant())
    named(moved.base, name);
  return moved;
}

} // namespace qc::codegen
