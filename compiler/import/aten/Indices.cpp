// Operators that read or write at positions that a tensor holds.

#include "compiler/import/Indexing.h"
#include "compiler/import/aten/Operators.h"

using mlir::Value;

namespace qc::aten {
namespace {

/// The first axis that has indices, and the indices from there on.
std::pair<int64_t, Values> indexedAxes(const Node &n) {
  Values all = n.tensors("indices");
  auto isNone = [](Value index) { return !index; };
  while (!all.empty() && !all.back())
    all.pop_back();
  llvm::ArrayRef<Value> indices = llvm::ArrayRef(all).drop_while(isNone);
  if (indices.empty() || llvm::any_of(indices, isNone))
    fail("the axes that it indexes must be neighbours");
  return {all.size() - indices.size(), Values(indices)};
}

Value index(const Node &n) {
  auto [axis, indices] = indexedAxes(n);
  for (auto [i, index] : llvm::enumerate(indices))
    index = checkedIndices(n.g, n.self(), axis + static_cast<int64_t>(i), index);
  return gather(n.g, n.self(), axis, indices);
}

Value indexSelect(const Node &n) {
  Value indices = checkedIndices(n.g, n.self(), n.integer("dim"), n.tensor("index"));
  return n.g.reshape(gather(n.g, n.self(), n.integer("dim"), indices), n.resultShape);
}

Value gatherElements(const Node &n) {
  int64_t rank = rankOf(n.self()), along = resolveAxis(n.integer("dim"), rank);
  if (std::ssize(n.resultShape) != rank)
    fail("its indices must have as many axes as {}", describe(n.self()));
  Values indices;
  for (int64_t axis = 0; axis < rank; ++axis)
    indices.push_back(axis == along ? checkedIndices(n.g, n.self(), axis, n.tensor("index"))
                                    : positions(n.g, n.resultShape[axis], axis, rank));
  return gather(n.g, n.self(), 0, indices);
}

Value indexPut(const Node &n) {
  auto [axis, indices] = indexedAxes(n);
  if (indices.size() != 1 || rankOf(indices[0]) != 1 || n.integer("accumulate", 0))
    fail("it may take one list of indices, and may not accumulate");
  return scatter(n.g, n.self(), axis, indices[0], n.tensor("values"));
}

/// For a list of indices that has one for each slice that `source` has room for.
Value scatterSlices(GraphBuilder &g, Value x, int64_t axis, Value indices, Value source) {
  if (!g.isKnown(liveExtent(g, source, axis)))
    indices = g.marked(indices, sizeOf(indices) / g.sized().bound());
  return scatter(g, x, axis, indices, source);
}

Value sliceScatter(const Node &n) {
  Value source = n.tensor("src");
  int64_t axis = resolveAxis(n.integer("dim", 0), rankOf(source));
  if (shapeOf(source) == shapeOf(n.self()) && n.g.sized().of(source) == n.g.sized().of(n.self()))
    return source;
  return scatterSlices(n.g, n.self(), axis, slicePositions(n, axis, shapeOf(source)[axis]), source);
}

/// ExecuTorch's caches are `[batch, position, head, depth]`.
Value updateCache(const Node &n) {
  Value source = n.tensor("value");
  Values caches = n.tensors("_all_bases");
  if (caches.size() != 1 || rankOf(source) != 4)
    fail("it needs one cache, with four axes");
  Value steps = positions(n.g, shapeOf(source)[1]);
  return scatterSlices(n.g, caches[0], 1, n.g.add(steps, n.tensorAs("start_pos", DType::I32)),
                       source);
}

Value selectScatter(const Node &n) {
  int64_t axis = resolveAxis(n.integer("dim"), rankOf(n.self()));
  Shape shape(shapeOf(n.self()));
  shape[axis] = 1;
  Value index = fromStart(n.g, n.self(), axis, n.tensorAs("index", DType::I32));
  return scatter(n.g, n.self(), axis, index, n.g.reshape(n.tensor("src"), shape));
}

} // namespace

Value slicePositions(const Node &n, int64_t axis, int64_t count) {
  GraphBuilder &g = n.g;
  Value start = n.has("start") ? n.tensorAs("start", DType::I32) : g.integer(0);
  start = fromStart(g, n.self(), axis, start);
  Value steps = positions(g, count);
  return g.add(g.mul(steps, g.integer(count == 1 ? 1 : n.integer("step", 1))), start);
}

void addIndexOperators(OperatorTable &table) {
  table.add({"aten.index"}, index);
  table.add({"aten.index_select"}, indexSelect);
  table.add({"aten.gather"}, gatherElements);
  table.add({"aten.index_put"}, indexPut);
  table.add({"aten.index_copy"}, [](const Node &n) {
    return scatter(n.g, n.self(), n.integer("dim"), n.tensor("index"), n.tensor("source"));
  });
  table.add({"aten.slice_scatter"}, sliceScatter);
  table.add({"aten.select_scatter"}, selectScatter);
  table.add({"functional.llama.update_cache"}, updateCache);
}

} // namespace qc::aten
