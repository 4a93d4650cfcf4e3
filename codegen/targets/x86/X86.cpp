#include "codegen/targets/Target.h"

namespace qc {

// vpmaddwd on int16, because vpmaddubsw saturates on full-range bytes.
Target avx2Target() {
  return {
      .name = "x86-avx2",
      .description = "x86-64 with AVX2 (Haswell, Zen and later)",
      .lanes = 8,
      .vectorRegisters = 16,
      .narrowGroup = 4,
      .dot = {.depth = 2,
              .inputType = DType::I16,
              .weightType = DType::I16,
              .cycles = 0.5,
              .latency = 2,
              .temporaries = 1},
      .loadCycles = 0.5,
      .farLoadCycles = 1,
      .nearBytes = 16 << 10,
      .farBytes = 192 << 10,
      .unrollLimit = 72,
      .alignment = 32,
      .headers = {"x86/avx2.h", "simd.h"},
      .cpuFeatures = {"avx2"},
      .models = {},
  };
}

Target avx512VnniTarget() {
  return {
      .name = "x86-avx512vnni",
      .description = "x86-64 with AVX-512 VNNI (Cascade Lake, Zen 4 and later)",
      .lanes = 16,
      .vectorRegisters = 32,
      .narrowGroup = 4,
      .dot = {.depth = 4,
              .inputType = DType::U8,
              .weightType = DType::I8,
              .cycles = 0.5,
              .latency = 4,
              .temporaries = 0},
      .loadCycles = 0.5,
      .farLoadCycles = 2,
      .nearBytes = 16 << 10,
      .farBytes = 256 << 10,
      .unrollLimit = 96,
      .alignment = 64,
      .headers = {"x86/avx512vnni.h", "simd.h"},
      .cpuFeatures = {"avx512f", "avx512bw", "avx512vl", "avx512vnni"},
      .models = "x86/models",
  };
}

} // namespace qc
