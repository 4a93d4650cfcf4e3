#pragma once

#include "compiler/package/Toolchain.h"

namespace qc {

/// The toolchain that builds something this machine can run: on C models of the target's
/// instructions if the CPU lacks them.
Toolchain toolchainToRun(const Target &target, ToolchainOptions options);

/// A library linked into a program that feeds it.
class Harness {
public:
  /// With `watchLayers`, the library is compiled with its layer hook on.
  Harness(const Library &library, const Toolchain &toolchain, bool watchLayers);

  /// For each sample: every layer's result if they are watched, then the model's outputs.
  std::vector<Sample> run(llvm::ArrayRef<Sample> samples) const;
  /// Seconds for one inference, then for each layer if they are watched.
  std::vector<double> time(const Sample &sample) const;

private:
  std::unique_ptr<llvm::MemoryBuffer> execute(const std::string &mode,
                                              llvm::ArrayRef<Sample> samples) const;

  const Library &library;
  bool watchLayers;
  TemporaryFolder folder;
};

} // namespace qc
