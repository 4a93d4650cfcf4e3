#include "codegen/kernels/ConvSchedule.h"

namespace qc::codegen {
namespace {

/// Calls `body(size, times)` for the whole tiles of an extent, and for the rest.
void forTileSizes(int64_t extent, int64_t tile, llvm::function_ref<void(double, double)> body) {
  int64_t whole = extent / tile;
  if (whole > 0)
    body(real(tile), real(whole));
  if (extent % tile != 0)
    body(real(extent % tile), 1);
}

/// How much longer than its even part the busiest share of the tiles takes.
double imbalance(int64_t extent, int64_t tile, int64_t shares) {
  int64_t most = llvm::divideCeilSigned(llvm::divideCeilSigned(extent, tile), shares) * tile;
  return real(std::min(most, extent) * shares) / real(extent);
}

class CostModel {
public:
  CostModel(const Target &target, const ConvLayout &layout, bool isSized)
      : target(target), layout(layout), dot(layout.dot), shape(layout.shape),
        filterBytes(std::ssize(layout.filterOrder) * layout.weightBytes),
        vectors(llvm::divideCeilSigned(shape.filtersPerBlock(), target.lanes)) {
    // Activations that cross between cores cost several times as much as weights that both read.
    constexpr int64_t crossing = 8;
    int64_t pixels = shape.rows.output() * shape.columns.output();
    if (shape.images == 1 && shape.groups == 1 && vectors >= target.threads &&
        (isSized || filterBytes * shape.filters >
                        crossing * (shape.rows.input * shape.inputRow() + pixels * shape.filters)))
      filterShares = target.threads;
    else if (shape.images == 1)
      rowShares = target.threads;
  }

  ConvSchedule best() const {
    ConvSchedule best{.vectors = dot.vectorsPerLoad};
    double least = score(best);
    int64_t mostRows =
        shape.isStreamed ? 1 : llvm::divideCeilSigned(shape.rows.output(), rowShares);
    for (int64_t n = dot.vectorsPerLoad; n < vectors + dot.vectorsPerLoad && fits(1, n);
         n += dot.vectorsPerLoad)
      for (int64_t w = 1; w <= layout.bandColumns && fits(w, n); ++w)
        for (int64_t h = 1; h <= mostRows && fits(h * w, n); ++h)
          if (double candidate = score({h, w, n}); candidate < least) {
            best = {h, w, n};
            least = candidate;
          }
    best.bandRows = shape.isStreamed ? 1 : bandRows(best.rows);
    best.filterShares = filterShares;
    addStaging(best);
    return best;
  }

private:
  /// A single pixel takes its weights straight from memory; more keep them in registers.
  bool fits(int64_t pixels, int64_t n) const {
    pixels = std::max<int64_t>(pixels, layout.sumsZeroPoint() ? 2 : 1);
    if (dot.kind == DotTile::Kind::Pairs)
      return (pixels + pixels % 2) * n <= std::min(dot.mostSums, dot.registers - 2 * n);
    // A superscalar core also keeps the scaled total of each sum in a register.
    int64_t totals = layout.spans > 1 && target.isSuperscalar ? pixels * n : 0;
    return n <= dot.mostVectors && pixels * n <= dot.mostSums &&
           pixels * n + totals + (pixels > 1 ? n : dot.vectorsPerLoad) <= dot.registers;
  }

  /// Inputs loaded for each dot of the window. Side by side, depthwise windows share most of
  /// theirs.
  double inputLoads(double h, double w, double n) const {
    if (!shape.isDepthwise)
      return h * w;
    if (target.isSuperscalar)
      return h * w * n;
    double taps = real(shape.columns.size);
    return h * n * std::min(w, ((w - 1) * real(shape.columns.stride) + taps) / taps);
  }

