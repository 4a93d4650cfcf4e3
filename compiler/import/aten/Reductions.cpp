#include "compiler/import/compose/Reductions.h"

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"

#include <cfloat>

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

auto reduction(Expr (*function)(Expr, llvm::ArrayRef<int64_t>)) {
  return [=](const Node &n) {
    Expr x = n.operand();
    return n.result(afterReducing(n, function(x, reducedAxes(n, x))));
  };
}

Value extreme(const Node &n, Reduction kind) {
  return afterReducing(n, rankOf(n.self()) ? n.g.reduce(kind, n.self(), reducedAxes(n, n.self()))
                                           : n.self());
}

Value position(const Node &n, Reduction kind) {
  if (n.has("dim"))
    return afterReducing(n, positionOfExtreme(n.g, n.self(), kind, n.integer("dim")));
  Value found = positionOfExtreme(n.g, n.g.reshape(n.self(), sizeOf(n.self())), kind, 0);
  return afterReducing(n, n.g.reshape(found, Shape(rankOf(n.self()), 1)));
}

auto maxOrMin(Reduction kind) {
  return [=](const Node &n) -> Values {
    if (n.has("other"))
      return {
          n.result((kind == Reduction::Max ? maximum : minimum)(n.operand(), n.operand("other")))};
    return n.has("dim") ? Values{extreme(n, kind), position(n, kind)} : Values{extreme(n, kind)};
  };
}

auto spread(bool takesRoot) {
  return [=](const Node &n) {
    Expr x = n.operand(),
         found = variance(x, reducedAxes(n, x), n.number("correction", n.number("unbiased", 1)));
    return Values{afterReducing(n, takesRoot ? sqrt(found) : found),
                  afterReducing(n, mean(x, reducedAxes(n, x)))};
  };
}

Expr normOf(Expr x, llvm::ArrayRef<int64_t> axes, double order) {
  if (std::isinf(order))
    return x.with(x.graph().reduce(order > 0 ? Reduction::Max : Reduction::Min, abs(x), axes));
  if (order == 0)
    return sum(x.equals(0).truth(false), axes);
  return pow(sum(order == 2 ? square(x) : pow(abs(x), x.like(order)), axes), x.like(1 / order));
}

Value distances(const Node &n) {
  auto spaced = [&](llvm::StringRef name, int64_t axis) {
    return Expr(n.g, n.g.reshape(n.tensor(name), withUnitAxes(shapeOf(n.tensor(name)), axis)));
  };
  Expr rows = spaced("x1", -2), found = normOf(rows - spaced("x2", -3), -1, n.number("p", 2));
  return n.g.reshape(found, shapeOf(found).drop_back());
}

Value differences(const Node &n) {
  int64_t axis = n.integer("dim", -1);
  Values parts;
  for (llvm::StringRef name : {"prepend", "self", "append"})
    if (n.has(name))
      parts.push_back(n.operand(name));
  Value x = n.g.concat(parts, axis);
  for (int64_t round = 0; round < n.integer("n", 1); ++round) {
    Value later = n.g.slice(x, axis, 1, extentOf(x, axis) - 1);
    x = n.g.sub(later, n.g.slice(x, axis, 0, extentOf(later, axis)));
  }
  return n.call.result.isBool ? n.g.isNotZero(x) : n.result(x);
}

auto norm(bool centred, double defaultEpsilon) {
  return [=](const Node &n) {
    return layerNorm(n.g, n.self(), n.integers("normalized_shape").size(),
                     n.number("eps", defaultEpsilon), centred, n.optional("weight"),
                     n.optional("bias"));
  };
}

Value inGroups(const Node &n, int64_t groups) {
  return groupNorm(n.g, n.self(), groups, n.number("eps", 1e-5), n.optional("weight"),
                   n.optional("bias"));
}

Value byStatistics(const Node &n) {
  // An instance norm decomposes into this, on a batch of one.
  if (!n.has("running_mean") && extentOf(n.self(), 0) == 1)
    return inGroups(n, extentOf(n.self(), 1));
  if (n.integer("training", 0) || !n.has("running_mean"))
    fail("it uses the batch's own statistics; call model.eval() before exporting");
  return batchNorm(n.g, n.self(), n.tensor("running_mean"), n.tensor("running_var"),
                   n.number("eps", 1e-5), n.optional("weight"), n.optional("bias"));
}

} // namespace

