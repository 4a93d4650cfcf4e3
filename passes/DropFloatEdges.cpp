#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_DROPFLOATEDGES
#include "passes/Passes.h.inc"

namespace {

template <typename Op>
void describeCodes(Op op, function_ref<void(StringAttr, Attribute)> set) {
  Builder builder(op);
  set(builder.getStringAttr(scaleAttribute), builder.getF64FloatAttr(constantOf(op.getScale())[0]));
  set(builder.getStringAttr(zeroPointAttribute),
      builder.getI64IntegerAttr(static_cast<int64_t>(constantOf(op.getZeroPoint())[0])));
}

/// The caller's codes may be any of their type, so a narrower range stays as a clamp.
void dropQuantize(func::FuncOp function, BlockArgument input) {
  Value real = input;
  if (input.hasOneUse() && isa<SizedOp>(*input.user_begin()))
    real = input.user_begin()->getResult(0);
  auto quantize = real.hasOneUse() ? dyn_cast<QuantizeOp>(*real.user_begin()) : QuantizeOp();
  if (!quantize || !isPerTensor(quantize))
    return;
  describeCodes(quantize, [&](StringAttr name, Attribute value) {
    function.setArgAttr(input.getArgNumber(), name, value);
  });
  input.setType(quantize.getType());
  real.setType(quantize.getType());
  auto min = static_cast<double>(quantize.getMin()), max = static_cast<double>(quantize.getMax());
  Value codes = real;
  if (OpBuilder builder(quantize);
      min > facts(dtypeOf(input)).lowest || max < facts(dtypeOf(input)).highest)
    codes = ClampOp::create(builder, quantize.getLoc(), input.getType(), real, min, max);
  quantize.replaceAllUsesWith(codes);
  quantize.erase();
}

void dropDequantize(func::FuncOp function, OpOperand &output) {
  auto pack = output.get().hasOneUse() ? output.get().getDefiningOp<SizedOp>() : nullptr;
  OpOperand &real = pack ? pack.getInputMutable() : output;
  auto dequantize = real.get().getDefiningOp<DequantizeOp>();
  if (!dequantize || !isPerTensor(dequantize))
    return;
  describeCodes(dequantize, [&](StringAttr name, Attribute value) {
    function.setResultAttr(output.getOperandNumber(), name, value);
  });
  real.set(dequantize.getInput());
  output.get().setType(real.get().getType());
}

struct DropFloatEdges : impl::DropFloatEdgesBase<DropFloatEdges> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    Operation *terminator = function.front().getTerminator();
    for (BlockArgument input : inputsOf(function))
      dropQuantize(function, input);
    for (OpOperand &output : terminator->getOpOperands().take_front(outputsOf(function).size()))
      dropDequantize(function, output);
    function.setType(FunctionType::get(&getContext(), function.front().getArgumentTypes(),
                                       terminator->getOperandTypes()));
    eraseDeadOps(function);
  }
};

} // namespace
} // namespace qc
