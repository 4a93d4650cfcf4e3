// Linear layers and convs of every kind: the loops over bands, filters and pixels, and the weights
// in the order that those loops read them.

#include "codegen/kernels/ConvSchedule.h"
#include "codegen/kernels/ConvStager.h"
#include "codegen/kernels/ConvTile.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Nibbles.h"

#include <fmt/format.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

class ConvBuilder {
public:
  ConvBuilder(KernelBuilder &b, LayerOp layer, ConvOp op)
      : b(b), op(op), lanes(b.target().lanes), layout(b.target(), op, layer.getStreamed()),
        shape(layout.shape), dot(layout.dot), schedule(scheduleConv(b.target(), layout)),
        stager(b, op, layout, schedule.bandRows), epilogue(b, layer, {rankOf(op) - 1, 1}),
        packedFilter(std::ssize(layout.filterOrder)),
        packedBlock(static_cast<int64_t>(
                        llvm::alignTo(shape.filtersPerBlock(), lanes * dot.vectorsPerLoad)) *
                    packedFilter) {}

  std::string build() {
    Tensor filters = constantOf(op.getWeights());
    weights =
        b.constant(layout.hasNibbles ? toNibbles(pack(filters), lanes) : pack(filters), "weights");
    if (layout.hasNibbles)
      unpacked = b.scratch(DType::I8, schedule.vectors * lanes * packedFilter + dot.readAhead,
                           "unpacked_weights");
    if (dot.widensWeights)
      widened = b.scratch(DType::I16, schedule.vectors * lanes * packedFilter + dot.readAhead,
                          "wide_weights");
    if (!isFloat(op) || layout.zero != 0)
      initialSums = b.constant(packSpans(foldZeroPoint(filters)), "initial_sums");
    if (op.getScales())
      scales = b.constant(packSpans(constantOf(op.getScales())), "weight_scales");
    Shape work = {shape.images, llvm::divideCeilSigned(shape.rows.output(), schedule.bandRows)};
    b.forWork(shape.isStreamed ? "row" : "item", elementCount(work), [&](Index item) {
      SmallVector<Index> at = delinearize(item, work);
      Index firstRow = (at[1] * schedule.bandRows).named("first_row");
      b.forTiles(
          "column", shape.columns.output(), layout.bandColumns,
          [&](Index column, int64_t columns) { buildBand(at[0], firstRow, column, columns); });
    });
    return fmt::format("{} {}x{}x{}", shape.isDepthwise ? "depthwise" : "dot", schedule.rows,
                       schedule.columns,
                       std::min(schedule.vectors * lanes, shape.filtersPerBlock()));
  }

private:
  /// What a tile needs of the loops around it.
  struct Context {
    Pointer band;
    Index firstPixel;
    int64_t columns;
    Pointer weights;
    Index firstFilter;
    SmallVector<Piece> vectors;
  };

  /// In the order of use: tile of filters, dot, filter, factor.
  Tensor pack(const Tensor &filters) const {
    int64_t block = shape.filtersPerBlock(), filterSize = filters.size() / shape.filters;
    int64_t tile = schedule.vectors * lanes;
    Tensor packed(filters.type(), {shape.filters / block * packedBlock});
    for (int64_t filter = 0; filter < shape.filters; ++filter) {
      int64_t inTile = filter % block % tile, tileStart = filter % block - inTile;
      auto width = static_cast<int64_t>(
          llvm::alignTo(std::min(tile, block - tileStart), lanes * dot.vectorsPerLoad));
      int64_t start = filter / block * packedBlock + tileStart * packedFilter + inTile * dot.depth;
      ArrayRef<int64_t> order = layout.filterOrder;
      for (; !order.empty(); order = order.drop_front(dot.depth), start += width * dot.depth)
        for (int64_t i = 0; i < dot.depth; ++i)
          if (int64_t place = order[i]; place >= 0)
            packed.set(start + i, filters[filter * filterSize + place]);
    }
    if (dot.weightOrder.empty())
      return packed;
    int64_t group = std::ssize(dot.weightOrder);
    return Tensor::generate(packed.type(), packed.shape(), [&](int64_t i) {
      return packed[i - i % group + dot.weightOrder[i % group]];
    });
  }

  /// From `[filter, span]` to the order of use: tile of filters, span, filter.
  Tensor packSpans(const Tensor &values) const {
    int64_t spans = values.shape().back(), tile = schedule.vectors * lanes;
    return Tensor::generate(values.type(), {values.size()}, [&](int64_t i) {
      int64_t first = i / (tile * spans) * tile, width = std::min(tile, shape.filters - first);
      int64_t inTile = i - first * spans;
      return values[(first + inTile % width) * spans + inTile / width];
    });
  }

