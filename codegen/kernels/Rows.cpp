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

std::string forEachRow(KernelBuilder &b, LayerOp layer, function_ref<void(Row &, Finish)> body) {
  Value input = layer.getAnchor()->getOperand(0);
  int64_t width = shapeOf(input).back();
  Epilogue epilogue(b, layer, {rankOf(input) - 1, 1});
  auto buildRow = [&](Index index) {
    Row row(b, input, width, index);
    body(row, [&](Row::LaneFunction function) { row.emit(epilogue, index, function); });
  };
  b.forParts("row", sizeOf(input) / width, buildRow, Row::spreadFor(b, width));
  return "rows";
}

} // namespace

std::string buildRowReduce(KernelBuilder &b, LayerOp layer, ReduceOp op) {
  Epilogue epilogue(b, layer, {rankOf(op), 0});
  bool isKept = readsRanges(b.target(), op);
  b.forParts(
      "row", sizeOf(op),
      [&](Index index) {
        Row row = isKept ? Row(b, rangeEnd(b, op.getInput(), op.getKind(), index), b.target().lanes)
                         : Row(b, op.getInput(), windowSize(op), index);
        row.emitOne(epilogue, index, row.reduce(op.getKind(), "reduced"));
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

} // namespace qc::codegen
