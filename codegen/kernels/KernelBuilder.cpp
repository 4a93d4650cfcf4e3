#include "codegen/kernels/KernelBuilder.h"

#include "dialects/graph/Rows.h"

#include <mlir/Dialect/SCF/IR/SCF.h>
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

Pointer KernelBuilder::scratch(DType type, int64_t elements, StringRef name, bool kept) {
  int64_t bytes = elements * facts(type).bytes;
  if (shareCount == 1)
    return addParameter(type, name, Scratch{bytes, kept}, /*written=*/true);
  // With few different sizes, kernels reuse the scratch memory that their core already holds.
  bytes = std::max<int64_t>(std::bit_ceil<uint64_t>(bytes), 2 * cacheLine);
  Pointer all = addParameter(type, name, Scratch{bytes * shareCount, kept}, /*written=*/true);
  return all.at(Index(*this, kernel.getArguments().end()[-2]) * (bytes / facts(type).bytes),
                "own_" + name.str());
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

Index KernelBuilder::live(Value tensor, int64_t extent, int64_t stride) {
  for (int64_t step : sized.of(tensor))
    if (step % stride == 0 && step * sized.bound() == extent * stride)
      return size() * (step / stride);
  return extent;
}

Index KernelBuilder::live(Value tensor, int64_t axis) {
  return live(tensor, shapeOf(tensor)[axis], rowMajorStrides(shapeOf(tensor))[axis]);
}

Values KernelBuilder::loop(StringRef name, Index begin, Index end, int64_t step,
                           const Values &carried, CarryingBody body) {
  if (begin.isConstant() && end.isConstant() && end.constantPart() <= begin.constantPart() + step)
    return end.constantPart() > begin.constantPart() ? body(begin, carried) : carried;
  Values bounds = {begin.materialize(*this), end.materialize(*this),
                   Index(step).materialize(*this)};
  auto op = scf::ForOp::create(*this, bounds[0], bounds[1], bounds[2], carried,
                               [&](OpBuilder &, Location, Value counter, ValueRange values) {
                                 Index index(*this, named(counter, name));
                                 scf::YieldOp::create(*this, body(index, Values(values)));
                               });
  return op.getResults();
}

void KernelBuilder::loop(StringRef name, Index begin, Index end, int64_t step, Body body) {
  loop(name, begin, end, step, {}, [&](Index index, const Values &) {
    body(index);
    return Values();
  });
}

void KernelBuilder::forTiles(StringRef name, int64_t extent, int64_t tile, TileBody body) {
  forTiles(name, extent, tile, 0, extent, body);
}

void KernelBuilder::forTiles(StringRef name, int64_t extent, int64_t tile, Index begin, Index end,
                             TileBody body) {
  int64_t rest = extent % tile, whole = extent - rest;
  if (whole > 0)
    loop(name, begin, codegen::min(end, whole), tile, [&](Index start) { body(start, tile); });
  if (rest == 0)
    return;
  Index room = begin.is(0) ? end - whole : codegen::min(end - whole, whole + 1 - begin);
  if (!room.isConstant())
    when(compare(arith::CmpIPredicate::sgt, room, 0), [&] { body(whole, rest); });
  else if (room.constantPart() > 0)
    body(whole, rest);
}

void KernelBuilder::forTilesOrSingles(StringRef name, Index count, int64_t tile,
                                      function_ref<void(int64_t)> prepare, TileBody body) {
  Index tiled = 0;
  if (tile > 1) {
    // A few single positions cost less than one more tile.
    Index rounded = (count + (tile - 1 - tile / 3)) / tile * tile;
    tiled = (codegen::min(rounded, count) * codegen::min(count / tile, 1)).named("tiled");
    when(compare(arith::CmpIPredicate::sgt, tiled, 0), [&] {
      prepare(tile);
      loop(name, 0, tiled, tile,
           [&](Index start) { body(codegen::min(start, count - tile).named("start"), tile); });
    });
  }
  when(compare(arith::CmpIPredicate::slt, tiled, count), [&] {
    prepare(1);
    loop(name, tiled, count, 1, [&](Index start) { body(start, 1); });
  });
}

void KernelBuilder::forWork(StringRef name, Index items, Body body) {
  auto range = kernel.getArguments().take_back(2);
  first = Index(*this, range[0]);
  Index last(*this, range[1]);
  if (items.isConstant() && (shareCount == 1 || items.constantPart() <= shareCount)) {
    workItems = items.constantPart();
  } else {
    workItems = shareCount;
    items = items.named("items");
    first = (first * items / shareCount).named("first_item");
    last = (last * items / shareCount).named("last_item");
  }
  loop(name, first, last, 1, [&](Index item) { body(items.is(1) ? Index(0) : item); });
}

void KernelBuilder::forParts(StringRef name, int64_t parts, Body body) {
  int64_t elements = sizeOf(layer) / parts;
  for (int64_t step : sized.of(layer))
    if (step % elements == 0) {
      int64_t room = step / elements * sized.bound();
      Index some = live(layer, room, elements);
      return forWork(name, some * (parts / room), [&](Index item) {
        body(parts == room ? item : (item / some * room + item % some).named("part"));
      });
    }
  forWork(name, parts, body);
}

void KernelBuilder::forWorkTiles(StringRef name, int64_t extent, int64_t tile, Index live,
                                 TileBody body) {
  int64_t whole = extent / tile, rest = extent % tile;
  forWork(name, (live + (tile - 1)) / tile, [&](Index item) {
    if (whole == 0 || rest == 0)
      return body(item * tile, std::min(tile, extent));
    when(compare(arith::CmpIPredicate::slt, item, whole), [&] { body(item * tile, tile); });
    when(compare(arith::CmpIPredicate::eq, item, whole), [&] { body(whole * tile, rest); });
  });
}

void KernelBuilder::when(Value condition, function_ref<void()> body) {
  scf::IfOp::create(*this, condition, [&](OpBuilder &, Location) {
    body();
    scf::YieldOp::create(*this);
  });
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
    return arith::DivFOp::create(*this, lhs, rhs);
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
