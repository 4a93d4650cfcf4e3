// Linear layers and convs of every kind: one filter to a lane, and a register tile of sums. A
// depthwise conv differs only in that each lane also has inputs of its own.

#include "codegen/kernels/ConvSchedule.h"
#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

#include <fmt/format.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// Floats take a multiply and an add where integers take a dot.
DotTile floatTile(const Target &target) {
  return {.depth = 1,
          .inputType = DType::F32,
          .weightType = DType::F32,
          .cycles = target.dot.cycles,
          .latency = 4,
          .temporaries = 1};
}

class ConvBuilder {
public:
  ConvBuilder(KernelBuilder &b, LayerOp layer, ConvOp op)
      : b(b), op(op), lanes(b.target().lanes),
        dot(isFloat(op) ? floatTile(b.target()) : b.target().dot), shape(op),
        input(b, op, shape, dot), schedule(scheduleConv(b.target(), dot, shape, input)),
        epilogue(b, layer, {rankOf(op) - 1, 1}), packedFilter(std::ssize(input.filterOrder())),
        packedBlock(static_cast<int64_t>(llvm::alignTo(shape.filtersPerBlock(), lanes)) *
                    packedFilter) {}

  std::string build() {
    Tensor filters = constantOf(op.getWeights());
    weights = b.constant(pack(filters), "weights");
    if (!isFloat(op))
      initialSums = b.constant(foldZeroPoint(filters), "initial_sums");
    input.prepare(schedule.bandRows);
    Shape work = {shape.images, llvm::divideCeilSigned(shape.rows.output(), schedule.bandRows)};
    b.forWork("item", elementCount(work), [&](Index item) {
      SmallVector<Index> at = delinearize(item, work);
      buildBand(at[0], (at[1] * schedule.bandRows).named("first_row"));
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
    Pointer weights;
    Index firstFilter;
    int64_t filters;
  };

  /// In the order of use: tile of filters, dot, filter, factor.
  Tensor pack(const Tensor &filters) const {
    int64_t block = shape.filtersPerBlock(), filterSize = filters.size() / shape.filters;
    int64_t tile = schedule.vectors * lanes;
    Tensor packed(filters.type(), {shape.filters / block * packedBlock});
    for (int64_t filter = 0; filter < shape.filters; ++filter) {
      int64_t inTile = filter % block % tile, tileStart = filter % block - inTile;
      auto width = static_cast<int64_t>(llvm::alignTo(std::min(tile, block - tileStart), lanes));
      int64_t start = filter / block * packedBlock + tileStart * packedFilter + inTile * dot.depth;
      ArrayRef<int64_t> order = input.filterOrder();
      for (; !order.empty(); order = order.drop_front(dot.depth), start += width * dot.depth)
        for (int64_t i = 0; i < dot.depth; ++i)
          if (order[i] >= 0)
            packed.set(start + i, filters[filter * filterSize + order[i]]);
    }
    return packed;
  }

  /// The bias, less what the input's zero point adds to each sum.
  Tensor foldZeroPoint(const Tensor &filters) {
    Tensor bias = epilogue.takeBias().broadcast({shape.filters});
    StringRef bytes = filters.bytes();
    int64_t filterSize = filters.size() / shape.filters;
    return Tensor::generate(DType::I32, {shape.filters}, [&](int64_t filter) {
      int64_t sum = 0;
      for (char weight : bytes.substr(filter * filterSize, filterSize))
        sum += static_cast<int8_t>(weight);
      return static_cast<int32_t>(static_cast<int64_t>(bias[filter]) - sum * input.zero());
    });
  }

  void buildBand(Index image, Index firstRow) {
    int64_t allRows = shape.rows.output(), block = shape.filtersPerBlock();
    Index rows = allRows % schedule.bandRows == 0
                     ? schedule.bandRows
                     : min(allRows - firstRow, schedule.bandRows).named("rows");
    Pointer band = input.band(image, firstRow, rows);
    Index firstPixel = (image * allRows + firstRow) * shape.columns.output();
    b.loop("group", 0, shape.filters / block, 1, [&](Index group) {
      b.forTiles("filter", block, schedule.vectors * lanes, [&](Index filter, int64_t count) {
        Index firstGroup = shape.isDepthwise ? filter : group;
        buildRows({.band = band + firstGroup * input.groupStride(),
                   .firstPixel = firstPixel,
                   .weights = weights.at(group * packedBlock + filter * packedFilter, "filters"),
                   .firstFilter = group * block + filter,
                   .filters = count},
                  rows);
      });
    });
  }

  void buildRows(const Context &context, Index rows) {
    auto buildRow = [&](Index y, int64_t height) {
      b.forTiles("x", shape.columns.output(), schedule.columns,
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
    vectors = epilogue.piecesOf(context.filters);
    windows.clear();
    SmallVector<Piece> pieces;
    for (int64_t i = 0; i < height; ++i)
      for (int64_t j = 0; j < width; ++j) {
        windows.push_back(i * input.rowStride() + j * input.columnStride());
        for (Piece piece : vectors) {
          piece.distance.front() = i * shape.columns.output() + j;
          pieces.push_back(piece);
        }
      }

    Values starts, sums;
    Pointer initial = initialSums ? initialSums + context.firstFilter : Pointer();
    for (const Piece &vector : vectors)
      starts.push_back(
          named(initial ? b.load(initial + vector.distance.back(), lanes) : b.real(0), "sum"));
    for (size_t pixel = 0; pixel < windows.size(); ++pixel)
      sums.append(starts);
    Pointer window = context.band.at(y * input.rowStride() + x * input.columnStride(), "window");
    sums = sumTaps(input.tapLoops(), window, context.weights, sums);

    for (auto [piece, sum] : llvm::zip_equal(pieces, sums))
      piece.lanes = sum;
    epilogue.emit({context.firstPixel + y * shape.columns.output() + x, context.firstFilter},
                  pieces);
  }

  Values sumTaps(ArrayRef<TapLoop> loops, Pointer taps, Pointer factors, Values sums) {
    if (loops.empty())
      return addDots(taps, factors, std::move(sums));
    TapLoop loop = loops.consume_front();
    int64_t innerDots = 1;
    for (TapLoop inner : loops)
      innerDots *= inner.count;
    int64_t factorStride = innerDots * std::ssize(vectors) * lanes * dot.depth;
    auto step = [&](Index k, Values sums) {
      Pointer nextTaps = taps.at(k * loop.stride, "taps");
      return sumTaps(loops, nextTaps, factors.at(k * factorStride, "factors"), std::move(sums));
    };
    if (loop.count * innerDots * std::ssize(sums) > b.target().unrollLimit)
      return b.loop("k", 0, loop.count, 1, sums, step);
    for (int64_t k = 0; k < loop.count; ++k)
      sums = step(k, sums);
    return sums;
  }

  VectorType factorsOf(DType type) {
    return VectorType::get({lanes, dot.depth}, toElementType(b.getContext(), type));
  }

  Value loadWeights(Pointer from) {
    if (isFloat(op))
      return b.load(from, lanes);
    return kernel::LoadWeightsOp::create(b, factorsOf(dot.weightType), from.materialize());
  }

  Value loadInputs(Pointer from, int64_t count) {
    if (isFloat(op))
      return b.load(from, count);
    return kernel::LoadInputsOp::create(b, factorsOf(dot.inputType), from.materialize());
  }

  Value broadcastInputs(Pointer from) {
    if (isFloat(op))
      return b.broadcast(from);
    return kernel::BroadcastInputsOp::create(b, factorsOf(dot.inputType), from.materialize());
  }

  Values addDots(Pointer taps, Pointer factors, Values sums) {
    Values w;
    for (const Piece &vector : vectors)
      w.push_back(loadWeights(factors + vector.distance.back() * dot.depth));
    if (windows.size() > 1)
      for (Value weight : w)
        named(weight, "w");
    Value *sum = sums.begin();
    for (int64_t window : windows) {
      Value shared = shape.isDepthwise ? Value() : broadcastInputs(taps + window);
      for (auto [vector, weight] : llvm::zip_equal(vectors, w)) {
        Value x =
            shared ? shared
                   : loadInputs(taps + (window + vector.distance.back() * dot.depth), vector.count);
        if (shared && w.size() > 1)
          named(x, "in");
        Value next =
            isFloat(op) ? b.add(*sum, b.mul(x, weight)) : kernel::DotOp::create(b, *sum, x, weight);
        *sum++ = named(next, "sum");
      }
    }
    return sums;
  }

  KernelBuilder &b;
  ConvOp op;
  int64_t lanes;
  DotTile dot;
  ConvShape shape;
  ConvInput input;
  ConvSchedule schedule;
  Epilogue epilogue;
  /// Packed weights for one filter, and for one block of them.
  int64_t packedFilter;
  int64_t packedBlock;
  Pointer weights;
  Pointer initialSums;
  /// The tile being built: its vectors of filters, and each pixel's window within the band.
  SmallVector<Piece> vectors;
  Shape windows;
};

} // namespace

std::string buildConv(KernelBuilder &b, LayerOp layer, ConvOp op) {
  return ConvBuilder(b, layer, op).build();
}

} // namespace qc::codegen
