#include "compiler/import/compose/Layout.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Math.h"

using llvm::ArrayRef;
using mlir::Value;

namespace qc::compose {
namespace {

struct Run {
  int64_t start;
  int64_t count = 1;
  int64_t step = 1;
};

llvm::SmallVector<Run> runsOf(ArrayRef<int64_t> positions) {
  llvm::SmallVector<Run> runs;
  for (int64_t position : positions) {
    if (!runs.empty() && runs.back().count == 1)
      runs.back().step = position - runs.back().start;
    if (runs.empty() || position != runs.back().start + runs.back().count * runs.back().step)
      runs.push_back({position});
    else
      ++runs.back().count;
  }
  return runs;
}

int64_t folded(int64_t position, int64_t extent, Border border) {
  if (border == Border::Edge || extent == 1)
    return std::clamp<int64_t>(position, 0, extent - 1);
  if (border == Border::Wrap)
    return llvm::mod(position, extent);
  int64_t period = 2 * extent - (border == Border::Reflect ? 2 : 0),
          phase = llvm::mod(position, period);
  return phase < extent ? phase : period - phase - (border == Border::Symmetric);
}

/// From `[batch..., H, W, C]` to the same with its last axes split and put in another order.
Value shuffled(GraphBuilder &g, Value x, Shape parts, ArrayRef<int64_t> order,
               ArrayRef<int64_t> image) {
  Shape whole(shapeOf(x).drop_back(3));
  parts.insert(parts.begin(), elementCount(whole));
  llvm::append_range(whole, image);
  return g.reshape(g.transpose(g.reshape(x, parts), order), whole);
}

} // namespace

int64_t extentOf(Value x, int64_t axis) { return shapeOf(x)[resolveAxis(axis, rankOf(x))]; }

Value alongAxis(GraphBuilder &g, Value values, Value x, int64_t axis) {
  if (sizeOf(values) == 1)
    return g.reshape(values, {});
  if (sizeOf(values) != extentOf(x, axis))
    fail("{} values do not suit axis {} of {}", sizeOf(values), axis, describe(x));
  Shape shape(rankOf(x), 1);
  shape[resolveAxis(axis, rankOf(x))] = sizeOf(values);
  return g.reshape(values, shape);
}

Value resample(GraphBuilder &g, Value x, int64_t axis, const Tensor &positions,
               const std::optional<Tensor> &weights) {
  axis = resolveAxis(axis, rankOf(x));
  Shape shape(shapeOf(x));
  shape[axis] = positions.shape().front();
  Value places = g.constant(positions);
  return g.create<graph::ResampleOp>(weights ? weights->type() : dtypeOf(x), shape, x, places,
                                     weights ? g.constant(*weights) : Value(), axis);
}

Value take(GraphBuilder &g, Value x, int64_t axis, int64_t count,
           llvm::function_ref<int64_t(int64_t)> positionOf) {
  constexpr size_t fewRuns = 4;
  axis = resolveAxis(axis, rankOf(x));
  Shape shape(shapeOf(x)), positions;
  int64_t extent = std::exchange(shape[axis], count), times = count / extent;
  checkShape(shape);
  bool repeatsEach = times > 1 && count % extent == 0, repeatsAll = repeatsEach;
  for (int64_t i = 0; i < count; ++i) {
    positions.push_back(positionOf(i));
    repeatsEach = repeatsEach && positions[i] == i / times;
    repeatsAll = repeatsAll && positions[i] == i % extent;
  }
  if (repeatsEach || repeatsAll) {
    Shape once(shapeOf(x));
    once.insert(once.begin() + axis + repeatsEach, 1);
    return g.reshape(g.slice(g.reshape(x, once), axis + repeatsEach, 0, times, /*step=*/0), shape);
  }
  llvm::SmallVector<Run> runs = runsOf(positions);
  if (runs.size() > fewRuns && !g.sized().along(x, axis).empty())
    return gather(g, x, axis, checkedIndices(g, x, axis, g.integers(positions)));
  if (runs.size() > fewRuns)
    return resample(g, x, axis, Tensor::generate(DType::I32, {count, 1}, [&](int64_t i) {
                      return static_cast<double>(positions[i]);
                    }));
  return g.concat(
      llvm::map_to_vector(
          runs, [&](Run run) { return g.slice(x, axis, run.start, run.count, run.step); }),
      axis);
}

Value flip(GraphBuilder &g, Value x, ArrayRef<int64_t> axes) {
  for (int64_t axis : axes)
    x = g.slice(x, axis, extentOf(x, axis) - 1, extentOf(x, axis), -1);
  return x;
}

Value tile(GraphBuilder &g, Value x, ArrayRef<int64_t> repeats) {
  checkShape(repeats);
  Shape shape(std::max<int64_t>(std::ssize(repeats) - rankOf(x), 0), 1);
  llvm::append_range(shape, shapeOf(x));
  x = g.reshape(x, shape);
  for (int64_t axis = -1; axis >= -std::ssize(repeats); --axis) {
    int64_t extent = extentOf(x, axis);
    x = take(g, x, axis, extent * repeats.end()[axis], [&](int64_t i) { return i % extent; });
  }
  return x;
}

Values split(GraphBuilder &g, Value x, int64_t axis, ArrayRef<int64_t> sizes) {
  Values parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    parts.push_back(g.slice(x, axis, start, size));
    start += size;
  }
  return parts;
}

