#include "compiler/interpreter/Evaluate.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::interpreter {
namespace {

/// Writes `part` into `whole` with its first element at `corner`.
void place(Tensor &whole, const Tensor &part, ArrayRef<int64_t> corner) {
  Shape strides = rowMajorStrides(whole.shape()), index(part.rank());
  int64_t from = 0;
  do {
    int64_t to = 0;
    for (auto [position, start, stride] : llvm::zip_equal(index, corner, strides))
      to += (start + position) * stride;
    whole.set(to, part[from++]);
  } while (advance(index, part.shape()));
}

Tensor slice(SliceOp op, const Tensor &input) {
  Shape strides = rowMajorStrides(input.shape());
  int64_t offset = 0;
  for (auto [stride, start, step] : llvm::zip_equal(strides, op.getStarts(), op.getSteps())) {
    offset += start * stride;
    stride *= step;
  }
  return input.gathered(shapeOf(op), strides, offset);
}

Tensor pad(PadOp op, const Tensor &input) {
  Tensor result = Tensor::scalar(input.type(), op.getValue()).broadcast(shapeOf(op));
  Shape corner;
  for (int64_t axis = 0; axis < input.rank(); ++axis)
    corner.push_back(op.getPadding()[2 * axis]);
  place(result, input, corner);
  return result;
}

Tensor concat(ConcatOp op, ArrayRef<Tensor> inputs) {
  Tensor result(dtypeOf(op), shapeOf(op));
  Shape corner(result.rank());
  for (const Tensor &input : inputs) {
    place(result, input, corner);
    corner[op.getAxis()] += input.shape()[op.getAxis()];
  }
  return result;
}

} // namespace

Tensor evaluateMovement(Operation *op, ArrayRef<Tensor> operands) {
  return TypeSwitch<Operation *, Tensor>(op)
      .Case([&](ReshapeOp op) { return operands[0].reshaped(shapeOf(op)); })
      .Case([&](TransposeOp op) { return operands[0].transposed(op.getPermutation()); })
      .Case([&](SliceOp op) { return slice(op, operands[0]); })
      .Case([&](PadOp op) { return pad(op, operands[0]); })
      .Case([&](ConcatOp op) { return concat(op, operands); });
}

} // namespace qc::interpreter
