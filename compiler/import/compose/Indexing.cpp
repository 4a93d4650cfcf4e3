#include "compiler/import/compose/Indexing.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

constexpr llvm::StringLiteral fixTheSize = "fix the size with --shape";

/// A formula that agrees with a product of sizes here is taken to be that product.
Shape tellingSizes(SizeRange range) {
  return {range.bound, range.bound - 1, range.least + 1, range.least};
}

/// The number of the row that indices into these axes name.
Value flatIndex(GraphBuilder &g, llvm::ArrayRef<Value> indices, llvm::ArrayRef<int64_t> extents) {
  Value row;
  for (auto [index, extent] : llvm::zip(indices, extents))
    row = row ? g.add(g.mul(row, g.integer(extent)), index) : index;
  return row;
}

Values coordinates(GraphBuilder &g, Value x, int64_t along, Value indices) {
  int64_t rank = rankOf(x);
  along = resolveAxis(along, rank);
  Values all;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (rankOf(indices) != rank || (axis != along && shapeOf(indices)[axis] > shapeOf(x)[axis]))
      fail("its indices, {}, do not suit {}", describe(indices), describe(x));
    all.push_back(axis == along ? indices : positions(g, shapeOf(indices)[axis], axis, rank));
  }
  return all;
}

} // namespace

Value checked(GraphBuilder &g, Value x, int64_t min, int64_t max) {
  Shape strides = g.sized().of(x);
  x = g.create<CheckOp>(DType::I32, shapeOf(x), g.filled(x, strides, 0), min, max);
  return g.marked(x, strides);
}

Value narrowed(GraphBuilder &g, Value x, int64_t limit) {
  bool fits = dtypeOf(x) == DType::I32 && g.magnitudeOf(x) <= static_cast<double>(limit);
  return fits ? x : checked(g, x, -limit, limit);
}

Value positions(GraphBuilder &g, int64_t count, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = count;
  checkShape(shape);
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

Value wrappedIndices(GraphBuilder &g, Value x, int64_t axis, Value indices) {
  if (!g.isKnown(indices) && !isFloat(indices)) {
    indices = g.toWords(indices);
    Value wrapped = g.add(indices, liveExtent(g, x, resolveAxis(axis, rankOf(x))));
    indices = g.select(Comparison::Less, indices, g.integer(0), wrapped, indices);
  }
  return checkedIndices(g, x, axis, indices);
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
  int64_t count = std::ssize(indices);
  resolveAxis(axis + count - 1, rankOf(x));
  int64_t rows = elementCount(shapeOf(x).slice(axis, count));
  Value row = flatIndex(g, indices, shapeOf(x).drop_front(axis));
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

Value gatherElements(GraphBuilder &g, Value x, int64_t axis, Value indices) {
  return gather(g, x, 0, coordinates(g, x, axis, indices));
}

Value gatherInBatches(GraphBuilder &g, Value x, int64_t batchAxes, int64_t axis, Values indices) {
  if (batchAxes == 0 && !indices.empty())
    return gather(g, x, axis, indices);
  axis = resolveAxis(axis, rankOf(x));
  if (indices.empty() || batchAxes < 0 || batchAxes > axis ||
      shapeOf(indices[0]).take_front(batchAxes) != shapeOf(x).take_front(batchAxes))
    fail("its indices do not suit {} in {} batch axes", describe(x), batchAxes);
  int64_t rank = rankOf(indices[0]) + axis - batchAxes;
  for (Value &index : indices) {
    Shape shape(shapeOf(index));
    shape.insert(shape.begin() + batchAxes, axis - batchAxes, 1);
    index = g.reshape(index, shape);
  }
  for (int64_t outer = axis; outer-- > 0;)
    indices.insert(indices.begin(), positions(g, shapeOf(x)[outer], outer, rank));
  return gather(g, x, 0, indices);
}

Value scatterPoints(GraphBuilder &g, Value x, llvm::ArrayRef<Value> indices, Value source,
                    bool adds) {
  resolveAxis(std::ssize(indices) - 1, indices.empty() ? 0 : rankOf(x));
  Value row = flatIndex(g, indices, shapeOf(x));
  int64_t rows = elementCount(shapeOf(x).take_front(indices.size())), count = sizeOf(row);
  Shape shape(shapeOf(row));
  llvm::append_range(shape, shapeOf(x).drop_front(indices.size()));
  source = g.reshape(g.expand(source, shape), {count, sizeOf(x) / rows});
  Value table = g.reshape(x, {rows, sizeOf(x) / rows});
  row = g.reshape(row, {count});
  if (!adds)
    return g.reshape(g.create<UpdateOp>(dtypeOf(x), shapeOf(table), table, row, source, 0),
                     shapeOf(x));
  Value places = positions(g, rows, 0, 3), zero = g.constant(Tensor::scalar(dtypeOf(x), 0));
  Value terms = g.select(Comparison::Equal, places, g.reshape(row, {count, 1}), source, zero);
  return g.add(x, g.reshape(g.reduce(Reduction::Sum, terms, {1}), shapeOf(x)));
}

Value scatterElements(GraphBuilder &g, Value x, int64_t axis, Value indices, Value source,
                      bool adds) {
  Values all = coordinates(g, x, axis, indices);
  for (int64_t each = 0; each < std::min(rankOf(source), rankOf(indices)); ++each)
    source = g.slice(source, each, 0, shapeOf(indices)[each]);
  return scatterPoints(g, x, all, source, adds);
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

Value scatterSlices(GraphBuilder &g, Value x, int64_t axis, Value indices, Value source) {
  if (!g.isKnown(liveExtent(g, source, axis)) && g.sized().of(indices).empty())
    indices = g.marked(indices, sizeOf(indices) / g.sized().bound());
  return scatter(g, x, axis, indices, source);
}

} // namespace qc::compose
