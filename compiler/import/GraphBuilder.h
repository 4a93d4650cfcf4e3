#pragma once

#include "compiler/Diagnostics.h"
#include "compiler/Model.h"

#include <llvm/ADT/MapVector.h>
#include <mlir/IR/Builders.h>

namespace qc {

using Values = llvm::SmallVector<mlir::Value>;

/// In a file, and after compositions and loops are written out.
constexpr int64_t maxNodes = 100'000, maxOperations = 1'000'000;
/// Of graphs within graphs.
constexpr int maxNesting = 16;

/// How a window slides, with a leading and a trailing padding for each axis.
struct Sliding {
  Shape strides;
  Shape dilations;
  Shape padding;

  /// For the first of three axes, and for the others.
  std::pair<Sliding, Sliding> splitFirst() const;
};

/// Builds a model's function for an importer. It works out result types, broadcasts as NumPy does,
/// and throws the verifier's message as soon as an op makes no sense.
class GraphBuilder {
public:
  using Value = mlir::Value;

  explicit GraphBuilder(mlir::MLIRContext &context);

  /// Ops carry this name from now on.
  void setNode(llvm::StringRef name);
  /// Comes before any input or state.
  void addSize(graph::SizeRange range);
  Value addInput(const Port &port);
  Value addState(llvm::StringRef name, const Tensor &initial);
  void addOutput(Value value, llvm::StringRef name, std::optional<Quantization> quantization);
  /// What each state holds so far in this run, and so at last its next value.
  llvm::MapVector<Value, Value> &states() { return nextStates; }
  mlir::OwningOpRef<mlir::ModuleOp> finish();

  template <typename Op, typename... Args>
  Value create(DType type, llvm::ArrayRef<int64_t> shape, Args &&...args) {
    checkShape(shape);
    return checked(Op::create(builder, toTensorType(builder.getContext(), type, shape),
                              std::forward<Args>(args)...));
  }

  /// An op of another graph, on operands of the same types.
  Value clone(mlir::Operation *op, mlir::ValueRange operands);

  Value constant(const Tensor &tensor);
  Value real(double value) { return constant(Tensor::scalar(DType::F32, value)); }
  Value integers(llvm::ArrayRef<int64_t> values);
  Value integer(int64_t value) {
    return constant(Tensor::scalar(DType::I64, static_cast<double>(value)));
  }
  /// Stands for the result of a node that was refused, so that later nodes can still be examined.
  /// `declared` may throw for a tensor that we cannot hold.
  Value placeholder(llvm::function_ref<std::pair<DType, Shape>()> declared);
  /// Whether no input of the model reaches `value`.
  bool isKnown(Value value) const { return known.contains(value); }
  /// Whether the size decides it.
  bool followsSize(Value value) const { return value == sizeValue || ofSizeAlone.contains(value); }
  /// The elements of `value`, which the error calls `what` if they are not known.
  Tensor elementsOf(Value value, llvm::StringRef what);

  /// `value` as a constant, if it is known and small. Chains of shape arithmetic then stay short.
  Value folded(Value value);

  /// A bound, for integers.
  double magnitudeOf(Value x);
  /// `x`, which stands for wider integers, if no input can make it wrap.
  Value exact(Value x);

  Value size() const { return sizeValue; }
  const graph::SizedStrides &sized() const { return strides; }
  /// `graph.sized` at each of the strides.
  Value marked(Value x, llvm::ArrayRef<int64_t> sizedStrides);
  Value filled(Value x, llvm::ArrayRef<int64_t> sizedStrides, double value);

  Value quantize(Value x, DType type, const Tensor &scale, const Tensor &zeroPoint,
                 graph::Rounding rounding, int64_t min, int64_t max);
  Value dequantize(Value x, const Tensor &scale, const Tensor &zeroPoint);
  /// `clamp(rne(x) + offset, min, max)`.
  Value rounded(Value x, DType type, int64_t min, int64_t max, int64_t offset = 0);
  Value toFloat(Value integers);
  Value toWords(Value integers);
  /// A float, 0 or 1.
  Value isNotZero(Value x);
  Value lookup(Value x, DType type, llvm::function_ref<int32_t(int32_t)> function);
  Value clamp(Value x, double min, double max);
  Value unary(graph::UnaryKind kind, Value x);
  Value binary(graph::BinaryKind kind, Value lhs, Value rhs);
  Value add(Value lhs, Value rhs) { return binary(graph::BinaryKind::Add, lhs, rhs); }
  Value sub(Value lhs, Value rhs) { return binary(graph::BinaryKind::Sub, lhs, rhs); }
  Value mul(Value lhs, Value rhs) { return binary(graph::BinaryKind::Mul, lhs, rhs); }
  Value div(Value lhs, Value rhs) { return binary(graph::BinaryKind::Div, lhs, rhs); }

  Value select(graph::Comparison test, Value lhs, Value rhs, Value yes, Value no);

  Value conv(Value x, Value weights, const Sliding &sliding = {}, int64_t groups = 1,
             int64_t inputZeroPoint = 0);
  Value pool(graph::Reduction kind, Value x, llvm::ArrayRef<int64_t> sizes, const Sliding &sliding);
  /// Negative axes count from the end.
  Value reduce(graph::Reduction kind, Value x, llvm::ArrayRef<int64_t> axes);
  Value softmax(Value x, int64_t axis, bool log);

  /// Calls the user's function.
  Values call(llvm::StringRef callee, llvm::ArrayRef<Value> inputs, DType type,
              llvm::ArrayRef<Shape> outputs);

  Value reshape(Value x, llvm::ArrayRef<int64_t> shape);
  Value transpose(Value x, llvm::ArrayRef<int64_t> permutation);
  Value moveAxis(Value x, int64_t from, int64_t to);
  /// `count` elements along one axis.
  Value slice(Value x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
  /// Repeats `x` along its axes of size 1, and along new leading ones.
  Value expand(Value x, llvm::ArrayRef<int64_t> shape);
  Value pad(Value x, llvm::ArrayRef<int64_t> padding, double value);
  Value concat(llvm::ArrayRef<Value> parts, int64_t axis);
  /// Joins along a new axis.
  Value stack(llvm::ArrayRef<Value> parts, int64_t axis);

private:
  Value checked(mlir::Operation *op);
  Value addArgument(unsigned position, DType type, llvm::ArrayRef<int64_t> shape,
                    const mlir::NamedAttrList &attributes);
  /// Gives the operands of an elementwise op one rank, and returns the result's shape.
  Shape align(llvm::MutableArrayRef<Value> operands);

  mlir::ImplicitLocOpBuilder builder;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  llvm::SmallVector<Value> outputs;
  llvm::SmallVector<mlir::DictionaryAttr> outputAttributes;
  llvm::MapVector<Value, Value> nextStates;
  int64_t operations = 0;
  unsigned inputs = 0;
  Value sizeValue;
  graph::SizedStrides strides;
  llvm::DenseSet<Value> known;
  llvm::DenseSet<Value> ofSizeAlone;
  llvm::DenseMap<Value, double> magnitudes;
  Diagnostics diagnostics;
};

void checkNodeCount(size_t nodes);

/// An axis that may count from the end, as one of `0..rank`.
int64_t resolveAxis(int64_t axis, int64_t rank);

/// The window, or an error that says why the lists do not describe one.
graph::Window windowOver(llvm::ArrayRef<int64_t> input, llvm::ArrayRef<int64_t> sizes,
                         const Sliding &sliding);

} // namespace qc
