#include "compiler/interpreter/Evaluate.h"
#include "dialects/graph/Sizes.h"
#include "support/Error.h"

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

Tensor update(UpdateOp op, const Tensor &target, const Tensor &indices, const Tensor &source) {
  Tensor result = Tensor::fromBytes(target.type(), target.shape(), target.bytes());
  int64_t extent = target.shape()[op.getAxis()],
          inner = rowMajorStrides(target.shape())[op.getAxis()];
  for (int64_t i = 0, count = source.size(), slices = indices.size(); i < count; ++i)
    if (auto index = static_cast<int64_t>(indices[i / inner % slices]);
        0 <= index && index < extent)
      result.set((i / inner / slices * extent + index) * inner + i % inner, source[i]);
  return result;
}

Tensor check(CheckOp op, const Tensor &input) {
  return input.mapped(DType::I32, [&](double value) {
    if (value < static_cast<double>(op.getMin()) || value > static_cast<double>(op.getMax()))
      fail("{}: the index {} is outside {}..{}", nodeName(op), value, op.getMin(), op.getMax());
    return value;
  });
}

/// Elements that may hold anything get a value that spoils whatever reads it.
Tensor sized(SizedOp op, const Tensor &input, const Tensor &size) {
  const DTypeFacts &type = facts(input.type());
  double rest = op.getKind() == Sizing::Fill ? op.getValue() : type.isFloat() ? NAN : INT8_MAX;
  Tensor result = Tensor::generate(type.type, input.shape(), [&](int64_t) { return rest; });
  int64_t step = op.getStride() * type.bytes, live = step * static_cast<int64_t>(size[0]),
          room = step * rangeOfSize(op.getSize()).value().bound;
  for (int64_t run = 0; run < bytesOf(op) / room; ++run)
    llvm::copy(input.bytes().substr(run * (op.getKind() == Sizing::Unpack ? live : room), live),
               result.data() + run * (op.getKind() == Sizing::Pack ? live : room));
  return result;
}

} // namespace

Tensor evaluateMovement(Operation *op, ArrayRef<Tensor> operands) {
  return TypeSwitch<Operation *, Tensor>(op)
      .Case([&](ReshapeOp op) { return operands[0].reshaped(shapeOf(op)); })
      .Case([&](TransposeOp op) { return operands[0].transposed(op.getPermutation()); })
      .Case([&](SliceOp op) { return slice(op, operands[0]); })
      .Case([&](PadOp op) { return pad(op, operands[0]); })
      .Case([&](ConcatOp op) { return concat(op, operands); })
      .Case([&](UpdateOp op) { return update(op, operands[0], operands[1], operands[2]); })
      .Case([&](CheckOp op) { return check(op, operands[0]); })
      .Case([&](ExtendOp) { return operands[0].converted(DType::I64); })
      .Case([&](SizedOp op) { return sized(op, operands[0], operands[1]); });
}

} // namespace qc::interpreter
