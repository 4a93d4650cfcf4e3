#include "compiler/import/compose/Reductions.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/onnx/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::onnx {
namespace {

using Axes = llvm::ArrayRef<int64_t>;

Value afterReducing(const Node &n, Value reduced, Axes axes) {
  return n.integer("keepdims", 1) ? reduced
                                  : n.g.reshape(reduced, withoutAxes(shapeOf(reduced), axes));
}

auto reduction(Expr (*function)(Expr, Axes)) {
  return [=](const Node &n) {
    Shape axes = n.integers(1, "axes");
    if (axes.empty() && !n.integer("noop_with_empty_axes", 0))
      axes = allAxes(n.value());
    return afterReducing(n, function(n.operand(), axes), axes);
  };
}

template <Reduction Kind>
Expr extreme(Expr x, Axes axes) {
  return axes.empty() ? x : x.with(x.graph().reduce(Kind, x, axes));
}

auto position(Reduction kind) {
  return [=](const Node &n) {
    int64_t axis = n.integer("axis", 0);
    return Item(afterReducing(n,
                              positionOfExtreme(n.g, n.value(), kind, axis,
                                                n.integer("select_last_index", 0)),
                              axis),
                Type::Int64);
  };
}

Items best(const Node &n) {
  Shape count = n.integers(1, "k");
  if (count.size() != 1)
    fail("its k must be one number");
  Values found = topK(n.g, n.value(), count[0], n.integer("axis", -1), n.integer("largest", 1));
  return {found[0], {found[1], Type::Int64}};
}

auto norm(bool centred) {
  return [=](const Node &n) {
    Value x = n.value();
    Shape axes = allAxes(x, resolveAxis(n.integer("axis", -1), rankOf(x)));
    double epsilon = n.real("epsilon", 1e-5);
    Items results = {
        layerNorm(n.g, x, axes.size(), epsilon, centred, n.optional(1), n.optional(2))};
    if (centred && n.outputCount() > 1)
      results.append({mean(n.operand(), axes), rsqrt(variance(n.operand(), axes) + epsilon)});
    return results;
  };
}

/// Adds its first two inputs and a bias first, and gives that sum as its fourth result.
auto skipNorm(bool centred) {
  return [=](const Node &n) {
    size_t bias = centred ? 4 : 3;
    Value total = n.g.add(n.value(0), n.value(1));
    total = n.has(bias) ? n.g.add(total, n.value(bias)) : total;
    return Items{layerNorm(n.g, total, 1, n.real("epsilon", 1e-12), centred, n.value(2),
                           centred ? n.optional(3) : nullptr),
                 {},
                 {},
                 total};
  };
}

/// BERT's first layer: words, positions and segments, summed and normalized. Its second result
/// counts the mask's ones.
Items embedAndNormalize(const Node &n) {
  enum : uint8_t {
    Words,
    Segments,
    WordTable,
    PositionTable,
    SegmentTable,
    Weight,
    Bias,
    Mask,
    Positions
  };
  auto rows = [&](size_t table, Value indices) {
    return gather(n.g, n.value(table), 0, checkedIndices(n.g, n.value(table), 0, indices));
  };
  Value total = rows(WordTable, n.value(Words));
  total = n.g.add(total, rows(PositionTable, n.has(Positions)
                                                 ? n.value(Positions)
                                                 : positions(n.g, extentOf(n.value(Words), -1))));
  total = n.has(Segments) ? n.g.add(total, rows(SegmentTable, n.value(Segments))) : total;
  Expr isOn = n.has(Mask) ? n.operand(Mask).clamped(0, 1) : n.operand(Words) * 0;
  return {layerNorm(n.g, total, 1, n.real("epsilon", 1e-12), /*centred=*/true, n.value(Weight),
                    n.value(Bias)),
          {n.g.reshape(sum(isOn, -1), shapeOf(isOn).drop_back()), Type::Int32},
          total};
}

/// The tables, the weight and the bias are bytes. Their scales follow the mask, and then their zero
/// points.
Items embedBytesAndNormalize(const Node &n) {
  constexpr size_t first = 2, count = 5, mask = first + count;
  Items reals(count);
  std::vector<Item *> inputs;
  for (size_t i = 0; i <= mask; ++i) {
    inputs.push_back(n.has(i) ? &n.item(i) : nullptr);
    if (i < first || i == mask || !n.has(i))
      continue;
    Node codes(n, {&n.item(i), &n.item(i + count + 1), &n.item(i + 2 * count + 1)});
    inputs.back() = &(reals[i - first] = {codes.dequantized(0), Type::Float});
  }
  return embedAndNormalize(Node(n, inputs));
}

Value batchNormalization(const Node &n) {
  if (n.integer("training_mode", 0))
    fail("it is in training mode");
  double epsilon = n.real("epsilon", 1e-5);
  if (llvm::all_of(llvm::seq<size_t>(1, 5), [&](size_t i) { return n.g.isKnown(n.value(i)); }))
    return batchNorm(n.g, n.value(), n.value(3), n.value(4), epsilon, n.value(1), n.value(2));
  auto parameter = [&](size_t i) { return Expr(n.g, alongAxis(n.g, n.value(i), n.value(), 1)); };
  return (n.operand() - parameter(3)) / sqrt(parameter(4) + epsilon) * parameter(1) + parameter(2);
}

Value groupNormalization(const Node &n) {
  int64_t channels = extentOf(n.value(), 1);
  // Before opset 21, there is a weight and a bias for each group.
  auto perChannel = [&](size_t i) {
    int64_t count = extentOf(n.value(i), 0);
    return take(n.g, n.value(i), 0, channels,
                [&](int64_t channel) { return channel * count / channels; });
  };
  return groupNorm(n.g, n.value(), n.integer("num_groups", channels), n.real("epsilon", 1e-5),
                   perChannel(1), perChannel(2));
}

Value localResponse(const Node &n) {
  int64_t size = n.integer("size");
  checkShape(size);
  return n.g.moveAxis(localResponseNorm({n.g, n.g.moveAxis(n.value(), 1, -1)}, (size - 1) / 2,
                                        size / 2, n.real("bias", 1),
                                        n.real("alpha", 1e-4) / static_cast<double>(size),
                                        n.real("beta", 0.75)),
                      -1, 1);
}

} // namespace

