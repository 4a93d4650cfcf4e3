#include "codegen/kernels/AttentionOperands.h"

#include "codegen/kernels/Row.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

Pointer AttentionOperands::query(Index head, Index query) {
  ArrayRef<int64_t> shape = shapeOf(op.getQueries());
  return b.input(op.getQueries(), "queries")
      .at((head * shape[2] + query) * shape[3], "query_terms");
}

Matrix AttentionOperands::sharedHead(Value tensor, size_t firstParameter, Index head,
                                     StringRef name) {
  int64_t width = shapeOf(tensor).back(), step = op.getByPosition() ? op.getKeyHeads() : 1;
  Index shared = head / group(),
        firstRow = step == 1 ? shared * op.getPositions()
                             : shared / step * (step * op.getPositions()) + shared % step;
  Matrix rows{b.input(tensor, name) + firstRow * width, step * width};
  if (ValueRange parameters = op.getParameters(); !parameters.empty()) {
    rows.scales = b.input(parameters[firstParameter], "scales") + firstRow;
    rows.zeroPoints = b.input(parameters[firstParameter + 1], "zero_points") + firstRow;
    rows.step = step;
  }
  return rows;
}

Pointer AttentionOperands::rowOf(Value tensor, Index head, Index query, StringRef name) {
  Index offset;
  for (auto [index, extent, stride] : llvm::zip(std::array{head / heads, head % heads, query},
                                                shapeOf(tensor), rowMajorStrides(shapeOf(tensor))))
    offset = offset + index * (extent > 1 ? stride : 0);
  return b.input(tensor, name) + offset;
}

Index AttentionOperands::reachOf(Index head, Index query) {
  int64_t positions = op.getPositions();
  if (std::optional<double> same = splatOf(op.getReach()))
    return std::clamp<int64_t>(static_cast<int64_t>(*same), 0, positions);
  return min(max(b.loadIndex(reachAt(head, query), 0), 0), positions);
}

Value AttentionOperands::score(Index head, Index index, Index key) {
  int64_t depth = shapeOf(op.getKeys())[3];
  Pointer terms = query(head, index);
  Matrix::Row row = keys(head).row(b, key, "key_terms");
  auto product = [&](Index i, int64_t count, Value x) {
    Value term = row.real(b, x);
    return b.mul(term, b.load(terms + i, count));
  };
  Value sum = Row(b, row.start, depth).reduceAt(Reduction::Sum, "score", product, DType::F32);
  return b.mul(sum, b.real(op.getScale()));
}

} // namespace qc::codegen
