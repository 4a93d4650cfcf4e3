// An XNNPACK delegate's graph. Each node computes in float, between the quantizers of its values.

#include "compiler/import/Refusals.h"
#include "compiler/import/Stored.h"
#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Attention.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Quantizers.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/compose/TransposedConv.h"
#include "compiler/import/pte/Calls.h"
#include "compiler/import/pte/Xnnpack_generated.h"

using mlir::Value;
using namespace qc::compose;

namespace qc::pte::xnnpack {
namespace {

constexpr uint32_t none = UINT32_MAX, transposesWeights = 1, keepsAxes = 64, alignsCorners = 8;

class Importer {
public:
  explicit Importer(const DelegateContext &context)
      : context(context), g(context.g), graph(context.blob.root<Partition>()) {
    checkNodeCount(countOf(graph.nodes()));
    for (size_t i = 0; i < countOf(graph.values()); ++i) {
      const ValueEntry &entry = *graph.values()->Get(i);
      const Quantized *quantized = entry.value_as_Quantized();
      const Plain &tensor = required(quantized ? quantized->tensor() : entry.value_as_Plain());
      slots[tensor.id()] = {&tensor, quantized};
    }
  }

  std::map<size_t, Value> import() {
    for (int64_t id : toIntegers(graph.inputs())) {
      std::optional<aten::Argument> argument =
          context.argument(slotOf(id).tensor->argument()).value;
      slotOf(id).stored = required(argument ? std::get_if<Value>(&*argument) : nullptr);
    }
    for (size_t i = 0; i < countOf(graph.nodes()); ++i) {
      node = graph.nodes()->Get(i);
      if (node->kind_type() > Kind::MAX)
        fail("it holds a node of kind {}, from a later ExecuTorch than qcompile knows; give the "
             ".pt2",
             static_cast<int>(node->kind_type()));
      withContext(EnumNameKind(node->kind_type()), [&] { build(); });
    }
    std::map<size_t, Value> outputs;
    for (int64_t id : toIntegers(graph.outputs()))
      outputs[slotOf(id).tensor->argument()] = stored(id);
    return outputs;
  }

private:
  struct Slot {
    const Plain *tensor;
    const Quantized *quantized;
    /// Codes, if its parameters are constant.
    Value stored = {};
  };

  Slot &slotOf(int64_t id) {
    if (!slots.contains(id))
      fail("the file is damaged: there is no value {}", id);
    return slots.at(id);
  }

  llvm::StringRef bytesOf(uint32_t buffer) const {
    return countOf(graph.constants())
               ? context.blob.bytesOf(*element(graph.constants(), buffer, "constant"))
               : toBytes(element(graph.inline_constants(), buffer, "constant")->data());
  }

  Value constant(const Plain &tensor) const {
    using enum Type;
    static const std::map<Type, DType> types = {
        {FLOAT32, DType::F32},    {INT8, DType::I8},   {CHANNEL_INT8, DType::I8},
        {UINT8, DType::U8},       {INT32, DType::I32}, {CHANNEL_INT32, DType::I32},
        {PLAIN_INT32, DType::I32}};
    Shape shape = toIntegers(tensor.shape());
    checkShape(shape);
    llvm::StringRef bytes = bytesOf(tensor.buffer());
    if (types.contains(tensor.type()))
      return g.constant(
          tensorFrom(bytes.take_front(elementCount(shape) * facts(types.at(tensor.type())).bytes),
                     types.at(tensor.type()), shape));
    if (tensor.type() == FLOAT16 || tensor.type() == BFLOAT16)
      return g.constant(widenHalves(bytes, shape, tensor.type() == BFLOAT16));
    if (shape.size() != 2)
      fail("a constant of type {} must be a matrix", EnumNameType(tensor.type()));
    Tensor rows = tensorFrom(bytes, DType::U8, {shape[0], (shape[1] + 1) / 2});
    return g.slice(g.constant(unpackOffset(rows, 4, /*isHighFirst=*/false)), 1, 0, shape[1]);
  }

