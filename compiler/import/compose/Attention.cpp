#include "compiler/import/compose/Attention.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::compose {
namespace {

/// The heads that `x` repeats, or `x` itself.
Value withoutRepeats(GraphBuilder &g, Value x) {
  auto repeat = skipReshapes(x).getDefiningOp<SliceOp>();
  Shape shape(shapeOf(x));
  int64_t axis = repeat ? llvm::find(repeat.getSteps(), 0) - repeat.getSteps().begin() : 0;
  if (!repeat || axis == rankOf(repeat))
    return x;
  Shape once(shapeOf(repeat));
  int64_t times = std::exchange(once[axis], 1);
  auto isPlain = [](int64_t step) { return step == 1; };
  if (llvm::ArrayRef(once) != shapeOf(repeat.getInput()) || shape[1] % times != 0 ||
      llvm::count_if(repeat.getSteps(), isPlain) != rankOf(repeat) - 1 ||
      elementCount(llvm::ArrayRef(once).drop_front(axis)) != shape[2] * shape[3])
    return x;
  shape[1] /= times;
  return g.reshape(repeat.getInput(), shape);
}

/// How many keys each row of a constant mask shows, if it shows the first ones and hides the rest.
Value constantReach(GraphBuilder &g, Value mask, bool isBool) {
  if (!g.isKnown(mask))
    return {};
  Tensor rows = g.elementsOf(mask, "mask");
  Shape shape(rows.shape());
  int64_t width = std::exchange(shape.back(), 1);
  bool isRegular = true;
  Tensor reach = Tensor::generate(DType::I32, shape, [&](int64_t row) {
    int64_t seen = 0;
    while (seen < width && rows[row * width + seen] == (isBool ? 1 : 0))
      ++seen;
    for (int64_t key = seen; key < width; ++key)
      isRegular &= rows[row * width + key] == (isBool ? 0 : -infinity);
    return static_cast<double>(seen);
  });
  return isRegular ? g.constant(reach) : Value();
}

/// A reach that says all that the mask does; null if we see none. A language model takes the rows
/// for its positions from a triangle.
Value reachInPlaceOf(GraphBuilder &g, Value mask, bool isBool) {
  auto rows = skipReshapes(mask).getDefiningOp<EmbeddingOp>();
  if (!rows || shapeOf(rows).back() != shapeOf(mask).back())
    return constantReach(g, mask, isBool);
  Value table = constantReach(g, rows.getTable(), isBool);
  Shape shape(shapeOf(mask));
  shape.back() = 1;
  return table ? g.reshape(gather(g, table, 0, rows.getIndices()), shape) : Value();
}

Value onePastLastSeen(GraphBuilder &g, Value isSeen) {
  Value counts = g.add(positions(g, shapeOf(isSeen).back(), 3, 4), g.integer(1)), zero = g.real(0);
  return g.reduce(Reduction::Max, g.select(Comparison::Equal, isSeen, zero, g.integer(0), counts),
                  {-1});
}

} // namespace

Value buildAttention(GraphBuilder &g, Attention attention) {
  auto [queries, keys, values, scale, firstPosition, mask, maskIsBool] = attention;
  Value sharedKeys = withoutRepeats(g, keys), sharedValues = withoutRepeats(g, values);
  if (shapeOf(sharedKeys)[1] == shapeOf(sharedValues)[1] && shapeOf(keys)[1] <= shapeOf(queries)[1])
    std::tie(keys, values) = {sharedKeys, sharedValues};
  int64_t batch = std::max({shapeOf(queries)[0], shapeOf(keys)[0], shapeOf(values)[0]}),
          heads = std::max(shapeOf(keys)[1], shapeOf(values)[1]);
  for (Value *operand : {&queries, &keys, &values})
    *operand = g.expand(*operand, {batch, heads, 1, 1});

  Value reach = g.reshape(liveExtent(g, keys, 2), {1, 1, 1, 1});
  auto limit = [&](Value other) { reach = g.select(Comparison::Less, other, reach, other, reach); };
  if (firstPosition) {
    Value firstReach = g.add(firstPosition, g.integer(1));
    limit(g.add(positions(g, shapeOf(queries)[2], 2, 4), firstReach));
  }
  if (mask) {
    mask = g.expand(mask, {1, 1, 1, shapeOf(keys)[2]});
    if (Value same = reachInPlaceOf(g, mask, maskIsBool)) {
      limit(same);
      mask = nullptr;
    } else if (maskIsBool) {
      limit(onePastLastSeen(g, mask));
      Value zero = g.real(0);
      mask = g.select(Comparison::Equal, mask, zero, g.real(-infinity), zero);
    }
  }
  Shape shape(shapeOf(queries));
  shape.back() = shapeOf(values).back();
  return g.create<AttentionOp>(DType::F32, shape, queries, keys, values, reach,
                               mask ? Values{mask} : Values(), scale);
}

Value rotate(GraphBuilder &g, Value x, Value cosines, Value sines, bool isInterleaved) {
  int64_t half = extentOf(x, -1) / 2, step = isInterleaved ? 2 : 1;
  auto forHeads = [&](Value table) {
    table = g.slice(table, -1, 0, half);
    return Expr(g, g.reshape(table, withUnitAxes(shapeOf(table), -2)));
  };
  Expr cosine = forHeads(cosines), sine = forHeads(sines), first(g, g.slice(x, -1, 0, half, step)),
       second(g, g.slice(x, -1, isInterleaved ? 1 : half, half, step));
  return g.reshape(g.stack({first * cosine - second * sine, second * cosine + first * sine},
                           isInterleaved ? -1 : -2),
                   shapeOf(x));
}

} // namespace qc::compose
