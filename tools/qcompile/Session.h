#pragma once

#include "tools/qcompile/Commands.h"

namespace qc {

/// A model on its way through the phases.
class Session {
public:
  explicit Session(const Options &options);

  const Model &getModel() const { return model; }
  bool isReference() const { return options.target == referenceTarget; }

  /// The interpreter computes each tensor at the size's bound, so this lowers that to what is
  /// needed.
  void fitTo(llvm::ArrayRef<Sample> samples);
  void advanceTo(Phase last);
  std::string foldAndVerify(llvm::ArrayRef<Sample> samples);
  std::vector<Sample> samplesOrRandom(int count) const;

  /// With its archive, where there is a C compiler and the package has one.
  Library build();
  /// For running. Only a library for one target can have its layers watched.
  Toolchain toolchain(bool watchesLayers) const;
  Library build(const Toolchain &toolchain);

private:
  void chooseTargets();
  void refuseMisplacedOptions() const;
  void requireLibrary() const;
  void read(llvm::ArrayRef<ShapeRequest> shapes);
  void passIntegers();
  Library build(const ToolchainOptions &chosen, bool compiles);

  const Options &options;
  Settings settings;
  /// From the least capable to the most.
  std::vector<Target> targets;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  Model model;
  std::optional<recipes::Accuracy> accuracy;
  Phase phase = Phase::Import;
};

} // namespace qc
