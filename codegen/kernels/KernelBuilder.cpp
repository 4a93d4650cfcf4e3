#include "codegen/kernels/KernelBuilder.h"

#include "dialects/graph/Rows.h"

#include <mlir/IR/Matchers.h>

#include <bit>

using namespace mlir;

namespace qc::codegen {
namespace {

bool isZero(Value value) { return matchPattern(value, m_Zero()); }

} // namespace

KernelBuilder::KernelBuilder(const Target &target, graph::LayerOp layer, StringRef name,
                             const graph::SizedStrides &sized, int64_t shares)
    : ImplicitLocOpBuilder(UnknownLoc::get(layer.getContext()), layer.getContext()),
      machine(target), layer(layer), sized(sized), shareCount(shares) {
  kernel = func::FuncOp::create(layer.getLoc(), name,
                                getFunctionType({getIndexType(), getIndexType()}, {}));
  kernel.setPrivate();
  Block *body = kernel.addEntryBlock();
  for (auto [argument, label] : llvm::zip(body->getArguments(), std::array{"first", "last"}))
    argument.setLoc(NameLoc::get(getStringAttr(label)));
  setInsertionPointToEnd(body);
  setInsertionPoint(func::ReturnOp::create(*this));
  addParameter(dtypeOf(layer), "output", layer.getResult(), /*written=*/true);
}

Pointer KernelBuilder::addParameter(DType type, StringRef name, Binding binding, bool written) {
  unsigned position = bound.size();
  NamedAttrList attributes;
  if (written)
    attributes.set(kernel::writtenAttribute, getUnitAttr());
  (void)kernel.insertArgument(position, kernel::pointerTo(context, type),
                              attributes.getDictionary(context), NameLoc::get(getStringAttr(name)));
  bound.push_back(std::move(binding));
  return {*this, kernel.getArgument(position)};
}

Pointer KernelBuilder::input(Value tensor, StringRef name) {
  Pointer &pointer = inputs[tensor];
  if (!pointer)
    pointer = addParameter(dtypeOf(tensor), name, tensor, /*written=*/false);
  return pointer;
}

Pointer KernelBuilder::constant(const Tensor &data, StringRef name) {
  return addParameter(data.type(), name, data, /*written=*/false);
}

Pointer KernelBuilder::pinnedConstant(Pointer constant, StringRef name) {
  if (!constant || !target().pinsConstants)
    return constant;
  return {*this, named(kernel::PinOp::create(*this, constant.materialize()), name)};
}

Pointer KernelBuilder::scratch(DType type, int64_t elements, StringRef name, bool kept) {
  int64_t bytes = elements * facts(type).bytes;
  if (shareCount == 1)
    return addParameter(type, name, Scratch{bytes, kept}, /*written=*/true);
  // With few different sizes, kernels reuse the scratch memory that their core already holds.
  bytes = std::max(static_cast<int64_t>(std::bit_ceil<uint64_t>(bytes)), 2 * cacheLine);
  Pointer all = addParameter(type, name, Scratch{bytes * shareCount, kept}, /*written=*/true);
  return all.at(Index(*this, kernel.getArguments().end()[-2]) * (bytes / facts(type).bytes),
                "own_" + name.str());
}

Pointer KernelBuilder::shared(DType type, int64_t elements) {
  return {*this, kernel::SharedOp::create(*this, kernel::pointerTo(context, type),
                                          elements * facts(type).bytes)};
}

Pointer KernelBuilder::ranges(Value tensor, int64_t elements) {
  Pointer &pointer = rangesOf[tensor];
  if (!pointer)
    pointer = addParameter(DType::F32, "ranges", Ranges{tensor, 4 * elements},
                           /*written=*/tensor == layer);
  return pointer;
}

Pointer KernelBuilder::row(Value tensor, Pointer base, Index index) {
  if (graph::keptRows(tensor) == 0)
    return base + index * (sizeOf(tensor) / graph::rowCount(tensor));
  Pointer &table = rowTables[tensor];
  if (!table)
    table = addParameter(DType::I32, "row_table", RowTable{tensor}, /*written=*/false);
  return base + loadIndex(table, index);
}

Index KernelBuilder::loadIndex(Pointer from, Index position) {
  Value pointer = from.materialize();
  return {*this, kernel::LoadIndexOp::create(*this, pointer, position.materialize(*this))};
}

Index KernelBuilder::size() {
  if (sizeIndex.isConstant()) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(&kernel.front());
    sizeIndex = loadIndex(input(sized.size(), "size_at"), 0).named("size");
  }
  return sizeIndex;
}

