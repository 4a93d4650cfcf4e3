#include "passes/IntegerForm.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_EXPLAINFLOATS
#include "passes/Passes.h.inc"

namespace {

/// Where a float comes from, if not from quantized data: a model input or an op left in float.
using Causes = DenseMap<Value, std::string>;

std::string reasonFor(Operation *op, const Causes &causes, bool reachesQuantize) {
  for (Value operand : op->getOperands())
    if (auto cause = causes.find(operand); cause != causes.end() && cause->second != nodeName(op))
      return cause->second.empty() ? "its input is not quantized"
                                   : "its input comes from " + cause->second + " in float";
  if (isa<ConvOp, PoolOp, ReduceOp>(op))
    if (std::string reason = whyNotInteger(op); !reason.empty())
      return reason;
  if (!reachesQuantize)
    return "its result is not quantized";
  return isa<SoftmaxOp>(op) ? "its framework defines it in float"
                            : "it is neither a short sum of quantized tensors nor a function of "
                              "one 8-bit tensor, and a quantize must follow it directly";
}

struct ExplainFloats : impl::ExplainFloatsBase<ExplainFloats> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    DenseSet<Operation *> beforeQuantize;
    for (Operation &op : llvm::reverse(body))
      if (isa<QuantizeOp>(op) || llvm::any_of(op.getUsers(), [&](Operation *user) {
            return beforeQuantize.contains(user);
          }))
        if (isa<QuantizeOp>(op) || isFloat(op.getResult(0)))
          beforeQuantize.insert(&op);

    Causes causes;
    for (Value input : body.getArguments())
      if (isFloat(input))
        causes[input] = "";
    for (Operation &op : body.without_terminator()) {
      Value result = op.getResult(0);
      if (!isFloat(result) || isa<ConstantOp, DequantizeOp>(op))
        continue;
      if (isMovement(&op)) {
        for (Value operand : op.getOperands())
          if (causes.contains(operand))
            causes.try_emplace(result, causes.lookup(operand));
        continue;
      }
      std::string reason = reasonFor(&op, causes, beforeQuantize.contains(&op));
      op.setAttr(whyFloatAttribute, StringAttr::get(&getContext(), reason));
      causes[result] = nodeName(&op);
    }
  }
};

} // namespace
} // namespace qc
