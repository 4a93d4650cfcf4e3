#include "codegen/kernels/Estimate.h"
#include "codegen/kernels/Kernels.h"
#include "dialects/graph/Rows.h"
#include "dialects/graph/Summary.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <llvm/ADT/TypeSwitch.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_BUILDKERNELS
#include "passes/Passes.h.inc"

namespace {

/// What the graph allows and no kernel does.
LogicalResult checkBuildable(Operation *op, const Target &target) {
  if (auto call = dyn_cast<graph::CallOp>(op); call && target.isGpu())
    return emitError(
        op->getLoc(),
        "it runs as the C function " + call.getCallee() +
            ", which a GPU cannot call; cut the model before this node, or choose a CPU target");
  if (auto conv = dyn_cast<ConvOp>(op); conv && !isConstant(conv.getWeights()))
    return emitError(op->getLoc(), "the weights must be constant, not computed at run time");
  if (auto embedding = dyn_cast<EmbeddingOp>(op);
      embedding && embedding.getScales() && !isConstant(embedding.getTable()))
    return emitError(op->getLoc(), "the table must be constant, not computed at run time");
  if (auto reduce = dyn_cast<ReduceOp>(op); reduce && !areAdjacent(reduce.getAxes()))
    return emitError(op->getLoc(), "the axes must be adjacent; run sink-layout-changes first");
  if (largestSum(op) > INT32_MAX && dtypeOf(op->getOperand(0)) != DType::I32)
    return emitError(op->getLoc(), "it sums so many values that 32 bits could overflow");
  auto isExactInFloat = [](auto op) { return op.getMax() - op.getMin() <= 1 << 24; };
  if (!TypeSwitch<Operation *, bool>(op)
           .Case<QuantizeOp, RequantizeOp>(isExactInFloat)
           .Default(true))
    return emitError(op->getLoc(), "activations cannot be quantized to more than 24 bits");
  return success();
}

/// Tells the memory planner which bytes each of a streamed layer's items touches.
void describeRows(kernel::LaunchOp launch, LayerOp layer, ArrayRef<codegen::Binding> bindings) {
  LayerRows rows = *rowsOf(layer);
  launch.setAccumulates(rows.accumulates);
  if (!rows.accumulates) {
    rows.reads.push_back({layer, 1, 0, 1});
    launch.setOutputBytes(rowBytes(layer));
  }
  Shape numbers;
  for (const codegen::Binding &binding : bindings) {
    const auto *tensor = std::get_if<Value>(&binding);
    auto *read = llvm::find_if(
        rows.reads, [&](const RowRead &read) { return tensor && read.tensor == *tensor; });
    if (read == rows.reads.end())
      numbers.append({0, 0, INT32_MAX});
    else
      numbers.append({-read->before * rowBytes(*tensor), read->stride * rowBytes(*tensor),
                      read->span * rowBytes(*tensor)});
  }
  launch.setRows(numbers);
}

/// Builds the model function on pointers, in front of the one on tensors.
class ModelBuilder {
public:
  ModelBuilder(const Target &target, func::FuncOp graph, bool inputsInArena)
      : target(target), builder(graph), sized(graph) {
    SmallVector<Value> tensors;
    if (!inputsInArena)
      llvm::append_range(tensors, inputsOf(graph));
    size_t inputs = tensors.size();
    llvm::append_range(tensors, llvm::map_range(outputsOf(graph), storageOf));
    auto types =
        llvm::map_to_vector(tensors, [&](Value tensor) { return pointerType(dtypeOf(tensor)); });
    model = func::FuncOp::create(builder, graph.getLoc(), graph.getName(),
                                 builder.getFunctionType(types, {}));
    builder.setInsertionPointToEnd(model.addEntryBlock());
    builder.setInsertionPoint(func::ReturnOp::create(builder, graph.getLoc()));
    for (auto [index, tensor] : llvm::enumerate(tensors)) {
      pointers[tensor] = model.getArgument(index);
      model.setArgAttr(index, kernel::bytesAttribute, builder.getI64IntegerAttr(bytesOf(tensor)));
      if (Attribute axis = index < inputs ? graph.getArgAttr(index, sizedAxisAttribute)
                                          : graph.getResultAttr(index - inputs, sizedAxisAttribute))
        model.setArgAttr(index, sizedAxisAttribute, axis);
      if (index >= inputs)
        model.setArgAttr(index, kernel::writtenAttribute, builder.getUnitAttr());
    }
    for (BlockArgument input : inputsOf(graph).drop_front(inputs))
      pointerTo(Value(input), pointerType(dtypeOf(input)))
          .getDefiningOp<kernel::BufferOp>()
          .setInput(input.getArgNumber());
    if (Value size = sizeArgument(graph)) {
      SizeRange range = rangeOfSize(size).value();
      pointers[size] = kernel::SizeOp::create(builder, size.getLoc(), pointerType(DType::I32),
                                              range.least, range.bound);
    }
    int64_t offset = 0;
    for (State state : statesOf(graph)) {
      Value pointer =
          kernel::StateOp::create(builder, state.before.getLoc(),
                                  pointerType(dtypeOf(state.before)), state.initial, offset);
      pointers[state.before] = pointers[storageOf(state.after->get())] = pointer;
      offset += llvm::divideCeilSigned(bytesOf(state.before), target.alignment) * target.alignment;
    }
  }

