#include "compiler/import/Indexing.h"
#include "compiler/import/aten/Operators.h"

using mlir::Value;
using qc::graph::rangeOfSize;

namespace qc::aten {
namespace {

int64_t extentOf(const Node &n) {
  return shapeOf(n.self())[resolveAxis(n.integer("dim", 0), rankOf(n.self()))];
}

/// A position that may count from the end, kept within `0..extent`.
int64_t position(int64_t index, int64_t extent) {
  return std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent);
}

Value swapAxes(const Node &n, int64_t first, int64_t second) {
  int64_t rank = rankOf(n.self());
  Shape order = llvm::to_vector(llvm::seq(rank));
  std::swap(order[resolveAxis(first, rank)], order[resolveAxis(second, rank)]);
  return n.g.transpose(n.self(), order);
}

bool isSized(const Node &n, int64_t axis) { return !n.g.sized().along(n.self(), axis).empty(); }

Value slice(const Node &n) {
  int64_t extent = extentOf(n), axis = resolveAxis(n.integer("dim", 0), rankOf(n.self()));
  int64_t count = n.resultShape[resolveAxis(axis, std::ssize(n.resultShape))];
  bool isWhole = count == extent && !n.isComputed("start") && n.integer("start", 0) == 0;
  if (isWhole || (!n.isComputed("start") && !isSized(n, axis)))
    return n.g.slice(n.self(), axis, position(n.integer("start", 0), extent), count,
                     std::clamp<int64_t>(n.integer("step", 1), 1, extent));
  Value indices = slicePositions(n, axis, count);
  if (int64_t bound = n.resultIsSized(axis) ? rangeOfSize(n.g.size()).value().bound : 0;
      bound > 0 && count % bound == 0)
    indices = n.g.marked(indices, count / bound);
  return gather(n.g, n.self(), axis, checkedIndices(n.g, n.self(), axis, indices));
}

Value select(const Node &n) {
  int64_t axis = resolveAxis(n.integer("dim"), rankOf(n.self()));
  if (!n.isComputed("index") && !isSized(n, axis))
    return n.g.reshape(n.g.slice(n.self(), axis, position(n.integer("index"), extentOf(n)), 1),
                       n.resultShape);
  Value index = fromStart(n.g, n.self(), axis, n.tensorAs("index", DType::I32));
  return gather(n.g, n.self(), axis, checkedIndices(n.g, n.self(), axis, index));
}

Values split(const Node &n) {
  int64_t extent = extentOf(n), axis = resolveAxis(n.integer("dim", 0), rankOf(n.self()));
  Shape sizes = n.integers("split_sizes");
  if (sizes.empty())
    sizes = n.integers("split_size");
  // Equal parts are as large as the first.
  if (sizes.size() <= 1 && axis < std::ssize(n.resultShape)) {
    sizes.clear();
    for (int64_t start = 0; start < extent; start += n.resultShape[axis])
      sizes.push_back(std::min(n.resultShape[axis], extent - start));
  }
  Values parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    parts.push_back(n.g.slice(n.self(), axis, start, size));
    start += size;
  }
  return parts;
}

/// PyTorch lists the last axis first, and a negative amount crops.
Value pad(const Node &n) {
  if (n.has("mode") && n.text("mode") != "constant")
    fail("only constant padding is supported, not \"{}\"", n.text("mode"));
  Value x = n.self();
  Shape amounts = n.integers("pad"), padding(2 * rankOf(x), 0);
  for (auto [i, given] : llvm::enumerate(amounts)) {
    int64_t axis = resolveAxis(-1 - static_cast<int64_t>(i / 2), rankOf(x));
    int64_t amount = std::max(given, -maxTensorElements);
    if (amount >= 0)
      padding[2 * axis + i % 2] = amount;
    else
      x = n.g.slice(x, axis, i % 2 ? 0 : -amount, shapeOf(x)[axis] + amount);
  }
  return n.g.pad(x, padding, n.has("value") ? n.g.elementsOf(n.promoted("value"), "value")[0] : 0);
}

