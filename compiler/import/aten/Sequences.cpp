// Attention, its caches and rotations, and recurrent layers.

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Attention.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Quantizers.h"
#include "compiler/import/compose/Recurrent.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::aten {
namespace {

/// As `[batch, heads, rows, columns]`.
Value byHeads(const Node &n, Value x) {
  if (rankOf(x) > 4)
    fail("{} has more than 4 axes", describe(x));
  Shape shape(4 - rankOf(x), 1);
  llvm::append_range(shape, shapeOf(x));
  return n.g.reshape(x, shape);
}

Value attend(const Node &n, Value queries, Value keys, Value values) {
  if (n.number("dropout_p", n.number("drpout_p", 0)) != 0)
    fail("it has dropout; call model.eval() before exporting");
  Value first = n.has("start_pos") ? n.tensorAs("start_pos", DType::I32) : n.g.integer(0);
  return buildAttention(
      n.g, {.queries = byHeads(n, queries),
            .keys = byHeads(n, keys),
            .values = byHeads(n, values),
            .scale = n.number("scale", 1 / std::sqrt(static_cast<double>(extentOf(queries, -1)))),
            .firstPosition = n.integer("is_causal", 0) ? first : Value(),
            .mask = n.has("attn_mask") ? byHeads(n, n.tensor("attn_mask")) : Value(),
            .maskIsBool = n.isBool("attn_mask")});
}

Value attention(const Node &n) {
  Value result = attend(n, n.tensor("query"), n.tensor("key"), n.tensor("value"));
  int64_t rank =
      std::max({rankOf(n.tensor("query")), rankOf(n.tensor("key")), rankOf(n.tensor("value"))});
  return n.g.reshape(result, shapeOf(result).take_back(rank));
}

/// ExecuTorch's forms have positions before heads.
Value attendByPositions(const Node &n, Value queries, Value keys, Value values) {
  int64_t axis = n.integer("is_seq_at_dim_2", 0) ? 1 : 2;
  for (Value *operand : {&queries, &keys, &values})
    *operand = n.g.moveAxis(*operand, axis, 1);
  return n.g.moveAxis(attend(n, queries, keys, values), 1, axis);
}

Value quantizedAttention(const Node &n) {
  auto real = [&](const std::string &name) {
    return Blocks::along(n.g, n.tensor(name))
        .dequantize(n.tensor(name.substr(0, 1) + "_scale"),
                    n.tensor(name.substr(0, 1) + "_zero_point"));
  };
  Value queries = real("query"), keys = real("key");
  return attendByPositions(n, queries, keys, real("value"));
}

/// A cache is `[batch, position, head, depth]`.
Value updated(const Node &n, StringRef cache, StringRef source) {
  Value steps = positions(n.g, extentOf(n.tensor(source), 1));
  steps = n.has("indices") ? n.g.reshape(n.tensor("indices"), shapeOf(steps))
                           : n.g.add(steps, n.tensorAs("start_pos", DType::I32));
  return scatterSlices(n.g, n.tensor(cache), 1, steps, n.tensor(source));
}

Values attentionWithCaches(const Node &n) {
  Value keys = updated(n, "key_cache", "key"), values = updated(n, "value_cache", "value");
  return {attendByPositions(n, n.tensor("query"), keys, values), keys, values};
}

/// The queries and the keys are `[batch, position, head, depth]`, and the tables `[position,
/// angle]`.
auto rotaryEmbedding(bool isInterleaved) {
  return [=](const Node &n) {
    auto rowsOf = [&](StringRef name) {
      Value table = n.tensor(name);
      if (!n.has("start_pos"))
        return table;
      Value steps =
          n.g.add(positions(n.g, extentOf(n.tensor("xq"), 1)), n.tensorAs("start_pos", DType::I32));
      return gather(n.g, table, 0, checkedIndices(n.g, table, 0, steps));
    };
    Value cosines = rowsOf("freqs_cos"), sines = rowsOf("freqs_sin");
    return Values{rotate(n.g, n.tensor("xq"), cosines, sines, isInterleaved),
                  rotate(n.g, n.tensor("xk"), cosines, sines, isInterleaved)};
  };
}

using StepMaker = Step (*)(GraphBuilder &, const Projection &);

/// For each layer and direction, `params` holds two matrices, perhaps their biases, and perhaps a
/// projection.
auto recurrentLayers(StepMaker makeStep, bool hasCell = false) {
  return [=](const Node &n) {
    GraphBuilder &g = n.g;
    Values initial = hasCell ? n.tensors("hx") : Values{n.tensor("hx")}, all = n.tensors("params"),
           lasts[2];
    int64_t directions = n.integer("bidirectional") ? 2 : 1,
            timeAxis = n.integer("batch_first") ? 1 : 0;
    size_t needed = n.integer("has_biases") ? 4 : 2,
           passes = initial.empty() || !initial[0] ? 0 : extentOf(initial[0], 0);
    if (initial.size() != (hasCell ? 2 : 1) || passes == 0 || passes % directions != 0 ||
        all.size() / passes < needed || llvm::is_contained(all, nullptr) || !initial.back())
      fail("its parameters do not suit its layers");
    Value x = g.moveAxis(n.self(), timeAxis, 0);
    Values halves;
    for (size_t pass = 0; pass < passes; ++pass) {
      llvm::ArrayRef<Value> own =
          llvm::ArrayRef(all).slice(pass * (all.size() / passes), all.size() / passes);
      auto biasAt = [&](size_t i) { return needed > i ? own[i] : nullptr; };
      auto startOf = [&](Value stacked) {
        return g.reshape(g.slice(stacked, 0, static_cast<int64_t>(pass), 1),
                         shapeOf(stacked).drop_front());
      };
      Step step = makeStep(g, [&](Value hidden) { return linear(g, hidden, own[1], biasAt(3)); });
      Memory memory{startOf(initial.front()), startOf(initial.back())};
      auto projected = [&](Value fromInput, Memory before) {
        Memory after = step(fromInput, before);
        return own.size() > needed ? Memory{linear(g, after.hidden, own.back()), after.cell}
                                   : after;
      };
      halves.push_back(
          scan(g, linear(g, x, own[0], biasAt(2)), memory, projected, !halves.empty()));
      lasts[0].push_back(memory.hidden);
      lasts[1].push_back(hasCell ? memory.cell : memory.hidden);
      if (std::ssize(halves) == directions)
        x = g.concat(std::exchange(halves, {}), -1);
    }
    return Values{g.moveAxis(x, 0, timeAxis), g.stack(lasts[0], 0), g.stack(lasts[1], 0)};
  };
}

auto recurrentCell(StepMaker makeStep, bool hasCell = false) {
  return [=](const Node &n) {
    Values before = hasCell ? n.tensors("hx") : Values{n.tensor("hx")};
    if (before.empty() || llvm::is_contained(before, nullptr))
      fail("it has no state");
    Step step = makeStep(n.g, [&](Value hidden) {
      return linear(n.g, hidden, n.tensor("w_hh"), n.optional("b_hh"));
    });
    Memory after = step(linear(n.g, n.self(), n.tensor("w_ih"), n.optional("b_ih")),
                        {before.front(), before.back()});
    return hasCell ? Values{after.hidden, after.cell} : Values{after.hidden};
  };
}

Step lstm(GraphBuilder &g, const Projection &recurrent) { return lstmStep(g, recurrent, "ifco"); }
Step gru(GraphBuilder &g, const Projection &recurrent) { return gruStep(g, recurrent, "rzn"); }
Step withTanh(GraphBuilder &g, const Projection &recurrent) {
  return simpleStep(g, recurrent, tanh);
}
Step withRelu(GraphBuilder &g, const Projection &recurrent) {
  return simpleStep(g, recurrent, relu);
}

} // namespace