Shape reducedAxes(const Node &n, Value x) {
  Shape axes = n.integers("dim");
  return axes.empty() || rankOf(x) == 0 ? allAxes(x) : axes;
}

Value afterReducing(const Node &n, Value reduced) {
  return n.integer("keepdim", 0)
             ? reduced
             : n.g.reshape(reduced, withoutAxes(shapeOf(reduced), reducedAxes(n, reduced)));
}

void addReductionOperators(Table &table) {
  using enum Reduction;
  table.family = Family::Reductions;
  table.add({"aten.sum"}, reduction(sum));
  table.add({"aten.mean"}, reduction(mean));
  table.add({"aten.prod"}, reduction(product));
  table.add({"aten.logsumexp"}, reduction(logSumExp));
  table.add({"aten.var", "aten.var_mean"}, spread(/*takesRoot=*/false));
  table.add({"aten.std", "aten.std_mean"}, spread(/*takesRoot=*/true));
  table.add({"aten.amax"}, [](const Node &n) { return extreme(n, Max); });
  table.add({"aten.amin"}, [](const Node &n) { return extreme(n, Min); });
  table.add({"aten.argmax"}, [](const Node &n) { return position(n, Max); });
  table.add({"aten.argmin"}, [](const Node &n) { return position(n, Min); });
  table.add({"aten.max"}, maxOrMin(Max));
  table.add({"aten.min"}, maxOrMin(Min));
  table.add({"aten.linalg_vector_norm", "aten.norm"}, [](const Node &n) {
    Expr x = n.operand();
    return afterReducing(n, normOf(x, reducedAxes(n, x), n.number("ord", n.number("p", 2))));
  });
  table.add({"aten.cdist", "aten._cdist_forward"}, distances);
  table.add({"aten.cosine_similarity"}, [](const Node &n) {
    int64_t axis = n.integer("dim", 1);
    auto unit = [&](Expr x) {
      return x / normOf(x, axis, 2).clamped(n.number("eps", 1e-8), infinity);
    };
    Expr lhs = unit(n.operand("x1")), cosines = sum(lhs * unit(n.operand("x2")), axis);
    return n.g.reshape(cosines, withoutAxes(shapeOf(cosines), axis));
  });
  table.add({"aten.cumsum"},
            [](const Node &n) { return n.result(cumulativeSum(n.operand(), n.integer("dim"))); });
  table.add({"aten.diff"}, differences);
  table.add({"aten.topk"}, [](const Node &n) {
    return topK(n.g, n.self(), n.integer("k"), n.integer("dim", -1), n.integer("largest", 1));
  });
  auto sorted = [](const Node &n) {
    int64_t axis = n.integer("dim", -1);
    return topK(n.g, n.self(), extentOf(n.self(), axis), axis, n.integer("descending", 0));
  };
  table.add({"aten.sort"}, sorted);
  table.add({"aten.argsort"}, [=](const Node &n) { return sorted(n)[1]; });

  table.add({"aten._weight_norm"}, [](const Node &n) {
    Expr direction = n.operand("v");
    Shape axes = allAxes(direction);
    // Here -1 stands for no axis at all.
    if (int64_t kept = n.integer("dim", 0); kept != -1)
      llvm::erase(axes, resolveAxis(kept, rankOf(direction)));
    return direction * (n.operand("g") / normOf(direction, axes, 2));
  });
  table.add({"aten.layer_norm", "aten.native_layer_norm"}, norm(/*centred=*/true, 1e-5));
  table.add({"aten.rms_norm"}, norm(/*centred=*/false, FLT_EPSILON));
  table.add({"aten.group_norm"},
            [](const Node &n) { return inGroups(n, n.integer("num_groups")); });
  table.add({"aten.native_group_norm"},
            [](const Node &n) { return inGroups(n, n.integer("group")); });
  table.add({"aten.instance_norm"}, [](const Node &n) {
    return n.integer("use_input_stats") ? inGroups(n, extentOf(n.self(), 1)) : byStatistics(n);
  });
  table.add({"aten.batch_norm", "aten._native_batch_norm_legit",
             "aten._native_batch_norm_legit_no_training"},
            byStatistics);
}

} // namespace qc::aten
