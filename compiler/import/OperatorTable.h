#pragma once

#include "compiler/import/GraphBuilder.h"

namespace qc {

/// The rows of the table in docs/operators.md.
enum class Family : uint8_t {
  Quantization,
  Products,
  Windows,
  Arithmetic,
  Activations,
  Logic,
  Reductions,
  Shapes,
  Indexing,
  Sequences,
  Other
};
inline constexpr const char *familyNames[] = {"Quantization",
                                              "Products and convs",
                                              "Pools and resizing",
                                              "Arithmetic",
                                              "Activations",
                                              "Logic",
                                              "Reductions and norms",
                                              "Shapes",
                                              "Indexing",
                                              "Attention, recurrence and control",
                                              "Other"};

using Catalogue = std::map<Family, std::vector<std::string>>;

/// A format's operators by name. `Operator` starts with `build`, a function from a node to
/// `Results`.
template <typename Operator>
class OperatorTable {
public:
  using Names = std::initializer_list<llvm::StringRef>;

  OperatorTable(std::initializer_list<void (*)(OperatorTable &)> parts) {
    for (auto *addPart : parts)
      addPart(*this);
  }

  /// Of the operators that are added next.
  Family family = Family::Other;

  /// `build` may give a single result.
  template <typename Build, typename... Traits>
  void add(Names names, const Build &build, const Traits &...traits) {
    for (llvm::StringRef name : names) {
      operators[name] = Operator{
          [build = build](const auto &node) { return typename Operator::Results{build(node)}; },
          traits...};
      families[family].push_back(name.str());
    }
  }

  /// Null for an operator that we do not have.
  const Operator *find(llvm::StringRef name) const {
    auto entry = operators.find(name);
    return entry == operators.end() ? nullptr : &entry->second;
  }
  const Catalogue &catalogue() const { return families; }

private:
  llvm::StringMap<Operator> operators;
  Catalogue families;
};

} // namespace qc
