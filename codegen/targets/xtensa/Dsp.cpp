#include "codegen/targets/Target.h"

namespace qc {
namespace {

constexpr const char *neverRun = "Tested on C models only; never run on the core.";

} // namespace

// A dot is four AE_MULAAAAQ16s, each of four products. A depthwise one is an AE_MULA16X4.
Target hifi4Target() {
  return {
      .name = "xtensa-hifi4",
      .description = "Cadence HiFi 4 DSP",
      .caveat = neverRun,
      .lanes = 4,
      .hasRoundingMultiply = true,
      // Three pixels fill the 16 registers: 12 sums, three inputs and one filter's weights.
      .dot = {.kind = DotTile::Kind::Accumulators,
              .depth = 4,
              .inputType = DType::I16,
              .inputAlignment = 4,
              .registers = 4,
              .mostSums = 3,
              .cycles = 4,
              .weightCycles = 4,
              .runCycles = 2},
      .depthwiseDot = {.kind = DotTile::Kind::Vector,
                       .inputType = DType::I16,
                       .readAhead = 4,
                       .widensWeights = true,
                       .registers = 6,
                       .mostSums = 4,
                       .inputCycles = 2},
      .floatDot = plainDot(3, 8),
      .stageCycles = 0.4,
      .epilogueCycles = 30,
      .nearBytes = 2048,
      .farBytes = 2048,
      .unrollLimit = 36,
      .loopDots = 6,
      .timeForRam = 0.08,
      .alignment = 8,
      .headers = {"xtensa/hifi4.h", "xtensa/lanes.h", "simd.h"},
      .models = "xtensa/models/hifi4-models.h",
      .cross = CrossCompiler{.vendorProgram = "xt-clang",
                             .howToInstall = "install Cadence's xt-clang and set XTENSA_CORE",
                             .vendorFlags = {"-mlongcalls"}},
  };
}

// A dot is an EE.VMULAS.S8.ACCX of 16 products for each lane. A depthwise one is one
// EE.VMULAS.S8.QACC. There is one accumulator of each kind.
Target s3Target() {
  return {
      .name = "xtensa-s3",
      .description = "ESP32-S3 (Xtensa LX7 with its vector unit)",
      .caveat = neverRun,
      .lanes = 16,
      .dot = {.kind = DotTile::Kind::Runs,
              .depth = 16,
              .readAhead = 15,
              .registers = 2,
              .mostSums = 1,
              .cycles = 24,
              .inputCycles = 4,
              .weightCycles = 0,
              .runCycles = 120},
      .depthwiseDot = {.kind = DotTile::Kind::Accumulators,
                       .readAhead = 15,
                       .registers = 2,
                       .mostSums = 1,
                       .inputCycles = 5,
                       .weightCycles = 2},
      .floatDot = plainDot(2, 64),
      .stageCycles = 0.5,
      .epilogueCycles = 300,
      .nearBytes = 2048,
      .farBytes = 2048,
      .unrollLimit = 25,
      .timeForRam = 0.08,
      .alignment = 16,
      .headers = {"xtensa/pie.h", "xtensa/s3.h", "xtensa/lanes.h", "simd.h"},
      .models = "xtensa/models/pie-models.h",
      .cross = CrossCompiler{.vendorProgram = "xtensa-esp32s3-elf-gcc",
                             .howToInstall = "install ESP-IDF's xtensa-esp32s3-elf-gcc",
                             .vendorFlags = {"-mlongcalls"}},
  };
}

} // namespace qc
