// Winograd's F(2x2, 3x3) and F(4x4, 3x3), in integers and exact. Transformed inputs and weights
// have 16 bits. Their sums may wrap, since the output transform is linear and its result fits.
//
// A lane holds two channels, as `low + 65536 * high`. The input transform is linear too, so it
// works on both at once.

#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

#include <fmt/format.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

using FilterRow = std::array<int32_t, 3>;

/// The usual matrices times 2, and times 24. The very last row leaves a factor of 4 to the output
/// transform, so that products of two rows fit 16 bits.
constexpr FilterRow smallFilterRows[] = {{2, 0, 0}, {1, 1, 1}, {1, -1, 1}, {0, 0, 2}},
                    largeFilterRows[] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                         {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};

class WinogradBuilder {
public:
  WinogradBuilder(KernelBuilder &b, LayerOp layer, ConvOp op, const WinogradPlan &plan)
      : b(b), op(op), plan(plan), window(op.getWindow()), rows(window.rows()),
        columns(window.columns()), lanes(b.target().lanes), points(plan.inputSide()),
        pairs(window.channels / 2), filters(shapeOf(op).back()),
        linePairs((plan.rowPatches * plan.side + 2) * pairs),
        plane(plan.bandPatches() * plan.vectors * lanes), epilogue(b, layer, {rankOf(op) - 1, 1}),
        input(b.input(op.getInput())), weights(b.constant(transformedWeights(), "weights")),
        blankRow(b.scratch(input.type(), columns.input * window.channels, "blank_row")),
        lines(b.scratch(DType::I32, points * linePairs + lanes, "lines")),
        inputs(b.scratch(DType::I32, points * points * plan.bandPatches() * pairs, "inputs")),
        sums(b.scratch(DType::I32, points * plane, "sums")),
        halfDone(b.scratch(DType::I32, plan.side * points * plane, "half_done")) {}

  std::string build() {
    int64_t height = plan.side * plan.bandRows;
    int64_t images = elementCount(window.batch);
    Index work[] = {b.live(op, images, sizeOf(op) / images),
                    llvm::divideCeilSigned(rows.output(), height)};
    b.forWork("item", work[0] * work[1], [&](Index item) {
      SmallVector<Index> at = delinearize(item, work);
      Index top = (at[1] * height).named("top");
      b.fill(blankRow, columns.input * window.channels,
             static_cast<double>(op.getInputZeroPoint()));
      b.loop("y", 0, plan.bandRows, 1, [&](Index y) {
        transformColumns(at[0], top + y * plan.side);
        transformRows(y);
      });
      b.forTiles("filter", filters, plan.vectors * lanes, [&](Index filter, int64_t count) {
        SmallVector<Piece> vectors = epilogue.piecesOf(count);
        b.loop("j", 0, points, 1, [&](Index j) { sumColumn(filter, std::ssize(vectors), j); });
        b.loop("y", 0, min(rows.output() - top, height), 1,
               [&](Index y) { finishRow(at[0] * rows.output() + top, y, filter, vectors); });
      });
    });
    return fmt::format("winograd {0}x{0}, dot {1}x{2}", plan.side, plan.patches,
                       std::min(plan.vectors * lanes, filters));
  }

private:
  Value doubled(Value x, int64_t times) { return b.shiftLeft(x, b.integer(times)); }

  Values transformInputs(const Values &d) {
    if (plan.side == 2)
      return {b.sub(d[0], d[2]), b.add(d[1], d[2]), b.sub(d[2], d[1]), b.sub(d[1], d[3])};
    Value even = b.sub(d[4], d[2]), odd = doubled(b.sub(d[3], d[1]), 1),
          evenFar = b.sub(d[4], doubled(d[2], 2)), oddFar = b.sub(d[3], doubled(d[1], 2));
    return {b.add(doubled(b.sub(d[0], d[2]), 2), even),
            b.add(evenFar, oddFar),
            b.sub(evenFar, oddFar),
            b.add(even, odd),
            b.sub(even, odd),
            b.sub(b.sub(d[5], d[3]), doubled(odd, 1))};
  }

  Values transformSums(const Values &m) {
    Value even = b.add(m[1], m[2]), odd = b.sub(m[1], m[2]);
    if (plan.side == 2)
      return {b.add(m[0], even), b.sub(odd, m[3])};
    Value evenFar = b.add(m[3], m[4]), oddFar = doubled(b.sub(m[3], m[4]), 1);
    return {b.add(b.add(m[0], even), evenFar), b.add(odd, oddFar), b.add(even, doubled(evenFar, 2)),
            b.add(odd, doubled(b.add(oddFar, m[5]), 2))};
  }

