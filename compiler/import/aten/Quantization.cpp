// quantized_decomposed and torchao's affine operators, as their Python definitions compute them.

#include "compiler/import/aten/Operators.h"

#include <cfloat>

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

/// A tensor cut into blocks, each of which has one scale and zero point.
struct Blocks {
  /// The tensor, with each axis that holds several blocks of several elements split in two.
  Value x;
  /// Of the parameters, so that they broadcast over `x`.
  Shape shape;

  Blocks(const Node &n, llvm::ArrayRef<int64_t> sizes) : x(n.self()) {
    auto divides = [](int64_t size, int64_t extent) { return size > 0 && extent % size == 0; };
    if (!llvm::equal(sizes, shapeOf(x), divides))
      fail("blocks of [{}] do not tile {}", fmt::join(sizes, ", "), describe(x));
    Shape split;
    for (auto [size, extent] : llvm::zip(sizes, shapeOf(x))) {
      shape.push_back(extent / size);
      if (size != 1 && size != extent) {
        shape.push_back(1);
        split.append({extent / size, size});
      } else {
        split.push_back(extent);
      }
    }
    x = n.g.reshape(x, split);
  }

  Value spread(const Node &n, Value parameter) const {
    return n.g.reshape(parameter, sizeOf(parameter) == 1 ? Shape() : shape);
  }
};

/// The size of a block along each axis.
using Granularity = Shape (*)(const Node &);

Shape perTensor(const Node &n) { return Shape(shapeOf(n.self())); }
Shape perBlock(const Node &n) { return n.integers("block_size"); }

Shape perChannel(const Node &n) {
  Shape sizes = perTensor(n);
  sizes[resolveAxis(n.integer("axis"), rankOf(n.self()))] = 1;
  return sizes;
}

Shape perToken(const Node &n) {
  Shape sizes(rankOf(n.self()), 1);
  sizes[resolveAxis(-1, rankOf(n.self()))] = shapeOf(n.self()).back();
  return sizes;
}

Shape perGroup(const Node &n) {
  Shape sizes = perToken(n);
  sizes.back() = std::min(sizes.back(), n.integer("group_size", 128));
  return sizes;
}

/// The integers that a node quantizes to.
struct Codes {
  DType type;
  int64_t min;
  int64_t max;

  double steps() const { return static_cast<double>(max - min); }
};

Codes codesOf(const Node &n, llvm::StringRef typeArgument) {
  const DTypeFacts &type = facts(n.dtype(typeArgument));
  if (type.isFloat() || type.bytes > 4)
    fail("cannot quantize to {}", type.name.data());
  return {type.type, n.integer("quant_min", static_cast<int64_t>(type.lowest)),
          n.integer("quant_max", static_cast<int64_t>(type.highest))};
}

/// `clamp(rne(x) + offset)`.
Value rounded(const Node &n, Value x, Codes codes, int64_t offset = 0) {
  return n.g.rounded(x, codes.type, codes.min, codes.max, offset);
}

/// The operands of a quantize or a dequantize.
class Parameters {
public:
  Parameters(const Node &n, Granularity granularity)
      : n(n), blocks(n, granularity(n)), scaleName(n.has("scale") ? "scale" : "scales"),
        zeroPointName(n.has("zero_point") ? "zero_point" : "zero_points") {}

  Value input() const { return blocks.x; }
  bool areConstant() const { return isKnown(scaleName) && isKnown(zeroPointName); }
  Tensor constantScale() const { return constant(scaleName, "scales"); }

  Tensor constantZeroPoint() const {
    return n.has(zeroPointName) ? constant(zeroPointName, "zero points")
                                : Tensor::scalar(DType::I32, 0);
  }

  Value scale() const { return blocks.spread(n, n.tensor(scaleName)); }

  Value zeroPoint(DType type) const {
    if (!isKnown(zeroPointName)) {
      // A cache of zero points is cast to the int64 that the operator asks for.
      auto cast = n.tensor(zeroPointName).getDefiningOp<WidenOp>();
      return blocks.spread(n, cast ? cast.getInput() : n.tensor(zeroPointName));
    }
    Tensor values = constantZeroPoint();
    if (!values.all([&](double value) { return facts(type).holds(value); }))
      fail("a zero point does not fit {}", facts(type).name.data());
    return n.g.constant(values.converted(type).collapsed());
  }

private:
  bool isKnown(llvm::StringRef name) const { return !n.has(name) || n.g.isKnown(n.tensor(name)); }

  Tensor constant(llvm::StringRef name, llvm::StringRef what) const {
    Tensor values = n.constant(name);
    if (values.size() != 1 && values.size() != elementCount(blocks.shape))
      fail("there are {} {}, and {} needs {}", values.size(), what, describe(n.self()),
           elementCount(blocks.shape));
    return values.reshaped(values.size() == 1 ? Shape() : blocks.shape);
  }

  const Node &n;
  Blocks blocks;
  llvm::StringRef scaleName;
  llvm::StringRef zeroPointName;
};

