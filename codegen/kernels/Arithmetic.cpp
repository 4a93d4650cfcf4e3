#include "codegen/kernels/Arithmetic.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// No element of an integer tensor is larger in magnitude. The depth bounds the search.
double magnitudeBound(Value tensor, int depth = 12) {
  const DTypeFacts &type = facts(dtypeOf(tensor));
  double bound = std::max(type.highest, -type.lowest);
  Operation *op = tensor.getDefiningOp();
  if (isConstant(tensor))
    return largestFinite(constantOf(tensor));
  if (auto widen = tensor.getDefiningOp<WidenOp>())
    return magnitudeBound(widen.getInput()) + std::abs(static_cast<double>(widen.getZeroPoint()));
  if (auto binary = tensor.getDefiningOp<BinaryOp>(); binary && depth > 0) {
    double lhs = magnitudeBound(binary.getLhs(), depth - 1),
           rhs = magnitudeBound(binary.getRhs(), depth - 1);
    return std::min(bound, binary.getKind() == BinaryKind::Mul ? lhs * rhs : lhs + rhs);
  }
  return op && largestSum(op) > 0 ? largestSum(op) : bound;
}

class ArithmeticBuilder {
public:
  ArithmeticBuilder(KernelBuilder &b, Operation *op, Operands &operands)
      : b(b), current(op), operands(operands) {}

  Lanes build(QuantizeOp op) {
    Value x = input(), scaled;
    if (op.getKind() == Rounding::Even)
      scaled = b.mul(
          x, derive("inverse_scale", op.getScale(), DType::F32, [](double s) { return 1 / s; }));
    else
      scaled = b.div(x, scale(op.getScale()));
    auto bound = [&](StringRef name, int64_t code) {
      return derive(name, op.getZeroPoint(), DType::F32,
                    [&](double zeroPoint) { return static_cast<double>(code) - zeroPoint; });
    };
    scaled = b.max(scaled, bound("lowest", op.getMin()));
    scaled = named(b.min(scaled, bound("highest", op.getMax())), "scaled");
    Value rounded = op.getKind() == Rounding::Away ? roundAway(scaled) : roundToEven(scaled);
    Lanes result{rounded};
    if (std::optional<double> zeroPoint = splatOf(op.getZeroPoint()))
      result.zeroPoint = static_cast<int64_t>(*zeroPoint);
    else
      result.lanes = b.add(rounded, operands.get(op.getZeroPoint(), "zero_point"));
    return result;
  }

  Lanes build(DequantizeOp op) {
    Value x = input();
    x = b.toFloat(b.sub(x, operands.get(op.getZeroPoint(), "zero_point")));
    return {b.mul(x, scale(op.getScale()))};
  }

  Lanes build(DynamicDequantizeOp op) {
    Value x = input();
    x = b.toFloat(b.sub(x, operands.get(op.getZeroPoint(), "zero_point")));
    return {b.mul(x, operands.get(op.getScale(), "scale"))};
  }

  Lanes build(RequantizeOp op) {
    Value sum;
    double largest = largestFinite(constantOf(op.getBias()));
    for (auto [integers, factor] : llvm::zip(op.getInputs(), op.getScales())) {
      Value x = b.toFloat(operands.get(integers, "addend"));
      Value term = b.mul(x, operands.get(factor, "scale"));
      sum = sum ? b.add(sum, term) : term;
      const DTypeFacts &type = facts(dtypeOf(integers));
      largest += largestFinite(constantOf(factor)) * std::max(type.highest, -type.lowest);
    }
    if (splatOf(op.getBias()) != 0)
      sum = b.add(sum, operands.get(op.getBias(), "bias"));
    if (largest >= 0x1.fp30) {
      sum = b.max(sum, b.real(static_cast<double>(op.getMin() - op.getZeroPoint())));
      sum = b.min(sum, b.real(static_cast<double>(op.getMax() - op.getZeroPoint())));
    }
    return {roundToEven(named(sum, "scaled")), op.getZeroPoint(), op.getMin(), op.getMax()};
  }

  Lanes build(RescaleOp op) {
    Value x = input();
    x = b.sub(x, b.integer(op.getInputZeroPoint()));
    Lanes result{{}, op.getZeroPoint(), op.getMin(), op.getMax()};
    result.lanes = rescale(op, x, result.zeroPoint);
    return result;
  }

  Lanes build(ShiftOp op) {
    Value x = input();
    return {b.shiftRight(x, b.integer(op.getBits())), 0, op.getMin(), op.getMax()};
  }

  Lanes build(WidenOp op) {
    Value x = input();
    return {b.sub(x, b.integer(op.getZeroPoint()))};
  }