  /// Takes out the factor that the weights brought in.
  Value unscaled(Value sum) {
    constexpr int32_t inverseOfNine = 954'437'177;
    return plan.side == 2 ? b.shiftRight(sum, b.integer(2))
                          : b.shiftRight(b.mul(sum, b.integer(inverseOfNine)), b.integer(6));
  }

  /// In the order of use: tile of filters, column, row, pair of channels, filter.
  Tensor transformedWeights() const {
    ArrayRef<FilterRow> matrix =
        plan.side == 2 ? ArrayRef(smallFilterRows) : ArrayRef(largeFilterRows);
    Tensor stored = constantOf(op.getWeights());
    const auto *taps = reinterpret_cast<const int8_t *>(stored.bytes().data());
    int64_t tile = plan.vectors * lanes, padded = llvm::divideCeilSigned(filters, lanes) * lanes;
    Tensor packed(DType::I32, {padded * points * points * pairs});
    auto *halves = reinterpret_cast<int16_t *>(packed.data());
    for (int64_t filter : llvm::seq(filters)) {
      int64_t first = filter / tile * tile, width = std::min(tile, padded - first);
      for (int64_t point : llvm::seq(points * points))
        for (int64_t channel : llvm::seq(window.channels)) {
          int32_t weight = 0;
          for (int tap = 0; tap < 9; ++tap)
            weight += matrix[point % points][tap / 3] * matrix[point / points][tap % 3] *
                      taps[(9 * filter + tap) * window.channels + channel];
          int64_t lane = first * points * points * pairs + (point * pairs + channel / 2) * width +
                         filter - first;
          halves[2 * lane + channel % 2] = static_cast<int16_t>(weight);
        }
    }
    return packed;
  }

  Values loadEach(Pointer from, int64_t stride) {
    return llvm::map_to_vector(llvm::seq(points), [&](int64_t i) {
      return named(b.load(from + i * stride, lanes), "point");
    });
  }

  /// From the input rows of one row of patches to `lines`, which have the padding written out.
  void transformColumns(Index image, Index top) {
    SmallVector<Pointer> sources;
    int64_t before = columns.before * pairs, inside = columns.input * pairs;
    for (int64_t i : llvm::seq(points)) {
      Index row = top + i - rows.before;
      Pointer source =
          input + (image * rows.input + min(max(row, 0), rows.input - 1)) * (2 * inside);
      Value isInside = b.compare(arith::CmpIPredicate::ult, row, rows.input),
            own = source.materialize();
      sources.emplace_back(b, named(b.choose(isInside, own, blankRow.materialize()), "row"));
      b.fill(lines + i * linePairs, before, 0);
      b.fill(lines + (i * linePairs + before + inside), linePairs - before - inside, 0);
    }
    int64_t zero = op.getInputZeroPoint() - static_cast<int64_t>(facts(input.type()).lowest);
    b.forTiles("i", inside, lanes, [&](Index i, int64_t count) {
      Values centred = llvm::map_to_vector(sources, [&](Pointer row) {
        Value both = kernel::LoadPairsOp::create(b, b.vectorType(DType::I32),
                                                 (row + i * 2).materialize(), count);
        return named(b.sub(both, b.integer(zero * 0x10001)), "point");
      });
      for (auto [line, value] : llvm::enumerate(transformInputs(centred)))
        b.store(lines + i + (static_cast<int64_t>(line) * linePairs + before), value, count);
    });
  }

  /// From `lines` to `inputs`, which is laid out by column, row, patch and pair of channels.
  void transformRows(Index y) {
    int64_t perPoint = plan.bandPatches() * pairs;
    b.loop("line", 0, points, 1, [&](Index line) {
      b.loop("x", 0, plan.rowPatches, 1, [&](Index x) {
        b.forTiles("pair", pairs, lanes, [&](Index pair, int64_t count) {
          Pointer from = lines.at(line * linePairs + x * (plan.side * pairs) + pair, "from"),
                  to = inputs.at(line * perPoint + (y * plan.rowPatches + x) * pairs + pair, "to");
          for (Value both : transformInputs(loadEach(from, pairs))) {
            // A negative low half has borrowed one from the high half.
            Value sign = b.integer(0x8000);
            b.store(to, arith::XOrIOp::create(b, b.add(both, sign), sign), count);
            to = to + points * perPoint;
          }
        });
      });
    });
  }

