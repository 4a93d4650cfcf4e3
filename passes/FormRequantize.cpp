#include "compiler/interpreter/Evaluate.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <cmath>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_FORMREQUANTIZE
#include "passes/Passes.h.inc"

namespace {

constexpr size_t mostTerms = 7;

/// A float tensor as `bias + sum(integers[i] * scales[i])`, in doubles.
struct Affine {
  SmallVector<Value> integers;
  SmallVector<Tensor> scales;
  Tensor bias;

  void apply(const Tensor &constant, function_ref<double(double, double)> function) {
    for (Tensor &scale : scales)
      scale = combine(DType::F64, scale, constant, function);
    bias = combine(DType::F64, bias, constant, function);
  }

  void add(const Affine &other) {
    integers.append(other.integers);
    scales.append(other.scales);
    bias = combine(DType::F64, bias, other.bias, std::plus<>());
  }
};

std::optional<Affine> affineForm(Value value, int depthLeft);

Affine affineForm(DequantizeOp op) {
  if (isConstant(op.getInput()))
    return {{}, {}, evaluate(op, llvm::map_to_vector(op.getOperands(), constantOf))};
  Tensor scale = constantOf(op.getScale());
  return {{op.getInput()},
          {scale},
          combine(DType::F64, scale, constantOf(op.getZeroPoint()),
                  [](double scale, double zeroPoint) { return -zeroPoint * scale; })};
}

std::optional<Affine> affineForm(BinaryOp op, int depthLeft) {
  std::optional<Affine> lhs = affineForm(op.getLhs(), depthLeft);
  std::optional<Affine> rhs = lhs ? affineForm(op.getRhs(), depthLeft) : std::nullopt;
  if (!lhs || !rhs || lhs->integers.size() + rhs->integers.size() > mostTerms)
    return std::nullopt;
  BinaryKind kind = op.getKind();
  if (kind == BinaryKind::Sub)
    rhs->apply(Tensor::scalar(DType::F64, -1), std::multiplies<>());
  if (kind == BinaryKind::Mul && lhs->integers.empty())
    std::swap(lhs, rhs);

  if (kind == BinaryKind::Add || kind == BinaryKind::Sub)
    lhs->add(*rhs);
  else if (!rhs->integers.empty())
    return std::nullopt;
  else if (kind == BinaryKind::Mul)
    lhs->apply(rhs->bias, std::multiplies<>());
  else
    lhs->apply(rhs->bias, std::divides<>());
  return lhs;
}

std::optional<Affine> affineForm(Value value, int depthLeft) {
  if (isConstant(value))
    return Affine{{}, {}, constantOf(value)};
  if (auto dequantize = value.getDefiningOp<DequantizeOp>())
    return affineForm(dequantize);
  if (auto binary = value.getDefiningOp<BinaryOp>(); binary && depthLeft > 0)
    return affineForm(binary, depthLeft - 1);
  return std::nullopt;
}

LogicalResult formRequantize(QuantizeOp op, PatternRewriter &rewriter) {
  if (op.getKind() == Rounding::Away || !isPerTensor(op))
    return rewriter.notifyMatchFailure(op, "requantize has one zero point and rounds ties to even");

  // Quantizing is monotone, so a clamp before it is a narrower range of codes after it.
  Value real = op.getInput();
  Tensor range =
      Tensor::generate(DType::F32, {2}, [](int64_t i) { return i ? INFINITY : -INFINITY; });
  SmallVector<Operation *> clamps;
  for (; real.getDefiningOp<ClampOp>(); real = clamps.back()->getOperand(0))
    clamps.push_back(real.getDefiningOp());
  for (Operation *clamp : llvm::reverse(clamps))
    range = evaluate(clamp, {range});
  Tensor scale = constantOf(op.getScale()), zeroPoint = constantOf(op.getZeroPoint());
  range = evaluate(op, {range, scale, zeroPoint});

  constexpr int deepest = 16;
  std::optional<Affine> form = affineForm(real, deepest);
  if (!form || form->integers.empty())
    return rewriter.notifyMatchFailure(op, "the input is no short sum of dequantized tensors");
  form->apply(scale, std::divides<>());
  SmallVector<Tensor> factors = form->scales;
  factors.push_back(form->bias);
  // Past this size a product with an i32 could reach infinity.
  auto isModest = [](double factor) { return std::abs(factor) < 0x1p64; };
  if (!llvm::all_of(factors, [&](const Tensor &factor) { return factor.all(isModest); }))
    return rewriter.notifyMatchFailure(op, "a folded factor is too large");

  // A constant may be the only operand that has the result's shape.
  Shape shape = broadcastShape(form->integers);
  auto constants = llvm::map_to_vector(factors, [&](const Tensor &factor) {
    Tensor single = factor.converted(DType::F32);
    return makeConstant(rewriter, op.getLoc(),
                        ArrayRef(shape) == shapeOf(op) ? single.collapsed() : single);
  });
  rewriter.replaceOpWithNewOp<RequantizeOp>(
      op, op.getType(), form->integers, ArrayRef(constants).drop_back(), constants.back(),
      static_cast<int64_t>(zeroPoint[0]), static_cast<int64_t>(range[0]),
      static_cast<int64_t>(range[1]));
  return success();
}

struct FormRequantize : impl::FormRequantizeBase<FormRequantize> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), formRequantize)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
