#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "dialects/graph/Rows.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

constexpr int64_t vectorsAtOnce = 4;

Values addPixel(KernelBuilder &b, Reduction kind, Pointer pixel, ArrayRef<Piece> pieces,
                Values totals) {
  for (auto [total, piece] : llvm::zip(totals, pieces))
    total = b.reduce(kind, total, b.load(pixel + piece.distance.back(), piece.count));
  return totals;
}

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

/// A reduction over whole images that takes in one row at a time, so that no image need exist.
std::string buildRunningTotals(KernelBuilder &b, Epilogue &epilogue, Value source, Reduction kind) {
  int64_t rows = rowCount(source), channels = shapeOf(source).back();
  DType type = isFloat(source) ? DType::F32 : DType::I32;
  Pointer input = b.input(source), totals = b.scratch(type, channels, "totals", /*kept=*/true);
  auto forChannels = [&](function_ref<void(Index, MutableArrayRef<Piece>)> body) {
    b.forTiles("channel", channels, vectorsAtOnce * b.target().lanes,
               [&](Index channel, int64_t count) {
                 SmallVector<Piece> pieces = epilogue.piecesOf(count);
                 Pointer stored = totals + channel;
                 for (Piece &piece : pieces)
                   piece.lanes = b.load(stored + piece.distance.back(), piece.count);
                 body(channel, pieces);
               });
  };
  b.forWork("row", rows, [&](Index row) {
    b.when(b.compare(arith::CmpIPredicate::eq, row, 0),
           [&] { b.fill(totals, channels, neutralOf(kind, dtypeOf(source))); });
    Pointer line = b.row(source, input, row);
    forChannels([&](Index channel, MutableArrayRef<Piece> pieces) {
      Values sums(llvm::map_range(pieces, [](Piece &piece) { return piece.lanes; }));
      sums = b.loop("x", 0, shapeOf(source)[2], 1, sums, [&](Index x, Values sums) {
        return addPixel(b, kind, line.at(x * channels + channel, "tap"), pieces, std::move(sums));
      });
      for (auto [sum, piece] : llvm::zip(sums, pieces))
        kernel::StoreOp::create(b, (totals + (channel + piece.distance.back())).materialize(), sum,
                                piece.count);
    });
    b.when(b.compare(arith::CmpIPredicate::eq, row, rows - 1), [&] {
      forChannels([&](Index channel, MutableArrayRef<Piece> pieces) {
        epilogue.emit({0, 0, 0, channel}, pieces);
      });
    });
  });
  return "running totals";
}

/// One channel to a lane. The epilogue's coordinates are image, row, column and channel.
std::string buildWindows(KernelBuilder &b, LayerOp layer, Epilogue &epilogue, const Window &window,
                         Reduction kind) {
  Value source = layer.getAnchor()->getOperand(0);
  if (layer.getStreamed() && rowsOf(layer)->accumulates)
    return buildRunningTotals(b, epilogue, source, kind);
  WindowAxis rows = window.rows(), columns = window.columns();
  Pointer input = b.input(source);
  int64_t tile = (b.isGpu() ? 1 : vectorsAtOnce) * b.target().lanes;
  Shape work = {elementCount(window.batch), rows.output()};
  b.forParts(
      "row", elementCount(work),
      [&](Index item) {
        SmallVector<Index> at = delinearize(item, work);
        Taps rowTaps = tapsAt(rows, at[1]);
        epilogue.setRow(at[1]);
        b.forEach("x", columns.output(), [&](Index x) {
          Taps columnTaps = tapsAt(columns, x);
          b.forEachTile(
              "channel", window.channels, tile, window.channels, [&](Index channel, int64_t count) {
                SmallVector<Piece> pieces = epilogue.piecesOf(count);
                auto addTap = [&](Index i, Index j, Values totals) {
                  Index row = at[0] * rows.input + rowTaps.start + i * rows.dilation;
                  Pointer line = layer.getStreamed()
                                     ? b.row(source, input, row)
                                     : input + row * (columns.input * window.channels);
                  Pointer tap = line.at(
                      (columnTaps.start + j * columns.dilation) * window.channels + channel, "tap");
                  return addPixel(b, kind, tap, pieces, std::move(totals));
                };
                Values totals(pieces.size(), b.neutral(kind, dtypeOf(source)));
                totals = b.loop("i", rowTaps.begin, rowTaps.end, 1, totals,
                                [&](Index i, const Values &totals) {
                                  return b.loop("j", columnTaps.begin, columnTaps.end, 1, totals,
                                                [&](Index j, Values totals) {
                                                  return addTap(i, j, std::move(totals));
                                                });
                                });
                for (auto [total, piece] : llvm::zip(totals, pieces))
                  piece.lanes = total;
                epilogue.emit({at[0], layer.getStreamed() ? 0 : at[1], x, channel}, pieces);
              });
        });
      },
      {.steps = columns.output() * llvm::divideCeilSigned(window.channels, tile)});
  return "window";
}

} // namespace

std::string buildPool(KernelBuilder &b, LayerOp layer, PoolOp op) {
  Window window = op.getWindow();
  int64_t axes = std::ssize(window.axes);
  Epilogue epilogue(b, layer, {std::ssize(window.batch), axes > 0, axes > 1, 1});
  return buildWindows(b, layer, epilogue, window, op.getKind());
}

std::string buildReduce(KernelBuilder &b, LayerOp layer, ReduceOp op) {
  ArrayRef<int64_t> shape = shapeOf(op.getInput());
  int64_t outer = op.getAxes().empty() ? 0 : op.getAxes().front(),
          reduced = std::ssize(op.getAxes());
  int64_t terms = windowSize(op);
  Window window{.batch = Shape(shape.take_front(outer)),
                .axes = {{.input = terms, .size = terms}},
                .channels = elementCount(shape.drop_front(outer + reduced))};
  if (window.channels == 1 && !layer.getStreamed())
    return buildRowReduce(b, layer, op);
  Epilogue epilogue(b, layer, {outer, reduced, 0, std::ssize(shape) - outer - reduced});
  return buildWindows(b, layer, epilogue, window, op.getKind());
}

} // namespace qc::codegen
