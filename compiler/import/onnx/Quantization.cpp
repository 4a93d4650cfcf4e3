// Quantizers, and the operators that are a float one between them.

#include "compiler/import/Stored.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/onnx/Operators.h"

#include <llvm/Support/SaveAndRestore.h>

using llvm::StringRef;
using mlir::Value;

namespace qc::onnx {
namespace {

Codes codesOf(Type type) {
  int bits = type == Type::Int4 || type == Type::Uint4   ? 4
             : type == Type::Int2 || type == Type::Uint2 ? 2
                                                         : 0;
  Codes all = Codes::allOf(storedType(type));
  if (type == Type::Bool || all.type == DType::I32)
    fail("it can quantize to at most 16 bits");
  return bits ? Codes{all.type, all.min >> (8 - bits), all.max >> (8 - bits)} : all;
}

Blocks::Parameter parameter(const Node &n, size_t i) {
  return n.has(i) ? Blocks::Parameter(n.value(i)) : noZeroPoint();
}

Blocks tensorOrAxis(const Node &n, Value x, size_t scale, int64_t axis) {
  bool isSingle =
      sizeOf(n.value(scale)) == 1 && (!n.has(scale + 1) || sizeOf(n.value(scale + 1)) == 1);
  return isSingle ? Blocks::perTensor(n.g, x) : Blocks::perChannel(n.g, x, axis);
}

/// With the blocks along the last axis, where passes look for them, and the last one filled up.
Value inBlocks(
    GraphBuilder &g, Values operands, int64_t axis, int64_t size,
    llvm::function_ref<Value(const Blocks &, Value scale, const Blocks::Parameter &zeroPoint)>
        convert) {
  checkShape(size);
  for (Value &operand : operands)
    operand =
        operand && rankOf(operand) == rankOf(operands[0]) ? g.moveAxis(operand, axis, -1) : operand;
  int64_t extent = extentOf(operands[0], -1);
  Shape amounts(2 * rankOf(operands[0]), 0);
  amounts.back() = extent < size ? 0 : llvm::mod(-extent, size);
  Value result = convert(Blocks::along(g, g.pad(operands[0], amounts, 0), -1, size), operands[1],
                         operands[2] ? Blocks::Parameter(operands[2]) : noZeroPoint());
  return g.moveAxis(g.slice(result, -1, 0, extent), -1, axis);
}

Value dequantizedInBlocks(GraphBuilder &g, const Values &operands, int64_t axis, int64_t size) {
  return inBlocks(g, operands, axis, size,
                  [](const Blocks &blocks, Value scale, const Blocks::Parameter &zeroPoint) {
                    return blocks.dequantize(scale, zeroPoint);
                  });
}

Item quantize(const Node &n) {
  auto stated = static_cast<Type>(std::clamp<int64_t>(n.integer("output_dtype", 0), 0, UINT8_MAX));
  Type type = n.has(2) ? n.item(2).type : stated == Type::Undefined ? Type::Uint8 : stated;
  auto convert = [&](const Blocks &blocks, Value scale, const Blocks::Parameter &zeroPoint) {
    return blocks.quantize(scale, zeroPoint, codesOf(type), Rule::Divides);
  };
  Value x = n.operand().real();
  if (int64_t size = n.integer("block_size", 0))
    return {inBlocks(n.g, {x, n.value(1), n.optional(2)}, n.integer("axis", 1), size, convert),
            type};
  return {convert(tensorOrAxis(n, x, 1, n.integer("axis", 1)), n.value(1), parameter(n, 2)), type};
}

Item dequantize(const Node &n) {
  int64_t size = n.integer("block_size", 0), axis = n.integer("axis", 1);
  return {size ? dequantizedInBlocks(n.g, {n.value(0), n.value(1), n.optional(2)}, axis, size)
               : n.dequantized(0, axis),
          n.item(1).type};
}

/// The codes, the scale and the zero point.
Values chooseAndQuantize(GraphBuilder &g, Value x) {
  Blocks whole = Blocks::perTensor(g, x);
  Codes codes = Codes::allOf(DType::U8);
  Expr low = whole.extreme(graph::Reduction::Min),
       range = whole.extreme(graph::Reduction::Max) - low;
  Expr scale = range.equals(0).choose(1, range / codes.steps());
  Value zeroPoint = g.rounded(-(low / scale), codes.type, codes.min, codes.max);
  return {whole.quantize(scale, zeroPoint, codes, Rule::Divides), g.reshape(scale, {}),
          g.reshape(zeroPoint, {})};
}

/// The first `operands` each have a scale and a zero point, and the result's follow.
auto between(StringRef inner, size_t operands, int64_t weightAxis = 0) {
  return [=](const Node &n) {
    Items reals;
    for (size_t i = 0; i < operands; ++i)
      reals.emplace_back(n.dequantized(3 * i, i == 0 ? -2 : weightAxis), Type::Float);
    bool isChannelsLast = n.integer("channels_last", 0);
    if (isChannelsLast)
      reals[0].value = n.g.moveAxis(reals[0].value, -1, 1);
    Value result = n.call(inner, reals)[0].value;
    return n.quantized(isChannelsLast ? n.g.moveAxis(result, 1, -1) : result, 3 * operands,
                       n.item().type);
  };
}

/// An int32 bias is on the product of the scales.
Value realBias(const Node &n, size_t i) {
  if (!n.has(i))
    return nullptr;
  Value scales = n.g.mul(n.g.reshape(n.value(1), {}), n.g.reshape(n.value(4), sizeOf(n.value(4))));
  return n.g.mul(n.g.toFloat(n.value(i)), scales);
}

Item quantizedConv(const Node &n) {
  Value x = n.dequantized(0), weights = n.dequantized(3);
  return n.quantized(n.call("Conv", {x, weights, realBias(n, 8)})[0].value, 6, n.item().type);
}

Item quantizedGemm(const Node &n) {
  Value lhs = n.dequantized(0), rhs = n.dequantized(3, n.integer("transB", 0) ? 0 : 1),
        bias = realBias(n, 6);
  Value sums =
      n.call("Gemm", {lhs, rhs, bias ? Expr(n.g, bias) * n.real("alpha", 1) : bias})[0].value;
  return n.has(7) ? n.quantized(sums, 7, n.item().type) : Item(sums, Type::Float);
}

/// The result's parameters come first.
Item quantizedConcat(const Node &n) {
  Items parts;
  for (size_t i = 2; i < n.count(); i += 3)
    parts.emplace_back(n.dequantized(i), Type::Float);
  return n.quantized(n.call("Concat", parts)[0].value, 0, n.item(2).type);
}

Item quantizedSoftmax(const Node &n) {
  llvm::SaveAndRestore asStated(n.program.opset, n.integer("opset", 13));
  return n.quantized(n.call("Softmax", {n.dequantized(0)})[0].value, 3, n.item().type);
}

/// The exact sums, and the same as floats, which is how a dynamically quantized model goes on.
auto integerProduct(StringRef inner, int64_t weightAxis) {
  return [=](const Node &n) {
    Items reals, words;
    for (size_t i : {0, 1}) {
      Value x = n.value(i),
            zeroPoint = n.has(i + 2) ? n.value(i + 2) : n.g.constant(Tensor(dtypeOf(x), {}));
      int64_t axis = i == 0 ? -2 : weightAxis;
      if (!isByte(x))
        fail("its operands must have 8 bits");
      Blocks blocks =
          sizeOf(zeroPoint) == 1 ? Blocks::perTensor(n.g, x) : Blocks::perChannel(n.g, x, axis);
      reals.emplace_back(blocks.dequantize(Tensor::scalar(DType::F64, 1), zeroPoint), Type::Float);
      words.emplace_back(Expr(n.g, x) - Expr(n.g, alongAxis(n.g, zeroPoint, x, axis)), Type::Int32);
    }
    Item sums(n.call(inner, words)[0].value, Type::Int32);
    sums.asFloat = n.call(inner, reals)[0].value;
    return sums;
  };
}

Value byConstantBytes(const Node &n, Value x, size_t weights, size_t scale, size_t zeroPoint,
                      size_t bias) {
  Value codes = n.value(weights);
  Blocks blocks = sizeOf(n.value(scale)) == 1 ? Blocks::perTensor(n.g, codes)
                                              : Blocks::perChannel(n.g, codes, -1);
  Value sums = matmul(n.g, x, blocks.dequantize(n.value(scale), parameter(n, zeroPoint)));
  return n.has(bias) ? n.g.add(sums, n.value(bias)) : sums;
}

/// Rows of fields, lowest first, where each row starts at a byte.
Value unpackRows(const Node &n, size_t i, int64_t rows, int64_t count, int64_t bits) {
  Tensor stored = n.constant(i, "weights");
  checkShape({rows, count});
  if ((bits != 2 && bits != 4 && bits != 8) || stored.type() != DType::U8)
    fail("it may have 2, 4 or 8 bits, in bytes");
  return n.g.slice(n.g.constant(unpackBits(stored.bytes(), {rows, stored.size() / rows * 8 / bits},
                                           static_cast<int>(bits), /*isSigned=*/false)),
                   1, 0, count);
}

Value lowBitMatmul(const Node &n) {
  int64_t filters = n.integer("N"), bits = n.integer("bits", 4), size = n.integer("block_size"),
          terms = n.integer("K");
  checkShape({filters, terms});
  checkShape(size);
  if (n.has(4) || n.integer("weight_prepacked", 0))
    fail("its weights may not be reordered by g_idx, or prepacked");
  int64_t blocks = llvm::divideCeilSigned(terms, size);
  Value codes = unpackRows(n, 1, filters, blocks * size, bits),
        scales = n.g.reshape(n.value(2), {filters, blocks}), x = n.value();
  Value zeroPoints = !n.has(3)             ? n.g.integer(1 << (bits - 1))
                     : isFloat(n.value(3)) ? n.value(3)
                                           : unpackRows(n, 3, filters, blocks, bits);
  Value weights =
      n.g.slice(dequantizedInBlocks(n.g, {codes, scales, zeroPoints}, 1, size), 1, 0, terms);
  // At this level, the model allows its input to be rounded to bytes.
  constexpr int64_t byteLevel = 4;
  return linear(n.g,
                n.integer("accuracy_level", 0) == byteLevel
                    ? throughBytes(n.g, x, 1, /*isSymmetric=*/false)
                    : x,
                weights, n.optional(5));
}

Value gatherBlocks(const Node &n) {
  Value codes = n.value(), zeroPoints = n.optional(3);
  int64_t bits = n.integer("bits", 4), axis = n.integer("gather_axis", 0);
  if (n.item().type == Type::Uint8) {
    int64_t rows = sizeOf(codes) / extentOf(codes, -1),
            width = extentOf(codes, -1) * 8 / std::max<int64_t>(bits, 1);
    codes = n.g.reshape(unpackRows(n, 0, rows, width, bits), withLastExtent(codes, width));
    zeroPoints =
        zeroPoints ? n.g.reshape(unpackRows(n, 3, rows, extentOf(n.value(2), -1), bits), n.shape(2))
                   : n.g.integer(1 << (bits - 1));
  }
  Value table = dequantizedInBlocks(n.g, {codes, n.value(2), zeroPoints},
                                    n.integer("quantize_axis", 1), n.integer("block_size", 128));
  return gather(n.g, table, axis, wrappedIndices(n.g, table, axis, n.value(1)));
}

} // namespace

Value Node::dequantized(size_t i, int64_t axis) const {
  return tensorOrAxis(*this, value(i), i + 1, axis)
      .dequantize(value(i + 1), parameter(*this, i + 2));
}

Item Node::quantized(Value x, size_t scale, Type otherwise) const {
  Type type = has(scale + 1) ? item(scale + 1).type : otherwise;
  return {Blocks::perTensor(g, x).quantize(value(scale), parameter(*this, scale + 1), codesOf(type),
                                           Rule::Divides),
          type};
}

Value quantizedAtRunTime(GraphBuilder &g, Value x) {
  Values chosen = chooseAndQuantize(g, x);
  return Blocks::perTensor(g, chosen[0]).dequantize(chosen[1], chosen[2]);
}

void addQuantizationOperators(Table &table) {
  table.family = Family::Quantization;
  table.add({"QuantizeLinear"}, quantize);
  table.add({"DequantizeLinear"}, dequantize);
  table.add({"DynamicQuantizeLinear"}, [](const Node &n) {
    return Items(llvm::ArrayRef<Value>(chooseAndQuantize(n.g, n.value())));
  });

  table.family = Family::Products;
  table.add({"QLinearConv", "com.microsoft.QLinearConv"}, quantizedConv);
  table.add({"QLinearMatMul"}, between("MatMul", 2, -1));
  table.add({"com.microsoft.QGemm"}, quantizedGemm);
  table.add({"ConvInteger"}, integerProduct("Conv", 0));
  table.add({"MatMulInteger"}, integerProduct("MatMul", -1));
  table.add({"com.microsoft.MatMulNBits"}, lowBitMatmul);
  table.add({"com.microsoft.DynamicQuantizeMatMul"}, [](const Node &n) {
    return byConstantBytes(n, quantizedAtRunTime(n.g, n.value()), 1, 2, 3, 4);
  });
  table.add({"com.microsoft.MatMulIntegerToFloat"}, [](const Node &n) {
    return byConstantBytes(
        n, Blocks::perTensor(n.g, n.value()).dequantize(n.value(2), parameter(n, 4)), 1, 3, 5, 6);
  });
  table.family = Family::Windows;
  table.add({"com.microsoft.QLinearAveragePool"}, between("AveragePool", 1));
  table.add({"com.microsoft.QLinearGlobalAveragePool"}, between("GlobalAveragePool", 1));
  table.family = Family::Arithmetic;
  table.add({"com.microsoft.QLinearAdd"}, between("Add", 2));
  table.add({"com.microsoft.QLinearMul"}, between("Mul", 2));
  table.family = Family::Activations;
  table.add({"com.microsoft.QLinearSigmoid"}, between("Sigmoid", 1));
  table.add({"com.microsoft.QLinearLeakyRelu"}, between("LeakyRelu", 1));
  table.add({"com.microsoft.QLinearSoftmax"}, quantizedSoftmax);
  table.family = Family::Logic;
  table.add({"com.microsoft.QLinearWhere"}, [](const Node &n) {
    Expr yes(n.g, n.dequantized(1));
    return n.quantized(where(n.operand(0), yes, {n.g, n.dequantized(4)}), 7, n.item(1).type);
  });
  table.family = Family::Reductions;
  table.add({"com.microsoft.QLinearReduceMean"}, between("ReduceMean", 1));
  table.family = Family::Shapes;
  table.add({"com.microsoft.QLinearConcat"}, quantizedConcat);
  table.family = Family::Indexing;
  table.add({"com.microsoft.GatherBlockQuantized"}, gatherBlocks);
}

} // namespace qc::onnx
