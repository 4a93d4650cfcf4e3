#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Row.h"

#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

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

class FixedSoftmaxBuilder {
public:
  FixedSoftmaxBuilder(KernelBuilder &b, LayerOp layer, FixedSoftmaxOp op)
      : b(b), input(op.getInput()), lowest(facts(dtypeOf(op)).lowest), width(shapeOf(op).back()),
        rows(sizeOf(op) / width),
        table(b.constant(
            Tensor::generate(DType::I32, {256}, [&](int64_t i) { return op.getExponentials()[i]; }),
            "exponentials")),
        epilogue(b, layer, {rankOf(op) - 1, 1}) {}

  void buildRows() {
    auto buildRow = [&](Index index) {
      Row row(b, input, width, index);
      Totals totals = totalsOf(row);
      finish(row, index, totals.peak, named(reciprocal(b, totals.half), "inverse"), totals.bits);
    };
    b.forParts("row", rows, buildRow, Row::spreadFor(b, width));
  }

  /// The reciprocal would take most of a short row's time, so each lane finds that of one row.
  void buildBlocks() {
    int64_t lanes = b.target().lanes;
    Pointer peaks = b.scratch(DType::I32, 3 * lanes, "totals"), halves = peaks + lanes,
            bits = halves + lanes;
    b.forWork("block", (b.live(input, rows, width) + (lanes - 1)) / lanes, [&](Index block) {
      Index first = (block * lanes).named("first_row"),
            count = min(rows - first, lanes).named("rows");
      b.loop("row", 0, count, 1, [&](Index i) {
        Row row(b, input, width, first + i);
        Totals totals = totalsOf(row);
        b.store(peaks + i, totals.peak, 1);
        b.store(halves + i, totals.half, 1);
        b.store(bits + i, totals.bits, 1);
      });
      b.store(halves, reciprocal(b, b.load(halves, lanes)), lanes);
      b.loop("row", 0, count, 1, [&](Index i) {
        Row row(b, input, width, first + i);
        Values own = {b.broadcast(peaks + i), b.broadcast(halves + i), b.broadcast(bits + i)};
        finish(row, first + i, named(own[0], "peak"), named(own[1], "inverse"),
               named(own[2], "bits"));
      });
    });
  }

private:
  /// A row's sum is `half` times a power of two, which `bits` takes out again.
  struct Totals {
    Value peak;
    Value half;
    Value bits;
  };

  Value exponential(Value peak, Value x) {
    return kernel::LookupOp::create(b, table.materialize(), b.sub(peak, x));
  }

  Totals totalsOf(Row &row) {
    constexpr int sumIntegerBits = 12;
    Value peak = row.reduce(Reduction::Max, "peak"), one = b.integer(1);
    // The sum needs all 32 bits, so its terms are centred on zero while they are added.
    constexpr int64_t middle = 1 << (30 - sumIntegerBits);
    Value sum = row.reduce(Reduction::Sum, "sum", [&](Value x) {
      return b.sub(roundedShift(b, exponential(peak, x), b.integer(sumIntegerBits - 1), one),
                   b.integer(middle));
    });
    sum = named(b.add(sum, b.integer(middle * width)), "sum");
    Value zeros = named(math::CountLeadingZerosOp::create(b, sum), "zeros");
    Value half = named(arith::ShRUIOp::create(b, b.shiftLeft(sum, zeros), one), "half");
    Value bits = b.sub(b.integer(sumIntegerBits + 22), zeros);
    return {peak, half, named(b.min(bits, b.integer(31)), "bits")};
  }

  void finish(Row &row, Index index, Value peak, Value inverse, Value bits) {
    row.emit(epilogue, index, [&](Value x) {
      Value share = roundedShift(b, b.mulHigh(inverse, exponential(peak, x)), bits, b.integer(1));
      share = b.min(share, b.integer(UINT8_MAX));
      return b.add(share, b.splat(DType::I32, lowest));
    });
  }

  KernelBuilder &b;
  Value input;
  double lowest;
  int64_t width;
  int64_t rows;
  Pointer table;
  Epilogue epilogue;
};

} // namespace

std::string buildFixedSoftmax(KernelBuilder &b, LayerOp layer, FixedSoftmaxOp op) {
  FixedSoftmaxBuilder builder(b, layer, op);
  int64_t width = shapeOf(op).back(), lanes = b.target().lanes;
  bool inBlocks =
      b.target().isSuperscalar && width <= 8 * lanes && sizeOf(op) / width >= lanes * b.shares();
  inBlocks ? builder.buildBlocks() : builder.buildRows();
  return inBlocks ? "blocks of rows" : "rows";
}

} // namespace qc::codegen
