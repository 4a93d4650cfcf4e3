#pragma once

#include "compiler/run/Host.h"

namespace qc {

/// What one inference costs.
struct Cost {
  /// Seconds on this machine; otherwise instructions, or modelled vector instructions.
  double whole = 0;
  /// Empty unless layers are watched.
  std::vector<double> layers = {};
  /// 0 where it is not measured.
  int64_t stackBytes = 0;
  /// A GPU's name and tier.
  std::string device = {};
};

/// A compiled library, linked into a program that feeds it.
class Harness {
public:
  /// With `watchLayers`, the library is compiled again with its layer hook on. A GPU times its
  /// layers without.
  Harness(const Library &library, const Toolchain &toolchain, bool watchLayers);

  /// For each sample: every layer's result if they are watched, then the model's outputs.
  std::vector<Sample> run(llvm::ArrayRef<Sample> samples) const;
  Cost measure(const Sample &sample) const;

private:
  /// What the program wrote for one sample.
  struct Record {
    Sample tensors;
    /// The layer of each call of the hook.
    Shape turns;
    int64_t stackBytes = 0;
  };

  bool isBare() const { return !toolchain.isEmulating() && library.target().emulator; }
  void link(const Words &objects) const;
  /// Gives what the program printed.
  std::string execute(llvm::ArrayRef<Sample> samples, const Words &options) const;
  std::vector<Record> readRecords(llvm::ArrayRef<Sample> samples) const;
  Cost countInstructions(const Sample &sample) const;

  const Library &library;
  const Toolchain &toolchain;
  bool watchLayers;
  TemporaryFolder folder;
  Path program = folder / "harness-program";
};

} // namespace qc
