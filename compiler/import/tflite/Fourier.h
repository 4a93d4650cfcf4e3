#pragma once

#include "compiler/import/GraphBuilder.h"

namespace qc::tflite {

/// Along the last axis, between `length` reals and `length / 2 + 1` complex numbers. The length is
/// a power of two, from 4 on.
mlir::Value realTransform(GraphBuilder &g, mlir::Value x, int64_t length, bool isInverse);

} // namespace qc::tflite
