// The part of KernelBuilder that decides who does what: loops, threads' shares and invocations.

#include "codegen/kernels/KernelBuilder.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace qc::codegen {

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

void KernelBuilder::when(Value condition, function_ref<void()> body) {
  scf::IfOp::create(*this, condition, [&](OpBuilder &, Location) {
    body();
    scf::YieldOp::create(*this);
  });
}

Index KernelBuilder::valueOf(Count count) {
  if (count.perSize == 0)
    return count.factor;
  return (size() * count.perSize + (count.divisor - 1)) / count.divisor * count.factor;
}

Index KernelBuilder::invocation() { return {*this, kernel::InvocationOp::create(*this)}; }

void KernelBuilder::forInvocations(StringRef name, Count count, Body body) {
  gridCount = count;
  itemsPerGroup = machine.groupSize;
  Index item =
      (Index(*this, kernel::GroupOp::create(*this)) * machine.groupSize + invocation()).named(name);
  when(compare(arith::CmpIPredicate::slt, item, valueOf(count)), [&] { body(item); });
}

void KernelBuilder::forGroups(StringRef name, Count count, Body body) {
  gridCount = count;
  itemsPerGroup = 1;
  Index item = Index(*this, kernel::GroupOp::create(*this)).named(name);
  when(compare(arith::CmpIPredicate::slt, item, valueOf(count)), [&] { body(item); });
}

void KernelBuilder::forParts(StringRef name, int64_t parts, Body body, Spread spread) {
  int64_t elements = sizeOf(layer) / parts, room = parts;
  for (int64_t stride : sized.of(layer))
    if (stride % elements == 0 && room == parts)
      room = stride / elements * sized.bound();
  Count count = liveTiles(layer, room, elements, 1);
  Index some = valueOf(count);
  count.factor *= parts / room;
  auto onPart = [&](Index item) {
    body(parts == room ? item : (item / some * room + item % some).named("part"));
  };
  if (!isGpu())
    return forWork(name, valueOf(count), onPart);
  if (spread.byGroup)
    return forGroups(name, count, onPart);
  count.factor *= spread.steps;
  forInvocations(name, count, [&](Index item) {
    step = item % spread.steps;
    stepsLeft = spread.steps;
    onPart(item / spread.steps);
  });
}

void KernelBuilder::forEach(StringRef name, int64_t extent, Body body) {
  if (!isGpu())
    return loop(name, 0, extent, 1, body);
  llvm::SaveAndRestore inner(stepsLeft, stepsLeft / extent);
  body((step / stepsLeft % extent).named(name));
}

void KernelBuilder::inTile(Index number, int64_t extent, int64_t tile, TileBody body) {
  int64_t whole = extent / tile, rest = extent % tile;
  if (whole == 0 || rest == 0)
    return body(whole == 0 ? 0 : number * tile, std::min(tile, extent));
  when(compare(arith::CmpIPredicate::slt, number, whole), [&] { body(number * tile, tile); });
  when(compare(arith::CmpIPredicate::eq, number, whole), [&] { body(whole * tile, rest); });
}

void KernelBuilder::forEachTile(StringRef name, int64_t extent, int64_t tile, Index live,
                                TileBody body) {
  if (!isGpu())
    return forTiles(name, extent, tile, 0, live, body);
  forEach(name, llvm::divideCeilSigned(extent, tile), [&](Index number) {
    if (live.isConstant())
      return inTile(number, extent, tile, body);
    when(compare(arith::CmpIPredicate::slt, number * tile, live),
         [&] { inTile(number, extent, tile, body); });
  });
}

void KernelBuilder::forWorkTiles(StringRef name, int64_t tile, TileBody body) {
  Count count = liveTiles(layer, sizeOf(layer), 1, tile);
  auto onTile = [&](Index item) { inTile(item, sizeOf(layer), tile, body); };
  if (isGpu())
    return forInvocations(name, count, onTile);
  forWork(name, valueOf(count), onTile);
}

void KernelBuilder::forGroupTiles(StringRef name, int64_t extent, int64_t tile, TileBody body) {
  int64_t rest = extent % tile;
  loop(name, invocation() * tile, extent - rest, machine.groupSize * tile,
       [&](Index start) { body(start, tile); });
  if (rest != 0)
    inFirstInvocation([&] { body(extent - rest, rest); });
}

void KernelBuilder::inFirstInvocation(function_ref<void()> body) {
  when(compare(arith::CmpIPredicate::eq, invocation(), 0), body);
}

} // namespace qc::codegen