void addReductionOperators(Table &table) {
  table.family = Family::Reductions;
  table.add({"ReduceSum"}, reduction(sum));
  table.add({"ReduceMean"}, reduction(mean));
  table.add({"ReduceProd"}, reduction(product));
  table.add({"ReduceMax"}, reduction(extreme<Reduction::Max>));
  table.add({"ReduceMin"}, reduction(extreme<Reduction::Min>));
  table.add({"ReduceLogSumExp"}, reduction(logSumExp));
  table.add({"ReduceL1"}, reduction([](Expr x, Axes axes) { return sum(abs(x), axes); }));
  table.add({"ReduceL2"}, reduction([](Expr x, Axes axes) { return sqrt(sum(square(x), axes)); }));
  table.add({"ReduceSumSquare"}, reduction([](Expr x, Axes axes) { return sum(square(x), axes); }));
  table.add({"ReduceLogSum"}, reduction([](Expr x, Axes axes) { return log(sum(x, axes)); }));
  table.add({"ArgMax"}, position(Reduction::Max));
  table.add({"ArgMin"}, position(Reduction::Min));
  table.add({"TopK"}, best);
  table.add({"CumSum"}, [](const Node &n) {
    return cumulativeSum(n.operand(),
                         static_cast<int64_t>(std::clamp(n.real(1, "axis", 0), -16.0, 16.0)),
                         n.integer("exclusive", 0), n.integer("reverse", 0));
  });

  table.add({"BatchNormalization"}, batchNormalization);
  table.add({"InstanceNormalization", "GroupNormalization"}, groupNormalization);
  table.add({"LayerNormalization"}, norm(/*centred=*/true));
  table.add({"RMSNormalization", "SimplifiedLayerNormalization"}, norm(/*centred=*/false));
  table.add({"com.microsoft.SkipLayerNormalization"}, skipNorm(/*centred=*/true));
  table.add({"com.microsoft.SkipSimplifiedLayerNormalization"}, skipNorm(/*centred=*/false));
  table.add({"com.microsoft.EmbedLayerNormalization"}, embedAndNormalize);
  table.add({"com.microsoft.QEmbedLayerNormalization"}, embedBytesAndNormalize);
  table.add({"LRN"}, localResponse);
  table.add({"LpNormalization"}, [](const Node &n) {
    Expr x = n.operand(), length = n.integer("p", 2) == 1
                                       ? sum(abs(x), n.integer("axis", -1))
                                       : sqrt(sum(square(x), n.integer("axis", -1)));
    return length.equals(0).choose(0, x / length);
  });
}

} // namespace qc::onnx
