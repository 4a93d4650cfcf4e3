#pragma once

#include "dialects/kernel/Kernel.h"

#include <string>

namespace qc::c {

/// C's levels of precedence, from the loosest.
enum class Binding : uint8_t { Conditional, Comparison, Sum, Product, Atom };

struct Expression {
  std::string text;
  Binding binding = Binding::Atom;
};

/// What ends the name of a helper for this type, as in `i8`.
std::string suffix(DType type);

/// A number as a C literal of `type` that reads back exactly.
std::string literal(DType type, double value);

/// `type name`, for an index, a vector or a pointer.
std::string declaration(mlir::Type type, llvm::StringRef name, bool isWritten = false);

/// An op of a kernel that has no region, given its operands.
Expression spell(mlir::Operation *op, llvm::ArrayRef<Expression> operands);

/// One statement at an indent of `depth`, broken after commas where it is long.
std::string wrapped(llvm::StringRef statement, int depth);

} // namespace qc::c
