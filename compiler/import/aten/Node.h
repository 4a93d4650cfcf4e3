#pragma once

#include "compiler/import/GraphBuilder.h"

#include <llvm/ADT/StringSet.h>

#include <variant>

namespace qc::aten {

using Values = llvm::SmallVector<mlir::Value>;
using Argument = std::variant<mlir::Value, Values, int64_t, double, Shape, DType, std::string>;

/// A tensor as its file states it.
struct Declared {
  DType type = DType::F32;
  Shape shape = {};
  bool isBool = false;
  /// The axes whose extent varies with the model's size.
  Shape sizedAxes = {};

  /// Inside the graph a bool is a float, 0 or 1, and an int64 has 32 bits.
  DType heldType() const { return isBool ? DType::F32 : type == DType::I64 ? DType::I32 : type; }
};

/// One call of a PyTorch operator, whichever file it came from. An argument that is None or left to
/// its default is absent.
class Node {
public:
  /// `bools` names the arguments that are bool tensors.
  Node(GraphBuilder &g, llvm::StringMap<Argument> arguments, llvm::StringSet<> bools,
       const Declared &result, bool ownsItsStorage)
      : g(g), heldResultType(result.heldType()), resultShape(result.shape),
        resultIsBool(result.isBool), ownsItsStorage(ownsItsStorage),
        arguments(std::move(arguments)), bools(std::move(bools)), sizedAxes(result.sizedAxes) {}

  bool has(llvm::StringRef name) const { return arguments.contains(name); }
  /// A number counts as a float tensor of rank 0.
  mlir::Value tensor(llvm::StringRef name) const;
  /// A tensor or a number, converted as PyTorch's promotion does.
  mlir::Value tensorAs(llvm::StringRef name, DType type) const;
  mlir::Value promoted(llvm::StringRef name) const {
    return resultIsBool ? asBool(name) : tensorAs(name, heldResultType);
  }
  mlir::Value asBool(llvm::StringRef name) const {
    return isBool(name) ? tensor(name) : g.isNotZero(tensor(name));
  }
  bool isBool(llvm::StringRef name) const { return bools.contains(name); }
  /// Whether a tensor or a number is held as a float.
  bool isReal(llvm::StringRef name) const;
  /// Whether an integer is known only at run time.
  bool isComputed(llvm::StringRef name) const { return find<mlir::Value>(name) != nullptr; }
  bool resultIsSized(int64_t axis) const { return llvm::is_contained(sizedAxes, axis); }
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
  const DType heldResultType;
  const Shape resultShape;
  const bool resultIsBool;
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
    if (isComputed(name))
      fail("its argument `{}` must be constant, not computed at run time", name);
    fail("its argument `{}` is missing or of a kind that qcompile does not take", name);
  }

  llvm::StringMap<Argument> arguments;
  llvm::StringSet<> bools;
  Shape sizedAxes;
};

} // namespace qc::aten
