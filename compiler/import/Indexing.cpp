#include "compiler/import/Indexing.h"

using mlir::Value;
using namespace qc::graph;

namespace qc {
namespace {

constexpr llvm::StringLiteral fixTheSize = "fix the size with --shape";

/// A formula that agrees with a product of sizes here is taken to be that product.
Shape tellingSizes(SizeRange range) {
  return {range.bound, range.bound - 1, range.least + 1, range.least};
}

/// Only live elements are checked.
Value checked(GraphBuilder &g, Value x, int64_t min, int64_t max) {
  Shape strides = g.sized().of(x);
  x = g.create<CheckOp>(DType::I32, shapeOf(x), g.filled(x, strides, 0), min, max);
  return g.marked(x, strides);
}

} // namespace

Value narrowed(GraphBuilder &g, Value x, int64_t limit) {
  return g.magnitudeOf(x) <= static_cast<double>(limit) ? x : checked(g, x, -limit, limit);
}

Value positions(GraphBuilder &g, int64_t count, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = count;
  return g.constant(
      Tensor::generate(DType::I32, shape, [](int64_t i) { return static_cast<double>(i); }));
}

Value functionOfSize(GraphBuilder &g, llvm::function_ref<int64_t(int64_t)> function) {
  SizeRange range = rangeOfSize(g.size()).value();
  int64_t atLeast = function(range.least), slope = function(range.least + 1) - atLeast;
  auto isOnLine = [&](int64_t size) {
    return function(size) == atLeast + slope * (size - range.least);
  };
  if (llvm::all_of(tellingSizes(range), isOnLine) &&
      llvm::all_of(llvm::seq(range.least, range.bound), isOnLine)) {
    Value scaled = slope == 1 ? g.size() : g.mul(g.size(), g.integer(slope));
    int64_t offset = atLeast - slope * range.least;
    return offset == 0 ? scaled : g.add(scaled, g.integer(offset));
  }
  Value table = g.constant(Tensor::generate(DType::I32, {range.bound + 1}, [&](int64_t size) {
    return static_cast<double>(function(std::max(size, range.least)));
  }));
  return gather(g, table, 0, g.size());
}

Value liveExtent(GraphBuilder &g, Value x, int64_t axis) {
  Shape strides = g.sized().along(x, axis);
  int64_t extent = shapeOf(x)[axis];
  if (strides.empty())
    return g.integer(extent);
  int64_t perStep = extent / g.sized().bound();
  if (strides != Shape{perStep * rowMajorStrides(shapeOf(x))[axis]})
    fail("it works along an axis that joins the dynamic size to one before it; {}",
         fixTheSize.data());
  return functionOfSize(g, [&](int64_t size) { return size * perStep; });
}

std::optional<int64_t> findSizedAxis(SizeRange range, ShapeAtSize shapeAt) {
  std::optional<int64_t> found;
  for (auto [axis, extent] : llvm::enumerate(shapeAt(range.bound))) {
    auto always = [&](auto expected) {
      return llvm::all_of(tellingSizes(range),
                          [&](int64_t size) { return shapeAt(size)[axis] == expected(size); });
    };
    if (always([&](int64_t) { return extent; }))
      continue;
    if (found || !always(std::identity()))
      fail("it may have one axis whose extent is the dynamic size, and no other that varies; {}",
           fixTheSize.data());
    found = axis;
  }
  return found;
}

Value withSizedShape(GraphBuilder &g, Value x, ShapeAtSize shapeAt) {
  SizeRange range = rangeOfSize(g.size()).value();
  Shape strides = rowMajorStrides(shapeOf(x)), smallest = shapeAt(range.least);
  // What is made from constants, as by `arange` and `expand`, has so far been made for the bound.
  for (auto [axis, extent] : llvm::enumerate(Shape(shapeOf(x))))
    if (smallest[axis] != extent && extent % range.bound == 0 &&
        g.sized().along(x, static_cast<int64_t>(axis)).empty())
      x = g.marked(x, extent / range.bound * strides[axis]);

  for (int64_t size : tellingSizes(range)) {
    Shape live(shapeOf(x));
    size_t placed = 0;
    for (int64_t axis = 0; axis < rankOf(x); ++axis)
      for (size_t count = g.sized().along(x, axis).size(); count > 0; --count, ++placed)
        live[axis] = live[axis] / range.bound * size;
    if (live != shapeAt(size) || placed != g.sized().of(x).size())
      fail("it cuts up, or adds to, the axis that is dynamic; {}", fixTheSize.data());
  }
  return x;
}

Value fromStart(GraphBuilder &g, Value x, int64_t axis, Value position) {
  if (!g.followsSize(position) ||
      (g.isKnown(position) && g.elementsOf(position, "position")[0] >= 0))
    return position;
  Value wrapped = g.add(position, liveExtent(g, x, axis));
  return g.isKnown(position)
             ? wrapped
             : g.select(Comparison::Less, position, g.integer(0), wrapped, position);
}

Value checkedIndices(GraphBuilder &g, Value x, int64_t axis, Value indices) {
  axis = resolveAxis(axis, rankOf(x));
  if (isFloat(indices))
    fail("its indices must be integers; a mask in their place gives a shape that depends on data");
  indices = g.toWords(indices);
  int64_t extent = shapeOf(x)[axis];
  Value live = liveExtent(g, x, axis);
  if (!g.isKnown(live)) {
    Value last = g.sub(live, g.integer(1));
    indices = g.sub(last, checked(g, g.sub(last, indices), 0, extent - 1));
  }
  if (!g.isKnown(indices)) {
    // This check makes the looser one of an int64 input needless.
    auto looser = indices.getDefiningOp<CheckOp>();
    bool covers = looser && looser.getMin() <= 0 && looser.getMax() >= extent - 1;
    return checked(g, covers ? looser.getInput() : indices, 0, extent - 1);
  }
  auto rows = static_cast<double>(extent);
  return g.constant(g.elementsOf(indices, "indices").mapped(DType::I32, [&](double index) {
    if (index < -rows || index >= rows)
      fail("the index {} is outside axis {} of {}", index, axis, describe(x));
    return index < 0 ? index + rows : index;
  }));
}

Value gather(GraphBuilder &g, Value x, int64_t axis, llvm::ArrayRef<Value> indices) {
  axis = resolveAxis(axis, rankOf(x));
  int64_t count = std::ssize(indices), rows = 1;
  resolveAxis(axis + count - 1, rankOf(x));
  Value row;
  for (auto [index, extent] : llvm::zip(indices, Shape(shapeOf(x).drop_front(axis)))) {
    row = row ? g.add(g.mul(row, g.integer(extent)), index) : index;
    rows *= extent;
  }
  Shape order = llvm::to_vector(llvm::seq(rankOf(x)));
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + count);
  x = g.transpose(x, order);
  Shape flat(shapeOf(row)), shape = flat;
  flat.push_back(sizeOf(x) / rows);
  llvm::append_range(shape, shapeOf(x).drop_front(count));
  Value table = g.reshape(x, {rows, flat.back()});
  x = g.reshape(g.create<EmbeddingOp>(dtypeOf(x), flat, row, table, /*scales=*/Value()), shape);
  order = llvm::to_vector(llvm::seq(rankOf(x)));
  std::rotate(order.begin(), order.begin() + rankOf(row), order.begin() + rankOf(row) + axis);
  return g.transpose(x, order);
}

Value scatter(GraphBuilder &g, Value x, int64_t axis, Value indices, Value source) {
  axis = resolveAxis(axis, rankOf(x));
  indices = checkedIndices(g, x, axis, g.reshape(indices, {sizeOf(indices)}));
  Shape shape(shapeOf(x));
  shape[axis] = sizeOf(indices);
  source = g.expand(source, shape);
  return g.create<UpdateOp>(dtypeOf(x), shapeOf(x), x, g.filled(indices, g.sized().of(indices), -1),
                            source, axis);
}

} // namespace qc
