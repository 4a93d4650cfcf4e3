// Convs and linear layers on bytes, as a product of matrices. A workgroup computes a tile of pixels
// by filters, and stages its pixels' windows in shared memory some words at a time; a word holds
// the four terms of one dot. With only a few pixels, its invocations share out the terms instead.

#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Nibbles.h"
#include "codegen/kernels/gpu/Kernels.h"

#include <fmt/format.h>

#include <bit>
#include <numeric>

using namespace mlir;
using namespace qc::graph;
using Test = arith::CmpIPredicate;

namespace qc::codegen::gpu {
namespace {

constexpr int64_t lanes = 4, wordBytes = 4;
/// For each invocation.
constexpr int64_t pixelsAtOnce = 4;
constexpr int64_t mostStagedWords = 32;
/// Every cooperative matrix that we use has a depth that divides this many words.
constexpr int64_t matrixWords = 8;

class TiledConv {
public:
  TiledConv(KernelBuilder &b, LayerOp layer, ConvOp op)
      : b(b), layer(layer), op(op), window(op.getWindow()), epilogue(b, layer, {rankOf(op) - 1, 1}),
        filters(shapeOf(op).back()), pixels(sizeOf(op) / filters),
        terms(sizeOf(op.getWeights()) / filters), spans(op.getSpans()),
        spanWords(spans > 1 ? terms / spans / wordBytes
                            : llvm::divideCeilSigned(terms, wordBytes * matrixWords) * matrixWords),
        stagedWords(std::min<int64_t>(
            static_cast<int64_t>(std::bit_ceil<uint64_t>(spans * spanWords)), mostStagedWords)),
        stepWords(std::gcd(spanWords, stagedWords)), width(filters <= 16 ? 16 : 32),
        height(b.target().groupSize * lanes * pixelsAtOnce / width),
        tiles(llvm::divideCeilSigned(filters, width)), input(b.input(op.getInput())),
        livePixels(b.live(layer, pixels, filters)) {}

  std::string build() {
    addConstants();
    Count count = b.liveTiles(layer, pixels, filters, height);
    count.factor *= tiles;
    bool mayBeFew = window.rows().isPointwise() && window.columns().isPointwise() &&
                    terms % wordBytes == 0 && (pixels < pixelsAtOnce || !livePixels.isConstant());
    bool mayBeMany = !mayBeFew || pixels >= pixelsAtOnce;
    b.forGroups("tile", count, [&](Index group) {
      tile = group % tiles;
      firstPixel = group / tiles * height;
      vector = b.invocation() % (width / lanes);
      slice = b.invocation() / (width / lanes);
      Index left = mayBeFew ? livePixels - firstPixel : pixelsAtOnce;
      if (mayBeFew)
        b.when(b.compare(Test::slt, left, pixelsAtOnce), [&] {
          b.loop("pixel", firstPixel, livePixels, 1, [&](Index pixel) { sumOnePixel(pixel); });
        });
      if (mayBeMany)
        b.when(b.compare(Test::sge, left, pixelsAtOnce), [&] { sumTile(); });
    });
    return mayBeMany
               ? fmt::format("tiles of {}x{}{}", height, width, mayBeFew ? ", or split sums" : "")
               : "split sums";
  }

private:
  int64_t slices() const { return height / pixelsAtOnce; }
  /// Of the staged rows, in bytes. The extra words spread them over the banks of shared memory.
  int64_t pitch() const { return (stagedWords + 4) * wordBytes; }

