#include "codegen/kernels/Row.h"

using namespace mlir;
using qc::graph::Reduction;

namespace qc::codegen {

Pointer Row::positions(KernelBuilder &b, int64_t width) {
  return b.constant(
      Tensor::generate(DType::I32, {width}, [](int64_t i) { return static_cast<double>(i); }),
      "places");
}

Value Row::reduce(Reduction kind, StringRef name, LaneFunction function) {
  return reduceAt(kind, name, [&](Index, int64_t, Value x) { return function(x); });
}

Value Row::reduceAt(Reduction kind, StringRef name, VectorFunction function,
                    std::optional<DType> type) {
  int64_t lanes = b.target().lanes, rest = width % lanes;
  auto valueAt = [&](Index i, int64_t count) {
    return function(i, count, b.load(start + i, count));
  };
  Value neutral = b.neutral(kind, type.value_or(start.type()));
  auto addVectors = [&](Index begin, int64_t end, const Values &initial) {
    int64_t step = lanes * (byGroup ? b.target().groupSize : std::ssize(initial));
    return b.loop("i", begin, end, step, initial, [&](Index i, Values totals) {
      for (auto [k, total] : llvm::enumerate(totals))
        total = b.reduce(kind, total, valueAt(i + static_cast<int64_t>(k) * lanes, lanes));
      return totals;
    });
  };
  // On a long row, several totals hide the latency of each step.
  constexpr int64_t chains = 4;
  Value total = neutral;
  int64_t done = 0;
  if (b.target().isSuperscalar && width >= 4 * chains * lanes) {
    done = width - width % (chains * lanes);
    Values totals = addVectors(0, done, Values(chains, neutral));
    total = totals.pop_back_val();
    for (Value other : totals)
      total = b.reduce(kind, total, other);
  }
  total = addVectors(byGroup ? b.invocation() * lanes : done, width - rest, {total})[0];
  if (rest != 0) {
    Value last = valueAt(width - rest, rest);
    if (byGroup)
      last = b.choose(b.compare(arith::CmpIPredicate::eq, b.invocation(), 0), last, neutral);
    total = b.reduce(kind, total, kernel::KeepOp::create(b, last, neutral, rest));
  }
  total = b.acrossLanes(kind, total);
  return named(byGroup ? b.acrossGroup(kind, total) : total, name);
}

void Row::emit(Epilogue &epilogue, Index index, LaneFunction function) {
  auto emitTile = [&](Index i, int64_t count) {
    SmallVector<Piece> pieces = epilogue.piecesOf(count);
    for (Piece &piece : pieces)
      piece.lanes = function(b.load(start + i + piece.distance.back(), piece.count));
    epilogue.emit({index, i}, pieces);
  };
  forTiles(b.target().lanes * b.target().narrowGroup, emitTile);
}

void Row::emitOne(Epilogue &epilogue, Index index, Value value) {
  once([&] { epilogue.emit({index, 0}, {Piece{{0, 0}, 1, value}}); });
}

void Row::forVectors(function_ref<void(Index, int64_t, Value)> body) {
  forTiles(b.target().lanes,
           [&](Index i, int64_t count) { body(i, count, b.load(start + i, count)); });
}

void Row::forTiles(int64_t tile, KernelBuilder::TileBody body) {
  byGroup ? b.forGroupTiles("i", width, tile, body) : b.forTiles("i", width, tile, body);
}

} // namespace qc::codegen
