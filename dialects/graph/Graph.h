#pragma once

#include "dialects/Types.h"
#include "dialects/graph/Window.h"

#include <mlir/Bytecode/BytecodeOpInterface.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/OpDefinition.h>
#include <mlir/IR/OpImplementation.h>
#include <mlir/Interfaces/SideEffectInterfaces.h>

#include "dialects/graph/GraphDialect.h.inc"
#include "dialects/graph/GraphEnums.h.inc"

namespace qc::graph {

mlir::LogicalResult verifyBroadcast(mlir::Operation *op);

/// Each result element depends only on the operands' elements at the same, broadcast, position.
template <typename Op>
class Elementwise : public mlir::OpTrait::TraitBase<Op, Elementwise> {
public:
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) { return verifyBroadcast(op); }
};

/// Elements are moved, and none is changed.
template <typename Op>
class Movement : public mlir::OpTrait::TraitBase<Op, Movement> {};

} // namespace qc::graph

#define GET_OP_CLASSES
#include "dialects/graph/GraphOps.h.inc"

namespace qc::graph {

/// Attributes of the model function's arguments and results.
constexpr llvm::StringLiteral nameAttribute = "graph.name";
constexpr llvm::StringLiteral scaleAttribute = "graph.scale";
constexpr llvm::StringLiteral zeroPointAttribute = "graph.zero_point";
/// On an input or output: the axis whose extent is the run's size.
constexpr llvm::StringLiteral sizedAxisAttribute = "graph.sized_axis";
/// On the argument that follows the inputs, if any: the least size and the bound.
constexpr llvm::StringLiteral sizeAttribute = "graph.size";
/// On the last arguments, which are state: the elements after a reset.
constexpr llvm::StringLiteral stateAttribute = "graph.state";
/// On the model function, once scheduled: the estimated peak in bytes, and the range of layers
/// during which it comes.
constexpr llvm::StringLiteral peakAttribute = "graph.peak";
/// On an op that computes in float: the reason, for the user.
constexpr llvm::StringLiteral whyFloatAttribute = "graph.why_float";

/// The function that stands for the model, in every phase. Null if there is none.
mlir::func::FuncOp modelFunction(mlir::ModuleOp module);

/// A tensor that lasts from one run to the next.
struct State {
  mlir::Value before;
  mlir::OpOperand *after;
  mlir::ElementsAttr initial;
};

llvm::ArrayRef<mlir::BlockArgument> inputsOf(mlir::func::FuncOp model);
mlir::OperandRange outputsOf(mlir::func::FuncOp model);
/// Null if every shape is fixed.
mlir::Value sizeArgument(mlir::func::FuncOp model);
llvm::SmallVector<State> statesOf(mlir::func::FuncOp model);

inline bool isElementwise(mlir::Operation *op) { return op && op->hasTrait<Elementwise>(); }
inline bool isMovement(mlir::Operation *op) { return op && op->hasTrait<Movement>(); }
inline bool isConstant(mlir::Value value) { return value.getDefiningOp<ConstantOp>() != nullptr; }

void eraseDeadOps(mlir::func::FuncOp function);

/// The elements of a value that is a constant.
Tensor constantOf(mlir::Value value);
/// The one number in a constant whose elements are all equal; empty for any other value.
std::optional<double> splatOf(mlir::Value value);
mlir::Value makeConstant(mlir::OpBuilder &builder, mlir::Location location, const Tensor &tensor);

/// The type of `value` with another element type, or another shape.
mlir::RankedTensorType withType(mlir::Value value, DType type);
mlir::RankedTensorType withShape(mlir::Value value, llvm::ArrayRef<int64_t> shape);

/// These return `value` itself where nothing would change.
mlir::Value makeReshape(mlir::OpBuilder &builder, mlir::Location location, mlir::Value value,
                        llvm::ArrayRef<int64_t> shape);
mlir::Value makeTranspose(mlir::OpBuilder &builder, mlir::Location location, mlir::Value value,
                          llvm::ArrayRef<int64_t> permutation);

/// The shape that elementwise operands broadcast to.
Shape broadcastShape(mlir::ValueRange operands);
/// The value whose bytes `value` shares.
mlir::Value skipReshapes(mlir::Value value);
/// Likewise through updates in place, in layers or not.
mlir::Value storageOf(mlir::Value value);

/// The elements of a tensor at `offset + dot(index, strides)`.
struct View {
  int64_t offset;
  Shape strides;
};
/// Empty unless the op is a slice or a transpose.
std::optional<View> viewOf(mlir::Operation *op);
/// Whether the kernel of an op that is not elementwise has its results in vectors.
bool takesEpilogue(mlir::Operation *op);
/// Null unless `value` is the result of this kind of arithmetic.
BinaryOp binaryOf(mlir::Value value, BinaryKind kind);
/// Whether ascending `axes` leave no gap.
inline bool areAdjacent(llvm::ArrayRef<int64_t> axes) {
  return axes.empty() || axes.back() - axes.front() < std::ssize(axes);
}
/// Whether targets may differ in the last bits of a float inside the layer.
bool isInexact(LayerOp layer);
/// A bound on the magnitude of every partial sum of an integer conv with constant weights, a pool
/// or a reduce. 0 for an op that sums no integers.
double largestSum(mlir::Operation *op);
/// How many inputs each result of a pool or a reduce covers, padding included.
int64_t windowSize(mlir::Operation *op);
/// The value that leaves a reduction of `type` unchanged.
double neutralOf(Reduction kind, DType type);
/// The type that pooling or reducing `input` gives.
DType reducedType(Reduction kind, DType input);

/// The user's name for the node that an op or layer came from.
std::string nodeName(mlir::Operation *op);
/// Empty for an unknown location.
std::string nodeName(mlir::Location location);

} // namespace qc::graph
