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
        shape(layout.shape), dot(layout.dot),
        liveImages(b.live(layer, shape.images, sizeOf(op) / shape.images)),
        liveRows(b.live(layer, shape.rows.output(), shape.columns.output() * shape.filters)),
        schedule(scheduleConv(b.target(), layout, !liveRows.isConstant())),
        stager(b, op, layout, schedule.bandRows), epilogue(b, layer, {rankOf(op) - 1, 1}),
        packedFilter(std::ssize(layout.filterOrder)),
        packedBlock(static_cast<int64_t>(
                        llvm::alignTo(shape.filtersPerBlock(), lanes * dot.vectorsPerLoad)) *
                    packedFilter) {}

  std::string build() {
    Tensor filters = constantOf(op.getWeights());
    weights =
        b.constant(layout.hasNibbles ? toNibbles(pack(filters), lanes) : pack(filters), "weights");
    bool isOnePixel = sizeOf(op) == shape.images * shape.filters ||
                      (!liveRows.isConstant() && schedule.rows == 1);
    bool unpacks = layout.hasNibbles && !(layout.loadsNibbles && isOnePixel);
    if (unpacks)
      unpacked = b.scratch(DType::I8, schedule.vectors * lanes * packedFilter + dot.readAhead,
                           "unpacked_weights");
    if (dot.widensWeights)
      widened = b.scratch(DType::I16, schedule.vectors * lanes * packedFilter + dot.readAhead,
                          "wide_weights");
    if (layout.sumsZeroPoint())
      blank = b.constant(
          Tensor::scalar(dot.inputType, static_cast<double>(layout.zero)).broadcast({dot.depth}),
          "blank");
    else if (!isFloat(op) || layout.zero != 0)
      initialSums = b.constant(
          packSpans(epilogue.takeInitialSums(filters, op.getSpans(), layout.zero)), "initial_sums");
    if (blank && unpacks)
      initialSums =
          b.scratch(DType::I32, (schedule.vectors * layout.spans + 1) * lanes, "initial_sums");
    if (op.getScales())
      scales = b.constant(packSpans(constantOf(op.getScales())), "weight_scales");

    forBands([&](Index image, Index firstRow, Index rows) {
      b.forTiles("column", shape.columns.output(), layout.bandColumns,
                 [&](Index column, int64_t columns) {
                   buildBand(image, firstRow, rows, column, columns);
                 });
    });
    return fmt::format("{} {}x{}x{}{}", shape.isDepthwise ? "depthwise" : "dot", schedule.rows,
                       schedule.columns,
                       std::min(schedule.vectors * lanes, shape.filtersPerBlock()),
                       liveRows.isConstant() || schedule.rows == 1 ? "" : ", or 1 row");
  }

