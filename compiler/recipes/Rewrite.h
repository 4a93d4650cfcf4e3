#pragma once

#include "compiler/Model.h"
#include "compiler/recipes/Ranges.h"
#include "compiler/recipes/Rounding.h"

namespace qc::recipes {

/// A float model again, with the quantize and dequantize ops that an importer would give it.
struct Quantized {
  Model model;
  /// By the float model's tensors, and by its layers.
  llvm::DenseMap<mlir::Value, Quantizer> quantizers;
  llvm::DenseMap<mlir::Operation *, double> weightNoise;
  /// For a quantized tensor its codes, and for another itself.
  llvm::DenseMap<mlir::Value, mlir::Value> counterparts;
};

Quantized insertQuantizers(const Model &model, const Plan &plan, const Calibration &calibration);

} // namespace qc::recipes
