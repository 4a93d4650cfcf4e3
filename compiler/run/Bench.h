#pragma once

#include "compiler/run/Harness.h"

namespace qc {

/// Times a library on this machine, whole and by layer, and reports as a table or as JSON.
std::string bench(const Library &library, const ToolchainOptions &options, const Sample &sample,
                  bool asJson);

} // namespace qc
