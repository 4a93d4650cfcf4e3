#include "compiler/import/compose/Reductions.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"

using llvm::ArrayRef;
using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

Expr reduced(Expr x, Reduction kind, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : x.with(x.graph().reduce(kind, x, axes));
}

/// How many live elements of `x` each of `sums` covers.
Expr termsOf(Expr x, Expr sums) {
  GraphBuilder &g = x.graph();
  int64_t terms = sizeOf(x) / sizeOf(sums);
  size_t crossed = g.sized().of(x).size() - g.sized().of(sums).size();
  if (crossed == 0)
    return x.like(static_cast<double>(terms));
  Value live = functionOfSize(g, [&](int64_t size) {
    int64_t count = terms;
    for (size_t i = 0; i < crossed; ++i)
      count = count / g.sized().bound() * size;
    return count;
  });
  return x.with(convert(g, live, dtypeOf(x)));
}

Expr boundedForSums(Expr x, int64_t terms) {
  return isFloat(x) || x.graph().isKnown(x) ? x : x.with(narrowed(x.graph(), x, INT32_MAX / terms));
}

Value withMergedAxes(GraphBuilder &g, Value x, size_t count) {
  if (count == 0 || count > shapeOf(x).size())
    fail("{} does not have {} axes to normalize", describe(x), count);
  Shape shape(shapeOf(x).drop_back(count));
  shape.push_back(elementCount(shapeOf(x).take_back(count)));
  return g.reshape(x, shape);
}

} // namespace

Shape allAxes(Value x, int64_t first) {
  return llvm::to_vector(llvm::seq(std::min(first, rankOf(x)), rankOf(x)));
}

Expr sum(Expr x, ArrayRef<int64_t> axes) {
  int64_t terms = sizeOf(x) / elementCount(withoutAxes(shapeOf(x), axes));
  return reduced(boundedForSums(x, terms), Reduction::Sum, axes);
}

Expr mean(Expr x, ArrayRef<int64_t> axes) {
  Expr sums = sum(x, axes);
  return sums / termsOf(x, sums);
}

Expr variance(Expr x, ArrayRef<int64_t> axes, double correction) {
  Expr sums = sum(square(x - mean(x, axes)), axes);
  return sums / (termsOf(x, sums) - correction);
}

Expr product(Expr x, ArrayRef<int64_t> axes) {
  GraphBuilder &g = x.graph();
  for (int64_t axis : axes)
    for (int64_t extent = extentOf(x, axis); extent > 1; extent = extentOf(x, axis)) {
      int64_t half = extent / 2;
      Value halved = g.mul(g.slice(x, axis, 0, half), g.slice(x, axis, half, half));
      x = x.with(g.folded(extent % 2 ? g.concat({halved, g.slice(x, axis, extent - 1, 1)}, axis)
                                     : halved));
    }
  return x;
}

Expr logSumExp(Expr x, ArrayRef<int64_t> axes) {
  Expr greatest = reduced(x, Reduction::Max, axes),
       shift = where(isInfinite(greatest), x.like(0), greatest);
  return log(sum(exp(x - shift), axes)) + shift;
}

Expr positionOfExtreme(GraphBuilder &g, Value x, Reduction kind, int64_t axis, bool isLast) {
  axis = resolveAxis(axis, rankOf(x));
  Shape shape(shapeOf(x));
  auto last = static_cast<double>(std::exchange(shape[axis], 1) - 1);
  if (isLast)
    return last - positionOfExtreme(g, flip(g, x, axis), kind, axis);
  x = g.filled(x, g.sized().along(x, axis), neutralOf(kind, dtypeOf(x)));
  return {g, g.create<PositionOp>(DType::I32, shape, x, kind, axis)};
}

