#pragma once

#include "compiler/import/compose/Quantizers.h"

// The integer arithmetic that TFLite Micro and CMSIS-NN share.
namespace qc::compose {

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

/// By default to 32 bits, with no zero point or clamp.
mlir::Value rescale(GraphBuilder &g, mlir::Value x, const Rescaling &how,
                    Codes codes = Codes::allOf(DType::I32), int64_t zeroPoint = 0);

/// A sum of up to 48 bits, for 16-bit activations.
class LongSum {
public:
  /// Adds `part * 2^shift`, for a shift of 0 to 16.
  void add(Expr part, int shift);
  void add(GraphBuilder &g, const Tensor &constant);
  /// With the multiplier cut to 16 bits, and one rounding.
  mlir::Value rescale(const Tensor &factors, Codes codes, int64_t zeroPoint) const;

private:
  /// In units of 2^16, and of 1.
  std::optional<Expr> high;
  std::optional<Expr> low;
};

/// The signed high byte and the unsigned low byte of 16-bit integers.
std::pair<mlir::Value, mlir::Value> splitBytes(GraphBuilder &g, mlir::Value x);

/// `graph.conv` on integers that may have 16 bits, by weights that may not fit int8. Sums wrap.
mlir::Value integerConv(GraphBuilder &g, mlir::Value x, int64_t zeroPoint, const Tensor &weights,
                        const Sliding &sliding = {}, int64_t groups = 1);

/// The average of the codes in each window, without the padding, and with ties away from zero.
mlir::Value averageOfCodes(GraphBuilder &g, mlir::Value sums, Codes codes);

/// `x * real` in Q(integerBits); empty where that format would saturate.
std::optional<int32_t> toFixedPoint(int32_t x, double real, int integerBits, bool radiusFits);
/// The table of `graph.fixed_softmax`, for inputs whose step is `real`.
std::vector<int32_t> softmaxExponentials(double real);

} // namespace qc::compose
