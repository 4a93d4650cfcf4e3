#pragma once

#include "compiler/Pipeline.h"
#include "compiler/data/Inputs.h"
#include "compiler/import/Import.h"
#include "compiler/package/Toolchain.h"
#include "compiler/recipes/Quantize.h"

namespace qc {

/// The interpreter, which runs a model but makes no library.
constexpr llvm::StringLiteral referenceTarget = "reference";

struct Options {
  std::string model;
  std::string target = "host";
  /// But for its target, and with a name only if the user gave one.
  Settings settings;
  int64_t threads = 1;
  ImportOptions import;
  recipes::Request recipe;
  bool quantizedIo = false;
  /// The library's folder, or the .npz of `run`.
  std::string output;
  std::optional<Phase> stopAfter;
  ToolchainOptions toolchain;
  InputOptions inputs;
  std::string labels;
  bool json = false;
  std::string html;
  /// For completion: the words that may follow each command, and each option that has choices.
  std::map<std::string, Words> vocabulary;
};

// Each returns what goes to standard output.
std::string compileCommand(const Options &options);
std::string runCommand(const Options &options);
std::string verifyCommand(const Options &options);
std::string benchCommand(const Options &options);
std::string inspectCommand(const Options &options);
std::string operatorsCommand(const Options &options);
std::string recipesCommand(const Options &options);
std::string completionCommand(const Options &options);
std::string targetsCommand(const Options &options);

} // namespace qc
