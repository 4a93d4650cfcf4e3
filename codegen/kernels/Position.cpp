// Two passes: one finds the extreme, and the other the first element that reaches it.

#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Row.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

std::string buildPosition(KernelBuilder &b, LayerOp layer, PositionOp op) {
  int64_t axis = op.getAxis(), extent = shapeOf(op.getInput())[axis],
          width = elementCount(shapeOf(op).drop_front(axis + 1)), lanes = b.target().lanes;
  Reduction kind = op.getKind();
  Epilogue epilogue(b, layer, {axis + 1, rankOf(op) - axis - 1});
  Pointer input = b.input(op.getInput());
  auto candidate = [&](Value x, Value best, Value place) {
    return b.select(Comparison::Less, kind == Reduction::Max ? x : best,
                    kind == Reduction::Max ? best : x, b.integer(extent - 1), place);
  };

  if (width == 1) {
    Pointer places = Row::positions(b, extent);
    auto buildRow = [&](Index index) {
      Row row(b, op.getInput(), extent, index);
      Value best = row.reduce(kind, "best");
      auto atColumn = [&](Index i, int64_t, Value x) {
        return candidate(x, best, b.load(places + i, lanes));
      };
      row.emitOne(epilogue, index, row.reduceAt(Reduction::Min, "found", atColumn, DType::I32));
    };
    b.forParts("row", sizeOf(op), buildRow, Row::spreadFor(b, extent));
    return "rows";
  }

  auto buildPlane = [&](Index outer) {
    b.forEachTile("i", width, lanes, width, [&](Index i, int64_t count) {
      auto load = [&](Index k) {
        return b.load(input + ((outer * extent + k) * width + i), count);
      };
      Value best = b.loop("k", 0, extent, 1, {b.neutral(kind, input.type())},
                          [&](Index k, const Values &before) {
                            return Values{b.reduce(kind, before[0], load(k))};
                          })[0];
      Value found = b.loop("k", 0, extent, 1, {b.integer(extent - 1), b.integer(0)},
                           [&](Index k, const Values &before) {
                             return Values{b.min(before[0], candidate(load(k), best, before[1])),
                                           b.add(before[1], b.integer(1))};
                           })[0];
      epilogue.emit({outer, i}, {Piece{{0, 0}, count, found}});
    });
  };
  b.forParts("plane", sizeOf(op) / width, buildPlane,
             {.steps = llvm::divideCeilSigned(width, lanes)});
  return "columns";
}

} // namespace qc::codegen