  double tileCycles(double h, double w, double n) const {
    constexpr double overhead = 10;
    double perNarrow = target.narrowCycles;
    double pixels = h * w, alone = dot.kind == DotTile::Kind::Pairs ? std::fmod(pixels, 2) : 0,
           arithmetic = (pixels + alone) * n * dot.cycles;
    double loads = n * dot.weightCycles + inputLoads(h, w, n) * dot.inputCycles,
           step = arithmetic + loads;
    if (target.isSuperscalar) {
      bool weightsStayNear = n * real(filterBytes * target.lanes) <= real(target.nearBytes);
      step = dot.overlapped(std::max(arithmetic, weightsStayNear ? 0 : n * target.farLoadCycles),
                            loads);
    }
    // Pixels narrow together only if the tile holds all their channels.
    double group = real(target.narrowGroup);
    bool contiguous = n * real(target.lanes) == real(shape.filters);
    double narrows = contiguous ? std::ceil(pixels * n / group) : pixels * std::ceil(n / group);
    double dots = real(layout.dotsPerFilter()),
           runs = dots / real(layout.windows().loops.back().count);
    double scaling = real(layout.spans) * pixels * n * 2 * target.floatDot.cycles;
    return dots * step + runs * dot.runCycles + scaling + narrows * perNarrow + overhead;
  }

  /// Calls `body(cycles, sums)` for each size of tile that the schedule needs.
  void forTiles(const ConvSchedule &schedule, llvm::function_ref<void(double, double)> body) const {
    forTileSizes(shape.rows.output(), schedule.rows, [&](double h, double rowTimes) {
      forTileSizes(layout.bandColumns, schedule.columns, [&](double w, double columnTimes) {
        forTileSizes(vectors, schedule.vectors, [&](double n, double vectorTimes) {
          body(rowTimes * columnTimes * vectorTimes * tileCycles(h, w, n), h * w * n);
        });
      });
    });
  }

  double score(const ConvSchedule &schedule) const {
    // Each size of tile is more code to compile and to fetch.
    double total = 0, sumsInCode = 0, factor = 1;
    forTiles(schedule, [&](double cycles, double sums) {
      total += cycles;
      sumsInCode += sums;
      factor *= 1 + target.tileSizePenalty;
    });
    factor *= imbalance(vectors, schedule.vectors, filterShares) *
              imbalance(shape.rows.output(), schedule.rows, rowShares);
    // Of equal tiles, the wider needs the smaller band.
    constexpr double perSumInCode = 4;
    return total * factor + sumsInCode * perSumInCode + real(schedule.rows);
  }

  /// Every band reads all the weights, so large weights call for bands that outgrow the near
  /// memory.
  int64_t bandRows(int64_t tileRows) const {
    int64_t budget = std::clamp(filterBytes * shape.filters, target.nearBytes, target.farBytes);
    int64_t inputRowBytes =
        layout.lines == ConvLayout::Lines::InPlace ? shape.rows.stride * shape.inputRow() : 0;
    int64_t rows = tileRows, all = shape.rows.output();
    while (rows < all &&
           layout.bandBytes(rows + tileRows) + (rows + tileRows) * inputRowBytes <= budget)
      rows += tileRows;
    return std::min(rows, all);
  }

  void addStaging(ConvSchedule &schedule) const {
    constexpr double perBand = 40, perWidenedWeight = 1.6;
    int64_t blocks = shape.filters / shape.filtersPerBlock(),
            weightBytes = filterBytes * shape.filters;
    forTiles(schedule, [&](double cycles, double) { schedule.cycles += cycles * real(blocks); });
    schedule.scratchBytes = layout.bandBytes(schedule.bandRows);
    double eachBand = perBand + real(schedule.scratchBytes) * target.stageCycles;
    if (dot.widensWeights) {
      eachBand += real(weightBytes) * perWidenedWeight;
      schedule.scratchBytes += 2 * filterBytes * schedule.vectors * target.lanes;
    }
    if (layout.hasNibbles) {
      eachBand += real(weightBytes) / real(target.lanes);
      schedule.scratchBytes += filterBytes * schedule.vectors * target.lanes;
    }
    if (weightBytes > target.nearBytes)
      eachBand += real(weightBytes) / real(4 * target.lanes) * target.farLoadCycles / 2;
    schedule.cycles +=
        eachBand * real(llvm::divideCeilSigned(shape.rows.output(), schedule.bandRows));
    schedule.cycles *= real(shape.images * shape.columns.output()) / real(layout.bandColumns);
  }

  const Target &target;
  const ConvLayout &layout;
  const DotTile &dot;
  const ConvShape &shape;
  int64_t filterBytes;
  int64_t vectors;
  int64_t filterShares = 1;
  int64_t rowShares = 1;
};

} // namespace

ConvSchedule scheduleConv(const Target &target, const ConvLayout &layout, bool isSized) {
  return CostModel(target, layout, isSized).best();
}

} // namespace qc::codegen
