// Pools and resizing.

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/compose/Pooling.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::tflite {
namespace {

auto pool(Value (*build)(const Node &, const Pooling &)) {
  return [=](const Node &n) {
    const auto &options = n.options<PoolOptions>();
    Pooling pooling{{options.height(), options.width()},
                    {{options.stride_h(), options.stride_w()}, {1, 1}, Shape(4, 0)}};
    if (options.padding() == Padding::SAME)
      pooling.sliding.padding = samePadding(n.value(), pooling.sizes, pooling.sliding);
    return n.activate(build(n, pooling), options.activation());
  };
}

Value average(const Node &n, const Pooling &pooling) {
  if (n.input().isFloat())
    return pooling.average(n.g, n.value(), /*countsPadding=*/false);
  return averageOfCodes(n.g, pooling.reduce(n.g, Reduction::Sum, n.value()),
                        n.codes(n.options<PoolOptions>().activation()));
}

/// One axis of a resize.
struct Stretch {
  Stretch(const Node &n, int64_t axis, bool alignsCorners, bool hasHalfPixels)
      : axis(axis), alignsCorners(alignsCorners), hasHalfPixels(hasHalfPixels) {
    Shape sizes = n.integers(1, "size");
    checkShape(sizes);
    if (sizes.size() != 2 || rankOf(n.value()) != 4)
      fail("it needs an image and two sizes");
    count = sizes[axis - 1];
    from = extentOf(n.value(), axis) - (alignsCorners && count > 1);
    to = count - (alignsCorners && count > 1);
  }

  float step() const { return static_cast<float>(from) / static_cast<float>(to); }

  int64_t axis;
  bool alignsCorners;
  bool hasHalfPixels;
  int64_t count;
  int64_t from;
  int64_t to;
};

Value resizeNearest(const Node &n) {
  Value x = n.value();
  for (int64_t axis : {2, 1}) {
    Stretch along(n, axis, n.option(&NearestOptions::aligns_corners),
                  n.option(&NearestOptions::has_half_pixels));
    x = resizeAxis(n.g, x, axis, along.count, Interpolation::Nearest, [&](int64_t i) {
      float source = (static_cast<float>(i) + (along.hasHalfPixels ? 0.5F : 0)) * along.step();
      return along.alignsCorners ? std::round(source) : std::floor(source);
    });
  }
  return x;
}

/// Positions have 10 fraction bits, and nothing is rounded until both axes are done.
Expr stretchCodes(GraphBuilder &g, Value x, const Stretch &along) {
  int64_t step = (1024 * along.from + along.to / 2) / along.to, last = extentOf(x, along.axis) - 1;
  auto source = [&](int64_t i) { return i * step + (along.hasHalfPixels ? step / 2 - 512 : 0); };
  // Each output has a lower and an upper tap.
  Shape shape = {along.count, 2};
  checkShape(shape);
  auto position = [&](int64_t i) {
    return std::clamp<int64_t>((source(i / 2) + i % 2 * 1023) / 1024, 0, last);
  };
  Tensor weights = Tensor::generate(DType::I32, shape, [&](int64_t i) {
    int64_t share = std::clamp<int64_t>(source(i / 2) - 1024 * position(i - i % 2), 0, 1024);
    return static_cast<double>(i % 2 == 0 ? 1024 - share : share);
  });
  return {g, resample(g, x, along.axis,
                      Tensor::generate(DType::I32, shape,
                                       [&](int64_t i) { return static_cast<double>(position(i)); }),
                      weights)};
}

Value resizeBilinear(const Node &n) {
  auto along = [&](int64_t axis) {
    return Stretch(n, axis, n.option(&BilinearOptions::aligns_corners),
                   n.option(&BilinearOptions::has_half_pixels));
  };
  DType type = n.input().type();
  if (type == DType::I8) {
    Expr x = stretchCodes(n.g, stretchCodes(n.g, n.value(), along(2)), along(1));
    return saturate((x + (x < 0).choose((1 << 19) - 1, x.like(1 << 19))) >> 20, type);
  }
  if (type == DType::I16) {
    // The result has 36 bits, so its last 10 are kept apart.
    Expr rows = stretchCodes(n.g, n.value(), along(2)),
         low = stretchCodes(n.g, rows & 1023, along(1)),
         x = stretchCodes(n.g, rows >> 10, along(1)) + (low >> 10);
    return saturate((x + (x < 0).choose((low & 1023).clamped(0, 1) + 511, 512)) >> 10, type);
  }
  Value x = Expr(n.g, n.value()).real();
  for (const Stretch &stretch : {along(2), along(1)}) {
    float half = stretch.hasHalfPixels ? 0.5F : 0;
    x = resizeAxis(n.g, x, stretch.axis, stretch.count, Interpolation::Linear, [&](int64_t i) {
      return (static_cast<float>(i) + half) * stretch.step() - half;
    });
  }
  if (n.input().isFloat())
    return x;
  Codes codes = Codes::allOf(type);
  return n.g.quantize(x, type, factor(1), noZeroPoint(), Rounding::Away, codes.min, codes.max);
}

/// The spatial axes that a block shape covers, and the padding or the crops for all axes.
struct Blocking {
  explicit Blocking(const Node &n)
      : blocks(n.integers(1, "block shape")), amounts(n.integers(2, "amounts")) {
    checkShape(blocks);
    if (std::ssize(blocks) + 2 != rankOf(n.value()) || amounts.size() != 2 * blocks.size())
      fail("its blocks do not suit {}", describe(n.value()));
    amounts.insert(amounts.begin(), 2, 0);
    amounts.append(2, 0);
  }

  Shape blocks;
  Shape amounts;
};

Value spaceToBatch(const Node &n) {
  auto [blocks, amounts] = Blocking(n);
  Value x = pad(n.g, n.value(), amounts, Border::Constant,
                n.input().isQuantized() ? n.output().zeroPoint() : 0);
  Shape parts = {extentOf(x, 0)}, whole = {extentOf(x, 0) * elementCount(blocks)}, inner,
        outer = {0};
  for (int64_t block : blocks) {
    whole.push_back(extentOf(x, std::ssize(whole)) / block);
    outer.push_back(std::ssize(parts));
    inner.push_back(std::ssize(parts) + 1);
    parts.append({whole.back(), block});
  }
  outer.push_back(std::ssize(parts));
  parts.push_back(whole.emplace_back(extentOf(x, -1)));
  inner.append(outer);
  return n.g.reshape(n.g.transpose(n.g.reshape(x, parts), inner), whole);
}

Value batchToSpace(const Node &n) {
  auto [blocks, crops] = Blocking(n);
  Value x = n.value();
  int64_t axes = std::ssize(blocks);
  Shape parts = blocks, whole = {extentOf(x, 0) / elementCount(blocks)}, order = {axes};
  parts.push_back(whole[0]);
  llvm::append_range(parts, shapeOf(x).drop_front());
  for (int64_t i = 0; i < axes; ++i) {
    whole.push_back(extentOf(x, 1 + i) * blocks[i]);
    order.append({axes + 1 + i, i});
  }
  whole.push_back(extentOf(x, -1));
  order.push_back(2 * axes + 1);
  x = n.g.reshape(n.g.transpose(n.g.reshape(x, parts), order), whole);
  return pad(n.g, x, llvm::map_to_vector(crops, std::negate<>()), Border::Constant);
}

} // namespace

void addWindowOperators(Table &table) {
  table.family = Family::Windows;
  table.add({"MAX_POOL_2D"}, pool([](const Node &n, const Pooling &pooling) {
              return pooling.reduce(n.g, Reduction::Max, n.value());
            }));
  table.add({"AVERAGE_POOL_2D"}, pool(average));
  table.add({"L2_POOL_2D"}, pool([](const Node &n, const Pooling &pooling) {
              return n.fromReal(
                  sqrt({n.g, pooling.average(n.g, square(n.real()), /*countsPadding=*/false)}));
            }));
  table.add({"RESIZE_NEAREST_NEIGHBOR"}, resizeNearest);
  table.add({"RESIZE_BILINEAR"}, resizeBilinear);
  table.add({"SPACE_TO_BATCH_ND"}, spaceToBatch);
  table.add({"BATCH_TO_SPACE_ND"}, batchToSpace);
  table.add({"SPACE_TO_DEPTH"}, [](const Node &n) {
    return spaceToDepth(n.g, n.value(), n.option(&SpaceToDepthOptions::block),
                        /*isInnermost=*/false);
  });
  table.add({"DEPTH_TO_SPACE"}, [](const Node &n) {
    return depthToSpace(n.g, n.value(), n.option(&DepthToSpaceOptions::block),
                        /*isInnermost=*/false);
  });
}

} // namespace qc::tflite
