#pragma once

#include "compiler/import/GraphBuilder.h"

#include <variant>

namespace qc::aten {

using Values = llvm::SmallVector<mlir::Value>;
using Argument = std::variant<mlir::Value, Values, int64_t, double, Shape, DType, std::string>;

/// One call of a PyTorch operator, whichever file it came from. An argument that is None or left to
/// its default is absent.
class Node {
public:
  Node(GraphBuilder &g, llvm::StringMap<Argument> arguments, const std::pair<DType, Shape> &result,
       bool ownsItsStorage)
      : g(g), resultType(result.first), resultShape(result.second), ownsItsStorage(ownsItsStorage),
        arguments(std::move(arguments)) {}

  bool has(llvm::StringRef name) const { return arguments.contains(name); }
  /// A number counts as a float tensor of rank 0.
  mlir::Value tensor(llvm::StringRef name) const;
  /// The operand that most operators call `self` and some `input`.
  mlir::Value self() const { return tensor(has("self") ? "self" : "input"); }
  Values tensors(llvm::StringRef name) const { return get<Values>(name); }
  /// A number or a tensor that no input of the model reaches.
  Tensor constant(llvm::StringRef name) const;
  int64_t integer(llvm::StringRef name, std::optional<int64_t> otherwise = {}) const;
  double number(llvm::StringRef name, double otherwise) const;
  Shape integers(llvm::StringRef name) const;
  /// A list with one entry for each of `count` axes; a single entry stands for all.
  Shape perAxis(llvm::StringRef name, int64_t count, llvm::ArrayRef<int64_t> otherwise) const;
  DType dtype(llvm::StringRef name) const { return get<DType>(name); }
  /// Empty unless the argument is a string.
  std::string text(llvm::StringRef name) const;

  GraphBuilder &g;
  /// Of the first result, as the file states it.
  const DType resultType;
  const Shape resultShape;
  /// Whether the first operand is no view of another tensor.
  const bool ownsItsStorage;

private:
  template <typename T>
  const T *find(llvm::StringRef name) const {
    auto entry = arguments.find(name);
    return entry == arguments.end() ? nullptr : std::get_if<T>(&entry->second);
  }

  template <typename T>
  const T &get(llvm::StringRef name) const {
    if (const T *argument = find<T>(name))
      return *argument;
    fail("its argument `{}` is missing or of a kind that qcompile does not take", name);
  }

  llvm::StringMap<Argument> arguments;
};

} // namespace qc::aten
