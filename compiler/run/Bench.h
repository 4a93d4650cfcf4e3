#pragma once

#include "compiler/run/Harness.h"

namespace qc {

/// Measures a compiled library, whole and by layer, and reports as a table or as JSON.
std::string bench(const Library &library, const Toolchain &toolchain, const Sample &sample,
                  bool asJson);

} // namespace qc
