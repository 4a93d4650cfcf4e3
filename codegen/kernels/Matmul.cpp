// Float products whose right side is known only at run time, and so is read as it lies: one column
// to a lane.

#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Row.h"

#include <fmt/format.h>
#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// A row-major matrix in memory.
struct Matrix {
  Pointer start;
  int64_t columns;
};

/// The columns of a register tile, in a product that has `columns`.
int64_t tileColumns(const Target &target, int64_t columns) {
  int64_t most = target.floatDot.registers > 16 ? 3 : 2;
  int64_t vectors = llvm::divideCeilSigned(columns, target.lanes);
  return target.lanes * (vectors == 4 ? 2 : std::min(vectors, most));
}

int64_t tileRows(const Target &target, int64_t columns) {
  constexpr int64_t mostRows = 8;
  int64_t vectors = tileColumns(target, columns) / target.lanes;
  return std::clamp<int64_t>(target.floatDot.registers / vectors - 1, 1, mostRows);
}

/// Multiplies the first `rows` of `lhs` by `rhs`, over `depth` terms. `take` gets each tile's first
/// column and its sums.
void multiply(KernelBuilder &b, Matrix lhs, int64_t rows, Index depth, Matrix rhs,
              function_ref<void(Index, MutableArrayRef<Piece>)> take) {
  int64_t lanes = b.target().lanes;
  auto buildTile = [&](Index column, int64_t count) {
    SmallVector<Piece> pieces;
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t start = 0; start < count; start += lanes)
        pieces.push_back({{row, start}, std::min(lanes, count - start), {}});
    Pointer columns = rhs.start.at(column, "columns");
    Values sums =
        b.loop("k", 0, depth, 1, Values(pieces.size(), b.real(0)), [&](Index k, Values sums) {
          Pointer left = lhs.start.at(k, "left"), right = columns.at(k * rhs.columns, "right");
          Values factors;
          Value shared;
          for (auto [piece, sum] : llvm::zip_equal(pieces, sums)) {
            int64_t row = piece.distance[0], start = piece.distance[1];
            if (row == 0)
              factors.push_back(named(b.load(right + start, piece.count), "w"));
            if (start == 0)
              shared = named(b.broadcast(left + row * lhs.columns), "in");
            sum = named(b.add(sum, b.mul(shared, factors[start / lanes])), "sum");
          }
          return sums;
        });
    for (auto [piece, sum] : llvm::zip_equal(pieces, sums))
      piece.lanes = sum;
    take(column, pieces);
  };
  b.forTiles("column", rhs.columns, tileColumns(b.target(), rhs.columns), buildTile);
}

/// Only the scores of one tile of queries exist at a time.
class AttentionBuilder {
public:
  AttentionBuilder(KernelBuilder &b, LayerOp layer, AttentionOp op)
      : b(b), op(op), epilogue(b, layer, {3, 1}), heads(shapeOf(op)[1]), length(shapeOf(op)[2]),
        width(shapeOf(op)[3]), depth(shapeOf(op.getKeys())[2]), positions(shapeOf(op.getKeys())[3]),
        tile(std::min({length, tileRows(b.target(), positions), tileRows(b.target(), width)})),
        scores{b.scratch(DType::F32, tile * positions, "scores"), positions},
        inverses(b.scratch(DType::F32, tile, "inverses")) {}

  std::string build() {
    b.forWork("head", shapeOf(op)[0] * heads, [&](Index head) {
      b.forTiles("query", length, tile, [&](Index query, int64_t rows) {
        score(head, query, rows);
        b.loop("row", 0, rows, 1, [&](Index row) { exponentiate(row, query + row); });
        weigh(head, query, rows);
      });
    });
    return fmt::format("{} queries at a time", tile);
  }

private:
  Matrix sharedHead(Value tensor, Index head, StringRef name) {
    ArrayRef<int64_t> shape = shapeOf(tensor);
    return {b.input(tensor, name) + head / (heads / shape[1]) * (shape[2] * shape[3]), shape[3]};
  }

