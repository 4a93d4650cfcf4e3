#include "compiler/package/Library.h"

#include "codegen/spirv/ProgramPrinter.h"
#include "compiler/Pipeline.h"
#include "compiler/package/Facts.h"
#include "compiler/package/Report.h"
#include "compiler/package/Sources.h"
#include "compiler/package/Toolchain.h"
#include "dialects/kernel/Kernel.h"
#include "support/Error.h"
#include "support/Progress.h"
#include "support/Table.h"

using namespace mlir;

namespace qc {
namespace {

Library generate(const Model &model, const Settings &settings, int64_t arenaLimit) {
  Progress progress("building kernels");
  Library library{model, settings, model.module.get().clone()};
  runPhases(*library.scheduled, Phase::Fuse, Phase::Schedule, settings, arenaLimit);
  OwningOpRef<ModuleOp> module = library.scheduled->clone();
  runPhases(*module, Phase::Schedule, Phase::PlanMemory, settings);

  func::FuncOp function = graph::modelFunction(*module);
  library.arenaBytes = function->getAttrOfType<IntegerAttr>(kernel::arenaBytesAttribute).getInt();
  if (settings.fastRam)
    library.slowArenaBytes =
        function->getAttrOfType<IntegerAttr>(kernel::slowArenaBytesAttribute).getInt();
  for (auto buffer : function.getOps<kernel::BufferOp>())
    if (buffer.getInput())
      library.inputOffsets.push_back(buffer.getOffset().value());
  gatherFacts(library, function);
  c::PrintedModel printed = (settings.target.isGpu() ? shader::printProgram : c::printModel)(
      *module, settings.name, settings.target, settings.weightsFile);
  library.parameters = printed.parameters;
  library.stateBytes = printed.stateBytes;
  library.weightBytes = std::ssize(printed.weights);
  library.checksIndices = printed.checksIndices;
  library.files = printSources(library, printed.code, std::move(printed.weights));
  return library;
}

ArrayRef<int64_t> peakOf(const Library &library) {
  return library.function()->getAttrOfType<DenseI64ArrayAttr>(graph::peakAttribute);
}

[[noreturn]] void refuseLimit(const Library &smallest) {
  ArrayRef<int64_t> peak = peakOf(smallest);
  std::string layers;
  for (const LayerFacts &layer : ArrayRef(smallest.layers).slice(peak[1], peak[2] - peak[1]))
    layers += fmt::format("\n  {}: {}", shortened(layer.name), layer.summary);
  bool couldOverwrite = !smallest.settings.overwriteInput;
  fail("the model does not fit {} bytes of RAM; the least that can be reached is {} ({}). "
       "These layers set the peak:{}{}",
       withCommas(smallest.settings.ramLimit.value()), withCommas(smallest.ramBytes()),
       describeRam(smallest), layers,
       couldOverwrite ? "\nnote: --overwrite-input lets the arena reuse the input's memory" : "");
}

bool isWithinLimit(const Library &library) {
  return library.ramBytes() <= library.settings.ramLimit.value_or(INT64_MAX);
}

/// The fastest library within the limit, or else the smallest. The scheduler works from estimates
/// and knows nothing of the stack, so this takes a few tries.
Library closestToLimit(const Model &model, const Settings &settings, const Toolchain *toolchain,
                       int64_t arenaLimit) {
  int64_t limit = settings.ramLimit.value_or(INT64_MAX), stack = 0;
  std::optional<Library> smallest;
  for (;;) {
    Library library = generate(model, settings, arenaLimit);
    bool isLast = peakOf(library)[0] > arenaLimit;
    if (toolchain && (isLast || library.ramBytes() + stack <= limit)) {
      toolchain->compile(library);
      stack = library.stackBytes().value_or(0);
    }
    bool isFinished = library.compilation || !toolchain;
    if (isFinished && isWithinLimit(library))
      return library;
    int64_t excess = library.ramBytes() + (library.compilation ? 0 : stack) - limit;
    arenaLimit = std::max<int64_t>(peakOf(library)[0] - std::max<int64_t>(excess / 2, 1), 0);
    if (isFinished && (!smallest || library.ramBytes() < smallest->ramBytes()))
      smallest.emplace(std::move(library));
    if (isLast)
      return std::move(smallest.value());
  }
}

} // namespace

Words Library::sourceNames() const {
  Words names = {name() + ".c"};
  if (variants.empty())
    names.push_back(name() + "_weights.c");
  if (variants.empty() && hasCpuCheck())
    names.push_back(name() + "_cpu.c");
  if (settings.selfTest)
    names.push_back(name() + "_self_test.c");
  if (hasPool())
    names.push_back(name() + "_thread_pool.c");
  if (hasMapper())
    names.push_back(name() + "_map_weights.c");
  return names;
}

int64_t Library::portBytes() const {
  int64_t bytes = 0;
  for (const Port &port : model.outputs)
    bytes += port.bytes();
  for (const Port &port : model.inputs)
    bytes += settings.overwriteInput ? 0 : port.bytes();
  return bytes;
}

Library buildLibrary(const Model &model, const Settings &settings, const Toolchain *toolchain) {
  int64_t firstTry = settings.goal == "ram" ? -1 : settings.ramLimit.value_or(-1);
  Library library = closestToLimit(model, settings, toolchain, firstTry);
  if (isWithinLimit(library))
    return library;
  if (settings.goal == "ram")
    refuseLimit(library);

  Settings thrifty = settings;
  thrifty.goal = "ram";
  thrifty.target = findTarget(settings.target.name, thrifty.goal).value();
  thrifty.target.cross = settings.target.cross;
  thrifty.target.threads = settings.target.threads;
  thrifty.target.optimizationFlag = settings.target.optimizationFlag;
  Library smaller = closestToLimit(model, thrifty, toolchain, firstTry);
  if (!isWithinLimit(smaller))
    refuseLimit(smaller.ramBytes() < library.ramBytes() ? smaller : library);
  return smaller;
}

} // namespace qc
