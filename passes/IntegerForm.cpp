#include "passes/IntegerForm.h"

#include "passes/Rewriting.h"

#include <fmt/format.h>

#include <cmath>

using namespace mlir;
using namespace qc::graph;

namespace qc {

constexpr llvm::StringLiteral mayOverflow = "its sum could overflow 32 bits";

std::string whyNotCodes(Value value, int64_t bytes) {
  auto dequantize = value.getDefiningOp<DequantizeOp>();
  if (!dequantize)
    return "its input is not quantized";
  if (facts(dtypeOf(dequantize.getInput())).bytes > bytes)
    return fmt::format("its input is stored as {}, and integer kernels take {} bits",
                       facts(dtypeOf(dequantize.getInput())).name.data(), 8 * bytes);
  if (!isPerTensor(dequantize))
    return "its input has more than one scale";
  if (!facts(dtypeOf(dequantize.getInput())).holds(static_cast<double>(zeroPointOf(dequantize))))
    return "its input's zero point lies outside its type";
  return "";
}

std::string whyNotPerFilter(ConvOp conv) {
  auto dequantize = conv.getWeights().getDefiningOp<DequantizeOp>();
  if (!dequantize || !isConstant(dequantize.getInput()))
    return "its weights are not quantized";
  Value scale = dequantize.getScale();
  if (rankOf(scale) > 0 && sizeOf(scale) != shapeOf(scale).front())
    return "its weights' scales vary along another axis than the output channels";
  return "";
}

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
  Value input = op->getOperand(0);
  if (std::string reason = whyNotCodes(input, isa<BinaryOp>(op) ? 1 : 2); !reason.empty())
    return reason;
  if (auto product = dyn_cast<BinaryOp>(op))
    return whyNotCodes(product.getRhs(), 1);
  auto conv = dyn_cast<ConvOp>(op);
  if (!conv) {
    const DTypeFacts &type = facts(dtypeOf(input.getDefiningOp()->getOperand(0)));
    return static_cast<double>(windowSize(op)) * (type.highest - type.lowest) > INT32_MAX
               ? mayOverflow.str()
               : "";
  }
  std::string reason = whyNotPerFilter(conv);
  if (reason.empty())
    reason = whyNotInt8(centredWeights(conv.getWeights().getDefiningOp<DequantizeOp>()));
  return reason.empty() ? whyNotCodes(input, 1) : reason;
}

} // namespace qc
