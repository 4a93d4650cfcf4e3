#pragma once

#include "compiler/package/Library.h"

namespace qc {

/// `given` if it can name a library; if it is empty, a name after the model's file.
std::string libraryName(const std::string &given, const Path &modelPath);

/// Writes the library and its report. Refuses to replace a file that qcompile did not write.
void writeLibrary(Library &library, const Path &folder);

} // namespace qc
