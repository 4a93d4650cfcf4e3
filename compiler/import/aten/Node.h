#pragma once

#include "compiler/import/Ports.h"
#include "compiler/import/compose/Expr.h"

#include <llvm/ADT/StringSet.h>

#include <variant>

namespace qc::aten {

using Reals = llvm::SmallVector<double>;
using Argument =
    std::variant<mlir::Value, Values, int64_t, double, Shape, Reals, DType, std::string>;

/// What a file says of one call of a PyTorch operator.
struct Call {
  /// An argument that is None or left to its default is absent.
  llvm::StringMap<Argument> arguments = {};
  /// The arguments that are bool tensors.
  llvm::StringSet<> bools = {};
  /// The first one. Its shape is only a bound unless `isShapeExact`.
  Declared result = {};
  bool isShapeExact = true;
  bool isChannelsLast = false;
  /// Whether the first operand is no view of another tensor.
  bool ownsItsStorage = false;
};

/// A call, whichever file it came from, as its operator reads it.
class Node {
public:
  Node(GraphBuilder &g, Call call) : g(g), call(std::move(call)) {}

  bool has(llvm::StringRef name) const { return call.arguments.contains(name); }
  /// A number counts as a float tensor of rank 0.
  mlir::Value tensor(llvm::StringRef name) const;
  /// Null if it is absent.
  mlir::Value optional(llvm::StringRef name) const { return has(name) ? tensor(name) : nullptr; }
  /// A tensor or a number, converted as PyTorch's promotion does.
  mlir::Value tensorAs(llvm::StringRef name, DType type) const;
  mlir::Value promoted(llvm::StringRef name) const {
    return call.result.isBool ? asBool(name) : tensorAs(name, resultType());
  }
  mlir::Value asBool(llvm::StringRef name) const {
    return isBool(name) ? tensor(name) : g.isNotZero(tensor(name));
  }
  /// Promoted, for arithmetic; and the result of that in the declared type.
  compose::Expr operand(llvm::StringRef name = "self") const;
  mlir::Value result(mlir::Value computed) const;

  bool isBool(llvm::StringRef name) const { return call.bools.contains(name); }
  /// Whether a tensor or a number is held as a float.
  bool isReal(llvm::StringRef name) const;
  /// Whether it is a tensor, or an integer that is known only at run time.
  bool isComputed(llvm::StringRef name) const { return find<mlir::Value>(name) != nullptr; }
  /// The operand that most operators call `self` and some `input`.
  mlir::Value self() const { return tensor(has("self") ? "self" : "input"); }
  Values tensors(llvm::StringRef name) const { return get<Values>(name); }
  /// A number, a list or a tensor that no input of the model reaches.
  Tensor constant(llvm::StringRef name) const;
  int64_t integer(llvm::StringRef name, std::optional<int64_t> otherwise = {}) const;
  double number(llvm::StringRef name, std::optional<double> otherwise = {}) const;
  Shape integers(llvm::StringRef name) const;
  /// A list with one entry for each of `count` axes; a single entry stands for all.
  Shape perAxis(llvm::StringRef name, int64_t count, llvm::ArrayRef<int64_t> otherwise) const;
  /// A stride, a dilation and a padding, as convs and pools name them.
  Sliding sliding(llvm::ArrayRef<int64_t> sizes, llvm::ArrayRef<int64_t> defaultStrides = 1) const;
  DType dtype(llvm::StringRef name) const { return get<DType>(name); }
  /// Empty unless the argument is a string.
  std::string text(llvm::StringRef name) const;

  /// As it is held in the graph.
  DType resultType() const { return call.result.heldType(); }
  /// The declared shape if that is exact, since arguments may then be symbolic.
  Shape resultShapeOr(llvm::function_ref<Shape()> fromArguments) const {
    return call.isShapeExact ? call.result.shape : fromArguments();
  }

  GraphBuilder &g;
  const Call call;

private:
  template <typename T>
  const T *find(llvm::StringRef name) const {
    auto entry = call.arguments.find(name);
    return entry == call.arguments.end() ? nullptr : std::get_if<T>(&entry->second);
  }

  template <typename T>
  const T &get(llvm::StringRef name) const {
    if (const T *argument = find<T>(name))
      return *argument;
    if (isComputed(name))
      fail("its argument `{}` must be constant, not computed at run time", name);
    fail("its argument `{}` is missing or of a kind that qcompile does not take", name);
  }
};

/// What a user's C function gets for an argument: numbers and lists of them become tensors.
Values toOperands(GraphBuilder &g, const Argument &argument);

} // namespace qc::aten
