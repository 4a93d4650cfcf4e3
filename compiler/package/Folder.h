#pragma once

#include "compiler/package/Library.h"

namespace qc {

/// Writes the library and its report. Refuses to replace a file that qcompile did not write.
void writeLibrary(Library &library, const Path &folder);

} // namespace qc