/// Decomposing a channels-last model leaves these, to set the strides of axes of size 1.
Value asStrided(const Node &n) {
  auto isLong = [](int64_t extent) { return extent > 1; };
  Shape strides = n.integers("stride");
  bool isIdentity = shapeOf(n.self()) == llvm::ArrayRef(n.resultShape) &&
                    n.integer("storage_offset", 0) == 0 &&
                    llvm::count_if(n.resultShape, isLong) <= 1 && n.ownsItsStorage;
  for (auto [extent, stride] : llvm::zip(n.resultShape, strides))
    isIdentity &= extent == 1 || stride == 1;
  if (!isIdentity)
    fail("only a form that changes nothing is supported");
  return n.self();
}

Value expand(const Node &n) {
  if (sizeOf(n.self()) == elementCount(n.resultShape))
    return n.g.reshape(n.self(), n.resultShape);
  return n.g.expand(n.self(), n.resultShape);
}

/// A float64 that comes from a float32 stays one, since it can only become a scale.
Value convert(const Node &n) {
  return n.heldResultType == DType::F64 && isFloat(n.self()) ? n.self() : n.promoted("self");
}

Value arange(const Node &n) {
  bool isShifted = n.isComputed("start");
  double start = isShifted ? 0 : n.number("start", 0), step = n.number("step", 1);
  Tensor values = Tensor::generate(
      DType::F64, n.resultShape, [&](int64_t i) { return start + static_cast<double>(i) * step; });
  if (!values.all([&](double value) { return facts(n.heldResultType).holds(value); }))
    fail("its values do not fit {}", facts(n.heldResultType).name.data());
  Value steps = n.g.constant(values.converted(n.heldResultType));
  return isShifted ? n.g.add(steps, n.promoted("start")) : steps;
}

Value repeatInterleave(const Node &n) {
  Value x = n.has("dim") ? n.self() : n.g.reshape(n.self(), {sizeOf(n.self())});
  int64_t next = resolveAxis(n.integer("dim", 0), rankOf(x)) + 1;
  Shape shape(shapeOf(x));
  shape.insert(shape.begin() + next, 1);
  x = n.g.slice(n.g.reshape(x, shape), next, 0, n.integer("repeats"), /*step=*/0);
  return n.g.reshape(x, n.resultShape);
}

Values unbind(const Node &n) {
  Values parts;
  for (int64_t i = 0; i < extentOf(n); ++i)
    parts.push_back(n.g.reshape(n.g.slice(n.self(), n.integer("dim", 0), i, 1), n.resultShape));
  return parts;
}

} // namespace

void addShapeOperators(OperatorTable &table) {
  table.addView({"aten.view", "aten._unsafe_view", "aten.view_as", "aten.reshape", "aten.flatten",
                 "aten.unflatten", "aten.squeeze", "aten.unsqueeze"},
                [](const Node &n) { return n.g.reshape(n.self(), n.resultShape); });
  table.addView({"aten.alias", "aten.contiguous", "aten.detach", "aten.lift_fresh"},
                [](const Node &n) { return n.self(); });
  table.addView({"aten.to", "aten._to", "aten.type_as"}, convert);
  table.add({"aten.arange"}, arange);
  table.add({"aten.clone"}, [](const Node &n) { return n.self(); });
  table.add({"aten.repeat_interleave"}, repeatInterleave);

  table.addView({"aten.permute"},
                [](const Node &n) { return n.g.transpose(n.self(), n.integers("dims")); });
  table.addView({"aten.transpose"},
                [](const Node &n) { return swapAxes(n, n.integer("dim0"), n.integer("dim1")); });
  table.addView({"aten.mT"}, [](const Node &n) { return swapAxes(n, -2, -1); });
  table.addView({"aten.t"}, [](const Node &n) { return swapAxes(n, 0, -1); });
  table.addView({"aten.slice", "aten.narrow"}, slice);
  table.addView({"aten.select"}, select);
  table.addView({"aten.expand", "aten.expand_as"}, expand);
  table.addView({"aten.unbind"}, unbind);
  table.addView({"aten.as_strided"}, asStrided);
  table.addView({"aten.split", "aten.split_with_sizes", "aten.chunk"}, split);

  table.add({"aten.pad", "aten.constant_pad_nd"}, pad);
  table.add({"aten.cat", "aten.concat"},
            [](const Node &n) { return n.g.concat(n.tensors("tensors"), n.integer("dim", 0)); });
  table.add({"aten.stack"},
            [](const Node &n) { return n.g.stack(n.tensors("tensors"), n.integer("dim", 0)); });
}

} // namespace qc::aten
