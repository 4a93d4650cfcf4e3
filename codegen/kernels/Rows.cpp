#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Ranges.h"
#include "codegen/kernels/Row.h"

#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// Stores a function of each element of a row, through the epilogue.
using Finish = function_ref<void(Row::LaneFunction)>;

Row rowOf(KernelBuilder &b, Value tensor, int64_t width, Index index) {
  return {b, b.input(tensor).at(index * width, "values"), width, Row::spreadFor(b, width).byGroup};
}

std::string forEachRow(KernelBuilder &b, LayerOp layer, function_ref<void(Row &, Finish)> body) {
  Value input = layer.getAnchor()->getOperand(0);
  int64_t width = shapeOf(input).back();
  Epilogue epilogue(b, layer, {rankOf(input) - 1, 1});
  b.forParts(
      "row", sizeOf(input) / width,
      [&](Index index) {
        Row row = rowOf(b, input, width, index);
        body(row, [&](Row::LaneFunction function) {
          Pointer start = b.input(input) + index * width;
          auto emitTile = [&](Index i, int64_t count) {
            SmallVector<Piece> pieces = epilogue.piecesOf(count);
            for (Piece &piece : pieces)
              piece.lanes = function(b.load(start + i + piece.distance.back(), piece.count));
            epilogue.emit({index, i}, pieces);
          };
          int64_t tile = b.target().lanes * b.target().narrowGroup;
          if (Row::spreadFor(b, width).byGroup)
            b.forGroupTiles("i", width, tile, emitTile);
          else
            b.forTiles("i", width, tile, emitTile);
        });
      },
      Row::spreadFor(b, width));
  return "rows";
}

/// `1 / (2 * half)` in Q0.31, for `half` in [0.5, 1) in Q0.31: Newton's method in Q2.29, from the
/// line 48/17 - 32/17 * half, step for step as TFLite does it.
Value reciprocal(KernelBuilder &b, Value half) {
  auto q29 = [&](double value) { return b.splat(DType::I32, std::round(value * 0x1p29)); };
  Value slope = b.mulHigh(half, q29(-32.0 / 17));
  Value estimate = named(b.add(slope, q29(48.0 / 17)), "estimate");
  for (int step = 0; step < 3; ++step) {
    Value product = b.mulHigh(half, estimate);
    Value correction = b.mulHigh(estimate, b.sub(q29(1), product));
    estimate = named(b.add(estimate, b.shiftLeft(correction, b.integer(2))), "estimate");
  }
  // Doubles the estimate, and gives INT32_MAX where that would reach 1.
  Value lower = b.min(estimate, b.integer((1 << 30) - 1));
  return b.add(lower, b.min(estimate, b.integer(1 << 30)));
}

} // namespace

std::string buildRowReduce(KernelBuilder &b, LayerOp layer, ReduceOp op) {
  Epilogue epilogue(b, layer, {rankOf(op), 0});
  bool isKept = readsRanges(b.target(), op);
  b.forParts(
      "row", sizeOf(op),
      [&](Index index) {
        Row row = isKept ? Row(b, rangeEnd(b, op.getInput(), op.getKind(), index), b.target().lanes)
                         : rowOf(b, op.getInput(), windowSize(op), index);
        Piece result{{0, 0}, 1, row.reduce(op.getKind(), "reduced")};
        auto emit = [&] { epilogue.emit({index, 0}, result); };
        Row::spreadFor(b, windowSize(op)).byGroup ? b.inFirstInvocation(emit) : emit();
      },
      Row::spreadFor(b, windowSize(op)));
  return isKept ? "kept by its producer" : "rows";
}

std::string buildSoftmax(KernelBuilder &b, LayerOp layer, SoftmaxOp op) {
  return forEachRow(b, layer, [&](Row &row, Finish finish) {
    Value peak = row.reduce(Reduction::Max, "peak");
    auto exponential = [&](Value x) -> Value { return math::ExpOp::create(b, b.sub(x, peak)); };
    Value sum = row.reduce(Reduction::Sum, "sum", exponential);
    if (op.getLog()) {
      Value logSum = named(math::LogOp::create(b, sum), "log_sum");
      finish([&](Value x) { return b.sub(b.sub(x, peak), logSum); });
    } else {
      Value inverse = named(b.div(b.real(1), sum), "inverse");
      finish([&](Value x) { return b.mul(exponential(x), inverse); });
    }
  });
}

std::string buildNormalize(KernelBuilder &b, LayerOp layer, NormalizeOp op) {
  return forEachRow(b, layer, [&](Row &row, Finish finish) {
    Value width = b.real(static_cast<double>(shapeOf(op).back())), mean;
    if (op.getCentred())
      mean = named(b.div(row.reduce(Reduction::Sum, "total"), width), "mean");
    auto centred = [&](Value x) { return mean ? b.sub(x, mean) : x; };
    Value squares = row.reduce(Reduction::Sum, "squares", [&](Value x) {
      x = centred(x);
      return b.mul(x, x);
    });
    Value variance = b.div(squares, width);
    Value deviation = math::SqrtOp::create(b, b.add(variance, b.real(op.getEpsilon())));
    Value inverse = named(b.div(b.real(1), deviation), "inverse");
    finish([&](Value x) { return b.mul(centred(x), inverse); });
  });
}

std::string buildFixedSoftmax(KernelBuilder &b, LayerOp layer, FixedSoftmaxOp op) {
  constexpr int sumIntegerBits = 12;
  ArrayRef<int32_t> entries = op.getExponentials();
  Pointer table = b.constant(
      Tensor::generate(DType::I32, {256}, [&](int64_t i) { return entries[i]; }), "exponentials");
  return forEachRow(b, layer, [&](Row &row, Finish finish) {
    Value peak = row.reduce(Reduction::Max, "peak"), one = b.integer(1);
    auto exponential = [&](Value x) -> Value {
      return kernel::LookupOp::create(b, table.materialize(), b.sub(peak, x));
    };
    // The sum needs all 32 bits, so its terms are centred on zero while they are added.
    constexpr int64_t middle = 1 << (30 - sumIntegerBits);
    Value sum = row.reduce(Reduction::Sum, "sum", [&](Value x) {
      return b.sub(roundedShift(b, exponential(x), b.integer(sumIntegerBits - 1), one),
                   b.integer(middle));
    });
    sum = named(b.add(sum, b.integer(middle * shapeOf(op).back())), "sum");
    Value zeros = named(math::CountLeadingZerosOp::create(b, sum), "zeros");
    Value half = named(arith::ShRUIOp::create(b, b.shiftLeft(sum, zeros), one), "half");
    Value inverse = named(reciprocal(b, half), "inverse");
    Value bits = b.sub(b.integer(sumIntegerBits + 22), zeros);
    bits = named(b.min(bits, b.integer(31)), "bits");
    finish([&](Value x) {
      Value share = roundedShift(b, b.mulHigh(inverse, exponential(x)), bits, one);
      share = b.min(share, b.integer(UINT8_MAX));
      return b.add(share, b.splat(DType::I32, facts(dtypeOf(op)).lowest));
    });
  });
}

} // namespace qc::codegen
