#include "tools/qcompile/Session.h"

#include "compiler/package/Dispatch.h"
#include "compiler/package/Ecosystems.h"
#include "compiler/package/Names.h"
#include "compiler/run/Verify.h"
#include "support/Error.h"
#include "support/Progress.h"
#include "support/Text.h"
#include "support/Zip.h"

namespace qc {

Session::Session(const Options &options) : options(options), settings(options.settings) {
  settings.name = libraryName(settings.name, options.model);
  chooseTargets();
  refuseMisplacedOptions();
  mlir::DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadAllAvailableDialects();
  if (!options.toolchain.linked.empty())
    loadOperators(options.toolchain.linked);
  read(options.import.shapes);
}

void Session::chooseTargets() {
  std::map<ptrdiff_t, Target> ordered;
  for (llvm::StringRef name :
       llvm::split(isReference() ? "c" : llvm::StringRef(options.target), ',')) {
    std::optional<Target> target = findTarget(name, settings.goal);
    if (!target)
      throw UsageError(fmt::format("there is no target \"{}\"{}; choose from {}", toPrintable(name),
                                   suggestionFor(name, targetNames()),
                                   fmt::join(targetNames(), ", ")));
    target->threads = options.threads;
    ordered[llvm::find_if(allTargets(),
                          [&](const Target &each) { return each.name == target->name; }) -
            allTargets().begin()] = *target;
  }
  llvm::append_range(targets, llvm::make_second_range(ordered));
  settings.target = combinedTarget(targets);
}

void Session::refuseMisplacedOptions() const {
  auto refuseIf = [](bool isWrong, const char *message) {
    if (isWrong)
      throw UsageError(message);
  };
  bool isGpu = settings.target.isGpu(),
       hasSeveral = targets.size() > 1 || settings.target.isFramework;
  refuseIf(
      isGpu && (options.threads > 1 || settings.fastRam || settings.overwriteInput ||
                !settings.arenaSection.empty()),
      "--threads, --fast-ram, --overwrite-input and --arena-section are for CPUs, not for vulkan");
  refuseIf(!isGpu && !(options.toolchain.device.empty() && options.toolchain.tier.empty()),
           "--device and --tier need --target vulkan");
  refuseIf(hasSeveral && (settings.weightsFile || settings.fastRam || settings.overwriteInput),
           "--weights-file, --fast-ram and --overwrite-input need a library for one CPU");
  refuseIf(
      settings.isForFirmware() &&
          (hasSeveral || isGpu || settings.weightsFile || options.target == "host"),
      "this package needs --target with one microcontroller, or c, and cannot have a weights file");
  refuseIf(
      settings.package != "static" && settings.target.isFramework,
      "apple always gives an .xcframework, so it takes no --package and no qcompile_add_model");
  refuseIf(settings.package == "shared" && settings.target.cross,
           "--package shared is for this machine's targets");
  refuseIf(options.recipe.recipe.empty() &&
               (!options.recipe.calibration.empty() || options.recipe.leastSnr),
           "--calibrate and --min-snr need --recipe");
}

void Session::requireLibrary() const {
  if (isReference())
    throw UsageError("the reference target is the interpreter: it can only run and verify");
}

void Session::read(llvm::ArrayRef<ShapeRequest> shapes) {
  {
    Progress progress("reading the model");
    ImportOptions chosen = options.import;
    chosen.shapes = shapes;
    chosen.examples = peekShapes(options.inputs);
    model = importModel(context, options.model, chosen);
  }
  if (!options.recipe.recipe.empty()) {
    recipes::Request request = options.recipe;
    request.quantizesOutputs = options.quantizedIo;
    accuracy = recipes::quantize(model, request, options.inputs, targets.back());
    llvm::errs() << accuracy->describe(/*withLayers=*/false);
  }
  if (options.quantizedIo)
    passIntegers();
}

/// The result stands in for the imported graph, so `phase` stays.
void Session::passIntegers() {
  runPhases(*model.module, Phase::Import, Phase::Simplify, settings);
  dropFloatEdges(*model.module);
  readPorts(model);
  for (const Port &port : llvm::concat<Port>(model.inputs, model.outputs))
    if (facts(port.type).isFloat())
      llvm::errs() << fmt::format(
          "qcompile: note: \"{}\" stays float32: the model computes on it in float\n", port.name);
}

void Session::fitTo(llvm::ArrayRef<Sample> samples) {
  auto sizes =
      llvm::map_to_vector(samples, [&](const Sample &sample) { return model.sizeOfRun(sample); });
  std::vector<ShapeRequest> shapes = options.import.shapes;
  for (const Port &port : model.inputs) {
    if (!port.sizedAxis || accuracy || !isZip(readFile(options.model)->getBuffer()))
      continue;
    ShapeRequest &request = shapes.emplace_back(ShapeRequest{port.name, {}});
    for (int64_t extent : port.shape)
      request.extents.push_back({extent, extent});
    request.extents[*port.sizedAxis] = {*llvm::min_element(sizes), *llvm::max_element(sizes)};
  }
  if (shapes.size() > options.import.shapes.size())
    read(shapes);
}

void Session::advanceTo(Phase last) {
  Progress progress("optimising");
  withContext(options.model, [&] { runPhases(*model.module, phase, last, settings); });
  phase = last;
}

std::string Session::foldAndVerify(llvm::ArrayRef<Sample> samples) {
  phase = Phase::Fold;
  return qc::foldAndVerify(model, samples);
}

std::vector<Sample> Session::samplesOrRandom(int count) const {
  return options.inputs.files.empty() ? randomSamples(model, count)
                                      : readInputs(model, options.inputs).samples;
}

Library Session::build(const ToolchainOptions &chosen, bool compiles) {
  advanceTo(Phase::Fuse);
  Library library = withContext(options.model, [&] {
    return settings.target.isFramework ? buildXcframework(model, settings, chosen)
                                       : buildForAny(model, settings, targets, chosen, compiles);
  });
  library.accuracy = accuracy;
  return library;
}

Library Session::build() {
  requireLibrary();
  if (settings.package == "shared" && !Toolchain::find(settings.target, options.toolchain))
    fail("a shared library needs a C compiler: {}", Toolchain::howToGetOne(settings.target));
  // Only a compiler can tell how much of a limit the stack takes.
  return build(options.toolchain, settings.hasBinary() || settings.ramLimit);
}

Library Session::build(const Toolchain &toolchain) {
  return build(toolchain.options(), /*compiles=*/true);
}

Toolchain Session::toolchain(bool watchesLayers) const {
  requireLibrary();
  if (watchesLayers && targets.size() > 1)
    throw UsageError("verify and bench take one target at a time");
  model.function().walk([&](graph::CallOp op) {
    if (options.toolchain.linked.empty())
      fail("running the model needs your function {}; name its C file with --link", op.getCallee());
  });
  // The harness has a layer hook of its own, and turns it on when it needs it.
  ToolchainOptions chosen = options.toolchain;
  chosen.flags += " -U" + settings.macro("LAYER_HOOK");
  return toolchainToRun(settings.target, chosen);
}

} // namespace qc
