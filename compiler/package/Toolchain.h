#pragma once

#include "compiler/package/Library.h"

namespace qc {

struct ToolchainOptions {
  /// Empty to search for one.
  std::string compiler = {};
  /// As on a command line; they follow ours, and so override them.
  std::string flags = {};
  /// hard, softfp or soft; empty for the target's usual one.
  std::string floatAbi = {};
  /// Build for this machine, on C models of the target's instructions.
  bool emulate = false;
  /// The Vulkan device and tier to run on; empty for the best.
  std::string device = {};
  std::string tier = {};
  /// C files with the user's operators, for a program that runs the library.
  Words linked = {};
};

/// A C compiler that takes gcc's options, set up for one target.
class Toolchain {
public:
  /// Empty if no compiler was named and none is installed, or the target's headers are missing.
  static std::optional<Toolchain> find(const Target &target, const ToolchainOptions &options);
  static std::string howToGetOne(const Target &target);

  /// Adds the archive, and the stack and flash that it takes.
  void compile(Library &library) const;
  /// Compiles `name`, a C file in `folder`, and gives the object's path.
  Path compileObject(const Path &folder, const std::string &name,
                     const Words &moreFlags = {}) const;
  /// Runs the compiler with `folder` on its include path, and gives what it printed.
  std::string run(const Path &folder, const Words &arguments) const;

  const ToolchainOptions &options() const { return chosen; }
  bool isEmulating() const { return chosen.emulate; }
  /// The archive of routines for what the core lacks, from the vendor's compiler; empty without
  /// one.
  std::string supportArchive() const;

private:
  Toolchain(const Target &target, const ToolchainOptions &options, std::string program);
  std::string linkShared(const Library &library, const FileSet &objects) const;
  bool hasHeader(const std::string &name) const;

  Target target;
  std::string program;
  std::string version;
  Words flags;
  Words abiFlags;
  /// The separate assembler's command, if there is one.
  Words assembler;
  ToolchainOptions chosen;
};

} // namespace qc
