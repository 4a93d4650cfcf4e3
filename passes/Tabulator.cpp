#include "passes/Tabulator.h"

#include "compiler/interpreter/Evaluate.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

std::optional<Tensor> Tabulator::tabulate(Operation *op) {
  std::optional<Tensor> table = tableOf(op);
  return sources.size() == sourceCount ? table : std::nullopt;
}

std::optional<Tensor> Tabulator::tableOf(Value value) {
  if (auto known = tables.find(value); known != tables.end())
    return known->second;
  if (isConstant(value) && rankOf(value) == 0)
    return constantOf(value);
  if (!isByte(value) || (sourceCount == 1 && value.hasOneUse() && value.getDefiningOp<LookupOp>()))
    return tableOf(value.getDefiningOp());
  if (sources.size() == sourceCount)
    return std::nullopt;
  Shape shape(sourceCount, 1);
  shape[sources.size()] = 256;
  sources.push_back(value);
  double lowest = facts(dtypeOf(value)).lowest;
  return tables[value] = Tensor::generate(
             dtypeOf(value), shape, [&](int64_t i) { return lowest + static_cast<double>(i); });
}

std::optional<Tensor> Tabulator::tableOf(Operation *op) {
  constexpr int longestFunction = 64;
  if (!isElementwise(op) || ++visited > longestFunction)
    return std::nullopt;
  SmallVector<Tensor> operands;
  for (Value operand : op->getOperands()) {
    std::optional<Tensor> table = tableOf(operand);
    if (!table)
      return std::nullopt;
    operands.push_back(*table);
  }
  return tables[op->getResult(0)] = evaluate(op, operands);
}

} // namespace qc
