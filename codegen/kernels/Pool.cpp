#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// The taps of one window along an axis that are not padding.
struct Taps {
  /// The input position of tap 0, which may lie in the padding.
  Index start;
  Index begin;
  Index end;
};

Taps tapsAt(const WindowAxis &axis, Index output) {
  Index start = output * axis.stride - axis.before;
  if (!axis.isPadded())
    return {start, 0, axis.size};
  auto tapsBefore = [&](int64_t position) {
    return (max(position - start, 0) + (axis.dilation - 1)) / axis.dilation;
  };
  return {start, tapsBefore(0).named("begin"), min(tapsBefore(axis.input), axis.size).named("end")};
}

/// One channel to a lane. The epilogue's coordinates are image, row, column and channel.
std::string buildWindows(KernelBuilder &b, Epilogue &epilogue, Value source, const Window &window,
                         Reduction kind) {
  constexpr int64_t vectorsAtOnce = 4;
  WindowAxis rows = window.rows(), columns = window.columns();
  Pointer input = b.input(source);
  Shape work = {elementCount(window.batch), rows.output()};
  b.forWork("row", elementCount(work), [&](Index item) {
    SmallVector<Index> at = delinearize(item, work);
    Taps rowTaps = tapsAt(rows, at[1]);
    b.loop("x", 0, columns.output(), 1, [&](Index x) {
      Taps columnTaps = tapsAt(columns, x);
      b.forTiles("channel", window.channels, vectorsAtOnce * b.target().lanes,
                 [&](Index channel, int64_t count) {
                   SmallVector<Piece> pieces = epilogue.piecesOf(count);
                   auto addTap = [&](Index i, Index j, Values totals) {
                     Index row = at[0] * rows.input + rowTaps.start + i * rows.dilation;
                     Index pixel = row * columns.input + columnTaps.start + j * columns.dilation;
                     Pointer tap = input.at(pixel * window.channels + channel, "tap");
                     for (auto [total, piece] : llvm::zip(totals, pieces))
                       total =
                           b.reduce(kind, total, b.load(tap + piece.distance.back(), piece.count));
                     return totals;
                   };
                   Values totals(pieces.size(), b.neutral(kind, dtypeOf(source)));
                   totals = b.loop("i", rowTaps.begin, rowTaps.end, 1, totals,
                                   [&](Index i, Values totals) {
                                     return b.loop("j", columnTaps.begin, columnTaps.end, 1,
                                                   std::move(totals), [&](Index j, Values totals) {
                                                     return addTap(i, j, std::move(totals));
                                                   });
                                   });
                   for (auto [total, piece] : llvm::zip(totals, pieces))
                     piece.lanes = total;
                   epilogue.emit({at[0], at[1], x, channel}, pieces);
                 });
    });
  });
  return "window";
}

} // namespace

std::string buildPool(KernelBuilder &b, LayerOp layer, PoolOp op) {
  Window window = op.getWindow();
  int64_t axes = std::ssize(window.axes);
  Epilogue epilogue(b, layer, {std::ssize(window.batch), axes > 0, axes > 1, 1});
  return buildWindows(b, epilogue, op.getInput(), window, op.getKind());
}

std::string buildReduce(KernelBuilder &b, LayerOp layer, ReduceOp op) {
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  int64_t outer = op.getAxes().empty() ? 0 : op.getAxes().front(),
          reduced = std::ssize(op.getAxes());
  int64_t terms = windowSize(op);
  Window window{.batch = Shape(shape.take_front(outer)),
                .axes = {{.input = terms, .size = terms}},
                .channels = elementCount(shape.drop_front(outer + reduced))};
  if (window.channels == 1)
    return buildRowReduce(b, layer, op);
  Epilogue epilogue(b, layer, {outer, reduced, 0, std::ssize(shape) - outer - reduced});
  return buildWindows(b, epilogue, op.getInput(), window, op.getKind());
}

} // namespace qc::codegen
