#pragma once

#include "compiler/package/Library.h"

namespace qc {

struct ToolchainOptions {
  /// Empty to search for one.
  std::string compiler;
  /// As on a command line; they follow ours, and so override them.
  std::string flags;
  /// Build on C models of the target's instructions.
  bool emulate = false;
};

/// A C compiler that takes gcc's options, set up for one target.
class Toolchain {
public:
  static constexpr llvm::StringLiteral howToGetOne =
      "install clang or gcc, or name a C compiler with --cc";

  /// Empty if no compiler was named and none is installed.
  static std::optional<Toolchain> find(const Target &target, const ToolchainOptions &options);

  /// Adds the archive, and the stack and flash that it takes.
  void compile(Library &library) const;
  /// Runs the compiler with `folder` on its include path.
  void run(const Path &folder, const std::vector<std::string> &arguments) const;

private:
  Toolchain(const Target &target, const ToolchainOptions &options, std::string program);

  std::string program;
  std::vector<std::string> flags;
  /// The folder of runtime-stub/ that stands in for the compiler's own intrinsics, if any.
  std::string models;
};

} // namespace qc