Count KernelBuilder::liveTiles(Value tensor, int64_t extent, int64_t stride, int64_t tile) const {
  for (int64_t perSize : sized.of(tensor))
    if (perSize % stride == 0 && perSize * sized.bound() == extent * stride)
      return {1, perSize / stride, tile};
  return {llvm::divideCeilSigned(extent, tile)};
}

Index KernelBuilder::live(Value tensor, int64_t extent, int64_t stride) {
  return valueOf(liveTiles(tensor, extent, stride, 1));
}

Index KernelBuilder::live(Value tensor, int64_t axis) {
  return live(tensor, shapeOf(tensor)[axis], rowMajorStrides(shapeOf(tensor))[axis]);
}

Value KernelBuilder::compare(arith::CmpIPredicate predicate, Index lhs, Index rhs) {
  Value left = lhs.materialize(*this), right = rhs.materialize(*this);
  return arith::CmpIOp::create(*this, predicate, left, right);
}

VectorType KernelBuilder::vectorType(DType type) {
  return VectorType::get({machine.lanes},
                         toElementType(context, type == DType::F32 ? type : DType::I32));
}

Value KernelBuilder::splat(DType type, double value) {
  VectorType vector = vectorType(type);
  return arith::ConstantOp::create(
      *this, type == DType::F32 ? DenseElementsAttr::get(vector, static_cast<float>(value))
                                : DenseElementsAttr::get(
                                      vector, static_cast<int32_t>(static_cast<int64_t>(value))));
}

Value KernelBuilder::load(Pointer from, int64_t count) {
  return kernel::LoadOp::create(*this, vectorType(from.type()), from.materialize(), count);
}

void KernelBuilder::store(Pointer to, Value value, int64_t count) {
  kernel::StoreOp::create(*this, to.materialize(), value, count);
}

Value KernelBuilder::broadcast(Pointer from) {
  return kernel::BroadcastOp::create(*this, vectorType(from.type()), from.materialize());
}

Value KernelBuilder::add(Value lhs, Value rhs) {
  if (isFloat(lhs))
    return arith::AddFOp::create(*this, lhs, rhs);
  return isZero(rhs) ? lhs : arith::AddIOp::create(*this, lhs, rhs);
}

Value KernelBuilder::sub(Value lhs, Value rhs) {
  if (isFloat(lhs))
    return arith::SubFOp::create(*this, lhs, rhs);
  return isZero(rhs) ? lhs : arith::SubIOp::create(*this, lhs, rhs);
}

Value KernelBuilder::mul(Value lhs, Value rhs) {
  if (isFloat(lhs))
    return arith::MulFOp::create(*this, lhs, rhs);
  return arith::MulIOp::create(*this, lhs, rhs);
}

Value KernelBuilder::div(Value lhs, Value rhs) {
  if (isFloat(lhs))
    return arith::DivFOp::create(*this, lhs, rhs,
                                 graph::isInexact(layer) ? arith::FastMathFlags::afn
                                                         : arith::FastMathFlags::none);
  return arith::DivSIOp::create(*this, lhs, rhs);
}

Value KernelBuilder::max(Value lhs, Value rhs) { return kernel::MaxOp::create(*this, lhs, rhs); }

