#include "compiler/import/GraphBuilder.h"

#include "compiler/interpreter/Evaluate.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/Verifier.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {
namespace {

NamedAttrList portAttributes(Builder &builder, const Port &port) {
  NamedAttrList attributes;
  attributes.set(nameAttribute, builder.getStringAttr(port.name));
  if (port.quantization) {
    attributes.set(scaleAttribute, builder.getF64FloatAttr(port.quantization->scale));
    attributes.set(zeroPointAttribute, builder.getI64IntegerAttr(port.quantization->zeroPoint));
  }
  if (port.sizedAxis)
    attributes.set(sizedAxisAttribute, builder.getI64IntegerAttr(*port.sizedAxis));
  return attributes;
}

void refuseLongIntegers(Value operand) {
  if (dtypeOf(operand) == DType::I64)
    fail("it reads {}, and integers may have at most 32 bits", describe(operand));
}

Tensor withoutLongIntegers(const Tensor &tensor) {
  if (tensor.type() != DType::I64)
    return tensor;
  if (!tensor.all([](double value) { return facts(DType::I32).holds(value); }))
    fail("a constant needs more than 32 bits");
  return tensor.converted(DType::I32);
}

Tensor zeroPointsAsWords(const Tensor &zeroPoints) {
  if (facts(zeroPoints.type()).bytes >= 4 &&
      !zeroPoints.all([](double value) { return facts(DType::I32).holds(value); }))
    fail("a zero point is not an integer of up to 32 bits");
  return zeroPoints.collapsed().converted(DType::I32);
}

} // namespace

std::pair<Sliding, Sliding> Sliding::splitFirst() const {
  if (strides.size() != 3 || dilations.size() != 3 || padding.size() != 6)
    fail("its strides, dilations or padding do not suit 3 axes");
  return {{{strides[0]}, {dilations[0]}, {padding[0], padding[1]}},
          {Shape(llvm::drop_begin(strides)), Shape(llvm::drop_begin(dilations)),
           Shape(llvm::drop_begin(padding, 2))}};
}

void checkNodeCount(size_t nodes) {
  if (nodes > maxNodes)
    throw FinalError(fmt::format("the model has {} nodes, and the limit is {}", nodes, maxNodes));
}

int64_t resolveAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail("there is no axis {} among {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Window windowOver(ArrayRef<int64_t> input, ArrayRef<int64_t> sizes, const Sliding &sliding) {
  if (auto window = Window::get(input, sizes, sliding.strides, sliding.dilations, sliding.padding))
    return *window;
  throw Error(describeBadWindow(input, sizes, sliding.strides, sliding.dilations, sliding.padding));
}

