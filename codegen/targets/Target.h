#pragma once

#include "support/Tensor.h"

#include <string>
#include <vector>

namespace qc {

/// What the dot instruction does in each lane, and what it costs.
struct DotTile {
  /// Products summed per lane.
  int64_t depth;
  DType inputType;
  /// In registers; weights are stored as int8.
  DType weightType;
  double cycles;
  double latency;
  /// Registers that it needs beside its operands.
  int64_t temporaries;
};

/// The facts from which shared code builds kernels. Shared code never asks which target it has.
struct Target {
  std::string name;
  std::string description;

  /// 32-bit lanes in a vector.
  int64_t lanes;
  int64_t vectorRegisters;
  /// Vectors that one `kernel.narrow` packs.
  int64_t narrowGroup;
  DotTile dot;
  /// Per vector loaded from the nearest memory, and from the next.
  double loadCycles;
  double farLoadCycles;
  /// Staged input that stays in the nearest memory, and in the next.
  int64_t nearBytes;
  int64_t farBytes;
  /// Dot instructions that one loop body may hold.
  int64_t unrollLimit;
  /// Of the arena, its buffers and the weights.
  int64_t alignment;

  /// The files of runtime-stub/ that define its vectors.
  std::vector<std::string> headers;
  /// As the C compiler and LLVM name them.
  std::vector<std::string> cpuFeatures;
  /// The folder of runtime-stub/ with C models of its instructions, if there is one.
  std::string models;
};

/// From the least to the most capable.
llvm::ArrayRef<Target> allTargets();
/// Also knows `host`. Null for an unknown name.
const Target *findTarget(llvm::StringRef name);
bool hostCanRun(const Target &target);

Target portableTarget();
Target avx2Target();
Target avx512VnniTarget();

} // namespace qc
