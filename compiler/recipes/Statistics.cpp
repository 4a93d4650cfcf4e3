#include "compiler/recipes/Statistics.h"

#include <numbers>

using namespace mlir;

namespace qc::recipes {

void Peaks::add(double peak) {
  ++count;
  sum += peak;
  squares += peak * peak;
  second = std::clamp(peak, second, greatest);
  greatest = std::max(greatest, peak);
}

/// Peaks follow Gumbel's law, unless one stands out. A few samples prove little.
double Peaks::decay() const {
  double deviation = std::sqrt(std::max(squares / count - mean() * mean(), 0.0));
  return std::max({deviation * std::sqrt(6.0) / std::numbers::pi,
                   (greatest - mean()) / (std::log(count) + 1), 0.15 * std::abs(mean()) / count});
}

void Statistics::add(const Tensor &sample, double liveShare) {
  size_t width = sample.rank() ? sample.shape().back() : 1;
  std::vector<float> highs(width, -INFINITY), lows(width, INFINITY), sums(width), squares(width);
  for (ArrayRef<float> rest = floatsOf(sample); !rest.empty(); rest = rest.drop_front(width)) {
    const float *row = rest.data();
#pragma clang loop vectorize(assume_safety)
    for (size_t i = 0; i < width; ++i) {
      highs[i] = row[i] > highs[i] ? row[i] : highs[i];
      lows[i] = row[i] < lows[i] ? row[i] : lows[i];
      sums[i] += row[i];
      squares[i] += row[i] * row[i];
    }
  }
  channels.resize(width);
  for (auto [channel, high, low, sum, square] :
       llvm::zip_equal(channels, highs, lows, sums, squares)) {
    channel.above.add(high);
    channel.below.add(-low);
    for (Spread *spread : {&channel, &whole}) {
      spread->count += liveShare * static_cast<double>(sample.size()) / static_cast<double>(width);
      spread->sum += sum;
      spread->squares += square;
    }
  }
  whole.above.add(*llvm::max_element(highs));
  whole.below.add(-*llvm::min_element(lows));
}

void Moments::add(graph::ConvOp conv, const Tensor &input, int64_t most) {
  graph::Window window = conv.getWindow();
  graph::WindowAxis down = window.rows(), across = window.columns();
  int64_t groups = conv.getGroups(), depth = window.channels / groups,
          windows = sizeOf(conv) / shapeOf(conv).back();
  length = down.size * across.size * depth;
  sums.resize(groups * length);
  for (int64_t i = 0, taken = std::min(most, windows); i < taken; ++i) {
    // Steps of the golden ratio spread evenly, and fall in with no row length.
    int64_t place = taken == windows
                        ? i
                        : static_cast<int64_t>(std::fmod(count * std::numbers::phi, 1) *
                                               static_cast<double>(windows));
    int64_t image = place / across.output() / down.output(),
            top = place / across.output() % down.output() * down.stride - down.before,
            left = place % across.output() * across.stride - across.before;
    pending.resize(pending.size() + sums.size());
    float *patch = &pending.back() + 1 - sums.size();
    for (int64_t tap : llvm::seq(down.size * across.size)) {
      int64_t row = top + tap / across.size * down.dilation,
              column = left + tap % across.size * across.dilation;
      if (row < 0 || row >= down.input || column < 0 || column >= across.input)
        continue;
      const float *pixel =
          &floatsOf(input)[((image * down.input + row) * across.input + column) * window.channels];
      for (int64_t group : llvm::seq(groups))
        std::copy_n(pixel + group * depth, depth, patch + group * length + tap * depth);
    }
    ++count;
    constexpr size_t batch = 256;
    if (pending.size() >= batch * sums.size())
      flush();
  }
}

WindowKey windowKeyOf(graph::ConvOp conv) {
  Shape numbers(shapeOf(conv.getWeights()).drop_front());
  llvm::append_range(numbers, llvm::concat<const int64_t>(conv.getStrides(), conv.getDilations(),
                                                          conv.getPadding()));
  return {conv.getInput(), DenseI64ArrayAttr::get(conv.getContext(), numbers)};
}

} // namespace qc::recipes
