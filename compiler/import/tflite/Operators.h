#pragma once

#include "compiler/import/tflite/Tensors.h"

namespace qc::tflite {

using Values = llvm::SmallVector<mlir::Value>;

/// One operator of the file.
class Node {
public:
  Node(GraphBuilder &g, Tensors &tensors, const OperatorEntry &entry)
      : g(g), inputs(toIntegers(entry.inputs())), outputs(toIntegers(entry.outputs())),
        tensors(tensors), entry(entry) {}

  bool has(size_t i) const { return i < inputs.size() && inputs[i] >= 0; }
  Operand input(size_t i = 0) const { return tensors[tensorAt(inputs, i)]; }
  Operand output(size_t i = 0) const { return tensors[tensorAt(outputs, i)]; }
  mlir::Value value(size_t i = 0) const { return tensors.valueOf(tensorAt(inputs, i)); }
  /// A constant operand of sizes, axes or positions.
  Shape integers(size_t i, llvm::StringRef what) const;

  bool hasOptions() const { return entry.options() != nullptr; }
  template <typename T>
  const T &options() const {
    if (entry.options_type() != OptionsTraits<T>::enum_value || !entry.options())
      fail("the file is damaged: the operator's options are missing");
    return *static_cast<const T *>(entry.options());
  }
  /// Converters leave out options that hold only a default activation.
  template <typename T>
  Activation activation() const {
    return hasOptions() ? options<T>().activation() : Activation::NONE;
  }

  /// True if the first `count` inputs and the output are all int8, false if all float.
  bool isInt8(size_t count = 1) const;

  GraphBuilder &g;
  const Shape inputs;
  const Shape outputs;

private:
  static int64_t tensorAt(llvm::ArrayRef<int64_t> list, size_t i);

  Tensors &tensors;
  const OperatorEntry &entry;
};

class OperatorTable {
public:
  using Build = std::function<Values(const Node &)>;

  static const OperatorTable &get();
  /// Null for an operator that we do not have.
  const Build *find(Builtin code) const;

  /// `build` takes the node, and gives a Value or Values.
  template <typename Function>
  void add(std::initializer_list<Builtin> codes, Function build) {
    for (Builtin code : codes)
      operators[code] = [build](const Node &node) { return Values{build(node)}; };
  }

private:
  std::map<Builtin, Build> operators;
};

void addElementwiseOperators(OperatorTable &table);
void addWindowOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);

} // namespace qc::tflite