  void addConstants() {
    Tensor all = constantOf(op.getWeights());
    hasNibbles = fitNibbles(all);
    // In the order tile, pair of words, vector, word, lane, term: so a pair can share its bytes.
    Tensor packed(DType::I8, {tiles * width * spans * spanWords * wordBytes});
    const char *from = all.bytes().data();
    for (int64_t filter = 0; filter < filters; ++filter)
      for (int64_t term = 0; term < terms; ++term) {
        int64_t pair = (filter / width * spans * spanWords + term / wordBytes) / 2,
                place = pair * (width / lanes) + filter % width / lanes;
        packed.data()[((place * 2 + term / wordBytes % 2) * lanes + filter % lanes) * wordBytes +
                      term % wordBytes] = *from++;
      }
    weights = b.constant(hasNibbles ? toNibbles(packed, lanes) : packed, "weights");

    auto zeroPoint = static_cast<double>(op.getInputZeroPoint());
    blank = b.constant(Tensor::scalar(input.type(), zeroPoint).broadcast({wordBytes}), "blank");
    int64_t zero = op.getInputZeroPoint() - (input.type() == DType::U8 ? 128 : 0);
    if (!op.getScales() || zero != 0)
      initialSums =
          b.constant(spansFirst(epilogue.takeInitialSums(all, spans, zero)), "initial_sums");
    if (op.getScales())
      scales = b.constant(spansFirst(constantOf(op.getScales())), "weight_scales");
  }

  Tensor spansFirst(const Tensor &values) const {
    return Tensor::generate(values.type(), {spans, tiles * width}, [&](int64_t i) {
      int64_t filter = i % (tiles * width);
      return filter < filters ? values[filter * spans + i / (tiles * width)] : 0;
    });
  }

  Value ofSpan(Pointer values, Index span) {
    return values ? b.load(values + ((span * tiles + tile) * width + vector * lanes), lanes)
                  : b.integer(0);
  }

  Value scaled(Value sum, Index span) {
    Value real = b.toFloat(sum);
    return b.mul(real, ofSpan(scales, span));
  }

  /// For the word `even`, or the one after it.
  Value weightsOf(Index even, int64_t next, Index ofVector) {
    Index pair = (tile * (spans * spanWords / 2) + even / 2) * (width / lanes) + ofVector;
    auto type = b.getType<kernel::WeightsType>();
    if (hasNibbles)
      return kernel::LoadNibblesOp::create(
          b, type, (weights + pair * (lanes * wordBytes)).materialize(), next == 1);
    return kernel::LoadWeightsOp::create(
        b, type, (weights + (pair * 2 + next) * (lanes * wordBytes)).materialize());
  }

  Value wordAt(Pointer from) {
    return kernel::BroadcastInputsOp::create(b, b.getType<kernel::InputsType>(),
                                             from.materialize());
  }

  void emit(Index pixel, Value sums) {
    b.inTile(tile * (width / lanes) + vector, filters, lanes, [&](Index filter, int64_t count) {
      b.when(b.compare(Test::slt, tile * width + vector * lanes, filters),
             [&] { epilogue.emit({pixel, filter}, {Piece{{0, 0}, count, sums}}); });
    });
  }

  /// Each slice of invocations takes a span, or a part of the only one.
  void sumOnePixel(Index pixel) {
    int64_t length = spans > 1 ? spanWords : llvm::divideCeilSigned(spanWords, 2 * slices()) * 2,
            parts = llvm::divideCeilSigned(spans * spanWords, length);
    DType type = spans > 1 ? DType::F32 : DType::I32;
    Pointer exchange = b.shared(type, slices() * width) + vector * lanes;
    Value start = spans > 1 ? b.real(0) : ofSpan(initialSums, 0);
    Value total =
        b.loop("part", 0, parts, slices(), {start}, [&](Index first, const Values &totals) {
          Index part = min(first + slice, parts - 1);
          Value sum = spans > 1 ? ofSpan(initialSums, part) : b.integer(0);
          sum = b.loop(
              "word", part * length, min((part + 1) * length, spans * spanWords), 2, {sum},
              [&](Index word, Values sums) {
                for (int64_t next : {0, 1}) {
                  Value x = wordAt(input + (pixel * terms +
                                            min(word + next, terms / wordBytes - 1) * wordBytes));
                  sums[0] = kernel::DotOp::create(b, sums[0], x, weightsOf(word, next, vector));
                }
                return sums;
              })[0];
          b.store(exchange + slice * width, spans > 1 ? scaled(sum, part) : sum, lanes);
          b.barrier();
          // In order, since floats are added.
          Values added =
              b.loop("slice", 0, min(parts - first, slices()), 1, totals,
                     [&](Index other, const Values &sums) {
                       return Values{b.add(sums[0], b.load(exchange + other * width, lanes))};
                     });
          b.barrier();
          return added;
        })[0];
    b.when(b.compare(Test::eq, slice, 0),
           [&] { emit(pixel, scales && spans == 1 ? b.add(b.real(0), scaled(total, 0)) : total); });
  }

