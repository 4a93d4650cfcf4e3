#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/onnx/Operators.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::onnx {
namespace {

Item list(const Node &n, llvm::ArrayRef<int64_t> numbers) {
  return numbers.empty() ? Item::empty({0}, Type::Int64) : Item(n.g.integers(numbers), Type::Int64);
}

Item shape(const Node &n) {
  Shape all = n.shape();
  if (all.empty())
    return list(n, all);
  Range range(std::ssize(all), n.integer("start", 0), n.integer("end", INT32_MAX), 1);
  return list(n, llvm::ArrayRef(all).slice(range.start, range.count));
}

Item constant(const Node &n) {
  if (const Attribute *data = n.attribute("value"); data && data->tensor) {
    Item item(nullptr, data->tensor->type);
    item.stored = data->tensor;
    return item;
  }
  if (n.attribute("value_int") || n.attribute("value_float"))
    return n.attribute("value_int") ? Item(n.g.integer(n.integer("value_int")), Type::Int64)
                                    : Item(n.g.real(n.real("value_float", 0)), Type::Float);
  if (n.attribute("value_ints"))
    return list(n, n.integers("value_ints"));
  const Attribute *reals = n.attribute("value_floats");
  if (!reals || reals->reals.empty())
    fail("it may not be sparse or text");
  return {n.g.constant(Tensor::generate(DType::F32, {std::ssize(reals->reals)},
                                        [&](int64_t i) { return reals->reals[i]; })),
          Type::Float};
}

Item constantOfShape(const Node &n) {
  Item filler = n.attribute("value") ? constant(n) : Item(n.g.real(0), Type::Float);
  Shape extents = n.integers(0, "shape");
  if (llvm::is_contained(extents, 0))
    return Item::empty(extents, filler.type);
  checkShape(extents);
  return {n.g.expand(n.g.reshape(Node(n, {&filler}).value(), {}), extents), filler.type};
}

Item range(const Node &n) {
  double start = n.constant(0, "start")[0], step = n.constant(2, "step")[0],
         count = std::ceil((n.constant(1, "limit")[0] - start) / step);
  if (count <= 0)
    return Item::empty({0}, n.item().type);
  return n.g.constant(
      arange(dtypeOf(n.value()), static_cast<int64_t>(std::fmin(count, 0x1p31)), start, step));
}

Value reshape(const Node &n) {
  Shape extents = n.integers(1, "shape");
  for (auto [extent, own] : llvm::zip(extents, shapeOf(n.value())))
    extent = extent == 0 ? own : extent;
  return n.g.reshape(n.value(), completed(extents, sizeOf(n.value())));
}

Value flatten(const Node &n) {
  int64_t rank = rankOf(n.value()), axis = n.integer("axis", 1);
  int64_t rows =
      elementCount(shapeOf(n.value()).take_front(axis == rank ? rank : resolveAxis(axis, rank)));
  return n.g.reshape(n.value(), {rows, sizeOf(n.value()) / rows});
}

Value squeeze(const Node &n) {
  Shape axes = n.integers(1, "axes"), extents = withoutAxes(shapeOf(n.value()), axes);
  if (axes.empty())
    llvm::erase(extents, 1);
  return n.g.reshape(n.value(), extents);
}

Item concat(const Node &n) {
  Values parts;
  for (size_t i = 0; i < n.count(); ++i)
    if (n.has(i))
      parts.push_back(n.value(i));
  return parts.empty() ? n.item() : Item(n.g.concat(parts, n.integer("axis")), n.item().type);
}

Item slice(const Node &n) {
  Value x = n.value();
  Shape starts = n.integers(1, "starts"), ends = n.integers(2, "ends"),
        axes = n.integers(3, "axes"), steps = n.integers(4, "steps"), extents(shapeOf(x));
  if (axes.empty())
    axes = llvm::to_vector(llvm::seq(std::ssize(starts)));
  steps.resize(starts.size(), 1);
  for (auto [axis, start, end, step] : llvm::zip(axes, starts, ends, steps)) {
    Range range(extentOf(x, axis), start, end, step);
    extents[resolveAxis(axis, rankOf(x))] = range.count;
    if (range.count > 0)
      x = n.g.slice(x, axis, range.start, range.count, range.step);
  }
  return llvm::is_contained(extents, 0) ? Item::empty(extents, n.item().type) : x;
}

Items splitOperator(const Node &n) {
  int64_t axis = n.integer("axis", 0), extent = extentOf(n.value(), axis),
          parts = std::max<int64_t>(static_cast<int64_t>(n.outputCount()), 1),
          each = llvm::divideCeilSigned(extent, parts);
  Shape sizes = n.integers(1, "split");
  for (int64_t i = 0, count = sizes.empty() ? parts : 0; i < count; ++i)
    sizes.push_back(std::min(each, extent - i * each));
  return Items(llvm::ArrayRef<Value>(split(n.g, n.value(), axis, sizes)));
}

Value padded(const Node &n) {
  static const llvm::StringMap<Border> borders = {
      {"reflect", Border::Reflect}, {"edge", Border::Edge}, {"wrap", Border::Wrap}};
  Value x = n.value();
  Shape given = n.integers(1, "pads"), axes = n.has(3) ? n.integers(3, "axes") : allAxes(x),
        amounts(2 * rankOf(x), 0);
  if (given.size() != 2 * axes.size())
    fail("its pads [{}] do not suit {}", fmt::join(given, ", "), describe(x));
  for (auto [i, amount] : llvm::enumerate(given))
    amounts[2 * resolveAxis(axes[i % axes.size()], rankOf(x)) + i / axes.size()] = amount;
  return pad(n.g, x, amounts, borders.lookup(n.text("mode")), n.real(2, "value", 0));
}

Value expand(const Node &n) {
  Shape extents = n.integers(1, "shape");
  checkShape(extents);
  return n.g.expand(n.value(), extents);
}

Value indicesAlong(const Node &n, int64_t axis) {
  return wrappedIndices(n.g, n.value(), axis, n.value(1));
}

Values points(const Node &n, int64_t firstAxis) {
  Values indices = unstack(n.g, n.value(1), -1);
  for (Value &index : indices)
    index = wrappedIndices(n.g, n.value(), firstAxis++, index);
  return indices;
}

bool adds(const Node &n) {
  StringRef reduction = n.text("reduction", "none");
  if (reduction != "none" && reduction != "add")
    fail("it may replace or add, and not {}", reduction);
  return reduction == "add";
}

Item oneHotOperator(const Node &n) {
  auto depth = static_cast<int64_t>(std::clamp(n.constant(1, "depth")[0], 0.0, 0x1p30));
  Expr indices(n.g, convert(n.g, n.value(), DType::I32)), off(n.g, n.g.slice(n.value(2), 0, 0, 1)),
      on(n.g, n.g.slice(n.value(2), 0, 1, 1));
  Value isOn = oneHot(n.g, (indices < 0).choose(indices + static_cast<double>(depth), indices),
                      depth, n.integer("axis", -1));
  return {where({n.g, isOn}, on, off), n.item(2).type};
}

} // namespace

