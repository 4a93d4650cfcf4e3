#include "passes/IntegerForm.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_SPLITWIDECONVS
#include "passes/Passes.h.inc"

namespace {

/// Weights as `256 * high + low + offsets`, where the first two fit int8 and each filter has one
/// offset.
struct Digits {
  std::optional<Tensor> high;
  Tensor low;
  Tensor offsets;
};

/// For each filter, the offset nearest to zero that brings it into `least..greatest`.
std::optional<Tensor> offsetsInto(const Tensor &weights, double least, double greatest) {
  Shape shape(weights.rank(), 1);
  shape.front() = weights.shape().front();
  Tensor offsets(DType::F64, shape);
  int64_t length = weights.size() / shape.front();
  for (int64_t filter : llvm::seq(shape.front())) {
    auto [low, high] =
        weights.viewed(weights.type(), length, filter * length * facts(weights.type()).bytes)
            .range();
    if (high - low > greatest - least)
      return std::nullopt;
    offsets.set(filter, std::clamp(0.0, high - greatest, low - least));
  }
  return offsets;
}

std::optional<Digits> digitsOf(const Tensor &weights) {
  if (std::optional<Tensor> offsets = offsetsInto(weights, INT8_MIN, INT8_MAX))
    return Digits{std::nullopt, combine(DType::I8, weights, *offsets, std::minus<>()), *offsets};
  std::optional<Tensor> offsets = offsetsInto(weights, 257 * INT8_MIN, 257 * INT8_MAX);
  if (!offsets)
    return std::nullopt;
  Tensor moved = combine(DType::I32, weights, *offsets, std::minus<>()),
         high = moved.mapped(DType::I8, [](double all) { return std::floor((all + 128) / 256); });
  return Digits{
      high, combine(DType::I8, moved, high, [](double all, double top) { return all - 256 * top; }),
      *offsets};
}

Tensor times256(const Tensor &scale) {
  return scale.mapped(DType::F64, [](double step) { return 256 * step; });
}

class Splitter {
public:
  Splitter(PatternRewriter &rewriter, ConvOp conv) : b(conv.getLoc(), rewriter), conv(conv) {}

  /// Two dequantized tensors of bytes that add up to the input.
  SmallVector<Value> bytesOf(DequantizeOp input) {
    Value codes = input.getInput();
    const DTypeFacts &top = facts(dtypeOf(codes) == DType::I16 ? DType::I8 : DType::U8);
    Value words = WidenOp::create(b, withType(codes, DType::I32), codes, 0),
          mask = constant(Tensor::scalar(DType::I32, UINT8_MAX));
    Value high =
        ShiftOp::create(b, withType(codes, top.type), words, 8, static_cast<int64_t>(top.lowest),
                        static_cast<int64_t>(top.highest));
    Value low =
        ShiftOp::create(b, withType(codes, DType::U8),
                        makeBinary(b, b.getLoc(), BinaryKind::And, words, mask), 0, 0, UINT8_MAX);
    Tensor scale = constantOf(input.getScale());
    return {dequantize(high, times256(scale), zeroPointOf(input) >> 8),
            dequantize(low, scale, zeroPointOf(input) & UINT8_MAX)};
  }

  void add(Value input, const Digits &digits, const Tensor &scale) {
    // What an offset adds is a multiple of the window's sum, which the filters of a group share.
    if (!digits.offsets.all([](double offset) { return offset == 0; })) {
      Shape shape(digits.low.shape());
      shape.front() = conv.getGroups() == 1 ? 1 : shape.front();
      Value sums = convolve(input, Tensor::scalar(DType::I8, 1).broadcast(shape),
                            Tensor::scalar(DType::F64, 1));
      Tensor factors = combine(DType::F32, digits.offsets, scale, std::multiplies<>());
      add(makeBinary(b, b.getLoc(), BinaryKind::Mul, sums,
                     constant(alongLastAxis(factors, rankOf(conv)))));
    }
    add(convolve(input, digits.low, scale));
    if (digits.high)
      add(convolve(input, *digits.high, times256(scale)));
  }

  void add(Value term) {
    total = total ? makeBinary(b, b.getLoc(), BinaryKind::Add, total, term) : term;
  }

  Value sum() const { return total; }

private:
  Value constant(const Tensor &tensor) { return makeConstant(b, b.getLoc(), tensor); }

  Value dequantize(Value codes, const Tensor &scale, int64_t zeroPoint) {
    Value step = constant(scale),
          zero = constant(Tensor::scalar(DType::I32, static_cast<double>(zeroPoint)));
    return DequantizeOp::create(b, withType(codes, DType::F32), codes, step, zero);
  }

  Value convolve(Value input, const Tensor &codes, const Tensor &scale) {
    Shape shape(shapeOf(conv));
    shape.back() = codes.shape().front();
    return recreate(b, conv, {input, dequantize(constant(codes), scale, 0)},
                    withShape(conv, shape));
  }

  ImplicitLocOpBuilder b;
  ConvOp conv;
  Value total;
};

LogicalResult splitWideConv(ConvOp conv, PatternRewriter &rewriter) {
  auto input = conv.getInput().getDefiningOp<DequantizeOp>();
  auto dynamic = conv.getInput().getDefiningOp<DynamicDequantizeOp>();
  bool isQuantized = dynamic ? isByte(dynamic.getInput()) : whyNotCodes(conv.getInput(), 2).empty();
  // Weights with a scale for each group are dequantized in another shape, and scale-sums takes
  // them.
  auto grouped = conv.getWeights().getDefiningOp<ReshapeOp>();
  if (isQuantized && input && !isByte(input.getInput()) && grouped &&
      grouped.getInput().getDefiningOp<DequantizeOp>()) {
    Splitter splitter(rewriter, conv);
    for (Value part : splitter.bytesOf(input))
      splitter.add(recreate(rewriter, conv, {part, grouped}, conv.getType()));
    rewriter.replaceOp(conv, splitter.sum());
    return success();
  }
  if (!isQuantized || !whyNotPerFilter(conv).empty())
    return rewriter.notifyMatchFailure(conv, "it has no integer form");
  auto weights = conv.getWeights().getDefiningOp<DequantizeOp>();
  Tensor codes = centredWeights(weights);
  bool isWide = input && !isByte(input.getInput());
  if (auto [least, greatest] = codes.range(); !isWide && least >= INT8_MIN && greatest <= INT8_MAX)
    return rewriter.notifyMatchFailure(conv, "both operands are bytes");
  std::optional<Digits> digits = digitsOf(codes);
  if (!digits)
    return rewriter.notifyMatchFailure(conv, "the weights span more than 16 bits");
  Splitter splitter(rewriter, conv);
  for (Value part : isWide ? splitter.bytesOf(input) : SmallVector<Value>{conv.getInput()})
    splitter.add(part, *digits, constantOf(weights.getScale()));
  rewriter.replaceOp(conv, splitter.sum());
  return success();
}

struct SplitWideConvs : impl::SplitWideConvsBase<SplitWideConvs> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), splitWideConv)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
