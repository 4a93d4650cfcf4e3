#pragma once

#include "compiler/import/aten/Node.h"

namespace qc::aten {

struct Operator {
  std::function<Values(const Node &)> build;
  /// Whether its results may share memory with its first operand.
  bool isView = false;
  /// Whether its results are scales and zero points, which we hold in narrower types than PyTorch.
  bool choosesParameters = false;
};

/// By name without an overload, as in `aten.conv2d`. After `functional.` come those that return the
/// tensor that they would change.
class OperatorTable {
public:
  using Names = std::initializer_list<llvm::StringRef>;

  static const OperatorTable &get();
  /// Null for an operator that we do not have.
  const Operator *find(llvm::StringRef name) const;

  /// `build` takes the node, and gives a Value or Values.
  template <typename Build>
  void add(Names names, Build build, bool isView = false) {
    for (llvm::StringRef name : names)
      operators[name] = {[build](const Node &node) { return Values{build(node)}; }, isView};
  }
  template <typename Build>
  void addView(Names names, Build build) {
    add(names, build, /*isView=*/true);
  }

  template <typename Build>
  void addChooser(llvm::StringRef name, Build build) {
    add({name}, build);
    operators[name].choosesParameters = true;
  }

private:
  llvm::StringMap<Operator> operators;
};

/// Over the axes in `dim`, or all.
mlir::Value reduceOverDim(const Node &n, graph::Reduction kind, mlir::Value x);
/// The `count` positions along an axis of `self` that `start` and `step` give.
mlir::Value slicePositions(const Node &n, int64_t axis, int64_t count);

void addIndexOperators(OperatorTable &table);
void addMaskOperators(OperatorTable &table);
void addElementwiseOperators(OperatorTable &table);
void addQuantizationOperators(OperatorTable &table);
void addTransformerOperators(OperatorTable &table);
void addWindowOperators(OperatorTable &table);
void addShapeOperators(OperatorTable &table);

} // namespace qc::aten
