#include "compiler/interpreter/Evaluate.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_TABULATEFUNCTIONS
#include "passes/Passes.h.inc"

namespace {

/// Evaluates float ops on every value of the one byte tensor that they all come from.
class Tabulator {
public:
  /// Empty if `value` depends on anything but that tensor and single numbers.
  std::optional<Tensor> tabulate(Value value) {
    if (auto known = tables.find(value); known != tables.end())
      return known->second;
    if (isConstant(value))
      return rankOf(value) == 0 ? std::optional(constantOf(value)) : std::nullopt;
    if (isFloat(value))
      return tabulateOp(value.getDefiningOp());
    if (source || !isByte(value))
      return std::nullopt;
    source = value;
    double lowest = facts(dtypeOf(value)).lowest;
    return tables[value] = Tensor::generate(
               dtypeOf(value), {256}, [&](int64_t i) { return lowest + static_cast<double>(i); });
  }

  std::optional<Tensor> tabulateOp(Operation *op) {
    constexpr int longestFunction = 64;
    if (!isElementwise(op) || ++visited > longestFunction)
      return std::nullopt;
    SmallVector<Tensor> operands;
    for (Value operand : op->getOperands()) {
      std::optional<Tensor> table = tabulate(operand);
      if (!table)
        return std::nullopt;
      operands.push_back(*table);
    }
    return tables[op->getResult(0)] = evaluate(op, operands);
  }

  Value getSource() const { return source; }

private:
  Value source;
  DenseMap<Value, Tensor> tables;
  int visited = 0;
};

bool onlyClamps(const Tensor &table) {
  double lowest = facts(table.type()).lowest, min = table[0], max = table[255];
  return min <= max && llvm::all_of(llvm::seq(256), [&](int i) {
           return table[i] == std::clamp(lowest + i, min, max);
         });
}

LogicalResult tabulate(QuantizeOp op, PatternRewriter &rewriter) {
  Tabulator tabulator;
  std::optional<Tensor> table = isByte(op) ? tabulator.tabulateOp(op) : std::nullopt;
  Value source = tabulator.getSource();
  if (!table || !source)
    return rewriter.notifyMatchFailure(op, "not a function from one byte tensor to another");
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
    if (failed(rewrite(getOperation(), tabulate)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
