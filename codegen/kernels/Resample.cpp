#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {

std::string buildResample(KernelBuilder &b, LayerOp layer, ResampleOp op) {
  int64_t axis = op.getAxis(), taps = shapeOf(op.getPositions()).back(),
          width = elementCount(shapeOf(op).drop_front(axis + 1)),
          tile = b.target().lanes * b.target().narrowGroup;
  Epilogue epilogue(b, layer, {axis, 1, rankOf(op) - axis - 1});
  Shape work = {elementCount(shapeOf(op).take_front(axis)), shapeOf(op)[axis]};
  auto buildLine = [&](Index line) {
    SmallVector<Index> at = delinearize(line, work);
    SmallVector<Pointer> sources;
    Values weights;
    for (int64_t tap : llvm::seq(taps)) {
      Index position = b.loadIndex(b.input(op.getPositions(), "positions"), at[1] * taps + tap);
      position = min(max(position, 0), shapeOf(op.getInput())[axis] - 1);
      sources.push_back(b.input(op.getInput())
                            .at((at[0] * shapeOf(op.getInput())[axis] + position) * width, "from"));
      if (op.getWeights())
        weights.push_back(
            named(b.broadcast(b.input(op.getWeights(), "weights") + at[1] * taps + tap), "w"));
    }
    if (weights.empty() && op == layer.getRoot() && !b.isGpu())
      return b.copy(b.output() + line * width, sources.front(), width);
    b.forEachTile("i", width, tile, width, [&](Index i, int64_t count) {
      SmallVector<Piece> pieces = epilogue.piecesOf(count);
      for (Piece &piece : pieces)
        for (auto [tap, source] : llvm::enumerate(sources)) {
          Value x = b.load(source + i + piece.distance.back(), piece.count),
                term = weights.empty() ? x : b.mul(x, weights[tap]);
          piece.lanes = piece.lanes ? b.add(piece.lanes, term) : term;
        }
      epilogue.emit({at[0], at[1], i}, pieces);
    });
  };
  b.forParts("line", elementCount(work), buildLine, {.steps = llvm::divideCeilSigned(width, tile)});
  return "lines";
}

} // namespace qc::codegen
