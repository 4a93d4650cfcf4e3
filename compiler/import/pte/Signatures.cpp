// A .pte passes arguments by position. These are their names, as far as any operator reads them.

#include "compiler/import/pte/Calls.h"

#include <llvm/ADT/StringExtras.h>

using llvm::StringRef;

namespace qc::pte {
namespace {

#define QC_QUANTIZED_CONV                                                                          \
  "input weight bias stride padding dilation groups input_zero_point weight_zero_point "           \
  "bias_scale out_scale out_zero_point"
#define QC_CMSIS_RESCALE                                                                           \
  " input_offset output_offset requantize_multipliers requantize_shifts activation_min "           \
  "activation_max"
#define QC_VULKAN_BYTES "input input_scale input_zero_point weights weight_sums weight_scales"
#define QC_ATTENTION_OPTIONS " attn_mask drpout_p is_causal scale"

/// The operators, each perhaps with an overload after a colon, and their arguments. `_` is skipped.
constexpr std::pair<const char *, const char *> signatures[] = {
    {"aten.add aten.sub aten.rsub", "self other alpha"},
    {"aten.div", "self other rounding_mode"},
    {"aten.pow", "self exponent"},
    {"aten.lerp", "self end weight"},
    {"aten.round", "self decimals"},
    {"aten.clamp", "self min max"},
    {"aten.hardtanh", "self min_val max_val"},
    {"aten.elu", "self alpha scale input_scale"},
    {"aten.gelu", "self approximate"},
    {"aten.leaky_relu", "self negative_slope"},
    {"aten.softplus", "self beta threshold"},
    {"aten.prelu", "self weight"},
    {"aten.native_dropout", "input p train"},
    {"aten.where cadence.where_Scalar", "condition self other"},
    {"aten.masked_fill", "self mask value"},
    {"aten.masked_scatter", "self mask source"},
    {"aten.tril aten.triu", "self diagonal"},
    {"aten.zeros aten.ones aten.empty aten.empty_strided dim_order_ops._empty_dim_order", "size"},
    {"aten.full", "size fill_value"},
    {"aten.full_like", "self fill_value"},
    {"aten.fill", "self value"},
    {"aten.scalar_tensor", "s"},
    {"aten.copy", "self src"},
    {"aten.arange", "start end step"},
    {"aten.arange:out aten.arange:default", "end"},

    {"aten.convolution et_vk.conv_with_clamp",
     "input weight bias stride padding dilation transposed output_padding groups output_min "
     "output_max"},
    {"cadence.conv1d cadence.conv2d cadence.conv3d",
     "input weight bias stride padding dilation groups"},
    {"aten.linear cadence.fully_connected", "input weight bias"},
    {"aten.mm aten.bmm aten._int_mm aten._weight_int8pack_mm", "self mat2 scales"},
    {"aten.addmm", "self mat1 mat2 beta alpha"},
    {"aten.max_pool2d aten.max_pool2d_with_indices aten.max_pool3d_with_indices "
     "cadence.quantized_max_pool2d_nchw cadence.quantized_max_pool2d_nhwc "
     "cortex_m.quantized_max_pool2d cortex_m.quantized_max_pool2d_nhwc",
     "self kernel_size stride padding dilation ceil_mode _ _ activation_min activation_max"},
    {"aten.avg_pool1d aten.avg_pool2d aten.avg_pool3d cadence.avg_pool2d",
     "input kernel_size stride padding ceil_mode count_include_pad divisor_override in_zero_point "
     "channel_last"},
    {"aten.adaptive_avg_pool1d aten._adaptive_avg_pool2d aten._adaptive_avg_pool3d "
     "aten.adaptive_max_pool2d aten.adaptive_max_pool3d",
     "self output_size"},
    {"aten.upsample_nearest2d aten._upsample_nearest_exact2d", "input output_size scale_factors"},
    {"aten.upsample_bilinear2d aten.upsample_bicubic2d",
     "input output_size align_corners scale_factors"},
    {"aten.upsample_nearest2d:out", "input output_size scales_h scales_w"},
    {"aten.upsample_bilinear2d:out", "input output_size align_corners scales_h scales_w"},
    {"aten.grid_sampler_2d", "input grid interpolation_mode padding_mode align_corners"},
    {"aten.pixel_shuffle", "self upscale_factor"},
    {"aten.pixel_unshuffle", "self downscale_factor"},

    {"aten.sum aten.mean aten.prod aten.amax aten.amin aten.max aten.min aten.argmax aten.argmin "
     "aten.any aten.all aten.softmax aten._softmax aten._log_softmax "
     "aten.cumsum aten.glu aten.squeeze aten.unsqueeze aten.unbind cadence._softmax_f32_f32",
     "self dim keepdim"},
    {"aten.mean:dtype_out aten.mean:default aten.sum:default aten.prod:out", "self"},
    {"aten.var aten.var_mean", "self dim correction keepdim"},
    {"aten.topk", "self k dim largest"},
    {"aten.sort", "self dim descending"},
    {"aten._cdist_forward", "x1 x2 p"},
    {"aten.native_layer_norm", "input normalized_shape weight bias eps"},
    {"aten.rms_norm", "input normalized_shape weight eps"},
    {"aten.native_group_norm", "input weight bias _ _ _ group eps"},
    {"aten._native_batch_norm_legit_no_training",
     "input weight bias running_mean running_var _ eps"},
    {"aten._native_batch_norm_legit", "input weight bias running_mean running_var training _ eps"},
    {"aten._native_batch_norm_legit:no_stats_out aten._native_batch_norm_legit:no_stats",
     "input weight bias training _ eps"},

    {"aten.view aten.expand", "self size"},
    {"aten.permute aten.flip", "self dims"},
    {"aten.transpose", "self dim0 dim1"},
    {"aten.slice aten._slice_copy_nop", "self dim start end step"},
    {"aten.narrow", "self dim start length"},
    {"aten.select aten._select_copy_nop aten.index_select aten.gather", "self dim index"},
    {"aten.split", "self split_size dim"},
    {"aten.split_with_sizes", "self split_sizes dim"},
    {"aten.chunk", "self chunks dim"},
    {"aten.tensor_split", "self sections dim"},
    {"aten.as_strided", "self size stride storage_offset"},
    {"aten.diagonal", "self offset dim1 dim2"},
    {"aten.unfold", "self dimension size step"},
    {"aten.constant_pad_nd aten.reflection_pad1d aten.reflection_pad2d aten.reflection_pad3d "
     "aten.replication_pad1d aten.replication_pad2d aten.replication_pad3d",
     "self pad value"},
    {"aten.cat aten._cat_nop aten.stack", "tensors dim"},
    {"aten.repeat", "self repeats"},
    {"aten.roll", "self shifts dims"},
    {"aten.index aten.index_put", "self indices values accumulate"},
    {"aten.embedding", "weight indices"},
    {"aten._embedding_bag",
     "weight indices offsets _ mode _ per_sample_weights include_last_offset padding_idx"},
    {"aten.col2im", "self output_size kernel_size dilation padding stride"},
    {"aten.scatter aten.scatter_add", "self dim index src"},
    {"aten.slice_scatter cadence.slice_scatter", "self src dim start end step"},
    {"aten.select_scatter", "self src dim index"},

    {"quantized_decomposed.quantize_per_tensor quantized_decomposed.quantize_per_token "
     "quantized_decomposed.dequantize_per_tensor quantized_decomposed.dequantize_per_token "
     "cadence.quantize_per_tensor cadence.dequantize_per_tensor cortex_m.quantize_per_tensor "
     "cortex_m.dequantize_per_tensor",
     "input scale zero_point quant_min quant_max"},
    {"quantized_decomposed.quantize_per_channel quantized_decomposed.dequantize_per_channel",
     "input scale zero_point axis quant_min quant_max"},
    {"quantized_decomposed.quantize_per_channel_group "
     "quantized_decomposed.dequantize_per_channel_group",
     "input scale zero_point quant_min quant_max _ group_size"},
    {"quantized_decomposed.choose_qparams", "input quant_min quant_max eps dtype"},
    {"quantized_decomposed.embedding_byte quantized_decomposed.embedding_4bit "
     "quantized_decomposed.embedding_2bit",
     "weight weight_scales weight_zero_points _ _ indices"},
    {"quantized_decomposed.mixed_mm quantized_decomposed.mixed_linear",
     "input weight weight_scales weight_zero_points"},
    {"quantized_decomposed.add", "a a_scale a_zero_point _ _ b b_scale b_zero_point _ _ out_scale "
                                 "out_zero_point out_quant_min out_quant_max"},
    {"torchao.choose_qparams_affine",
     "input mapping_type block_size target_dtype quant_min quant_max eps"},
    {"torchao.quantize_affine torchao.dequantize_affine",
     "input block_size scale zero_point _ quant_min quant_max"},

    {"llama.custom_sdpa llama.custom_quantized_sdpa",
     "query key value start_pos" QC_ATTENTION_OPTIONS
     " q_zero_point q_scale k_zero_point k_scale v_zero_point v_scale is_seq_at_dim_2"},
    {"llama.sdpa_with_kv_cache",
     "query key value key_cache value_cache start_pos _" QC_ATTENTION_OPTIONS},
    {"llama.update_cache llama.update_cache_with_indices", "value cache start_pos indices"},

    {"cadence.quantized_linear cadence.quantized_fully_connected",
     "src weight bias src_zero_point weight_zero_point out_multiplier out_shift out_zero_point"},
    {"cadence.quantized_fully_connected_packed",
     "src weight bias in_dim weight_bits src_zero_point weight_zero_point out_multiplier out_shift "
     "out_zero_point"},
    {"cadence.quantized_matmul",
     "X X_zero_point Y Y_zero_point _ out_multiplier out_shift out_zero_point transposed"},
    {"cadence.quantized_conv1d_ncl cadence.quantized_conv1d_nlc "
     "cadence.quantized_depthwise_conv1d_ncl cadence.quantized_depthwise_conv1d_nlc "
     "cadence.quantized_conv2d_nchw cadence.quantized_conv2d_nhwc "
     "cadence.quantized_conv2d_depthwise_nhwc",
     QC_QUANTIZED_CONV},
    {"cadence.transposed_convolution",
     "input weight bias stride padding dilation output_padding groups channel_last"},
    {"cadence.quantized_transposed_conv",
     "input weight bias stride padding dilation output_padding groups input_zero_point "
     "weight_zero_point bias_scale out_scale out_zero_point _ _ channel_last"},
    {"cadence.quantized_w8a32_linear cadence.quantized_w8a32_conv",
     "input weight w_scale bias b_scale"},
    {"cadence.quantized_w8a32_transpose_conv2d", "input weight w_scale bias b_scale stride_w"},
    {"cadence.quantized_w8a32_gru", "inputs hidden weights_inputs w_i_scale weights_hidden "
                                    "w_h_scale bias_inputs b_scale bias_hidden"},
    {"cadence.im2row", "input kernel_size dilation padding stride in_zero_point channel_last"},
    {"cadence.transposed_im2row",
     "input kernel_size dilation padding stride output_padding in_zero_point channel_last"},
    {"cadence.requantize", "input in_scale in_zero_point out_scale out_zero_point"},
    {"cadence.quantized_add cadence.quantized_mul cadence.dequantize",
     "X X_scale X_zero_point Y Y_scale Y_zero_point out_scale out_zero_point"},
    {"cadence.quantized_add_Scalar cadence.quantized_mul_Scalar",
     "X X_scale X_zero_point Y out_scale out_zero_point"},
    {"cadence.quantized_relu", "X X_zero_point out_zero_point out_multiplier out_shift"},
    {"cadence.quantized_softmax",
     "input mask dim mask_type pos in_scale in_zero_point out_scale out_zero_point"},
    {"cadence.quantized_layer_norm",
     "X X_scale X_zero_point normalized_shape weight bias eps output_scale output_zero_point"},
    {"cadence.quantized_embedding_byte", "weight weight_scales weight_zero_points indices"},
    {"cadence.rope cadence.rope_rotate_stacked_halves cadence.quantized_rope_rotate_stacked_halves",
     "input sin_tensor cos_tensor pos in_scale in_zero_point out_scale out_zero_point"},
    {"cadence.sdpa_bitwise_mask_gen", "mask threshold"},
    {"cadence.sdpa_bitwise_causal_mask_gen cadence.sdpa_bitwise_causal_mask_gen_bounded",
     "positions key_length"},
    {"cadence.sdpa_bitwise_ring_mask_gen", "positions sliding_window cache_length"},
    {"cadence.idma_copy cadence.idma_load cadence.idma_store cadence.idma_wait", "src"},

    {"cortex_m.quantized_add",
     "self self_zero_point self_multiplier self_shift other other_zero_point other_multiplier "
     "other_shift output_zero_point output_multiplier output_shift activation_min activation_max"},
    {"cortex_m.quantized_mul", "self self_zero_point other other_zero_point output_zero_point "
                               "output_multiplier output_shift"},
    {"cortex_m.quantized_div",
     "self self_zero_point other other_zero_point output_zero_point output_scale"},
    {"cortex_m.quantized_activation", "input lut"},
    {"cortex_m.quantized_batch_matmul", "lhs lhs_zero_point rhs_transposed rhs_zero_point "
                                        "output_zero_point output_multiplier output_shift"},
    {"cortex_m.quantized_linear cortex_m.quantized_linear_per_channel",
     "input weights bias kernel_sum input_offset filter_offset output_offset "
     "requantize_multipliers requantize_shifts activation_max activation_min"},
    {"cortex_m.softmax", "input dim _ _ input_multiplier input_shift"},
    {"cortex_m.transpose", "input perm"},
    {"cortex_m.pad", "input pre_pad post_pad pad_value"},
    {"cortex_m.quantized_conv2d cortex_m.quantized_conv2d_nhwc",
     "input weight bias stride padding dilation" QC_CMSIS_RESCALE},
    {"cortex_m.quantized_depthwise_conv2d cortex_m.quantized_depthwise_conv2d_nhwc",
     "input weight bias stride padding dilation _" QC_CMSIS_RESCALE},
    {"cortex_m.quantized_transpose_conv2d cortex_m.quantized_transpose_conv2d_nhwc",
     "input weight bias stride padding output_padding dilation" QC_CMSIS_RESCALE},
    {"cortex_m.quantized_avg_pool2d cortex_m.quantized_avg_pool2d_nhwc",
     "input kernel_size stride padding ceil_mode"},

    {"et_vk.q8ta_conv2d et_vk.q8ta_conv2d_pw et_vk.q8ta_conv2d_dw", QC_VULKAN_BYTES
     " output_scale output_zero_point bias kernel_size stride padding dilation groups activation"},
    {"et_vk.q8ta_conv2d_transposed",
     QC_VULKAN_BYTES " output_scale output_zero_point bias kernel_size stride padding "
                     "output_padding dilation groups activation"},
    {"et_vk.q8ta_linear et_vk.q8ta_linear_gemv",
     QC_VULKAN_BYTES " output_scale output_zero_point bias activation"},
    {"et_vk.linear_q8ta_q8csw", QC_VULKAN_BYTES " bias"},
    {"et_vk.linear_q8csw et_vk.linear_qcs4w", "input weights weight_scales bias"},
    {"et_vk.linear_q4gsw", "input weights weight_scales group_size bias"},
    {"et_vk.linear_dq8ca_q4gsw",
     "input input_scales input_zp weights weight_sums weight_scales group_size bias"},
    {"et_vk.embedding_q4gsw", "weight weight_scales group_size indices is_linear_weight"},
    {"et_vk.q8ta_add", "input_a input_b input_a_scale input_a_zero_point input_b_scale "
                       "input_b_zero_point output_scale output_zero_point alpha"},
    {"et_vk.q8ta_relu", "input input_scale input_zero_point output_scale output_zero_point"},
    {"et_vk.q8ta_pixel_shuffle",
     "input input_scale input_zero_point output_inv_scale output_zero_point upscale_factor"},
    {"et_vk.apply_rotary_emb et_vk.apply_rotary_emb_hf", "xq xk freqs_cos freqs_sin start_pos"},
    {"et_vk.sdpa", "query key value attn_mask scale"},
    {"et_vk.swiglu", "gate up"},
    {"et_vk.rms_norm", "input weight eps"}};

} // namespace

llvm::SmallVector<StringRef> signatureOf(StringRef name, StringRef overload) {
  static const llvm::StringMap<StringRef> table = [] {
    llvm::StringMap<StringRef> all;
    for (auto [operators, arguments] : signatures)
      for (StringRef each : llvm::split(operators, ' '))
        all[each] = arguments;
    return all;
  }();
  StringRef arguments = table.lookup((name + ":" + overload).str());
  return llvm::to_vector(llvm::split(!arguments.empty()     ? arguments
                                     : table.contains(name) ? table.at(name)
                                                            : "self other",
                                     ' '));
}

} // namespace qc::pte
