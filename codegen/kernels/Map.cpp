#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

using namespace mlir;

namespace qc::codegen {
namespace {

struct Coordinates {
  Shape axes = {0};
  Shape extents = {1};
  /// In the tensor that the anchor reads, if there is one.
  Shape strides = {0};
};

/// The axis before a last one that would leave lanes idle, or else -1. Constants are repeated along
/// it.
int64_t axisToJoin(const Target &target, graph::LayerOp layer) {
  constexpr int64_t longestConstant = 1 << 14;
  ArrayRef<int64_t> shape = shapeOf(layer);
  int64_t axis = std::ssize(shape) - 2;
  bool helps = target.spendsFlash && axis >= (layer.getStreamed() ? 2 : 0) &&
               shape.back() < 2 * target.lanes &&
               elementCount(shape.take_back(2)) <= longestConstant;
  for (Operation &op : *layer.getBody())
    for (Value operand : &op == layer.getAnchor() ? ValueRange() : op.getOperands())
      helps = helps && (!graph::isConstant(operand) || rankOf(operand) == 0 ||
                        elementCount(shapeOf(operand).drop_back(2)) == 1);
  return helps ? axis : -1;
}

/// Merges neighbouring axes wherever every operand broadcasts along both or neither.
Coordinates mergeAxes(KernelBuilder &b, graph::LayerOp layer, ArrayRef<int64_t> strides) {
  Coordinates coordinates;
  SmallVector<bool> previous;
  int64_t joined = axisToJoin(b.target(), layer);
  auto isBroadcast = [&](Value operand, int64_t axis) {
    if (rankOf(operand) > 0 && joined >= 0 && axis >= joined && graph::isConstant(operand))
      return elementCount(shapeOf(operand).drop_front(joined)) == 1;
    return rankOf(operand) == 0 || shapeOf(operand)[axis] == 1;
  };
  for (auto [axis, extent] : llvm::enumerate(shapeOf(layer))) {
    // In a stream, the first coordinate holds the rows alone.
    if (layer.getStreamed() && axis == 2) {
      coordinates = {{2, 0}, {1, 1}, {0, 0}};
      previous.clear();
    }
    if (extent > 1 && (axis >= 2 || !layer.getStreamed())) {
      SmallVector<bool> broadcasts;
      for (Operation &op : *layer.getBody())
        for (Value operand : &op == layer.getAnchor() ? ValueRange() : op.getOperands())
          broadcasts.push_back(isBroadcast(operand, static_cast<int64_t>(axis)));
      bool continues = broadcasts == previous &&
                       coordinates.strides.back() == extent * strides[axis] &&
                       !b.isSized(layer, static_cast<int64_t>(axis));
      if (!previous.empty() && !continues) {
        coordinates.axes.push_back(0);
        coordinates.extents.push_back(1);
        coordinates.strides.push_back(0);
      }
      previous = broadcasts;
      coordinates.strides.back() = strides[axis];
    }
    ++coordinates.axes.back();
    coordinates.extents.back() *= extent;
  }
  return coordinates;
}

} // namespace

std::string buildMap(KernelBuilder &b, graph::LayerOp layer) {
  Operation *anchor = layer.getAnchor();
  graph::View view = anchor ? graph::viewOf(anchor).value() : graph::View{0, Shape(rankOf(layer))};
  auto [axes, extents, strides] = mergeAxes(b, layer, view.strides);
  Epilogue epilogue(b, layer, axes);
  int64_t width = extents.pop_back_val(), tile = b.target().lanes * b.target().narrowGroup;
  Index liveWidth = b.live(layer, width, 1);
  SmallVector<Index> origin(axes.size());
  auto emitTile = [&](Index start, int64_t size) {
    origin.back() = start;
    SmallVector<Piece> pieces = epilogue.piecesOf(size);
    if (anchor) {
      Index offset = view.offset;
      for (auto [index, stride] : llvm::zip_equal(origin, strides))
        offset = offset + index * stride;
      Pointer from = b.input(anchor->getOperand(0)).at(offset, "from");
      for (Piece &piece : pieces)
        piece.lanes = b.load(from + piece.distance.back(), piece.count);
    }
    epilogue.emit(origin, pieces);
  };

  auto emitLine = [&](Index line) {
    llvm::copy(delinearize(line, extents), origin.begin());
    b.forEachTile("i", width, tile, liveWidth, emitTile);
  };

  if (layer.getStreamed()) {
    b.forWork("row", shapeOf(layer)[1], [&](Index row) {
      epilogue.setRow(row);
      b.loop("line", 0, elementCount(extents), 1, emitLine);
    });
  } else if (extents.empty()) {
    b.forWorkTiles("i", tile, emitTile);
  } else {
    b.forParts("line", elementCount(extents), emitLine,
               {.steps = llvm::divideCeilSigned(width, tile)});
  }
  return "map";
}

} // namespace qc::codegen