  /// Words past the window meet zero weights, and pixels past the last are never stored.
  void stageWindows(Pointer staged, Index firstWord) {
    Index column = b.invocation() % stagedWords, term = (firstWord + column) * wordBytes;
    b.loop("row", b.invocation() / stagedWords, height, b.target().groupSize / stagedWords,
           [&](Index row) {
             auto source = [&](Index index) {
               SmallVector<Index> at = delinearize(
                   index, Shape{window.rows().size, window.columns().size, window.channels});
               Tap tap(b, window, min(firstPixel + row, livePixels - 1), at[0], at[1]);
               return std::pair(tap, input + (tap.pixel * window.channels + at[2]));
             };
             Value to = (staged + (row * pitch() + column * wordBytes)).materialize();
             if (window.channels % wordBytes == 0) {
               auto [tap, from] = source(min(term, terms - wordBytes));
               Value word = wordAt(from);
               kernel::StoreInputsOp::create(b, to, tap.valueOr(b, word, wordAt(blank)));
               return;
             }
             Value bytes = b.gatherLanes(lanes, [&](int64_t lane) {
               auto [tap, from] = source(min(term + lane, terms - 1));
               Value byte = b.broadcast(from);
               return tap.valueOr(b, byte, b.integer(op.getInputZeroPoint()));
             });
             kernel::NarrowOp::create(b, to, bytes, lanes, input.type() == DType::U8 ? -128 : 0,
                                      INT8_MIN, INT8_MAX);
           });
  }

  void stageWeights(Pointer staged, Index firstWord) {
    b.loop(
        "i", b.invocation(), stagedWords / 2 * (width / lanes), b.target().groupSize, [&](Index i) {
          Index word = i / (width / lanes) * 2;
          for (int64_t next : {0, 1}) {
            Value loaded = weightsOf(min(firstWord + word, spans * spanWords - 2), next, vector);
            kernel::StoreWeightsOp::create(
                b,
                (staged + (vector * (lanes * pitch()) + (word + next) * wordBytes)).materialize(),
                loaded, pitch());
          }
        });
  }

  /// Calls `step(word, column)` for each step of a span, once its words are staged from `column`
  /// on.
  Values forSteps(Index span, function_ref<void(Index)> stage, const Values &carried,
                  function_ref<Values(Index, Index, Values)> step) {
    return b.loop("word", span * spanWords, (span + 1) * spanWords, stepWords, carried,
                  [&](Index word, Values sums) {
                    b.when(b.compare(Test::eq, word % stagedWords, 0), [&] {
                      b.barrier();
                      stage(word);
                      b.barrier();
                    });
                    return step(word, word % stagedWords, std::move(sums));
                  });
  }

  /// An invocation's pixels lie `slices` apart, so that neighbours read different banks.
  Index rowOf(int64_t i) { return slice + i * slices(); }

