#pragma once

#include "compiler/import/compose/FixedPoint.h"

// TFLite Micro's functions in fixed point.
namespace qc::tflite {

// Of an int8 code less its zero point.
int32_t logistic(int32_t x, float inputScale);
int32_t hyperbolicTangent(int32_t x, float inputScale);
int32_t hardSwish(int32_t x, float inputScale, float outputScale);

// From an argument in steps of 1 / (3 * 4096), to Q0.15.
compose::Expr logistic16(compose::Expr x);
compose::Expr hyperbolicTangent16(compose::Expr x);

/// An unsigned 16-bit sample and the step to the next. One word holds both, so one lookup finds
/// them.
std::pair<compose::Expr, compose::Expr> segmentAt(compose::Expr index, int64_t count,
                                                  llvm::function_ref<int64_t(int64_t)> sample);

/// Interpolates between 513 samples of `function`, which span the int16 codes of `from` and `to`.
compose::Expr interpolated16(compose::Expr codes, Quantization from, Quantization to,
                             llvm::function_ref<float(float)> function);

} // namespace qc::tflite
