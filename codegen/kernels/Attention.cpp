// Only the scores of one tile of queries exist at a time, and only as far as those queries reach.

#include "codegen/kernels/AttentionOperands.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Product.h"

#include <fmt/format.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

class AttentionBuilder {
public:
  AttentionBuilder(KernelBuilder &b, LayerOp layer, AttentionOp op)
      : b(b), op(op), operands(b, op), epilogue(b, layer, {3, 1}), lanes(b.target().lanes),
        heads(shapeOf(op)[1]), length(shapeOf(op)[2]), width(shapeOf(op)[3]),
        positions(op.getPositions()), depth(shapeOf(op.getKeys())[3]),
        tile(std::min({length, tileRows(b.target(), positions), tileRows(b.target(), width)})),
        panel(tile > 1 && lanes > 1 ? std::min(2 * lanes, tileColumns(b.target(), tile, positions))
                                    : lanes),
        liveQueries(b.live(layer, 2)),
        scores{{}, llvm::divideCeilSigned(positions, panel) * panel} {
    scores.start = b.scratch(DType::F32, tile * scores.columns, "scores");
    inverses = b.scratch(DType::F32, tile, "inverses");
    numbers =
        b.constant(Tensor::generate(DType::I32, {scores.columns},
                                    [&](int64_t key) {
                                      return key < positions ? static_cast<double>(key) : INT32_MAX;
                                    }),
                   "key_numbers");
    if (tile > 1 && lanes > 1)
      panels = b.scratch(DType::F32, depth * scores.columns, "key_panels");
  }

  std::string build() {
    b.forParts("head", shapeOf(op)[0] * heads, [&](Index head) {
      auto attendInTiles = [&](Index query, int64_t rows) { attend(head, query, rows); };
      auto prepare = [&](int64_t rows) {
        if (panels && rows > 1)
          transposeKeys(head);
      };
      if (!liveQueries.isConstant())
        return b.forTilesOrSingles("query", liveQueries, tile, prepare, attendInTiles);
      prepare(tile);
      b.forTiles("query", length, tile, attendInTiles);
    });
    return fmt::format("{} queries at a time{}", tile,
                       liveQueries.isConstant() || tile == 1 ? "" : ", or 1");
  }

private:
  Index farthestReach(Index head, Index query, Index rows) {
    if (splatOf(op.getReach()) || shapeOf(op.getReach())[2] == 1)
      return operands.reachOf(head, 0).named("seen");
    Value farthest =
        b.loop("row", 0, rows, 1, {Index(0).materialize(b)}, [&](Index row, Values most) {
          return Values{named(
              max(Index(b, most[0]), operands.reachOf(head, query + row)).materialize(b), "seen")};
        })[0];
    return {b, farthest};
  }

  /// Into panels, each of which holds one tile's columns for every term.
  void transposeKeys(Index head) {
    auto transpose = [&] {
      Matrix keys = operands.keys(head);
      b.loop("key", 0, farthestReach(head, 0, liveQueries), 1, [&](Index key) {
        Pointer to = panels.at(key / panel * (depth * panel) + key % panel, "column");
        Matrix::Row from = keys.row(b, key, "terms");
        b.loop("k", 0, depth, 1, [&](Index k) {
          if (from.scale)
            b.store(to + k * panel, from.load(b, k, 1), 1);
          else
            b.copy(to + k * panel, from.start + k, 1);
        });
      });
    };
    if (operands.group() == 1 || shapeOf(op.getReach())[1] > 1)
      return transpose();
    b.when(
        b.compare(arith::CmpIPredicate::eq, min(head % operands.group(), head - b.firstItem()), 0),
        transpose);
  }

  void attend(Index head, Index query, int64_t rows) {
    Index seen = farthestReach(head, query, rows);
    if (panels && rows > 1)
      scoreTile(operands.query(head, query), rows, seen);
    bool byRows = !panels || rows == 1 || op.getMask();
    b.loop("row", 0, byRows ? rows : 0, 1, [&](Index row) {
      Pointer shares = scores.start.at(row * scores.columns, "shares");
      Index reach = operands.reachOf(head, query + row).named("limit");
      if (!panels || rows == 1)
        scoreRow(head, query + row, shares, reach);
      if (op.getMask())
        addMask(operands.maskRow(head, query + row), shares, reach);
    });
    exponentiate(rows, seen, hideUnseen(head, query, rows, seen));
    weigh(head, query, rows, seen);
  }

  void scoreTile(Pointer queries, int64_t rows, Index seen) {
    b.loop("key", 0, seen, panel, [&](Index key) {
      Matrix keys{panels.at(key * depth, "columns"), panel};
      Pointer corner = scores.start + key;
      for (const Piece &piece :
           multiplyTile(b, {queries, depth}, rows, depth, keys, panel, Sums::MayFuse))
        b.store(corner + (piece.distance[0] * scores.columns + piece.distance[1]),
                b.mul(piece.lanes, b.real(op.getScale())), lanes);
    });
  }

