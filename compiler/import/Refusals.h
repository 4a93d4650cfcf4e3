#pragma once

#include "compiler/import/Ports.h"

namespace qc {

constexpr llvm::StringLiteral unknownOperator = "qcompile does not have this operator";

/// The nodes that an importer could not take, kept so that the user learns of all at once.
class Refusals {
public:
  void add(llvm::StringRef node, llvm::StringRef operatorName, llvm::StringRef reason);
  /// Throws one error that lists them all, if there are any.
  void throwIfAny() const;

private:
  struct Group {
    std::string cause;
    std::vector<std::string> nodes;
  };
  std::vector<Group> groups;
  llvm::StringMap<size_t> groupOfCause;
};

} // namespace qc