Value KernelBuilder::min(Value lhs, Value rhs) { return kernel::MinOp::create(*this, lhs, rhs); }

Value KernelBuilder::shiftLeft(Value value, Value bits) {
  return isZero(bits) ? value : arith::ShLIOp::create(*this, value, bits);
}

Value KernelBuilder::shiftRight(Value value, Value bits) {
  return isZero(bits) ? value : arith::ShRSIOp::create(*this, value, bits);
}

Value KernelBuilder::mulHigh(Value lhs, Value rhs) {
  return kernel::MulHighOp::create(*this, lhs, rhs);
}

Value KernelBuilder::toFloat(Value value) {
  return arith::SIToFPOp::create(*this, vectorType(DType::F32), value);
}

Value KernelBuilder::neutral(graph::Reduction kind, DType type) {
  return splat(type, graph::neutralOf(kind, type));
}

Value KernelBuilder::reduce(graph::Reduction kind, Value total, Value value) {
  if (kind != graph::Reduction::Sum)
    return kind == graph::Reduction::Max ? max(total, value) : min(total, value);
  return isFloat(total)
             ? add(total, value)
             : arith::AddIOp::create(*this, total, value, arith::IntegerOverflowFlags::nsw);
}

Value KernelBuilder::acrossLanes(graph::Reduction kind, Value value) {
  if (machine.lanes == 1)
    return value;
  if (kind == graph::Reduction::Sum)
    return kernel::SumLanesOp::create(*this, value);
  if (kind == graph::Reduction::Max)
    return kernel::MaxLanesOp::create(*this, value);
  return kernel::MinLanesOp::create(*this, value);
}

Value KernelBuilder::acrossGroup(graph::Reduction kind, Value value) {
  Pointer exchange = shared(dtypeOf(value), machine.groupSize);
  store(exchange + invocation(), value, 1);
  barrier();
  Value total = loop("i", machine.lanes, machine.groupSize, machine.lanes,
                     {load(exchange, machine.lanes)}, [&](Index i, const Values &totals) {
                       return Values{reduce(kind, totals[0], load(exchange + i, machine.lanes))};
                     })[0];
  barrier();
  return acrossLanes(kind, total);
}

Value KernelBuilder::gatherLanes(int64_t count, function_ref<Value(int64_t)> lane) {
  Value gathered = lane(0);
  for (int64_t i = 1; i < count; ++i)
    gathered = kernel::KeepOp::create(*this, gathered, lane(i), i);
  return gathered;
}

Value KernelBuilder::choose(Value condition, Value yes, Value no) {
  return arith::SelectOp::create(*this, condition, yes, no);
}

Value KernelBuilder::select(graph::Comparison test, Value lhs, Value rhs, Value yes, Value no) {
  Value mask =
      kernel::CompareOp::create(*this, vectorType(DType::I32), lhs, rhs, stringifyEnum(test));
  return kernel::BlendOp::create(*this, mask, yes, no);
}

void KernelBuilder::fill(Pointer to, Index count, double value) {
  if (count.isConstant() && count.constantPart() == 0)
    return;
  Value pointer = to.materialize();
  kernel::FillOp::create(*this, pointer, count.materialize(*this), value);
}

void KernelBuilder::prefetch(Pointer from, Index offset, int64_t bytes) {
  if (machine.prefetchBytes == 0)
    return;
  for (int64_t start = 0; start < bytes; start += cacheLine) {
    Value pointer = from.materialize();
    kernel::PrefetchOp::create(*this, pointer, (offset + start).materialize(*this));
  }
}

void KernelBuilder::copy(Pointer to, Pointer from, Index count) {
  Values operands = {to.materialize(), from.materialize(), count.materialize(*this)};
  kernel::CopyOp::create(*this, operands[0], operands[1], operands[2]);
}

} // namespace qc::codegen
