#include "dialects/kernel/Kernel.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/DialectImplementation.h>

using namespace mlir;

#include "dialects/kernel/KernelDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/kernel/KernelTypes.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/kernel/KernelOps.cpp.inc"

namespace qc::kernel {
namespace {

bool pointsToBytes(Value pointer) { return facts(pointeeOf(pointer)).bytes == 1; }

LogicalResult verifyAccess(Operation *op, Value pointer, Value vector, int64_t count) {
  if (count < 1 || count > sizeOf(vector))
    return op->emitOpError() << "moves " << count << " elements, but has " << sizeOf(vector)
                             << " lanes";
  if (facts(pointeeOf(pointer)).isFloat() != isFloat(vector))
    return op->emitOpError("cannot convert between floats and integers");
  return success();
}

} // namespace

void KernelDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialects/kernel/KernelTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialects/kernel/KernelOps.cpp.inc"
      >();
}

PointerType pointerTo(MLIRContext *context, DType type) {
  return PointerType::get(context, toElementType(context, type));
}

DType pointeeOf(Value pointer) {
  return toDType(cast<PointerType>(pointer.getType()).getElementType()).value();
}

LogicalResult PointerType::verify(function_ref<InFlightDiagnostic()> emitError, Type elementType) {
  std::optional<DType> type = toDType(elementType);
  if (!type || type == DType::F64)
    return emitError() << "kernels cannot point to " << elementType;
  return success();
}

LogicalResult BufferOp::verify() {
  // buffer C1
  if (getBytes() < 1 || getRows() < 0 || getBytes() % std::max<int64_t>(getRows(), 1) != 0 ||
      getOffset().value_or(0) < 0)
    return emitOpError("needs a positive size and an offset inside the arena");
  return success();
}

LogicalResult WeightsOp::verify() {
  // weights C1
  if (getValue().getElementType() != getType().getElementType())
    return emitOpError("must point to the type of its elements");
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  // launch C1
  auto function = symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  SmallVector<Type> expected(getPointers().getTypes());
  expected.append(2, IndexType::get(getContext()));
  if (!function || getPointers().empty() || function.getArgumentTypes() != ArrayRef(expected))
    return emitOpError("needs a kernel that takes its output, its other pointers and a range");
  // launch C2
  if (!getRows().empty() && getRows().size() != 3 * getPointers().size())
    return emitOpError("needs a start, a step and a length for each pointer");
  return success();
}

LogicalResult StreamOp::verify() {
  // stream C1
  int64_t steps = 0;
  for (auto [index, op] : llvm::enumerate(*getBody())) {
    auto launch = dyn_cast<LaunchOp>(op);
    if (!launch || llvm::count(getSteps(), static_cast<int32_t>(index)) != launch.getWork())
      return emitOpError("needs launches only, and a step for each of their items");
    steps += launch.getWork();
  }
  return steps == std::ssize(getSteps()) ? success() : emitOpError("has a step for no launch");
}

SmallVector<LaunchOp> launchesOf(func::FuncOp model) {
  SmallVector<LaunchOp> launches;
  model.walk([&](LaunchOp launch) { launches.push_back(launch); });
  return launches;
}

// load C1, broadcast C1, store C1
LogicalResult LoadOp::verify() { return verifyAccess(*this, getFrom(), getResult(), getCount()); }
LogicalResult BroadcastOp::verify() { return verifyAccess(*this, getFrom(), getResult(), 1); }
LogicalResult StoreOp::verify() { return verifyAccess(*this, getTo(), getValue(), getCount()); }

LogicalResult NarrowOp::verify() {
  // narrow C1
  int64_t vectors = std::ssize(getValues());
  if (!pointsToBytes(getTo()) || vectors < 1 || vectors > 4)
    return emitOpError("writes 1 to 4 vectors as bytes");
  Value last = getValues().back();
  return verifyAccess(*this, getTo(), last, getCount() - (vectors - 1) * sizeOf(last));
}

LogicalResult StageOp::verify() {
  // stage C1
  if (getRows().empty() || !llvm::all_equal(getRows().getTypes()) || !pointsToBytes(getRows()[0]))
    return emitOpError("needs rows of bytes of one type");
  return success();
}

LogicalResult DotRunOp::verify() {
  // dot_run C1
  return getCount() > 0 ? success() : emitOpError("needs at least one dot");
}

} // namespace qc::kernel
