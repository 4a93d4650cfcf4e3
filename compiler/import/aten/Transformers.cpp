#include "compiler/import/Attention.h"
#include "compiler/import/Indexing.h"
#include "compiler/import/aten/Operators.h"

#include <cfloat>

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

Value embed(const Node &n, Value table) {
  return gather(n.g, table, 0, checkedIndices(n.g, table, 0, n.tensor("indices")));
}

/// A 4-bit table has its first code in the high nibble, and a 2-bit one in the lowest bits.
Tensor unpacked(const Tensor &bytes, int bits) {
  int perByte = 8 / bits;
  return Tensor::generate(DType::I8, {bytes.size() * perByte}, [&](int64_t i) {
    int64_t place = bits == 4 ? 1 - i % perByte : i % perByte;
    int field = static_cast<int>(bytes[i / perByte]) >> (place * bits) & ((1 << bits) - 1);
    return field - (1 << (bits - 1));
  });
}

auto quantizedEmbedding(int bits) {
  return [=](const Node &n) {
    Tensor stored = n.constant("weight"), scales = n.constant("weight_scales");
    Tensor codes = bits == 8 ? stored : unpacked(stored, bits);
    Tensor zeroPoints = n.has("weight_zero_points") ? n.constant("weight_zero_points")
                                                    : Tensor(DType::I32, scales.shape());
    int64_t rows = stored.rank() == 2 ? stored.shape().front() : 0;
    if (rows == 0 || scales.size() % rows != 0 || codes.size() % scales.size() != 0 ||
        zeroPoints.size() != scales.size())
      fail("its scales or zero points do not suit the table {}", describe(n.tensor("weight")));
    Shape groups = {rows, scales.size() / rows, 1};
    codes = codes.reshaped({rows, groups[1], codes.size() / scales.size()});
    Value table =
        n.g.dequantize(n.g.constant(codes), scales.reshaped(groups), zeroPoints.reshaped(groups));
    return embed(n, n.g.reshape(table, {rows, codes.size() / rows}));
  };
}

/// `x` with its last `count` axes merged into one.
Value withMergedAxes(const Node &n, Value x, size_t count) {
  if (count == 0 || count > shapeOf(x).size())
    fail("{} does not have {} axes to normalize", describe(x), count);
  Shape shape(shapeOf(x).drop_back(count));
  shape.push_back(elementCount(shapeOf(x).take_back(count)));
  return n.g.reshape(x, shape);
}

auto norm(bool centred, double defaultEpsilon) {
  return [=](const Node &n) {
    size_t axes = n.integers("normalized_shape").size();
    Value x = withMergedAxes(n, n.self(), axes);
    x = n.g.create<NormalizeOp>(DType::F32, shapeOf(x), x, n.number("eps", defaultEpsilon),
                                centred);
    if (n.has("weight"))
      x = n.g.mul(x, withMergedAxes(n, n.tensor("weight"), axes));
    if (n.has("bias"))
      x = n.g.add(x, withMergedAxes(n, n.tensor("bias"), axes));
    return n.g.reshape(x, n.resultShape);
  };
}

/// As `[batch, heads, rows, columns]`.
Value byHeads(const Node &n, llvm::StringRef name) {
  Value x = n.tensor(name);
  if (rankOf(x) > 4)
    fail("its {} is {}, and may have at most 4 axes", name, describe(x));
  Shape shape(4 - rankOf(x), 1);
  llvm::append_range(shape, shapeOf(x));
  return n.g.reshape(x, shape);
}

Attention attentionOptions(const Node &n, llvm::StringRef dropout) {
  if (n.number(dropout, 0) != 0)
    fail("it has dropout; call model.eval() before exporting");
  return {.scale = n.number(
              "scale", 1 / std::sqrt(static_cast<double>(shapeOf(byHeads(n, "query")).back()))),
          .firstPosition = n.integer("is_causal", 0) ? n.g.integer(0) : Value(),
          .mask = n.has("attn_mask") ? byHeads(n, "attn_mask") : Value(),
          .maskIsBool = n.isBool("attn_mask")};
}

Value attention(const Node &n) {
  Attention operands = attentionOptions(n, "dropout_p");
  operands.queries = byHeads(n, "query");
  operands.keys = byHeads(n, "key");
  operands.values = byHeads(n, "value");
  return n.g.reshape(buildAttention(n.g, operands), n.resultShape);
}

/// ExecuTorch's form has positions before heads, and its causal queries start at `start_pos`.
Value attentionOverCache(const Node &n) {
  auto headsFirst = [&](llvm::StringRef name) { return n.g.moveAxis(byHeads(n, name), 2, 1); };
  Attention operands = attentionOptions(n, "drpout_p");
  operands.queries = headsFirst("query");
  operands.keys = headsFirst("key");
  operands.values = headsFirst("value");
  if (operands.firstPosition)
    operands.firstPosition = n.tensorAs("start_pos", DType::I32);
  return n.g.moveAxis(buildAttention(n.g, operands), 1, 2);
}

} // namespace

void addTransformerOperators(OperatorTable &table) {
  table.add({"aten.embedding"}, [](const Node &n) { return embed(n, n.tensor("weight")); });
  table.add({"quantized_decomposed.embedding_byte"}, quantizedEmbedding(8));
  table.add({"quantized_decomposed.embedding_4bit"}, quantizedEmbedding(4));
  table.add({"quantized_decomposed.embedding_2bit"}, quantizedEmbedding(2));
  table.add({"aten.layer_norm", "aten.native_layer_norm"}, norm(/*centred=*/true, 1e-5));
  table.add({"aten.rms_norm"}, norm(/*centred=*/false, FLT_EPSILON));
  table.add({"llama.custom_sdpa"}, attentionOverCache);
  table.add({"aten.scaled_dot_product_attention"}, attention);
}

} // namespace qc::aten
