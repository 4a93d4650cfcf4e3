#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

/// A constant operand with an entry for each axis of the first.
Shape perAxis(const Node &n, size_t i, llvm::StringRef what) {
  Shape values = n.integers(i, what);
  if (std::ssize(values) != rankOf(n.value()))
    fail("the {} [{}] do not suit {}", what, fmt::join(values, ", "), describe(n.value()));
  return values;
}

Value reshape(const Node &n) {
  bool isGiven = n.has(1) && n.input(1).type() == DType::I32 &&
                 (n.isEmpty(1) || (n.g.isKnown(n.value(1)) && rankOf(n.value(1)) == 1));
  Shape shape = isGiven ? n.integers(1, "shape") : n.output().signature();
  return n.g.reshape(n.value(), completed(shape, sizeOf(n.value())));
}

Value squeeze(const Node &n) {
  Shape axes = toIntegers(n.option(&SqueezeOptions::axes)),
        shape = withoutAxes(shapeOf(n.value()), axes);
  if (axes.empty())
    llvm::erase(shape, 1);
  return n.g.reshape(n.value(), shape);
}

/// Only the legacy uint8 form changes the scale of its parts.
Values joined(const Node &n) {
  Values parts;
  for (size_t i = 0; i < n.inputs.size(); ++i) {
    bool isSame = n.input(i).quantization() == n.output().quantization();
    if (!isSame && n.output().type() != DType::U8)
      fail("\"{}\" has another scale or zero point than the output", n.input(i).name());
    if (!n.isEmpty(i))
      parts.push_back(isSame ? n.value(i) : n.fromReal(n.real(i)));
  }
  return parts;
}

double zeroOf(const Node &n) { return n.output().isQuantized() ? n.output().zeroPoint() : 0; }

Value padWithConstant(const Node &n) {
  return pad(n.g, n.value(), n.integers(1, "amounts of padding"), Border::Constant,
             n.has(2) ? n.constant(2, "pad value")[0] : zeroOf(n));
}

Value sliceFrom(const Node &n, Value x, int64_t axis, Value start, int64_t count) {
  Value indices = n.g.add(positions(n.g, count), n.g.slice(start, 0, axis, 1));
  return gather(n.g, x, axis, checkedIndices(n.g, x, axis, indices));
}

Value slice(const Node &n) {
  Value x = n.value();
  bool isFixed = n.g.isKnown(n.value(1));
  Shape sizes = n.g.isKnown(n.value(2)) ? perAxis(n, 2, "sizes") : n.output().declared().shape;
  sizes.resize(rankOf(x));
  for (int64_t axis : llvm::seq(rankOf(x))) {
    if (!isFixed) {
      if (sizes[axis] != -1 && sizes[axis] != extentOf(x, axis))
        x = sliceFrom(n, x, axis, n.value(1), sizes[axis]);
      continue;
    }
    int64_t start = perAxis(n, 1, "starts")[axis];
    x = n.g.slice(x, axis, start, sizes[axis] == -1 ? extentOf(x, axis) - start : sizes[axis]);
  }
  return x;
}