/// Each round adds what lies twice as far back.
Expr cumulativeSum(Expr x, int64_t axis, bool isExclusive, bool isReversed) {
  GraphBuilder &g = x.graph();
  axis = resolveAxis(axis, rankOf(x));
  int64_t extent = shapeOf(x)[axis];
  if (isReversed)
    return x.with(flip(g, cumulativeSum(x.with(flip(g, x, axis)), axis, isExclusive), axis));
  Shape strides = g.sized().along(x, axis);
  auto delayed = [&](Expr sums, int64_t distance) {
    Shape amounts(2 * rankOf(x), 0);
    amounts[2 * axis] = distance;
    Value padded = g.pad(g.filled(sums, strides, 0), amounts, 0);
    return x.with(g.marked(g.slice(padded, axis, 0, extent), strides));
  };
  Expr sums = boundedForSums(x, extent);
  double limit = isFloat(x) ? infinity : g.magnitudeOf(sums) * static_cast<double>(extent);
  if (isExclusive)
    sums = delayed(sums, 1);
  for (int64_t distance = 1; distance < extent; distance *= 2)
    sums = sums + delayed(sums, distance);
  return sums.clamped(-limit, limit);
}

Values topK(GraphBuilder &g, Value x, int64_t k, int64_t axis, bool isLargest) {
  Value rows = g.moveAxis(x, axis, -1);
  Shape shape(shapeOf(rows));
  if (k > std::exchange(shape.back(), k))
    fail("axis {} of {} does not have {} elements", axis, describe(x), k);
  // Floats hold these integers exactly.
  Expr keys = Expr(g, isFloat(x) ? rows : narrowed(g, g.toWords(rows))).real();
  Value places = g.create<TopKOp>(DType::I32, shape, isLargest ? keys : -keys);
  return {g.moveAxis(gatherElements(g, rows, -1, places), -1, axis), g.moveAxis(places, -1, axis)};
}

Value layerNorm(GraphBuilder &g, Value x, size_t axes, double epsilon, bool centred, Value weight,
                Value bias) {
  Value rows = withMergedAxes(g, x, axes);
  rows = g.create<NormalizeOp>(DType::F32, shapeOf(rows), rows, epsilon, centred);
  auto merged = [&](Value values) {
    Shape shape(std::max(shapeOf(values).size(), axes) - axes, 1);
    llvm::append_range(shape, shapeOf(x).take_back(axes));
    return withMergedAxes(g, g.expand(values, shape), axes);
  };
  if (weight)
    rows = g.mul(rows, merged(weight));
  return g.reshape(bias ? g.add(rows, merged(bias)) : rows, shapeOf(x));
}

Value groupNorm(GraphBuilder &g, Value x, int64_t groups, double epsilon, Value weight,
                Value bias) {
  if (groups < 1 || extentOf(x, 1) % groups != 0)
    fail("{} does not have {} groups of channels", describe(x), groups);
  Value grouped = g.reshape(x, completed({extentOf(x, 0), groups, -1}, sizeOf(x)));
  x = g.reshape(layerNorm(g, grouped, 1, epsilon, /*centred=*/true, {}, {}), shapeOf(x));
  if (weight)
    x = g.mul(x, alongAxis(g, weight, x, 1));
  return bias ? g.add(x, alongAxis(g, bias, x, 1)) : x;
}

Value batchNorm(GraphBuilder &g, Value x, Value mean, Value variance, double epsilon, Value weight,
                Value bias) {
  auto parameter = [&](Value values, double otherwise) {
    return values ? g.elementsOf(alongAxis(g, values, x, 1), "statistics")
                  : Tensor::scalar(DType::F32, otherwise);
  };
  Tensor factor = combine(
      DType::F32, parameter(weight, 1), parameter(variance, 1),
      [&](double weight, double variance) { return weight / std::sqrt(variance + epsilon); });
  Tensor shift = combine(DType::F64, parameter(mean, 0), factor, std::multiplies<>());
  Value scaled = g.mul(x, g.constant(factor));
  return g.add(scaled, g.constant(combine(DType::F32, parameter(bias, 0), shift, std::minus<>())));
}

Expr localResponseNorm(Expr x, int64_t before, int64_t after, double bias, double alpha,
                       double beta) {
  GraphBuilder &g = x.graph();
  int64_t channels = extentOf(x, -1);
  before = std::min(before, channels - 1);
  after = std::min(after, channels - 1);
  // A pool's lanes lie along the last axis, so the pixels go there.
  Value squares = g.transpose(g.reshape(square(x), {sizeOf(x) / channels, channels}), {1, 0});
  Value sums = g.transpose(
      g.pool(Reduction::Sum, squares, before + 1 + after, {{1}, {1}, {before, after}}), {1, 0});
  return x * pow(x.with(g.reshape(sums, shapeOf(x))) * alpha + bias, x.like(-beta));
}

} // namespace qc::compose
