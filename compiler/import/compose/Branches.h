#pragma once

#include "compiler/import/GraphBuilder.h"

namespace qc::compose {

/// With a condition that is known only at run time, both branches run, and their results and their
/// changes to state are chosen between.
Values conditional(GraphBuilder &g, mlir::Value condition, llvm::function_ref<Values(bool)> branch);

/// Whether a loop, which is written out, goes on.
bool goesOn(GraphBuilder &g, mlir::Value condition);

/// Counts how deep graphs lie within graphs.
class Nesting {
public:
  explicit Nesting(int &depth);
  Nesting(const Nesting &) = delete;
  Nesting &operator=(const Nesting &) = delete;
  ~Nesting() { --depth; }

private:
  int &depth;
};

} // namespace qc::compose
