// An invocation fetches what belongs in one vector of the result, so that stores are whole words.

#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/gpu/Kernels.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;
using namespace qc::graph;
using Test = arith::CmpIPredicate;

namespace qc::codegen::gpu {
namespace {

/// A part of the result that is a view of one operand.
struct Block {
  Value tensor;
  Shape corner;
  Shape extents;
  View view;
};

SmallVector<Block> blocksOf(Operation *op) {
  Value result = op->getResult(0);
  Shape corner(rankOf(result));
  if (std::optional<View> view = viewOf(op))
    return {{op->getOperand(0), corner, Shape(shapeOf(result)), *view}};
  if (auto pad = dyn_cast<PadOp>(op))
    for (auto [axis, start] : llvm::enumerate(corner))
      start = pad.getPadding()[2 * axis];
  SmallVector<Block> blocks;
  for (Value input : op->getOperands()) {
    blocks.push_back({input, corner, Shape(shapeOf(input)), {0, rowMajorStrides(shapeOf(input))}});
    if (auto concat = dyn_cast<ConcatOp>(op))
      corner[concat.getAxis()] += shapeOf(input)[concat.getAxis()];
  }
  return blocks;
}

/// The elements of a word, if each run of `elements` starts with one; else 1.
int64_t unitOf(Value tensor, int64_t elements) {
  int64_t perWord = std::max<int64_t>(4 / facts(dtypeOf(tensor)).bytes, 1);
  return elements % perWord == 0 ? perWord : 1;
}

} // namespace

std::string buildCopy(KernelBuilder &b, Operation *movement) {
  Value result = movement->getResult(0);
  SmallVector<Block> blocks = blocksOf(movement);
  Shape shape(shapeOf(result));
  int64_t lanes = b.target().lanes;
  auto pad = dyn_cast<PadOp>(movement);
  auto fetch = [&](Index element, int64_t count) {
    SmallVector<Index> at = delinearize(element, shape);
    Value found = pad ? b.splat(dtypeOf(result), pad.getValue()) : Value();
    for (const Block &block : blocks) {
      Index offset = block.view.offset, margin = 0;
      for (auto [place, start, extent, all, stride] :
           llvm::zip_equal(at, block.corner, block.extents, shape, block.view.strides)) {
        Index inside =
            extent == all ? place
                          : min(max(place - start, 0), extent - (&place == &at.back() ? count : 1));
        offset = offset + inside * stride;
        if (extent != all)
          margin = min(margin, min(place - start, start + extent - 1 - place));
      }
      Pointer from = b.input(block.tensor) + offset;
      Value own = count > 1 ? b.load(from, count) : b.broadcast(from);
      found = found ? b.choose(b.compare(Test::sge, margin, 0), own, found) : own;
    }
    return found;
  };
  auto store = [&](Index element, Value lanes, int64_t count) {
    b.store(b.output() + element, lanes, count);
  };

  bool hasWholeVectors =
      !shape.empty() && shape.back() % lanes == 0 && llvm::all_of(blocks, [&](const Block &block) {
        return block.view.strides.back() == 1 && block.corner.back() % lanes == 0 &&
               block.extents.back() % lanes == 0;
      });
  if (hasWholeVectors)
    b.forParts("row", sizeOf(result) / shape.back(),
               [&](Index row) {
                 b.forEach("vector", shape.back() / lanes, [&](Index vector) {
                   Index element = row * shape.back() + vector * lanes;
                   store(element, fetch(element, lanes), lanes);
                 });
               },
               {.steps = shape.back() / lanes});
  else
    b.forWorkTiles("element", lanes, [&](Index element, int64_t count) {
      store(element, b.gatherLanes(count, [&](int64_t lane) { return fetch(element + lane, 1); }),
            count);
    });
  return "copy";
}

std::string buildUpdate(KernelBuilder &b, UpdateOp op) {
  int64_t extent = shapeOf(op)[op.getAxis()], inner = rowMajorStrides(shapeOf(op))[op.getAxis()],
          slices = sizeOf(op.getIndices());
  int64_t blocks = sizeOf(op) / (extent * inner), unit = unitOf(op, inner);
  Pointer indices = b.input(op.getIndices(), "indices"), source = b.input(op.getSource(), "source");
  // An invocation stands for an element of the result. In place it stands for one of a slice, and
  // takes the slices in order, since an index may come twice.
  Count count{(op.getInPlace() ? 1 : extent) * blocks * inner / unit};
  b.forInvocations("item", count, [&](Index item) {
    SmallVector<Index> at = delinearize(item, Shape{INT32_MAX, blocks, inner / unit});
    auto place = [&](Pointer all, int64_t rows, Index row) {
      return all + ((at[1] * rows + row) * inner + at[2] * unit);
    };
    if (op.getInPlace())
      return (void)b.loop("slice", 0, b.live(op.getSource(), op.getAxis()), 1, {},
                          [&](Index slice, const Values &none) {
                            Index index = b.loadIndex(indices, slice);
                            b.when(b.compare(Test::ult, index, extent), [&] {
                              b.copy(place(b.output(), extent, index), place(source, slices, slice),
                                     unit);
                            });
                            return none;
                          });
    Index last(b, b.loop("slice", 0, b.live(op.getSource(), op.getAxis()), 1,
                         {Index(-1).materialize(b)}, [&](Index slice, const Values &found) {
                           Value isMine = b.compare(Test::eq, b.loadIndex(indices, slice), at[0]);
                           return Values{b.choose(isMine, slice.materialize(b), found[0])};
                         })[0]);
    Pointer to = place(b.output(), extent, at[0]), target = b.input(op.getTarget(), "target");
    b.when(b.compare(Test::slt, last, 0), [&] { b.copy(to, place(target, extent, at[0]), unit); });
    b.when(b.compare(Test::sge, last, 0), [&] { b.copy(to, place(source, slices, last), unit); });
  });
  return op.getInPlace() ? "in place" : "copy";
}

std::string buildSized(KernelBuilder &b, SizedOp op) {
  int64_t unit = unitOf(op, op.getStride()), perSize = op.getStride() / unit,
          room = perSize * rangeOfSize(op.getSize()).value().bound;
  int64_t runs = sizeOf(op) / unit / room;
  bool fills = op.getKind() == Sizing::Fill;
  Index live = b.size() * perSize, length = fills ? room : live;
  b.forInvocations("item", fills ? Count{runs * room} : Count{runs, perSize}, [&](Index item) {
    Index run = item / length, place = item % length;
    auto element = [&](Sizing whereDense) {
      return (run * (op.getKind() == whereDense ? live : room) + place) * unit;
    };
    Pointer to = b.output() + element(Sizing::Pack);
    b.when(b.compare(Test::slt, place, live),
           [&] { b.copy(to, b.input(op.getInput()) + element(Sizing::Unpack), unit); });
    if (fills)
      b.when(b.compare(Test::sge, place, live), [&] { b.fill(to, unit, op.getValue()); });
  });
  return "copy";
}

} // namespace qc::codegen::gpu
