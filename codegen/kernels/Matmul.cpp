#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Product.h"

#include <fmt/format.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

Matrix::Row Matrix::row(KernelBuilder &b, Index index, StringRef name) const {
  Row row{start.at(index * columns, name)};
  if (scales) {
    row.scale = named(b.broadcast(scales + index * step), "row_scale");
    row.zeroPoint = named(b.broadcast(zeroPoints + index * step), "row_zero_point");
  }
  return row;
}

int64_t tileColumns(const Target &target, int64_t rows, int64_t columns) {
  int64_t vectors = llvm::divideCeilSigned(columns, target.lanes);
  // A single row needs more sums to hide the latency of each.
  if (rows == 1)
    return target.lanes * std::min(vectors, target.floatDot.registers / 3 + 1);
  return target.lanes *
         (vectors == 4 ? 2 : std::min<int64_t>(vectors, target.floatDot.registers > 16 ? 3 : 2));
}

int64_t tileRows(const Target &target, int64_t columns) {
  constexpr int64_t mostRows = 8;
  int64_t vectors = tileColumns(target, mostRows, columns) / target.lanes;
  return std::clamp<int64_t>(target.floatDot.registers / vectors - 1, 1, mostRows);
}

SmallVector<Piece> multiplyTile(KernelBuilder &b, Matrix lhs, int64_t rows, Index depth, Matrix rhs,
                                int64_t count, Sums kind) {
  int64_t lanes = b.target().lanes;
  SmallVector<Piece> pieces;
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t start = 0; start < count; start += lanes)
      pieces.push_back({{row, start}, std::min(lanes, count - start), {}});
  Values sums =
      b.loop("k", 0, depth, 1, Values(pieces.size(), b.real(0)), [&](Index k, Values sums) {
        Pointer left = lhs.start.at(k, "left");
        Matrix::Row right = rhs.row(b, k, "right");
        Values factors;
        Value shared;
        for (auto [piece, sum] : llvm::zip_equal(pieces, sums)) {
          int64_t row = piece.distance[0], start = piece.distance[1];
          if (row == 0)
            factors.push_back(named(right.load(b, start, piece.count), "w"));
          if (start == 0)
            shared = named(b.broadcast(left + row * lhs.columns), "in");
          Value factor = factors[start / lanes];
          sum = named(kind == Sums::Exact ? b.add(sum, b.mul(shared, factor))
                                          : kernel::MultiplyAddOp::create(b, sum, shared, factor),
                      "sum");
        }
        return sums;
      });
  for (auto [piece, sum] : llvm::zip_equal(pieces, sums))
    piece.lanes = sum;
  return pieces;
}

std::string buildMatmul(KernelBuilder &b, LayerOp layer, MatmulOp op) {
  int64_t rows = shapeOf(op).end()[-2], columns = shapeOf(op).back(),
          depth = shapeOf(op.getLhs()).back();
  int64_t height = std::min(rows, tileRows(b.target(), columns)),
          width = tileColumns(b.target(), height, columns);
  Epilogue epilogue(b, layer, {rankOf(op) - 1, 1});
  Index liveRows = b.live(layer, rankOf(op) - 2), liveColumns = b.live(layer, rankOf(op) - 1);
  b.forParts(
      "matrix", sizeOf(op) / (rows * columns),
      [&](Index matrix) {
        Pointer rhs = b.input(op.getRhs(), "rhs") + matrix * (depth * columns);
        b.forEachTile("row", rows, height, liveRows, [&](Index row, int64_t count) {
          Index first = matrix * rows + row;
          Pointer lhs = b.input(op.getLhs(), "lhs").at(first * depth, "rows");
          b.forEachTile("column", columns, width, liveColumns, [&](Index column, int64_t wide) {
            epilogue.emit({first, column},
                          multiplyTile(b, {lhs, depth}, count, depth,
                                       {rhs.at(column, "columns"), columns}, wide, Sums::Exact));
          });
        });
      },
      {.steps = llvm::divideCeilSigned(rows, height) * llvm::divideCeilSigned(columns, width)});
  return fmt::format("product {}x{}", height, std::min(columns, width));
}

} // namespace qc::codegen
