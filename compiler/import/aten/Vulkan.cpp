// The fused operators of ExecuTorch's Vulkan delegate. Their constants are padded to multiples of
// four.

#include "compiler/import/Stored.h"
#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Activations.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/compose/Quantizers.h"
#include "compiler/import/compose/Reductions.h"
#include "compiler/import/compose/TransposedConv.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::aten {
namespace {

Value input(const Node &n) { return realOf(n, "input", "input_scale", "input_zero_point"); }

Value toOutput(const Node &n, Value real) {
  return codesFrom(n, n.text("activation") == "relu" ? relu({n.g, real}) : real, "output_scale",
                   "output_zero_point");
}

Value perFilter(const Node &n, StringRef name, Value weights) {
  return n.has(name) ? n.g.slice(n.tensor(name), -1, 0, extentOf(weights, 0)) : nullptr;
}

Value byChannel(const Node &n, Value codes) {
  return Blocks::perChannel(n.g, codes, 0)
      .dequantize(perFilter(n, "weight_scales", codes), noZeroPoint());
}

Value linearBy(const Node &n, Value x, Value weights) {
  return linear(n.g, x, weights, perFilter(n, "bias", weights));
}

Value byteLinear(const Node &n, Value x) {
  return linearBy(n, x, byChannel(n, n.g.slice(n.tensor("weights"), 1, 0, extentOf(x, -1))));
}

/// The scales are `[groups, filters]`.
Value groupedLinear(const Node &n, Value x) {
  Value codes =
      n.g.slice(n.g.constant(unpackOffset(n.constant("weights"), 4, /*isHighFirst=*/false)), 1, 0,
                extentOf(x, -1));
  Value scales = n.g.moveAxis(perFilter(n, "weight_scales", codes), 0, 1);
  return linearBy(
      n, x,
      Blocks::along(n.g, codes, 1, n.integer("group_size")).dequantize(scales, noZeroPoint()));
}

Value dynamicLinear(const Node &n) {
  Value scale = n.tensor("input_scales"), zeroPoint = n.tensor("input_zp");
  Value bytes = Blocks::along(n.g, n.self())
                    .quantize(scale, zeroPoint, Codes::allOf(DType::I8), Rule::Multiplies);
  return groupedLinear(n, Blocks::along(n.g, bytes).dequantize(scale, zeroPoint));
}

/// Weights are `[filters, taps * channels]`, or `[height, width, filters]` for a depthwise conv.
auto quantizedConv(bool isTransposed) {
  return [=](const Node &n) {
    Value x = channelsLast(n.g, input(n), 2), codes = n.tensor("weights");
    Shape sizes = n.perAxis("kernel_size", 2, {});
    int64_t groups = n.integer("groups");
    checkShape({groups, sizes[0], sizes[1]});
    int64_t depth = extentOf(x, -1) / groups;
    codes = rankOf(codes) == 3 ? n.g.moveAxis(codes, 2, 0)
                               : n.g.slice(codes, 1, 0, elementCount(sizes) * depth);
    Value weights =
              byChannel(n, n.g.reshape(codes, {extentOf(codes, 0), sizes[0], sizes[1], depth})),
          bias = perFilter(n, "bias", weights);
    if (isTransposed)
      return channelsFirst(n.g,
                           toOutput(n, TransposedConv(n.g, x, weights, n.sliding(sizes),
                                                      n.perAxis("output_padding", 2, {0L}), groups)
                                           .build(x, bias)),
                           2);
    Value sums = n.g.conv(x, weights, n.sliding(sizes), groups);
    return channelsFirst(n.g, toOutput(n, bias ? n.g.add(sums, bias) : sums), 2);
  };
}

Value pixelShuffle(const Node &n) {
  Value image = depthToSpace(n.g, channelsLast(n.g, input(n), 2), n.integer("upscale_factor"),
                             /*isInnermost=*/true);
  return channelsFirst(n.g, toOutput(n, Expr(n.g, image) * n.number("output_inv_scale")), 2);
}

} // namespace

void addVulkanOperators(Table &table) {
  table.family = Family::Products;
  table.add({"et_vk.q8ta_conv2d", "et_vk.q8ta_conv2d_pw", "et_vk.q8ta_conv2d_dw"},
            quantizedConv(/*isTransposed=*/false));
  table.add({"et_vk.q8ta_conv2d_transposed"}, quantizedConv(/*isTransposed=*/true));
  table.add({"et_vk.q8ta_linear", "et_vk.q8ta_linear_gemv"},
            [](const Node &n) { return toOutput(n, byteLinear(n, input(n))); });
  table.add({"et_vk.linear_q8ta_q8csw"}, [](const Node &n) {
    Tensor scale = n.constant("input_scale"), zeroPoint = n.constant("input_zero_point");
    Value bytes = Blocks::perTensor(n.g, n.self())
                      .quantize(scale, zeroPoint, Codes::allOf(DType::I8), Rule::Multiplies);
    return byteLinear(n, Blocks::perTensor(n.g, bytes).dequantize(scale, zeroPoint));
  });
  table.add({"et_vk.linear_q8csw", "aten._weight_int8pack_mm"}, [](const Node &n) {
    return n.has("mat2") ? linear(n.g, n.self(),
                                  Blocks::perChannel(n.g, n.tensor("mat2"), 0)
                                      .dequantize(n.tensor("scales"), noZeroPoint()))
                         : byteLinear(n, n.self());
  });
  table.add({"et_vk.linear_qcs4w"}, [](const Node &n) {
    return linearBy(
        n, n.self(),
        byChannel(n, n.g.constant(unpackOffset(n.constant("weights"), 4, /*isHighFirst=*/true))));
  });
  table.add({"et_vk.linear_q4gsw"}, [](const Node &n) { return groupedLinear(n, n.self()); });
  table.add({"et_vk.linear_dq8ca_q4gsw"}, dynamicLinear);

  table.family = Family::Windows;
  table.add({"et_vk.q8ta_pixel_shuffle"}, pixelShuffle);
  table.family = Family::Arithmetic;
  table.add({"et_vk.q8ta_add"}, [](const Node &n) {
    Expr lhs(n.g, realOf(n, "input_a", "input_a_scale", "input_a_zero_point"));
    return toOutput(n, lhs + lhs.with(realOf(n, "input_b", "input_b_scale", "input_b_zero_point")) *
                                 n.number("alpha", 1));
  });
  table.family = Family::Activations;
  table.add({"et_vk.q8ta_relu"}, [](const Node &n) { return toOutput(n, relu({n.g, input(n)})); });
  table.add({"et_vk.swiglu"},
            [](const Node &n) -> Value { return silu(n.operand("gate")) * n.operand("up"); });
  table.family = Family::Reductions;
  table.add({"et_vk.rms_norm"}, [](const Node &n) {
    return layerNorm(n.g, n.self(), 1, n.number("eps"), /*centred=*/false, n.tensor("weight"), {});
  });
}

} // namespace qc::aten
