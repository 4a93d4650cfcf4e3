#include "compiler/import/Activations.h"
#include "compiler/import/tflite/FixedPoint.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::tflite {
namespace {

Value quantize(const Node &n) {
  Operand input = n.input(), output = n.output();
  if (!input.isFloat())
    return rescaleToOutput(
        n, n.value(),
        {factor(static_cast<double>(input.scale()) / output.scale()), input.zeroPoint()});
  const DTypeFacts &type = facts(output.type());
  if (type.bytes > 2)
    fail("floats cannot be quantized to {}", type.name.data());
  return n.g.quantize(n.value(), type.type, factor(output.scale()),
                      Tensor::scalar(DType::I32, output.zeroPoint()), Rounding::Away,
                      static_cast<int64_t>(type.lowest), static_cast<int64_t>(type.highest));
}

Value dequantize(const Node &n) {
  return n.g.dequantize(n.value(), factor(n.input().scale()),
                        Tensor::scalar(DType::I32, n.input().zeroPoint()));
}

/// Both operands move to half the larger scale, with 20 bits to spare.
template <typename Real, typename Options>
auto addOrSubtract(BinaryKind kind) {
  return [=](const Node &n) {
    constexpr int headroom = 20;
    Value operands[] = {n.value(0), n.value(1)};
    if (!n.isInt8(2))
      return activate(n, n.g.binary(kind, operands[0], operands[1]), n.activation<Options>());
    Real common = 2 * static_cast<Real>(std::max(n.input(0).scale(), n.input(1).scale()));
    for (size_t i : {0, 1})
      operands[i] =
          rescale(n.g, operands[i],
                  {factor(n.input(i).scale() / common), n.input(i).zeroPoint(), headroom});
    return rescaleToOutput(
        n, n.g.binary(kind, operands[0], operands[1]),
        {factor(common / (static_cast<Real>(n.output().scale()) * (1 << headroom)))},
        n.activation<Options>());
  };
}

Value multiply(const Node &n) {
  Value operands[] = {n.value(0), n.value(1)};
  if (!n.isInt8(2))
    return activate(n, n.g.mul(operands[0], operands[1]), n.activation<MulOptions>());
  for (size_t i : {0, 1})
    operands[i] =
        n.g.create<WidenOp>(DType::I32, shapeOf(operands[i]), operands[i], n.input(i).zeroPoint());
  double real = static_cast<double>(n.input(0).scale()) * n.input(1).scale() / n.output().scale();
  return rescaleToOutput(n, n.g.mul(operands[0], operands[1]), {factor(real)},
                         n.activation<MulOptions>());
}

auto rescalingClamp(Activation activation) {
  return [=](const Node &n) {
    if (!n.isInt8())
      return activate(n, n.value(), activation);
    return rescaleToOutput(n, n.value(),
                           {factor(n.input().scale() / n.output().scale()), n.input().zeroPoint()},
                           activation);
  };
}

/// TFLite Micro clamps the input's codes, whatever scale the output claims.
Value relu6(const Node &n) {
  if (!n.isInt8())
    return n.g.clamp(n.value(), 0, 6);
  double zero = n.input().zeroPoint();
  return n.g.clamp(n.value(), zero, zero + std::round(6 / n.input().scale()));
}

/// `function` takes an input code less its zero point, and gives an output code.
Value tabulate(const Node &n, llvm::function_ref<int32_t(int32_t)> function) {
  int32_t zeroPoint = n.input().zeroPoint();
  return n.g.lookup(n.value(), DType::I8, [&](int32_t code) { return function(code - zeroPoint); });
}

Value logisticOperator(const Node &n) {
  if (!n.isInt8())
    return activation::sigmoid(n.g, n.value());
  return tabulate(n, [&](int32_t x) { return logistic(x, n.input().scale()); });
}

Value tanhOperator(const Node &n) {
  if (!n.isInt8())
    return n.g.unary(UnaryKind::Tanh, n.value());
  return tabulate(n, [&](int32_t x) { return hyperbolicTangent(x, n.input().scale()); });
}

Value hardSwishOperator(const Node &n) {
  if (!n.isInt8())
    return activation::hardSwish(n.g, n.value());
  return tabulate(n, [&](int32_t x) {
    return hardSwish(x, n.input().scale(), n.output().scale()) + n.output().zeroPoint();
  });
}

Value leakyRelu(const Node &n) {
  float alpha = n.options<LeakyReluOptions>().alpha();
  if (!n.isInt8())
    return activation::leakyRelu(n.g, n.value(), n.g.real(alpha));
  float from = n.input().scale(), to = n.output().scale();
  Multiplier positive(from / to), negative(std::abs(from * alpha / to));
  return tabulate(n, [&](int32_t x) {
    int32_t scaled = std::clamp((x >= 0 ? positive : negative).apply(x), -256, 256);
    return n.output().zeroPoint() + (x < 0 && alpha < 0 ? -scaled : scaled);
  });
}

} // namespace

void addElementwiseOperators(OperatorTable &table) {
  table.add({Builtin::QUANTIZE}, quantize);
  table.add({Builtin::DEQUANTIZE}, dequantize);
  table.add({Builtin::ADD}, addOrSubtract<double, AddOptions>(BinaryKind::Add));
  table.add({Builtin::SUB}, addOrSubtract<float, SubOptions>(BinaryKind::Sub));
  table.add({Builtin::MUL}, multiply);
  table.add({Builtin::RELU}, rescalingClamp(Activation::RELU));
  table.add({Builtin::RELU_N1_TO_1}, rescalingClamp(Activation::RELU_N1_TO_1));
  table.add({Builtin::RELU6}, relu6);
  table.add({Builtin::LOGISTIC}, logisticOperator);
  table.add({Builtin::TANH}, tanhOperator);
  table.add({Builtin::HARD_SWISH}, hardSwishOperator);
  table.add({Builtin::LEAKY_RELU}, leakyRelu);
}

} // namespace qc::tflite
