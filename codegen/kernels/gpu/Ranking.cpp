// Each place of a row's result takes the best candidate that is left, and strikes out others.

#include "codegen/kernels/Row.h"
#include "codegen/kernels/gpu/Kernels.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen::gpu {
namespace {

/// The positions of one row, with its length in place of those that are struck out. An invocation
/// reads only those that it wrote.
class Candidates {
public:
  /// Takes the column, the count and the scores of one vector, and its positions. Gives those that
  /// stay.
  using Filter = function_ref<Value(Index, int64_t, Value scores, Value positions)>;

  Candidates(KernelBuilder &b, Value scores, Index index, Filter filter)
      : b(b), length(shapeOf(scores).back()), row(b, scores, length, index),
        left(b.scratch(DType::I32, sizeOf(scores), "candidates").at(index * length, "left")) {
    keep(Row::positions(b, length), filter);
  }

  /// Stores the best one's position, or -1, and gives it in every lane.
  Value storeBest(Pointer to) {
    auto key = [&](Value x) { return b.select(Comparison::Equal, x, x, x, b.real(infinity)); };
    Value none = b.integer(length),
          best = row.reduceAt(Reduction::Max, "best", [&](Index i, int64_t count, Value x) {
            return b.select(Comparison::Less, b.load(left + i, count), none, key(x),
                            b.real(-infinity));
          });
    Value found = row.reduceAt(
        Reduction::Min, "found",
        [&](Index i, int64_t count, Value x) {
          return b.select(Comparison::Less, key(x), best, none, b.load(left + i, count));
        },
        DType::I32);
    row.once(
        [&] { b.store(to, b.select(Comparison::Less, found, none, found, b.integer(-1)), 1); });
    return found;
  }

  void strikeOut(Value chosen, Filter filter) {
    keep(left, [&](Index i, int64_t count, Value x, Value positions) {
      return b.select(Comparison::Equal, positions, chosen, b.integer(length),
                      filter(i, count, x, positions));
    });
  }

private:
  void keep(Pointer positions, Filter filter) {
    row.forVectors([&](Index i, int64_t count, Value x) {
      b.store(left + i, filter(i, count, x, b.load(positions + i, count)), count);
    });
  }

  KernelBuilder &b;
  int64_t length;
  Row row;
  Pointer left;
};

Value all(Index, int64_t, Value, Value positions) { return positions; }

/// Of two boxes, each as two starts and two ends.
Value intersectionOverUnion(KernelBuilder &b, const Values &first, const Values &second) {
  auto area = [&](const Values &box) {
    return b.mul(b.sub(box[2], box[0]), b.sub(box[3], box[1]));
  };
  auto common = [&](int axis) {
    Value start = b.max(first[axis], second[axis]), end = b.min(first[axis + 2], second[axis + 2]);
    return b.max(b.sub(end, start), b.real(0));
  };
  Value firstArea = area(first), secondArea = area(second), height = common(0),
        both = b.mul(height, common(1)), zero = b.real(0);
  Value ratio = b.div(both, b.sub(b.add(firstArea, secondArea), both));
  return b.select(Comparison::AtMost, b.min(firstArea, secondArea), zero, zero, ratio);
}

} // namespace

std::string buildTopK(KernelBuilder &b, TopKOp op) {
  int64_t count = shapeOf(op).back();
  auto buildRow = [&](Index row) {
    Candidates candidates(b, op.getInput(), row, all);
    b.loop("place", 0, count, 1, [&](Index place) {
      candidates.strikeOut(candidates.storeBest(b.output() + (row * count + place)), all);
    });
  };
  b.forParts("row", sizeOf(op) / count, buildRow, Row::spreadFor(b, shapeOf(op.getInput()).back()));
  return "a pass for each place";
}

std::string buildSuppress(KernelBuilder &b, SuppressOp op) {
  constexpr int64_t corners = 4;
  int64_t length = shapeOf(op.getScores()).back(), places = shapeOf(op).back();
  Pointer boxes = b.input(op.getBoxes(), "boxes");
  auto boxesFrom = [&](Index first, int64_t count) {
    return llvm::map_to_vector(llvm::seq(corners), [&](int64_t corner) {
      return b.gatherLanes(
          count, [&](int64_t i) { return b.broadcast(boxes + ((first + i) * corners + corner)); });
    });
  };
  auto buildRow = [&](Index row) {
    Pointer exchange = b.shared(DType::I32, b.target().groupSize);
    Value none = b.integer(length), least = b.real(op.getLeastScore()),
          limit = b.real(op.getGreatestOverlap());
    Candidates candidates(b, op.getScores(), row, [&](Index, int64_t, Value x, Value positions) {
      return b.select(Comparison::AtMost, least, x, positions, none);
    });
    b.loop("place", 0, places, 1, [&](Index place) {
      Value chosen = candidates.storeBest(b.output() + (row * places + place));
      b.store(exchange + b.invocation(), chosen, 1);
      Values kept = boxesFrom(min(b.loadIndex(exchange, b.invocation()), length - 1), 1);
      candidates.strikeOut(chosen, [&](Index i, int64_t count, Value, Value positions) {
        Value overlap = intersectionOverUnion(b, kept, boxesFrom(i, count));
        return b.select(Comparison::Less, limit, overlap, none, positions);
      });
    });
  };
  b.forParts("row", sizeOf(op) / places, buildRow, Row::spreadFor(b, length));
  return "a pass for each place";
}

} // namespace qc::codegen::gpu
