#include "codegen/kernels/Epilogue.h"
#include "codegen/kernels/Kernels.h"
#include "codegen/kernels/Nibbles.h"
#include "codegen/kernels/Row.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// Row `index` of `table`, unpacked first if the table is smaller in nibbles.
Pointer rowOf(KernelBuilder &b, const Tensor &table, Index index) {
  int64_t width = table.shape().back(), lanes = b.target().lanes;
  auto padded = static_cast<int64_t>(llvm::alignTo(width, 8 * lanes));
  if (padded / 2 >= width || !fitNibbles(table))
    return b.constant(table, "table").at(index * width, "codes");

  Tensor rows = Tensor::generate(DType::I8, {table.shape().front(), padded}, [&](int64_t i) {
    return i % padded < width ? table[i / padded * width + i % padded] : 0;
  });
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
  b.forWork("token", sizeOf(op.getIndices()), [&](Index token) {
    Value position = token.materialize(b);
    Index index(b, named(kernel::LoadIndexOp::create(b, indices.materialize(), position), "index"));
    Pointer row = rowOf(b, constantOf(op.getTable()), index);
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
