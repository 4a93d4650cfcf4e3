#include "compiler/interpreter/Evaluate.h"

#include <cmath>

using namespace mlir;
using namespace qc::graph;

namespace qc::interpreter {
namespace {

/// Fills each row of the result from the positions of that row of `scores`, best first.
Tensor byRank(Operation *op, const Tensor &scores,
              function_ref<void(ArrayRef<float> row, Shape &order)> select) {
  Tensor result(DType::I32, shapeOf(op->getResult(0)));
  int64_t length = scores.shape().back(), count = result.shape().back();
  std::vector<float> all = elementsOf<float>(scores);
  for (int64_t index : llvm::seq(scores.size() / length)) {
    ArrayRef<float> row = ArrayRef(all).slice(index * length, length);
    Shape order = llvm::to_vector(llvm::seq(length));
    auto key = [&](int64_t i) {
      return std::tuple(std::isnan(row[i]), std::isnan(row[i]) ? 0 : row[i], -i);
    };
    llvm::sort(order, [&](int64_t lhs, int64_t rhs) { return key(lhs) > key(rhs); });
    select(row, order);
    order.resize(count, -1);
    for (int64_t place : llvm::seq(count))
      result.set(index * count + place, static_cast<double>(order[place]));
  }
  return result;
}

float intersectionOverUnion(const float *lhs, const float *rhs) {
  auto area = [](const float *box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  auto common = [&](int axis) {
    return std::max(std::min(lhs[axis + 2], rhs[axis + 2]) - std::max(lhs[axis], rhs[axis]), 0.0F);
  };
  float both = common(0) * common(1);
  return area(lhs) <= 0 || area(rhs) <= 0 ? 0 : both / (area(lhs) + area(rhs) - both);
}

} // namespace

Tensor evaluateRanking(Operation *op, ArrayRef<Tensor> operands) {
  auto suppress = dyn_cast<SuppressOp>(op);
  if (!suppress)
    return byRank(op, operands[0], [](ArrayRef<float>, Shape &) {});
  std::vector<float> boxes = elementsOf<float>(operands[1]);
  auto least = static_cast<float>(suppress.getLeastScore()),
       limit = static_cast<float>(suppress.getGreatestOverlap());
  return byRank(op, operands[0], [&](ArrayRef<float> scores, Shape &order) {
    Shape kept;
    for (int64_t box : order)
      if (scores[box] >= least && std::ssize(kept) < shapeOf(suppress).back() &&
          llvm::none_of(kept, [&](int64_t better) {
            return intersectionOverUnion(&boxes[4 * better], &boxes[4 * box]) > limit;
          }))
        kept.push_back(box);
    order = kept;
  });
}

} // namespace qc::interpreter
