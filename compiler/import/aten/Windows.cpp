// Pools and resizing.

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Pooling.h"
#include "compiler/import/compose/Products.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

auto maxPool(int64_t axes) {
  return [=](const Node &n) {
    return channelsFirst(
        n.g, poolingOf(n, axes).reduce(n.g, Reduction::Max, channelsLast(n.g, n.self(), axes)),
        axes);
  };
}

auto averagePool(int64_t axes) {
  return [=](const Node &n) {
    return channelsFirst(n.g, averageOf(n, channelsLast(n.g, n.self(), axes), axes), axes);
  };
}

auto adaptive(Reduction kind, int64_t axes) {
  return [=](const Node &n) {
    Value x = channelsLast(n.g, n.self(), axes);
    return channelsFirst(n.g, adaptivePool(n.g, kind, x, n.perAxis("output_size", axes, {})), axes);
  };
}

/// PyTorch works out positions in float.
auto upsample(Interpolation kind, int64_t axes, bool isExact = false) {
  return [=](const Node &n) {
    Value x = channelsLast(n.g, n.self(), axes);
    for (int64_t i = 0; i < axes; ++i) {
      int64_t axis = i - axes - 1, input = extentOf(x, axis);
      double factor = n.has("scale_factors") ? n.constant("scale_factors").reshaped({axes})[i]
                                             : n.number(axes == 1       ? "scales"
                                                        : i + 1 == axes ? "scales_w"
                                                                        : "scales_h",
                                                        0);
      int64_t output =
          n.has("output_size")
              ? n.perAxis("output_size", axes, {})[i]
              : static_cast<int64_t>(std::clamp(static_cast<double>(input) * factor, 0.0, 0x1p31));
      bool alignsCorners = n.integer("align_corners", 0);
      auto from = static_cast<float>(input - alignsCorners),
           to = static_cast<float>(output - alignsCorners);
      float step = factor > 0 && !alignsCorners ? static_cast<float>(1 / factor)
                   : to > 0                     ? from / to
                                                : 0;
      x = resizeAxis(n.g, x, axis, output, kind, [&](int64_t position) -> double {
        auto at = static_cast<float>(position);
        if (kind == Interpolation::Nearest)
          return std::floor((at + (isExact ? 0.5F : 0)) * step);
        return alignsCorners ? at * step : (at + 0.5F) * step - 0.5F;
      });
    }
    return channelsFirst(n.g, x, axes);
  };
}

Value gridSampler(const Node &n) {
  if (n.integer("interpolation_mode") > 1 || n.integer("padding_mode") > 1)
    fail("it may be bilinear or nearest, with zeros or the border outside");
  return sampleGrid(n.g, n.self(), n.tensor("grid"),
                    n.integer("interpolation_mode") ? Interpolation::Nearest
                                                    : Interpolation::Linear,
                    n.integer("padding_mode"), n.integer("align_corners"));
}

/// For each tap and window of im2col, its pixel; or the number of pixels, where it meets padding.
Value pixelsOfColumns(const Node &n, llvm::ArrayRef<int64_t> image) {
  Shape sizes = n.perAxis("kernel_size", 2, {});
  Window window = windowOver({image[0], image[1], 1}, sizes, n.sliding(sizes));
  const WindowAxis &down = window.axes[0], &across = window.axes[1];
  Shape shape = {down.size * across.size, down.output() * across.output()};
  checkShape(shape);
  return n.g.constant(Tensor::generate(DType::I32, shape, [&](int64_t i) {
    int64_t tap = i / shape[1], place = i % shape[1],
            row = place / across.output() * down.stride + tap / across.size * down.dilation -
                  down.before,
            column = place % across.output() * across.stride + tap % across.size * across.dilation -
                     across.before;
    bool isInside = row >= 0 && row < image[0] && column >= 0 && column < image[1];
    return static_cast<double>(isInside ? row * image[1] + column : image[0] * image[1]);
  }));
}

Value imageToColumns(const Node &n) {
  Value x = n.self();
  int64_t area = extentOf(x, -2) * extentOf(x, -1);
  Value pixels = pixelsOfColumns(n, shapeOf(x).take_back(2)),
        planes = n.g.pad(n.g.reshape(x, {sizeOf(x) / area, area}), {0, 0, 0, 1}, 0);
  Shape shape(shapeOf(x).drop_back());
  shape.back() = extentOf(pixels, 1);
  shape.end()[-2] = extentOf(x, -3) * extentOf(pixels, 0);
  return n.g.reshape(gather(n.g, planes, 1, pixels), shape);
}

