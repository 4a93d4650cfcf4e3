#include "codegen/targets/Target.h"

namespace qc {

Target portableTarget() {
  return {
      .name = "c",
      .description = "portable C99, for any little-endian CPU",
      .lanes = 1,
      .vectorRegisters = 12,
      .narrowGroup = 1,
      .dot = {.depth = 1,
              .inputType = DType::I8,
              .weightType = DType::I8,
              .cycles = 1,
              .latency = 1,
              .temporaries = 0},
      .loadCycles = 1,
      .farLoadCycles = 1,
      .nearBytes = 1024,
      .farBytes = 1024,
      .unrollLimit = 24,
      .alignment = 16,
      .headers = {"portable.h"},
      .cpuFeatures = {},
      .models = {},
  };
}

} // namespace qc
