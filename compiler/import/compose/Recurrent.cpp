#include "compiler/import/compose/Recurrent.h"

#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Layout.h"

using mlir::Value;

namespace qc::compose {
namespace {

Expr gateOf(GraphBuilder &g, Value gates, llvm::StringRef order, char letter) {
  int64_t width = extentOf(gates, -1) / std::ssize(order);
  return {g, g.slice(gates, -1, static_cast<int64_t>(order.find(letter)) * width, width)};
}

} // namespace

Step simpleStep(GraphBuilder &g, Projection recurrent, Expr (*activation)(Expr)) {
  return [=, &g, recurrent = std::move(recurrent)](Value fromInput, Memory before) {
    return Memory{activation(Expr(g, g.add(recurrent(before.hidden), fromInput)))};
  };
}

Step lstmStep(GraphBuilder &g, Projection recurrent, llvm::StringRef order, double cellLimit) {
  return [=, &g, recurrent = std::move(recurrent)](Value fromInput, Memory before) {
    Value gates = g.add(recurrent(before.hidden), fromInput);
    auto gate = [&](char letter) { return gateOf(g, gates, order, letter); };
    Expr cell = sigmoid(gate('f')) * Expr(g, before.cell) + sigmoid(gate('i')) * tanh(gate('c'));
    if (cellLimit > 0)
      cell = cell.clamped(-cellLimit, cellLimit);
    return Memory{sigmoid(gate('o')) * tanh(cell), cell};
  };
}

Step gruStep(GraphBuilder &g, Projection recurrent, llvm::StringRef order, bool resetsFirst) {
  return [=, &g, recurrent = std::move(recurrent)](Value fromInput, Memory before) {
    Expr hidden(g, before.hidden);
    Value fromHidden = recurrent(hidden), gates = g.add(fromHidden, fromInput);
    Expr reset = sigmoid(gateOf(g, gates, order, 'r')),
         update = sigmoid(gateOf(g, gates, order, 'z'));
    Expr kept = resetsFirst ? gateOf(g, recurrent(reset * hidden), order, 'n')
                            : reset * gateOf(g, fromHidden, order, 'n');
    Expr fresh = tanh(gateOf(g, fromInput, order, 'n') + kept);
    return Memory{(hidden - fresh) * update + fresh};
  };
}

Value scan(GraphBuilder &g, Value fromInputs, Memory &memory, const Step &step, bool isBackward) {
  Values results(extentOf(fromInputs, 0));
  for (int64_t i = 0, count = std::ssize(results); i < count; ++i) {
    int64_t time = isBackward ? count - 1 - i : i;
    memory =
        step(g.reshape(g.slice(fromInputs, 0, time, 1), shapeOf(fromInputs).drop_front()), memory);
    results[time] = memory.hidden;
  }
  return g.stack(results, 0);
}

} // namespace qc::compose
