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
    if (extent > 1) {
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

  if (extents.empty()) {
    b.forWorkTiles("i", width, tile, emitTile);
  } else {
    b.forWork("row", elementCount(extents), [&](Index row) {
      llvm::copy(delinearize(row, extents), origin.begin());
      b.forTiles("i", width, tile, emitTile);
    });
  }
  return "map";
}

} // namespace qc::codegen