  void add(LayerOp layer) {
    int64_t parallelFrom = codegen::leastSizeForThreads(target, layer, sized);
    codegen::KernelBuilder b(target, layer, layerKind(layer) + "_" + std::to_string(layers++),
                             sized, parallelFrom > 0 ? target.threads : 1);
    std::string method = codegen::buildKernel(b, layer);
    OpBuilder(model).insert(b.function());

    // A stream holds launches alone; their pointers come before it.
    if (!layer.getStreamed() || layer.getSteps())
      builder.setInsertionPoint(model.front().getTerminator());
    if (layer.getSteps()) {
      stream = kernel::StreamOp::create(builder, layer.getLoc(), layer.getStepsAttr());
      stream.getRegion().emplaceBlock();
      builder.setInsertionPoint(stream);
    }
    SmallVector<Value> operands;
    for (auto [binding, type] : llvm::zip(b.bindings(), b.function().getArgumentTypes()))
      operands.push_back(std::visit([&](auto &bound) { return pointerTo(bound, type); }, binding));
    auto launch =
        kernel::LaunchOp::create(builder, layer.getLoc(), b.function().getName(), operands,
                                 b.work(), bytesOf(layer), layerSummary(layer), method);
    if (parallelFrom > 0 && b.work() > 1)
      launch.setParallelFrom(parallelFrom);
    if (b.isGpu())
      launch.setGrid(b.grid());
    launch.setPacks(isPacked(layer));
    // An update in place keeps the rest of what it writes to.
    if (auto buffer = operands[0].getDefiningOp<kernel::BufferOp>();
        buffer && storageOf(layer) != layer)
      buffer.setKept(true);
    if (layer.getStreamed()) {
      launch->moveBefore(stream.getBody(), stream.getBody()->end());
      describeRows(launch, layer, b.bindings());
    }
  }

private:
  Type pointerType(DType type) { return kernel::pointerTo(builder.getContext(), type); }

  Value pointerTo(codegen::Scratch scratch, Type type) {
    return kernel::BufferOp::create(builder, builder.getUnknownLoc(), type, scratch.bytes,
                                    IntegerAttr(), /*slow=*/false, scratch.kept, IntegerAttr(),
                                    /*rows=*/0, DenseI64ArrayAttr());
  }

  Value pointerTo(const Tensor &data, Type type) {
    return kernel::WeightsOp::create(
        builder, builder.getUnknownLoc(), type,
        toAttribute(builder.getContext(), data.reshaped({data.size()})));
  }

  Value pointerTo(Value tensor, Type type) {
    tensor = storageOf(tensor);
    Value &pointer = pointers[tensor];
    if (pointer)
      return pointer;
    pointer = isConstant(tensor) ? pointerTo(constantOf(tensor), type)
                                 : pointerTo(codegen::Scratch{bytesOf(tensor)}, type);
    if (keptRows(tensor) != 0)
      pointer.getDefiningOp<kernel::BufferOp>().setRows(rowCount(tensor));
    return pointer;
  }

  Value pointerTo(codegen::Ranges ranges, Type type) {
    Value &pointer = rangePointers[ranges.tensor];
    return pointer ? pointer : pointer = pointerTo(codegen::Scratch{ranges.bytes}, type);
  }

  Value pointerTo(codegen::Status, Type type) {
    return kernel::StatusOp::create(builder, builder.getUnknownLoc(), type);
  }

  Value pointerTo(codegen::RowTable table, Type type) {
    return kernel::RowTableOp::create(builder, builder.getUnknownLoc(), type,
                                      pointers.at(table.tensor));
  }

  const Target &target;
  OpBuilder builder;
  SizedStrides sized;
  func::FuncOp model;
  DenseMap<Value, Value> pointers;
  DenseMap<Value, Value> rangePointers;
  kernel::StreamOp stream;
  int layers = 0;
};

struct BuildKernels : impl::BuildKernelsBase<BuildKernels> {
  using Base::Base;

  LogicalResult build() {
    std::optional<Target> target = findTarget(targetName, goal);
    func::FuncOp graph = modelFunction(getOperation());
    if (!target || !graph)
      return getOperation().emitError("build-kernels needs a known target and a model function");
    for (Operation &op : graph.front().without_terminator())
      if (!isa<ConstantOp, ReshapeOp, LayerOp>(op))
        return op.emitError("this op is in no layer; run fuse-layers first");
    if (graph.walk([&](Operation *op) { return WalkResult(checkBuildable(op, *target)); })
            .wasInterrupted())
      return failure();
    target->threads = threads;
    ModelBuilder model(*target, graph, inputsInArena);
    for (auto layer : graph.getOps<LayerOp>())
      model.add(layer);
    graph.erase();
    return success();
  }

  void runOnOperation() override {
    if (failed(build()))
      signalPassFailure();
  }
};

} // namespace
} // namespace qc
