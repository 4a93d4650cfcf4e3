#pragma once

#include "compiler/package/Toolchain.h"

namespace qc {

/// The values of `--package`. Those after `shared` need no C compiler.
inline constexpr const char *packageNames[] = {"static",  "shared", "sources",
                                               "esp-idf", "zephyr", "arduino"};

/// Moves the library's sources to where its package has them, and adds that package's own files.
void arrangePackage(Library &library);

Library buildXcframework(const Model &model, const Settings &settings,
                         const ToolchainOptions &options);
/// For these frameworks, which lie beside it.
std::string printSwiftPackage(const Words &names);

} // namespace qc