void addShapeOperators(Table &table) {
  table.family = Family::Shapes;
  table.add({"Reshape"}, reshape);
  table.add({"Flatten"}, flatten);
  table.add({"Squeeze"}, squeeze);
  table.add({"Unsqueeze"}, [](const Node &n) {
    return n.g.reshape(n.value(), withUnitAxes(shapeOf(n.value()), n.integers(1, "axes")));
  });
  table.add({"Transpose"}, [](const Node &n) {
    return n.g.transpose(n.value(), n.integers("perm", Shape(llvm::reverse(allAxes(n.value())))));
  });
  table.add({"Concat"}, concat);
  table.add({"Slice"}, slice);
  table.add({"Split"}, splitOperator);
  table.add({"Pad"}, padded);
  table.add({"Expand"}, expand);
  table.add({"Tile"}, [](const Node &n) { return tile(n.g, n.value(), n.integers(1, "repeats")); });
  table.add({"Shape"}, shape);
  table.add({"Size"}, [](const Node &n) {
    return Item(n.g.integer(n.has(0) ? sizeOf(n.value()) : 0), Type::Int64);
  });

  table.family = Family::Indexing;
  table.add({"Gather"}, [](const Node &n) {
    return gather(n.g, n.value(), n.integer("axis", 0), indicesAlong(n, n.integer("axis", 0)));
  });
  table.add({"GatherElements"}, [](const Node &n) {
    return gatherElements(n.g, n.value(), n.integer("axis", 0),
                          indicesAlong(n, n.integer("axis", 0)));
  });
  table.add({"GatherND"}, [](const Node &n) {
    int64_t batchAxes = n.integer("batch_dims", 0);
    return gatherInBatches(n.g, n.value(), batchAxes, batchAxes, points(n, batchAxes));
  });
  table.add({"Scatter", "ScatterElements"}, [](const Node &n) {
    return scatterElements(n.g, n.value(), n.integer("axis", 0),
                           indicesAlong(n, n.integer("axis", 0)), n.value(2), adds(n));
  });
  table.add({"ScatterND"}, [](const Node &n) {
    return scatterPoints(n.g, n.value(), points(n, 0), n.value(2), adds(n));
  });
  table.add({"OneHot"}, oneHotOperator);

  table.family = Family::Other;
  table.add({"Identity"}, [](const Node &n) { return n.item(); });
  table.add({"Constant"}, constant);
  table.add({"ConstantOfShape"}, constantOfShape);
  table.add({"Range"}, range);
}

} // namespace qc::onnx
