#pragma once

#include "codegen/targets/Target.h"
#include "compiler/Model.h"
#include "support/Files.h"

namespace qc {

/// What a report says of one kernel launch.
struct LayerFacts {
  std::string name;
  std::string summary;
  std::string method;
  int64_t multiplyAccumulates;
  int64_t weightBytes;
};

/// What holds only for one C compiler and its flags.
struct Compilation {
  std::string compiler;
  std::vector<std::string> flags;
  /// Empty if the compiler did not state a bound.
  std::optional<int64_t> stackBytes;
  int64_t flashBytes = 0;
};

/// A model as C, held in memory until it is written out or run.
struct Library {
  /// After the fuse phase; its layers are the library's, in order.
  const Model &model;
  const Target &target;
  /// A C identifier, which starts every symbol and file name.
  std::string name;

  FileSet files;
  int64_t arenaBytes = 0;
  std::vector<LayerFacts> layers;
  std::optional<Compilation> compilation;

  std::string macro(llvm::StringRef suffix) const {
    return llvm::StringRef(name).upper() + "_" + suffix.str();
  }
  std::string archiveName() const { return "lib" + name + ".a"; }
  std::vector<std::string> sourceNames() const { return {name + ".c", name + "_weights.c"}; }
};

/// Builds the kernels, plans the memory and prints the sources.
Library generateLibrary(const Model &model, const Target &target, const std::string &name);

/// `given` if it can name a library; if it is empty, a name after the model's file.
std::string libraryName(const std::string &given, const Path &modelPath);

/// Writes the library and its report. Refuses to replace a file that qcompile did not write.
void writeLibrary(const Library &library, const Path &folder);

} // namespace qc