  /// For one query, transposing the keys would cost more than it saves.
  void scoreRow(Index head, Index query, Pointer shares, Index reach) {
    auto prefetch = [&](const Matrix &rows, Index row, int64_t length) {
      int64_t bytes = facts(rows.start.type()).bytes;
      b.prefetch(rows.start, row * (bytes * rows.columns), bytes * length);
    };
    b.loop("key", 0, reach, 1, [&](Index key) {
      // A cache comes from memory, and the values follow soon.
      prefetch(operands.keys(head),
               key + llvm::divideCeilSigned(b.target().prefetchBytes, 4 * depth), depth);
      prefetch(operands.values(head), key, width);
      b.store(shares + key, operands.score(head, query, key), 1);
    });
  }

  void addMask(Pointer mask, Pointer shares, Index reach) {
    b.forTiles("i", positions, lanes, 0, reach, [&](Index i, int64_t count) {
      Value score = b.load(shares + i, count);
      b.store(shares + i, b.add(score, b.load(mask + i, count)), count);
    });
  }

  /// Reduces `function(row, column, place)` over whole vectors of each row of scores. The rows
  /// advance together, and hide each other's latency.
  Values reduceRows(Reduction kind, int64_t rows, Index seen,
                    function_ref<Value(int64_t, Index, Pointer)> function) {
    Values totals =
        b.loop("i", 0, seen, lanes, Values(rows, b.neutral(kind, DType::F32)),
               [&](Index i, Values totals) {
                 Pointer column = scores.start.at(i, "column");
                 for (int64_t row = 0; row < rows; ++row)
                   totals[row] =
                       b.reduce(kind, totals[row], function(row, i, column + row * scores.columns));
                 return totals;
               });
    for (Value &total : totals)
      total = b.acrossLanes(kind, total);
    return totals;
  }

  /// Gives each row's largest score. It stays finite, so that a row that sees no key gives zeros.
  Values hideUnseen(Index head, Index query, int64_t rows, Index seen) {
    Values reaches;
    for (int64_t row = 0; row < rows; ++row)
      reaches.push_back(named(b.broadcast(operands.reachAt(head, query + row)), "limit"));
    Values peaks = reduceRows(Reduction::Max, rows, seen, [&](int64_t row, Index i, Pointer place) {
      Value keys = b.load(numbers + i, lanes), score = b.load(place, lanes);
      score = b.select(Comparison::Less, keys, reaches[row], score, b.real(-infinity));
      b.store(place, score, lanes);
      return score;
    });
    for (Value &peak : peaks)
      peak = named(b.max(b.real(std::numeric_limits<float>::lowest()), peak), "peak");
    return peaks;
  }

  /// Dividing by the row's total is left to the results, which are fewer.
  void exponentiate(int64_t rows, Index seen, const Values &peaks) {
    Values totals = reduceRows(Reduction::Sum, rows, seen, [&](int64_t row, Index, Pointer place) {
      Value share = math::ExpOp::create(b, b.sub(b.load(place, lanes), peaks[row]));
      b.store(place, share, lanes);
      return share;
    });
    Value one = b.real(1);
    for (int64_t row = 0; row < rows; ++row)
      b.store(inverses + row, b.div(one, b.max(one, totals[row])), 1);
  }

  void weigh(Index head, Index query, int64_t rows, Index seen) {
    Matrix values = operands.values(head);
    b.forTiles("column", width, tileColumns(b.target(), rows, width),
               [&](Index column, int64_t count) {
                 Matrix columns = values;
                 columns.start = values.start.at(column, "columns");
                 SmallVector<Piece> pieces =
                     multiplyTile(b, scores, rows, seen, columns, count, Sums::MayFuse);
                 for (Piece &piece : pieces)
                   piece.lanes = b.mul(piece.lanes, b.broadcast(inverses + piece.distance[0]));
                 epilogue.emit({head * length + query, column}, pieces);
               });
  }

  KernelBuilder &b;
  AttentionOp op;
  AttentionOperands operands;
  Epilogue epilogue;
  int64_t lanes;
  int64_t heads;
  int64_t length;
  int64_t width;
  int64_t positions;
  int64_t depth;
  /// Queries and keys in a tile of scores.
  int64_t tile;
  int64_t panel;
  Index liveQueries;
  Matrix scores;
  Pointer inverses;
  Pointer panels;
  /// Each key's position; no reach passes those of the padding.
  Pointer numbers;
};

} // namespace

std::string buildAttention(KernelBuilder &b, LayerOp layer, AttentionOp op) {
  return AttentionBuilder(b, layer, op).build();
}

} // namespace qc::codegen
