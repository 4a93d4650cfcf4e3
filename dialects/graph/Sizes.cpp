#include "dialects/graph/Sizes.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;

namespace qc::graph {
namespace {

/// The op reads along this axis, and would meet elements that are not live.
constexpr int64_t mixed = -1;
/// The op reads along it, and its other operands keep it to the live part.
constexpr int64_t consumed = -2;

/// The axis of the result that an operand's axis becomes.
int64_t destination(OpOperand &operand, int64_t axis) {
  Operation *op = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  int64_t last = rankOf(operand.get()) - 1;
  auto keptIf = [&](bool isKept) { return isKept ? axis : mixed; };
  auto keepsExtent = [&] {
    return shapeOf(operand.get())[axis] == shapeOf(op->getResult(0))[axis];
  };
  return TypeSwitch<Operation *, int64_t>(op)
      .Case([&](TransposeOp op) {
        return llvm::find(op.getPermutation(), axis) - op.getPermutation().begin();
      })
      .Case([&](SliceOp op) { return keptIf(keepsExtent() && op.getSteps()[axis] == 1); })
      .Case<ConvOp, PoolOp>([&](auto op) {
        Window window = op.getWindow();
        int64_t spatial = axis - std::ssize(window.batch);
        return keptIf(
            number == 0 &&
            (axis == last ? isa<PoolOp>(op) : spatial < 0 || window.axes[spatial].isPointwise()));
      })
      .Case<SoftmaxOp, NormalizeOp, FixedSoftmaxOp>([&](auto) { return keptIf(axis != last); })
      .Case<ResampleOp, PositionOp>(
          [&](auto op) { return keptIf(number == 0 && axis != op.getAxis()); })
      .Case([&](MatmulOp) { return keptIf(axis != last - number); })
      .Case([&](EmbeddingOp op) {
        if (number == 0)
          return axis;
        return axis == 0 ? consumed : op.getScales() ? mixed : rankOf(op) - 1;
      })
      .Case([&](AttentionOp op) {
        bool isOfKeys =
            number == 1 || number == 2 || number >= op.getNumOperands() - op.getParameters().size();
        if (axis == (!isOfKeys ? 3 : op.getByPosition() ? 1 : 2))
          return number == 0 ? mixed : consumed;
        return keptIf(!isOfKeys || (keepsExtent() && (!op.getByPosition() || axis != 2)));
      })
      .Case([&](UpdateOp op) {
        return number == 2 && axis == op.getAxis() ? consumed : keptIf(number != 1);
      })
      .Case<CheckOp, CallOp, TopKOp, SuppressOp>([&](auto) { return mixed; })
      .Default([&](Operation *) { return keptIf(keepsExtent()); });
}

} // namespace

std::optional<SizeRange> rangeOfSize(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto model = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  auto range =
      model ? model.getArgAttrOfType<DenseI64ArrayAttr>(argument.getArgNumber(), sizeAttribute)
            : nullptr;
  if (!range || range.size() != 2 || range[0] < 1 || range[0] > range[1] ||
      range[1] > maxTensorElements)
    return std::nullopt;
  return SizeRange{range[0], range[1]};
}

bool isPacked(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto layer = dyn_cast_if_present<LayerOp>(op))
    op = layer.getRoot();
  auto sized = dyn_cast_if_present<SizedOp>(op);
  return sized && sized.getKind() == Sizing::Pack;
}

SizedStrides::SizedStrides(func::FuncOp model) {
  if (sizeArgument(model))
    model.getBody().walk([&](Operation *op) {
      if (op->getNumResults() == 1)
        (void)visit(op);
    });
}

LogicalResult SizedStrides::visit(Operation *op) {
  Value result = op->getResult(0);
  Shape found;
  if (auto sized = dyn_cast<SizedOp>(op)) {
    sizeValue = sized.getSize();
    sizeBound = rangeOfSize(sizeValue).value().bound;
    found = of(sized.getInput());
    llvm::erase(found, sized.getStride());
    if (sized.getKind() != Sizing::Fill)
      found.push_back(sized.getStride());
  } else if (auto layer = dyn_cast<LayerOp>(op)) {
    found = of(layer.getRoot()->getResult(0));
  } else {
    for (OpOperand &operand : op->getOpOperands()) {
      Value tensor = operand.get();
      if (isa<ReshapeOp>(op) || (isElementwise(op) && shapeOf(tensor) == shapeOf(result))) {
        llvm::append_range(found, of(tensor));
        continue;
      }
      size_t unplaced = of(tensor).size();
      for (int64_t axis = 0; unplaced > 0; ++axis) {
        if (axis == rankOf(tensor))
          return failure();
        for (int64_t stride : along(tensor, axis)) {
          int64_t to = destination(operand, axis);
          if (to == mixed)
            return failure();
          if (to != consumed)
            found.push_back(stride / rowMajorStrides(shapeOf(tensor))[axis] *
                            rowMajorStrides(shapeOf(result))[to]);
          --unplaced;
        }
      }
    }
  }
  llvm::sort(found, std::greater<>());
  found.erase(llvm::unique(found), found.end());
  if (!found.empty())
    strides[result] = found;
  return success();
}

Shape SizedStrides::along(Value tensor, int64_t axis) const {
  int64_t inner = elementCount(shapeOf(tensor).drop_front(axis + 1));
  return llvm::filter_to_vector<6>(of(tensor), [&](int64_t stride) {
    return stride % inner == 0 && shapeOf(tensor)[axis] % (stride / inner * sizeBound) == 0;
  });
}

Tensor SizedStrides::withOnlyLive(Value tensor, const Tensor &elements, int64_t size) const {
  Shape own = of(tensor);
  if (own.empty())
    return elements;
  bool packed = isPacked(tensor);
  return Tensor::generate(
      elements.type(), elements.shape(), [&, count = elements.size()](int64_t i) {
        if (packed)
          return i < count / sizeBound * size ? elements[i] : 0;
        auto isLive = [&](int64_t stride) { return i / stride % sizeBound < size; };
        return llvm::all_of(own, isLive) ? elements[i] : 0;
      });
}

} // namespace qc::graph
