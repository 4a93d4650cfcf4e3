#include "passes/IntegerForm.h"

#include "passes/Rewriting.h"

#include <fmt/format.h>

#include <cmath>

using namespace mlir;
using namespace qc::graph;

namespace qc {
namespace {

std::string whyNotBytes(Value value) {
  auto dequantize = value.getDefiningOp<DequantizeOp>();
  if (!dequantize)
    return "its input is not quantized";
  if (!isByte(dequantize.getInput()))
    return fmt::format("its input is stored as {}, and integer kernels take 8 bits",
                       facts(dtypeOf(dequantize.getInput())).name.data());
  if (!isPerTensor(dequantize))
    return "its input has more than one scale";
  if (!facts(dtypeOf(dequantize.getInput())).holds(static_cast<double>(zeroPointOf(dequantize))))
    return "its input's zero point lies outside its type";
  return "";
}

constexpr llvm::StringLiteral mayOverflow = "its sum could overflow 32 bits";

std::string whyNotIntegerWeights(ConvOp conv) {
  auto dequantize = conv.getWeights().getDefiningOp<DequantizeOp>();
  if (!dequantize || !isConstant(dequantize.getInput()))
    return "its weights are not quantized";
  Value scale = dequantize.getScale();
  if (rankOf(scale) > 0 && sizeOf(scale) != shapeOf(scale).front())
    return "its weights' scales vary along another axis than the output channels";
  return whyNotInt8(centredWeights(dequantize));
}

} // namespace

std::string whyNotInt8(const Tensor &weights) {
  if (!weights.all([](double weight) { return facts(DType::I8).holds(weight); }))
    return "its weights, less their zero point, do not fit int8";
  return largestRowMagnitude(weights) * UINT8_MAX > INT32_MAX ? mayOverflow.str() : "";
}

Tensor centredWeights(DequantizeOp weights) {
  Tensor stored = constantOf(weights.getInput()), zeroPoints = constantOf(weights.getZeroPoint());
  if (zeroPoints.all([](double zeroPoint) { return zeroPoint == 0; }))
    return stored;
  return combine(DType::F64, stored, zeroPoints, std::minus<>());
}

std::string whyNotInteger(Operation *op) {
  if (std::string reason = whyNotBytes(op->getOperand(0)); !reason.empty())
    return reason;
  if (auto conv = dyn_cast<ConvOp>(op))
    return whyNotIntegerWeights(conv);
  if (auto product = dyn_cast<BinaryOp>(op))
    return whyNotBytes(product.getRhs());
  return windowSize(op) > INT32_MAX / UINT8_MAX ? mayOverflow.str() : "";
}

} // namespace qc
