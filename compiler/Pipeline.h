#pragma once

#include "compiler/Settings.h"

#include <mlir/IR/BuiltinOps.h>

namespace qc {

enum class Phase : uint8_t { Import, Simplify, Fold, Fuse, Schedule, BuildKernels, PlanMemory };

/// In the order of the phases, as `--stop-after` spells them.
inline constexpr const char *phaseNames[] = {"import",   "simplify",      "fold",       "fuse",
                                             "schedule", "build-kernels", "plan-memory"};

void registerDialects(mlir::DialectRegistry &registry);

/// Takes a module from the end of phase `done` to the end of phase `last`. `arenaLimit` is for the
/// schedule phase.
void runPhases(mlir::ModuleOp module, Phase done, Phase last, const Settings &settings,
               int64_t arenaLimit = -1);

/// The simplify phase, and what else a recipe needs in order to tell the layers apart.
void prepareForRecipe(mlir::ModuleOp module);

/// For `--io quantized`; needs the simplify phase.
void dropFloatEdges(mlir::ModuleOp module);

} // namespace qc
