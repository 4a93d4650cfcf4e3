#include "codegen/targets/Target.h"

namespace qc {
namespace {

/// `target`, with the facts that follow from its dot.
Target withRelatedDots(Target target) {
  target.dot.kind = DotTile::Kind::Vector;
  target.dot.mostSums = target.dot.registers;
  target.dot.cycles = target.dot.inputCycles = target.dot.weightCycles = 0.5;
  // With few dots for each sum, a small tile lets one tile's epilogue overlap the next one's dots.
  target.depthwiseDot = target.dot;
  target.depthwiseDot.mostSums = target.dot.registers / 4 + 3;
  target.floatDot = target.dot;
  target.floatDot.kind = DotTile::Kind::Plain;
  target.floatDot.depth = 1;
  target.floatDot.latency = 4;
  --target.floatDot.registers;
  for (const std::string &feature : target.cpuFeatures)
    target.featureFlags.push_back("-m" + feature);
  target.cpuCheck = "x86/cpu.c";
  target.narrowGroup = 4;
  target.isSuperscalar = target.spendsFlash = true;
  target.loadsNibbles = target.hasHalfWordDot = target.translatesBytes = true;
  target.prefetchBytes = 4096;
  target.epilogueCycles = 3;
  target.nearBytes = 16 << 10;
  target.timeForRam = 0.002;
  target.stackMargin = 192 + target.alignment;
  return target;
}

} // namespace

// vpmaddwd on int16, because vpmaddubsw saturates on full-range bytes.
Target avx2Target() {
  return withRelatedDots({
      .name = "x86-avx2",
      .description = "x86-64 with AVX2 (Haswell, Zen and later)",
      .lanes = 8,
      .dot = {.depth = 2, .inputType = DType::I16, .registers = 14, .latency = 2},
      .farLoadCycles = 1,
      .stageCycles = 1.0 / 24,
      .farBytes = 192 << 10,
      .unrollLimit = 72,
      .alignment = 32,
      .headers = {"x86/avx2.h", "x86/madd.h", "x86/common.h", "simd.h"},
      .cpuFeatures = {"avx2"},
  });
}

Target avxVnniTarget() {
  return withRelatedDots({
      .name = "x86-avxvnni",
      .description = "x86-64 with AVX-VNNI (Alder Lake, Zen 5 and later)",
      .lanes = 8,
      .dot = {.depth = 4, .inputType = DType::U8, .registers = 15, .latency = 5},
      .farLoadCycles = 1,
      .stageCycles = 1.0 / 24,
      .farBytes = 256 << 10,
      .unrollLimit = 72,
      .alignment = 32,
      .headers = {"x86/avx2.h", "x86/avxvnni.h", "x86/common.h", "simd.h"},
      .cpuFeatures = {"avx2", "avxvnni"},
  });
}

Target avx512VnniTarget() {
  return withRelatedDots({
      .name = "x86-avx512vnni",
      .description = "x86-64 with AVX-512 VNNI (Cascade Lake, Zen 4 and later)",
      .lanes = 16,
      .dot = {.depth = 4, .inputType = DType::U8, .registers = 31, .latency = 4},
      .farLoadCycles = 2,
      .stageCycles = 1.0 / 48,
      .farBytes = 256 << 10,
      .unrollLimit = 96,
      .alignment = 64,
      .headers = {"x86/avx512vnni.h", "x86/common.h", "simd.h"},
      .cpuFeatures = {"avx512f", "avx512bw", "avx512vl", "avx512vnni"},
      .models = "x86/models/immintrin.h",
  });
}

} // namespace qc
