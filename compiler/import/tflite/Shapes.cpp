#include "compiler/import/tflite/FixedPoint.h"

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

/// The inputs of a join, which copies codes as they are.
Values joined(const Node &n) {
  Values parts;
  for (size_t i = 0; i < n.inputs.size(); ++i) {
    if (n.input(i).quantization() != n.output().quantization())
      fail("\"{}\" has another scale or zero point than the output", n.input(i).name());
    parts.push_back(n.value(i));
  }
  return parts;
}

Value concatenate(const Node &n) {
  const auto &options = n.options<ConcatenationOptions>();
  return activate(n, n.g.concat(joined(n), options.axis()), options.activation());
}

Value pad(const Node &n) {
  double value = static_cast<double>(n.output().quantization().value_or(Quantization()).zeroPoint);
  if (n.has(2))
    value = n.g.elementsOf(n.value(2), "pad value")[0];
  return n.g.pad(n.value(), n.integers(1, "amounts of padding"), value);
}

Value slice(const Node &n) {
  Value x = n.value();
  Shape starts = perAxis(n, 1, "starts"), sizes = perAxis(n, 2, "sizes");
  for (int64_t axis : llvm::seq(rankOf(x)))
    x = n.g.slice(x, axis, starts[axis],
                  sizes[axis] == -1 ? shapeOf(x)[axis] - starts[axis] : sizes[axis]);
  return x;
}

Value stridedSlice(const Node &n) {
  const auto &options = n.options<StridedSliceOptions>();
  if (options.ellipsis_mask() || options.new_axis_mask())
    fail("ellipsis_mask and new_axis_mask are not supported");
  Value x = n.value();
  Shape begins = perAxis(n, 1, "starts"), ends = perAxis(n, 2, "ends"),
        steps = perAxis(n, 3, "strides");
  for (int64_t axis : llvm::seq(rankOf(x))) {
    int64_t extent = shapeOf(x)[axis], step = steps[axis];
    if (step == 0)
      fail("a stride is 0");
    // Going backwards, the range of positions is -1 to the last.
    int64_t first = step > 0 ? 0 : extent - 1, past = step > 0 ? extent : -1;
    auto position = [&](int64_t index) {
      return std::clamp(index < 0 ? index + extent : index, std::min(first, past),
                        std::max(first, past));
    };
    auto isSet = [&](int32_t mask) { return (mask >> axis & 1) != 0; };
    int64_t start = isSet(options.begin_mask()) ? first : position(begins[axis]);
    int64_t end =
        isSet(options.end_mask()) ? past : position(ends[axis] + (options.offset() ? start : 0));
    x = n.g.slice(x, axis, start,
                  isSet(options.shrink_axis_mask()) ? 1 : llvm::divideCeilSigned(end - start, step),
                  step);
  }
  return n.g.reshape(x, n.output().shape());
}

/// The parts are as large as the file declares them.
auto split(size_t dataOperand, size_t axisOperand) {
  return [=](const Node &n) {
    Value x = n.value(dataOperand);
    int64_t axis = resolveAxis(n.integers(axisOperand, "axis").front(), rankOf(x)), start = 0;
    Values parts;
    for (size_t i = 0; i < n.outputs.size(); ++i) {
      Shape shape = n.output(i).shape();
      int64_t size = shape[resolveAxis(axis, std::ssize(shape))];
      parts.push_back(n.g.slice(x, axis, start, size));
      start += size;
    }
    return parts;
  };
}

Value shape(const Node &n) {
  llvm::ArrayRef<int64_t> extents = shapeOf(n.value());
  return n.g.constant(Tensor::generate(DType::I32, {std::ssize(extents)},
                                       [&](int64_t i) { return static_cast<double>(extents[i]); }));
}

} // namespace

void addShapeOperators(OperatorTable &table) {
  table.add({Builtin::RESHAPE, Builtin::SQUEEZE, Builtin::EXPAND_DIMS},
            [](const Node &n) { return n.g.reshape(n.value(), n.output().shape()); });
  table.add({Builtin::TRANSPOSE},
            [](const Node &n) { return n.g.transpose(n.value(), perAxis(n, 1, "axes")); });
  table.add({Builtin::CONCATENATION}, concatenate);
  table.add({Builtin::PACK},
            [](const Node &n) { return n.g.stack(joined(n), n.options<PackOptions>().axis()); });
  table.add({Builtin::PAD, Builtin::PADV2}, pad);
  table.add({Builtin::SLICE}, slice);
  table.add({Builtin::STRIDED_SLICE}, stridedSlice);
  table.add({Builtin::SPLIT}, split(1, 0));
  table.add({Builtin::SPLIT_V}, split(0, 2));
  table.add({Builtin::SHAPE}, shape);
}

} // namespace qc::tflite