  /// From the row of `query` on; rows that are all the same lie 0 columns apart.
  Matrix maskAt(Index head, Index query) {
    ArrayRef<int64_t> shape = shapeOf(op.getMask());
    Index offset;
    for (auto [index, extent, stride] :
         llvm::zip(std::array{head / heads, head % heads, query}, shape, rowMajorStrides(shape)))
      offset = offset + index * (extent > 1 ? stride : 0);
    return {b.input(op.getMask(), "mask").at(offset, "mask_rows"), shape[2] > 1 ? positions : 0};
  }

  void score(Index head, Index query, int64_t rows) {
    Pointer queries =
        b.input(op.getQueries(), "queries").at((head * length + query) * depth, "first_query");
    Matrix mask = op.getMask() ? maskAt(head, query) : Matrix();
    multiply(b, {queries, depth}, rows, depth, sharedHead(op.getKeys(), head, "keys"),
             [&](Index column, ArrayRef<Piece> pieces) {
               for (const Piece &piece : pieces) {
                 auto placeIn = [&](Matrix matrix) {
                   return matrix.start + column +
                          (piece.distance[0] * matrix.columns + piece.distance[1]);
                 };
                 Value scaled = b.mul(piece.lanes, b.real(op.getScale()));
                 if (mask.start)
                   scaled = b.add(scaled, b.load(placeIn(mask), piece.count));
                 b.store(placeIn(scores), scaled, piece.count);
               }
             });
  }

  Index keysSeenBy(Index query) { return op.getCausal() ? min(query + 1, positions) : positions; }

  /// Dividing by the row's total is left to the results, which are fewer.
  void exponentiate(Index index, Index query) {
    Pointer start = scores.start.at(index * positions, "shares");
    Index seen = keysSeenBy(query);
    b.fill(start + seen, Index(positions) - seen, -infinity);
    Row row(b, start, positions);
    // The bounds on the peak and on the total give zeros where every key is masked.
    Value peak = row.reduce(Reduction::Max, "largest");
    peak = named(b.max(b.real(std::numeric_limits<float>::lowest()), peak), "peak");
    row.forEach([&](Index i, int64_t count, Value x) {
      b.store(start + i, math::ExpOp::create(b, b.sub(x, peak)), count);
    });
    Value total = row.reduce(Reduction::Sum, "total"), one = b.real(1);
    b.store(inverses + index, b.div(one, b.max(one, total)), 1);
  }

  void weigh(Index head, Index query, int64_t rows) {
    Index seen = keysSeenBy(query + (rows - 1));
    multiply(b, scores, rows, seen, sharedHead(op.getValues(), head, "values"),
             [&](Index column, MutableArrayRef<Piece> pieces) {
               for (Piece &piece : pieces)
                 piece.lanes = b.mul(piece.lanes, b.broadcast(inverses + piece.distance[0]));
               epilogue.emit({head * length + query, column}, pieces);
             });
  }

  KernelBuilder &b;
  AttentionOp op;
  Epilogue epilogue;
  int64_t heads;
  int64_t length;
  int64_t width;
  int64_t depth;
  int64_t positions;
  int64_t tile;
  Matrix scores;
  Pointer inverses;
};

} // namespace

std::string buildMatmul(KernelBuilder &b, LayerOp layer, MatmulOp op) {
  int64_t rows = shapeOf(op).end()[-2], columns = shapeOf(op).back(),
          depth = shapeOf(op.getLhs()).back(), tile = std::min(rows, tileRows(b.target(), columns));
  Epilogue epilogue(b, layer, {rankOf(op) - 1, 1});
  b.forWork("matrix", sizeOf(op) / (rows * columns), [&](Index matrix) {
    Pointer rhs = b.input(op.getRhs(), "rhs") + matrix * (depth * columns);
    b.forTiles("row", rows, tile, [&](Index row, int64_t count) {
      Index first = matrix * rows + row;
      Pointer lhs = b.input(op.getLhs(), "lhs").at(first * depth, "rows");
      multiply(
          b, {lhs, depth}, count, depth, {rhs, columns},
          [&](Index column, ArrayRef<Piece> pieces) { epilogue.emit({first, column}, pieces); });
    });
  });
  return fmt::format("product {}x{}", tile, std::min(columns, tileColumns(b.target(), columns)));
}

std::string buildAttention(KernelBuilder &b, LayerOp layer, AttentionOp op) {
  return AttentionBuilder(b, layer, op).build();
}

} // namespace qc::codegen