Value stridedSlice(const Node &n) {
  const auto &options = n.options<StridedSliceOptions>();
  Value x = n.value();
  Shape begins = n.integers(1, "starts"), ends = n.integers(2, "ends"),
        steps = n.integers(3, "strides"), shape;
  if (begins.size() != ends.size() || begins.size() != steps.size() || begins.size() > 2 * maxRank)
    fail("its starts, ends and strides do not match");
  int64_t axis = 0, entries = std::ssize(begins);
  auto keepUpTo = [&](int64_t end) {
    for (; axis < end; ++axis)
      shape.push_back(extentOf(x, axis));
  };
  for (int64_t i = 0; i < entries; ++i) {
    auto isSet = [&](int32_t mask) { return (mask >> i & 1) != 0; };
    if (isSet(options.ellipsis_mask())) {
      keepUpTo(rankOf(x) - (entries - 1 - i) +
               llvm::popcount(static_cast<uint32_t>(options.new_axis_mask()) >> i >> 1));
    } else if (isSet(options.new_axis_mask())) {
      shape.push_back(1);
    } else {
      int64_t far = steps[i] > 0 ? INT32_MAX : INT32_MIN,
              start = isSet(options.begin_mask()) ? ~far : begins[i];
      start = Range(extentOf(x, axis), start, far, steps[i]).start;
      Range range(extentOf(x, axis), start,
                  isSet(options.end_mask()) ? far : ends[i] + (options.offset() ? start : 0),
                  steps[i]);
      x = n.g.slice(x, axis, range.start, isSet(options.shrink_axis_mask()) ? 1 : range.count,
                    range.step);
      if (!isSet(options.shrink_axis_mask()))
        shape.push_back(range.count);
      ++axis;
    }
  }
  keepUpTo(rankOf(x));
  return n.g.reshape(x, shape);
}

Values splitEvenly(const Node &n) {
  int64_t axis = n.integer(0, "axis"), parts = std::max<int64_t>(std::ssize(n.outputs), 1);
  return split(n.g, n.value(1), axis, Shape(parts, extentOf(n.value(1), axis) / parts));
}

Values splitBySizes(const Node &n) {
  int64_t axis = n.integer(2, "axis");
  Shape sizes = n.integers(1, "sizes");
  std::ranges::replace(sizes, -1, extentOf(n.value(), axis) - llvm::sum_of(sizes) - 1);
  return split(n.g, n.value(), axis, sizes);
}

Value broadcastShapesOf(const Node &n) {
  Shape lhs = n.integers(0, "shape"), rhs = n.integers(1, "shape");
  size_t rank = std::max(lhs.size(), rhs.size());
  lhs.insert(lhs.begin(), rank - lhs.size(), 1);
  rhs.insert(rhs.begin(), rank - rhs.size(), 1);
  return n.g.integers(broadcastShapes(lhs, rhs));
}

Value range(const Node &n) {
  double start = n.constant(0, "start")[0], step = n.constant(2, "step")[0],
         count = std::ceil((n.constant(1, "end")[0] - start) / step);
  return n.g.constant(arange(n.output().type(),
                             static_cast<int64_t>(std::fmin(std::fmax(count, 0), 0x1p31)), start,
                             step));
}

Value gatherSlices(const Node &n) {
  int64_t axis = n.option(&GatherOptions::axis), batchAxes = n.option(&GatherOptions::batch_axes);
  Value x = n.output().isFloat() ? Value(n.real()) : n.value();
  return gatherInBatches(n.g, x, batchAxes < 0 ? batchAxes + rankOf(n.value(1)) : batchAxes, axis,
                         {checkedIndices(n.g, x, axis, n.value(1))});
}

/// One tensor of indices for each entry along the last axis of an operand.
Values points(const Node &n, size_t i, Value x) {
  Values indices = unstack(n.g, n.value(i), -1);
  for (auto [axis, index] : llvm::enumerate(indices))
    index = checkedIndices(n.g, x, static_cast<int64_t>(axis), index);
  return indices;
}

Value scatterIntoZeros(const Node &n) {
  Value zeros = n.g.expand(n.centred(1).like(0), n.integers(2, "shape"));
  return saturate(
      Expr(n.g, scatterPoints(n.g, zeros, points(n, 0, zeros), n.centred(1), /*adds=*/true)) +
          zeroOf(n),
      n.output().type());
}

/// Starts move so that the update fits.
Value updateSlice(const Node &n) {
  Value x = n.value(0), update = n.value(1);
  auto into = [&](auto &self, Value target, int64_t axis) -> Value {
    if (axis == rankOf(x))
      return update;
    int64_t count = extentOf(update, axis), room = extentOf(x, axis) - count;
    if (room == 0)
      return self(self, target, axis + 1);
    Value start = n.g.clamp(n.g.slice(n.value(2), 0, axis, 1), 0, static_cast<double>(room));
    Value indices = n.g.add(positions(n.g, count), start);
    return scatter(n.g, target, axis, indices,
                   self(self, gather(n.g, target, axis, indices), axis + 1));
  };
  return into(into, x, 0);
}

