// Depthwise, grouped and float convs. An invocation sums one vector of filters for a few pixels,
// straight from the input, and its neighbours take the next filters.

#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/gpu/Kernels.h"

#include <fmt/format.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen::gpu {
namespace {

class DirectConv {
public:
  DirectConv(KernelBuilder &b, LayerOp layer, ConvOp op)
      : b(b), layer(layer), op(op), window(op.getWindow()), epilogue(b, layer, {rankOf(op) - 1, 1}),
        lanes(b.target().lanes), filters(shapeOf(op).back()),
        block(op.isDepthwise() ? filters : filters / op.getGroups()),
        paddedBlock(llvm::divideCeilSigned(block, lanes) * lanes),
        paddedFilters(filters / block * paddedBlock), depth(shapeOf(op.getWeights()).back()),
        input(b.input(op.getInput())),
        weights(b.constant(filtersLast(constantOf(op.getWeights())), "weights")) {
    if (op.getScales())
      scales = b.constant(filtersLast(constantOf(op.getScales())), "weight_scales");
  }

  std::string build() {
    // Pixels share their weights, as long as enough invocations are left to fill a GPU.
    constexpr int64_t enoughInvocations = 16 << 10, mostPixels = 4;
    int64_t pixels = sizeOf(op) / filters, vectors = paddedFilters / lanes;
    int64_t together =
        std::clamp<int64_t>(std::min(pixels * vectors / enoughInvocations, pixels), 1, mostPixels);
    Count count = b.liveTiles(layer, pixels, filters, together);
    count.factor *= vectors;
    b.forInvocations("item", count, [&](Index item) {
      Index first = item / vectors * together, vector = item % vectors,
            group = vectors * lanes == paddedBlock ? 0 : vector / (paddedBlock / lanes);
      b.inTile(vector % (paddedBlock / lanes), block, lanes, [&](Index filter, int64_t width) {
        SmallVector<Index> own;
        for (int64_t i = 0; i < together; ++i)
          own.push_back(min(first + i, pixels - 1));
        Values sums = sum(own, op.isDepthwise() ? filter : group * depth, vector * lanes, width);
        for (int64_t i = 0; i < together; ++i)
          b.when(b.compare(arith::CmpIPredicate::slt, first + i, pixels), [&] {
            epilogue.emit({own[i], group * block + filter}, {Piece{{0, 0}, width, sums[i]}});
          });
      });
    });
    return fmt::format("direct {}x{}", together, lanes);
  }

private:
  /// From `[filter, term]` to `[term, filter]`, with each block of filters in whole vectors.
  Tensor filtersLast(const Tensor &values) const {
    int64_t terms = values.size() / filters;
    return Tensor::generate(values.type(), {terms, paddedFilters}, [&](int64_t i) {
      int64_t group = i % paddedFilters / paddedBlock, filter = i % paddedBlock;
      return filter < block ? values[(group * block + filter) * terms + i / paddedFilters] : 0;
    });
  }

  Values sum(ArrayRef<Index> pixels, Index channel, Index filter, int64_t width) {
    Values zeros(pixels.size(), b.splat(input.type(), 0));
    auto addTerms = [&](Index row, Index column, Index begin, Index end, const Values &sums) {
      auto taps = llvm::map_to_vector(
          pixels, [&](Index pixel) { return Tap(b, window, pixel, row, column); });
      return b.loop("k", begin, end, 1, sums, [&](Index k, Values sums) {
        Value weight =
            b.load(weights + (((row * window.columns().size + column) * depth + k) * paddedFilters +
                              filter),
                   lanes);
        if (isFloat(zeros[0]) && !isFloat(weight))
          weight = b.toFloat(weight);
        for (auto [tap, sum] : llvm::zip_equal(taps, sums)) {
          Pointer from = input + (tap.pixel * window.channels + channel + k);
          Value x = op.isDepthwise() ? b.load(from, width) : b.broadcast(from);
          x = isFloat(x) ? x : b.sub(x, b.integer(op.getInputZeroPoint()));
          sum = b.add(sum, b.mul(tap.valueOr(b, x, zeros[0]), weight));
        }
        return sums;
      });
    };
    if (scales)
      return b.loop("span", 0, op.getSpans(), 1, zeros, [&](Index span, Values totals) {
        int64_t length = depth / op.getSpans();
        Value scale = b.load(scales + (span * paddedFilters + filter), lanes);
        for (auto [total, sum] :
             llvm::zip_equal(totals, addTerms(0, 0, span * length, (span + 1) * length, zeros)))
          total = b.add(total, b.mul(sum, scale));
        return totals;
      });
    return b.loop("i", 0, window.rows().size, 1, zeros, [&](Index row, const Values &sums) {
      return b.loop("j", 0, window.columns().size, 1, sums, [&](Index column, const Values &sums) {
        return addTerms(row, column, 0, depth, sums);
      });
    });
  }

  KernelBuilder &b;
  LayerOp layer;
  ConvOp op;
  Window window;
  Epilogue epilogue;
  int64_t lanes;
  int64_t filters;
  /// The filters that can share a vector: a group's, or all of a depthwise conv's.
  int64_t block;
  int64_t paddedBlock;
  int64_t paddedFilters;
  int64_t depth;
  Pointer input;
  Pointer weights;
  Pointer scales;
};

} // namespace

Tap::Tap(KernelBuilder &b, const Window &window, Index outputPixel, Index row, Index column)
    : pixel(outputPixel) {
  WindowAxis rows = window.rows(), columns = window.columns();
  if (rows.isPointwise() && columns.isPointwise())
    return;
  SmallVector<Index> at =
      delinearize(outputPixel, Shape{elementCount(window.batch), rows.output(), columns.output()});
  Index y = at[1] * rows.stride + row * rows.dilation - rows.before,
        x = at[2] * columns.stride + column * columns.dilation - columns.before;
  pixel = (at[0] * rows.input + y) * columns.input + x;
  if (!rows.isPadded() && !columns.isPadded())
    return;
  isInside = b.compare(arith::CmpIPredicate::sge,
                       min(min(y, rows.input - 1 - y), min(x, columns.input - 1 - x)), 0);
  Value inside = pixel.materialize(b);
  pixel = Index(b, b.choose(isInside, inside, Index(0).materialize(b)));
}

std::string buildDirectConv(KernelBuilder &b, LayerOp layer, ConvOp op) {
  return DirectConv(b, layer, op).build();
}

} // namespace qc::codegen::gpu