  Value stored(int64_t id) {
    Slot &slot = slotOf(id);
    if (!slot.stored && slot.tensor->buffer() == 0)
      fail("the file is damaged: nothing computes value {}", id);
    return slot.stored ? slot.stored : slot.stored = constant(*slot.tensor);
  }

  template <typename Scheme>
  Tensor scalesOf(const Scheme &scheme, bool areShort) const {
    if (scheme.buffer() != 0)
      return areShort ? widenHalves(bytesOf(scheme.buffer()), {scheme.count()}, /*isBrain=*/true)
                      : tensorFrom(bytesOf(scheme.buffer()), DType::F32, {scheme.count()});
    auto scales = numbersOf<double>(scheme.scales());
    return Tensor::generate(DType::F32, {std::ssize(scales)}, [&](int64_t i) { return scales[i]; });
  }

  Expr real(uint32_t id) {
    Value x = stored(id);
    const Quantized *scheme = slotOf(id).quantized;
    if (!scheme || isFloat(x))
      return {g, x};
    if (const PerChannel *channels = scheme->parameters_as_PerChannel())
      return {g, Blocks::perChannel(g, x, rankOf(x) == 1 ? 0 : channels->axis())
                     .dequantize(scalesOf(*channels, false), noZeroPoint())};
    if (const PerGroup *groups = scheme->parameters_as_PerGroup())
      return {g, Blocks::along(g, x, -1, groups->size())
                     .dequantize(scalesOf(*groups, true), noZeroPoint())};
    const PerTensor &whole = required(scheme->parameters_as_PerTensor());
    return {g, g.dequantize(x, Tensor::scalar(DType::F64, whole.scale()),
                            Tensor::scalar(DType::I32, whole.zero_point()))};
  }

  Value optional(uint32_t id) { return id == none ? Value() : real(id); }

  void define(uint32_t id, Value x) {
    if (const Limits *limits = node->limits())
      x = g.clamp(x, limits->min(), limits->max());
    Slot &slot = slotOf(id);
    if (!slot.quantized) {
      slot.stored = x;
    } else if (const PerToken *tokens = slot.quantized->parameters_as_PerToken()) {
      slot.stored = throughBytes(g, x, tokens->axes(), /*isSymmetric=*/false);
    } else {
      const PerTensor &whole = required(slot.quantized->parameters_as_PerTensor());
      slot.stored = Blocks::perTensor(g, x).quantize(
          Tensor::scalar(DType::F64, whole.scale()), Tensor::scalar(DType::I32, whole.zero_point()),
          Codes::allOf(slot.tensor->type() == Type::UINT8 ? DType::U8 : DType::I8),
          Rule::Multiplies);
    }
  }

  template <typename Form>
  void build(llvm::function_ref<Value(const Form &)> compute) {
    const Form &form = required(static_cast<const Form *>(node->kind()));
    define(form.output(), compute(form));
  }

  void unary(llvm::function_ref<Expr(Expr)> function) {
    build<Unary>([&](const Unary &form) -> Value { return function(real(form.input())); });
  }

  void binary(llvm::function_ref<Expr(Expr, Expr)> function) {
    build<Binary>([&](const Binary &form) -> Value {
      Expr lhs = real(form.input());
      return function(lhs, real(form.other()));
    });
  }

  template <typename Form>
  static Sliding slidingOf(const Form &form) {
    return {{form.stride_h(), form.stride_w()},
            {std::max(form.dilation_h(), 1U), std::max(form.dilation_w(), 1U)},
            {form.top(), form.bottom(), form.left(), form.right()}};
  }

  Value convolve(const Conv &form) {
    Value x = real(form.input()), weights = real(form.weights()), bias = optional(form.bias());
    if (node->kind_type() == Kind::TransposedConv)
      return TransposedConv(g, x, weights, slidingOf(form), {form.extra_h(), form.extra_w()},
                            form.groups())
          .build(x, bias);
    bool isDepthwise = node->kind_type() == Kind::Depthwise;
    Value sums = conv(g, x, isDepthwise ? g.transpose(weights, {3, 1, 2, 0}) : weights,
                      slidingOf(form), isDepthwise ? extentOf(x, -1) : form.groups());
    return bias ? g.add(sums, bias) : sums;
  }

