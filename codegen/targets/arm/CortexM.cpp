#include "codegen/targets/Target.h"

#include <llvm/ADT/STLExtras.h>

namespace qc {
namespace {

/// `target` on a core that compilers call `core`. QEMU's Cortex-M55 runs the code of every other.
Target onCore(Target target, const std::string &core, const Words &moreFlags,
              bool hasFloatAbi = true) {
  Words flags = {"-mcpu=" + core, "-mthumb"};
  llvm::append_range(flags, moreFlags);
  Words clangFlags = {"--target=arm-none-eabi", "-fshort-enums", "-fomit-frame-pointer"};
  llvm::append_range(clangFlags, flags);
  target.cross = {.vendorProgram = "arm-none-eabi-gcc",
                  .howToInstall = "install clang or gcc-arm-none-eabi",
                  .vendorFlags = flags,
                  .clangFlags = clangFlags,
                  .hasFloatAbi = hasFloatAbi};
  target.emulator = {.command = {"qemu-system-arm", "-M", "mps3-an547", "-display", "none",
                                 "-monitor", "none", "-serial", "none", "-semihosting", "-kernel"},
                     .package = "qemu-system-arm and lld",
                     .linkers = {"ld.lld-22", "ld.lld", "arm-none-eabi-ld"},
                     .startup = "harness/cortex-m"};
  target.pinsPointers = true;
  target.stackMargin = 48;
  target.timeForRam = 0.08;
  return target;
}

} // namespace

Target cortexM0Target() {
  Target target = portableTarget();
  target.name = "cortex-m0";
  target.description = "Cortex-M0 and M0+, with the kernels of target c";
  target.dot = target.depthwiseDot = target.floatDot = plainDot(4, 2);
  target.alignment = 4;
  target = onCore(target, "cortex-m0plus", {"-mfloat-abi=soft"}, /*hasFloatAbi=*/false);
  // Room for the routines that multiply in 64 bits and do floats.
  target.stackMargin = 96;
  return target;
}

// A dot is one SMLAD. SXTB16 widens bytes 0 and 2 of a word, or 1 and 3, so a word serves two
// filters.
Target cortexDspTarget(const std::string &core, const std::string &fpu) {
  return onCore(
      {
          .name = core,
          .description = "Cortex-M with the DSP extension (M4; also cortex-m7 and cortex-m33)",
          .dot = {.kind = DotTile::Kind::Vector,
                  .depth = 2,
                  .inputType = DType::I16,
                  .vectorsPerLoad = 2,
                  .weightOrder = {0, 2, 1, 3},
                  .registers = 10,
                  .mostSums = 8,
                  .mostVectors = 6,
                  .weightCycles = 1.5,
                  .runCycles = 4},
          .depthwiseDot = plainDot(6),
          .floatDot = plainDot(16, 2),
          .stageCycles = 0.8,
          .nearBytes = 1024,
          .farBytes = 1024,
          .unrollLimit = 64,
          .loopDots = 64,
          .alignment = 4,
          .headers = {"arm/dsp.h", "scalar.h"},
      },
      core, {"-mfpu=" + fpu});
}

// A dot is four VMLADAVAs, each of 16 products into a scalar register.
Target cortexM55Target() {
  return onCore(
      {
          .name = "cortex-m55",
          .description = "Cortex-M55 and M85, with Helium",
          .lanes = 4,
          .hasRoundingMultiply = true,
          .hasRoundingShift = true,
          .dot = {.kind = DotTile::Kind::Accumulators,
                  .depth = 16,
                  .registers = 3,
                  .mostSums = 2,
                  .mostVectors = 1,
                  .cycles = 4,
                  .weightCycles = 4,
                  .runCycles = 2},
          .depthwiseDot = plainDot(5, 2),
          .floatDot = plainDot(6, 2),
          .stageCycles = 0.2,
          .epilogueCycles = 12,
          .nearBytes = 1024,
          .farBytes = 1024,
          .unrollLimit = 24,
          .loopDots = 16,
          .alignment = 16,
          .headers = {"arm/helium.h", "simd.h"},
      },
      "cortex-m55", {});
}

} // namespace qc
