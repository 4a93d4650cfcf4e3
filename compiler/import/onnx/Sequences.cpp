// Control flow, recurrent layers and attention.

#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Attention.h"
#include "compiler/import/compose/Branches.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Recurrent.h"
#include "compiler/import/onnx/Operators.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::onnx {
namespace {

Items runGraph(const Node &n, StringRef name, const Items &inputs) {
  if (!n.attribute(name))
    fail("it lacks the attribute {}", name);
  return n.program.run(n.attribute(name)->graph, inputs);
}

Items ifOperator(const Node &n) {
  Items results;
  Values values = conditional(n.g, n.value(), [&](bool isTrue) {
    results = runGraph(n, isTrue ? "then_branch" : "else_branch", {});
    return llvm::map_to_vector(results, [](const Item &item) { return item.value; });
  });
  for (auto [result, value] : llvm::zip(results, values))
    result = {value, result.type};
  return results;
}

/// The body takes the round, a condition and what is carried. It gives the last two, and then what
/// is collected.
Items loop(const Node &n) {
  Items carried = {{}, {n.has(1) ? n.value(1) : n.g.real(1), Type::Bool}};
  for (size_t i = 2; i < n.count(); ++i)
    carried.push_back(n.item(i));
  std::vector<std::pair<Values, Type>> collected;
  double rounds = n.has(0) ? n.constant(0, "number of rounds")[0] : infinity;
  for (int64_t round = 0; static_cast<double>(round) < rounds && goesOn(n.g, carried[1].value);
       ++round) {
    carried[0] = {n.g.integer(round), Type::Int64};
    Items results = runGraph(n, "body", carried);
    if (results.size() + 1 < carried.size())
      fail("its body gives too few results");
    std::copy_n(results.begin(), carried.size() - 1, carried.begin() + 1);
    collected.resize(results.size() + 1 - carried.size());
    for (auto [list, item] :
         llvm::zip_equal(collected, llvm::drop_begin(results, carried.size() - 1))) {
      list.first.push_back(item.value);
      list.second = item.type;
    }
  }
  Items results(llvm::drop_begin(carried, 2));
  for (const auto &[parts, type] : collected)
    results.emplace_back(n.g.stack(parts, 0), type);
  return results;
}

enum : uint8_t {
  Input,
  InputWeights,
  RecurrentWeights,
  Biases,
  Lengths,
  Hidden,
  Cell,
  Peepholes,
  Scales
};

/// One direction's product with its weights. With scales, they are bytes and have their filters
/// last.
Value project(const Node &n, Value x, size_t weights, int64_t direction) {
  auto own = [&](size_t i) {
    return n.g.reshape(n.g.slice(n.value(i), 0, direction, 1), shapeOf(n.value(i)).drop_front());
  };
  size_t scale = Scales + 2 * (weights - InputWeights);
  Value sums;
  if (n.has(scale)) {
    Item codes = own(weights), step = own(scale), zeroPoint = own(scale + 1);
    sums = matmul(n.g, quantizedAtRunTime(n.g, x),
                  Node(n, {&codes, &step, &zeroPoint}).dequantized(0, -1));
  } else {
    sums = linear(n.g, x, own(weights));
  }
  int64_t width = extentOf(sums, -1);
  return n.has(Biases)
             ? n.g.add(sums, n.g.slice(own(Biases), 0, weights == InputWeights ? 0 : width, width))
             : sums;
}

auto recurrent(Step (*makeStep)(const Node &, const Projection &),
               const std::string &usualActivations) {
  return [=](const Node &n) {
    GraphBuilder &g = n.g;
    int64_t directions = extentOf(n.value(InputWeights), 0),
            timeAxis = n.integer("layout", 0) ? 1 : 0;
    Value x = g.moveAxis(n.value(), timeAxis, 0);
    std::string stated = n.attribute("activations")
                             ? llvm::join(n.attribute("activations")->texts, "")
                             : usualActivations;
    bool isWhole = !n.has(Lengths) || n.constant(Lengths, "lengths").all([&](double length) {
      return length == static_cast<double>(extentOf(x, 0));
    });
    if (!StringRef(usualActivations + usualActivations).starts_with_insensitive(stated) &&
        stated != "Relu" && stated != "ReluRelu")
      fail("its activations must be the usual ones");
    if (!isWhole || n.has(Peepholes) || n.attribute("clip") || n.integer("input_forget", 0))
      fail("it may not have peepholes, a clip, coupled gates, or sequences of several lengths");
    Values all, hiddens, cells;
    for (int64_t direction = 0; direction < directions; ++direction) {
      Shape shape = {extentOf(x, 1), n.integer("hidden_size")};
      auto start = [&](size_t i) {
        return n.has(i) ? g.reshape(g.slice(n.value(i), timeAxis, direction, 1), shape)
                        : g.expand(g.real(0), shape);
      };
      Memory memory{start(Hidden), start(Cell)};
      Step step = makeStep(
          n, [&](Value hidden) { return project(n, hidden, RecurrentWeights, direction); });
      all.push_back(scan(g, project(n, x, InputWeights, direction), memory, step,
                         direction > 0 || n.text("direction") == "reverse"));
      hiddens.push_back(memory.hidden);
      cells.push_back(memory.cell ? memory.cell : memory.hidden);
    }
    return Items{g.moveAxis(g.stack(all, 1), 2, timeAxis ? 0 : 2), g.stack(hiddens, timeAxis),
                 g.stack(cells, timeAxis)};
  };
}

/// ONNX Runtime's layer for BERT: one product gives queries, keys and values. A mask is 1 for each
/// key that counts, or is their number.
Value selfAttention(const Node &n, Value projected, size_t mask, size_t past) {
  GraphBuilder &g = n.g;
  if (n.has(past) || n.has(past + 1) || n.attribute("qkv_hidden_sizes") ||
      n.integer("do_rotary", 0))
    fail("it may not have a past, a bias on its scores, rotations or heads of several sizes");
  Value parts = g.reshape(projected, completed({extentOf(projected, 0), extentOf(projected, 1), 3,
                                                n.integer("num_heads"), -1},
                                               sizeOf(projected)));
  Values heads =
      llvm::map_to_vector(unstack(g, parts, 2), [&](Value part) { return g.moveAxis(part, 2, 1); });
  double usual = 1 / std::sqrt(static_cast<double>(extentOf(parts, -1)));
  Attention attention{heads[0], heads[1], heads[2],
                      n.real("scale", 0) == 0 ? usual : n.real("scale", 0),
                      n.integer("unidirectional", 0) ? g.integer(0) : Value()};
  if (n.has(mask)) {
    Expr given(g, g.reshape(n.value(mask),
                            completed({extentOf(parts, 0), 1,
                                       rankOf(n.value(mask)) == 3 ? extentOf(parts, 1) : 1, -1},
                                      sizeOf(n.value(mask)))));
    Test isHidden = rankOf(n.value(mask)) == 1
                        ? given <= given.with(positions(g, extentOf(parts, 1), 3, 4))
                        : given <= 0;
    attention.mask = isHidden.truth() * n.real("mask_filter_value", -10000);
  }
  return g.reshape(g.moveAxis(buildAttention(g, attention), 1, 2),
                   withLastExtent(projected, extentOf(projected, -1) / 3));
}

Value quantizedAttention(const Node &n) {
  auto real = [&](size_t codes, size_t scale, size_t zeroPoint) {
    return Node(n,
                {&n.item(codes), &n.item(scale), n.has(zeroPoint) ? &n.item(zeroPoint) : nullptr})
        .dequantized(0, -1);
  };
  Value x = real(0, 3, 6);
  return selfAttention(n, n.g.add(matmul(n.g, x, real(1, 4, 7)), n.value(2)), 5, 8);
}

} // namespace

void addSequenceOperators(Table &table) {
  table.family = Family::Sequences;
  table.add({"If"}, ifOperator);
  table.add({"Loop"}, loop);
  table.add({"LSTM", "com.microsoft.DynamicQuantizeLSTM"},
            recurrent([](const Node &n,
                         const Projection &hidden) { return lstmStep(n.g, hidden, "iofc"); },
                      "SigmoidTanhTanh"));
  table.add({"GRU"}, recurrent(
                         [](const Node &n, const Projection &hidden) {
                           return gruStep(n.g, hidden, "zrn", !n.integer("linear_before_reset", 0));
                         },
                         "SigmoidTanh"));
  table.add({"RNN"}, recurrent(
                         [](const Node &n, const Projection &hidden) {
                           return simpleStep(
                               n.g, hidden, n.text("activations") == "Relu" ? relu : compose::tanh);
                         },
                         "Tanh"));
  table.add({"com.microsoft.QAttention"}, quantizedAttention);
  table.add({"com.microsoft.Attention"}, [](const Node &n) {
    Value projected = matmul(n.g, n.value(), n.value(1));
    return selfAttention(n, n.has(2) ? n.g.add(projected, n.value(2)) : projected, 3, 4);
  });
}

} // namespace qc::onnx
