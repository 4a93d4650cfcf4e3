#include "compiler/import/compose/Pooling.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Reductions.h"

using llvm::ArrayRef;
using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

double cubicWeight(double distance, double a) {
  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : ((distance - 5) * distance + 8) * distance * a - 4 * a;
}

} // namespace

WindowAxis Pooling::axisOf(Value x, size_t i) const {
  size_t axes = sizes.size();
  if (sliding.strides.size() != axes || sliding.dilations.size() != axes ||
      sliding.padding.size() != 2 * axes)
    fail("its strides, dilations or padding do not suit {} axes", axes);
  for (int64_t number : {sizes[i], sliding.strides[i], sliding.dilations[i]})
    checkShape(number);
  WindowAxis axis{extentOf(x, static_cast<int64_t>(i - axes) - 1),
                  sizes[i],
                  sliding.strides[i],
                  sliding.dilations[i],
                  std::clamp<int64_t>(sliding.padding[2 * i], -1, maxTensorElements),
                  std::clamp<int64_t>(sliding.padding[2 * i + 1], -1, maxTensorElements)};
  if (!roundsUp)
    return axis;
  int64_t padded = axis.before + axis.input + axis.after,
          outputs = llvm::divideCeilSigned(padded - axis.span(), axis.stride) + 1;
  // The last window must start inside the input.
  outputs -= (outputs - 1) * axis.stride >= axis.before + axis.input;
  axis.after = std::max<int64_t>(axis.reach(outputs) - axis.before - axis.input, 0);
  return axis;
}

Value Pooling::reduce(GraphBuilder &g, Reduction kind, Value x) const {
  Sliding whole = sliding;
  for (size_t i = 0; i < sizes.size(); ++i)
    whole.padding[2 * i + 1] = axisOf(x, i).after;
  if (sizes.size() != 3)
    return g.pool(kind, x, sizes, whole);
  auto [depth, rest] = whole.splitFirst();
  x = g.pool(kind, x, ArrayRef(sizes).drop_front(), rest);
  Shape shape(shapeOf(x)), flat(shapeOf(x).drop_back(2));
  flat.back() = elementCount(shapeOf(x).take_back(3));
  x = g.pool(kind, g.reshape(x, flat), sizes[0], depth);
  shape.end()[-4] = extentOf(x, -2);
  return g.reshape(x, shape);
}

Value Pooling::average(GraphBuilder &g, Value x, bool countsPadding) const {
  Value sums = reduce(g, Reduction::Sum, x);
  Tensor counts = Tensor::scalar(DType::F32, 1);
  for (size_t i = 0; i < sizes.size(); ++i) {
    WindowAxis axis = axisOf(x, i);
    int64_t first = countsPadding ? -axis.before : 0,
            end = axis.input + (countsPadding ? sliding.padding[2 * i + 1] : 0);
    Shape shape(rankOf(x), 1);
    shape[rankOf(x) - 1 - sizes.size() + i] = axis.output();
    Tensor taps = Tensor::generate(DType::F32, shape, [&](int64_t output) {
      return static_cast<double>(axis.tapsWithin(output, first, end));
    });
    counts = combine(DType::F32, counts, taps.collapsed(), std::multiplies<>());
  }
  return g.div(sums, g.constant(counts));
}

Value adaptivePool(GraphBuilder &g, Reduction kind, Value x, ArrayRef<int64_t> outputs) {
  checkShape(outputs);
  Pooling even{{}, {{}, Shape(outputs.size(), 1), Shape(2 * outputs.size(), 0)}};
  for (int64_t axis = -1 - std::ssize(outputs); int64_t output : outputs) {
    int64_t input = extentOf(x, axis);
    if (input < output || input % output > 1) {
      auto window = [&](int64_t i) -> Value {
        int64_t start = i * input / output;
        Expr part(g,
                  g.slice(x, axis, start, llvm::divideCeilSigned((i + 1) * input, output) - start));
        return kind == Reduction::Sum ? mean(part, axis) : g.reduce(kind, part, axis);
      };
      x = g.concat(llvm::map_to_vector(llvm::seq(output), window), axis);
      input = output;
    }
    even.sizes.push_back(llvm::divideCeilSigned(input, output));
    even.sliding.strides.push_back(input / output);
    ++axis;
  }
  return kind == Reduction::Sum ? even.average(g, x, /*countsPadding=*/false)
                                : even.reduce(g, kind, x);
}