/// Whether an operator adds the zero point before it rounds, which moves ties.
enum class Adds : uint8_t { AfterRounding, BeforeRounding };

Value quantizeAtRunTime(const Node &n, const Parameters &parameters, Codes codes, Adds adds) {
  if (facts(codes.type).bytes > 2)
    fail("with parameters chosen at run time, it may have at most 16 bits");
  Value scale = parameters.scale(), inverse = n.g.div(n.g.real(1), scale);
  Value x = n.g.mul(parameters.input(), inverse), zeroPoint = parameters.zeroPoint(codes.type);
  if (adds == Adds::BeforeRounding) {
    Value offset = n.g.toFloat(zeroPoint);
    return rounded(n, n.g.add(x, offset), codes);
  }
  constexpr int64_t beyondAnyCode = 1 << 20;
  x = rounded(n, x, {DType::I32, -beyondAnyCode, beyondAnyCode});
  x = n.g.add(x, n.g.toWords(zeroPoint));
  return n.g.create<ShiftOp>(codes.type, shapeOf(x), x, 0, codes.min, codes.max);
}

auto quantize(Granularity granularity, Adds adds, llvm::StringRef typeArgument = "dtype") {
  return [=](const Node &n) {
    Parameters parameters(n, granularity);
    Codes codes = codesOf(n, typeArgument);
    Value result =
        parameters.areConstant()
            ? n.g.quantize(parameters.input(), codes.type, parameters.constantScale(),
                           parameters.constantZeroPoint(), Rounding::Even, codes.min, codes.max)
            : quantizeAtRunTime(n, parameters, codes, adds);
    return n.g.reshape(result, shapeOf(n.self()));
  };
}

auto dequantize(Granularity granularity) {
  return [=](const Node &n) {
    Parameters parameters(n, granularity);
    Value x = parameters.input();
    if (parameters.areConstant()) {
      x = n.g.dequantize(x, parameters.constantScale(), parameters.constantZeroPoint());
    } else {
      Value scale = parameters.scale(), zeroPoint = parameters.zeroPoint(dtypeOf(x));
      if (dtypeOf(zeroPoint) != dtypeOf(x))
        fail("its zero point is computed at run time, and must then have the input's type");
      x = n.g.create<DynamicDequantizeOp>(DType::F32, shapeOf(x), x, scale, zeroPoint);
    }
    return n.g.reshape(x, shapeOf(n.self()));
  };
}

/// Chooses parameters from each block's range, widened to hold zero.
class Chooser {
public:
  Chooser(const Node &n, Granularity granularity, Codes codes) : n(n), g(n.g), codes(codes) {
    Blocks blocks(n, granularity(n));
    Shape axes;
    for (auto [axis, count] : llvm::enumerate(blocks.shape))
      if (count < shapeOf(blocks.x)[axis])
        axes.push_back(static_cast<int64_t>(axis));
    auto extreme = [&](Reduction kind) {
      return axes.empty() ? blocks.x : g.reduce(kind, blocks.x, axes);
    };
    low = g.clamp(extreme(Reduction::Min), -infinity, 0);
    high = g.clamp(extreme(Reduction::Max), 0, infinity);
  }

  Values asymmetric(double epsilon) const {
    Value scale = evenSteps(epsilon);
    return results(scale, rounded(n, negated(g.div(low, scale)), codes, codes.min));
  }

  /// The zero point comes from whichever end of the range has the smaller error.
  Values asymmetricFromEitherEnd() const {
    Value scale = evenSteps(FLT_EPSILON), lowCode = g.div(low, scale),
          highCode = g.div(high, scale);
    Value min = number(codes.min), max = number(codes.max);
    Value lowError = g.add(min, lowCode), errors = g.add(lowError, g.add(max, highCode));
    Value fromLow = g.sub(min, lowCode), fromHigh = g.sub(max, highCode);
    return results(
        scale, rounded(n, g.select(Comparison::Less, number(0), errors, fromLow, fromHigh), codes));
  }

  Values symmetric(double epsilon, int64_t zeroPoint) const {
    return results(atLeast(g.div(magnitude(), g.real(codes.steps() / 2)), epsilon), zeroPoint);
  }

  Values symmetricWithoutClipping(double epsilon, int64_t zeroPoint) const {
    Value fromLow = g.div(low, number(codes.min));
    return results(atLeast(larger(fromLow, g.div(high, number(codes.max))), epsilon), zeroPoint);
  }

  Values symmetricWithFloor(double leastMagnitude) const {
    return results(g.div(atLeast(magnitude(), leastMagnitude), number(codes.max)), 0);
  }

private:
  Value number(int64_t value) const { return g.real(static_cast<double>(value)); }
  Value negated(Value x) const { return g.mul(x, number(-1)); }
  Value magnitude() const { return larger(negated(low), high); }

  Value atLeast(Value x, double least) const {
    return g.clamp(x, static_cast<float>(least), infinity);
  }

  Value larger(Value lhs, Value rhs) const {
    return g.select(Comparison::Less, rhs, lhs, lhs, rhs);
  }

