#include "compiler/import/compose/Branches.h"

#include "compiler/import/compose/Math.h"

using mlir::Value;

namespace qc::compose {

Values conditional(GraphBuilder &g, Value condition, llvm::function_ref<Values(bool)> branch) {
  condition = g.reshape(condition, {});
  if (g.isKnown(condition))
    return branch(goesOn(g, condition));
  auto chosen = [&](Value yes, Value no) -> Value {
    if (!yes || !no || yes.getType() != no.getType())
      fail("its branches must give tensors of the same types and shapes");
    return yes == no ? yes : saturate(where({g, condition}, {g, yes}, {g, no}), dtypeOf(yes));
  };
  llvm::MapVector<Value, Value> before = g.states();
  Values results = branch(true);
  llvm::MapVector<Value, Value> ifTrue = g.states();
  for (auto &[state, value] : g.states())
    value = before.contains(state) ? before.lookup(state) : state;
  Values others = branch(false);
  others.resize(results.size());
  for (auto [result, other] : llvm::zip_equal(results, others))
    result = chosen(result, other);
  for (auto &[state, value] : g.states())
    value = chosen(ifTrue.contains(state) ? ifTrue.lookup(state) : state, value);
  return results;
}

bool goesOn(GraphBuilder &g, Value condition) {
  if (!g.isKnown(condition))
    fail("the number of its rounds depends on the data; export the loop's body alone, and loop in "
         "C");
  return g.elementsOf(condition, "condition")[0] != 0;
}

Nesting::Nesting(int &depth) : depth(depth) {
  if (depth >= maxNesting)
    throw FinalError(fmt::format("the model's graphs are nested more than {} deep", maxNesting));
  ++depth;
}

} // namespace qc::compose
