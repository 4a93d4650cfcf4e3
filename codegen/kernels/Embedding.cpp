#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Nibbles.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// The rows of a table, which is stored as nibbles if that is smaller.
class Table {
public:
  Table(KernelBuilder &b, Value tensor) : b(b), width(shapeOf(tensor).back()), stride(width) {
    int64_t lanes = b.target().lanes, padded = llvm::divideCeilSigned(width, 8 * lanes) * 8 * lanes;
    if (!isConstant(tensor) || padded / 2 >= width || !fitNibbles(constantOf(tensor))) {
      rows = b.input(tensor, "table");
      return;
    }
    Tensor table = constantOf(tensor), wider(DType::I8, {table.shape().front(), padded});
    for (int64_t row = 0; row < table.shape().front(); ++row)
      llvm::copy(table.bytes().substr(row * width, width), wider.data() + row * padded);
    rows = b.constant(toNibbles(wider, lanes), "table");
    stride = padded / 2;
  }

  /// A CPU unpacks the whole row first.
  void select(Index index) {
    row = rows.at(index * stride, "codes");
    if (stride == width || b.isGpu())
      return;
    Pointer unpacked = b.scratch(DType::I8, 2 * stride, "unpacked");
    Value count = Index(2 * stride).materialize(b);
    kernel::UnpackNibblesOp::create(b, unpacked.materialize(), count, row.materialize());
    row = unpacked;
  }

  Pointer selected() const { return row; }

  Value load(Index column, int64_t count) {
    if (stride == width || !b.isGpu())
      return b.load(row + column, count);
    int64_t vectorBytes = 4 * b.target().lanes;
    Value pairs =
        b.load(row + (column / (2 * vectorBytes) * vectorBytes + column % vectorBytes), count);
    Value isHigh = b.compare(arith::CmpIPredicate::eq, column / vectorBytes % 2, 1);
    return lowNibbles(b, b.choose(isHigh, b.shiftRight(pairs, b.integer(4)), pairs));
  }

private:
  KernelBuilder &b;
  int64_t width;
  int64_t stride;
  Pointer rows;
  Pointer row;
};

} // namespace

std::string buildEmbedding(KernelBuilder &b, LayerOp layer, EmbeddingOp op) {
  Epilogue epilogue(b, layer, {rankOf(op) - 1, 1});
  Table table(b, op.getTable());
  Pointer indices = b.input(op.getIndices(), "indices"),
          scales = op.getScales() ? b.input(op.getScales(), "scales") : Pointer();
  int64_t spans = scales ? shapeOf(op.getScales()).back() : 1, length = shapeOf(op).back() / spans,
          lanes = b.target().lanes;
  auto copyRow = [&](Index token) {
    Index index =
        min(max(b.loadIndex(indices, token), 0), shapeOf(op.getTable()).front() - 1).named("index");
    table.select(index);
    if (!scales && op == layer.getRoot() && !b.isGpu())
      return b.copy(b.output() + token * length, table.selected(), length);
    b.forEach("span", spans, [&](Index span) {
      Value scale = scales ? named(b.broadcast(scales + index * spans + span), "factor") : Value();
      b.forEachTile("i", length, lanes, length, [&](Index i, int64_t count) {
        Value x = table.load(span * length + i, count);
        epilogue.emit({token, span * length + i},
                      {Piece{{0, 0}, count, scale ? b.mul(b.toFloat(x), scale) : x}});
      });
    });
  };
  b.forParts("token", sizeOf(op.getIndices()), copyRow,
             {.steps = spans * llvm::divideCeilSigned(length, lanes)});
  return "rows";
}

} // namespace qc::codegen
