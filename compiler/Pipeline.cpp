#include "compiler/Pipeline.h"

#include "compiler/Diagnostics.h"
#include "passes/Passes.h"

#include <mlir/Pass/PassManager.h>
#include <mlir/Transforms/Passes.h>

using namespace mlir;

namespace qc {
namespace {

void run(PassManager &manager, ModuleOp module) {
  Diagnostics diagnostics(module.getContext());
  if (failed(manager.run(module)))
    throw Error(diagnostics.withLocations());
}

void addPasses(PassManager &manager, Phase phase, const Settings &settings, int64_t arenaLimit) {
  const Target &target = settings.target;
  auto onFunctions = [&](auto... passes) {
    (manager.addNestedPass<func::FuncOp>(std::move(passes)), ...);
  };
  switch (phase) {
  case Phase::Import:
    return;
  case Phase::Simplify:
    return onFunctions(createFoldConstants(), createGatherInPlace(), createSinkLayoutChanges(),
                       createMoveQuantizedData(), createFoldConstants(), createMergePadding(),
                       createCSEPass(), createSwapRotaryHalves(), createSelectRowsEarly());
  case Phase::Fold:
    return onFunctions(createTabulateFunctions(), createFormNorms(), createSplitWideConvs(),
                       createCSEPass(), createSumInIntegers(), createScaleSums(),
                       createFormRequantize(), createMergeClamps(), createLinearizeAdds(),
                       createMergePadding(), createReadKeysInPlace(), createExplainFloats(),
                       createFoldConstants({.dequantize = true}));
  case Phase::Fuse:
    return onFunctions(createFoldDeadChannels(), createPlaceResults(), createFuseLayers());
  case Phase::Schedule:
    return onFunctions(createMergeGroups({.lanes = target.isGpu() ? 1 : target.lanes}),
                       createOrderLayers({.inputsInArena = settings.overwriteInput}),
                       createOrderEffects(),
                       createStreamLayers({.targetName = target.name,
                                           .goal = settings.goal,
                                           .inputsInArena = settings.overwriteInput,
                                           .threads = target.threads,
                                           .arenaLimit = arenaLimit}));
  case Phase::BuildKernels:
    manager.addPass(createBuildKernels({.targetName = target.name,
                                        .goal = settings.goal,
                                        .inputsInArena = settings.overwriteInput,
                                        .threads = target.threads}));
    onFunctions(createCSEPass());
    return manager.addPass(createMergeKernels());
  case Phase::PlanMemory:
    return manager.addPass(createPlanMemory(
        {.alignment = target.alignment,
         .bySize = target.threads > 1 && target.isSuperscalar && settings.goal == "speed",
         .fastBytes = settings.fastRam.value_or(-1)}));
  }
}

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, func::FuncDialect, graph::GraphDialect,
                  kernel::KernelDialect, math::MathDialect, scf::SCFDialect>();
}

void runPhases(ModuleOp module, Phase done, Phase last, const Settings &settings,
               int64_t arenaLimit) {
  PassManager manager(module.getContext());
  for (int phase = static_cast<int>(done) + 1; phase <= static_cast<int>(last); ++phase)
    addPasses(manager, static_cast<Phase>(phase), settings, arenaLimit);
  run(manager, module);
}

void prepareForRecipe(ModuleOp module) {
  PassManager manager(module.getContext());
  addPasses(manager, Phase::Simplify, {}, -1);
  manager.addNestedPass<func::FuncOp>(createFormNorms());
  run(manager, module);
}

void dropFloatEdges(ModuleOp module) {
  PassManager manager(module.getContext());
  manager.addNestedPass<func::FuncOp>(createDropFloatEdges());
  run(manager, module);
}

} // namespace qc
