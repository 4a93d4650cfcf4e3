// quantized_decomposed and torchao's affine operators, as their Python definitions compute them.

#include "compiler/import/aten/Operators.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Quantizers.h"

#include <cfloat>

using mlir::Value;

namespace qc::aten {
namespace {

using Granularity = Blocks (*)(const Node &);

Blocks perTensor(const Node &n) { return Blocks::perTensor(n.g, n.self()); }
Blocks perChannel(const Node &n) { return Blocks::perChannel(n.g, n.self(), n.integer("axis")); }
Blocks perToken(const Node &n) { return Blocks::along(n.g, n.self()); }
Blocks perGroup(const Node &n) {
  return Blocks::along(n.g, n.self(), -1, n.integer("group_size", 128));
}

Blocks perBlock(const Node &n) {
  Shape sizes = n.integers("block_size");
  for (auto [size, extent] : llvm::zip(sizes, shapeOf(n.self())))
    size = std::min(size, extent);
  return {n.g, n.self(), sizes};
}

Codes codesOf(const Node &n, llvm::StringRef typeArgument) {
  Codes all = Codes::allOf(n.has(typeArgument) ? n.dtype(typeArgument) : n.resultType());
  return {all.type, n.integer("quant_min", all.min), n.integer("quant_max", all.max)};
}

Blocks::Parameter parameter(const Node &n, const std::string &singular) {
  std::string name = n.has(singular) ? singular : singular + "s";
  if (!n.has(name) && singular != "scale")
    return noZeroPoint();
  return n.isComputed(name) ? Blocks::Parameter(n.tensor(name)) : n.constant(name);
}

auto quantize(Granularity granularity, Rule rule, llvm::StringRef typeArgument = "dtype") {
  return [=](const Node &n) {
    return granularity(n).quantize(parameter(n, "scale"), parameter(n, "zero_point"),
                                   codesOf(n, typeArgument), rule);
  };
}

auto dequantize(Granularity granularity) {
  return [=](const Node &n) {
    return granularity(n).dequantize(parameter(n, "scale"), parameter(n, "zero_point"));
  };
}

Values chooseAffine(const Node &n) {
  Codes codes = codesOf(n, "target_dtype");
  Chooser chooser(perBlock(n), codes);
  double epsilon = n.number("eps", FLT_MIN);
  std::string mapping = n.text("mapping_type");
  if (mapping == "ASYMMETRIC")
    return chooser.asymmetric(epsilon);
  if (mapping == "SYMMETRIC")
    return chooser.symmetric(epsilon, codes.middle());
  if (mapping == "SYMMETRIC_NO_CLIPPING_ERR")
    return chooser.symmetricWithoutClipping(epsilon, codes.middle());
  fail("the mapping type \"{}\" is not supported", mapping);
}

/// Int8 weights with no zero point, whose rows are cut into as many groups as they have scales.
Value groupedWeights(const Node &n) {
  Value codes = n.tensor("weight");
  Tensor scales = n.constant("weight_scales");
  if (n.has("weight_zero_points"))
    fail("it may not have zero points");
  int64_t rows = rankOf(codes) == 2 ? shapeOf(codes).front() : 0;
  if (rows == 0 || scales.rank() == 0 || scales.shape().front() != rows)
    fail("its scales do not suit the weights {}", describe(codes));
  int64_t width = shapeOf(codes).back(),
          length = llvm::divideCeilSigned(width, scales.size() / rows);
  codes = n.g.pad(codes, {0, 0, 0, scales.size() / rows * length - width}, 0);
  return n.g.slice(Blocks::along(n.g, codes, 1, length).dequantize(scales, noZeroPoint()), 1, 0,
                   width);
}

/// Each scale belongs to a row of `[terms, filters]` weights, so it goes to the input.
Value mixedProduct(const Node &n) {
  if (n.has("weight_zero_points"))
    fail("it may not have zero points");
  Value scaled = n.g.mul(n.self(), n.tensor("weight_scales"));
  return n.g.conv(scaled, n.g.toFloat(n.g.moveAxis(n.tensor("weight"), 0, -1)));
}

Value quantizedSum(const Node &n) {
  Value lhs = realOf(n, "a", "a_scale", "a_zero_point"),
        sum = n.g.add(lhs, realOf(n, "b", "b_scale", "b_zero_point"));
  return n.g.quantize(sum, n.resultType(), n.constant("out_scale"), n.constant("out_zero_point"),
                      graph::Rounding::Even, n.integer("out_quant_min"),
                      n.integer("out_quant_max"));
}

} // namespace

Value realOf(const Node &n, llvm::StringRef name, llvm::StringRef scale,
             llvm::StringRef zeroPoint) {
  return Blocks::perTensor(n.g, n.tensor(name))
      .dequantize(Tensor::scalar(DType::F64, n.number(scale, 1)), n.constant(zeroPoint));
}

Value codesFrom(const Node &n, Value real, llvm::StringRef scale, llvm::StringRef zeroPoint) {
  return Blocks::perTensor(n.g, real).quantize(Tensor::scalar(DType::F64, n.number(scale, 1)),
                                               n.constant(zeroPoint), Codes::allOf(n.resultType()),
                                               Rule::Multiplies);
}

void addQuantizationOperators(Table &table) {
  table.family = Family::Quantization;
  struct Form {
    std::string name;
    Granularity granularity;
    Rule rule;
  };
  for (const Form &form : {Form{"per_tensor", perTensor, Rule::Multiplies},
                           Form{"per_channel", perChannel, Rule::Multiplies},
                           Form{"per_token", perToken, Rule::MultipliesAndAddsFirst},
                           Form{"per_channel_group", perGroup, Rule::MultipliesAndAddsFirst}}) {
    table.add({"quantized_decomposed.quantize_" + form.name},
              quantize(form.granularity, form.rule));
    table.add({"quantized_decomposed.dequantize_" + form.name}, dequantize(form.granularity));
  }
  table.add({"cadence.quantize_per_tensor", "cortex_m.quantize_per_tensor"},
            quantize(perTensor, Rule::Multiplies));
  table.add({"cadence.dequantize_per_tensor", "cortex_m.dequantize_per_tensor"},
            dequantize(perTensor));
  table.add({"torchao.quantize_affine"}, quantize(perBlock, Rule::Multiplies, "output_dtype"));
  table.add({"torchao.dequantize_affine"}, dequantize(perBlock));

  constexpr auto chooses = Operator::Kind::Chooser;
  table.add({"torchao.choose_qparams_affine"}, chooseAffine, chooses);
  table.add(
      {"quantized_decomposed.choose_qparams"},
      [](const Node &n) {
        return Chooser(perTensor(n), codesOf(n, "dtype")).asymmetric(n.number("eps", FLT_EPSILON));
      },
      chooses);
  table.add(
      {"quantized_decomposed.choose_qparams_symmetric"},
      [](const Node &n) {
        Codes codes = codesOf(n, "dtype");
        return Chooser(perTensor(n), codes)
            .symmetric(n.number("eps", FLT_EPSILON), codes.type == DType::U8 ? 128 : 0);
      },
      chooses);
  table.add(
      {"quantized_decomposed.choose_qparams_per_token"},
      [](const Node &n) {
        return Chooser(perToken(n), Codes::allOf(DType::I8)).symmetricWithFloor(1e-5);
      },
      chooses);
  table.add(
      {"quantized_decomposed.choose_qparams_per_token_asymmetric"},
      [](const Node &n) {
        return Chooser(perToken(n), Codes::allOf(DType::I8)).asymmetricFromEitherEnd();
      },
      chooses);

  table.family = Family::Products;
  table.add({"quantized_decomposed.mixed_linear"},
            [](const Node &n) { return n.g.conv(n.self(), groupedWeights(n)); });
  table.add({"quantized_decomposed.mixed_mm"}, mixedProduct);
  table.family = Family::Arithmetic;
  table.add({"quantized_decomposed.add"}, quantizedSum);
}

} // namespace qc::aten