GraphBuilder::GraphBuilder(MLIRContext &context)
    : builder(UnknownLoc::get(&context), &context), module(ModuleOp::create(builder.getLoc())),
      diagnostics(&context) {
  builder.setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(builder, "model", builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
}

void GraphBuilder::setNode(StringRef name) {
  builder.setLoc(NameLoc::get(builder.getStringAttr(name)));
}

Value GraphBuilder::addArgument(unsigned position, DType type, ArrayRef<int64_t> shape,
                                const NamedAttrList &attributes) {
  checkShape(shape);
  (void)function.insertArgument(position, toTensorType(builder.getContext(), type, shape),
                                attributes.getDictionary(builder.getContext()), builder.getLoc());
  return function.getArgument(position);
}

void GraphBuilder::addSize(SizeRange range) {
  setNode("size");
  sizeValue =
      addArgument(inputs, DType::I32, {},
                  ArrayRef(builder.getNamedAttr(
                      sizeAttribute, builder.getDenseI64ArrayAttr({range.least, range.bound}))));
  magnitudes[sizeValue] = static_cast<double>(range.bound);
}

Value GraphBuilder::addInput(const Port &port) {
  setNode(port.name);
  Value input = addArgument(inputs++, port.type, port.shape, portAttributes(builder, port));
  if (!port.sizedAxis)
    return input;
  return create<SizedOp>(port.type, port.shape, input, sizeValue, Sizing::Unpack,
                         rowMajorStrides(port.shape)[*port.sizedAxis], 0.0);
}

Value GraphBuilder::addState(StringRef name, const Tensor &initial) {
  if (initial.type() == DType::F64)
    fail("it is {}; state is float32 or integers", describe(initial.type(), initial.shape()));
  llvm::scope_exit restore([this, node = builder.getLoc()] { builder.setLoc(node); });
  setNode(name);
  Tensor held = withoutLongIntegers(initial);
  Value state = addArgument(
      function.getNumArguments(), held.type(), held.shape(),
      ArrayRef(builder.getNamedAttr(stateAttribute, toAttribute(builder.getContext(), held))));
  return nextStates[state] = state;
}

void GraphBuilder::addOutput(Value value, StringRef name,
                             std::optional<Quantization> quantization) {
  Port port{name.str(), dtypeOf(value), Shape(shapeOf(value)), quantization};
  if (Shape own = strides.of(value); !own.empty()) {
    for (auto [axis, stride] : llvm::enumerate(rowMajorStrides(port.shape)))
      if (own == Shape{stride} && port.shape[axis] == strides.bound())
        port.sizedAxis = axis;
    if (!port.sizedAxis)
      fail("it may have one axis whose extent is the dynamic size, and no other that varies; fix "
           "the size with --shape");
    setNode(name);
    value = create<SizedOp>(port.type, port.shape, value, sizeValue, Sizing::Pack, own[0], 0.0);
  }
  outputs.push_back(value);
  outputAttributes.push_back(portAttributes(builder, port).getDictionary(builder.getContext()));
}

OwningOpRef<ModuleOp> GraphBuilder::finish() {
  llvm::append_range(outputs, llvm::make_second_range(nextStates));
  auto terminator = func::ReturnOp::create(builder, outputs);
  eraseDeadOps(function);
  // What a run overwrites without reading it need not be kept.
  SmallVector<State> states = statesOf(function);
  for (State state : llvm::reverse(states))
    if (llvm::all_of(state.before.getUses(), [&](OpOperand &use) { return &use == state.after; })) {
      terminator->eraseOperand(state.after->getOperandNumber());
      (void)function.eraseArgument(cast<BlockArgument>(state.before).getArgNumber());
    } else if (state.before.getType() != state.after->get().getType() ||
               !strides.of(state.after->get()).empty()) {
      fail("the state \"{}\" changes its shape or its type", nodeName(state.before.getLoc()));
    }
  eraseDeadOps(function);
  function.setType(
      builder.getFunctionType(function.getArgumentTypes(), terminator.getOperandTypes()));
  outputAttributes.resize(function.getNumResults(), builder.getDictionaryAttr({}));
  function.setAllResultAttrs(outputAttributes);
  return std::move(module);
}

Value GraphBuilder::checked(Operation *op) {
  if (++operations > maxOperations)
    throw FinalError(fmt::format(
        "with its loops written out, the model has more than {} operations", maxOperations));
  if (!isa<CheckOp, SizedOp>(op))
    llvm::for_each(op->getOperands(), refuseLongIntegers);
  if (failed(verify(op)))
    throw Error(diagnostics.latest());
  if (sizeValue && failed(strides.visit(op)))
    fail("it works along the axis that is dynamic; fix the size with --shape");
  if (isa<graph::CallOp>(op))
    return op->getResult(0);
  if (llvm::all_of(op->getOperands(), [&](Value operand) { return isKnown(operand); }))
    known.insert(op->getResult(0));
  if (llvm::all_of(op->getOperands(), [&](Value operand) { return followsSize(operand); }))
    ofSizeAlone.insert(op->getResult(0));
  return op->getResult(0);
}

Value GraphBuilder::clone(Operation *op, ValueRange operands) {
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  return checked(copy);
}

Value GraphBuilder::constant(const Tensor &tensor) {
  return checked(
      makeConstant(builder, builder.getLoc(), withoutLongIntegers(tensor)).getDefiningOp());
}

Value GraphBuilder::integers(ArrayRef<int64_t> values) {
  checkShape(std::ssize(values));
  return constant(Tensor::generate(DType::I64, {std::ssize(values)},
                                   [&](int64_t i) { return static_cast<double>(values[i]); }));
}

Value GraphBuilder::folded(Value value) {
  constexpr int64_t small = 64;
  return isKnown(value) && !isConstant(value) && !isFloat(value) && sizeOf(value) <= small
             ? constant(elementsOf(value, "value"))
             : value;
}

Values GraphBuilder::call(StringRef callee, ArrayRef<Value> inputs, DType type,
                          ArrayRef<Shape> shapes) {
  Shape table;
  int64_t total = 0;
  for (const Shape &shape : shapes) {
    checkShape(shape);
    table.push_back(std::ssize(shape));
    table.append(shape);
    total += elementCount(shape);
  }
  Value all = create<graph::CallOp>(type, {total}, inputs, callee, table);
  Values results;
  for (auto [shape, offset] :
       llvm::zip(shapes, all.getDefiningOp<graph::CallOp>().getOutputOffsets()))
    results.push_back(reshape(slice(all, 0, offset, elementCount(shape)), shape));
  return results;
}

double GraphBuilder::magnitudeOf(Value x) {
  if (magnitudes.contains(x))
    return magnitudes.at(x);
  Operation *op = x.getDefiningOp();
  auto largest = [&](ValueRange operands) {
    double most = 0;
    for (Value operand : operands)
      most = std::max(most, magnitudeOf(operand));
    return most;
  };
  double found = facts(dtypeOf(x)).highest;
  if (op && dtypeOf(x) == DType::I32)
    found = TypeSwitch<Operation *, double>(op)
                .Case([&](ConstantOp) { return largestFinite(constantOf(x)); })
                .Case<CheckOp, QuantizeOp, ShiftOp, RescaleOp>([](auto op) {
                  return static_cast<double>(std::max(-op.getMin(), op.getMax()));
                })
                .Case([&](BinaryOp op) {
                  double lhs = magnitudeOf(op.getLhs()), rhs = magnitudeOf(op.getRhs());
                  return op.getKind() == BinaryKind::Mul ? lhs * rhs
                         : op.getKind() == BinaryKind::Div
                             ? lhs / std::max(splatOf(op.getRhs()).value_or(1), 1.0)
                         : op.getKind() == BinaryKind::ShiftRight                       ? lhs
                         : op.getKind() == BinaryKind::And && splatOf(op.getRhs()) >= 0 ? rhs
                                                                                        : lhs + rhs;
                })
                .Case([&](ReduceOp op) {
                  return magnitudeOf(op.getInput()) *
                         static_cast<double>(op.getKind() == Reduction::Sum ? windowSize(op) : 1);
                })
                .Case([&](ClampOp op) {
                  double input = magnitudeOf(op.getInput());
                  return std::max(std::abs(std::clamp(-input, op.getMin(), op.getMax())),
                                  std::abs(std::clamp(input, op.getMin(), op.getMax())));
                })
                .Case([&](PadOp op) {
                  return std::max(magnitudeOf(op.getInput()), std::abs(op.getValue()));
                })
                .Case([&](SelectOp op) { return largest({op.getYes(), op.getNo()}); })
                .Case([&](EmbeddingOp op) { return magnitudeOf(op.getTable()); })
                .Case([&](PositionOp op) {
                  return static_cast<double>(shapeOf(op.getInput())[op.getAxis()]);
                })
                .Case([&](ResampleOp op) {
                  return magnitudeOf(op.getInput()) *
                         (op.getWeights() ? largestRowMagnitude(constantOf(op.getWeights())) : 1);
                })
                .Case<TopKOp, SuppressOp>([](Operation *op) {
                  return static_cast<double>(shapeOf(op->getOperand(0)).back());
                })
                .Case([&](graph::CallOp) { return found; })
                .Case([&](UnrealizedConversionCastOp) { return 0.0; })
                .Default([&](Operation *) { return largest(op->getOperands()); });
  return magnitudes[x] = found;
}

Value GraphBuilder::exact(Value x) {
  if (dtypeOf(x) == DType::I32 && magnitudeOf(x) > INT32_MAX)
    fail("its result could need more than the 32 bits in which int64 is computed");
  return x;
}

Value GraphBuilder::marked(Value x, ArrayRef<int64_t> sizedStrides) {
  for (int64_t stride : sizedStrides)
    x = create<SizedOp>(dtypeOf(x), shapeOf(x), x, sizeValue, Sizing::Mark, stride, 0.0);
  return x;
}

Value GraphBuilder::filled(Value x, ArrayRef<int64_t> sizedStrides, double value) {
  for (int64_t stride : sizedStrides) {
    auto mark = x.getDefiningOp<SizedOp>();
    if (mark && mark.getKind() == Sizing::Mark && mark.getStride() == stride)
      x = mark.getInput();
    x = create<SizedOp>(dtypeOf(x), shapeOf(x), x, sizeValue, Sizing::Fill, stride, value);
  }
  return x;
}

Value GraphBuilder::placeholder(function_ref<std::pair<DType, Shape>()> declared) {
  Type type;
  try {
    auto [elementType, shape] = declared();
    checkShape(shape);
    type = toTensorType(builder.getContext(), elementType, shape);
  } catch (const Error &) {
    type = toTensorType(builder.getContext(), DType::F32, {});
  }
  return UnrealizedConversionCastOp::create(builder, type, ValueRange()).getResult(0);
}

Tensor GraphBuilder::elementsOf(Value value, StringRef what) {
  if (!isKnown(value))
    fail("the {} must be constant, not computed at run time", what);
  SetVector<Operation *> needed;
  needed.insert(value.getDefiningOp());
  for (size_t i = 0; i < needed.size(); ++i)
    for (Value operand : needed[i]->getOperands())
      needed.insert(operand.getDefiningOp());
  auto ordered = needed.takeVector();
  llvm::sort(ordered, [](Operation *lhs, Operation *rhs) { return lhs->isBeforeInBlock(rhs); });
  DenseMap<Value, Tensor> values;
  for (Operation *op : ordered) {
    Tensor result =
        evaluate(op, llvm::map_to_vector(op->getOperands(), [&](Value v) { return values.at(v); }));
    values[op->getResult(0)] = result;
  }
  return values.at(value);
}

Value GraphBuilder::quantize(Value x, DType type, const Tensor &scale, const Tensor &zeroPoint,
                             Rounding rounding, int64_t min, int64_t max) {
  Value scales = constant(scale.converted(DType::F64).collapsed());
  return create<QuantizeOp>(type, shapeOf(x), x, scales, constant(zeroPointsAsWords(zeroPoint)),
                            rounding, min, max);
}

Value GraphBuilder::dequantize(Value x, const Tensor &scale, const Tensor &zeroPoint) {
  // Only weights may have such scales.
  if (isKnown(x) && !scale.all([](double value) { return value > 0; }))
    x = constant(elementsOf(x, "weights"));
  Value scales = constant(scale.converted(DType::F64).collapsed());
  return create<DequantizeOp>(DType::F32, shapeOf(x), x, scales,
                              constant(zeroPointsAsWords(zeroPoint)));
}

Value GraphBuilder::rounded(Value x, DType type, int64_t min, int64_t max, int64_t offset) {
  return quantize(x, type, Tensor::scalar(DType::F64, 1),
                  Tensor::scalar(DType::I32, static_cast<double>(offset)), Rounding::Even, min,
                  max);
}

Value GraphBuilder::toWords(Value integers) {
  return dtypeOf(integers) == DType::I32
             ? integers
             : create<WidenOp>(DType::I32, shapeOf(integers), integers, 0);
}

Value GraphBuilder::isNotZero(Value x) {
  Value zero = real(0), one = real(1);
  return select(Comparison::Equal, isFloat(x) ? x : toFloat(x), zero, zero, one);
}

Value GraphBuilder::toFloat(Value integers) {
  return dequantize(integers, Tensor::scalar(DType::F64, 1), Tensor::scalar(DType::I32, 0));
}

Value GraphBuilder::lookup(Value x, DType type, function_ref<int32_t(int32_t)> function) {
  const DTypeFacts &result = facts(type);
  auto lowest = static_cast<int32_t>(facts(dtypeOf(x)).lowest);
  Tensor table = Tensor::generate(type, {256}, [&](int64_t i) {
    return std::clamp<double>(function(lowest + static_cast<int32_t>(i)), result.lowest,
                              result.highest);
  });
  return create<LookupOp>(type, shapeOf(x), x,
                          cast<DenseIntElementsAttr>(toAttribute(builder.getContext(), table)));
}

Value GraphBuilder::clamp(Value x, double min, double max) {
  const DTypeFacts &type = facts(dtypeOf(x));
  if (min <= type.lowest && max >= type.highest)
    return x;
  return create<ClampOp>(type.type, shapeOf(x), x, std::max(min, type.lowest),
                         std::min(max, type.highest));
}

Value GraphBuilder::unary(UnaryKind kind, Value x) {
  return create<UnaryOp>(DType::F32, shapeOf(x), x, kind);
}

Value GraphBuilder::binary(BinaryKind kind, Value lhs, Value rhs) {
  llvm::for_each(ArrayRef<Value>{lhs, rhs}, refuseLongIntegers);
  if (dtypeOf(lhs) != dtypeOf(rhs) || facts(dtypeOf(lhs)).bytes != 4)
    fail("cannot {} {} and {}", stringifyEnum(kind), describe(lhs), describe(rhs));
  Value operands[] = {lhs, rhs};
  Shape shape = align(operands);
  return create<BinaryOp>(dtypeOf(lhs), shape, operands[0], operands[1], kind);
}

Value GraphBuilder::select(Comparison test, Value lhs, Value rhs, Value yes, Value no) {
  if (dtypeOf(yes) != dtypeOf(no) || facts(dtypeOf(yes)).bytes != 4)
    fail("cannot choose between {} and {}", describe(yes), describe(no));
  Value operands[] = {lhs, rhs, yes, no};
  Shape shape = align(operands);
  return create<SelectOp>(dtypeOf(yes), shape, operands[0], operands[1], operands[2], operands[3],
                          test);
}

Shape GraphBuilder::align(MutableArrayRef<Value> operands) {
  int64_t rank = *llvm::max_element(llvm::map_to_vector(operands, rankOf));
  for (Value &operand : operands)
    if (rankOf(operand) > 0) {
      Shape shape(shapeOf(operand));
      shape.insert(shape.begin(), rank - rankOf(operand), 1);
      operand = reshape(operand, shape);
    }
  return broadcastShape(ArrayRef<Value>(operands));
}

Value GraphBuilder::conv(Value x, Value weights, const Sliding &sliding, int64_t groups,
                         int64_t inputZeroPoint) {
  if (!isKnown(weights))
    fail("the weights must be constant, not computed at run time");
  if (rankOf(weights) < 2)
    fail("the weights are {}, and need at least two axes", describe(weights));
  ArrayRef<int64_t> filters = shapeOf(weights);
  Shape shape = windowOver(shapeOf(x), filters.drop_front().drop_back(), sliding)
                    .resultShape(filters.front());
  return create<ConvOp>(isFloat(x) ? DType::F32 : DType::I32, shape, x, weights, /*scales=*/Value(),
                        sliding.strides, sliding.dilations, sliding.padding, groups,
                        inputZeroPoint);
}

Value GraphBuilder::pool(Reduction kind, Value x, ArrayRef<int64_t> sizes, const Sliding &sliding) {
  Window window = windowOver(shapeOf(x), sizes, sliding);
  return create<PoolOp>(reducedType(kind, dtypeOf(x)), window.resultShape(window.channels), x, kind,
                        sizes, sliding.strides, sliding.dilations, sliding.padding);
}

Value GraphBuilder::reduce(Reduction kind, Value x, ArrayRef<int64_t> axes) {
  Shape resolved, fixed, shape(shapeOf(x)), crossed;
  for (int64_t axis : axes)
    resolved.push_back(resolveAxis(axis, rankOf(x)));
  llvm::sort(resolved);
  resolved.erase(llvm::unique(resolved), resolved.end());
  for (int64_t axis : resolved) {
    Shape own = strides.along(x, axis);
    if (own.empty() && std::exchange(shape[axis], 1) > 1)
      fixed.push_back(axis);
    llvm::append_range(crossed, own);
    shape[axis] = 1;
  }
  // With the fixed axes gone first, little is left to fill.
  if (!crossed.empty() && !fixed.empty())
    return reduce(kind, reduce(kind, x, fixed), resolved);
  x = filled(x, crossed, neutralOf(kind, dtypeOf(x)));
  return create<ReduceOp>(reducedType(kind, dtypeOf(x)), shape, x, kind, resolved);
}

Value GraphBuilder::softmax(Value x, int64_t axis, bool log) {
  Value rows = moveAxis(x, axis, -1);
  Shape crossed = strides.along(rows, rankOf(rows) - 1);
  rows = create<SoftmaxOp>(DType::F32, shapeOf(rows), filled(rows, crossed, -infinity), log);
  return moveAxis(marked(rows, crossed), -1, axis);
}

Value GraphBuilder::reshape(Value x, ArrayRef<int64_t> shape) {
  return shapeOf(x) == shape ? x : create<ReshapeOp>(dtypeOf(x), shape, x);
}

Value GraphBuilder::transpose(Value x, ArrayRef<int64_t> permutation) {
  Shape order, shape;
  for (int64_t axis : permutation) {
    order.push_back(resolveAxis(axis, rankOf(x)));
    shape.push_back(shapeOf(x)[order.back()]);
  }
  if (std::ssize(order) == rankOf(x) && isIdentityPermutation(order))
    return x;
  return create<TransposeOp>(dtypeOf(x), shape, x, order);
}

Value GraphBuilder::moveAxis(Value x, int64_t from, int64_t to) {
  from = resolveAxis(from, rankOf(x));
  Shape order = llvm::to_vector(llvm::seq(rankOf(x)));
  order.erase(order.begin() + from);
  order.insert(order.begin() + resolveAxis(to, rankOf(x)), from);
  return transpose(x, order);
}

Value GraphBuilder::slice(Value x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  axis = resolveAxis(axis, rankOf(x));
  Shape starts(rankOf(x), 0), steps(rankOf(x), 1), shape(shapeOf(x));
  if (start == 0 && count == shape[axis] && (step == 1 || count == 1))
    return x;
  starts[axis] = start;
  steps[axis] = count == 1 ? 1 : step;
  shape[axis] = count;
  return create<SliceOp>(dtypeOf(x), shape, x, starts, steps);
}

Value GraphBuilder::expand(Value x, ArrayRef<int64_t> shape) {
  Shape own(shapeOf(x));
  own.insert(own.begin(), std::max<int64_t>(std::ssize(shape) - rankOf(x), 0), 1);
  x = reshape(x, own);
  for (int64_t axis = -std::ssize(shape); axis < 0; ++axis)
    if (own.end()[axis] == 1)
      x = slice(x, axis, 0, shape.end()[axis], /*step=*/0);
  return x;
}

Value GraphBuilder::pad(Value x, ArrayRef<int64_t> padding, double value) {
  if (std::ssize(padding) != 2 * rankOf(x))
    fail("{} amounts of padding do not suit {}", padding.size(), describe(x));
  Shape shape(shapeOf(x));
  for (auto [i, amount] : llvm::enumerate(padding))
    shape[i / 2] += std::clamp(amount, int64_t{0}, maxTensorElements);
  if (llvm::all_of(padding, [](int64_t amount) { return amount == 0; }))
    return x;
  return create<PadOp>(dtypeOf(x), shape, x, padding, value);
}

Value GraphBuilder::concat(ArrayRef<Value> parts, int64_t axis) {
  if (parts.empty())
    fail("there is nothing to join");
  if (parts.size() == 1)
    return parts.front();
  Shape shape(shapeOf(parts.front()));
  axis = resolveAxis(axis, std::ssize(shape));
  for (Value part : parts.drop_front())
    shape[axis] += axis < rankOf(part) ? shapeOf(part)[axis] : 0;
  return create<ConcatOp>(dtypeOf(parts.front()), shape, parts, axis);
}

Value GraphBuilder::stack(ArrayRef<Value> parts, int64_t axis) {
  return concat(llvm::map_to_vector(parts,
                                    [&](Value part) {
                                      Shape shape(shapeOf(part));
                                      shape.insert(
                                          shape.begin() + resolveAxis(axis, rankOf(part) + 1), 1);
                                      return reshape(part, shape);
                                    }),
                axis);
}

} // namespace qc
