// Cadence's operators, as float arithmetic between quantizers. Its Python references negate the
// multiplier; its C++ kernels, and these, do not.

#include "compiler/import/Stored.h"
#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Attention.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Quantizers.h"
#include "compiler/import/compose/Recurrent.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/compose/TransposedConv.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::aten {
namespace {

constexpr llvm::StringLiteral unscaled = "";

Tensor multipliers(const Node &n) { return factorsOf(n, "out_multiplier", "out_shift"); }
Value toOutput(const Node &n, Value real) {
  return codesFrom(n, real, "out_scale", "out_zero_point");
}

/// Weights with filters first, and their bias, on the scale of the sums.
std::pair<Value, Value> scaledWeights(const Node &n, Value codes, const Tensor &scales) {
  Value weights =
      Blocks::perChannel(n.g, codes, 0)
          .dequantize(scales,
                      n.has("weight_zero_point") ? n.constant("weight_zero_point") : noZeroPoint());
  return {weights,
          n.has("bias")
              ? Blocks::perChannel(n.g, n.tensor("bias"), 0).dequantize(scales, noZeroPoint())
              : nullptr};
}

Value linearBy(const Node &n, Value codes) {
  auto [weights, bias] = scaledWeights(n, codes, multipliers(n));
  return toOutput(n, linear(n.g, realOf(n, "src", unscaled, "src_zero_point"), weights, bias));
}

/// A row holds the low nibbles of its two halves, and with 6 bits then the rest for its four
/// quarters.
Value packedWeights(const Node &n) {
  int64_t bits = n.integer("weight_bits"), width = n.integer("in_dim");
  Tensor stored = n.constant("weight");
  if (bits == 8)
    return n.tensor("weight");
  checkShape(width);
  if ((bits != 4 && bits != 6) || stored.rank() != 2 || width % (bits - 2) != 0 ||
      stored.shape().back() * 8 != width * bits)
    fail("its weights are not rows of {} numbers of 4 or 6 bits", width);
  return n.g.constant(Tensor::generate(DType::I8, {stored.shape().front(), width}, [&](int64_t i) {
    int64_t column = i % width;
    auto field = [&](int64_t start, int64_t size) {
      int64_t bytes = width * size / 8;
      return static_cast<int64_t>(
                 stored[i / width * stored.shape().back() + start + column % bytes]) >>
                 column / bytes * size &
             ((1 << size) - 1);
    };
    return static_cast<double>(field(0, 4) + (bits == 6 ? field(width / 2, 2) << 4 : 0) -
                               (1 << (bits - 1)));
  }));
}

Value product(const Node &n) {
  Value lhs = realOf(n, "X", unscaled, "X_zero_point"),
        rhs = realOf(n, "Y", unscaled, "Y_zero_point");
  Value sums = matmul(n.g, lhs, n.integer("transposed", 0) ? n.g.moveAxis(rhs, -1, -2) : rhs);
  return toOutput(n, Expr(n.g, sums) * multipliers(n)[0]);
}

/// Runs `layer` with channels last, whichever way the operator has them.
Value onImage(const Node &n, Value x, bool isChannelsLast, llvm::function_ref<Value(Value)> layer) {
  int64_t axes = rankOf(x) - 2;
  return isChannelsLast ? layer(x) : channelsFirst(n.g, layer(channelsLast(n.g, x, axes)), axes);
}

auto quantizedConv(bool isChannelsLast) {
  return [=](const Node &n) {
    Value codes = n.tensor("weight");
    // Depthwise weights may lack an axis, and then have their filters last.
    if (rankOf(codes) < rankOf(n.self()))
      codes = n.g.moveAxis(n.g.reshape(codes, withUnitAxes(shapeOf(codes), -1)), -2, 0);
    else if (!isChannelsLast)
      codes = n.g.moveAxis(codes, 1, -1);
    return onImage(
        n, realOf(n, "input", unscaled, "input_zero_point"), isChannelsLast, [&](Value x) {
          auto [weights, bias] = scaledWeights(n, codes, n.constant("bias_scale"));
          resolveAxis(2, rankOf(weights));
          Value sums = conv(n.g, x, weights, n.sliding(shapeOf(weights).drop_front().drop_back()),
                            n.integer("groups"));
          return toOutput(n, bias ? n.g.add(sums, bias) : sums);
        });
  };
}

/// Its weights have their filters first, and their taps reversed.
auto transposedConv(bool isQuantized) {
  return [=](const Node &n) {
    bool isChannelsLast = n.integer("channel_last", 0);
    Value weights = isChannelsLast ? n.tensor("weight") : n.g.moveAxis(n.tensor("weight"), 1, -1),
          bias = n.optional("bias");
    int64_t axes = resolveAxis(2, rankOf(weights)) + rankOf(weights) - 4;
    weights = flip(n.g, weights, llvm::ArrayRef<int64_t>({1, 2}).take_front(axes));
    if (isQuantized)
      std::tie(weights, bias) = scaledWeights(n, weights, n.constant("bias_scale"));
    return onImage(n, isQuantized ? realOf(n, "input", unscaled, "input_zero_point") : n.self(),
                   isChannelsLast, [&](Value x) {
                     Value sums = TransposedConv(
                                      n.g, x, weights, n.sliding(shapeOf(weights).slice(1, axes)),
                                      n.perAxis("output_padding", axes, {0L}), n.integer("groups"))
                                      .build(x, bias);
                     return isQuantized ? toOutput(n, sums) : sums;
                   });
  };
}

Value averagePool(const Node &n) {
  bool isQuantized = !isFloat(n.self());
  Value x = !isQuantized             ? n.self()
            : n.has("in_zero_point") ? realOf(n, "input", unscaled, "in_zero_point")
                                     : n.g.toFloat(n.self());
  return onImage(n, x, n.integer("channel_last", 0), [&](Value image) {
    Expr average(n.g, averageOf(n, image, 2));
    Codes codes = Codes::allOf(isQuantized ? n.resultType() : DType::I8);
    return isQuantized ? n.g.rounded(average + n.number("in_zero_point", 0), codes.type, codes.min,
                                     codes.max)
                       : Value(average);
  });
}

/// A row for each window, with the channels before the taps unless it is transposed and they are
/// last.
auto windowsAsRows(bool isTransposed) {
  return [=](const Node &n) {
    bool isChannelsLast = n.integer("channel_last", 0);
    Value x = isChannelsLast ? n.self() : n.g.moveAxis(n.self(), 1, -1);
    x = rankOf(x) == 3 ? n.g.reshape(x, withUnitAxes(shapeOf(x), 1)) : x;
    if (rankOf(x) != 4)
      fail("{} is no image", describe(n.self()));
    Shape sizes = n.perAxis("kernel_size", 2, {}), extra = n.perAxis("output_padding", 2, {0L});
    Sliding sliding = n.sliding(sizes);
    checkShape(sliding.strides);
    Values indices;
    for (int64_t i : {0, 1}) {
      int64_t input = extentOf(x, 1 + i), stride = sliding.strides[i],
              dilation = sliding.dilations[i], before = sliding.padding[2 * i],
              reach = (sizes[i] - 1) * dilation;
      Shape shape(4, 1);
      shape[i] = isTransposed ? (input - 1) * stride - 2 * before + reach + extra[i] + 1
                              : (input + 2 * before - reach - 1) / stride + 1;
      shape[2 + i] = sizes[i];
      checkShape(shape);
      indices.push_back(n.g.constant(Tensor::generate(DType::I32, shape, [&](int64_t at) {
        int64_t output = at / sizes[i], tap = at % sizes[i] * dilation,
                spread = output + tap + before - reach,
                source = !isTransposed     ? output * stride + tap - before
                         : spread % stride ? -1
                                           : spread / stride;
        return static_cast<double>(0 <= source && source < input ? source : input);
      })));
    }
    Value rows =
        gather(n.g, n.g.pad(x, {0, 0, 0, 1, 0, 1, 0, 0}, n.number("in_zero_point", 0)), 1, indices);
    rows = isTransposed && isChannelsLast ? rows : n.g.moveAxis(rows, -1, 3);
    return n.g.reshape(rows, {extentOf(x, 0), extentOf(rows, 1) * extentOf(rows, 2),
                              extentOf(x, 3) * sizes[0] * sizes[1]});
  };
}

auto arithmetic(graph::BinaryKind kind) {
  return [=](const Node &n) {
    Value lhs = realOf(n, "X", "X_scale", "X_zero_point");
    return toOutput(n, n.g.binary(kind, lhs,
                                  n.has("Y_scale") ? realOf(n, "Y", "Y_scale", "Y_zero_point")
                                                   : n.tensor("Y")));
  };
}

Value quantizedLayerNorm(const Node &n) {
  Value real = layerNorm(n.g, realOf(n, "X", "X_scale", "X_zero_point"),
                         n.integers("normalized_shape").size(), n.number("eps"),
                         /*centred=*/true, n.optional("weight"), n.optional("bias"));
  return codesFrom(n, real, "output_scale", "output_zero_point");
}

Value quantizedSoftmax(const Node &n) {
  Expr x(n.g, realOf(n, "input", "in_scale", "in_zero_point"));
  if (n.integer("mask_type", 0) > 1)
    fail("its mask may only be causal");
  if (n.integer("mask_type", 0) == 1) {
    Value rows = n.g.add(
        positions(n.g, extentOf(x, -2), 0, 2),
        n.g.reshape(n.g.slice(n.g.reshape(n.tensor("pos"), sizeOf(n.tensor("pos"))), 0, 0, 1), {}));
    x = (x.with(positions(n.g, extentOf(x, -1), 1, 2)) <= x.with(rows)).choose(x, -infinity);
  }
  return toOutput(n, n.g.softmax(x, n.integer("dim"), /*log=*/false));
}

Value rotated(const Node &n, Value x, bool isInterleaved) {
  auto rowsOf = [&](StringRef name) {
    Value table = n.tensor(name);
    return n.has("pos") ? gather(n.g, table, 0, checkedIndices(n.g, table, 0, n.tensor("pos")))
                        : table;
  };
  Value cosines = rowsOf("cos_tensor"),
        heads = n.g.reshape(
            x, completed({extentOf(x, 0), extentOf(x, 1), extentOf(x, 2), -1}, sizeOf(x)));
  return n.g.reshape(rotate(n.g, heads, cosines, rowsOf("sin_tensor"), isInterleaved), shapeOf(x));
}

Value scaled(const Node &n, Value codes, StringRef scale) {
  return n.g.dequantize(codes, n.constant(scale), noZeroPoint());
}

Value mixedConv(const Node &n) {
  Value weights = scaled(n, n.g.moveAxis(n.tensor("weight"), 0, 1), "w_scale");
  Value sums = conv(n.g, n.self(), weights, {{1}, {1}, {0, 0}}, 1);
  return n.g.moveAxis(n.g.add(sums, scaled(n, n.tensor("bias"), "b_scale")), 1, 2);
}

Value mixedTransposedConv(const Node &n) {
  TransposedConv conv(n.g, n.self(), scaled(n, n.tensor("weight"), "w_scale"),
                      {{1, n.integer("stride_w")}, {1, 1}, {0, 0, 0, 0}}, {0, 0}, 1);
  return conv.build(n.self(), scaled(n, n.tensor("bias"), "b_scale"));
}

Value mixedGru(const Node &n) {
  auto projected = [&](Value x, const std::string &side, StringRef scale) {
    Value weights = scaled(n, n.tensor("weights_" + side), scale);
    return linear(n.g, x, weights, scaled(n, n.tensor("bias_" + side), "b_scale"));
  };
  Value inputs = n.tensor("inputs"),
        before = n.g.reshape(n.tensor("hidden"), sizeOf(n.tensor("hidden")));
  Step step =
      gruStep(n.g, [&](Value hidden) { return projected(hidden, "hidden", "w_h_scale"); }, "rzn");
  Value after = n.g.reshape(step(projected(inputs, "inputs", "w_i_scale"), {before}).hidden,
                            {extentOf(inputs, 0), 1, sizeOf(before)});
  return n.g.expand(after, {2, 1, rankOf(inputs) == 3 ? 1 : extentOf(inputs, 1), 1});
}

/// Eight to a byte, lowest first.
Value packed(const Node &n, Expr isHidden) {
  Shape shape(shapeOf(isHidden));
  resolveAxis(-1, rankOf(isHidden));
  shape.back() /= 8;
  Value bits = n.g.reshape(isHidden, {elementCount(shape), 8});
  Value values =
      n.g.constant(Tensor::generate(DType::F32, {1, 8}, [](int64_t bit) { return 1 << bit; }));
  return n.g.reshape(n.g.rounded(n.g.conv(bits, values), DType::U8, 0, UINT8_MAX), shape);
}

auto positionMask(StringRef length, bool isRing) {
  return [=](const Node &n) {
    Expr query(n.g, n.g.reshape(n.tensor("positions"), {sizeOf(n.tensor("positions")), 1})),
        keys(n.g, positions(n.g, n.integer(length), 1, 2));
    if (!isRing)
      return packed(n, (keys > query).truth());
    Expr age = floorRemainder(query - keys, query.like(n.number(length)));
    return packed(n, (age >= n.number("sliding_window")).choose(1, (age > query).truth()));
  };
}

} // namespace

