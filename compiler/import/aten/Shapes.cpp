#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Reductions.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

int64_t axisOf(const Node &n) { return resolveAxis(n.integer("dim", 0), rankOf(n.self())); }
bool isSized(const Node &n, int64_t axis) { return !n.g.sized().along(n.self(), axis).empty(); }

Value swapAxes(const Node &n, int64_t first, int64_t second) {
  Shape order = allAxes(n.self());
  if (!order.empty())
    std::swap(order[resolveAxis(first, std::ssize(order))],
              order[resolveAxis(second, std::ssize(order))]);
  return n.g.transpose(n.self(), order);
}

auto reshaped(Shape (*fromArguments)(const Node &)) {
  return [=](const Node &n) {
    return n.g.reshape(n.self(), n.resultShapeOr([&] { return fromArguments(n); }));
  };
}

Shape squeezed(const Node &n) {
  Shape axes = reducedAxes(n, n.self());
  llvm::erase_if(axes, [&](int64_t axis) { return extentOf(n.self(), axis) != 1; });
  return withoutAxes(shapeOf(n.self()), axes);
}

/// `end - start`, which for positions that are known only at run time must be a constant.
int64_t lengthOf(const Node &n) {
  if (n.has("length"))
    return n.integer("length");
  auto sum = n.isComputed("end") ? binaryOf(n.tensor("end"), BinaryKind::Add) : nullptr;
  for (int side : {0, 1})
    if (sum && sum->getOperand(side) == n.tensor("start") && isConstant(sum->getOperand(1 - side)))
      return static_cast<int64_t>(constantOf(sum->getOperand(1 - side))[0]);
  fail("its length depends on the data");
}

int64_t sliceCount(const Node &n, int64_t axis) {
  if (n.call.isShapeExact)
    return n.call.result.shape[resolveAxis(axis, std::ssize(n.call.result.shape))];
  int64_t step = std::max<int64_t>(n.integer("step", 1), 1);
  if (n.isComputed("start") || n.has("length"))
    return llvm::divideCeilSigned(lengthOf(n), step);
  return Range(extentOf(n.self(), axis), n.integer("start", 0), n.integer("end", INT64_MAX), step)
      .count;
}

Value slice(const Node &n) {
  int64_t axis = axisOf(n), extent = extentOf(n.self(), axis), count = sliceCount(n, axis);
  bool isWhole = count == extent && !n.isComputed("start") && n.integer("start", 0) == 0;
  if (isWhole || (!n.isComputed("start") && !isSized(n, axis))) {
    Range range(extent, n.integer("start", 0), INT64_MAX,
                std::max<int64_t>(n.integer("step", 1), 1));
    return n.g.slice(n.self(), axis, range.start, count, range.step);
  }
  Value indices = slicePositions(n, axis, count);
  if (int64_t bound = llvm::is_contained(n.call.result.sizedAxes, axis)
                          ? rangeOfSize(n.g.size()).value().bound
                          : 0;
      bound > 0 && count % bound == 0)
    indices = n.g.marked(indices, count / bound);
  return gather(n.g, n.self(), axis, checkedIndices(n.g, n.self(), axis, indices));
}

Value select(const Node &n) {
  int64_t axis = axisOf(n);
  if (!n.isComputed("index") && !isSized(n, axis))
    return n.g.reshape(
        n.g.slice(n.self(), axis, resolveAxis(n.integer("index"), extentOf(n.self(), axis)), 1),
        withoutAxes(shapeOf(n.self()), axis));
  Value index = fromStart(n.g, n.self(), axis, n.tensorAs("index", DType::I32));
  return gather(n.g, n.self(), axis, checkedIndices(n.g, n.self(), axis, index));
}

Values splitOperator(const Node &n) {
  int64_t extent = extentOf(n.self(), axisOf(n));
  Shape sizes = n.integers(n.has("split_sizes") ? "split_sizes" : "split_size");
  if (n.has("sections") || n.has("chunks")) {
    int64_t parts =
        std::clamp<int64_t>(n.integer(n.has("chunks") ? "chunks" : "sections"), 1, extent);
    for (int64_t i = 0; i < (n.has("chunks") ? 1 : parts); ++i)
      sizes.push_back(extent / parts + (i < extent % parts));
  }
  if (int64_t each = sizes.size() == 1 ? sizes.pop_back_val() : 0; each > 0)
    for (int64_t left = extent; left > 0; left -= each)
      sizes.push_back(std::min(each, left));
  return split(n.g, n.self(), axisOf(n), sizes);
}

