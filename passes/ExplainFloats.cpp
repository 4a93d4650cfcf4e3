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

/// Where a node's result goes in float: the first other node that reads it, by name, or "" for an
/// output of the model. A node that is only ever quantized has no entry.
llvm::StringMap<std::string> findFloatReaders(Block &body) {
  llvm::StringMap<std::string> readers;
  for (Operation &op : body)
    for (Value operand : op.getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && isFloat(operand) && !isa<QuantizeOp>(op) &&
          (&op == body.getTerminator() || nodeName(source) != nodeName(&op)))
        readers.try_emplace(nodeName(source),
                            isMovement(&op) || &op == body.getTerminator() ? "" : nodeName(&op));
  return readers;
}

std::string reasonFor(Operation *op, const Causes &causes,
                      const llvm::StringMap<std::string> &readers) {
  std::string node = nodeName(op);
  for (Value operand : op->getOperands())
    if (auto cause = causes.find(operand); cause != causes.end() && cause->second != node)
      return cause->second.empty() ? "its input is not quantized"
                                   : "its input comes from " + cause->second + " in float";
  if (isa<ConvOp, PoolOp, ReduceOp>(op))
    if (std::string reason = whyNotInteger(op); !reason.empty())
      return reason;
  if (auto reader = readers.find(node); reader != readers.end())
    return "its result is not quantized" +
           (reader->second.empty() ? "" : " before " + reader->second + " reads it");
  return isa<SoftmaxOp, NormalizeOp, AttentionOp, EmbeddingOp, ResampleOp, graph::CallOp>(op)
             ? "its framework defines it in float"
             : "it is neither a sum of quantized tensors nor a function of one 8-bit tensor";
}

struct ExplainFloats : impl::ExplainFloatsBase<ExplainFloats> {
  void runOnOperation() override {
    Block &body = getOperation().front();
    llvm::StringMap<std::string> readers = findFloatReaders(body);
    Causes causes;
    for (Value input : body.getArguments())
      if (isFloat(input))
        causes[input] = "";
    for (Operation &op : body.without_terminator()) {
      Value result = op.getResult(0);
      if (!isFloat(result) || isa<ConstantOp, DequantizeOp>(op))
        continue;
      if (isMovement(&op) || isa<SizedOp, UpdateOp>(op)) {
        for (Value operand : op.getOperands())
          if (causes.contains(operand))
            causes.try_emplace(result, causes.lookup(operand));
        continue;
      }
      if (!op.hasAttr(whyFloatAttribute))
        op.setAttr(whyFloatAttribute,
                   StringAttr::get(&getContext(), reasonFor(&op, causes, readers)));
      causes[result] = nodeName(&op);
    }
  }
};

} // namespace
} // namespace qc