  Value evenSteps(double epsilon) const {
    return atLeast(g.div(g.sub(high, low), g.real(codes.steps())), epsilon);
  }

  Values results(Value scale, Value zeroPoint) const {
    return {g.reshape(scale, n.resultShape), g.reshape(zeroPoint, n.resultShape)};
  }

  Values results(Value scale, int64_t zeroPoint) const {
    return results(
        scale,
        g.constant(
            Tensor::scalar(codes.type, static_cast<double>(zeroPoint)).broadcast(n.resultShape)));
  }

  const Node &n;
  GraphBuilder &g;
  Codes codes;
  Value low;
  Value high;
};

int64_t middleOf(Codes codes) { return (codes.max + codes.min + 1) / 2; }

Values chooseAffine(const Node &n) {
  Codes codes = codesOf(n, "target_dtype");
  Chooser chooser(n, perBlock, codes);
  double epsilon = n.number("eps", FLT_MIN);
  std::string mapping = n.text("mapping_type");
  if (mapping == "ASYMMETRIC")
    return chooser.asymmetric(epsilon);
  if (mapping == "SYMMETRIC")
    return chooser.symmetric(epsilon, middleOf(codes));
  if (mapping == "SYMMETRIC_NO_CLIPPING_ERR")
    return chooser.symmetricWithoutClipping(epsilon, middleOf(codes));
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
  int64_t width = shapeOf(codes).back(), groups = scales.size() / rows,
          length = llvm::divideCeilSigned(width, groups);
  Value grouped =
      n.g.reshape(n.g.pad(codes, {0, 0, 0, groups * length - width}, 0), {rows, groups, length});
  Value real =
      n.g.dequantize(grouped, scales.reshaped({rows, groups, 1}), Tensor::scalar(DType::I32, 0));
  return n.g.slice(n.g.reshape(real, {rows, groups * length}), 1, 0, width);
}

/// Each scale belongs to a row of `[terms, filters]` weights, so it goes to the input.
Value mixedProduct(const Node &n) {
  if (n.has("weight_zero_points"))
    fail("it may not have zero points");
  Value scaled = n.g.mul(n.self(), n.tensor("weight_scales"));
  return n.g.conv(scaled, n.g.toFloat(n.g.moveAxis(n.tensor("weight"), 0, -1)));
}

Value quantizedSum(const Node &n) {
  auto real = [&](const std::string &name) {
    return n.g.dequantize(n.tensor(name), n.constant(name + "_scale"),
                          n.constant(name + "_zero_point"));
  };
  Value lhs = real("a");
  return n.g.quantize(n.g.add(lhs, real("b")), n.heldResultType, n.constant("out_scale"),
                      n.constant("out_zero_point"), Rounding::Even, n.integer("out_quant_min"),
                      n.integer("out_quant_max"));
}

} // namespace

void addQuantizationOperators(OperatorTable &table) {
  struct Form {
    std::string name;
    Granularity granularity;
    Adds adds;
  };
  for (const Form &form : {Form{"per_tensor", perTensor, Adds::AfterRounding},
                           Form{"per_channel", perChannel, Adds::AfterRounding},
                           Form{"per_token", perToken, Adds::BeforeRounding},
                           Form{"per_channel_group", perGroup, Adds::BeforeRounding}}) {
    table.add({"quantized_decomposed.quantize_" + form.name},
              quantize(form.granularity, form.adds));
    table.add({"quantized_decomposed.dequantize_" + form.name}, dequantize(form.granularity));
  }
  table.add({"torchao.quantize_affine"}, quantize(perBlock, Adds::AfterRounding, "output_dtype"));
  table.add({"torchao.dequantize_affine"}, dequantize(perBlock));

  table.add({"quantized_decomposed.mixed_linear"},
            [](const Node &n) { return n.g.conv(n.self(), groupedWeights(n)); });
  table.add({"quantized_decomposed.mixed_mm"}, mixedProduct);
  table.add({"quantized_decomposed.add"}, quantizedSum);

  table.addChooser("torchao.choose_qparams_affine", chooseAffine);
  table.addChooser("quantized_decomposed.choose_qparams", [](const Node &n) {
    return Chooser(n, perTensor, codesOf(n, "dtype")).asymmetric(n.number("eps", FLT_EPSILON));
  });
  table.addChooser("quantized_decomposed.choose_qparams_symmetric", [](const Node &n) {
    Codes codes = codesOf(n, "dtype");
    return Chooser(n, perTensor, codes)
        .symmetric(n.number("eps", FLT_EPSILON), codes.type == DType::U8 ? 128 : 0);
  });
  constexpr Codes bytes{DType::I8, INT8_MIN, INT8_MAX};
  table.addChooser("quantized_decomposed.choose_qparams_per_token", [=](const Node &n) {
    return Chooser(n, perToken, bytes).symmetricWithFloor(1e-5);
  });
  table.addChooser("quantized_decomposed.choose_qparams_per_token_asymmetric", [=](const Node &n) {
    return Chooser(n, perToken, bytes).asymmetricFromEitherEnd();
  });
}

} // namespace qc::aten
