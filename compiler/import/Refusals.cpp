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

} // namespace qc
