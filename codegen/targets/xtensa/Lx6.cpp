#include "codegen/targets/Target.h"

namespace qc {
namespace {

/// clang knows the ESP32's options, but not the core by name.
Words clangFlags() {
  Words flags = {"--target=xtensa", "-fomit-frame-pointer", "-fno-integrated-as"};
  // With other sections between functions, their literals land where no linker script expects them.
  flags.insert(flags.end(), {"-fno-function-sections", "-fno-jump-tables"});
  for (std::string option : {"density", "windowed", "loop", "mac16", "mul16", "mul32", "mul32high",
                             "div32", "sext", "nsa", "minmax", "clamps", "exception", "fp"})
    flags.insert(flags.end(), {"-Xclang", "-target-feature", "-Xclang", "+" + option});
  return flags;
}

} // namespace

// MAC16 multiplies two int16 and loads the next word in one instruction.
Target lx6Target() {
  return {
      .name = "xtensa-lx6",
      .description = "ESP32 (Xtensa LX6 with MAC16)",
      .dot = {.kind = DotTile::Kind::Runs,
              .depth = 4,
              .inputType = DType::I16,
              .inputAlignment = 2,
              .readAhead = 2,
              .weightOrder = {0, 2, 1, 3},
              .widensWeights = true,
              .registers = 2,
              .mostSums = 1,
              .cycles = 4,
              .inputCycles = 0,
              .weightCycles = 0,
              .runCycles = 7},
      .depthwiseDot = plainDot(6, 2),
      .floatDot = plainDot(12, 2),
      .pinsPointers = true,
      .stageCycles = 1.6,
      .epilogueCycles = 20,
      .nearBytes = 2048,
      .farBytes = 2048,
      .unrollLimit = 36,
      .timeForRam = 0.2,
      .alignment = 4,
      .headers = {"xtensa/mac16.h", "scalar.h"},
      .cross = CrossCompiler{.vendorProgram = "xtensa-esp32-elf-gcc",
                             .howToInstall =
                                 "install clang-22 and llvm-22, or ESP-IDF's xtensa-esp32-elf-gcc",
                             .vendorFlags = {"-mlongcalls"},
                             .clangFlags = clangFlags(),
                             .assemblerFlags = {"-triple=xtensa", "-mcpu=esp32"}},
      .emulator = Emulator{.command = {"qemu-xtensa", "-cpu", "de233_fpu"},
                           .package = "qemu-user and binutils-xtensa-lx106",
                           .linkers = {"xtensa-lx106-elf-ld", "xtensa-esp32-elf-ld"},
                           .linkerFlags = {"-z", "noexecstack"},
                           .startup = "harness/xtensa"},
  };
}

} // namespace qc