  /// For each span of each filter: the bias, less what the input's zero point adds to its sum.
  Tensor foldZeroPoint(const Tensor &filters) {
    Shape sums = {shape.filters, op.getSpans()};
    Tensor bias = epilogue.takeBias().broadcast({elementCount(sums)});
    StringRef bytes = filters.bytes();
    int64_t terms = filters.size() / elementCount(sums);
    return Tensor::generate(DType::I32, sums, [&](int64_t i) {
      int64_t sum = 0;
      for (char weight : bytes.substr(i * terms, terms))
        sum += static_cast<int8_t>(weight);
      return static_cast<int32_t>(static_cast<int64_t>(bias[i]) - sum * layout.zero);
    });
  }

  Pointer weightsFor(Index group, Index filter, int64_t vectors) {
    int64_t storedFilter = layout.hasNibbles ? packedFilter / 2 : packedFilter;
    Pointer packed = weights.at(group * packedBlock + filter * storedFilter, "filters");
    if (!unpacked && !widened)
      return packed;
    vectors = static_cast<int64_t>(llvm::alignTo(vectors, dot.vectorsPerLoad));
    Value count = Index(vectors * lanes * packedFilter).materialize(b);
    if (unpacked) {
      kernel::UnpackNibblesOp::create(b, unpacked.materialize(), count, packed.materialize());
      packed = unpacked;
    }
    if (!widened)
      return packed;
    kernel::WidenWeightsOp::create(b, widened.materialize(), count, packed.materialize());
    return widened;
  }

  void buildBand(Index image, Index firstRow, Index firstColumn, int64_t columns) {
    int64_t allRows = shape.rows.output(), block = shape.filtersPerBlock();
    Index rows = allRows % schedule.bandRows == 0
                     ? schedule.bandRows
                     : min(allRows - firstRow, schedule.bandRows).named("rows");
    Pointer band = stager.band(image, firstRow, rows, firstColumn, columns);
    epilogue.setRow(firstRow);
    Index firstPixel = shape.isStreamed ? 0 : (image * allRows + firstRow) * shape.columns.output();
    b.loop("group", 0, shape.filters / block, 1, [&](Index group) {
      b.forTiles("filter", block, schedule.vectors * lanes, [&](Index filter, int64_t count) {
        SmallVector<Piece> vectors = epilogue.piecesOf(count);
        buildRows(
            {.band = band + (shape.isDepthwise ? filter : group) * layout.windows().groupStride,
             .firstPixel = firstPixel + firstColumn,
             .columns = columns,
             .weights = weightsFor(group, filter, std::ssize(vectors)),
             .firstFilter = group * block + filter,
             .vectors = vectors},
            rows);
      });
    });
  }

  void buildRows(const Context &context, Index rows) {
    auto buildRow = [&](Index y, int64_t height) {
      b.forTiles("x", context.columns, schedule.columns,
                 [&](Index x, int64_t width) { buildTile(context, y, height, x, width); });
    };
    if (rows.isConstant())
      return b.forTiles("y", rows.constantPart(), schedule.rows, buildRow);
    b.loop("y", 0, rows - (schedule.rows - 1), schedule.rows,
           [&](Index y) { buildRow(y, schedule.rows); });
    if (int64_t rest = shape.rows.output() % schedule.rows; rest != 0)
      b.when(b.compare(arith::CmpIPredicate::ne, rows % schedule.rows, 0),
             [&] { buildRow(rows - rest, rest); });
  }

  void buildTile(const Context &context, Index y, int64_t height, Index x, int64_t width) {
    const WindowLayout &band = layout.windows();
    Shape windows;
    SmallVector<Piece> pieces;
    for (int64_t i = 0; i < height; ++i)
      for (int64_t j = 0; j < width; ++j) {
        windows.push_back(i * band.rowStride + j * band.columnStride);
        for (Piece piece : context.vectors) {
          piece.distance.front() = i * shape.columns.output() + j;
          pieces.push_back(piece);
        }
      }
    Pointer window = context.band.at(y * band.rowStride + x * band.columnStride, "window");
    auto ofTile = [&](Pointer all) {
      return all ? all + context.firstFilter * op.getSpans() : all;
    };
    Values sums = ConvTile(b, layout, context.vectors, windows)
                      .sum(window, context.weights, ofTile(initialSums), ofTile(scales));
    for (auto [piece, sum] : llvm::zip_equal(pieces, sums))
      piece.lanes = sum;
    epilogue.emit({context.firstPixel + y * shape.columns.output() + x, context.firstFilter},
                  pieces);
  }

  KernelBuilder &b;
  ConvOp op;
  int64_t lanes;
  ConvLayout layout;
  const ConvShape &shape;
  const DotTile &dot;
  ConvSchedule schedule;
  ConvStager stager;
  Epilogue epilogue;
  /// Packed weights for one filter, and for one block of them.
  int64_t packedFilter;
  int64_t packedBlock;
  Pointer weights;
  Pointer unpacked;
  Pointer widened;
  Pointer initialSums;
  Pointer scales;
};

} // namespace

std::string buildConv(KernelBuilder &b, LayerOp layer, ConvOp op) {
  return ConvBuilder(b, layer, op).build();
}

} // namespace qc::codegen
