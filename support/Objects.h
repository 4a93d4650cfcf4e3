#pragma once

#include "support/Files.h"

#include <vector>

namespace qc {

/// An object file's bytes of code and initialised data.
int64_t loadedBytes(const Path &object);
/// The address and size of a function in an ELF program; zeros if there is none.
std::pair<uint64_t, uint64_t> findFunction(const Path &program, llvm::StringRef name);
/// A static library with an index, the same on every run.
std::string makeArchive(const FileSet &objects);
/// Mach-O archives for several architectures, as one file.
std::string makeUniversal(const std::vector<std::string> &archives);

} // namespace qc
