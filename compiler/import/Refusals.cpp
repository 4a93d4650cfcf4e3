#include "compiler/import/Refusals.h"

#include "support/Text.h"

namespace qc {

void Refusals::add(llvm::StringRef node, llvm::StringRef operatorName, llvm::StringRef reason) {
  std::string cause = toPrintable(fmt::format("{}: {}", operatorName, reason));
  auto [entry, isNew] = groupOfCause.try_emplace(cause, groups.size());
  if (isNew)
    groups.push_back({cause, {}});
  groups[entry->second].nodes.push_back(toPrintable(node));
}

void Refusals::throwIfAny() const {
  size_t count = 0;
  std::string list;
  for (const Group &group : groups) {
    count += group.nodes.size();
    list += fmt::format("  {}\n    {}\n", group.cause, fmt::join(group.nodes, "\n    "));
  }
  if (count > 0)
    fail("{} node{} cannot be compiled\n{}note: replace these in the model, or supply them in C "
         "with --operator; "
         "`qcompile operators` lists what is supported",
         count, count == 1 ? "" : "s", list);
}

Values callUsersFunction(GraphBuilder &g, llvm::StringRef function, const Values &inputs,
                         llvm::ArrayRef<Declared> results) {
  auto types =
      llvm::map_to_vector(results, [](const Declared &result) { return result.heldType(); });
  if (types.empty() || !llvm::all_equal(types))
    fail("an operator in C needs one or more results of the same type");
  return g.call("", function, inputs, types[0],
                llvm::map_to_vector(results, [](const Declared &result) { return result.shape; }));
}

void checkDeclared(mlir::Value result, DType type, llvm::ArrayRef<int64_t> shape) {
  if (dtypeOf(result) != type || shapeOf(result) != shape)
    fail("the file says that it gives {}, but its operands give {}", describe(type, shape),
         describe(result));
}

} // namespace qc
