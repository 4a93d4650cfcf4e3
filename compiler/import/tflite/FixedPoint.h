#pragma once

#include "compiler/import/tflite/Operators.h"

// TFLite Micro's integer arithmetic. Where it works out a ratio of scales in float rather than in
// double, the callers do too, since that can change the last bit.
namespace qc::tflite {

/// A real number as `value * 2^(shift - 31)`.
struct Multiplier {
  int32_t value = 0;
  int shift = 0;

  explicit Multiplier(double real);
  int32_t apply(int32_t x) const;
};

/// How a `graph.rescale` treats its input.
struct Rescaling {
  /// Real multipliers, shaped to broadcast.
  Tensor factors;
  int64_t inputZeroPoint = 0;
  int64_t headroom = 0;
};

inline Tensor factor(double real) { return Tensor::scalar(DType::F64, real); }

/// To 32 bits, with no zero point or clamp.
mlir::Value rescale(GraphBuilder &g, mlir::Value x, const Rescaling &how);
/// To the node's output, with its fused activation.
mlir::Value rescaleToOutput(const Node &n, mlir::Value x, const Rescaling &how,
                            Activation activation = Activation::NONE, bool addZeroPoint = true);
/// Applies a fused activation to floats, or to codes that have the output's scale.
mlir::Value activate(const Node &n, mlir::Value x, Activation activation);

// Functions of an input code less its zero point.
int32_t logistic(int32_t x, float inputScale);
int32_t hyperbolicTangent(int32_t x, float inputScale);
int32_t hardSwish(int32_t x, float inputScale, float outputScale);
/// The table of `graph.fixed_softmax`.
std::vector<int32_t> softmaxExponentials(float beta, float inputScale);

} // namespace qc::tflite
