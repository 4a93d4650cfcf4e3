#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"

#include <mlir/Dialect/Math/IR/Math.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

using LaneFunction = function_ref<Value(Value)>;

/// Neighbouring elements, spread over the lanes.
class Row {
public:
  Row(KernelBuilder &b, Value tensor, int64_t width, Index index)
      : b(b), start(b.input(tensor).at(index * width, "values")), width(width), index(index) {}

  /// Reduces `function` of each element, and gives the result in every lane.
  Value reduce(Reduction kind, StringRef name, LaneFunction function = [](Value x) { return x; }) {
    int64_t lanes = b.target().lanes, rest = width % lanes;
    Value neutral = b.neutral(kind, start.type());
    Value total =
        b.loop("i", 0, width - rest, lanes, {neutral}, [&](Index i, Values totals) -> Values {
          return {b.reduce(kind, totals[0], function(b.load(start + i, lanes)))};
        })[0];
    if (rest != 0) {
      Value last = function(b.load(start + (width - rest), rest));
      total = b.reduce(kind, total, kernel::KeepOp::create(b, last, neutral, rest));
    }
    if (lanes > 1 && kind == Reduction::Sum)
      total = kernel::SumLanesOp::create(b, total);
    else if (lanes > 1)
      total = kernel::MaxLanesOp::create(b, total);
    return named(total, name);
  }

  /// Passes `function` of each element to an epilogue whose coordinates are row and column.
  void map(Epilogue &epilogue, LaneFunction function) {
    b.forTiles("i", width, b.target().lanes, [&](Index i, int64_t count) {
      epilogue.emit({index, i}, {Piece{{0, 0}, count, function(b.load(start + i, count))}});
    });
  }

private:
  KernelBuilder &b;
  Pointer start;
  int64_t width;
  Index index;
};

std::string forEachRow(KernelBuilder &b, LayerOp layer,
                       function_ref<void(Row &, Epilogue &)> body) {
  Value input = layer.getAnchor()->getOperand(0);
  int64_t width = shapeOf(input).back();
  Epilogue epilogue(b, layer, {rankOf(input) - 1, 1});
  b.forWork("row", sizeOf(input) / width, [&](Index index) {
    Row row(b, input, width, index);
    body(row, epilogue);
  });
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
  b.forWork("row", sizeOf(op), [&](Index index) {
    Row row(b, op.getInput(), windowSize(op), index);
    epilogue.emit({index, 0}, {Piece{{0, 0}, 1, row.reduce(op.getKind(), "reduced")}});
  });
  return "rows";
}

std::string buildSoftmax(KernelBuilder &b, LayerOp layer, SoftmaxOp op) {
  return forEachRow(b, layer, [&](Row &row, Epilogue &epilogue) {
    Value peak = row.reduce(Reduction::Max, "peak");
    auto exponential = [&](Value x) -> Value { return math::ExpOp::create(b, b.sub(x, peak)); };
    Value sum = row.reduce(Reduction::Sum, "sum", exponential);
    if (op.getLog()) {
      Value logSum = named(math::LogOp::create(b, sum), "log_sum");
      row.map(epilogue, [&](Value x) { return b.sub(b.sub(x, peak), logSum); });
    } else {
      Value inverse = named(arith::DivFOp::create(b, b.real(1), sum), "inverse");
      row.map(epilogue, [&](Value x) { return b.mul(exponential(x), inverse); });
    }
  });
}

std::string buildFixedSoftmax(KernelBuilder &b, LayerOp layer, FixedSoftmaxOp op) {
  constexpr int sumIntegerBits = 12;
  ArrayRef<int32_t> entries = op.getExponentials();
  Pointer table = b.constant(
      Tensor::generate(DType::I32, {256}, [&](int64_t i) { return entries[i]; }), "exponentials");
  return forEachRow(b, layer, [&](Row &row, Epilogue &epilogue) {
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
    row.map(epilogue, [&](Value x) {
      Value share = roundedShift(b, b.mulHigh(inverse, exponential(x)), bits, one);
      share = b.min(share, b.integer(UINT8_MAX));
      return b.add(share, b.splat(DType::I32, facts(dtypeOf(op)).lowest));
    });
  });
}

} // namespace qc::codegen
