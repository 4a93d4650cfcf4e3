// The stages of TFLite Micro's audio front end that follow the spectrum. Their words are unsigned,
// and a uint64 is held as a last axis of two.

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/tflite/Fractions.h"
#include "compiler/import/tflite/Functions.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

Expr words(const Node &n, size_t i = 0) { return {n.g, n.g.toWords(n.value(i))}; }
Test isBelow(Expr lhs, Expr rhs) { return lhs + INT32_MIN < rhs + INT32_MIN; }
Expr shiftedUp(Expr x, int64_t bits) { return x * static_cast<int32_t>(1U << bits); }

Expr shiftedDown(Expr x, int64_t bits) {
  return bits == 0 ? x : (x >> static_cast<double>(bits)) & (UINT32_MAX >> bits);
}

Expr realOf(Expr x) { return shiftedDown(x, 16).real() * 0x1p16 + (x & 0xffff).real(); }

struct Long {
  Expr low;
  Expr high;

  /// The factors must not both be 2^31.
  static Long product(Expr lhs, Expr rhs) {
    Expr low = lhs * rhs, ofSigned = (times(lhs, rhs) - ((shiftedDown(low, 30) + 1) >> 1)) >> 1;
    return {low, ofSigned + (rhs & (lhs >> 31)) + (lhs & (rhs >> 31))};
  }

  Long operator+(const Long &other) const {
    Expr sum = low + other.low, above = high + other.high;
    return {sum, isBelow(sum, low).choose(above + 1, above)};
  }

  Expr wordFrom(int64_t bit) const {
    if (bit >= 32)
      return shiftedDown(high, bit - 32);
    return bit == 0 ? low : shiftedDown(low, bit) + shiftedUp(high, 32 - bit);
  }
};

/// The position of a row, and its weight.
using Terms = std::vector<std::pair<int64_t, int64_t>>;

Value weightedRows(GraphBuilder &g, Value x, llvm::ArrayRef<Terms> sums) {
  Shape shape = {std::ssize(sums), 1};
  for (const Terms &terms : sums)
    shape[1] = std::max(shape[1], std::ssize(terms));
  checkShape(shape);
  Tensor positions(DType::I32, shape), weights(DType::I32, shape);
  for (auto [sum, terms] : llvm::enumerate(sums))
    for (auto [i, term] : llvm::enumerate(terms)) {
      auto at = static_cast<int64_t>(sum * shape[1] + i);
      positions.set(at, static_cast<double>(term.first));
      weights.set(at, static_cast<double>(term.second));
    }
  return resample(g, x, 0, positions, weights);
}

/// A channel sums the falling side of one triangle and the rising side of the next.
std::vector<Terms> channelsOf(const Node &n) {
  Shape weights = n.integers(1, "weights"), rest = n.integers(2, "weights"),
        firsts = n.integers(3, "frequencies"), offsets = n.integers(4, "starts"),
        widths = n.integers(5, "widths");
  auto at = [](const Shape &list, int64_t i) {
    if (i < 0 || i >= std::ssize(list))
      fail("its tables do not match");
    return list[i];
  };
  if (llvm::any_of(firsts, [](int64_t first) { return first < 0; }))
    fail("its tables do not match");
  std::vector<Terms> channels(n.customInteger("num_channels", 1, std::ssize(widths) - 1));
  for (int64_t channel : llvm::seq(std::ssize(channels)))
    for (int64_t band : {channel, channel + 1})
      for (int64_t i = 0; i < widths[band]; ++i)
        if (int64_t weight = at(band == channel ? rest : weights, at(offsets, band) + i))
          channels[channel].emplace_back(resolveAxis(at(firsts, band) + i, sizeOf(n.value())),
                                         weight);
  return channels;
}

/// The energies are cut into digits whose sums fit a word. Channels differ in width, so each is
/// summed in short runs first.
Value filterBank(const Node &n) {
  constexpr size_t run = 4;
  std::vector<Terms> runs, channels;
  double largest = 1;
  for (const Terms &terms : channelsOf(n)) {
    double total = 0;
    channels.emplace_back();
    for (auto [i, term] : llvm::enumerate(terms)) {
      if (i % run == 0) {
        channels.back().emplace_back(runs.size(), 1);
        runs.emplace_back();
      }
      runs.back().push_back(term);
      total += std::abs(static_cast<double>(term.second));
    }
    largest = std::max(largest, total);
  }
  int64_t bits = std::min(30 - std::ilogb(largest), 16);
  if (bits < 1)
    fail("a channel's weights must add up to less than 2^30");
  runs.resize(std::max<size_t>(runs.size(), 1));
  int64_t count = llvm::divideCeilSigned(32, bits);
  Expr energies(n.g, n.g.reshape(words(n), {sizeOf(n.value()), 1})),
      shifts = energies.with(arange(DType::I32, count, 0, static_cast<double>(bits))),
      masks = energies.with(Tensor::generate(DType::I32, {count}, [&](int64_t i) {
        return (1 << std::min(bits, 32 - i * bits)) - 1;
      }));
  Value digits = saturate((energies >> shifts) & masks, DType::U16);
  std::optional<Long> total;
  int64_t shift = 0;
  for (Value sums : unstack(n.g, weightedRows(n.g, weightedRows(n.g, digits, runs), channels), 1)) {
    Expr digit(n.g, sums);
    Long term{shiftedUp(digit, shift),
              digit >> static_cast<double>(std::min<int64_t>(32 - shift, 31))};
    total = total ? *total + term : term;
    shift += bits;
  }
  return n.g.stack({total.value().low, total.value().high}, 1);
}

