#include "passes/IntegerForm.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_SCALESUMS
#include "passes/Passes.h.inc"

namespace {

/// Weights as int8 with no zero point, in the shape that their reader sees.
struct SpannedWeights {
  Tensor codes;
  /// Both are `[filters, spans]`; a total is the sum of a span's codes.
  Tensor scales;
  Tensor totals;

  int64_t spans() const { return scales.shape().back(); }
};

/// Weights with several scales to a filter are dequantized as `[filters, spans, rest]`.
std::optional<SpannedWeights> spannedWeights(Value real) {
  auto dequantize = skipReshapes(real).getDefiningOp<DequantizeOp>();
  ArrayRef<int64_t> shape = shapeOf(real);
  if (!dequantize || !isConstant(dequantize.getInput()) || rankOf(dequantize) < 2 ||
      shapeOf(dequantize).front() != shape.front())
    return std::nullopt;
  Tensor scales = constantOf(dequantize.getScale());
  int64_t spans = scales.rank() ? scales.shape()[1] : 1,
          length = sizeOf(dequantize) / shape.front() / spans;
  if (scales.rank() && elementCount(scales.shape().drop_front(2)) > 1)
    return std::nullopt;
  if (spans > 1 && (shape.size() > 2 || length % ConvOp::spanUnit != 0))
    return std::nullopt;
  Tensor codes = centredWeights(dequantize);
  if (!whyNotInt8(codes).empty())
    return std::nullopt;

  Shape perSpan = {shape.front(), spans};
  Tensor totals = Tensor::generate(DType::I32, perSpan, [&](int64_t span) {
    double total = 0;
    for (int64_t i = span * length; i < (span + 1) * length; ++i)
      total += codes[i];
    return total;
  });
  return SpannedWeights{codes.converted(DType::I8).reshaped(shape),
                        scales.reshaped({scales.size() / spans, spans}).broadcast(perSpan), totals};
}

/// Null unless the input is bytes whose parameters are the same throughout each window.
DynamicDequantizeOp quantizedInput(ConvOp conv) {
  auto input = conv.getInput().getDefiningOp<DynamicDequantizeOp>();
  Window window = conv.getWindow();
  auto isEven = [&](Value parameter) {
    return rankOf(parameter) == 0 ||
           elementCount(shapeOf(parameter).drop_front(window.batch.size())) == 1;
  };
  bool fits =
      input && isByte(input.getInput()) && isEven(input.getScale()) && isEven(input.getZeroPoint());
  return fits ? input : nullptr;
}

class SumBuilder {
public:
  SumBuilder(PatternRewriter &rewriter, ConvOp conv, SpannedWeights weights)
      : b(conv.getLoc(), rewriter), conv(conv), weights(std::move(weights)) {}

  Value scaledSums(Value input) {
    Values operands = {input, constant(weights.codes),
                       constant(weights.scales.converted(DType::F32))};
    return recreate(b, conv, operands, conv.getType());
  }

  Value ofFloats(Value input) {
    if (rankOf(conv.getWeights()) == 2 && conv.getGroups() == 1)
      return scaledSums(input);
    Value sums = recreate(b, conv, {input, constant(weights.codes)}, conv.getType());
    return binary(BinaryKind::Mul, sums, perFilter(weights.scales.converted(DType::F32)));
  }

  Value ofBytes(DequantizeOp input) {
    weights.scales =
        combine(DType::F64, weights.scales, constantOf(input.getScale()), std::multiplies<>());
    Value sums = scaledSums(input.getInput());
    sums.getDefiningOp<ConvOp>().setInputZeroPoint(zeroPointOf(input));
    sums.getDefiningOp()->setAttr(
        whyFloatAttribute, b.getStringAttr("it sums in integers, and each group has a scale"));
    return sums;
  }

  Value ofQuantized(DynamicDequantizeOp input) {
    Value sums = weights.spans() == 1 ? withOneSpan(input) : withSpans(input);
    return explained(binary(BinaryKind::Mul, sums, input.getScale()));
  }

private:
  using Values = SmallVector<Value>;

  Value withOneSpan(DynamicDequantizeOp input) {
    Value zeroPoint = widened(input.getZeroPoint()), codes = padded(input.getInput(), zeroPoint);
    Value sums = recreate(b, conv, {codes, constant(weights.codes)}, withType(conv, DType::I32));
    sums.getDefiningOp<ConvOp>().setPadding(Shape(conv.getPadding().size(), 0));
    Value excess = binary(BinaryKind::Mul, zeroPoint, perFilter(weights.totals));
    return dequantize(binary(BinaryKind::Sub, sums, excess), perFilter(weights.scales));
  }