  Value pool(const Pool &form) {
    Pooling pooling{{form.height(), form.width()}, slidingOf(form)};
    return node->kind_type() == Kind::MaxPool
               ? pooling.reduce(g, graph::Reduction::Max, real(form.input()))
               : pooling.average(g, real(form.input()), /*countsPadding=*/false);
  }

  Value resize(const Resize &form) {
    Value x = real(form.input());
    bool aligns = form.flags() & alignsCorners;
    for (int64_t axis : {2, 1}) {
      int64_t count = axis == 1 ? form.height() : form.width();
      double step = static_cast<double>(extentOf(x, axis) - aligns) /
                    std::max<double>(static_cast<double>(count - aligns), 1),
             half = aligns ? 0 : 0.5;
      x = resizeAxis(g, x, axis, count, Interpolation::Linear,
                     [&](int64_t i) { return (static_cast<double>(i) + half) * step - half; });
    }
    return x;
  }

  Value padded(const Pad &form) {
    Shape amounts;
    for (auto [before, after] : llvm::zip(toIntegers(form.before()), toIntegers(form.after())))
      amounts.append({before, after});
    return pad(g, real(form.input()), amounts, Border::Constant, form.value());
  }

  Value slice(const Slice &form) {
    Value x = real(form.input());
    for (int64_t axis = 0;
         auto [start, size] : llvm::zip(toIntegers(form.starts()), toIntegers(form.sizes()))) {
      x = g.slice(x, axis, start,
                  size == 0 ? extentOf(x, axis) - start
                            : std::min(size, extentOf(x, axis) - start));
      ++axis;
    }
    return x;
  }

  void concatenate(size_t count) {
    build<Concatenation>([&](const Concatenation &form) {
      uint32_t ids[] = {form.first(), form.second(), form.third(), form.fourth(), form.fifth()};
      return g.concat(llvm::map_to_vector(llvm::ArrayRef(ids).take_front(count),
                                          [&](uint32_t id) -> Value { return real(id); }),
                      form.axis());
    });
  }

  /// The scale has a value for each channel of the queries.
  Value attend(const xnnpack::Attention &form) {
    Expr queries = real(form.queries());
    Values operands = {queries * real(form.scale()), real(form.keys()), real(form.values()),
                       real(form.mask())};
    for (Value &operand : operands)
      operand = g.reshape(operand, shapeOf(g.expand(operand, {1, 1, 1, 1})).take_back(4));
    return g.reshape(buildAttention(g, {.queries = operands[0],
                                        .keys = operands[1],
                                        .values = operands[2],
                                        .mask = operands[3]}),
                     withLastExtent(queries, extentOf(operands[2], -1)));
  }

