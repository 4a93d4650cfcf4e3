// Most formats do not say how shapes follow from a size. So their model is imported at a few sizes,
// and each op is built once more from what differs between its versions.

#include "compiler/import/Import.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Reductions.h"
#include "passes/Passes.h"

#include <mlir/Pass/PassManager.h>

using namespace mlir;
using namespace qc::graph;
using namespace qc::compose;

namespace qc {
namespace {

/// One of each version. The first is at the bound.
template <typename T>
using Versions = SmallVector<T, 3>;

[[noreturn]] void refuse() {
  fail("it depends on the dynamic size in a way that qcompile cannot follow; fix the size with "
       "--shape");
}

class Generalizer {
public:
  Generalizer(MLIRContext &context, SizeRange range, function_ref<OwnedModule(int64_t)> importAt)
      : g(context), range(range) {
    // At size 1, axes vanish and other ops are chosen.
    for (int64_t size : {range.bound, range.bound - 1, std::max<int64_t>(range.least, 2)})
      if (!llvm::is_contained(sizes, size) && (size > 1 || range.bound == 2)) {
        sizes.push_back(size);
        Model &model = models.emplace_back();
        model.module = importAt(size);
        PassManager manager(&context);
        manager.addNestedPass<func::FuncOp>(createFoldConstants());
        (void)manager.run(*model.module);
        readPorts(model);
      }
  }

  OwnedModule build() {
    func::FuncOp first = models.front().function();
    g.addSize(range);
    for (auto [index, port] : llvm::enumerate(models.front().inputs)) {
      port.sizedAxis = withContext("input \"" + port.name + "\"", [&] {
        return findSizedAxis(range, shapeOver(each([&](Model &model) -> Value {
                               return model.function().getArgument(index);
                             })));
      });
      built[first.getArgument(index)] = g.addInput(port);
    }
    for (State state : statesOf(first))
      built[state.before] = g.addState(nodeName(state.before.getLoc()), toTensor(state.initial));

    Versions<Operation *> ops =
        each([](Model &model) { return following(&model.function().front().front()); });
    for (; !isa<func::ReturnOp>(ops[0]); llvm::transform(
             ops, ops.begin(), [](Operation *op) { return following(op->getNextNode()); })) {
      g.setNode(nodeName(ops[0]));
      built[ops[0]->getResult(0)] = withContext(nodeName(ops[0]), [&] {
        Value result = rebuild(ops, operandsOf(ops));
        return withSizedShape(g, result,
                              shapeOver(llvm::map_to_vector<3>(
                                  ops, [](Operation *op) -> Value { return op->getResult(0); })));
      });
    }
    Values results = operandsOf(ops);
    for (auto [port, value] : llvm::zip(models.front().outputs, results))
      withContext("output \"" + port.name + "\"",
                  [&] { g.addOutput(value, port.name, port.quantization); });
    for (auto [state, value] :
         llvm::zip(g.states(), ArrayRef(results).take_back(g.states().size())))
      state.second = value;
    return g.finish();
  }

private:
  template <typename Function>
  auto each(Function function) -> Versions<decltype(function(std::declval<Model &>()))> {
    return llvm::map_to_vector<3>(models, function);
  }

  /// Whether a reshape is needed can be an accident of the size.
  static Operation *following(Operation *op) {
    return isa<ConstantOp, ReshapeOp>(op) ? following(op->getNextNode()) : op;
  }

  /// Each extent must be a constant times a power of the size.
  std::function<Shape(int64_t)> shapeOver(const Versions<Value> &values) const {
    Shape largest(shapeOf(values[0])), powers;
    auto scaled = [bound = range.bound](int64_t extent, int64_t power, int64_t size) {
      for (; power > 0; --power)
        extent = extent % bound ? 0 : extent / bound * size;
      return extent;
    };
    for (auto [axis, extent] : llvm::enumerate(largest)) {
      auto fits = [&](int64_t power) {
        return llvm::equal(values, sizes, [&](Value value, int64_t size) {
          return shapeOf(value).size() == largest.size() &&
                 shapeOf(value)[axis] == scaled(extent, power, size);
        });
      };
      if (powers.emplace_back(fits(0) ? 0 : fits(1) ? 1 : 2) == 2 && !fits(2))
        refuse();
    }
    return [=](int64_t size) {
      Shape shape;
      for (auto [extent, power] : llvm::zip(largest, powers))
        shape.push_back(scaled(extent, power, size));
      return shape;
    };
  }

  /// Numbers that lie on a line over the size.
  Value linear(const Versions<Tensor> &tensors) {
    if (llvm::all_of(tensors,
                     [&](const Tensor &other) { return other.bytes() == tensors[0].bytes(); }))
      return g.constant(tensors[0]);
    Tensor slope = combine(DType::F64, tensors[0], tensors[1], std::minus<>());
    auto atZero = [&](size_t i) {
      return combine(DType::F64, tensors[i], slope, [&](double value, double step) {
        return value - step * static_cast<double>(sizes[i]);
      });
    };
    const DTypeFacts &type = facts(tensors[0].type());
    auto fits = [&](double value) { return type.holds(value); };
    if (type.bytes != 4 || atZero(0).bytes() != atZero(tensors.size() - 1).bytes() ||
        !slope.all(fits) || !atZero(0).all(fits))
      refuse();
    Expr size(g, convert(g, g.size(), type.type));
    return size * size.with(slope.converted(type.type)) + size.with(atZero(0).converted(type.type));
  }

