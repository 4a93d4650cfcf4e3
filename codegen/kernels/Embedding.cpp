#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Nibbles.h"
#include "codegen/kernels/Row.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// Row `index` of `table`, unpacked first if the table is smaller in nibbles.
Pointer rowOf(KernelBuilder &b, Value tensor, Index index) {
  int64_t width = shapeOf(tensor).back(), lanes = b.target().lanes;
  if (!isConstant(tensor))
    return b.input(tensor, "table").at(index * width, "codes");
  Tensor table = constantOf(tensor);
  auto padded = static_cast<int64_t>(llvm::alignTo(width, 8 * lanes));
  if (padded / 2 >= width || !fitNibbles(table))
    return b.constant(table, "table").at(index * width, "codes");

  Tensor rows(DType::I8, {table.shape().front(), padded});
  for (int64_t row = 0; row < table.shape().front(); ++row)
    llvm::copy(table.bytes().substr(row * width, width), rows.data() + row * padded);
  Pointer packed = b.constant(toNibbles(rows, lanes), "table") + index * (padded / 2);
  Pointer unpacked = b.scratch(DType::I8, padded, "codes");
  Value count = Index(padded).materialize(b);
  kernel::UnpackNibblesOp::create(b, unpacked.materialize(), count, packed.materialize());
  return unpacked;
}

} // namespace

std::string buildEmbedding(KernelBuilder &b, LayerOp layer, EmbeddingOp op) {
  Epilogue epilogue(b, layer, {rankOf(op) - 1, 1});
  Pointer indices = b.input(op.getIndices(), "indices"), scales;
  int64_t spans = 1;
  if (op.getScales()) {
    scales = b.constant(constantOf(op.getScales()), "scales");
    spans = shapeOf(op.getScales()).back();
  }
  int64_t length = shapeOf(op).back() / spans;
  b.forParts("token", sizeOf(op.getIndices()), [&](Index token) {
    Index index =
        min(max(b.loadIndex(indices, token), 0), shapeOf(op.getTable()).front() - 1).named("index");
    Pointer row = rowOf(b, op.getTable(), index);
    b.loop("span", 0, spans, 1, [&](Index span) {
      Value scale = scales ? named(b.broadcast(scales + index * spans + span), "factor") : Value();
      Row(b, row + span * length, length).forEach([&](Index i, int64_t count, Value x) {
        epilogue.emit({token, span * length + i},
                      {Piece{{0, 0}, count, scale ? b.mul(b.toFloat(x), scale) : x}});
      });
    });
  });
  return "rows";
}

} // namespace qc::codegen
