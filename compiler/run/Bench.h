#pragma once

#include "compiler/package/Page.h"
#include "compiler/run/Harness.h"

namespace qc {

/// Measures a compiled library, whole and by layer, and reports as a table or as JSON.
std::string bench(const Library &library, const Toolchain &toolchain, const Sample &sample,
                  bool asJson, Profile &profile);

} // namespace qc