Value resizeAxis(GraphBuilder &g, Value x, int64_t axis, int64_t count, Interpolation kind,
                 llvm::function_ref<double(int64_t)> sourceOf, double sharpness) {
  checkShape(count);
  auto last = static_cast<double>(extentOf(x, axis) - 1);
  Tensor sources = Tensor::generate(DType::F64, {count}, sourceOf);
  if (!sources.all([](double source) { return std::isfinite(source); }))
    fail("its scales are not positive and finite");
  auto tap = [&](int64_t i, int64_t offset) {
    return std::clamp(std::floor(sources[i]) + static_cast<double>(offset), 0.0, last);
  };
  if (kind == Interpolation::Nearest ||
      sources.all([](double source) { return source == std::floor(source); }))
    return take(g, x, axis, count, [&](int64_t i) { return static_cast<int64_t>(tap(i, 0)); });
  if (!isFloat(x))
    fail("it interpolates {}; only floats and quantized tensors can be", describe(x));
  int64_t taps = kind == Interpolation::Cubic ? 4 : 2;
  checkShape({count, taps});
  auto offsetOf = [&](int64_t i) { return i % taps + 1 - taps / 2; };
  Tensor weights = Tensor::generate(DType::F32, {count, taps}, [&](int64_t i) {
    double source = sources[i / taps],
           distance = std::abs(std::floor(source) + static_cast<double>(offsetOf(i)) - source);
    return taps == 2 ? 1 - distance : cubicWeight(distance, sharpness);
  });
  return resample(g, x, axis,
                  Tensor::generate(DType::I32, {count, taps},
                                   [&](int64_t i) { return tap(i / taps, offsetOf(i)); }),
                  weights);
}

Value sampleGrid(GraphBuilder &g, Value x, Value grid, Interpolation kind, bool repeatsBorder,
                 bool alignsCorners) {
  if (rankOf(x) != 4 || rankOf(grid) != 4 || extentOf(grid, -1) != 2)
    fail("it samples an image at points with two coordinates, not {} at {}", describe(x),
         describe(grid));
  x = g.moveAxis(x, 1, -1);
  struct Tap {
    Value index;
    Expr weight;
  };
  auto tapsAlong = [&](int64_t axis) {
    auto last = static_cast<double>(extentOf(x, axis) - 1);
    Expr at = (Expr(g, g.slice(grid, -1, 2 - axis, 1)) + 1) * ((last + !alignsCorners) / 2) -
              (alignsCorners ? 0 : 0.5);
    at = repeatsBorder ? at.clamped(0, last) : at;
    llvm::SmallVector<Tap> taps;
    for (int offset = 0; offset < (kind == Interpolation::Nearest ? 1 : 2); ++offset) {
      Expr whole = kind == Interpolation::Nearest ? round(at) : floor(at) + offset,
           weight = kind == Interpolation::Nearest ? at.like(1) : 1 - abs(at - whole);
      Value index = g.rounded(whole, DType::I32, 0, static_cast<int64_t>(last));
      taps.push_back({g.reshape(index, shapeOf(grid).drop_back()),
                      whole.equals(whole.clamped(0, last)).choose(weight, 0)});
    }
    return taps;
  };
  Value total;
  for (auto columns = tapsAlong(2); const Tap &row : tapsAlong(1))
    for (const Tap &column : columns) {
      Value term =
          g.mul(gatherInBatches(g, x, 1, 1, {row.index, column.index}), row.weight * column.weight);
      total = total ? g.add(total, term) : term;
    }
  return g.moveAxis(total, -1, 1);
}

} // namespace qc::compose
