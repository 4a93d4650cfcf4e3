#include "codegen/kernels/ConvSchedule.h"

namespace qc::codegen {
namespace {

/// Calls `body(size, times)` for the whole tiles of an extent, and for the rest.
void forTileSizes(int64_t extent, int64_t tile, llvm::function_ref<void(double, double)> body) {
  int64_t whole = extent / tile, rest = extent % tile;
  body(static_cast<double>(tile), static_cast<double>(whole));
  if (rest != 0)
    body(static_cast<double>(rest), 1);
}

class CostModel {
public:
  CostModel(const Target &target, const DotTile &dot, const ConvShape &shape,
            const ConvInput &input)
      : target(target), dot(dot), shape(shape), input(input),
        filterBytes(std::ssize(input.filterOrder()) * (facts(dot.weightType).isFloat() ? 4 : 1)),
        vectors(llvm::divideCeilSigned(shape.filtersPerBlock(), target.lanes)) {}

  ConvSchedule best() const {
    ConvSchedule best{1, 1, 1, 1};
    double least = cycles(best);
    for (int64_t n = 1; n <= vectors && fits(1, n); ++n)
      for (int64_t w = 1; w <= shape.columns.output() && fits(w, n); ++w)
        for (int64_t h = 1; h <= shape.rows.output() && fits(h * w, n); ++h)
          if (double estimate = cycles({h, w, n, 0}); estimate < least) {
            best = {h, w, n, 0};
            least = estimate;
          }
    best.bandRows = bandRows(best.rows);
    return best;
  }

private:
  /// A single pixel takes its weights straight from memory; more keep them in registers.
  bool fits(int64_t pixels, int64_t n) const {
    constexpr int64_t widest = 8;
    int64_t operands = (pixels > 1 ? n : 1) + 1 + dot.temporaries;
    int64_t sumLimit = shape.isDepthwise ? target.vectorRegisters / 4 + 2 : target.vectorRegisters;
    return n <= widest && pixels * n + operands <= target.vectorRegisters && pixels * n <= sumLimit;
  }

  double tileCycles(double pixels, double n) const {
    constexpr double overhead = 10, perOperandLoad = 0.1, perNarrow = 2;
    auto dots =
        static_cast<double>(std::ssize(input.filterOrder())) / static_cast<double>(dot.depth);
    double loads = n + (shape.isDepthwise ? pixels * n : pixels);
    bool weightsStayNear = n * static_cast<double>(filterBytes * target.lanes) <=
                           static_cast<double>(target.nearBytes);
    double step = std::max({pixels * n * dot.cycles, loads * target.loadCycles, dot.latency,
                            weightsStayNear ? 0 : n * target.farLoadCycles});
    // Pixels narrow together only if the tile holds all their channels.
    auto group = static_cast<double>(target.narrowGroup);
    bool contiguous = n * static_cast<double>(target.lanes) == static_cast<double>(shape.filters);
    double narrows = contiguous ? std::ceil(pixels * n / group) : pixels * std::ceil(n / group);
    return dots * (step + loads * perOperandLoad) + narrows * perNarrow + overhead;
  }

  double cycles(const ConvSchedule &schedule) const {
    // Each size of tile is more code to compile and to fetch.
    constexpr double perTileSize = 1.01, perSumInCode = 4;
    double total = 0, sumsInCode = 0, factor = 1;
    forTileSizes(shape.rows.output(), schedule.rows, [&](double h, double rowTimes) {
      forTileSizes(shape.columns.output(), schedule.columns, [&](double w, double columnTimes) {
        forTileSizes(vectors, schedule.vectors, [&](double n, double vectorTimes) {
          total += rowTimes * columnTimes * vectorTimes * tileCycles(h * w, n);
          sumsInCode += h * w * n;
          factor *= perTileSize;
        });
      });
    });
    // Of equal tiles, the wider needs the smaller band.
    return total * factor + sumsInCode * perSumInCode + static_cast<double>(schedule.rows);
  }

  /// Every band reads all the weights, so large weights call for bands that outgrow the near
  /// memory.
  int64_t bandRows(int64_t tileRows) const {
    int64_t budget = std::clamp(filterBytes * shape.filters, target.nearBytes, target.farBytes);
    int64_t rows = tileRows, all = shape.rows.output();
    while (rows < all && input.bandBytes(rows + tileRows) <= budget)
      rows += tileRows;
    return std::min(rows, all);
  }

  const Target &target;
  const DotTile &dot;
  const ConvShape &shape;
  const ConvInput &input;
  int64_t filterBytes;
  int64_t vectors;
};

} // namespace

ConvSchedule scheduleConv(const Target &target, const DotTile &dot, const ConvShape &shape,
                          const ConvInput &input) {
  return CostModel(target, dot, shape, input).best();
}

} // namespace qc::codegen