/// Each tap reaches a pixel from one window at most, so it is a gather.
Value columnsToImage(const Node &n) {
  Shape image = n.perAxis("output_size", 2, {});
  checkShape(image);
  Tensor pixels = constantOf(pixelsOfColumns(n, image));
  int64_t taps = pixels.shape()[0], area = elementCount(image);
  checkShape({taps, area});
  Tensor sources = Tensor::generate(DType::I32, {taps, area},
                                    [&](int64_t) { return static_cast<double>(pixels.size()); });
  for (int64_t i : llvm::seq(pixels.size()))
    if (auto pixel = static_cast<int64_t>(pixels[i]); pixel < area)
      sources.set(i / pixels.shape()[1] * area + pixel, static_cast<double>(i));
  Value planes = n.g.pad(n.g.reshape(n.self(), completed({-1, pixels.size()}, sizeOf(n.self()))),
                         {0, 0, 0, 1}, 0);
  Shape shape(shapeOf(n.self()).drop_back(2));
  shape.append({extentOf(n.self(), -2) / taps, image[0], image[1]});
  return n.g.reshape(n.g.reduce(Reduction::Sum, gather(n.g, planes, 1, n.g.constant(sources)), 1),
                     shape);
}

auto shuffle(Value (*move)(GraphBuilder &, Value, int64_t, bool), llvm::StringRef factor) {
  return [=](const Node &n) {
    return channelsFirst(
        n.g, move(n.g, channelsLast(n.g, n.self(), 2), n.integer(factor), /*isInnermost=*/true), 2);
  };
}

} // namespace

Pooling poolingOf(const Node &n, int64_t axes) {
  Shape sizes = n.perAxis("kernel_size", axes, {});
  return {sizes, n.sliding(sizes, sizes), n.integer("ceil_mode", 0) != 0};
}

Value averageOf(const Node &n, Value x, int64_t axes) {
  Pooling pooling = poolingOf(n, axes);
  if (!n.has("divisor_override"))
    return pooling.average(n.g, x, n.integer("count_include_pad", 1));
  Value sums = pooling.reduce(n.g, Reduction::Sum, x);
  return n.g.div(sums, n.tensor("divisor_override"));
}

void addWindowOperators(Table &table) {
  table.family = Family::Windows;
  for (int64_t axes : {1, 2, 3}) {
    auto named = [&](llvm::StringRef form) { return fmt::format(fmt::runtime(form.str()), axes); };
    table.add({named("aten.max_pool{}d"), named("aten.max_pool{}d_with_indices")}, maxPool(axes));
    table.add({named("aten.avg_pool{}d")}, averagePool(axes));
    table.add({named("aten.adaptive_avg_pool{}d"), named("aten._adaptive_avg_pool{}d")},
              adaptive(Reduction::Sum, axes));
    table.add({named("aten.adaptive_max_pool{}d")}, adaptive(Reduction::Max, axes));
  }
  for (int64_t axes : {1, 2}) {
    table.add({fmt::format("aten.upsample_nearest{}d", axes)},
              upsample(Interpolation::Nearest, axes));
    table.add({fmt::format("aten._upsample_nearest_exact{}d", axes)},
              upsample(Interpolation::Nearest, axes, /*isExact=*/true));
  }
  table.add({"aten.upsample_linear1d"}, upsample(Interpolation::Linear, 1));
  table.add({"aten.upsample_bilinear2d"}, upsample(Interpolation::Linear, 2));
  table.add({"aten.upsample_bicubic2d"}, upsample(Interpolation::Cubic, 2));
  table.add({"aten.grid_sampler", "aten.grid_sampler_2d"}, gridSampler);
  table.add({"aten.im2col"}, imageToColumns);
  table.add({"aten.col2im"}, columnsToImage);
  table.add({"aten.pixel_shuffle"}, shuffle(depthToSpace, "upscale_factor"));
  table.add({"aten.pixel_unshuffle"}, shuffle(spaceToDepth, "downscale_factor"));
  table.add({"cadence.quantized_max_pool2d_nchw"}, maxPool(2));
  table.add({"cadence.quantized_max_pool2d_nhwc"},
            [](const Node &n) { return poolingOf(n, 2).reduce(n.g, Reduction::Max, n.self()); });
}

} // namespace qc::aten
