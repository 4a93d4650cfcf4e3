#pragma once

#include "codegen/c/ModelPrinter.h"
#include "compiler/Model.h"
#include "compiler/Settings.h"
#include "compiler/recipes/Accuracy.h"
#include "support/Files.h"

namespace qc {

class Toolchain;

/// What a report says of one kernel launch.
struct LayerFacts {
  std::string name;
  std::string summary;
  std::string method;
  int64_t multiplyAccumulates;
  int64_t weightBytes = 0;
  /// How many of its result's axes shrink with the model's size.
  size_t sizedAxes;
  /// The user's nodes that it runs, and the layers whose results it reads.
  Words nodes = {};
  Shape sources = {};
  /// The most bytes of the arenas that matter while it runs, and when.
  int64_t liveBytes = 0;
  double peakTime = 0;
};

/// Where a buffer, or a row of one, lies for how long. Time counts layers.
struct Placement {
  size_t layer;
  double begin;
  double end;
  /// The slow arena counts as lying after the other.
  int64_t offset;
  int64_t bytes;
};

/// What holds only for one C compiler and its flags.
struct Compilation {
  std::string compiler;
  Words flags;
  /// Empty if the compiler did not state a bound.
  std::optional<int64_t> stackBytes;
  int64_t flashBytes = 0;
  FileSet objects = {};
};

/// A model as C, held in memory until it is written out or run.
struct Library {
  const Model &model;
  Settings settings;
  /// The model's graph after the schedule phase; its layers are the library's, in order.
  mlir::OwningOpRef<mlir::ModuleOp> scheduled;

  FileSet files = {};
  int64_t arenaBytes = 0;
  int64_t slowArenaBytes = 0;
  int64_t stateBytes = 0;
  int64_t weightBytes = 0;
  /// Of NAME_run.
  c::Parameters parameters = {};
  bool checksIndices = false;
  /// Where each input lies in the last arena, if inputs may be overwritten.
  Shape inputOffsets = {};
  std::vector<LayerFacts> layers = {};
  std::vector<Placement> placements = {};
  std::optional<Compilation> compilation = {};
  std::optional<recipes::Accuracy> accuracy = {};
  /// If not empty, the library only chooses among these.
  std::vector<Library> variants = {};

  const std::string &name() const { return settings.name; }
  const Target &target() const { return settings.target; }
  mlir::func::FuncOp function() const { return graph::modelFunction(*scheduled); }
  std::string macro(llvm::StringRef suffix) const { return settings.macro(suffix); }
  /// Whether it comes with the helpers that need POSIX.
  bool hasPosix() const {
    return settings.variantOf.empty() && !settings.isForFirmware() &&
           (!target().cross || target().cross->hasPosix);
  }
  bool hasPool() const { return target().threads > 1 && hasPosix(); }
  bool hasMapper() const { return settings.weightsFile && hasPosix(); }
  bool hasCpuCheck() const { return !target().cpuCheck.empty(); }
  std::string archiveName() const { return "lib" + name() + ".a"; }
  std::string sharedName() const { return "lib" + name() + ".so"; }
  Words sourceNames() const;

  /// Of the inputs and outputs that the caller holds apart from the arenas.
  int64_t portBytes() const;
  std::optional<int64_t> stackBytes() const {
    return compilation ? compilation->stackBytes : std::nullopt;
  }
  /// Without the stack, where that is not known.
  int64_t ramBytes() const {
    return arenaBytes + slowArenaBytes + stateBytes + portBytes() + stackBytes().value_or(0);
  }
};

/// Schedules a fused model within the limit on RAM, builds its kernels and prints the sources. With
/// a toolchain, also compiles them.
Library buildLibrary(const Model &model, const Settings &settings, const Toolchain *toolchain);

} // namespace qc
