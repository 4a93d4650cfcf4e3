#include "compiler/import/Activations.h"
#include "compiler/import/aten/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::aten {
namespace {

/// `values`, one for each position along `axis` of `x`, shaped to broadcast.
Tensor alongAxis(const Tensor &values, Value x, int64_t axis, llvm::StringRef what) {
  if (values.size() == 1)
    return values.reshaped({});
  Shape shape(rankOf(x), 1);
  axis = resolveAxis(axis, rankOf(x));
  shape[axis] = shapeOf(x)[axis];
  if (values.size() != shape[axis])
    fail("{} {} for the {} channels on axis {} of {}", values.size(), what, shape[axis], axis,
         describe(x));
  return values.reshaped(shape);
}

/// `first + alpha * second`, or the difference.
auto scaledSum(BinaryKind kind, llvm::StringRef first, llvm::StringRef second) {
  return [=](const Node &n) {
    Value lhs = n.promoted(first), rhs = n.promoted(second);
    Value sum =
        n.g.binary(kind, lhs, n.number("alpha", 1) == 1 ? rhs : n.g.mul(rhs, n.promoted("alpha")));
    return n.resultIsBool ? n.g.clamp(sum, 0, 1) : sum;
  };
}

Value multiply(const Node &n) {
  Value lhs = n.promoted("self");
  return n.g.mul(lhs, n.promoted("other"));
}

Value divide(const Node &n, llvm::StringRef rounding) {
  Value lhs = n.promoted("self"), rhs = n.promoted("other");
  if (isFloat(lhs) && !rounding.empty())
    fail("only true division is supported on floats, not rounding_mode=\"{}\"", rounding);
  Value quotient = n.g.div(lhs, rhs);
  if (rounding != "floor")
    return quotient;
  Value multiple = n.g.mul(quotient, rhs), lower = n.g.sub(quotient, n.g.integer(1));
  return n.g.select(Comparison::Less, lhs, multiple, lower, quotient);
}

Value clamp(const Node &n, double min, double max) {
  auto held = [&](double limit) {
    return n.heldResultType == DType::F32 ? static_cast<float>(limit) : limit;
  };
  return n.g.clamp(n.promoted("self"), held(std::min(min, max)), held(max));
}

Value power(const Node &n) {
  double exponent = n.number("exponent", 1), magnitude = std::abs(exponent);
  if (!llvm::is_contained({0.5, 1.0, 2.0, 3.0}, magnitude))
    fail("only exponents of 0.5, 1, 2 and 3, and their negatives, are supported");
  Value x = n.self(), result = magnitude == 0.5 ? n.g.unary(UnaryKind::Sqrt, x) : x;
  for (int factors = 1; factors < magnitude; ++factors)
    result = n.g.mul(result, x);
  return exponent < 0 ? n.g.div(n.g.real(1), result) : result;
}

Value elu(const Node &n) {
  if (n.number("scale", 1) != 1 || n.number("input_scale", 1) != 1)
    fail("only a scale and an input_scale of 1 are supported");
  return activation::elu(n.g, n.self(), n.number("alpha", 1));
}

Value batchNorm(const Node &n) {
  if (n.integer("training", 0) || !n.has("running_mean"))
    fail("it uses the batch's own statistics; call model.eval() before exporting");
  Value x = n.self();
  auto parameter = [&](llvm::StringRef name, double otherwise) {
    return n.has(name) ? alongAxis(n.constant(name), x, 1, "parameters")
                       : Tensor::scalar(DType::F32, otherwise);
  };
  double epsilon = n.number("eps", 1e-5);
  Tensor factor = combine(
      DType::F32, parameter("weight", 1), parameter("running_var", 1),
      [&](double weight, double variance) { return weight / std::sqrt(variance + epsilon); });
  Tensor shift = combine(DType::F64, parameter("running_mean", 0), factor, std::multiplies<>());
  Value scaled = n.g.mul(x, n.g.constant(factor));
  return n.g.add(scaled,
                 n.g.constant(combine(DType::F32, parameter("bias", 0), shift, std::minus<>())));
}

Value dropout(const Node &n) {
  if (n.integer("train") && n.number("p", 0) != 0)
    fail("it is in training mode; call model.eval() before exporting");
  return n.self();
}

auto function(UnaryKind kind) {
  return [=](const Node &n) { return n.g.unary(kind, n.promoted("self")); };
}

auto function(Value (*build)(GraphBuilder &, Value)) {
  return [=](const Node &n) { return build(n.g, n.self()); };
}

} // namespace

