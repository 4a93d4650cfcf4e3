#include "dialects/graph/Rows.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace qc::graph {
namespace {

bool isImage(Value tensor) { return rankOf(tensor) == 4 && shapeOf(tensor)[0] == 1; }

/// How the anchor moves down its input; empty if it does not.
std::optional<WindowAxis> anchorRows(Operation *anchor) {
  return TypeSwitch<Operation *, std::optional<WindowAxis>>(anchor)
      .Case([](ConvOp op) -> std::optional<WindowAxis> {
        Window window = op.getWindow();
        return window.axes.size() == 1 ? std::nullopt : std::optional(window.rows());
      })
      .Case([](PoolOp op) {
        return op.getSizes().size() == 2 ? std::optional(op.getWindow().rows()) : std::nullopt;
      })
      .Default(std::nullopt);
}

bool reducesWholeImage(Operation *anchor) {
  ArrayRef<int64_t> input = shapeOf(anchor->getOperand(0));
  if (auto pool = dyn_cast<PoolOp>(anchor))
    return pool.getSizes() == input.slice(1, 2) && llvm::sum_of(pool.getPadding()) == 0;
  auto reduce = dyn_cast<ReduceOp>(anchor);
  return reduce && reduce.getAxes() == ArrayRef<int64_t>{1, 2};
}

} // namespace

int64_t rowCount(Value tensor) { return isImage(tensor) ? shapeOf(tensor)[1] : 1; }

int64_t keptRows(Value tensor) {
  auto layer = tensor.getDefiningOp<LayerOp>();
  return layer ? layer.getKeptRows() : 0;
}

SmallVector<Value> inputsOf(LayerOp layer) {
  SetVector<Value> inputs;
  for (Operation &op : *layer.getBody())
    for (Value operand : op.getOperands())
      if (operand.getParentBlock() != layer.getBody() && !isConstant(operand))
        inputs.insert(operand);
  return {inputs.begin(), inputs.end()};
}

std::optional<LayerRows> rowsOf(LayerOp layer) {
  Operation *anchor = layer.getAnchor();
  Value source = anchor ? anchor->getOperand(0) : Value();
  if (!isImage(layer) || (anchor && !isImage(source)))
    return std::nullopt;
  LayerRows rows{rowCount(layer)};
  std::optional<WindowAxis> window = WindowAxis();
  if (anchor && reducesWholeImage(anchor))
    rows = {.items = rowCount(source), .accumulates = true};
  else if (anchor)
    window = anchorRows(anchor);
  if (!window || rows.items < 2)
    return std::nullopt;

  for (Value input : inputsOf(layer)) {
    RowRead read{input, rowCount(input) > 1, 0, 1};
    if (input == source) {
      // An epilogue that reads the anchor's input too needs the result's own row among the
      // window's.
      bool alsoInEpilogue = llvm::any_of(input.getUsers(), [&](Operation *user) {
        return user != anchor && user->getParentOp() == layer;
      });
      if (alsoInEpilogue && (window->stride != 1 || window->before >= window->span()))
        return std::nullopt;
      read = {input, window->stride, window->before, window->span()};
    }
    rows.reads.push_back(read);
  }
  return rows;
}

} // namespace qc::graph
