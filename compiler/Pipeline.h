#pragma once

#include "codegen/targets/Target.h"

#include <mlir/IR/BuiltinOps.h>

namespace qc {

enum class Phase : uint8_t { Import, Simplify, Fold, Fuse, BuildKernels, PlanMemory };

/// In the order of the phases, as `--stop-after` spells them.
inline constexpr const char *phaseNames[] = {"import", "simplify",      "fold",
                                             "fuse",   "build-kernels", "plan-memory"};

void registerDialects(mlir::DialectRegistry &registry);

/// Takes a module from the end of phase `done` to the end of phase `last`.
void runPhases(mlir::ModuleOp module, Phase done, Phase last, const Target &target);

} // namespace qc
