#pragma once

#include "compiler/import/Import.h"
#include "compiler/import/pt2/Archive.h"

namespace qc::pt2 {

/// The symbols in a graph's shapes. The user fixes some, and one may stay as the model's size.
class Symbols {
public:
  /// Each input's name, with its list of sizes.
  using Inputs = llvm::ArrayRef<std::pair<std::string, Json>>;

  Symbols(const Json &program, Inputs inputs, llvm::ArrayRef<ShapeRequest> requests);

  /// Empty if every shape is fixed.
  const std::optional<graph::SizeRange> &range() const { return sizeRange; }
  int64_t bound() const { return sizeRange ? sizeRange->bound : 0; }
  /// A number or a SymPy expression of the schema. Empty if it depends on a tensor's data.
  std::optional<int64_t> evaluate(const Json &number, int64_t size) const;
  Shape shapeAt(const Json &sizes, int64_t size) const;

private:
  void checkGuard(llvm::StringRef guard, Inputs inputs);
  std::optional<int64_t> parse(llvm::StringRef &text, int64_t size, int depth) const;

  llvm::StringMap<int64_t> fixed;
  std::string sizeName;
  std::optional<graph::SizeRange> sizeRange;
};

} // namespace qc::pt2