Value oneHotOperator(const Node &n) {
  Expr isOn(n.g, oneHot(n.g, n.value(), n.integer(1, "depth"), n.option(&OneHotOptions::axis))),
      on(n.g, n.value(2));
  return saturate(where(isOn, on, {n.g, n.value(3)}), n.output().type());
}

} // namespace

void addShapeOperators(Table &table) {
  table.family = Family::Shapes;
  table.add({"RESHAPE"}, reshape);
  table.add({"SQUEEZE"}, squeeze);
  table.add({"EXPAND_DIMS"}, [](const Node &n) {
    return n.g.reshape(n.value(), withUnitAxes(shapeOf(n.value()), n.integer(1, "axis")));
  });
  table.add({"TRANSPOSE"},
            [](const Node &n) { return n.g.transpose(n.value(), perAxis(n, 1, "axes")); });
  table.add({"CONCATENATION"}, [](const Node &n) {
    return n.activate(n.g.concat(joined(n), n.option(&ConcatenationOptions::axis)),
                      n.option(&ConcatenationOptions::activation));
  });
  table.add({"PACK"},
            [](const Node &n) { return n.g.stack(joined(n), n.option(&PackOptions::axis)); });
  table.add({"UNPACK"},
            [](const Node &n) { return unstack(n.g, n.value(), n.option(&UnpackOptions::axis)); });
  table.add({"PAD", "PADV2"}, padWithConstant);
  table.add({"MIRROR_PAD"}, [](const Node &n) {
    return pad(n.g, n.value(), n.integers(1, "amounts of padding"),
               n.option(&MirrorPadOptions::is_symmetric) ? Border::Symmetric : Border::Reflect);
  });
  table.add({"SLICE"}, slice);
  table.add({"STRIDED_SLICE"}, stridedSlice);
  table.add({"SPLIT"}, splitEvenly);
  table.add({"SPLIT_V"}, splitBySizes);
  table.add({"REVERSE_V2"},
            [](const Node &n) { return flip(n.g, n.value(), n.integers(1, "axes")); });
  table.add({"TILE"}, [](const Node &n) { return tile(n.g, n.value(), perAxis(n, 1, "repeats")); });
  table.add({"BROADCAST_TO"},
            [](const Node &n) { return n.g.expand(n.value(), n.integers(1, "shape")); });
  table.add({"BROADCAST_ARGS"}, broadcastShapesOf);
  table.add({"SHAPE"}, [](const Node &n) { return n.g.integers(shapeOf(n.value())); });
  table.add({"RANK"}, [](const Node &n) { return n.g.integer(rankOf(n.value())); });

  table.family = Family::Indexing;
  table.add({"GATHER"}, gatherSlices);
  table.add({"GATHER_ND"},
            [](const Node &n) { return gather(n.g, n.value(), 0, points(n, 1, n.value())); });
  table.add({"EMBEDDING_LOOKUP"}, [](const Node &n) {
    Value rows = n.output().isFloat() ? Value(n.real(1)) : n.value(1);
    return gather(n.g, rows, 0, checkedIndices(n.g, rows, 0, n.value(0)));
  });
  table.add({"SCATTER_ND"}, scatterIntoZeros);
  table.add({"DYNAMIC_UPDATE_SLICE"}, updateSlice);
  table.add({"ONE_HOT"}, oneHotOperator);

  table.family = Family::Other;
  table.add({"FILL"}, [](const Node &n) { return n.g.expand(n.value(1), n.integers(0, "shape")); });
  table.add({"ZEROS_LIKE"}, [](const Node &n) {
    return n.g.constant(Tensor(n.output().type(), shapeOf(n.value())));
  });
  table.add({"RANGE"}, range);
}

} // namespace qc::tflite
