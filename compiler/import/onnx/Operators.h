#pragma once

#include "compiler/import/OperatorTable.h"
#include "compiler/import/compose/Quantizers.h"
#include "compiler/import/onnx/Proto.h"

namespace qc::onnx {

using namespace compose;

/// A value of the graph. ONNX does not declare inner values, so each carries its type.
struct Item {
  Item() = default;
  /// Of the same type as the node's first input, where the held types agree.
  Item(mlir::Value value) : value(value) {}
  Item(Expr value) : value(value) {}
  Item(mlir::Value value, Type type) : value(value), type(type) {}
  static Item empty(Shape shape, Type type);

  /// Null until a stored tensor is first used, and for one with no elements.
  mlir::Value value;
  Type type = Type::Undefined;
  std::optional<TensorProto> stored;
  /// The same integers, as floats that cost less.
  mlir::Value asFloat;
};
using Items = llvm::SmallVector<Item, 1>;

Type typeOf(DType type);

/// What the graphs of a model share.
struct Program {
  GraphBuilder &g;
  const Path &path;
  int64_t opset;
  std::function<Items(llvm::StringRef graph, const Items &inputs)> run;
};

class Node {
public:
  /// An absent input is null.
  Node(Program &program, const NodeProto &proto, std::vector<Item *> inputs)
      : g(program.g), program(program), proto(proto), inputs(std::move(inputs)) {}
  /// The same attributes with other inputs.
  Node(const Node &other, std::vector<Item *> inputs)
      : Node(other.program, other.proto, std::move(inputs)) {}

  size_t count() const { return inputs.size(); }
  size_t outputCount() const { return proto.outputs.size(); }
  bool has(size_t i) const { return i < count() && inputs[i] && !llvm::is_contained(shape(i), 0); }
  Item &item(size_t i = 0) const;
  Shape shape(size_t i = 0) const;
  mlir::Value value(size_t i = 0) const;
  mlir::Value optional(size_t i) const { return has(i) ? value(i) : nullptr; }
  Expr operand(size_t i = 0) const { return {g, value(i)}; }
  /// Of an input that the model's inputs do not reach. An int64 stays one.
  Tensor constant(size_t i, llvm::StringRef what) const;

  const Attribute *attribute(llvm::StringRef name) const;
  int64_t integer(llvm::StringRef name, std::optional<int64_t> otherwise = {}) const;
  double real(llvm::StringRef name, double otherwise) const;
  llvm::StringRef text(llvm::StringRef name, llvm::StringRef otherwise = "") const;
  Shape integers(llvm::StringRef name, Shape otherwise = {}) const;
  /// What earlier opsets have as an attribute, and later ones as a constant input.
  Shape integers(size_t i, llvm::StringRef name) const;
  double real(size_t i, llvm::StringRef name, double otherwise) const;

  /// A quantized input that its scale and its zero point follow, and the reverse for a result.
  mlir::Value dequantized(size_t i, int64_t axis = 0) const;
  Item quantized(mlir::Value x, size_t scale, Type otherwise) const;
  /// Another operator, with these attributes.
  Items call(llvm::StringRef name, Items arguments) const;

  GraphBuilder &g;
  Program &program;

private:
  const NodeProto &proto;
  std::vector<Item *> inputs;
};

struct Operator {
  using Results = Items;
  std::function<Items(const Node &)> build;
};

/// By type, which outside the default domain follows that and a dot.
using Table = OperatorTable<Operator>;
const Table &operators();

/// Over `[N, spatial..., C]`.
Sliding slidingOf(const Node &n, mlir::Value x, llvm::ArrayRef<int64_t> sizes);
/// The input of a quantized layer with weights that are constant, after a trip through bytes.
mlir::Value quantizedAtRunTime(GraphBuilder &g, mlir::Value x);

void addElementwiseOperators(Table &table);
void addProductOperators(Table &table);
void addQuantizationOperators(Table &table);
void addReductionOperators(Table &table);
void addSequenceOperators(Table &table);
void addShapeOperators(Table &table);
void addWindowOperators(Table &table);

} // namespace qc::onnx
