#include "dialects/graph/Graph.h"

#include "support/Text.h"

#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/Builders.h>

using namespace mlir;

#include "dialects/graph/GraphDialect.cpp.inc"
#include "dialects/graph/GraphEnums.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/graph/GraphOps.cpp.inc"

namespace qc::graph {

void GraphDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "dialects/graph/GraphOps.cpp.inc"
      >();
}

Window ConvOp::getWindow() {
  return Window::get(shapeOf(getInput()), shapeOf(getWeights()).drop_front().drop_back(),
                     getStrides(), getDilations(), getPadding())
      .value();
}

bool ConvOp::isDepthwise() {
  return getGroups() > 1 && getGroups() == shapeOf(getInput()).back() &&
         getGroups() == shapeOf(*this).back();
}

Window PoolOp::getWindow() {
  return Window::get(shapeOf(getInput()), getSizes(), getStrides(), getDilations(), getPadding())
      .value();
}

Shape CallOp::getOutputOffsets() {
  Shape offsets = {0};
  for (ArrayRef<int64_t> rest = getOutputs(); !rest.empty(); rest = rest.drop_front(1 + rest[0]))
    offsets.push_back(offsets.back() + elementCount(rest.slice(1, rest[0])));
  offsets.pop_back();
  return offsets;
}

std::vector<int32_t> CallOp::getShapeTable() {
  Shape table;
  for (Value input : getInputs()) {
    table.push_back(rankOf(input));
    llvm::append_range(table, shapeOf(input));
  }
  llvm::append_range(table, getOutputs());
  return {table.begin(), table.end()};
}

Operation *LayerOp::getAnchor() {
  Operation *first = &getBody()->front();
  return isElementwise(first) ? nullptr : first;
}

Operation *LayerOp::getRoot() { return getBody()->getTerminator()->getPrevNode(); }

func::FuncOp modelFunction(ModuleOp module) {
  for (auto function : module.getOps<func::FuncOp>())
    if (function.isPublic() && !function.isExternal())
      return function;
  return {};
}

ArrayRef<BlockArgument> inputsOf(func::FuncOp model) {
  return model.getArguments().drop_back(statesOf(model).size() + (sizeArgument(model) ? 1 : 0));
}

OperandRange outputsOf(func::FuncOp model) {
  return model.front().getTerminator()->getOperands().drop_back(statesOf(model).size());
}

Value sizeArgument(func::FuncOp model) {
  for (BlockArgument argument : model.getArguments())
    if (model.getArgAttr(argument.getArgNumber(), sizeAttribute))
      return argument;
  return {};
}

SmallVector<State> statesOf(func::FuncOp model) {
  SmallVector<State> states;
  for (BlockArgument argument : model.getArguments())
    if (auto initial =
            model.getArgAttrOfType<ElementsAttr>(argument.getArgNumber(), stateAttribute))
      states.push_back({argument, nullptr, initial});
  for (auto [state, result] :
       llvm::zip(states, model.front().getTerminator()->getOpOperands().take_back(states.size())))
    state.after = &result;
  return states;
}

void eraseDeadOps(func::FuncOp function) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isOpTriviallyDead(&op))
      op.erase();
}

Tensor constantOf(Value value) { return toTensor(value.getDefiningOp<ConstantOp>().getValue()); }

std::optional<double> splatOf(Value value) {
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant || !constant.getValue().isSplat())
    return std::nullopt;
  return Tensor::borrow(dtypeOf(value), {}, rawBytes(constant.getValue()).data())[0];
}

Value makeConstant(OpBuilder &builder, Location location, const Tensor &tensor) {
  ElementsAttr elements = toAttribute(builder.getContext(), tensor);
  return ConstantOp::create(builder, location, elements.getType(), elements);
}

RankedTensorType withType(Value value, DType type) {
  return toTensorType(value.getContext(), type, shapeOf(value));
}

RankedTensorType withShape(Value value, ArrayRef<int64_t> shape) {
  return toTensorType(value.getContext(), dtypeOf(value), shape);
}

Value makeReshape(OpBuilder &builder, Location location, Value value, ArrayRef<int64_t> shape) {
  if (shapeOf(value) == shape)
    return value;
  if (isConstant(value))
    return makeConstant(builder, location, constantOf(value).reshaped(shape));
  return ReshapeOp::create(builder, location, withShape(value, shape), value);
}

