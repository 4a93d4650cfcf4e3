#pragma once

#include "support/Tensor.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace qc {

using Words = std::vector<std::string>;

/// How a dot product runs: what the instruction does in each lane, and what it costs.
struct DotTile {
  enum class Kind : uint8_t {
    /// No instruction: an ordinary multiply and add on each lane.
    Plain,
    /// `kernel.dot` on an ordinary vector of sums.
    Vector,
    /// `kernel.dot_pair`, on two pixels by half a vector of filters.
    Pairs,
    /// `kernel.dot` on sums that stay in accumulators until they are finished.
    Accumulators,
    /// Likewise, but a hand-written loop, `kernel.dot_run`, covers each contiguous run.
    Runs,
  };

  Kind kind = Kind::Plain;
  /// Products summed per lane.
  int64_t depth = 1;
  DType inputType = DType::I8;
  /// Every dot's inputs start at a multiple of this many elements.
  int64_t inputAlignment = 1;
  /// Elements that a run may read past its end, of inputs and of widened weights.
  int64_t readAhead = 0;
  /// Vectors of filters whose weights one load brings.
  int64_t vectorsPerLoad = 1;
  /// In each group of this many packed weights, the i-th is the one that would be `weightOrder[i]`.
  Shape weightOrder = {};
  /// The instruction reads int16 from memory, so each tile's weights are first widened in RAM.
  bool widensWeights = false;

  /// Registers for a tile's sums and weights.
  int64_t registers = 0;
  /// Vectors in a tile, at most: of sums, and of filters.
  int64_t mostSums = 0;
  int64_t mostVectors = 8;

  /// Cycles: of a dot, until its result, to load its operands, and to enter a run.
  double cycles = 1;
  double latency = 1;
  double inputCycles = 1;
  double weightCycles = 1;
  double runCycles = 0;

  /// Of one step of a tile, where loads overlap its dots.
  double overlapped(double dots, double loads) const {
    constexpr double exposedShare = 0.2;
    return std::max({dots, loads, latency}) + loads * exposedShare;
  }
};

/// How to compile for another CPU than this machine's.
struct CrossCompiler {
  /// The vendor's usual compiler, and what to tell the user who lacks any.
  std::string vendorProgram;
  std::string howToInstall;
  Words vendorFlags = {};
  /// Empty if clang cannot compile for it.
  Words clangFlags = {};
  /// If not empty, clang's own assembler will not do, and llvm-mc runs with these.
  Words assemblerFlags = {};
  bool hasFloatAbi = false;
  /// Whether its C library has threads and mapped files.
  bool hasPosix = false;
};

/// How to run its code under QEMU.
struct Emulator {
  /// The program's path follows.
  Words command;
  std::string package;
  /// The programs that can link for it, in order of preference, and their flags.
  Words linkers;
  Words linkerFlags = {};
  /// In runtime-stub/, without `.c` and `.ld`.
  std::string startup;
};

/// The facts from which shared code builds kernels. Shared code never asks which target it has.
struct Target {
  std::string name;
  std::string description;
  /// What its users must know of how it was tested, if anything.
  std::string caveat = {};

  /// 32-bit lanes in a vector.
  int64_t lanes = 1;
  /// Invocations in a workgroup; 0 for a CPU.
  int64_t groupSize = 0;
  /// Vectors that one `kernel.narrow` packs.
  int64_t narrowGroup = 1;
  /// Whether `kernel.mul_high` is one instruction, and likewise `kernel.rounding_shift`.
  bool hasRoundingMultiply = false;
  bool hasRoundingShift = false;
  /// Whether it has `kernel.dot_halves` and `kernel.load_pairs`.
  bool hasHalfWordDot = false;
  /// For integer convs, for depthwise ones, and for floats.
  DotTile dot;
  DotTile depthwiseDot = {};
  DotTile floatDot = {};
  /// In place of `dot`, where there are always several pixels.
  std::optional<DotTile> pairDot = {};