  Lanes build(LookupOp op) {
    Value index = input();
    Pointer table = operands.table(op, [&] { return tableByBits(op, dtypeOf(op.getInput())); });
    return {kernel::LookupOp::create(b, table.materialize(), index)};
  }

  Lanes build(ClampOp op) {
    Value x = input();
    if (!isFloat(op))
      return {x, 0, static_cast<int64_t>(op.getMin()), static_cast<int64_t>(op.getMax())};
    if (std::isfinite(op.getMin()))
      x = b.max(b.real(op.getMin()), x);
    return {std::isfinite(op.getMax()) ? b.min(b.real(op.getMax()), x) : x};
  }

  Lanes build(UnaryOp op) {
    switch (op.getKind()) {
    case UnaryKind::Exp:
      return {math::ExpOp::create(b, input())};
    case UnaryKind::Tanh:
      return {math::TanhOp::create(b, input())};
    case UnaryKind::Erf:
      return {math::ErfOp::create(b, input())};
    case UnaryKind::Sqrt:
      return {math::SqrtOp::create(b, input())};
    case UnaryKind::Sin:
      return {math::SinOp::create(b, input())};
    case UnaryKind::Log:
      return {math::LogOp::create(b, input())};
    case UnaryKind::Cos:
      return {math::CosOp::create(b, input())};
    }
    llvm_unreachable("unknown function");
  }

  Lanes build(BinaryOp op) {
    Value lhs = input(), rhs = operands.get(op.getRhs(), "operand");
    switch (op.getKind()) {
    case BinaryKind::Add:
      return {b.add(lhs, rhs)};
    case BinaryKind::Sub:
      return {b.sub(lhs, rhs)};
    case BinaryKind::Mul:
      return {b.mul(lhs, rhs)};
    case BinaryKind::Div:
      return {isFloat(op) || splatOf(op.getRhs()) >= 1 ? b.div(lhs, rhs) : quotient(lhs, rhs)};
    case BinaryKind::And:
      return {arith::AndIOp::create(b, lhs, rhs)};
    case BinaryKind::ShiftRight:
      return {b.shiftRight(lhs, rhs)};
    case BinaryKind::MulHigh:
      return {b.mulHigh(lhs, rhs)};
    }
    llvm_unreachable("unknown function");
  }

  Lanes build(SelectOp op) {
    auto values = llvm::map_to_vector(
        op.getOperands(), [&](Value operand) { return operands.get(operand, "operand"); });
    return {b.select(op.getKind(), values[0], values[1], values[2], values[3])};
  }

private:
  Value input() { return operands.get(current->getOperand(0), "operand"); }

  Value derive(StringRef name, Value constant, DType type, function_ref<double(double)> function) {
    return operands.derived(current, name,
                            [&] { return constantOf(constant).mapped(type, function); });
  }

  Value scale(Value doubles) {
    return derive("scale", doubles, DType::F32, [](double scale) { return scale; });
  }

  /// Dividing by 0 or -1 could trap, and multiplying by them gives the same.
  Value quotient(Value lhs, Value rhs) {
    Value one = b.integer(1), sign = b.shiftRight(rhs, b.integer(31));
    Value product = b.mul(lhs, rhs),
          divided = b.div(lhs, b.select(Comparison::Equal, rhs, sign, one, rhs));
    return b.select(Comparison::Equal, rhs, sign, product, divided);
  }

  Value roundToEven(Value x) { return kernel::RoundOp::create(b, b.vectorType(DType::I32), x); }

  /// Adds just under one half, with the sign of `x`, and truncates.
  Value roundAway(Value x) {
    Value nudge = math::CopySignOp::create(b, b.real(0x1.fffffep-2), x);
    return arith::FPToSIOp::create(b, b.vectorType(DType::I32), b.add(x, nudge));
  }