Tensor factorsOf(const Node &n, StringRef multiplier, StringRef shift) {
  Tensor values = n.constant(multiplier), shifts = n.constant(shift);
  if (values.size() != shifts.size())
    fail("it has {} multipliers and {} shifts", values.size(), shifts.size());
  return Tensor::generate(DType::F64, {values.size()},
                          [&](int64_t i) { return values[i] * std::exp2(shifts[i] - 31); });
}

void addCadenceOperators(Table &table) {
  table.family = Family::Products;
  table.add({"cadence.quantized_linear", "cadence.quantized_fully_connected"},
            [](const Node &n) { return linearBy(n, n.tensor("weight")); });
  table.add({"cadence.quantized_fully_connected_packed"},
            [](const Node &n) { return linearBy(n, packedWeights(n)); });
  table.add({"cadence.quantized_matmul"}, product);
  table.add({"cadence.quantized_conv1d_ncl", "cadence.quantized_depthwise_conv1d_ncl",
             "cadence.quantized_conv2d_nchw"},
            quantizedConv(/*isChannelsLast=*/false));
  table.add({"cadence.quantized_conv1d_nlc", "cadence.quantized_depthwise_conv1d_nlc",
             "cadence.quantized_conv2d_nhwc", "cadence.quantized_conv2d_depthwise_nhwc"},
            quantizedConv(/*isChannelsLast=*/true));
  table.add({"cadence.transposed_convolution"}, transposedConv(/*isQuantized=*/false));
  table.add({"cadence.quantized_transposed_conv"}, transposedConv(/*isQuantized=*/true));
  table.add({"cadence.quantized_w8a32_conv"}, mixedConv);
  table.add({"cadence.quantized_w8a32_transpose_conv2d"}, mixedTransposedConv);
  table.add({"cadence.quantized_w8a32_linear"}, [](const Node &n) {
    Value weights = scaled(n, n.g.moveAxis(n.tensor("weight"), 0, 1), "w_scale");
    return linear(n.g, n.self(), weights, scaled(n, n.tensor("bias"), "b_scale"));
  });

  table.family = Family::Windows;
  table.add({"cadence.avg_pool2d"}, averagePool);
  table.add({"cadence.im2row"}, windowsAsRows(/*isTransposed=*/false));
  table.add({"cadence.transposed_im2row"}, windowsAsRows(/*isTransposed=*/true));

  table.family = Family::Quantization;
  table.add({"cadence.requantize"}, [](const Node &n) {
    return toOutput(n, realOf(n, "input", "in_scale", "in_zero_point"));
  });
  table.add({"cadence.dequantize"},
            [](const Node &n) { return realOf(n, "X", "X_scale", "X_zero_point"); });
  table.family = Family::Arithmetic;
  table.add({"cadence.quantized_add", "cadence.quantized_add_Scalar"},
            arithmetic(graph::BinaryKind::Add));
  table.add({"cadence.quantized_mul", "cadence.quantized_mul_Scalar"},
            arithmetic(graph::BinaryKind::Mul));
  table.family = Family::Activations;
  table.add({"cadence.quantized_relu"}, [](const Node &n) {
    return toOutput(n, relu({n.g, realOf(n, "X", unscaled, "X_zero_point")}) * multipliers(n)[0]);
  });
  table.add({"cadence.quantized_softmax"}, quantizedSoftmax);
  table.family = Family::Reductions;
  table.add({"cadence.quantized_layer_norm"}, quantizedLayerNorm);

  table.family = Family::Sequences;
  table.add({"cadence.quantized_w8a32_gru"}, mixedGru);
  table.add({"cadence.rope"},
            [](const Node &n) { return rotated(n, n.self(), /*isInterleaved=*/true); });
  table.add({"cadence.rope_rotate_stacked_halves"},
            [](const Node &n) { return rotated(n, n.self(), /*isInterleaved=*/false); });
  table.add({"cadence.quantized_rope_rotate_stacked_halves"}, [](const Node &n) {
    return toOutput(
        n, rotated(n, realOf(n, "input", "in_scale", "in_zero_point"), /*isInterleaved=*/false));
  });
  table.add({"cadence.sdpa_bitwise_mask_gen"}, [](const Node &n) {
    Expr mask(n.g, n.tensor("mask"));
    return packed(n, n.isBool("mask") ? bitNot(mask) : (mask < n.number("threshold")).truth());
  });
  table.add(
      {"cadence.sdpa_bitwise_causal_mask_gen", "cadence.sdpa_bitwise_causal_mask_gen_bounded"},
      positionMask("key_length", /*isRing=*/false));
  table.add({"cadence.sdpa_bitwise_ring_mask_gen"}, positionMask("cache_length", /*isRing=*/true));

  table.family = Family::Other;
  table.add({"cadence.idma_copy", "cadence.idma_load", "cadence.idma_store", "cadence.idma_wait"},
            [](const Node &n) { return n.tensor("src"); });
}

} // namespace qc::aten
