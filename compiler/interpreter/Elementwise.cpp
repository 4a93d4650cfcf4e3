#include "compiler/interpreter/Evaluate.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>
#include <llvm/ADT/TypeSwitch.h>

#include <cmath>

using namespace mlir;
using namespace qc::graph;

namespace qc::interpreter {
namespace {

/// One element of each operand to one element of the result.
using Formula = std::function<double(ArrayRef<double>)>;

float single(double value) { return static_cast<float>(value); }
int32_t wrap(int64_t value) { return static_cast<int32_t>(value); }
int64_t whole(double value) { return static_cast<int64_t>(value); }

/// NaN gives `min`.
double saturate(double value, int64_t min, int64_t max) {
  return std::min(value > static_cast<double>(min) ? value : static_cast<double>(min),
                  static_cast<double>(max));
}

Formula formulaOf(QuantizeOp op) {
  return [rounding = op.getKind(), min = op.getMin(), max = op.getMax()](ArrayRef<double> x) {
    float scaled =
        rounding == Rounding::Even ? single(x[0]) * single(1 / x[1]) : single(x[0]) / single(x[1]);
    return saturate((rounding == Rounding::Away ? std::round(scaled) : std::nearbyint(scaled)) +
                        x[2],
                    min, max);
  };
}

double dequantize(ArrayRef<double> x) { return single(wrap(whole(x[0] - x[2]))) * single(x[1]); }

Formula formulaOf(DequantizeOp) { return dequantize; }
Formula formulaOf(DynamicDequantizeOp) { return dequantize; }

Formula formulaOf(RequantizeOp op) {
  return [terms = op.getInputs().size(), zeroPoint = static_cast<double>(op.getZeroPoint()),
          min = op.getMin(), max = op.getMax()](ArrayRef<double> x) {
    float sum = 0;
    for (size_t i = 0; i < terms; ++i)
      sum += single(x[i]) * single(x[terms + i]);
    return saturate(std::nearbyint(sum + single(x.back())) + zeroPoint, min, max);
  };
}

Formula formulaOf(RescaleOp op) {
  return [inputZeroPoint = op.getInputZeroPoint(), headroom = op.getHeadroom(),
          zeroPoint = static_cast<double>(op.getZeroPoint()), min = op.getMin(),
          max = op.getMax()](ArrayRef<double> x) {
    int32_t shift = wrap(whole(x[2]));
    int32_t shifted = wrap((whole(x[0]) - inputZeroPoint) << (headroom + std::max(shift, 0)));
    int32_t high = gemmlowp::SaturatingRoundingDoublingHighMul(shifted, wrap(whole(x[1])));
    return saturate(gemmlowp::RoundingDivideByPOT(high, std::max(-shift, 0)) + zeroPoint, min, max);
  };
}

Formula formulaOf(ShiftOp op) {
  return [bits = op.getBits(), min = op.getMin(), max = op.getMax()](ArrayRef<double> x) {
    return saturate(static_cast<double>(whole(x[0]) >> bits), min, max);
  };
}

Formula formulaOf(WidenOp op) {
  return
      [zeroPoint = op.getZeroPoint()](ArrayRef<double> x) { return wrap(whole(x[0]) - zeroPoint); };
}

Formula formulaOf(LookupOp op) {
  return [table = toTensor(op.getTable()), lowest = facts(dtypeOf(op.getInput())).lowest](
             ArrayRef<double> x) { return table[whole(x[0] - lowest)]; };
}

Formula formulaOf(ClampOp op) {
  return [min = op.getMin(), max = op.getMax()](ArrayRef<double> x) {
    return std::clamp(x[0], min, max);
  };
}

Formula formulaOf(UnaryOp op) {
  return [kind = op.getKind()](ArrayRef<double> x) {
    switch (kind) {
    case UnaryKind::Exp:
      return std::exp(x[0]);
    case UnaryKind::Tanh:
      return std::tanh(x[0]);
    case UnaryKind::Erf:
      return std::erf(x[0]);
    case UnaryKind::Sqrt:
      return std::sqrt(x[0]);
    case UnaryKind::Sin:
      return std::sin(x[0]);
    case UnaryKind::Log:
      return std::log(x[0]);
    case UnaryKind::Cos:
      return std::cos(x[0]);
    }
    llvm_unreachable("unknown function");
  };
}

template <typename T>
T calculate(BinaryKind kind, T lhs, T rhs) {
  switch (kind) {
  case BinaryKind::Add:
    return lhs + rhs;
  case BinaryKind::Sub:
    return lhs - rhs;
  case BinaryKind::Mul:
    return lhs * rhs;
  case BinaryKind::Div:
    return std::is_integral_v<T> && rhs == 0 ? 0 : lhs / rhs;
  case BinaryKind::And:
    return static_cast<T>(static_cast<int64_t>(lhs) & static_cast<int64_t>(rhs));
  case BinaryKind::ShiftRight:
    return static_cast<T>(static_cast<int64_t>(lhs) >> (static_cast<int64_t>(rhs) & 31));
  case BinaryKind::MulHigh:
    return static_cast<T>((static_cast<int64_t>(lhs * rhs) + (1 << 30)) >> 31);
  }
  llvm_unreachable("unknown function");
}

Formula formulaOf(BinaryOp op) {
  return [kind = op.getKind(), real = isFloat(op)](ArrayRef<double> x) -> double {
    if (real)
      return calculate(kind, single(x[0]), single(x[1]));
    return wrap(calculate(kind, whole(x[0]), whole(x[1])));
  };
}

Formula formulaOf(SelectOp op) {
  return [test = op.getKind()](ArrayRef<double> x) {
    bool passes =
        (test != Comparison::Equal && x[0] < x[1]) || (test != Comparison::Less && x[0] == x[1]);
    return passes ? x[2] : x[3];
  };
}

} // namespace

Tensor evaluateElementwise(Operation *op, ArrayRef<Tensor> operands) {
  Formula formula =
      TypeSwitch<Operation *, Formula>(op)
          .Case<QuantizeOp, DequantizeOp, DynamicDequantizeOp, RequantizeOp, RescaleOp, ShiftOp,
                WidenOp, LookupOp, ClampOp, UnaryOp, BinaryOp, SelectOp>(
              [](auto op) { return formulaOf(op); });
  // The shape comes from the operands, so that a pass can try an op on values of its own.
  Shape shape;
  for (const Tensor &operand : operands)
    shape = broadcastShapes(shape, operand.shape());
  std::vector<Tensor> spread;
  for (const Tensor &operand : operands)
    spread.push_back(operand.rank() ? operand.broadcast(shape) : operand);
  std::vector<double> elements(operands.size());
  return Tensor::generate(dtypeOf(op->getResult(0)), shape, [&](int64_t i) {
    for (auto [element, operand] : llvm::zip(elements, spread))
      element = operand[operand.rank() ? i : 0];
    return formula(elements);
  });
}

} // namespace qc::interpreter
