#include "codegen/targets/Target.h"

namespace qc {

// A dot is SMULL and SADALP, which is exact for any bytes.
Target neonTarget() {
  // Android keeps x18 for itself.
  Words flags = {"-fPIC", "-ffixed-x18"}, clangFlags = flags;
  // Without a cross gcc beside them, clang does not find Debian's headers.
  clangFlags.insert(clangFlags.end(),
                    {"--target=aarch64-linux-gnu", "-idirafter/usr/aarch64-linux-gnu/include"});
  DotTile dot = {.kind = DotTile::Kind::Vector,
                 .depth = 2,
                 .registers = 29,
                 .mostSums = 24,
                 .latency = 3,
                 .weightCycles = 0.5};
  Target target = {.name = "aarch64-neon",
                   .description = "Any AArch64 core, on Linux or Android",
                   .lanes = 4,
                   .narrowGroup = 4,
                   .hasRoundingMultiply = true,
                   .hasRoundingShift = true,
                   .dot = dot,
                   .depthwiseDot = dot,
                   .floatDot = {.registers = 29, .mostSums = 24, .latency = 4, .weightCycles = 0.5},
                   .isSuperscalar = true,
                   .translatesBytes = true,
                   .loadsNibbles = true,
                   .prefetchBytes = 1024,
                   .pinsConstants = true,
                   .farLoadCycles = 1,
                   .stageCycles = 1.0 / 12,
                   .epilogueCycles = 3,
                   .narrowCycles = 5,
                   .nearBytes = 16 << 10,
                   .farBytes = 128 << 10,
                   .unrollLimit = 96,
                   .loopDots = 96,
                   .timeForRam = 0.002,
                   .spendsFlash = true,
                   .stackMargin = 128,
                   .headers = {"aarch64/neon.h", "aarch64/mull.h", "simd.h"},
                   .cpuCheck = "aarch64/cpu.c",
                   .cross = CrossCompiler{.vendorProgram = "aarch64-linux-gnu-gcc",
                                          .howToInstall = "install clang or gcc-aarch64-linux-gnu",
                                          .vendorFlags = flags,
                                          .clangFlags = clangFlags,
                                          .hasPosix = true},
                   .emulator = Emulator{.command = {"qemu-aarch64", "-cpu", "cortex-a53"},
                                        .package = "qemu-user and lld",
                                        .linkers = {"ld.lld-22", "ld.lld", "aarch64-linux-gnu-ld"},
                                        .startup = "harness/aarch64"}};
  target.depthwiseDot.mostSums = 16;
  return target;
}

Target dotprodTarget() {
  Target target = neonTarget();
  target.name = "aarch64-dotprod";
  target.description = "AArch64 with SDOT (Cortex-A55, A75 and later), on Linux or Android";
  for (DotTile *dot : {&target.dot, &target.depthwiseDot}) {
    dot->depth = 4;
    dot->registers = 30;
    dot->cycles = dot->inputCycles = 0.5;
    dot->weightCycles = 0.25;
  }
  target.headers[1] = "aarch64/dotprod.h";
  target.cpuFeatures = {"dotprod"};
  target.featureFlags = {"-march=armv8.2-a+dotprod"};
  target.emulator->command.back() = "cortex-a76";
  return target;
}

Target i8mmTarget() {
  Target target = dotprodTarget();
  target.name = "aarch64-i8mm";
  target.description =
      "AArch64 with SMMLA (Cortex-A510, A710, Neoverse V1 and later), on Linux or Android";
  target.pairDot = {.kind = DotTile::Kind::Pairs,
                    .depth = 8,
                    .registers = 30,
                    .mostSums = 24,
                    .cycles = 0.5,
                    .latency = 3,
                    .inputCycles = 0.75,
                    .weightCycles = 0.5};
  target.headers.emplace_back("aarch64/i8mm.h");
  target.cpuFeatures.emplace_back("i8mm");
  target.featureFlags.front() += "+i8mm";
  target.emulator->command.back() = "max";
  return target;
}

Target onApple(Target target, const std::string &triple) {
  target.cross = {.vendorProgram = "clang",
                  .howToInstall = "install clang",
                  .clangFlags = {"--target=" + triple}};
  target.emulator.reset();
  return target;
}

Target appleTarget() {
  Target target = onApple(dotprodTarget(), "arm64-apple-macos11");
  target.name = "apple";
  target.isFramework = true;
  target.description = "iOS, its simulator and macOS, as an .xcframework";
  target.caveat = "Linked by lld, but never by Xcode, and never run";
  return target;
}

} // namespace qc
