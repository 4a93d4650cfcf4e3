#include "compiler/import/compose/Quantizers.h"

#include "compiler/import/compose/Math.h"

#include <cfloat>

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

Expr larger(Expr lhs, Expr rhs) { return (rhs < lhs).choose(lhs, rhs); }

} // namespace

Codes Codes::allOf(DType type) {
  const DTypeFacts &about = facts(type);
  if (about.isFloat() || about.bytes > 4)
    fail("cannot quantize to {}", about.name.data());
  return {type, static_cast<int64_t>(about.lowest), static_cast<int64_t>(about.highest)};
}

Blocks::Blocks(GraphBuilder &g, Value whole, llvm::ArrayRef<int64_t> sizes)
    : g(g), wholeShape(shapeOf(whole)) {
  auto divides = [](int64_t size, int64_t extent) { return size > 0 && extent % size == 0; };
  if (!llvm::equal(sizes, wholeShape, divides))
    fail("blocks of [{}] do not tile {}", fmt::join(sizes, ", "), describe(whole));
  Shape split;
  for (auto [size, extent] : llvm::zip(sizes, wholeShape)) {
    shape.push_back(extent / size);
    if (size != 1 && size != extent) {
      shape.push_back(1);
      split.append({extent / size, size});
    } else {
      split.push_back(extent);
    }
  }
  x = g.reshape(whole, split);
}

Blocks Blocks::perChannel(GraphBuilder &g, Value x, int64_t axis) {
  Shape sizes(shapeOf(x));
  sizes[resolveAxis(axis, rankOf(x))] = 1;
  return {g, x, sizes};
}

Blocks Blocks::along(GraphBuilder &g, Value x, int64_t axis, int64_t size) {
  Shape sizes(rankOf(x), 1);
  axis = resolveAxis(axis, rankOf(x));
  sizes[axis] = std::min(size, shapeOf(x)[axis]);
  return {g, x, sizes};
}

bool Blocks::isKnown(const Parameter &parameter) const {
  return std::holds_alternative<Tensor>(parameter) || g.isKnown(std::get<Value>(parameter));
}

Tensor Blocks::constant(const Parameter &parameter, llvm::StringRef what) const {
  Tensor values = std::holds_alternative<Tensor>(parameter)
                      ? std::get<Tensor>(parameter)
                      : g.elementsOf(std::get<Value>(parameter), what);
  if (values.size() != 1 && values.size() != elementCount(shape))
    fail("there are {} {}, and {} needs {}", values.size(), what, describe(dtypeOf(x), wholeShape),
         elementCount(shape));
  return values.reshaped(values.size() == 1 ? Shape() : shape);
}

Value Blocks::spread(const Parameter &parameter, DType type) const {
  if (isKnown(parameter)) {
    Tensor values = constant(parameter, type == DType::F32 ? "scales" : "zero points");
    if (type != DType::F32 && !values.all([&](double value) { return facts(type).holds(value); }))
      fail("a zero point does not fit {}", facts(type).name.data());
    return g.constant(values.converted(type).collapsed());
  }
  Value values = std::get<Value>(parameter);
  // A cache of zero points is cast to the int64 that PyTorch's operators ask for.
  if (auto cast = values.getDefiningOp<WidenOp>(); cast && cast.getZeroPoint() == 0)
    values = cast.getInput();
  return g.reshape(values, sizeOf(values) == 1 ? Shape() : shape);
}

Value Blocks::quantize(const Parameter &scale, const Parameter &zeroPoint, Codes codes,
                       Rule rule) const {
  if (isKnown(scale) && isKnown(zeroPoint))
    return g.reshape(g.quantize(x, codes.type, constant(scale, "scales"),
                                constant(zeroPoint, "zero points"),
                                rule == Rule::Divides ? Rounding::Divided : Rounding::Even,
                                codes.min, codes.max),
                     wholeShape);
  if (facts(codes.type).bytes > 2)
    fail("with parameters chosen at run time, it may have at most 16 bits");
  Expr real(g, x), step(g, spread(scale, DType::F32));
  Expr scaled = rule == Rule::Divides ? real / step : real * (1 / step);
  Value offset = spread(zeroPoint, codes.type);
  if (rule == Rule::MultipliesAndAddsFirst)
    return g.reshape(g.rounded(g.add(scaled, g.toFloat(offset)), codes.type, codes.min, codes.max),
                     wholeShape);
  constexpr int64_t beyondAnyCode = 1 << 20;
  Value whole = g.rounded(scaled, DType::I32, -beyondAnyCode, beyondAnyCode);
  whole = g.add(whole, g.toWords(offset));
  return g.reshape(g.create<ShiftOp>(codes.type, shapeOf(whole), whole, 0, codes.min, codes.max),
                   wholeShape);
}