void addSequenceOperators(Table &table) {
  using Changed = std::vector<StringRef>;
  constexpr auto plain = Operator::Kind::Plain;
  table.family = Family::Sequences;
  table.add({"aten.scaled_dot_product_attention", "et_vk.sdpa"}, attention);
  table.add({"llama.custom_sdpa"}, [](const Node &n) {
    return attendByPositions(n, n.tensor("query"), n.tensor("key"), n.tensor("value"));
  });
  table.add({"llama.custom_quantized_sdpa"}, quantizedAttention);
  table.add({"llama.sdpa_with_kv_cache"}, attentionWithCaches, plain,
            Changed{"key_cache", "value_cache"});
  table.add(
      {"llama.update_cache", "llama.update_cache_with_indices"},
      [](const Node &n) { return Values{nullptr, updated(n, "cache", "value")}; }, plain,
      Changed{"cache"});
  table.add({"et_vk.apply_rotary_emb"}, rotaryEmbedding(/*isInterleaved=*/true));
  table.add({"et_vk.apply_rotary_emb_hf"}, rotaryEmbedding(/*isInterleaved=*/false));

  table.add({"aten.lstm"}, recurrentLayers(lstm, /*hasCell=*/true));
  table.add({"aten.gru"}, recurrentLayers(gru));
  table.add({"aten.rnn_tanh"}, recurrentLayers(withTanh));
  table.add({"aten.rnn_relu"}, recurrentLayers(withRelu));
  table.add({"aten.lstm_cell"}, recurrentCell(lstm, /*hasCell=*/true));
  table.add({"aten.gru_cell"}, recurrentCell(gru));
}

} // namespace qc::aten