Values unstack(GraphBuilder &g, Value x, int64_t axis) {
  return llvm::map_to_vector(split(g, x, axis, Shape(extentOf(x, axis), 1)), [&](Value part) {
    return g.reshape(part, withoutAxes(shapeOf(x), axis));
  });
}

Range::Range(int64_t extent, int64_t start, int64_t end, int64_t step)
    : step(std::clamp(step, -extent, extent)) {
  if (step == 0)
    fail("a step is 0");
  // Going backwards, positions run from the last to -1.
  auto position = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + extent : index, -(step < 0),
                               extent - (step < 0));
  };
  this->start = position(start);
  count = std::max<int64_t>(llvm::divideCeilSigned(position(end) - this->start, this->step), 0);
}

Shape completed(Shape shape, int64_t elements) {
  if (auto *open = llvm::find(shape, -1); open != shape.end()) {
    *open = 1;
    checkShape(shape);
    *open = elements / elementCount(shape);
  }
  return shape;
}

Shape withLastExtent(Value x, int64_t extent) {
  Shape shape(shapeOf(x));
  shape[resolveAxis(-1, rankOf(x))] = extent;
  return shape;
}

Shape withoutAxes(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  Shape rest(shape);
  for (int64_t axis : axes)
    rest[resolveAxis(axis, std::ssize(shape))] = 0;
  llvm::erase(rest, 0);
  return rest;
}

Shape withUnitAxes(ArrayRef<int64_t> shape, ArrayRef<int64_t> axes) {
  Shape result(shape.size() + axes.size(), 0);
  for (int64_t axis : axes)
    if (std::exchange(result[resolveAxis(axis, std::ssize(result))], 1) != 0)
      fail("the axis {} comes twice", axis);
  for (int64_t &extent : result)
    if (extent == 0)
      extent = shape.consume_front();
  return result;
}

Value pad(GraphBuilder &g, Value x, ArrayRef<int64_t> amounts, Border border, double value) {
  if (std::ssize(amounts) != 2 * rankOf(x) || llvm::any_of(amounts, [](int64_t amount) {
        return amount < -maxTensorElements || amount > maxTensorElements;
      }))
    fail("the padding [{}] does not suit {}", fmt::join(amounts, ", "), describe(x));
  Shape added;
  for (int64_t axis : llvm::seq(rankOf(x))) {
    int64_t before = amounts[2 * axis], after = amounts[2 * axis + 1];
    x = g.slice(x, axis, std::max<int64_t>(-before, 0),
                extentOf(x, axis) + std::min<int64_t>(before, 0) + std::min<int64_t>(after, 0));
    int64_t extent = extentOf(x, axis);
    before = added.emplace_back(std::max<int64_t>(before, 0));
    after = added.emplace_back(std::max<int64_t>(after, 0));
    if (border != Border::Constant)
      x = take(g, x, axis, before + extent + after,
               [&](int64_t i) { return folded(i - before, extent, border); });
  }
  return border == Border::Constant ? g.pad(x, added, value) : x;
}

Value depthToSpace(GraphBuilder &g, Value x, int64_t block, bool isInnermost) {
  checkShape({block, block});
  int64_t height = extentOf(x, -3), width = extentOf(x, -2),
          depth = extentOf(x, -1) / (block * block);
  Shape image = {height * block, width * block, depth};
  return isInnermost
             ? shuffled(g, x, {height, width, depth, block, block}, {0, 1, 4, 2, 5, 3}, image)
             : shuffled(g, x, {height, width, block, block, depth}, {0, 1, 3, 2, 4, 5}, image);
}

Value spaceToDepth(GraphBuilder &g, Value x, int64_t block, bool isInnermost) {
  checkShape({block, block});
  int64_t height = extentOf(x, -3) / block, width = extentOf(x, -2) / block,
          depth = extentOf(x, -1);
  return shuffled(g, x, {height, block, width, block, depth},
                  isInnermost ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 1, 3, 2, 4, 5},
                  {height, width, depth * block * block});
}

Value triangle(GraphBuilder &g, Value x, int64_t diagonal, bool isLower) {
  Expr rows = Expr(g, positions(g, extentOf(x, -2), 0, 2)) + static_cast<double>(diagonal),
       columns(g, positions(g, extentOf(x, -1), 1, 2));
  return saturate((isLower ? columns <= rows : rows <= columns).choose(Expr(g, x), 0), dtypeOf(x));
}

Value oneHot(GraphBuilder &g, Value indices, int64_t depth, int64_t axis) {
  int64_t rank = rankOf(indices) + 1;
  Expr spread(g, g.reshape(indices, withUnitAxes(shapeOf(indices), axis)));
  return spread.equals(spread.with(positions(g, depth, resolveAxis(axis, rank), rank))).truth();
}

Tensor arange(DType type, int64_t count, double start, double step) {
  checkShape(count);
  if (!facts(type).holds(start) ||
      !facts(type).holds(start + static_cast<double>(count - 1) * step))
    fail("its values do not fit {}", facts(type).name.data());
  return Tensor::generate(type, {count},
                          [&](int64_t i) { return start + static_cast<double>(i) * step; });
}

} // namespace qc::compose