/// PyTorch lists the last axis first.
Value padded(const Node &n, llvm::StringRef mode) {
  static const llvm::StringMap<Border> borders = {
      {"reflect", Border::Reflect}, {"replicate", Border::Edge}, {"circular", Border::Wrap}};
  Shape amounts(2 * rankOf(n.self()), 0), given = n.integers(n.has("pad") ? "pad" : "padding");
  for (auto [i, amount] : llvm::enumerate(given))
    amounts[2 * resolveAxis(-1 - static_cast<int64_t>(i / 2), rankOf(n.self())) + i % 2] = amount;
  return pad(n.g, n.self(), amounts, borders.lookup(mode),
             n.has("value") ? n.g.elementsOf(n.promoted("value"), "value")[0] : 0);
}

/// Decomposing a channels-last model leaves these, to set the strides of axes of size 1.
Value asStrided(const Node &n) {
  Shape sizes = n.resultShapeOr([&] { return n.integers("size"); }), strides = n.integers("stride");
  bool isIdentity = shapeOf(n.self()) == llvm::ArrayRef(sizes) &&
                    n.integer("storage_offset", 0) == 0 &&
                    llvm::count_if(sizes, [](int64_t extent) { return extent > 1; }) <= 1 &&
                    n.call.ownsItsStorage;
  for (auto [extent, stride] : llvm::zip(sizes, strides))
    isIdentity &= extent == 1 || stride == 1;
  if (!isIdentity)
    fail("only a form that changes nothing is supported");
  return n.self();
}

Value expand(const Node &n) {
  Shape shape = n.resultShapeOr([&] {
    Shape sizes = n.integers("size");
    for (auto [size, own] : llvm::zip(llvm::reverse(sizes), llvm::reverse(shapeOf(n.self()))))
      size = size < 0 ? own : size;
    return sizes;
  });
  checkShape(shape);
  return sizeOf(n.self()) == elementCount(shape) ? n.g.reshape(n.self(), shape)
                                                 : n.g.expand(n.self(), shape);
}

Value range(const Node &n) {
  bool isShifted = n.isComputed("start");
  double start = isShifted ? 0 : n.number("start", 0), step = n.number("step", 1);
  Shape shape = n.resultShapeOr([&] {
    double length = isShifted ? static_cast<double>(lengthOf(n)) : n.number("end") - start;
    return Shape{static_cast<int64_t>(std::fmin(std::fmax(std::ceil(length / step), 0), 0x1p31))};
  });
  Value steps = n.g.constant(arange(n.resultType(), elementCount(shape), start, step));
  return isShifted ? n.g.add(steps, n.promoted("start")) : steps;
}

Value repeatInterleave(const Node &n) {
  Value x = n.has("dim") ? n.self() : n.g.reshape(n.self(), {sizeOf(n.self())});
  int64_t axis = n.integer("dim", 0), times = n.perAxis("repeats", 1, {})[0];
  return take(n.g, x, axis, extentOf(x, axis) * times, [&](int64_t i) { return i / times; });
}

Value roll(const Node &n) {
  Shape axes = n.integers("dims"), shifts = n.integers("shifts");
  Value x = axes.empty() ? n.g.reshape(n.self(), sizeOf(n.self())) : n.self();
  axes.resize(shifts.size());
  for (auto [axis, shift] : llvm::zip(axes, shifts)) {
    int64_t extent = extentOf(x, axis);
    x = take(n.g, x, axis, extent,
             [&](int64_t i) { return llvm::mod(i - shift % extent, extent); });
  }
  return n.g.reshape(x, shapeOf(n.self()));
}

Value diagonal(const Node &n) {
  int64_t first = resolveAxis(n.integer("dim1", 0), rankOf(n.self())),
          second = resolveAxis(n.integer("dim2", 1), rankOf(n.self()));
  Value x = n.g.moveAxis(n.g.moveAxis(n.self(), first, -1), second - (second > first), -1);
  int64_t offset = std::clamp(n.integer("offset", 0), -maxTensorElements, maxTensorElements),
          width = extentOf(x, -1), row = std::max<int64_t>(-offset, 0),
          column = std::max<int64_t>(offset, 0);
  Shape flat(shapeOf(x).drop_back());
  flat.back() *= width;
  return n.g.slice(n.g.reshape(x, flat), -1, row * width + column,
                   std::min(extentOf(x, -2) - row, width - column), width + 1);
}

Value unfold(const Node &n) {
  int64_t axis = resolveAxis(n.integer("dimension"), rankOf(n.self())), size = n.integer("size"),
          step = n.integer("step");
  checkShape({size, step});
  int64_t count = (extentOf(n.self(), axis) - size) / step + 1;
  Value indices =
      n.g.add(n.g.mul(positions(n.g, count, 0, 2), n.g.integer(step)), positions(n.g, size, 1, 2));
  return n.g.moveAxis(gather(n.g, n.self(), axis, checkedIndices(n.g, n.self(), axis, indices)),
                      axis + 1, -1);
}