Value makeTranspose(OpBuilder &builder, Location location, Value value,
                    ArrayRef<int64_t> permutation) {
  if (rankOf(value) == 0 || isIdentityPermutation(permutation))
    return value;
  if (isConstant(value))
    return makeConstant(builder, location, constantOf(value).transposed(permutation));
  return TransposeOp::create(builder, location,
                             withShape(value, applyPermutation(shapeOf(value), permutation)), value,
                             permutation);
}

Shape broadcastShape(ValueRange operands) {
  Shape shape;
  for (Value operand : operands)
    shape = broadcastShapes(shape, shapeOf(operand));
  return shape;
}

Value skipReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

Value storageOf(Value value) {
  value = skipReshapes(value);
  auto layer = value.getDefiningOp<LayerOp>();
  auto update = dyn_cast_if_present<UpdateOp>(layer ? layer.getRoot() : value.getDefiningOp());
  return update && update.getInPlace() ? storageOf(update.getTarget()) : value;
}

std::optional<View> viewOf(Operation *op) {
  if (!isa_and_present<SliceOp, TransposeOp>(op))
    return std::nullopt;
  Shape strides = rowMajorStrides(shapeOf(op->getOperand(0)));
  if (auto slice = dyn_cast<SliceOp>(op))
    return View{linearize(slice.getStarts(), strides),
                computeElementwiseMul(strides, slice.getSteps())};
  return View{0, applyPermutation(strides, cast<TransposeOp>(op).getPermutation())};
}

bool takesEpilogue(Operation *op) {
  constexpr int64_t shortestRun = 8;
  Value result = op->getResult(0);
  if (std::optional<View> view = viewOf(op))
    return isFloat(result) && rankOf(result) > 0 && view->strides.back() == 1 &&
           shapeOf(result).back() >= shortestRun;
  return !isMovement(op) &&
         !isa<UpdateOp, CheckOp, ExtendOp, SizedOp, CallOp, TopKOp, SuppressOp>(op);
}

BinaryOp binaryOf(Value value, BinaryKind kind) {
  auto op = value.getDefiningOp<BinaryOp>();
  return op && op.getKind() == kind ? op : nullptr;
}

bool isInexact(LayerOp layer) {
  return llvm::any_of(*layer.getBody(), [](Operation &op) {
    auto reduce = dyn_cast<ReduceOp>(op);
    return isa<UnaryOp, SoftmaxOp, NormalizeOp, AttentionOp>(op) ||
           (reduce && isFloat(reduce) && reduce.getKind() == Reduction::Sum);
  });
}

double largestSum(Operation *op) {
  if (!isa<ConvOp, PoolOp, ReduceOp>(op) || isFloat(op->getResult(0)))
    return 0;
  const DTypeFacts &input = facts(dtypeOf(op->getOperand(0)));
  double range = input.highest - input.lowest;
  if (auto conv = dyn_cast<ConvOp>(op))
    return range * largestRowMagnitude(constantOf(conv.getWeights()));
  if (op->getAttrOfType<ReductionAttr>("kind").getValue() != Reduction::Sum)
    return 0;
  return range * static_cast<double>(windowSize(op));
}

int64_t windowSize(Operation *op) {
  auto pool = dyn_cast<PoolOp>(op);
  return pool ? elementCount(pool.getSizes())
              : sizeOf(op->getOperand(0)) / sizeOf(op->getResult(0));
}

double neutralOf(Reduction kind, DType type) {
  if (kind == Reduction::Sum)
    return 0;
  return kind == Reduction::Max ? facts(type).lowest : facts(type).highest;
}

DType reducedType(Reduction kind, DType input) {
  return kind == Reduction::Sum && !facts(input).isFloat() ? DType::I32 : input;
}

std::string nodeName(Location location) {
  if (auto named = location->findInstanceOf<NameLoc>())
    return toPrintable(named.getName());
  if (auto position = location->findInstanceOf<FileLineColLoc>())
    return "line " + std::to_string(position.getLine());
  return "";
}

std::string nodeName(Operation *op) {
  std::string name = nodeName(op->getLoc());
  return name.empty() ? op->getName().stripDialect().str() : name;
}

} // namespace qc::graph
