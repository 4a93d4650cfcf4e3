#include "codegen/kernels/Kernels.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// With up to this many planes spelled out, C compilers see an interleave and vectorise it.
constexpr int64_t mostPlanes = 4;

struct CopyAxis {
  Index extent;
  int64_t toStride;
  int64_t fromStride;

  bool isFew() const { return extent.isConstant() && extent.constantPart() <= mostPlanes; }
  bool isContiguous() const { return toStride == 1 && fromStride == 1; }
};

void copyNest(KernelBuilder &b, Pointer to, Pointer from, ArrayRef<CopyAxis> axes) {
  if (axes.empty())
    return b.copy(to, from, 1);
  const CopyAxis &axis = axes.consume_front();
  if (axes.empty() && axis.isContiguous())
    return b.copy(to, from, axis.extent);
  auto step = [&](Index i) {
    copyNest(b, to + i * axis.toStride, from + i * axis.fromStride, axes);
  };
  if (axes.empty() && axis.isFew())
    llvm::for_each(llvm::seq(axis.extent.constantPart()), step);
  else
    b.loop("i", 0, axis.extent, 1, step);
}

/// The loops that copy the live part of a tensor that is shaped like `block`.
SmallVector<CopyAxis> loopsFor(KernelBuilder &b, Value block, ArrayRef<int64_t> toStrides,
                               ArrayRef<int64_t> fromStrides) {
  SmallVector<CopyAxis> axes;
  for (auto [index, extent, toStride, fromStride] :
       llvm::enumerate(shapeOf(block), toStrides, fromStrides)) {
    if (extent == 1)
      continue;
    CopyAxis axis{b.live(block, static_cast<int64_t>(index)), toStride, fromStride};
    if (!axes.empty() && axis.extent.isConstant() && axes.back().toStride == extent * toStride &&
        axes.back().fromStride == extent * fromStride)
      axis.extent = axes.pop_back_val().extent * extent;
    axes.push_back(axis);
  }
  // Splitting a few channels into planes should read each pixel once.
  if (axes.size() >= 2 && axes.end()[-2].fromStride == 1 && axes.end()[-2].isFew())
    std::swap(axes.end()[-2], axes.back());
  return axes;
}

void copyView(KernelBuilder &b, Operation *op, const View &view) {
  Value result = op->getResult(0);
  SmallVector<CopyAxis> axes = loopsFor(b, result, rowMajorStrides(shapeOf(result)), view.strides);
  Pointer from = b.input(op->getOperand(0)) + view.offset;
  if (b.shares() == 1 || axes.size() < 2)
    return b.forWork("item", 1, [&](Index) { copyNest(b, b.output(), from, axes); });
  b.forWork("item", axes[0].extent, [&](Index i) {
    copyNest(b, b.output() + i * axes[0].toStride, from + i * axes[0].fromStride,
             ArrayRef(axes).drop_front());
  });
}

} // namespace

std::string buildCopy(KernelBuilder &b, Operation *movement) {
  if (std::optional<View> view = viewOf(movement)) {
    copyView(b, movement, *view);
    return "copy";
  }
  Shape strides = rowMajorStrides(shapeOf(movement->getResult(0)));
  auto place = [&](Value input, int64_t offset) {
    copyNest(b, b.output() + offset, b.input(input),
             loopsFor(b, input, strides, rowMajorStrides(shapeOf(input))));
  };
  b.forWork("item", 1, [&](Index) {
    TypeSwitch<Operation *>(movement)
        .Case([&](PadOp op) {
          int64_t corner = 0;
          for (auto [axis, stride] : llvm::enumerate(strides))
            corner += op.getPadding()[2 * axis] * stride;
          b.fill(b.output(), sizeOf(op), op.getValue());
          place(op.getInput(), corner);
        })
        .Case([&](ConcatOp op) {
          int64_t position = 0;
          for (Value input : op.getInputs()) {
            place(input, position * strides[op.getAxis()]);
            position += shapeOf(input)[op.getAxis()];
          }
        });
  });
  return "copy";
}

} // namespace qc::codegen
