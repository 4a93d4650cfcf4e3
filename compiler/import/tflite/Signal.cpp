// TFLite Micro's audio front end, as far as the spectrum.

#include "compiler/import/Stored.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/tflite/Fourier.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

Value padLast(const Node &n, Value x, int64_t before, int64_t after) {
  Shape amounts(2 * rankOf(x), 0);
  resolveAxis(-1, rankOf(x));
  amounts.end()[-2] = before;
  amounts.back() = after;
  return pad(n.g, x, amounts, Border::Constant);
}

/// The last `kept` samples of earlier runs, and then this run's.
Value afterHistory(const Node &n, int64_t kept) {
  Value x = n.value();
  if (kept == 0)
    return x;
  checkShape(withLastExtent(x, kept));
  Value &history = n.state(0, Tensor(dtypeOf(x), withLastExtent(x, kept)));
  Value all = n.g.concat({history, x}, -1);
  history = n.g.slice(all, -1, extentOf(x, -1), kept);
  return all;
}

Values frames(const Node &n) {
  int64_t size = n.customInteger("frame_size", 1), step = n.customInteger("frame_step", 1, size),
          fresh = extentOf(n.value(), -1),
          held = n.customInteger("prefill") ? size : llvm::divideCeilSigned(size, step) * step;
  Value all = afterHistory(n, held - step);
  Value parts = take(n.g, all, -1, fresh / step * size,
                     [&](int64_t i) { return i / size * step + i % size; });
  Shape shape = withLastExtent(all, fresh / step);
  shape.push_back(size);
  Value &missing =
      n.state(1, Tensor::scalar(DType::I32,
                                n.customInteger("prefill") ? 0 : static_cast<double>(held - step)));
  Expr before(n.g, missing);
  missing = (before - static_cast<double>(fresh)).clamped(0, infinity);
  return {n.g.reshape(parts, shape), before.equals(0).truth()};
}

/// The first frame also stands for those before it.
Values stacker(const Node &n) {
  int64_t left = n.customInteger("stacker_left_context"),
          count = left + 1 + n.customInteger("stacker_right_context");
  Value frame = n.g.reshape(n.value(), {1, sizeOf(n.value())}),
        copies = n.g.expand(frame, {count, 1});
  Expr held(n.g, n.state(1, Tensor::scalar(DType::I32, -1)));
  Value &window = n.state(0, Tensor(dtypeOf(frame), shapeOf(copies)));
  Expr moved(n.g, n.g.slice(n.g.concat({window, frame}, 0), 0, 1, count));
  Value stack = window = saturate((held < 0).choose(held.with(copies), moved), dtypeOf(frame));
  held = (held < 0).choose(static_cast<double>(left), held) + 1;
  Test isFull = held >= static_cast<double>(count);
  n.state(1, {}) =
      isFull.choose(held - static_cast<double>(n.customInteger("stacker_step", 1, count)), held);
  return {n.g.reshape(stack, sizeOf(stack)), isFull.truth()};
}

Value overlapAndAdd(const Node &n) {
  int64_t size = extentOf(n.value(), -1), step = n.customInteger("frame_step", 1, size);
  Values parts = unstack(n.g, n.value(), -2);
  Value &pending = n.state(0, Tensor(n.input().type(), shapeOf(parts[0])));
  for (Value &part : parts) {
    Value sums = saturate(Expr(n.g, pending) + Expr(n.g, part), n.input().type());
    part = n.g.slice(sums, -1, 0, step);
    pending = n.g.slice(padLast(n, sums, 0, step), -1, step, size);
  }
  return n.g.concat(parts, -1);
}

/// The most that the samples can be doubled. A peak of 2^15 wraps, and then allows nothing.
Values autoScale(const Node &n) {
  Expr x(n.g, n.value()),
      peak(n.g, n.g.reduce(graph::Reduction::Max, n.g.reshape(abs(x), {sizeOf(x), 1}), 0));
  Expr powers = x.with(Tensor::generate(DType::I32, {1, 15}, [](int64_t bit) { return 1 << bit; }));
  Expr bits(
      n.g,
      n.g.reshape(n.g.reduce(graph::Reduction::Sum, (peak < powers).choose(1, x.like(0)), 1), {}));
  return {saturate(shiftLeft(x, bits), DType::I16), bits};
}

auto transform(bool isInverse) {
  return [=](const Node &n) {
    int64_t length = n.customInteger("fft_length", 4), needed = isInverse ? length + 2 : length;
    if (!llvm::isPowerOf2_64(length) || extentOf(n.value(), -1) > needed)
      fail("its length must be a power of two, and hold its input");
    return realTransform(n.g, padLast(n, n.value(), 0, needed - extentOf(n.value(), -1)), length,
                         isInverse);
  };
}

Value energy(const Node &n) {
  int64_t all = extentOf(n.value(), -1) / 2, start = n.customInteger("start_index"),
          end = n.customInteger("end_index");
  auto squares = [&](int64_t part) {
    return square({n.g, n.g.slice(n.value(), -1, 2 * start + part, end - start, 2)});
  };
  Expr real = squares(0);
  return padLast(n, real + squares(1), start, all - end);
}

} // namespace

void addSignalOperators(Table &table) {
  table.family = Family::Other;
  table.add({"SignalFramer"}, frames);
  table.add({"SignalStacker"}, stacker);
  table.add({"SignalOverlapAdd"}, overlapAndAdd);
  table.add({"SignalDelay"}, [](const Node &n) {
    return n.g.slice(afterHistory(n, n.customInteger("delay_length")), -1, 0,
                     extentOf(n.value(), -1));
  });
  table.add({"SignalWindow"}, [](const Node &n) {
    Expr x(n.g, n.value());
    return saturate((x * x.with(n.value(1))) >>
                        static_cast<double>(n.customInteger("shift", 0, 31)),
                    DType::I16);
  });
  table.add({"SignalFftAutoScale"}, autoScale);
  table.add({"SignalRfft"}, transform(/*isInverse=*/false));
  table.add({"SignalIrfft"}, transform(/*isInverse=*/true));
  table.add({"SignalEnergy"}, energy);
}

} // namespace qc::tflite