  /// TFLite's double rounding, in the fewest steps that the shifts and the clamp allow.
  /// Takes from `zeroPoint` what it has added.
  Value rescale(RescaleOp op, Value x, int64_t &zeroPoint) {
    Tensor shifts = constantOf(op.getShift());
    auto fromShift = [&](StringRef name, function_ref<double(double left, double right)> function) {
      return derive(name, op.getShift(), DType::I32, [&](double shift) {
        return function(static_cast<double>(op.getHeadroom()) + std::max(shift, 0.0),
                        std::max(-shift, 0.0));
      });
    };
    // A multiplier of one half undoes one bit of the left shift, if that shift cannot wrap.
    if (std::optional<double> shift = splatOf(op.getShift());
        shift >= 0 && splatOf(op.getMultiplier()) == 0x1p30 && isByte(op.getInput())) {
      int64_t left = op.getHeadroom() + static_cast<int64_t>(*shift);
      if (1 <= left && left <= 23)
        return b.shiftLeft(x, b.integer(left - 1));
    }

    // Where negative results are clamped away, their ties may round up.
    bool tiesUp = op.getMin() >= op.getZeroPoint(), hasRoundingShift = b.target().hasRoundingShift;
    Value multiplier = operands.get(op.getMultiplier(), "multiplier");
    // Where the sums leave room, one add serves the second rounding and the zero point.
    double largest = std::ldexp(
        operands.bound(op.getInput(), [](Value tensor) { return magnitudeBound(tensor); }) +
            std::abs(static_cast<double>(op.getInputZeroPoint())),
        static_cast<int>(op.getHeadroom()));
    if (!hasRoundingShift && largest < 0x1p29 &&
        shifts.all([](double shift) { return -29 <= shift && shift <= -1; })) {
      bool fits =
          std::abs(zeroPoint) <= UINT8_MAX && shifts.all([](double shift) { return shift >= -20; });
      double offset = fits ? static_cast<double>(std::exchange(zeroPoint, 0)) : 0;
      // With two spare bits in front, a product's high word has one bit more than the first
      // rounding keeps, and that add does this rounding too.
      int extra = b.target().hasRoundingMultiply ? 0 : 1;
      Value shifted = b.shiftLeft(x, b.integer(op.getHeadroom() + int64_t{2} * extra));
      Value high = extra ? kernel::HighWordOp::create(b, shifted, multiplier)
                         : b.mulHigh(shifted, multiplier);
      high = b.add(named(high, "high"), fromShift("offset", [&](double, double right) {
                     return (offset + 0.5) * std::exp2(right + extra) + extra;
                   }));
      if (!tiesUp)
        high = b.add(high, b.shiftLeft(b.shiftRight(x, b.integer(31)), b.integer(extra)));
      return b.shiftRight(high,
                          fromShift("shift", [&](double, double right) { return right + extra; }));
    }

    x = b.shiftLeft(x, fromShift("left_shift", [](double left, double) { return left; }));
    Value high = named(b.mulHigh(x, multiplier), "high");
    if (shifts.all([](double shift) { return shift >= 0; }))
      return high;
    auto shifting = [&] {
      return fromShift("shifts_at_all", [](double, double right) { return right > 0; });
    };
    // Ties round away from zero: take one from a negative value, where the lane shifts at all.
    if (!tiesUp) {
      Value negative = b.shiftRight(high, b.integer(31));
      high = shifts.all([](double shift) { return shift < 0; })
                 ? b.add(high, negative)
                 : b.sub(high, arith::AndIOp::create(b, negative, shifting()));
    }
    if (hasRoundingShift)
      return kernel::RoundingShiftOp::create(
          b, high, fromShift("exponent", [](double, double right) { return -right; }));
    Value bits = fromShift("shift", [](double, double right) { return std::max(right - 1, 0.0); });
    return roundedShift(b, high, bits, shifting());
  }

  KernelBuilder &b;
  Operation *current;
  Operands &operands;
};

} // namespace

Value Lanes::settle(KernelBuilder &b) const {
  Value result = lanes;
  if (min - zeroPoint > INT32_MIN && min > INT32_MIN)
    result = b.max(result, b.integer(min - zeroPoint));
  if (max - zeroPoint < INT32_MAX && max < INT32_MAX)
    result = b.min(result, b.integer(max - zeroPoint));
  return zeroPoint == 0 ? result : b.add(result, b.integer(zeroPoint));
}

Lanes Lanes::asBytes(DType from, DType to) const {
  if (from == to)
    return *this;
  auto lowest = static_cast<int64_t>(facts(from).lowest),
       distance = static_cast<int64_t>(facts(to).lowest) - lowest;
  return {lanes, zeroPoint + distance, std::max(min, lowest) + distance,
          std::min(max, lowest + UINT8_MAX) + distance};
}

Tensor tableByBits(LookupOp op, DType index) {
  Tensor entries = toTensor(op.getTable());
  int64_t rotation = index == DType::I8 ? 128 : 0;
  return Tensor::generate(entries.type(), {256}, [&](int64_t i) { return entries[i ^ rotation]; });
}

Value roundedShift(KernelBuilder &b, Value value, Value bitsLessOne, Value one) {
  return b.shiftRight(b.add(b.shiftRight(value, bitsLessOne), one), one);
}

Lanes buildArithmetic(KernelBuilder &b, Operation *op, Operands &operands) {
  ArithmeticBuilder builder(b, op, operands);
  return TypeSwitch<Operation *, Lanes>(op)
      .Case<QuantizeOp, DequantizeOp, DynamicDequantizeOp, RequantizeOp, RescaleOp, ShiftOp,
            WidenOp, LookupOp, ClampOp, UnaryOp, BinaryOp, SelectOp>(
          [&](auto op) { return builder.build(op); });
}

} // namespace qc::codegen
