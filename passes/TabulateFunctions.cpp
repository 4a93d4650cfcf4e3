#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/Tabulator.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_TABULATEFUNCTIONS
#include "passes/Passes.h.inc"

namespace {

bool onlyClamps(const Tensor &table) {
  double lowest = facts(table.type()).lowest, min = table[0], max = table[255];
  return min <= max && llvm::all_of(llvm::seq(256), [&](int i) {
           return table[i] == std::clamp(lowest + i, min, max);
         });
}

/// As between int8 and uint8, which costs less than a table.
bool onlyMoves(const Tensor &table) {
  return llvm::all_of(llvm::seq(256), [&](int i) { return table[i] == table[0] + i; });
}

template <typename Op>
LogicalResult tabulate(Op op, PatternRewriter &rewriter) {
  Tabulator tabulator(1);
  std::optional<Tensor> table = isByte(op) ? tabulator.tabulate(op) : std::nullopt;
  if (!table)
    return rewriter.notifyMatchFailure(op, "not a function from one byte tensor to another");
  Value source = tabulator.getSources().front();
  if (source == op.getInput() &&
      (isa<LookupOp>(op) || (source.getType() != op.getType() && onlyMoves(*table))))
    return rewriter.notifyMatchFailure(op, "it is one cheap step");
  double min = (*table)[0], max = (*table)[255];
  if (source.getType() != op.getType() || !onlyClamps(*table))
    rewriter.replaceOpWithNewOp<LookupOp>(
        op, op.getType(), source, cast<DenseIntElementsAttr>(toAttribute(op.getContext(), *table)));
  else if (max - min == 255)
    rewriter.replaceOp(op, source);
  else
    rewriter.replaceOpWithNewOp<ClampOp>(op, op.getType(), source, min, max);
  return success();
}

struct TabulateFunctions : impl::TabulateFunctionsBase<TabulateFunctions> {
  void runOnOperation() override {
    if (failed(
            rewrite(getOperation(), tabulate<QuantizeOp>, tabulate<RescaleOp>, tabulate<LookupOp>)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
