#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

using namespace mlir;

namespace qc::codegen {
namespace {

struct Coordinates {
  Shape axes = {0};
  Shape extents = {1};
};

/// Merges neighbouring axes wherever every operand broadcasts along both or neither.
Coordinates mergeAxes(graph::LayerOp layer) {
  Coordinates coordinates;
  SmallVector<bool> previous;
  for (auto [axis, extent] : llvm::enumerate(shapeOf(layer))) {
    // In a stream, the first coordinate holds the rows alone.
    if (layer.getStreamed() && axis == 2) {
      coordinates = {{2, 0}, {1, 1}};
      previous.clear();
    }
    if (extent > 1 && (axis >= 2 || !layer.getStreamed())) {
      SmallVector<bool> broadcasts;
      for (Operation &op : *layer.getBody())
        for (Value operand : op.getOperands())
          broadcasts.push_back(rankOf(operand) == 0 || shapeOf(operand)[axis] == 1);
      if (!previous.empty() && broadcasts != previous) {
        coordinates.axes.push_back(0);
        coordinates.extents.push_back(1);
      }
      previous = broadcasts;
    }
    ++coordinates.axes.back();
    coordinates.extents.back() *= extent;
  }
  return coordinates;
}

} // namespace

std::string buildMap(KernelBuilder &b, graph::LayerOp layer) {
  auto [axes, extents] = mergeAxes(layer);
  Epilogue epilogue(b, layer, axes);
  int64_t width = extents.pop_back_val(), tile = b.target().lanes * b.target().narrowGroup;
  SmallVector<Index> origin(axes.size());
  auto emitTile = [&](Index start, int64_t size) {
    origin.back() = start;
    epilogue.emit(origin, epilogue.piecesOf(size));
  };

  auto emitLine = [&](Index line) {
    llvm::copy(delinearize(line, extents), origin.begin());
    b.forTiles("i", width, tile, emitTile);
  };

  if (layer.getStreamed()) {
    b.forWork("row", shapeOf(layer)[1], [&](Index row) {
      epilogue.setRow(row);
      b.loop("line", 0, elementCount(extents), 1, emitLine);
    });
  } else if (extents.empty()) {
    b.forWorkTiles("i", width, tile, emitTile);
  } else {
    b.forWork("line", elementCount(extents), emitLine);
  }
  return "map";
}

} // namespace qc::codegen