  void build() {
    static const std::map<Kind, Expr (*)(Expr)> functions = {{Kind::Sigmoid, sigmoid},
                                                             {Kind::Floor, floor},
                                                             {Kind::SquareRoot, sqrt},
                                                             {Kind::Ceiling, ceil},
                                                             {Kind::HardSwish, hardSwish},
                                                             {Kind::Negate, negated},
                                                             {Kind::Square, square},
                                                             {Kind::Abs, abs},
                                                             {Kind::InverseRoot, rsqrt},
                                                             {Kind::Log, log},
                                                             {Kind::Tanh, tanh},
                                                             {Kind::Exp, exp},
                                                             {Kind::Sin, sin},
                                                             {Kind::Cos, cos}};
    Kind kind = node->kind_type();
    switch (kind) {
    case Kind::Clamp:
    case Kind::Convert:
    case Kind::Copy:
      return unary(std::identity());
    case Kind::Gelu:
    case Kind::ApproximateGelu:
      return unary([&](Expr x) { return gelu(x, kind == Kind::ApproximateGelu); });
    case Kind::Softmax:
      return unary([&](Expr x) { return x.with(g.softmax(x, -1, /*log=*/false)); });
    case Kind::GlobalAveragePool:
      return unary([](Expr x) { return mean(x, {-3, -2}); });
    case Kind::Add:
      return binary(std::plus<>());
    case Kind::Subtract:
      return binary(std::minus<>());
    case Kind::Multiply:
      return binary(std::multiplies<>());
    case Kind::Div:
      return binary(std::divides<>());
    case Kind::Minimum:
      return binary(minimum);
    case Kind::Maximum:
      return binary(maximum);
    case Kind::Prelu:
      return binary(
          [&](Expr x, Expr slopes) { return leakyRelu(x, x.with(alongAxis(g, slopes, x, -1))); });
    case Kind::Matmul:
      return binary([&](Expr lhs, Expr rhs) {
        bool isTransposed = node->kind_as_Matmul()->flags() & transposesWeights;
        return lhs.with(matmul(g, lhs, isTransposed ? g.moveAxis(rhs, -1, -2) : rhs));
      });
    case Kind::LeakyRelu:
    case Kind::Elu:
      return build<WithSlope>([&](const WithSlope &form) -> Value {
        Expr x = real(form.input());
        return kind == Kind::Elu ? elu(x, form.slope()) : leakyRelu(x, x.like(form.slope()));
      });
    case Kind::FullyConnected:
      return build<FullyConnected>([&](const FullyConnected &form) {
        Value x = real(form.input()), weights = real(form.weights());
        return linear(g, x, form.flags() & transposesWeights ? g.moveAxis(weights, 0, 1) : weights,
                      optional(form.bias()));
      });
    case Kind::Transpose:
      return build<Rearrange>([&](const Rearrange &form) {
        return g.transpose(real(form.input()), toIntegers(form.numbers()));
      });
    case Kind::Reshape:
      return build<Rearrange>([&](const Rearrange &form) {
        Value x = real(form.input());
        Shape shape = toIntegers(form.numbers());
        std::ranges::replace(shape, 0, -1);
        return g.reshape(x, completed(shape, sizeOf(x)));
      });
    case Kind::DepthToSpace:
      return build<DepthToSpace>([&](const DepthToSpace &form) {
        return depthToSpace(g, real(form.input()), form.block(), /*isInnermost=*/false);
      });
    case Kind::Mean:
      return build<Mean>([&](const Mean &form) -> Value {
        Shape axes = toIntegers(form.axes());
        Value means = mean(real(form.input()), axes);
        return form.flags() & keepsAxes ? means
                                        : g.reshape(means, withoutAxes(shapeOf(means), axes));
      });
    case Kind::Conv:
    case Kind::Depthwise:
    case Kind::TransposedConv:
      return build<Conv>([&](const Conv &form) { return convolve(form); });
    case Kind::AveragePool:
    case Kind::MaxPool:
      return build<Pool>([&](const Pool &form) { return pool(form); });
    case Kind::Resize:
      return build<Resize>([&](const Resize &form) { return resize(form); });
    case Kind::Pad:
      return build<Pad>([&](const Pad &form) { return padded(form); });
    case Kind::Slice:
      return build<Slice>([&](const Slice &form) { return slice(form); });
    case Kind::Attention:
      return build<xnnpack::Attention>(
          [&](const xnnpack::Attention &form) { return attend(form); });
    case Kind::Concatenate2:
    case Kind::Concatenate3:
    case Kind::Concatenate4:
      return concatenate(2 + static_cast<size_t>(kind) - static_cast<size_t>(Kind::Concatenate2));
    case Kind::Concatenate5:
      return concatenate(5);
    default:
      if (!functions.contains(kind))
        throw Error(unknownOperator.str());
      return unary(functions.at(kind));
    }
  }

  const DelegateContext &context;
  GraphBuilder &g;
  const Partition &graph;
  std::map<int64_t, Slot> slots;
  const NodeEntry *node = nullptr;
};

} // namespace
} // namespace qc::pte::xnnpack

std::map<size_t, Value> qc::pte::importXnnpack(const DelegateContext &context) {
  return xnnpack::Importer(context).import();
}
