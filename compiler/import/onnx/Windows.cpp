// Pools and resizing.

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Pooling.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/onnx/Operators.h"

using llvm::StringRef;
using mlir::Value;
using namespace qc::graph;

namespace qc::onnx {
namespace {

/// Runs `layer` with the channels last.
template <typename Layer>
auto onImage(Layer layer) {
  return
      [=](const Node &n) { return n.g.moveAxis(layer(n, n.g.moveAxis(n.value(), 1, -1)), -1, 1); };
}

Pooling poolingOf(const Node &n, Value x) {
  Shape sizes = n.integers("kernel_shape");
  return {sizes, slidingOf(n, x, sizes), n.integer("ceil_mode", 0) != 0};
}

Value maxPool(const Node &n, Value x) { return poolingOf(n, x).reduce(n.g, Reduction::Max, x); }

auto globalPool(Reduction kind) {
  return onImage([=](const Node &n, Value x) -> Value {
    Shape axes = allAxes(x, 1);
    axes.pop_back();
    return kind == Reduction::Sum ? mean({n.g, x}, axes) : n.g.reduce(kind, x, axes);
  });
}

/// The place among the inputs that a result stands for.
double sourceOf(StringRef mode, double at, double scale, double input, double output) {
  double exact = scale * input;
  if (mode == "asymmetric")
    return at / scale;
  if (mode == "align_corners")
    return output == 1 ? 0 : at * (input - 1) / (output - 1);
  if (mode == "tf_half_pixel_for_nn")
    return (at + 0.5) / scale;
  if (mode == "pytorch_half_pixel" && exact <= 1)
    return -0.5;
  if (!mode.contains("half_pixel"))
    fail("its coordinates may not be {}", mode);
  return (at + 0.5) / scale - 0.5 +
         (mode == "half_pixel_symmetric" ? input / 2 * (1 - output / exact) : 0);
}

double nearest(StringRef mode, double source) {
  // Scales are floats, so a place that is meant to be whole or a half may just miss.
  double snapped = std::round(2 * source) / 2;
  source = std::abs(source - snapped) < 1e-5 ? snapped : source;
  return mode == "floor"               ? std::floor(source)
         : mode == "ceil"              ? std::ceil(source)
         : mode == "round_prefer_ceil" ? std::floor(source + 0.5)
                                       : std::ceil(source - 0.5);
}

/// The scale of each axis, and its new extent.
std::vector<std::pair<double, int64_t>> stretchesOf(const Node &n, size_t scalesAt) {
  Value x = n.value();
  Shape axes = n.integers("axes", allAxes(x)), sizes = n.integers(3, "sizes");
  std::vector<double> scales =
      n.attribute("scales") ? n.attribute("scales")->reals : std::vector<double>();
  for (Tensor given = n.has(scalesAt) ? n.constant(scalesAt, "scales") : Tensor(DType::F32, {0});
       std::ssize(scales) < given.size();)
    scales.push_back(given[std::ssize(scales)]);
  if ((sizes.empty() ? scales.size() : sizes.size()) != axes.size() || axes.empty())
    fail("its scales or sizes do not suit {}", describe(x));
  scales.resize(axes.size());
  for (auto [axis, size, scale] : llvm::zip(axes, sizes, scales))
    scale = static_cast<double>(size) / static_cast<double>(extentOf(x, axis));
  StringRef policy = n.text("keep_aspect_ratio_policy", "stretch");
  if (policy != "stretch" && !sizes.empty())
    llvm::fill(scales, double{policy == "not_larger" ? *llvm::min_element(scales)
                                                     : *llvm::max_element(scales)});
  std::vector<std::pair<double, int64_t>> stretches;
  for (int64_t extent : shapeOf(x))
    stretches.emplace_back(1, extent);
  for (auto [axis, scale] : llvm::zip_equal(axes, scales)) {
    auto &[own, extent] = stretches[resolveAxis(axis, rankOf(x))];
    double exact = static_cast<double>(extent) * (own = scale);
    extent = static_cast<int64_t>(std::fmin(
        std::fmax(sizes.empty() ? static_cast<float>(exact) : std::round(exact), 0), 0x1p31));
  }
  return stretches;
}

Value resize(const Node &n) {
  bool isEarly = n.program.opset < 11;
  StringRef mode = n.text("mode", "nearest"),
            coordinates =
                n.text("coordinate_transformation_mode", isEarly ? "asymmetric" : "half_pixel");
  Interpolation kind = mode == "nearest" ? Interpolation::Nearest
                       : mode == "cubic" ? Interpolation::Cubic
                                         : Interpolation::Linear;
  if (n.integer("antialias", 0) ||
      (n.integer("exclude_outside", 0) && kind == Interpolation::Cubic))
    fail("antialias and exclude_outside are not supported");
  auto stretches = stretchesOf(n, isEarly ? 1 : 2);
  // Convs around it have their channels last.
  bool movesChannels = stretches.size() > 2 && stretches[1].first == 1;
  Value x = kind == Interpolation::Nearest ? n.value() : n.operand().real();
  if (movesChannels) {
    x = n.g.moveAxis(x, 1, -1);
    std::rotate(stretches.begin() + 1, stretches.begin() + 2, stretches.end());
  }
  for (int64_t axis = rankOf(x); axis-- > 0;) {
    auto [scale, count] = stretches[axis];
    auto input = static_cast<double>(extentOf(x, axis));
    x = scale == 1
            ? x
            : resizeAxis(
                  n.g, x, axis, count, kind,
                  [&](int64_t i) {
                    double source = sourceOf(coordinates, static_cast<double>(i), scale, input,
                                             static_cast<double>(count));
                    return kind == Interpolation::Nearest
                               ? nearest(n.text("nearest_mode", isEarly ? "floor" : ""), source)
                               : source;
                  },
                  n.real("cubic_coeff_a", -0.75));
  }
  return convert(n.g, movesChannels ? n.g.moveAxis(x, -1, 1) : x, dtypeOf(n.value()));
}

Value gridSample(const Node &n) {
  StringRef mode = n.text("mode", "linear"), border = n.text("padding_mode", "zeros");
  if (mode.contains("cubic") || border == "reflection")
    fail("it may be linear or nearest, with zeros or the border outside");
  return sampleGrid(n.g, n.value(), n.value(1),
                    mode == "nearest" ? Interpolation::Nearest : Interpolation::Linear,
                    border == "border", n.integer("align_corners", 0));
}

} // namespace

void addWindowOperators(Table &table) {
  table.family = Family::Windows;
  table.add({"MaxPool"}, onImage(maxPool));
  table.add({"com.microsoft.NhwcMaxPool"}, [](const Node &n) { return maxPool(n, n.value()); });
  table.add({"AveragePool"}, onImage([](const Node &n, Value x) {
              return poolingOf(n, x).average(n.g, x, n.integer("count_include_pad", 0));
            }));
  table.add({"GlobalAveragePool"}, globalPool(Reduction::Sum));
  table.add({"GlobalMaxPool"}, globalPool(Reduction::Max));
  table.add({"Resize", "Upsample"}, resize);
  table.add({"GridSample"}, gridSample);
  table.add({"DepthToSpace"}, onImage([](const Node &n, Value x) {
              return depthToSpace(n.g, x, n.integer("blocksize"), n.text("mode") == "CRD");
            }));
  table.add({"SpaceToDepth"}, onImage([](const Node &n, Value x) {
              return spaceToDepth(n.g, x, n.integer("blocksize"), n.text("mode") == "CRD");
            }));
}

} // namespace qc::onnx