auto joined(Value (GraphBuilder::*join)(llvm::ArrayRef<Value>, int64_t)) {
  return [=](const Node &n) {
    auto parts = llvm::map_to_vector(n.tensors("tensors"), [&](Value part) {
      if (!part)
        fail("one of its tensors is None");
      return convert(n.g, part, n.resultType());
    });
    return (n.g.*join)(parts, n.integer("dim", 0));
  };
}

/// A float64 that comes from a float32 stays one, since it can only become a scale.
Value converted(const Node &n) {
  return n.resultType() == DType::F64 && isFloat(n.self()) ? n.self() : n.promoted("self");
}

} // namespace

void addShapeOperators(Table &table) {
  constexpr auto view = Operator::Kind::View;
  table.family = Family::Shapes;
  table.add({"aten.view", "aten._unsafe_view", "aten.view_as", "aten.reshape", "aten.reshape_as",
             "aten.flatten", "aten.unflatten"},
            reshaped([](const Node &n) { return completed(n.integers("size"), sizeOf(n.self())); }),
            view);
  table.add({"aten.squeeze"}, reshaped(squeezed), view);
  table.add({"aten.unsqueeze"}, reshaped([](const Node &n) {
              return withUnitAxes(shapeOf(n.self()), n.integer("dim"));
            }),
            view);
  table.add(
      {"aten.permute"}, [](const Node &n) { return n.g.transpose(n.self(), n.integers("dims")); },
      view);
  table.add(
      {"aten.transpose"},
      [](const Node &n) { return swapAxes(n, n.integer("dim0"), n.integer("dim1")); }, view);
  table.add({"aten.mT"}, [](const Node &n) { return swapAxes(n, -2, -1); }, view);
  table.add(
      {"aten.t", "aten.numpy_T"},
      [](const Node &n) {
        return n.g.transpose(n.self(), Shape(llvm::reverse(allAxes(n.self()))));
      },
      view);
  table.add(
      {"aten.movedim", "aten.moveaxis"},
      [](const Node &n) {
        return n.g.moveAxis(n.self(), n.integer("source"), n.integer("destination"));
      },
      view);
  table.add({"aten.slice", "aten.narrow", "aten._slice_copy_nop"}, slice, view);
  table.add({"aten.select", "aten._select_copy_nop"}, select, view);
  table.add({"aten.expand", "aten.expand_as", "aten.broadcast_to"}, expand, view);
  table.add({"aten.unbind"}, [](const Node &n) { return unstack(n.g, n.self(), axisOf(n)); }, view);
  table.add({"aten.split", "aten.split_with_sizes", "aten.chunk", "aten.tensor_split"},
            splitOperator, view);
  table.add({"aten.as_strided"}, asStrided, view);
  table.add({"aten.diagonal"}, diagonal, view);
  table.add({"aten.unfold"}, unfold, view);

  table.add({"aten.pad", "aten.constant_pad_nd"},
            [](const Node &n) { return padded(n, n.text("mode")); });
  table.add({"aten.reflection_pad1d", "aten.reflection_pad2d", "aten.reflection_pad3d"},
            [](const Node &n) { return padded(n, "reflect"); });
  table.add({"aten.replication_pad1d", "aten.replication_pad2d", "aten.replication_pad3d"},
            [](const Node &n) { return padded(n, "replicate"); });
  table.add({"aten.cat", "aten.concat", "aten._cat_nop"}, joined(&GraphBuilder::concat));
  table.add({"aten.stack"}, joined(&GraphBuilder::stack));
  table.add({"aten.repeat", "aten.tile"}, [](const Node &n) {
    return tile(n.g, n.self(), n.integers(n.has("dims") ? "dims" : "repeats"));
  });
  table.add({"aten.repeat_interleave"}, repeatInterleave);
  table.add({"aten.flip"}, [](const Node &n) { return flip(n.g, n.self(), n.integers("dims")); });
  table.add({"aten.roll"}, roll);

  table.family = Family::Other;
  auto same = [](const Node &n) { return n.self(); };
  table.add({"aten.alias", "aten.contiguous", "aten.detach", "aten.lift_fresh"}, same, view);
  table.add({"aten.clone", "dim_order_ops._clone_dim_order", "et_vk.prepack"}, same);
  table.add({"aten.to", "aten._to", "aten.type_as", "dim_order_ops._to_dim_order"}, converted,
            view);
  table.add({"aten.arange"}, range);
}

} // namespace qc::aten