private:
  /// What a tile needs of the loops around it.
  struct Context {
    Pointer band;
    Index firstPixel;
    int64_t columns;
    Index group;
    /// Within the group.
    Index filter;
    SmallVector<Piece> vectors;
    Factors weights = {};
  };

  void shareFilters(Index share, Index shares) {
    int64_t tile = schedule.vectors * lanes,
            tiles = llvm::divideCeilSigned(shape.filtersPerBlock(), tile);
    filterRange[0] = (share * tiles / shares * tile).named("first_filter");
    filterRange[1] = ((share + 1) * tiles / shares * tile).named("last_filter");
  }

  /// The loop over work items. `body` gets an image, a first row and a number of rows.
  void forBands(function_ref<void(Index, Index, Index)> body) {
    int64_t bandRows = schedule.bandRows;
    if (b.shares() > 1 && shape.images == 1)
      return b.forWork("share", b.shares(), [&](Index share) { forBandsOfShare(share, body); });
    Index work[] = {liveImages, ((liveRows + (bandRows - 1)) / bandRows).named("bands")};
    shareFilters(0, 1);
    b.forWork(shape.isStreamed ? "row" : "item", work[0] * work[1], [&](Index item) {
      SmallVector<Index> at = delinearize(item, work);
      Index firstRow = (at[1] * bandRows).named("first_row");
      bool isEven = liveRows.isConstant() && liveRows.constantPart() % bandRows == 0;
      body(at[0], firstRow, isEven ? bandRows : min(liveRows - firstRow, bandRows).named("rows"));
    });
  }

  void forBandsOfShare(Index share, function_ref<void(Index, Index, Index)> body) {
    // With many rows, a thread keeps those that it had in the layer before.
    constexpr int64_t fewestRows = 32;
    Index rowShares = b.shares() / schedule.filterShares;
    if (schedule.filterShares > 1 && !liveRows.isConstant())
      rowShares =
          (min(liveRows / (fewestRows * b.shares()), 1) * (b.shares() - 1) + 1).named("row_shares");
    shareFilters(rowShares.is(b.shares()) ? 0 : share / rowShares, Index(b.shares()) / rowShares);
    int64_t unit = liveRows.isConstant() ? schedule.rows : 1;
    auto start = [&](Index part) {
      return min((part * liveRows / rowShares + unit / 2) / unit * unit, liveRows);
    };
    Index part = share % rowShares, begin = start(part).named("begin_row");
    Index end = max(start(part + 1), (part + 1) / rowShares * liveRows).named("end_row");
    if (shape.rows.span() > shape.rows.stride && !rowShares.is(1))
      stager.prefetchBorders(begin, end);
    b.loop("first_row", begin, end, schedule.bandRows, [&](Index firstRow) {
      body(0, firstRow, min(end - firstRow, schedule.bandRows).named("rows"));
    });
  }

  /// In the order of use: tile of filters, dot, filter, factor.
  Tensor pack(const Tensor &filters) const {
    int64_t block = shape.filtersPerBlock(), filterSize = filters.size() / shape.filters;
    int64_t tile = schedule.vectors * lanes;
    Tensor packed(filters.type(), {shape.filters / block * packedBlock});
    auto copyWeight = [&, from = filters.bytes().data(), to = packed.data()](int64_t place,
                                                                             int64_t source) {
      if (layout.weightBytes == 1)
        to[place] = from[source];
      else
        packed.set(place, filters[source]);
    };
    for (int64_t filter = 0; filter < shape.filters; ++filter) {
      int64_t inTile = filter % block % tile, tileStart = filter % block - inTile;
      auto width = static_cast<int64_t>(
          llvm::alignTo(std::min(tile, block - tileStart), lanes * dot.vectorsPerLoad));
      int64_t start = filter / block * packedBlock + tileStart * packedFilter + inTile * dot.depth;
      ArrayRef<int64_t> order = layout.filterOrder;
      for (; !order.empty(); order = order.drop_front(dot.depth), start += width * dot.depth)
        for (int64_t i = 0; i < dot.depth; ++i)
          if (int64_t place = order[i]; place >= 0)
            copyWeight(start + i, filter * filterSize + place);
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

  /// Brings the context's filters into the form that its tiles read.
  void prepareWeights(Context &context, bool isForOnePixel) {
    int64_t storedFilter = layout.hasNibbles ? packedFilter / 2 : packedFilter;
    Pointer packed =
        weights.at(context.group * packedBlock + context.filter * storedFilter, "filters");
    context.weights = {packed, layout.hasNibbles};
    if ((!unpacked && !widened) || (layout.loadsNibbles && isForOnePixel))
      return;
    auto vectors = static_cast<int64_t>(llvm::alignTo(context.vectors.size(), dot.vectorsPerLoad));
    Value count = Index(vectors * lanes * packedFilter).materialize(b);
    if (unpacked) {
      kernel::UnpackNibblesOp::create(b, unpacked.materialize(), count, packed.materialize());
      context.weights = {unpacked};
    }
    if (blank)
      ConvTile(b, layout, context.vectors, {}, blank)
          .storeInitialSums(context.weights, initialSums);
    if (widened) {
      kernel::WidenWeightsOp::create(b, widened.materialize(), count,
                                     context.weights.pointer.materialize());
      context.weights = {widened};
    }
  }

  void buildBand(Index image, Index firstRow, Index rows, Index firstColumn, int64_t columns) {
    int64_t allRows = shape.rows.output(), block = shape.filtersPerBlock();
    Pointer band = stager.band(image, firstRow, rows, firstColumn, columns);
    epilogue.setRow(firstRow);
    Index firstPixel = shape.isStreamed ? 0 : (image * allRows + firstRow) * shape.columns.output();
    b.loop("group", 0, shape.filters / block, 1, [&](Index group) {
      b.forTiles("filter", block, schedule.vectors * lanes, filterRange[0], filterRange[1],
                 [&](Index filter, int64_t count) {
                   buildRows({.band = band + (shape.isDepthwise ? filter : group) *
                                                 layout.windows().groupStride,
                              .firstPixel = firstPixel + firstColumn,
                              .columns = columns,
                              .group = group,
                              .filter = filter,
                              .vectors = epilogue.piecesOf(count)},
                             rows);
                 });
    });
  }

  void buildRows(Context context, Index rows) {
    auto buildRow = [&](Index y, int64_t height) {
      b.forTiles("x", context.columns, schedule.columns,
                 [&](Index x, int64_t width) { buildTile(context, y, height, x, width); });
    };
    if (!liveRows.isConstant())
      return b.forTilesOrSingles(
          "y", rows, schedule.rows, [&](int64_t height) { prepareWeights(context, height == 1); },
          buildRow);
    prepareWeights(context, /*isForOnePixel=*/!unpacked);
    if (rows.isConstant())
      return b.forTiles("y", rows.constantPart(), schedule.rows, buildRow);
    b.loop("y", 0, rows - (schedule.rows - 1), schedule.rows,
           [&](Index y) { buildRow(y, schedule.rows); });
    if (int64_t rest = shape.rows.output() % schedule.rows; rest != 0)
      b.when(b.compare(arith::CmpIPredicate::ne, rows % schedule.rows, 0),
             [&] { buildRow(rows - rest, rest); });
  }

  /// Unpacking would wait for memory, so the first tiles of rows fetch the next tile of filters.
  void prefetchNibbles(const Context &context, Pointer ownScales, Index tile, Index span) {
    constexpr int64_t parts = 8;
    int64_t filters = std::ssize(context.vectors) * lanes, bytes = filters * packedFilter / 2;
    int64_t step = llvm::divideCeilSigned(bytes, parts * layout.spans * b.cacheLine) * b.cacheLine;
    Index place = min(tile, parts - 1) * layout.spans + span;
    b.prefetch(weights + context.filter * (packedFilter / 2), place * step + bytes, step);
    b.prefetch(ownScales, (span + layout.spans) * (4 * filters), 4 * filters);
  }

  /// Likewise for large weights that are read as they lie: each tile of pixels fetches one line for
  /// each dot. 0 for none.
  Index distanceToNextFilters(const Context &context, Index tile) {
    if (b.target().prefetchBytes == 0 || layout.hasNibbles || shape.isDepthwise ||
        packedBlock * layout.weightBytes <= b.target().farBytes)
      return 0;
    int64_t bytes = std::ssize(context.vectors) * lanes * packedFilter * layout.weightBytes,
            lines = llvm::divideCeilSigned(bytes / layout.dotsPerFilter(), b.cacheLine);
    return (tile % lines * b.cacheLine + bytes).named("ahead");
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
    Index firstFilter = context.group * shape.filtersPerBlock() + context.filter;
    auto ofTile = [&](Pointer all) { return all ? all + firstFilter * op.getSpans() : all; };
    SmallVector<Index> origin = {context.firstPixel + y * shape.columns.output() + x, firstFilter};
    if (height > 1 && op.getScales())
      epilogue.prefetch(origin, pieces);
    bool fetchesNibbles = unpacked && !context.weights.areNibbles && op.getScales();
    auto fetchNibbles = [&](Index span) {
      prefetchNibbles(context, ofTile(scales), y / height, span);
    };
    bool subtractsBlank = blank && context.weights.areNibbles;
    Pointer initial = subtractsBlank ? Pointer() : blank ? initialSums : ofTile(initialSums);
    ConvTile tile(b, layout, context.vectors, windows, subtractsBlank ? blank : Pointer());
    if (windows.size() > 1)
      tile.prefetchAt(distanceToNextFilters(context, y / schedule.rows + x / schedule.columns));
    Values sums = tile.sum(window, context.weights, initial, ofTile(scales),
                           fetchesNibbles ? KernelBuilder::Body(fetchNibbles) : nullptr);
    for (auto [piece, sum] : llvm::zip_equal(pieces, sums))
      piece.lanes = sum;
    epilogue.emit(origin, pieces);
  }

  KernelBuilder &b;
  ConvOp op;
  int64_t lanes;
  ConvLayout layout;
  const ConvShape &shape;
  const DotTile &dot;
  Index liveImages;
  Index liveRows;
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
  Pointer blank;
  /// The filters of the current work item.
  Index filterRange[2];
};

} // namespace

std::string buildConv(KernelBuilder &b, LayerOp layer, ConvOp op) {
  if (!layer.getStreamed())
    if (std::optional<WinogradPlan> plan = planWinograd(b.target(), op))
      return buildWinograd(b, layer, op, *plan);
  return ConvBuilder(b, layer, op).build();
}

} // namespace qc::codegen