  Values sumByDots(Index span, Pointer staged) {
    return forSteps(
        span, [&](Index word) { stageWindows(staged, word); },
        Values(pixelsAtOnce, ofSpan(initialSums, span)),
        [&](Index word, Index column, const Values &sums) {
          return b.loop("k", 0, stepWords, lanes, sums, [&](Index k, Values sums) {
            for (int64_t next = 0; next < lanes; ++next) {
              Value factors = weightsOf(word + k + next / 2 * 2, next % 2, vector);
              for (int64_t i = 0; i < pixelsAtOnce; ++i)
                sums[i] = kernel::DotOp::create(
                    b, sums[i],
                    wordAt(staged + (rowOf(i) * pitch() + (column + k + next) * wordBytes)),
                    factors);
            }
            return sums;
          });
        });
  }

  Values sumByMatrices(Index span, Pointer staged, Pointer stagedWeights, Pointer products) {
    auto placeOf = [&](int64_t i) { return products + (rowOf(i) * width + vector * lanes); };
    for (int64_t i = 0; i < pixelsAtOnce; ++i)
      b.store(placeOf(i), ofSpan(initialSums, span), lanes);
    b.barrier();
    auto stage = [&](Index word) {
      stageWindows(staged, word);
      stageWeights(stagedWeights, word);
    };
    forSteps(span, stage, {}, [&](Index, Index column, const Values &) {
      Values operands = {products.materialize(), (staged + column * wordBytes).materialize(),
                         (stagedWeights + column * wordBytes).materialize()};
      kernel::MultiplyMatricesOp::create(b, operands[0], operands[1], operands[2], height, width,
                                         stepWords * wordBytes, pitch());
      b.barrier();
      return Values();
    });
    return Values(llvm::map_range(llvm::seq(pixelsAtOnce),
                                  [&](int64_t i) { return b.load(placeOf(i), lanes); }));
  }

  void sumSpans(function_ref<Values(Index)> sumSpan) {
    Values sums = !scales
                      ? sumSpan(0)
                      : b.loop("span", 0, spans, 1, Values(pixelsAtOnce, b.real(0)),
                               [&](Index span, Values totals) {
                                 for (auto [total, sum] : llvm::zip_equal(totals, sumSpan(span)))
                                   total = b.add(total, scaled(sum, span));
                                 return totals;
                               });
    for (int64_t i = 0; i < pixelsAtOnce; ++i)
      b.when(b.compare(Test::slt, firstPixel + rowOf(i), livePixels),
             [&] { emit(firstPixel + rowOf(i), sums[i]); });
  }

  void sumTile() {
    Pointer staged = b.shared(DType::I8, height * pitch());
    auto byDots = [&] { sumSpans([&](Index span) { return sumByDots(span, staged); }); };
    if (stepWords % matrixWords != 0)
      return byDots();
    b.when(kernel::HasMatricesOp::create(b, /*lacks=*/true), byDots);
    b.when(kernel::HasMatricesOp::create(b, /*lacks=*/false), [&] {
      Pointer stagedWeights = b.shared(DType::I8, width * pitch()),
              products = b.shared(DType::I32, height * width);
      sumSpans([&](Index span) { return sumByMatrices(span, staged, stagedWeights, products); });
    });
  }

  KernelBuilder &b;
  LayerOp layer;
  ConvOp op;
  Window window;
  Epilogue epilogue;
  int64_t filters;
  int64_t pixels;
  /// Of one filter.
  int64_t terms;
  int64_t spans;
  int64_t spanWords;
  /// In shared memory at once, and summed without a break.
  int64_t stagedWords;
  int64_t stepWords;
  /// Filters and pixels in a tile, and the tiles across the filters.
  int64_t width;
  int64_t height;
  int64_t tiles;
  Pointer input;
  Index livePixels;
  bool hasNibbles = false;
  Pointer weights;
  Pointer blank;
  Pointer initialSums;
  Pointer scales;
  /// The workgroup's place, and the invocation's within that.
  Index tile;
  Index firstPixel;
  Index vector;
  Index slice;
};

} // namespace

std::string buildTiledConv(KernelBuilder &b, LayerOp layer, ConvOp op) {
  return TiledConv(b, layer, op).build();
}

} // namespace qc::codegen::gpu