  /// Whether it runs ahead, so that loads cost nothing beside arithmetic, and chains of steps more.
  bool isSuperscalar = false;
  /// Whether it has `kernel.translate`.
  bool translatesBytes = false;
  /// Whether it has `kernel.load_nibbles`.
  bool loadsNibbles = false;
  /// How far ahead of a stream of loads to prefetch; 0 for no prefetching at all.
  int64_t prefetchBytes = 0;
  /// Whether tiles use `kernel.pin`.
  bool pinsPointers = false;
  /// Whether they pin each constant too, lest a compiler load it before the loop, and then spill
  /// it.
  bool pinsConstants = false;
  /// Per vector of weights that comes from beyond the nearest memory.
  double farLoadCycles = 0;
  /// Per byte staged, and per vector that passes through an epilogue.
  double stageCycles = 1;
  double epilogueCycles = 10;
  /// Of one `kernel.narrow`.
  double narrowCycles = 2;
  /// Staged input that stays in the nearest memory, and in the next.
  int64_t nearBytes = 0;
  int64_t farBytes = 0;
  /// Output columns in a band, where a row has at least twice as many.
  int64_t bandColumns = INT32_MAX;
  /// Inputs that a linear layer may widen for its dots; one with more uses plain products.
  int64_t mostWidenedInputs = INT32_MAX;
  /// Dots that a loop body may hold, and that it should.
  int64_t unrollLimit = 24;
  int64_t loopDots = 1;
  /// The share of time that one more size of tile must save to be worth its code.
  double tileSizePenalty = 0.01;
  /// The share of time that the default schedule gives up for less RAM.
  double timeForRam = 0;
  /// Whether constants may grow several times, for speed.
  bool spendsFlash = false;

  /// The shares that a large layer is cut into.
  int64_t threads = 1;
  std::string optimizationFlag = "-O2";

  /// Of the arena, its buffers and the weights.
  int64_t alignment = 16;
  /// Stack beyond the frames that a compiler reports: a red zone, and those of support routines.
  int64_t stackMargin = 64;

  /// The files of runtime-stub/ that define its vectors.
  Words headers;
  /// What a CPU needs to run it, as LLVM names them, and the flags that let a C compiler use them.
  Words cpuFeatures = {};
  Words featureFlags = {};
  /// The file of runtime-stub/ that asks a CPU for those, if there is one.
  std::string cpuCheck = {};
  /// The header of runtime-stub/ with C models of its instructions, if there is one.
  std::string models = {};
  std::optional<CrossCompiler> cross = {};
  std::optional<Emulator> emulator = {};
  /// It stands for the slices of an .xcframework.
  bool isFramework = false;

  bool isGpu() const { return groupSize > 0; }
};

inline constexpr const char *goalNames[] = {"speed", "size", "ram"};

/// This machine's kinds come first, from the least to the most capable.
llvm::ArrayRef<Target> allTargets();
/// Also knows `host`, and other names for a core. Null for an unknown name.
const Target *findTarget(llvm::StringRef name);
/// The same, with its facts set for one of `goalNames`. Empty for an unknown name or goal.
std::optional<Target> findTarget(llvm::StringRef name, llvm::StringRef goal);
Words targetNames();
bool hostCanRun(const Target &target);

/// A plain multiply and add, for a core with that many registers to spare.
DotTile plainDot(int64_t registers, double cycles = 1);

Target portableTarget();
Target avx2Target();
Target avxVnniTarget();
Target avx512VnniTarget();
Target neonTarget();
Target dotprodTarget();
Target i8mmTarget();
Target appleTarget();
/// The same kernels, compiled for one of Apple's systems.
Target onApple(Target target, const std::string &triple);
Target cortexM0Target();
/// For a core with the DSP extension, as compilers name it, and the FPU that it may have.
Target cortexDspTarget(const std::string &core, const std::string &fpu);
Target cortexM55Target();
Target lx6Target();
Target hifi4Target();
Target s3Target();
Target vulkanTarget();

} // namespace qc
