#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_FORMNORMS
#include "passes/Passes.h.inc"

namespace {

/// The epsilon, if `root` is `sqrt(mean(x * x) + epsilon)` along the last axis.
std::optional<double> epsilonOf(Value root, Value x) {
  auto unary = root.getDefiningOp<UnaryOp>();
  BinaryOp variance = unary && unary.getKind() == UnaryKind::Sqrt
                          ? binaryOf(unary.getInput(), BinaryKind::Add)
                          : nullptr;
  BinaryOp mean = variance ? binaryOf(variance.getLhs(), BinaryKind::Div) : nullptr;
  auto total = mean ? mean.getLhs().getDefiningOp<ReduceOp>() : nullptr;
  BinaryOp squares = total ? binaryOf(total.getInput(), BinaryKind::Mul) : nullptr;
  if (!squares || squares.getLhs() != x || squares.getRhs() != x ||
      total.getKind() != Reduction::Sum || total.getAxes() != ArrayRef(rankOf(x) - 1) ||
      splatOf(mean.getRhs()) != shapeOf(x).back())
    return std::nullopt;
  return splatOf(variance.getRhs());
}

LogicalResult formRmsNorm(BinaryOp op, PatternRewriter &rewriter) {
  Value x = op.getLhs(), root = op.getKind() == BinaryKind::Div ? op.getRhs() : Value();
  if (BinaryOp inverse = binaryOf(op.getRhs(), BinaryKind::Div);
      op.getKind() == BinaryKind::Mul && inverse && splatOf(inverse.getLhs()) == 1)
    root = inverse.getRhs();
  std::optional<double> epsilon =
      root && x.getType() == op.getType() ? epsilonOf(root, x) : std::nullopt;
  if (!epsilon)
    return rewriter.notifyMatchFailure(op, "it is no RMS norm");
  rewriter.replaceOpWithNewOp<NormalizeOp>(op, x.getType(), x, *epsilon, /*centred=*/false);
  return success();
}

struct FormNorms : impl::FormNormsBase<FormNorms> {
  void runOnOperation() override {
    if (failed(rewrite(getOperation(), formRmsNorm)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
