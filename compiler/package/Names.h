#pragma once

#include "codegen/targets/Target.h"
#include "support/Files.h"

namespace qc {

/// `given` if it can name a library; if it is empty, a name after the model's file.
std::string libraryName(const std::string &given, const Path &modelPath);

/// Of the part of a library that is for one of its targets.
std::string variantName(const std::string &name, const Target &target);

} // namespace qc
