// Operators that read or write at positions that a tensor holds.

#include "compiler/import/Stored.h"
#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Quantizers.h"
#include "compiler/import/compose/Reductions.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>

using mlir::Value;

namespace qc::aten {
namespace {

/// `self` with the axes that have indices side by side, as NumPy moves them.
struct Indexed {
  explicit Indexed(const Node &n) : order(allAxes(n.self())) {
    Values all = n.tensors("indices");
    resolveAxis(std::ssize(all) - 1, all.empty() ? 0 : rankOf(n.self()));
    all.resize(order.size());
    Shape axes =
        llvm::filter_to_vector<6>(order, [&](int64_t axis) { return all[axis] != nullptr; });
    if (axes.empty())
      fail("it has no indices");
    if (graph::areAdjacent(axes))
      first = axes.front();
    else
      std::ranges::sort(order, {}, [&](int64_t axis) { return std::pair(!all[axis], axis); });
    x = n.g.transpose(n.self(), order);
    for (int64_t axis : axes)
      indices.push_back(all[axis]);
  }

  Values checked(GraphBuilder &g) const {
    Values result;
    for (Value index : indices)
      result.push_back(checkedIndices(g, x, first + std::ssize(result), index));
    return result;
  }

  Shape order;
  Value x;
  int64_t first = 0;
  Values indices;
};

Value indexPut(const Node &n) {
  Indexed target(n);
  Value values = n.promoted("values");
  bool adds = n.integer("accumulate", 0), isSingle = target.indices.size() == 1;
  if (Value mask = target.indices[0]; isSingle && isFloat(mask) && sizeOf(values) == 1 && !adds) {
    Shape shape(shapeOf(mask));
    shape.resize(std::max(rankOf(target.x) - target.first, rankOf(mask)), 1);
    return n.result(
        where({n.g, n.g.reshape(mask, shape)}, {n.g, n.g.reshape(values, {})}, n.operand()));
  }
  if (isSingle && rankOf(target.indices[0]) == 1 && !adds)
    return scatter(n.g, target.x, target.first, target.indices[0], values);
  // The indexed axes go first, in the target and in the values.
  Values indices = target.checked(n.g);
  Shape whole(shapeOf(gather(n.g, target.x, target.first, indices)));
  auto rotated = [&](Value x, int64_t leading, int64_t moved) {
    Shape order = allAxes(x);
    std::rotate(order.begin(), order.begin() + leading, order.begin() + leading + moved);
    return n.g.transpose(x, order);
  };
  int64_t count = std::ssize(indices);
  values = rotated(n.g.expand(values, whole), target.first,
                   std::ssize(whole) - rankOf(target.x) + count);
  Value result =
      rotated(scatterPoints(n.g, rotated(target.x, target.first, count), indices, values, adds),
              count, target.first);
  return n.g.transpose(result, mlir::invertPermutationVector(target.order));
}

Value listOfIndices(const Node &n) {
  return checkedIndices(n.g, n.self(), n.integer("dim"),
                        n.g.reshape(n.tensor("index"), sizeOf(n.tensor("index"))));
}

Value indexAdd(const Node &n) {
  int64_t axis = n.integer("dim");
  Value source = n.g.moveAxis(n.operand("source") * n.number("alpha", 1), axis, 0);
  return n.g.moveAxis(
      scatterPoints(n.g, n.g.moveAxis(n.self(), axis, 0), listOfIndices(n), source, /*adds=*/true),
      0, axis);
}

Value scatterOperator(const Node &n, bool adds) {
  std::string reduction = n.text("reduce");
  if (!llvm::is_contained({"", "add", "sum"}, reduction) || !n.integer("include_self", 1))
    fail("it may replace or add, and not \"{}\"", reduction);
  Value indices = checkedIndices(n.g, n.self(), n.integer("dim"), n.tensor("index"));
  return scatterElements(n.g, n.self(), n.integer("dim"), indices,
                         n.promoted(n.has("src") ? "src" : "value"), adds || !reduction.empty());
}

Value maskedScatter(const Node &n) {
  Value x = n.self(), source = n.g.reshape(n.tensor("source"), sizeOf(n.tensor("source")));
  Expr mask(n.g, n.g.reshape(n.g.expand(n.tensorAs("mask", DType::I32), shapeOf(x)), sizeOf(x)));
  Value taken =
      gather(n.g, source, 0, checkedIndices(n.g, source, 0, (cumulativeSum(mask, 0) - 1) * mask));
  return n.result(
      where({n.g, n.tensor("mask")}, {n.g, n.g.reshape(taken, shapeOf(x))}, n.operand()));
}

Value sliceScatter(const Node &n) {
  Value source = n.tensor("src");
  int64_t axis = resolveAxis(n.integer("dim", 0), rankOf(source));
  if (shapeOf(source) == shapeOf(n.self()) && n.g.sized().of(source) == n.g.sized().of(n.self()))
    return source;
  return scatterSlices(n.g, n.self(), axis, slicePositions(n, axis, shapeOf(source)[axis]), source);
}

Value selectScatter(const Node &n) {
  int64_t axis = resolveAxis(n.integer("dim"), rankOf(n.self()));
  Shape shape(shapeOf(n.self()));
  shape[axis] = 1;
  Value index = fromStart(n.g, n.self(), axis, n.tensorAs("index", DType::I32));
  return scatter(n.g, n.self(), axis, index, n.g.reshape(n.tensor("src"), shape));
}

/// A 4-bit table has its first code in the high nibble, and a 2-bit one in the lowest bits.
auto quantizedEmbedding(int bits) {
  return [=](const Node &n) {
    Tensor stored = n.constant("weight");
    if (stored.rank() != 2 || facts(stored.type()).bytes != 1)
      fail("its table, {}, is no matrix of bytes", describe(n.tensor("weight")));
    Value codes = bits == 8 ? n.tensor("weight")
                            : n.g.constant(unpackOffset(
                                  stored, bits, bits == 4 && !n.integer("is_linear_weight", 0)));
    Tensor scales = n.constant("weight_scales");
    Blocks groups = Blocks::along(n.g, codes, 1, sizeOf(codes) / scales.size());
    Value table = groups.dequantize(
        scales, n.has("weight_zero_points") ? n.constant("weight_zero_points") : noZeroPoint());
    return gather(n.g, table, 0, checkedIndices(n.g, table, 0, n.tensor("indices")));
  };
}

/// As a product with a matrix that says which rows are in each bag.
Value embeddingBag(const Node &n) {
  Value table = n.tensor("weight"), indices = checkedIndices(n.g, table, 0, n.tensor("indices"));
  int64_t mode = n.integer("mode", 0), count = sizeOf(indices);
  Value starts = n.g.concat({n.tensorAs("offsets", DType::I32), n.g.integers({count})}, 0);
  int64_t bags = sizeOf(starts) - 1 - (n.integer("include_last_offset", 0) != 0);
  auto column = [&](int64_t first) {
    return Expr(n.g, n.g.reshape(n.g.slice(starts, 0, first, bags), {bags, 1}));
  };
  Expr place(n.g, positions(n.g, count, 1, 2));
  Expr isIn = (place < column(0)).choose(0, (place < column(1)).truth()) *
              Expr(n.g, indices).equals(n.number("padding_idx", -1)).truth(false);
  Value rows = gather(n.g, table, 0, indices);
  if (mode > 1)
    fail("it may sum or average, and not take the maximum");
  Expr sums(n.g,
            matmul(n.g, n.has("per_sample_weights") ? isIn * n.operand("per_sample_weights") : isIn,
                   rows));
  return mode == 0 ? sums : sums / sum(isIn, 1).clamped(1, infinity);
}

} // namespace

Value slicePositions(const Node &n, int64_t axis, int64_t count) {
  Value start = fromStart(n.g, n.self(), axis,
                          n.has("start") ? n.tensorAs("start", DType::I32) : n.g.integer(0));
  Value steps = positions(n.g, count);
  return n.g.add(n.g.mul(steps, n.g.integer(count == 1 ? 1 : n.integer("step", 1))), start);
}

void addIndexOperators(Table &table) {
  table.family = Family::Indexing;
  table.add({"aten.index", "aten._unsafe_index"}, [](const Node &n) {
    Indexed source(n);
    return gather(n.g, source.x, source.first, source.checked(n.g));
  });
  table.add({"aten.index_select"}, [](const Node &n) {
    return gather(n.g, n.self(), n.integer("dim"), listOfIndices(n));
  });
  table.add({"aten.gather"}, [](const Node &n) {
    return gatherElements(n.g, n.self(), n.integer("dim"),
                          checkedIndices(n.g, n.self(), n.integer("dim"), n.tensor("index")));
  });
  table.add({"aten.embedding"}, [](const Node &n) {
    Value table = n.tensor("weight");
    return gather(n.g, table, 0, checkedIndices(n.g, table, 0, n.tensor("indices")));
  });
  table.add({"quantized_decomposed.embedding_byte", "cadence.quantized_embedding_byte"},
            quantizedEmbedding(8));
  table.add({"quantized_decomposed.embedding_4bit", "et_vk.embedding_q4gsw"},
            quantizedEmbedding(4));
  table.add({"quantized_decomposed.embedding_2bit"}, quantizedEmbedding(2));
  table.add({"aten.embedding_bag", "aten._embedding_bag", "aten._embedding_bag_forward_only"},
            embeddingBag);
  table.add({"aten.one_hot"}, [](const Node &n) {
    return n.g.rounded(oneHot(n.g, n.self(), n.integer("num_classes"), -1), DType::I32, 0, 1);
  });

  table.add({"aten.index_put"}, indexPut);
  table.add({"aten.index_add"}, indexAdd);
  table.add({"aten.index_copy"}, [](const Node &n) {
    return scatter(n.g, n.self(), n.integer("dim"), n.tensor("index"), n.tensor("source"));
  });
  table.add({"aten.scatter", "aten.scatter_reduce"},
            [](const Node &n) { return scatterOperator(n, /*adds=*/false); });
  table.add({"aten.scatter_add"}, [](const Node &n) { return scatterOperator(n, /*adds=*/true); });
  table.add({"aten.masked_scatter"}, maskedScatter);
  table.add({"aten.slice_scatter", "cadence.slice_scatter"}, sliceScatter);
  table.add({"aten.select_scatter"}, selectScatter);
}

} // namespace qc::aten
