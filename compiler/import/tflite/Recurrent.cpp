#include "compiler/import/compose/Recurrent.h"

#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/tflite/Functions.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

/// An LSTM's operands. The first three start a run of four, for the gates i, f, c and o.
enum : uint8_t {
  InputWeights = 1,
  RecurrentWeights = 5,
  Peepholes = 9,
  Biases = 12,
  Projected = 16,
  Hidden = 18,
  Cell,
  Norms
};
constexpr size_t gates = 4;

Value stacked(const Node &n, size_t first, llvm::function_ref<Value(size_t)> part) {
  return n.g.concat(llvm::map_to_vector(llvm::seq(first, first + gates), part), 0);
}

/// With quantized weights, each gate is a layer of its own, since their scales differ.
Value inFloat(const Node &n, Value x, size_t first, bool isAsymmetric) {
  if (!n.input(first).isQuantized())
    return linear(n.g, x, stacked(n, first, [&](size_t i) { return n.value(i); }));
  x = throughBytes(n.g, x, 1, !isAsymmetric);
  return n.g.concat(llvm::map_to_vector(llvm::seq(first, first + gates),
                                        [&](size_t i) { return linear(n.g, x, n.real(i)); }),
                    -1);
}

/// The gates' arguments are Q3.12, and their results Q0.15.
class IntegerLstm {
public:
  IntegerLstm(const Node &n, double cellLimit)
      : n(n), cellLimit(cellLimit), cellScale(n.input(Cell).scale()) {}

  Value project(Value x, size_t operand, size_t first) const {
    Tensor weights =
        n.g.elementsOf(stacked(n, first, [&](size_t i) { return n.value(i); }), "weights");
    int64_t width = extentOf(n.value(first), 0);
    Tensor factors = alongLastAxis(
        Tensor::generate(DType::F64, {4 * width},
                         [&](int64_t i) {
                           return static_cast<double>(n.input(operand).scale() *
                                                      n.input(first + i / width).scale()) *
                                  0x1p12;
                         }),
        rankOf(x));
    auto biasOf = [&](size_t i) { return n.constant(i, "bias"); };
    Tensor bias = alongLastAxis(
        Tensor::generate(DType::F64, {4 * width},
                         [&, all = llvm::map_to_vector(llvm::seq<size_t>(Biases, Biases + gates),
                                                       biasOf)](int64_t i) {
                           return first == InputWeights && all[i / width].size() == width
                                      ? all[i / width][i % width]
                                      : 0;
                         }),
        rankOf(x));
    if (isByte(x)) {
      Expr sums(n.g, integerConv(n.g, x, n.input(operand).zeroPoint(), weights));
      return rescale(n.g,
                     sums + sums.with(bias.mapped(DType::I32,
                                                  [](double value) {
                                                    return std::clamp<double>(value, INT32_MIN,
                                                                              INT32_MAX);
                                                  })),
                     {factors}, halfWords);
    }
    auto [high, low] = splitBytes(n.g, x);
    LongSum total;
    total.add({n.g, integerConv(n.g, high, 0, weights)}, 8);
    total.add({n.g, integerConv(n.g, low, 0, weights)}, 0);
    total.add(n.g, bias);
    return total.rescale(factors, halfWords, 0);
  }

  Memory operator()(Value fromInput, Memory before) const {
    GraphBuilder &g = n.g;
    Expr arguments =
        (Expr(g, project(before.hidden, Hidden, RecurrentWeights)) + Expr(g, fromInput))
            .clamped(INT16_MIN, INT16_MAX) *
        3;
    int64_t width = extentOf(before.cell, -1);
    Value opened = saturate(logistic16(arguments), DType::I16);
    auto gate = [&](int64_t i) { return Expr(g, g.slice(opened, -1, i * width, width)); };
    Expr fresh = hyperbolicTangent16({g, g.slice(arguments, -1, 2 * width, width)});
    Expr kept(g, rescale(g, gate(1) * Expr(g, before.cell), {factor(0x1p-15)}, halfWords)),
        added(g, rescale(g, gate(0) * fresh, {factor(0x1p-30 / cellScale)}, halfWords));
    double limit =
        cellLimit > 0 ? std::trunc(std::min<double>(cellLimit / cellScale, INT16_MAX)) : infinity;
    Value cell = saturate((kept + added).clamped(-limit, limit), DType::I16);
    double shift = std::clamp(std::round(std::log2(cellScale)) + 12, -31.0, 12.0);
    Expr tripled = Expr(g, cell) * 3, argument = shift >= 0
                                                     ? tripled * std::exp2(shift)
                                                     : (tripled + std::exp2(-shift - 1)) >> -shift;
    Operand hidden = n.input(Hidden);
    return {rescale(g, hyperbolicTangent16(argument) * gate(3), {factor(0x1p-30 / hidden.scale())},
                    Codes::allOf(hidden.type()), hidden.zeroPoint()),
            cell};
  }

private:
  const Codes halfWords = Codes::allOf(DType::I16);
  const Node &n;
  double cellLimit;
  double cellScale;
};

