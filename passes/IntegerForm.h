#pragma once

#include "dialects/graph/Graph.h"

namespace qc {

/// Why a float conv, sum or product cannot run on the integers behind its operands, in words for
/// the user. Empty if it can.
std::string whyNotInteger(mlir::Operation *op);

/// The parts of that answer: for an operand whose codes may have that many bytes, and for a conv's
/// weights of any width.
std::string whyNotCodes(mlir::Value value, int64_t bytes);
std::string whyNotPerFilter(graph::ConvOp conv);

/// A conv's dequantized constant weights less their zero points.
Tensor centredWeights(graph::DequantizeOp weights);

/// Why such weights cannot multiply bytes into 32-bit sums. Empty if they can.
std::string whyNotInt8(const Tensor &weights);

} // namespace qc
