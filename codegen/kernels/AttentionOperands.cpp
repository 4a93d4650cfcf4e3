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

Pointer AttentionOperands::sharedHead(Value tensor, Index head, StringRef name) {
  return b.input(tensor, name) + head / group() * elementCount(shapeOf(tensor).take_back(2));
}

Pointer AttentionOperands::rowOf(Value tensor, Index head, Index query, StringRef name) {
  Index offset;
  for (auto [index, extent, stride] : llvm::zip(std::array{head / heads, head % heads, query},
                                                shapeOf(tensor), rowMajorStrides(shapeOf(tensor))))
    offset = offset + index * (extent > 1 ? stride : 0);
  return b.input(tensor, name) + offset;
}

Index AttentionOperands::reachOf(Index head, Index query) {
  int64_t positions = shapeOf(op.getKeys())[2];
  if (std::optional<double> same = splatOf(op.getReach()))
    return std::clamp<int64_t>(static_cast<int64_t>(*same), 0, positions);
  return min(max(b.loadIndex(reachAt(head, query), 0), 0), positions);
}

Value AttentionOperands::score(Index head, Index index, Index key) {
  int64_t depth = shapeOf(op.getKeys())[3];
  Pointer terms = query(head, index);
  Value sum = Row(b, keys(head).at(key * depth, "key_terms"), depth)
                  .reduceAt(Reduction::Sum, "score", [&](Index i, int64_t count, Value x) {
                    return b.mul(x, b.load(terms + i, count));
                  });
  return b.mul(sum, b.real(op.getScale()));
}

} // namespace qc::codegen
