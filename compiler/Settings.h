#pragma once

#include "codegen/targets/Target.h"

namespace qc {

/// What the user chose about a library.
struct Settings {
  /// Set for `goal`.
  Target target = allTargets().front();
  /// A C identifier, which starts every symbol and file name.
  std::string name = {};
  std::string goal = "speed";
  /// For `ram_bytes`.
  std::optional<int64_t> ramLimit = {};
  /// The arena's limit; a second, slow one takes the rest.
  std::optional<int64_t> fastRam = {};
  /// The inputs lie in the arena.
  bool overwriteInput = false;
  bool selfTest = false;
  /// The weights stay out of the archive, and the caller passes them.
  bool weightsFile = false;
  std::string weightsSection = {};
  std::string arenaSection = {};

  /// One of `packageNames`.
  std::string package = "static";
  /// The library that chooses between this one and others, if there is one.
  std::string variantOf = {};

  bool hasBinary() const { return package == "static" || package == "shared"; }
  bool isForFirmware() const {
    return package == "esp-idf" || package == "zephyr" || package == "arduino";
  }
  std::string macro(llvm::StringRef suffix) const {
    return llvm::StringRef(name).upper() + "_" + suffix.str();
  }
};

} // namespace qc