Value lstm(const Node &n) {
  const auto &options = n.options<SequenceLstmOptions>();
  if (!n.has(InputWeights) || options.activation() != Activation::TANH || options.is_diagonal() ||
      llvm::any_of(Shape{Peepholes + 1, Projected, Norms + 1},
                   [&](int64_t i) { return n.has(i) && !n.isEmpty(i); }))
    fail("it must have four gates and tanh, and no peepholes, projection or layer norm");
  int64_t timeAxis = options.is_time_major() ? 0 : 1;
  Value x = n.g.moveAxis(n.value(), timeAxis, 0), all;
  auto perBatch = [&](size_t i) {
    return n.g.reshape(n.value(i), completed({extentOf(x, 1), -1}, sizeOf(n.value(i))));
  };
  Memory memory{perBatch(Hidden), perBatch(Cell)};
  if (n.input().isFloat()) {
    Value fromInputs = inFloat(n, x, InputWeights, options.is_asymmetric());
    fromInputs = n.g.add(fromInputs, stacked(n, Biases, [&](size_t i) { return n.value(i); }));
    auto recurrent = [&](Value hidden) {
      return inFloat(n, hidden, RecurrentWeights, options.is_asymmetric());
    };
    all = scan(n.g, fromInputs, memory, lstmStep(n.g, recurrent, "ifco", options.cell_limit()));
  } else {
    IntegerLstm step(n, options.cell_limit());
    all = scan(n.g, step.project(x, 0, InputWeights), memory, step);
  }
  n.assign(Hidden, memory.hidden);
  n.assign(Cell, memory.cell);
  return n.g.moveAxis(all, 0, timeAxis);
}

/// Each filter keeps its last few features, and weighs them over time.
Value svdf(const Node &n) {
  enum : uint8_t { Features = 1, Times, Bias, State };
  GraphBuilder &g = n.g;
  const auto &options = n.options<SvdfOptions>();
  bool isInteger = n.input().isQuantized();
  int64_t batch = extentOf(n.value(), 0), filters = extentOf(n.value(Times), 0),
          length = extentOf(n.value(Times), 1);
  Value feature;
  if (isInteger) {
    Value sums = integerConv(g, n.value(), n.input().zeroPoint(), n.constant(Features, "weights"));
    Expr centred(
        g, rescale(g, sums,
                   {factor(n.input().scale() * n.input(Features).scale() / n.input(State).scale())},
                   Codes::allOf(n.input(State).type())));
    feature = convert(g, centred + n.input(State).zeroPoint(), n.input(State).type());
  } else {
    feature = linear(g,
                     n.input(Features).isQuantized()
                         ? throughBytes(g, n.value(), 1, !options.is_asymmetric())
                         : n.value(),
                     n.real(Features));
  }
  Value history = g.reshape(feature, {batch, filters, 1});
  if (length > 1)
    history = g.concat(
        {g.slice(g.reshape(n.value(State), {batch, filters, length}), 2, 1, length - 1), history},
        2);
  n.assign(State, history);
  Expr terms = isInteger ? (Expr(g, history) - n.input(State).zeroPoint()) * Expr(g, n.value(Times))
                         : Expr(g, history) * n.real(Times);
  Value byUnit = g.reshape(terms, completed({batch, -1, options.rank() * length}, sizeOf(terms)));
  Value sums = g.reshape(g.reduce(graph::Reduction::Sum, byUnit, -1), shapeOf(byUnit).drop_back());
  if (n.has(Bias))
    sums = g.add(sums, n.value(Bias));
  return isInteger ? n.rescaled(sums, {factor(n.input(State).scale() * n.input(Times).scale() /
                                              n.output().scale())})
                   : n.activate(sums, options.activation());
}

} // namespace

void addRecurrentOperators(Table &table) {
  table.family = Family::Sequences;
  table.add({"UNIDIRECTIONAL_SEQUENCE_LSTM"}, lstm);
  table.add({"SVDF"}, svdf);
}

} // namespace qc::tflite
