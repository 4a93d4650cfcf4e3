#include "compiler/import/GraphBuilder.h"

#include "compiler/interpreter/Evaluate.h"

#include <llvm/ADT/SetVector.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>
#include <mlir/IR/Verifier.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {
namespace {

DictionaryAttr portAttributes(Builder &builder, StringRef name,
                              std::optional<Quantization> quantization) {
  NamedAttrList attributes;
  attributes.set(nameAttribute, builder.getStringAttr(name));
  if (quantization) {
    attributes.set(scaleAttribute, builder.getF64FloatAttr(quantization->scale));
    attributes.set(zeroPointAttribute, builder.getI64IntegerAttr(quantization->zeroPoint));
  }
  return attributes.getDictionary(builder.getContext());
}

void refuseLongIntegers(Value operand) {
  if (dtypeOf(operand) == DType::I64)
    fail("it reads {}, and an int64 input can only go straight to an embedding", describe(operand));
}

Tensor zeroPointsAsWords(const Tensor &zeroPoints) {
  if (!zeroPoints.all([](double value) { return facts(DType::I32).holds(value); }))
    fail("a zero point is not an integer of up to 32 bits");
  return zeroPoints.converted(DType::I32).collapsed();
}

} // namespace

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

Value GraphBuilder::addInput(const Port &port) {
  checkShape(port.shape);
  setNode(port.name);
  (void)function.insertArgument(
      function.getNumArguments(), toTensorType(builder.getContext(), port.type, port.shape),
      portAttributes(builder, port.name, port.quantization), builder.getLoc());
  return function.getArguments().back();
}

void GraphBuilder::addOutput(Value value, StringRef name,
                             std::optional<Quantization> quantization) {
  outputs.push_back(value);
  outputAttributes.push_back(portAttributes(builder, name, quantization));
}

OwningOpRef<ModuleOp> GraphBuilder::finish() {
  func::ReturnOp::create(builder, outputs);
  function.setType(
      builder.getFunctionType(function.getArgumentTypes(), ValueRange(outputs).getTypes()));
  function.setAllResultAttrs(outputAttributes);
  return std::move(module);
}

Value GraphBuilder::checked(Operation *op) {
  if (!isa<EmbeddingOp>(op))
    llvm::for_each(op->getOperands(), refuseLongIntegers);
  if (failed(verify(op)))
    throw Error(diagnostics.latest());
  if (llvm::all_of(op->getOperands(), [&](Value operand) { return isKnown(operand); }))
    known.insert(op->getResult(0));
  return op->getResult(0);
}

Value GraphBuilder::constant(const Tensor &tensor) {
  Tensor stored = tensor;
  if (tensor.type() == DType::I64) {
    if (!tensor.all([](double value) { return facts(DType::I32).holds(value); }))
      fail("a constant needs more than 32 bits");
    stored = tensor.converted(DType::I32);
  }
  return checked(makeConstant(builder, builder.getLoc(), stored).getDefiningOp());
}

Value GraphBuilder::placeholder(function_ref<std::pair<DType, Shape>()> declared) {
  Type type;
  try {
    auto [elementType, shape] = declared();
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
  Value scales = constant(scale.converted(DType::F64).collapsed());
  return create<DequantizeOp>(DType::F32, shapeOf(x), x, scales,
                              constant(zeroPointsAsWords(zeroPoint)));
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
  int64_t rank = std::max(rankOf(lhs), rankOf(rhs));
  for (Value *operand : {&lhs, &rhs})
    if (rankOf(*operand) > 0) {
      Shape shape(shapeOf(*operand));
      shape.insert(shape.begin(), rank - rankOf(*operand), 1);
      *operand = reshape(*operand, shape);
    }
  return create<BinaryOp>(dtypeOf(lhs), broadcastShape({lhs, rhs}), lhs, rhs, kind);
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
  Shape resolved, shape(shapeOf(x));
  for (int64_t axis : axes) {
    resolved.push_back(resolveAxis(axis, rankOf(x)));
    shape[resolved.back()] = 1;
  }
  llvm::sort(resolved);
  resolved.erase(llvm::unique(resolved), resolved.end());
  return create<ReduceOp>(reducedType(kind, dtypeOf(x)), shape, x, kind, resolved);
}

Value GraphBuilder::softmax(Value x, int64_t axis, bool log) {
  Value rows = moveAxis(x, axis, -1);
  return moveAxis(create<SoftmaxOp>(DType::F32, shapeOf(rows), rows, log), -1, axis);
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
  if (start == 0 && count == shape[axis] && step == 1)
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
  for (auto [axis, extent] : llvm::enumerate(shape))
    if (own[axis] == 1)
      x = slice(x, static_cast<int64_t>(axis), 0, extent, /*step=*/0);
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