Value Blocks::dequantize(const Parameter &scale, const Parameter &zeroPoint) const {
  if (isKnown(scale) && isKnown(zeroPoint))
    return g.reshape(g.dequantize(x, constant(scale, "scales"), constant(zeroPoint, "zero points")),
                     wholeShape);
  Value step = spread(scale, DType::F32), offset = spread(zeroPoint, dtypeOf(x));
  if (dtypeOf(offset) != dtypeOf(x))
    fail("its zero point is computed at run time, and must then have the input's type");
  return g.reshape(g.create<DynamicDequantizeOp>(DType::F32, shapeOf(x), x, step, offset),
                   wholeShape);
}

Expr Blocks::extreme(Reduction kind) const {
  Shape axes;
  for (auto [axis, count] : llvm::enumerate(shape))
    if (count < shapeOf(x)[axis])
      axes.push_back(static_cast<int64_t>(axis));
  Expr found(g, axes.empty() ? x : g.reduce(kind, x, axes));
  return kind == Reduction::Min ? found.clamped(-infinity, 0) : found.clamped(0, infinity);
}

Expr Chooser::evenSteps(double epsilon) const {
  return ((high - low) / codes.steps()).clamped(epsilon, infinity);
}

Value Chooser::rounded(Expr x, int64_t offset) const {
  return x.graph().rounded(x, codes.type, codes.min, codes.max, offset);
}

Values Chooser::withFixed(Expr scale, int64_t zeroPoint) const {
  return {
      scale,
      scale.graph().constant(
          Tensor::scalar(codes.type, static_cast<double>(zeroPoint)).broadcast(shapeOf(scale)))};
}

Values Chooser::asymmetric(double epsilon) const {
  Expr scale = evenSteps(epsilon);
  return {scale, rounded(-(low / scale), codes.min)};
}

Values Chooser::asymmetricFromEitherEnd() const {
  Expr scale = evenSteps(FLT_EPSILON), lowCode = low / scale, highCode = high / scale;
  auto min = static_cast<double>(codes.min), max = static_cast<double>(codes.max);
  return {scale,
          rounded(((lowCode + min) + (highCode + max) > 0).choose(min - lowCode, max - highCode))};
}

Values Chooser::symmetric(double epsilon, int64_t zeroPoint) const {
  return withFixed((larger(-low, high) / (codes.steps() / 2)).clamped(epsilon, infinity),
                   zeroPoint);
}

Values Chooser::symmetricWithoutClipping(double epsilon, int64_t zeroPoint) const {
  Expr scale = larger(low / static_cast<double>(codes.min), high / static_cast<double>(codes.max));
  return withFixed(scale.clamped(epsilon, infinity), zeroPoint);
}

Values Chooser::symmetricWithFloor(double leastMagnitude) const {
  return withFixed(
      larger(-low, high).clamped(leastMagnitude, infinity) / static_cast<double>(codes.max), 0);
}

Value throughBytes(GraphBuilder &g, Value x, int64_t axes, bool isSymmetric) {
  constexpr double leastScale = 1e-30;
  Shape sizes(shapeOf(x));
  std::fill(sizes.begin(), sizes.end() - std::clamp<int64_t>(axes, 0, rankOf(x)), 1);
  Codes codes{DType::I8, isSymmetric ? -INT8_MAX : INT8_MIN, INT8_MAX};
  Blocks blocks(g, x, sizes);
  Chooser chooser(blocks, codes);
  Values chosen = isSymmetric ? chooser.symmetric(leastScale, 0) : chooser.asymmetric(leastScale);
  Value bytes = blocks.quantize(chosen[0], chosen[1], codes, Rule::Multiplies);
  return Blocks(g, bytes, sizes).dequantize(chosen[0], chosen[1]);
}

} // namespace qc::compose