void addElementwiseOperators(OperatorTable &table) {
  table.add({"aten.add"}, scaledSum(BinaryKind::Add, "self", "other"));
  table.add({"aten.sub"}, scaledSum(BinaryKind::Sub, "self", "other"));
  table.add({"aten.rsub"}, scaledSum(BinaryKind::Sub, "other", "self"));
  table.add({"aten.mul"}, multiply);
  table.add({"aten.div"}, [](const Node &n) { return divide(n, n.text("rounding_mode")); });
  table.add({"aten.floor_divide"}, [](const Node &n) { return divide(n, "floor"); });
  table.add({"aten.neg"}, [](const Node &n) {
    return n.g.mul(n.self(), isFloat(n.self()) ? n.g.real(-1) : n.g.integer(-1));
  });

  table.add({"aten.pow"}, power);
  table.add({"aten.square"}, [](const Node &n) { return n.g.mul(n.self(), n.self()); });
  table.add({"aten.reciprocal"}, [](const Node &n) { return n.g.div(n.g.real(1), n.self()); });
  table.add({"aten.sqrt"}, function(UnaryKind::Sqrt));
  table.add({"aten.rsqrt"}, [](const Node &n) {
    Value root = n.g.unary(UnaryKind::Sqrt, n.self());
    return n.g.div(n.g.real(1), root);
  });

  table.add({"aten.relu"}, [](const Node &n) { return clamp(n, 0, infinity); });
  table.add({"aten.relu6"}, [](const Node &n) { return clamp(n, 0, 6); });
  table.add({"aten.hardtanh"}, [](const Node &n) {
    return clamp(n, n.number("min_val", -1), n.number("max_val", 1));
  });
  table.add({"aten.clamp", "aten.clip", "aten.clamp_min", "aten.clamp_max"}, [](const Node &n) {
    return clamp(n, n.number("min", -infinity), n.number("max", infinity));
  });
  table.add({"aten.exp"}, function(UnaryKind::Exp));
  table.add({"aten.sin"}, function(UnaryKind::Sin));
  table.add({"aten.cos"}, function(UnaryKind::Cos));
  table.add({"aten.erf"}, function(UnaryKind::Erf));
  table.add({"aten.tanh"}, function(UnaryKind::Tanh));
  table.add({"aten.sigmoid"}, function(activation::sigmoid));
  table.add({"aten.silu"}, function(activation::silu));
  table.add({"aten.hardsigmoid"}, function(activation::hardSigmoid));
  table.add({"aten.hardswish"}, function(activation::hardSwish));
  table.add({"aten.elu"}, elu);
  table.add({"aten.gelu"}, [](const Node &n) {
    return activation::gelu(n.g, n.self(), n.text("approximate") == "tanh");
  });
  table.add({"aten.leaky_relu"}, [](const Node &n) {
    return activation::leakyRelu(n.g, n.self(), n.g.real(n.number("negative_slope", 0.01)));
  });
  table.add({"aten.prelu"}, [](const Node &n) {
    return activation::leakyRelu(
        n.g, n.self(), n.g.constant(alongAxis(n.constant("weight"), n.self(), 1, "slopes")));
  });

  table.add({"aten.batch_norm", "aten._native_batch_norm_legit_no_training"}, batchNorm);
  table.addView({"aten.dropout", "aten.feature_dropout"}, dropout);
}

} // namespace qc::aten
