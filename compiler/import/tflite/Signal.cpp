// TFLite Micro's audio front end. A uint64 is held as a last axis of two words.

#include "compiler/import/Stored.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/tflite/Operators.h"

#include <numbers>

using llvm::StringRef;
using mlir::Value;

namespace qc::tflite {
namespace {

int64_t option(const Node &n, const char *name, int64_t least = 0,
               int64_t greatest = maxTensorElements) {
  auto value = static_cast<int64_t>(n.customOption(name));
  if (value < least || value > greatest)
    fail("its option {} is {}, and must lie in {}..{}", name, value, least, greatest);
  return value;
}

Value words(const Node &n, size_t i = 0) { return n.g.toWords(n.value(i)); }

Values callRoutine(const Node &n, StringRef name, const Values &inputs,
                   llvm::ArrayRef<Shape> outputs) {
  return n.g.call("filter_bank.h", name, inputs, DType::I32, outputs);
}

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
  int64_t size = option(n, "frame_size", 1), step = option(n, "frame_step", 1, size),
          fresh = extentOf(n.value(), -1),
          held = option(n, "prefill") ? size : llvm::divideCeilSigned(size, step) * step;
  Value all = afterHistory(n, held - step);
  Value parts = take(n.g, all, -1, fresh / step * size,
                     [&](int64_t i) { return i / size * step + i % size; });
  Shape shape = withLastExtent(all, fresh / step);
  shape.push_back(size);
  Value &missing = n.state(
      1, Tensor::scalar(DType::I32, option(n, "prefill") ? 0 : static_cast<double>(held - step)));
  Expr before(n.g, missing);
  missing = (before - static_cast<double>(fresh)).clamped(0, infinity);
  return {n.g.reshape(parts, shape), before.equals(0).truth()};
}

/// The first frame also stands for those before it.
Values stacker(const Node &n) {
  int64_t left = option(n, "stacker_left_context"),
          count = left + 1 + option(n, "stacker_right_context");
  Value frame = n.g.reshape(n.value(), {1, sizeOf(n.value())}),
        copies = n.g.expand(frame, {count, 1});
  Expr held(n.g, n.state(1, Tensor::scalar(DType::I32, -1)));
  Value &window = n.state(0, Tensor(dtypeOf(frame), shapeOf(copies)));
  Expr moved(n.g, n.g.slice(n.g.concat({window, frame}, 0), 0, 1, count));
  Value stack = window = saturate((held < 0).choose(held.with(copies), moved), dtypeOf(frame));
  held = (held < 0).choose(static_cast<double>(left), held) + 1;
  Test isFull = held >= static_cast<double>(count);
  n.state(1, {}) =
      isFull.choose(held - static_cast<double>(option(n, "stacker_step", 1, count)), held);
  return {n.g.reshape(stack, sizeOf(stack)), isFull.truth()};
}

Value overlapAndAdd(const Node &n) {
  int64_t size = extentOf(n.value(), -1), step = option(n, "frame_step", 1, size);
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

/// Each twiddle is `exp(i * (first + k * step))`.
Value twiddles(const Node &n, int64_t count, double first, double step, int bits) {
  return n.g.constant(Tensor::generate(DType::I32, {count, 2}, [&](int64_t i) {
    double angle = first + static_cast<double>(i - i % 2) / 2 * step;
    return std::floor(0.5 + (std::exp2(bits) - 1) * (i % 2 ? std::sin(angle) : std::cos(angle)));
  }));
}

/// A matrix product.
Value transformInFloat(const Node &n, Value x, int64_t length, bool isInverse) {
  Shape shape = isInverse ? Shape{length, length + 2} : Shape{length + 2, length};
  checkShape(shape);
  return n.g.conv(x, n.g.constant(Tensor::generate(DType::F32, shape, [&](int64_t i) {
    int64_t time = isInverse ? i / shape[1] : i % shape[1],
            part = isInverse ? i % shape[1] : i / shape[1];
    double angle = -2 * std::numbers::pi * static_cast<double>(part / 2 * time % length) /
                   static_cast<double>(length),
           share = !isInverse ? 1 : (part / 2 % (length / 2) ? 2 : 1) / static_cast<double>(length);
    return share * (part % 2 ? std::sin(angle) : std::cos(angle));
  })));
}

auto transform(bool isInverse) {
  return [=](const Node &n) {
    int64_t length = option(n, "fft_length", 4), half = length / 2,
            needed = isInverse ? length + 2 : length;
    if (!llvm::isPowerOf2_64(length) || extentOf(n.value(), -1) > needed)
      fail("its length must be a power of two, and hold its input");
    Value x = padLast(n, n.value(), 0, needed - extentOf(n.value(), -1));
    if (isFloat(x))
      return transformInFloat(n, x, length, isInverse);
    auto bits = static_cast<int>(8 * facts(dtypeOf(x)).bytes - 1);
    double step = (isInverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
    Values inputs = {
        n.g.toWords(x), twiddles(n, half, 0, 2 * step, bits),
        twiddles(n, half / 2, step * (1 + static_cast<double>(length) / 4), step, bits),
        n.g.integer(bits)};
    Values results = isInverse ? n.g.call("fourier.h", "qc_inverse_real_transform", inputs,
                                          DType::I32, {withLastExtent(x, length), {length}})
                               : n.g.call("fourier.h", "qc_real_transform", inputs, DType::I32,
                                          withLastExtent(x, length + 2));
    return saturate({n.g, results[0]}, dtypeOf(x));
  };
}

Value energy(const Node &n) {
  int64_t all = extentOf(n.value(), -1) / 2, start = option(n, "start_index"),
          end = option(n, "end_index");
  auto squares = [&](int64_t part) {
    return square({n.g, n.g.slice(n.value(), -1, 2 * start + part, end - start, 2)});
  };
  Expr real = squares(0);
  return padLast(n, real + squares(1), start, all - end);
}

/// A channel sums the falling side of one triangle and the rising side of the next.
Value filterBank(const Node &n) {
  Shape weights = n.integers(1, "weights"), rest = n.integers(2, "weights"),
        firsts = n.integers(3, "frequencies"), offsets = n.integers(4, "starts"),
        widths = n.integers(5, "widths"), ends, terms;
  int64_t channels = option(n, "num_channels", 1, std::ssize(widths) - 1);
  auto at = [](const Shape &list, int64_t i) {
    if (i < 0 || i >= std::ssize(list))
      fail("its tables do not match");
    return list[i];
  };
  for (int64_t channel = 0; channel < channels; ++channel) {
    for (int64_t band : {channel, channel + 1})
      for (int64_t i = 0; i < widths[band]; ++i)
        terms.append({resolveAxis(at(firsts, band) + i, sizeOf(n.value())),
                      at(band == channel ? rest : weights, at(offsets, band) + i)});
    ends.push_back(std::ssize(terms) / 2);
  }
  if (llvm::any_of(firsts, [](int64_t first) { return first < 0; }))
    fail("its tables do not match");
  return callRoutine(n, "qc_filter_bank", {words(n), n.g.integers(ends), n.g.integers(terms)},
                     Shape{channels, 2})[0];
}

Values subtractNoise(const Node &n) {
  Shape settings, shape(shapeOf(n.value()));
  for (const char *name : {"smoothing", "alternate_smoothing", "one_minus_smoothing",
                           "alternate_one_minus_smoothing", "min_signal_remaining"})
    settings.push_back(option(n, name));
  settings.append({option(n, "smoothing_bits", 0, 31),
                   option(n, "spectral_subtraction_bits", 0, 63), option(n, "clamping")});
  Value &noise = n.state(0, Tensor(DType::I32, shape));
  Values results = callRoutine(n, "qc_subtract_noise", {words(n), noise, n.g.integers(settings)},
                               {shape, shape});
  noise = results[1];
  return results;
}

Value controlGain(const Node &n) {
  constexpr int64_t entries = 125;
  Shape shape(shapeOf(n.value()));
  Values inputs = {words(n), n.g.reshape(words(n, 1), shape),
                   n.g.clamp(n.g.slice(words(n, 2), 0, 0, entries), INT16_MIN, INT16_MAX),
                   n.g.integer(option(n, "snr_shift", 0, 63))};
  return callRoutine(n, "qc_control_gain", inputs, shape)[0];
}

Value logarithm(const Node &n) {
  Value table = n.g.constant(Tensor::generate(DType::I32, {129}, [](int64_t i) {
    double fraction = static_cast<double>(i) / 128;
    return std::round(0x1p16 * (std::log2(1 + fraction) - fraction));
  }));
  Value settings =
      n.g.integers({option(n, "input_correction_bits", 0, 31), option(n, "output_scale")});
  return saturate({n.g, callRoutine(n, "qc_filter_bank_log", {words(n), table, settings},
                                    Shape(shapeOf(n.value())))[0]},
                  DType::I16);
}

} // namespace

void addSignalOperators(Table &table) {
  table.family = Family::Other;
  table.add({"SignalFramer"}, frames);
  table.add({"SignalStacker"}, stacker);
  table.add({"SignalOverlapAdd"}, overlapAndAdd);
  table.add({"SignalDelay"}, [](const Node &n) {
    return n.g.slice(afterHistory(n, option(n, "delay_length")), -1, 0, extentOf(n.value(), -1));
  });
  table.add({"SignalWindow"}, [](const Node &n) {
    Expr x(n.g, n.value());
    return saturate((x * x.with(n.value(1))) >> static_cast<double>(option(n, "shift", 0, 31)),
                    DType::I16);
  });
  table.add({"SignalFftAutoScale"}, autoScale);
  table.add({"SignalRfft"}, transform(/*isInverse=*/false));
  table.add({"SignalIrfft"}, transform(/*isInverse=*/true));
  table.add({"SignalEnergy"}, energy);
  table.add({"SignalFilterBank"}, filterBank);
  table.add({"SignalFilterBankSquareRoot"}, [](const Node &n) {
    Value pairs = n.g.reshape(words(n), {sizeOf(n.value()) / 2, 2});
    return callRoutine(n, "qc_filter_bank_root", {pairs, words(n, 1)},
                       Shape{extentOf(pairs, 0)})[0];
  });
  table.add({"SignalFilterBankSpectralSubtraction"}, subtractNoise);
  table.add({"SignalPCAN"}, controlGain);
  table.add({"SignalFilterBankLog"}, logarithm);
}

} // namespace qc::tflite
