// What this machine can run.

#pragma once

#include "compiler/package/Toolchain.h"

namespace qc {

/// The toolchain that builds something this machine can run: natively, under QEMU, or else on C
/// models of the target's instructions.
Toolchain toolchainToRun(const Target &target, ToolchainOptions options);

/// Builds the user's operators for this machine, so that the interpreter can call them.
void loadOperators(const Words &sources);

/// Whether the programs of the target's emulator are installed.
bool hasEmulator(const Target &target);

/// The names of this machine's Vulkan devices, in their order.
Words findDevices(const Toolchain &toolchain);

} // namespace qc