  /// Sums one column of points for every patch, and transforms it into `halfDone`.
  void sumColumn(Index filter, int64_t vectors, Index j) {
    int64_t width = vectors * lanes;
    b.loop("i", 0, points, 1, [&](Index i) {
      Index point = (j * points + i).named("point");
      Pointer factors =
          weights.at(filter * (points * points * pairs) + point * (pairs * width), "filters");
      b.forTiles("patch", plan.bandPatches(), plan.patches, [&](Index patch, int64_t count) {
        Pointer to = sums.at(i * plane + patch * width, "to");
        for (Value sum : sumTile(point, patch, count, factors, vectors)) {
          b.store(to, sum, lanes);
          to = to + lanes;
        }
      });
    });
    b.loop("i", 0, plan.bandPatches() * width, lanes, [&](Index i) {
      Pointer to = halfDone.at(j * plane + i, "to");
      for (Value value : transformSums(loadEach(sums.at(i, "from"), plane))) {
        b.store(to, value, lanes);
        to = to + points * plane;
      }
    });
  }

  Values sumTile(Index point, Index first, int64_t count, Pointer factors, int64_t vectors) {
    Pointer patches = inputs.at((point * plan.bandPatches() + first) * pairs, "patches");
    // Each tile of patches fetches its part of the next point's weights.
    int64_t stepBytes = 4 * vectors * lanes,
            tiles = llvm::divideCeilSigned(plan.bandPatches(), plan.patches),
            part = llvm::divideCeilSigned(stepBytes, tiles * b.cacheLine) * b.cacheLine;
    bool areFar = 4 * points * points * pairs * filters > b.target().farBytes;
    Index ahead = first / plan.patches * part + pairs * stepBytes;
    return b.loop(
        "k", 0, pairs, 1, Values(count * vectors, b.integer(0)), [&](Index k, Values totals) {
          Pointer taps = patches.at(k, "taps"), row = factors.at(k * (vectors * lanes), "factors");
          b.prefetch(row, ahead, areFar ? part : 0);
          Values loaded = llvm::map_to_vector(llvm::seq(vectors), [&](int64_t n) {
            return named(b.load(row + n * lanes, lanes), "w");
          });
          Value *total = totals.begin();
          for (int64_t patch : llvm::seq(count))
            for (Value shared = named(b.broadcast(taps + patch * pairs), "in");
                 Value weight : loaded) {
              *total = named(kernel::DotHalvesOp::create(b, *total, shared, weight), "sum");
              ++total;
            }
          return totals;
        });
  }

  void finishRow(Index firstRow, Index y, Index filter, ArrayRef<Piece> vectors) {
    int64_t width = std::ssize(vectors) * lanes;
    Pointer row = halfDone.at(
        y % plan.side * (points * plane) + y / plan.side * (plan.rowPatches * width), "row");
    b.forTiles("x", columns.output(), plan.side, [&](Index x, int64_t count) {
      Pointer from = row.at(x * (width / plan.side), "from");
      SmallVector<Piece> pieces(count * vectors.size());
      for (auto [n, vector] : llvm::enumerate(vectors)) {
        Values results = transformSums(loadEach(from + vector.distance.back(), plane));
        for (int64_t column : llvm::seq(count))
          pieces[column * vectors.size() + n] = {{column, vector.distance.back()},
                                                 vector.count,
                                                 named(unscaled(results[column]), "sum")};
      }
      epilogue.emit({(firstRow + y) * columns.output() + x, filter}, pieces);
    });
  }

  KernelBuilder &b;
  mutable ConvOp op;
  const WinogradPlan &plan;
  Window window;
  WindowAxis rows;
  WindowAxis columns;
  int64_t lanes;
  /// Along a side of a transformed patch.
  int64_t points;
  /// Of channels, in a pixel.
  int64_t pairs;
  int64_t filters;
  int64_t linePairs;
  /// The sums at one point, for a band's patches and a tile's filters.
  int64_t plane;
  Epilogue epilogue;
  Pointer input;
  Pointer weights;
  Pointer blankRow;
  Pointer lines;
  Pointer inputs;
  Pointer sums;
  Pointer halfDone;
};

} // namespace

std::string buildWinograd(KernelBuilder &b, LayerOp layer, ConvOp op, const WinogradPlan &plan) {
  return WinogradBuilder(b, layer, op, plan).build();
}

} // namespace qc::codegen