/// To the nearest that fits half as many bits, and then shifted down. Floats find the root's upper
/// half, and then the rest to within 1/8. Near a tie, the low word of the remainder decides.
Value squareRoot(const Node &n) {
  Values pair = unstack(n.g, n.g.reshape(words(n), {sizeOf(n.value()) / 2, 2}), 1);
  Expr low(n.g, pair[0]), high(n.g, pair[1]), realLow = realOf(low),
                                              rough = sqrt(realOf(high) * 0x1p32 + realLow);
  Expr upper(n.g, n.g.rounded(rough * 0x1p-16, DType::I32, 0, UINT16_MAX)),
      rest = ((high - square(upper)).real() * 0x1p32 + realLow) /
             (upper.real() * 0x1p16 + rough).clamped(1, infinity);
  Expr whole(n.g, n.g.rounded(rest - 0.5, DType::I32, -(1 << 17), 1 << 17)),
      below = upper * 0x1p16 + whole, pastTie = rest - whole.real() - 0.5;
  Expr root = (abs(pastTie) < 0.125)
                  .choose((low - below * (below + 1) > 0).choose(below + 1, below),
                          (pastTie > 0).choose(below + 1, below));
  root = high.equals(0).choose(root.clamped(0, UINT16_MAX), high.equals(-1).choose(-1, root));
  Expr bits = Expr(n.g, n.g.reshape(words(n, 1), {})) & 31;
  return bits.equals(0).choose(root, shiftedDown(root, 1) >> ((bits - 1) & 31));
}

Values subtractNoise(const Node &n) {
  Expr x = words(n);
  auto inTurns = [&](const char *even, const char *odd) {
    std::array<int64_t, 2> factors = {n.customInteger(even), n.customInteger(odd)};
    return x.with(Tensor::generate(DType::I32, shapeOf(x), [&](int64_t i) {
                    return static_cast<double>(factors[i % 2]);
                  }).collapsed());
  };
  int64_t extraBits = n.customInteger("smoothing_bits", 0, 31),
          bits = n.customInteger("spectral_subtraction_bits", 0, 63);
  Value &state = n.state(0, Tensor(DType::I32, shapeOf(x)));
  Expr raised = shiftedUp(x, extraBits);
  Long fresh = Long::product(raised, inTurns("smoothing", "alternate_smoothing")),
       kept = Long::product(x.with(state),
                            inTurns("one_minus_smoothing", "alternate_one_minus_smoothing"));
  Expr noise = (fresh + kept).wordFrom(bits), taken = isBelow(noise, raised).choose(noise, raised),
       left = shiftedDown(raised - taken, extraBits),
       least =
           Long::product(x, x.like(static_cast<double>(n.customInteger("min_signal_remaining"))))
               .wordFrom(bits);
  state = n.customInteger("clamping") ? taken : noise;
  return {isBelow(least, left).choose(left, least), state};
}

/// The table has three gains, and then a parabola for each power of two of the noise.
Value controlGain(const Node &n) {
  constexpr int64_t entries = 125;
  Expr noise(n.g, n.g.reshape(words(n, 1), shapeOf(n.value())));
  Value table = n.g.clamp(n.g.slice(words(n, 2), 0, 0, entries), INT16_MIN, INT16_MAX);
  Magnitude size(noise);
  Test isTiny = isBelow(noise, noise.like(3));
  Expr first = isTiny.choose(noise, size.exponent * 4 - 2),
       x = isTiny.choose(0, size.fraction >> 21);
  auto term = [&](int power) { return x.with(gather(n.g, table, 0, Value(first + power))); };
  Expr slope = term(2) * x >> 5;
  slope = slope + term(1) * 32;
  Expr rise = (slope * x + 0x1p14) >> 15, gain = (term(0) + rise) * 0x1p16 >> 16,
       ratio = Long::product(words(n), gain).wordFrom(n.customInteger("snr_shift", 0, 63)),
       coarse = shiftedDown(ratio, 6);
  return (coarse < 128).choose(square(ratio) >> 20, coarse - 64);
}

/// `log2(1 + f) - f` comes from a table.
Value logarithm(const Node &n) {
  constexpr int64_t segments = 128;
  constexpr double logOfTwo = 45426 * 0x1p15;
  Magnitude size(shiftedUp(words(n), n.customInteger("input_correction_bits", 0, 31)));
  Expr fraction = size.fraction >> 15;
  auto [base, slope] = segmentAt(fraction >> 9, segments, [](int64_t i) {
    double f = static_cast<double>(i) / segments;
    return std::llround(0x1p16 * (std::log2(1 + f) - f));
  });
  Expr binary = size.exponent * 0x1p16 + fraction + base + (slope * (fraction & 511) >> 16),
       scaled = times(binary, logOfTwo) * static_cast<double>(n.customInteger("output_scale"));
  return saturate(shiftedDown(scaled + 0x1p15, 16), DType::I16);
}

} // namespace

void addFilterBankOperators(Table &table) {
  table.family = Family::Other;
  table.add({"SignalFilterBank"}, filterBank);
  table.add({"SignalFilterBankSquareRoot"}, squareRoot);
  table.add({"SignalFilterBankSpectralSubtraction"}, subtractNoise);
  table.add({"SignalPCAN"}, controlGain);
  table.add({"SignalFilterBankLog"}, logarithm);
}

} // namespace qc::tflite
