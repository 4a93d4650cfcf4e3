#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_READKEYSINPLACE
#include "passes/Passes.h.inc"

namespace {

DynamicDequantizeOp bytesByRow(Value x) {
  auto op = x.getDefiningOp<DynamicDequantizeOp>();
  Shape perRow(shapeOf(x));
  perRow.back() = 1;
  return op && isByte(op.getInput()) && shapeOf(op.getInput()) == shapeOf(x) &&
                 shapeOf(op.getScale()) == ArrayRef(perRow) &&
                 shapeOf(op.getZeroPoint()) == ArrayRef(perRow)
             ? op
             : nullptr;
}

LogicalResult readBytes(AttentionOp op, PatternRewriter &rewriter) {
  DynamicDequantizeOp keys = bytesByRow(op.getKeys()), values = bytesByRow(op.getValues());
  if (!keys || !values)
    return rewriter.notifyMatchFailure(op, "the keys and values are not both quantized by rows");
  rewriter.modifyOpInPlace(op, [&] {
    op.getKeysMutable().set(keys.getInput());
    op.getValuesMutable().set(values.getInput());
    op.getRestMutable().append(
        {keys.getScale(), keys.getZeroPoint(), values.getScale(), values.getZeroPoint()});
  });
  return success();
}

LogicalResult readByPosition(AttentionOp op, PatternRewriter &rewriter) {
  SmallVector<OpOperand *> operands = {&op.getKeysMutable(), &op.getValuesMutable()};
  llvm::append_range(
      operands, llvm::make_pointer_range(op->getOpOperands().take_back(op.getParameters().size())));
  auto swapsHeadsAndPositions = [](OpOperand *operand) {
    auto transpose = operand->get().getDefiningOp<TransposeOp>();
    return transpose && transpose.getPermutation() == ArrayRef<int64_t>{0, 2, 1, 3};
  };
  if (op.getByPosition() || !llvm::all_of(operands, swapsHeadsAndPositions))
    return rewriter.notifyMatchFailure(op, "the keys and values do not both lie by position");
  rewriter.modifyOpInPlace(op, [&] {
    for (OpOperand *operand : operands)
      operand->set(operand->get().getDefiningOp<TransposeOp>().getInput());
    op.setByPosition(true);
  });
  return success();
}

struct ReadKeysInPlace : impl::ReadKeysInPlaceBase<ReadKeysInPlace> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), readBytes, readByPosition)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