  /// A conv's own padding cannot hold a zero point that is chosen at run time.
  Value padded(Value codes, Value zeroPoint) {
    if (llvm::sum_of(conv.getPadding()) == 0)
      return codes;
    auto pad = [&](Value x, double value) -> Value {
      Shape amounts(2 * conv.getWindow().batch.size(), 0), shape(shapeOf(x));
      llvm::append_range(amounts, conv.getPadding());
      amounts.append(2, 0);
      for (auto [axis, extent] : llvm::enumerate(shape))
        extent += amounts[2 * axis] + amounts[2 * axis + 1];
      return PadOp::create(b, withShape(x, shape), x, amounts, value);
    };
    Shape plane(shapeOf(codes));
    plane.back() = 1;
    Value border = binary(BinaryKind::Mul, widened(pad(constant(Tensor(DType::U8, plane)), 1)),
                          zeroPoint),
          words = binary(BinaryKind::Add, widened(pad(codes, 0)), border);
    const DTypeFacts &type = facts(dtypeOf(codes));
    return ShiftOp::create(b, withType(words, type.type), words, 0,
                           static_cast<int64_t>(type.lowest), static_cast<int64_t>(type.highest));
  }

  Value widened(Value x) { return WidenOp::create(b, withType(x, DType::I32), x, 0); }

  Value withSpans(DynamicDequantizeOp input) {
    int64_t spans = weights.spans();
    Tensor totals = Tensor::generate(DType::F32, {shapeOf(conv).back()}, [&](int64_t filter) {
      double total = 0;
      for (int64_t i = filter * spans; i < (filter + 1) * spans; ++i)
        total += weights.scales[i] * weights.totals[i];
      return total;
    });
    Value sums = explained(scaledSums(input.getInput()));
    Value zeroPoint = dequantize(input.getZeroPoint(), constant(Tensor::scalar(DType::F64, 1)));
    Value excess = explained(binary(BinaryKind::Mul, zeroPoint, perFilter(totals)));
    return explained(binary(BinaryKind::Sub, sums, excess));
  }

  Value constant(const Tensor &tensor) { return makeConstant(b, b.getLoc(), tensor); }
  Value perFilter(const Tensor &values) { return constant(alongLastAxis(values, rankOf(conv))); }

  Value binary(BinaryKind kind, Value lhs, Value rhs) {
    return makeBinary(b, b.getLoc(), kind, lhs, rhs);
  }

  Value dequantize(Value integers, Value scale) {
    Value zero = constant(Tensor::scalar(DType::I32, 0));
    return DequantizeOp::create(b, withType(integers, DType::F32), integers, scale, zero);
  }

  Value explained(Value value) {
    value.getDefiningOp()->setAttr(
        whyFloatAttribute, b.getStringAttr("it sums in integers, and is scaled at run time"));
    return value;
  }

  ImplicitLocOpBuilder b;
  ConvOp conv;
  SpannedWeights weights;
};

LogicalResult scaleSums(ConvOp conv, PatternRewriter &rewriter) {
  DynamicDequantizeOp input = quantizedInput(conv);
  bool isLinear = rankOf(conv.getWeights()) == 2 && conv.getGroups() == 1;
  std::optional<SpannedWeights> weights = spannedWeights(conv.getWeights());
  if (!weights || (weights->spans() > 1 && !isLinear))
    return rewriter.notifyMatchFailure(conv, "no scale can leave the sum");
  bool hasBytes = weights->spans() > 1 && whyNotCodes(conv.getInput(), 1).empty();
  SumBuilder builder(rewriter, conv, std::move(*weights));
  rewriter.replaceOp(conv, input ? builder.ofQuantized(input)
                           : hasBytes
                               ? builder.ofBytes(conv.getInput().getDefiningOp<DequantizeOp>())
                               : builder.ofFloats(conv.getInput()));
  return success();
}

LogicalResult scaleRows(EmbeddingOp op, PatternRewriter &rewriter) {
  std::optional<SpannedWeights> table = spannedWeights(op.getTable());
  if (!table)
    return rewriter.notifyMatchFailure(op, "the table is not quantized by rows or spans");
  Value codes = makeConstant(rewriter, op.getLoc(), table->codes);
  Value scales = makeConstant(rewriter, op.getLoc(), table->scales.converted(DType::F32));
  rewriter.replaceOpWithNewOp<EmbeddingOp>(op, op.getType(), op.getIndices(), codes, scales);
  return success();
}

struct ScaleSums : impl::ScaleSumsBase<ScaleSums> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), scaleSums, scaleRows)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
