// Only the scores of one tile of queries exist at a time, and only as far as those queries reach.

#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Product.h"
#include "codegen/kernels/Row.h"

#include <fmt/format.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

class AttentionBuilder {
public:
  AttentionBuilder(KernelBuilder &b, LayerOp layer, AttentionOp op)
      : b(b), op(op), epilogue(b, layer, {3, 1}), lanes(b.target().lanes), heads(shapeOf(op)[1]),
        length(shapeOf(op)[2]), width(shapeOf(op)[3]), positions(shapeOf(op.getKeys())[2]),
        depth(shapeOf(op.getKeys())[3]),
        tile(std::min({length, tileRows(b.target(), positions), tileRows(b.target(), width)})),
        panel(tile > 1 && lanes > 1 ? tileColumns(b.target(), tile, positions) : lanes),
        liveQueries(b.live(layer, 2)),
        scores{{}, llvm::divideCeilSigned(positions, panel) * panel} {
    scores.start = b.scratch(DType::F32, tile * scores.columns, "scores");
    inverses = b.scratch(DType::F32, tile, "inverses");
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
  int64_t group() { return heads / shapeOf(op.getKeys())[1]; }

  Pointer sharedHead(Value tensor, Index head, StringRef name) {
    return b.input(tensor, name) + head / group() * elementCount(shapeOf(tensor).take_back(2));
  }

  /// The row for one query, in the reach or the mask.
  static Index rowIn(Value tensor, ArrayRef<Index> place) {
    Index offset;
    for (auto [index, extent, stride] :
         llvm::zip(place, shapeOf(tensor), rowMajorStrides(shapeOf(tensor))))
      offset = offset + index * (extent > 1 ? stride : 0);
    return offset;
  }

  Index reachOf(Index head, Index query) {
    if (std::optional<double> same = splatOf(op.getReach()))
      return std::clamp<int64_t>(static_cast<int64_t>(*same), 0, positions);
    Index reach = b.loadIndex(b.input(op.getReach(), "reach"),
                              rowIn(op.getReach(), {head / heads, head % heads, query}));
    return min(max(reach, 0), positions);
  }

  Index farthestReach(Index head, Index query, Index rows) {
    if (splatOf(op.getReach()) || shapeOf(op.getReach())[2] == 1)
      return reachOf(head, 0).named("seen");
    Value farthest =
        b.loop("row", 0, rows, 1, {Index(0).materialize(b)}, [&](Index row, Values most) {
          return Values{
              named(max(Index(b, most[0]), reachOf(head, query + row)).materialize(b), "seen")};
        })[0];
    return {b, farthest};
  }

  /// Into panels, each of which holds one tile's columns for every term.
  void transposeKeys(Index head) {
    auto transpose = [&] {
      Pointer keys = sharedHead(op.getKeys(), head, "keys");
      b.loop("key", 0, farthestReach(head, 0, liveQueries), 1, [&](Index key) {
        Pointer to = panels.at(key / panel * (depth * panel) + key % panel, "column"),
                from = keys.at(key * depth, "terms");
        b.loop("k", 0, depth, 1, [&](Index k) { b.copy(to + k * panel, from + k, 1); });
      });
    };
    if (group() == 1 || shapeOf(op.getReach())[1] > 1)
      return transpose();
    b.when(b.compare(arith::CmpIPredicate::eq, min(head % group(), head - b.firstItem()), 0),
           transpose);
  }

  void attend(Index head, Index query, int64_t rows) {
    Index seen = farthestReach(head, query, rows);
    Pointer queries =
        b.input(op.getQueries(), "queries").at((head * length + query) * depth, "first_query");
    if (panels && rows > 1)
      scoreTile(queries, rows, seen);
    b.loop("row", 0, rows, 1, [&](Index row) {
      Pointer shares = scores.start.at(row * scores.columns, "shares");
      Index reach = reachOf(head, query + row).named("limit");
      if (!panels || rows == 1)
        scoreRow(head, queries + row * depth, shares, reach);
      if (op.getMask())
        addMask(b.input(op.getMask(), "mask") +
                    rowIn(op.getMask(), {head / heads, head % heads, query + row}),
                shares, reach);
      exponentiate(shares, reach, seen, inverses + row);
    });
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
  void scoreRow(Index head, Pointer query, Pointer shares, Index reach) {
    Pointer keys = sharedHead(op.getKeys(), head, "keys");
    b.loop("key", 0, reach, 1, [&](Index key) {
      Value score = Row(b, keys.at(key * depth, "terms"), depth)
                        .reduceAt(Reduction::Sum, "score", [&](Index i, int64_t count, Value x) {
                          return b.mul(x, b.load(query + i, count));
                        });
      b.store(shares + key, b.mul(score, b.real(op.getScale())), 1);
    });
  }

  void addMask(Pointer mask, Pointer shares, Index reach) {
    b.forTiles("i", positions, lanes, 0, reach, [&](Index i, int64_t count) {
      Value score = b.load(shares + i, count);
      b.store(shares + i, b.add(score, b.load(mask + i, count)), count);
    });
  }

  /// Dividing by the row's total is left to the results, which are fewer.
  void exponentiate(Pointer shares, Index reach, Index seen, Pointer inverse) {
    Index padded = ((seen + (lanes - 1)) / lanes * lanes).named("padded");
    b.fill(shares + reach, padded - reach, -infinity);
    Row row(b, shares, padded);
    // The bounds on the peak and on the total give zeros where every key is masked.
    Value peak = row.reduce(Reduction::Max, "largest");
    peak = named(b.max(b.real(std::numeric_limits<float>::lowest()), peak), "peak");
    Value total = row.reduceAt(Reduction::Sum, "total", [&](Index i, int64_t count, Value x) {
      Value share = math::ExpOp::create(b, b.sub(x, peak));
      b.store(shares + i, share, count);
      return share;
    });
    Value one = b.real(1);
    b.store(inverse, b.div(one, b.max(one, total)), 1);
  }

  void weigh(Index head, Index query, int64_t rows, Index seen) {
    Pointer values = sharedHead(op.getValues(), head, "values");
    b.forTiles(
        "column", width, tileColumns(b.target(), rows, width), [&](Index column, int64_t count) {
          SmallVector<Piece> pieces = multiplyTile(
              b, scores, rows, seen, {values.at(column, "columns"), width}, count, Sums::MayFuse);
          for (Piece &piece : pieces)
            piece.lanes = b.mul(piece.lanes, b.broadcast(inverses + piece.distance[0]));
          epilogue.emit({head * length + query, column}, pieces);
        });
  }

  KernelBuilder &b;
  AttentionOp op;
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
};

} // namespace

std::string buildAttention(KernelBuilder &b, LayerOp layer, AttentionOp op) {
  return AttentionBuilder(b, layer, op).build();
}

} // namespace qc::codegen