  /// A constant that grows with the size must only grow at the ends of its axes.
  Value constant(const Versions<Value> &values) {
    auto tensors = llvm::map_to_vector<3>(values, [](Value value) {
      return constantOf(skipReshapes(value)).reshaped(shapeOf(value));
    });
    auto shapeAt = shapeOver(values);
    if (llvm::all_equal(llvm::map_range(values, shapeOf)))
      return linear(tensors);
    for (const Tensor &smaller : tensors)
      if (tensors[0].gathered(smaller.shape(), rowMajorStrides(tensors[0].shape())).bytes() !=
          smaller.bytes())
        refuse();
    return withSizedShape(g, g.constant(tensors[0]), shapeAt);
  }

  Values operandsOf(const Versions<Operation *> &ops) {
    Values operands;
    for (Operation *op : ops)
      if (op->getName() != ops[0]->getName() || op->getNumOperands() != ops[0]->getNumOperands())
        refuse();
    for (OpOperand &operand : ops[0]->getOpOperands()) {
      auto values = llvm::map_to_vector<3>(
          ops, [&](Operation *op) { return op->getOperand(operand.getOperandNumber()); });
      auto constants =
          llvm::count_if(values, [](Value value) { return isConstant(skipReshapes(value)); });
      if (constants > 0 && constants < std::ssize(values))
        refuse();
      operands.push_back(constants
                             ? constant(values)
                             : g.reshape(built.at(skipReshapes(values[0])), shapeOf(values[0])));
    }
    return operands;
  }

  Value overSize(const Versions<Operation *> &ops, function_ref<int64_t(Operation *)> number) {
    return linear(llvm::map_to_vector<3>(ops, [&](Operation *op) {
      return Tensor::scalar(DType::I32, static_cast<double>(number(op)));
    }));
  }

  Value slice(const Versions<Operation *> &ops, Value x) {
    auto op = cast<SliceOp>(ops[0]);
    for (auto [position, count, step] : llvm::enumerate(shapeOf(op), op.getSteps())) {
      auto axis = static_cast<int64_t>(position);
      Value start = overSize(
          ops, [&](Operation *version) { return cast<SliceOp>(version).getStarts()[axis]; });
      if (g.isKnown(start) && (g.sized().along(x, axis).empty() || count == shapeOf(x)[axis])) {
        x = g.slice(x, axis, op.getStarts()[axis], count, step);
        continue;
      }
      Value indices = g.add(g.mul(positions(g, count), g.integer(step)), start);
      x = gather(g, x, axis,
                 shapeOf(ops[1]->getResult(0))[axis] == count ? checkedIndices(g, x, axis, indices)
                                                              : indices);
    }
    return x;
  }

  Value check(const Versions<Operation *> &ops, Value x) {
    auto op = cast<CheckOp>(ops[0]);
    Value limit = overSize(ops, [](Operation *version) { return cast<CheckOp>(version).getMax(); });
    x = checked(g, x, op.getMin(), op.getMax());
    return g.isKnown(limit)
               ? x
               : g.sub(limit, checked(g, g.sub(limit, x), 0, op.getMax() - op.getMin()));
  }

  /// An op that reads along an axis must not meet what lies past the size.
  Value rebuild(const Versions<Operation *> &ops, Values operands) {
    Operation *op = ops[0];
    if (isa<SliceOp>(op))
      return slice(ops, operands[0]);
    if (isa<CheckOp>(op))
      return check(ops, operands[0]);
    if (!llvm::all_equal(
            llvm::map_range(ops, [](Operation *version) { return version->getAttrDictionary(); })))
      refuse();
    if (auto reduce = dyn_cast<ReduceOp>(op))
      return g.reduce(reduce.getKind(), operands[0], reduce.getAxes());
    if (auto position = dyn_cast<PositionOp>(op))
      return positionOfExtreme(g, operands[0], position.getKind(), position.getAxis());
    if (auto softmax = dyn_cast<SoftmaxOp>(op))
      return g.softmax(operands[0], -1, softmax.getLog());
    if (isa<MatmulOp>(op))
      return matmul(g, operands[0], operands[1]);
    if (isa<UpdateOp>(op))
      operands[1] = g.filled(operands[1], g.sized().of(operands[1]), -1);
    return g.clone(op, operands);
  }

  GraphBuilder g;
  SizeRange range;
  Versions<int64_t> sizes;
  Versions<Model> models;
  /// By the value in the first version.
  DenseMap<Value, Value> built;
};

} // namespace

OwnedModule withDynamicSize(MLIRContext &context, SizeRange range,
                            function_ref<OwnedModule(int64_t)> importAt) {
  return Generalizer(context, range, importAt).build();
}

} // namespace qc
