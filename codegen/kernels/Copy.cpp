#include "codegen/kernels/Kernels.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Utils/IndexingUtils.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::codegen {
namespace {

/// With up to this many planes spelled out, C compilers see an interleave and vectorise it.
constexpr int64_t mostPlanes = 4;

struct CopyAxis {
  int64_t extent;
  int64_t toStride;
  int64_t fromStride;
};

void copyNest(KernelBuilder &b, Pointer to, Pointer from, ArrayRef<CopyAxis> axes) {
  if (axes.empty())
    return b.copy(to, from, 1);
  auto [extent, toStride, fromStride] = axes.consume_front();
  if (axes.empty() && toStride == 1 && fromStride == 1)
    return b.copy(to, from, extent);
  auto step = [&](Index i) { copyNest(b, to + i * toStride, from + i * fromStride, axes); };
  if (axes.empty() && extent <= mostPlanes)
    llvm::for_each(llvm::seq(extent), step);
  else
    b.loop("i", 0, extent, 1, step);
}

void copyBlock(KernelBuilder &b, ArrayRef<int64_t> shape, Pointer to, ArrayRef<int64_t> toStrides,
               Pointer from, ArrayRef<int64_t> fromStrides) {
  SmallVector<CopyAxis> axes;
  for (auto [extent, toStride, fromStride] : llvm::zip_equal(shape, toStrides, fromStrides)) {
    if (extent == 1)
      continue;
    CopyAxis axis{extent, toStride, fromStride};
    if (!axes.empty() && axes.back().toStride == extent * toStride &&
        axes.back().fromStride == extent * fromStride)
      axis.extent *= axes.pop_back_val().extent;
    axes.push_back(axis);
  }
  // Splitting a few channels into planes should read each pixel once.
  if (axes.size() >= 2 && axes.end()[-2].fromStride == 1 && axes.end()[-2].extent <= mostPlanes)
    std::swap(axes.end()[-2], axes.back());
  copyNest(b, to, from, axes);
}

} // namespace

std::string buildCopy(KernelBuilder &b, Operation *movement) {
  ArrayRef<int64_t> shape = shapeOf(movement->getResult(0));
  Shape strides = rowMajorStrides(shape);
  auto gather = [&](Value input, int64_t offset, ArrayRef<int64_t> inputStrides) {
    copyBlock(b, shape, b.output(), strides, b.input(input) + offset, inputStrides);
  };
  auto place = [&](Value input, int64_t offset) {
    copyBlock(b, shapeOf(input), b.output() + offset, strides, b.input(input),
              rowMajorStrides(shapeOf(input)));
  };

  b.forWork("item", 1, [&](Index) {
    TypeSwitch<Operation *>(movement)
        .Case([&](TransposeOp op) {
          gather(op.getInput(), 0,
                 applyPermutation(rowMajorStrides(shapeOf(op.getInput())), op.getPermutation()));
        })
        .Case([&](SliceOp op) {
          Shape inputStrides = rowMajorStrides(shapeOf(op.getInput()));
          gather(op.getInput(), linearize(op.getStarts(), inputStrides),
                 computeElementwiseMul(inputStrides, op.getSteps()));
        })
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
