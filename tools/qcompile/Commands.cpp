#include "tools/qcompile/Commands.h"

#include "compiler/data/Outputs.h"
#include "compiler/interpreter/Runner.h"
#include "compiler/package/Folder.h"
#include "compiler/package/Report.h"
#include "compiler/run/Bench.h"
#include "compiler/run/Verify.h"
#include "support/Error.h"
#include "support/Progress.h"
#include "support/Table.h"
#include "support/Zip.h"

namespace qc {
namespace {

/// A model on its way through the phases.
class Session {
public:
  explicit Session(const Options &options) : options(options), settings(options.settings) {
    settings.name = libraryName(settings.name, options.model);
    std::optional<Target> target = findTarget(isReference() ? "c" : options.target, settings.goal);
    if (!target)
      throw UsageError(fmt::format(
          "there is no target \"{}\"; choose from host, {}, {}", options.target,
          referenceTarget.data(),
          fmt::join(llvm::map_to_vector(allTargets(), [](const Target &t) { return t.name; }),
                    ", ")));
    settings.target = *target;
    settings.target.threads = options.threads;
    refuseMisplacedOptions();
    mlir::DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    if (!options.toolchain.linked.empty())
      loadOperators(options.toolchain.linked);
    read(options.import.shapes);
  }

  /// The interpreter computes each tensor at the size's bound, so this lowers that to what is
  /// needed.
  void fitTo(llvm::ArrayRef<Sample> samples) {
    auto sizes =
        llvm::map_to_vector(samples, [&](const Sample &sample) { return model.sizeOfRun(sample); });
    std::vector<ShapeRequest> shapes = options.import.shapes;
    for (const Port &port : model.inputs) {
      if (!port.sizedAxis || !isZip(readFile(options.model)->getBuffer()))
        continue;
      ShapeRequest &request = shapes.emplace_back(ShapeRequest{port.name, {}});
      for (int64_t extent : port.shape)
        request.extents.push_back({extent, extent});
      request.extents[*port.sizedAxis] = {*llvm::min_element(sizes), *llvm::max_element(sizes)};
    }
    if (shapes.size() > options.import.shapes.size())
      read(shapes);
  }

  bool isReference() const { return options.target == referenceTarget; }

  void advanceTo(Phase last) {
    Progress progress("optimising");
    withContext(options.model, [&] { runPhases(*model.module, phase, last, settings); });
    phase = last;
  }

  std::string foldAndVerify(llvm::ArrayRef<Sample> samples) {
    phase = Phase::Fold;
    return qc::foldAndVerify(model, samples);
  }

  Library build(const Toolchain *toolchain) {
    advanceTo(Phase::Fuse);
    return withContext(options.model, [&] { return buildLibrary(model, settings, toolchain); });
  }

  /// With its archive, where there is a C compiler.
  Library build() {
    requireLibrary();
    std::optional<Toolchain> toolchain = Toolchain::find(settings.target, options.toolchain);
    return build(toolchain ? &*toolchain : nullptr);
  }

  Toolchain toolchain() const {
    requireLibrary();
    model.function().walk([&](graph::CallOp op) {
      if (graph::isUsersCall(op) && options.toolchain.linked.empty())
        fail("running the model needs your function {}; name its C file with --link",
             op.getCallee());
    });
    // The harness has a layer hook of its own, and turns it on when it needs it.
    ToolchainOptions chosen = options.toolchain;
    chosen.flags += " -U" + settings.macro("LAYER_HOOK");
    return toolchainToRun(settings.target, chosen);
  }

  std::vector<Sample> samplesOrRandom(int count) const {
    return options.inputs.files.empty() ? randomSamples(model, count)
                                        : readInputs(model, options.inputs).samples;
  }

  const Model &getModel() const { return model; }

private:
  void read(llvm::ArrayRef<ShapeRequest> shapes) {
    Progress progress("reading the model");
    ImportOptions chosen = options.import;
    chosen.shapes = shapes;
    chosen.examples = peekShapes(options.inputs);
    model = importModel(context, options.model, chosen);
    if (options.quantizedIo)
      passIntegers();
  }

  void refuseMisplacedOptions() const {
    if (settings.target.isGpu() && (options.threads > 1 || settings.fastRam ||
                                    settings.overwriteInput || !settings.arenaSection.empty()))
      throw UsageError("--threads, --fast-ram, --overwrite-input and --arena-section are for CPUs, "
                       "not for vulkan");
    if (!settings.target.isGpu() &&
        !(options.toolchain.device.empty() && options.toolchain.tier.empty()))
      throw UsageError("--device and --tier need --target vulkan");
  }

  void requireLibrary() const {
    if (isReference())
      throw UsageError("the reference target is the interpreter: it can only run and verify");
  }

  /// The result stands in for the imported graph, so `phase` stays.
  void passIntegers() {
    runPhases(*model.module, Phase::Import, Phase::Simplify, settings);
    dropFloatEdges(*model.module);
    readPorts(model);
    for (const Port &port : llvm::concat<Port>(model.inputs, model.outputs))
      if (facts(port.type).isFloat())
        llvm::errs() << fmt::format(
            "qcompile: note: \"{}\" stays float32: the model computes on it in float\n", port.name);
  }

  const Options &options;
  Settings settings;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  Model model;
  Phase phase = Phase::Import;
};

/// With each location and each constant in its place.
std::string printIr(mlir::ModuleOp module) {
  mlir::AttrTypeReplacer inliner;
  inliner.addReplacement([](mlir::DenseResourceElementsAttr data) -> mlir::Attribute {
    return mlir::DenseElementsAttr::getFromRawBuffer(data.getType(), data.getData());
  });
  inliner.recursivelyReplaceElementsIn(module);
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, mlir::OpPrintingFlags().enableDebugInfo().useLocalScope());
  return text + "\n";
}

std::vector<Sample> interpretAll(const Model &model, llvm::ArrayRef<Sample> samples) {
  Progress progress("interpreting");
  Runner runner(model, model.function());
  std::vector<Sample> results;
  for (const Sample &sample : samples) {
    progress.update(results.size(), samples.size());
    results.push_back(runner.run(sample));
  }
  return results;
}

} // namespace

std::string compileCommand(const Options &options) {
  Session session(options);
  if (options.stopAfter) {
    session.advanceTo(*options.stopAfter);
    return printIr(*session.getModel().module);
  }
  Library library = session.build();
  Path folder = options.output.empty() ? library.name() : options.output;
  writeLibrary(library, folder);
  if (!library.compilation)
    return fmt::format("wrote the sources to {}, but no archive: {}\n", folder.string(),
                       Toolchain::howToGetOne(library.target()));
  return fmt::format("wrote {} for {}\n{}\n", (folder / library.archiveName()).string(),
                     library.target().name, describeSizes(library));
}

std::string runCommand(const Options &options) {
  Session session(options);
  const Model &model = session.getModel();
  Inputs inputs = readInputs(model, options.inputs);
  std::error_code missing;
  auto isOutput = [&](const std::string &path) {
    return std::filesystem::equivalent(path, options.output, missing);
  };
  if (isOutput(options.model) || isOutput(options.labels) ||
      llvm::any_of(options.inputs.files, isOutput))
    throw UsageError("--output would replace " + options.output + ", which this command reads");
  std::vector<std::string> labels;
  if (!options.labels.empty())
    labels = readLabels(options.labels, model);

  std::vector<Sample> results;
  if (session.isReference()) {
    session.fitTo(inputs.samples);
    session.advanceTo(Phase::Fold);
    results = interpretAll(model, inputs.samples);
  } else {
    Toolchain toolchain = session.toolchain();
    results =
        Harness(session.build(&toolchain), toolchain, /*watchLayers=*/false).run(inputs.samples);
  }
  if (!options.output.empty())
    writeNpz(options.output, results, inputs.hasSampleAxis);
  return options.output.empty() || !labels.empty() ? describeOutputs(model, results, labels) : "";
}

std::string verifyCommand(const Options &options) {
  Session session(options);
  std::vector<Sample> samples = session.samplesOrRandom(session.getModel().sizeRange ? 3 : 2);
  std::string report = session.foldAndVerify(samples);
  if (session.isReference())
    return report;
  Toolchain toolchain = session.toolchain();
  return report + verifyLibrary(session.build(&toolchain), toolchain, samples);
}

std::string benchCommand(const Options &options) {
  Session session(options);
  Sample sample = session.samplesOrRandom(1).front();
  Toolchain toolchain = session.toolchain();
  return bench(session.build(&toolchain), toolchain, sample, options.json);
}

std::string inspectCommand(const Options &options) {
  Session session(options);
  Library library = session.build();
  return options.json ? toJson(library) : toText(library);
}

std::string operatorsCommand(const Options &) { return describeOperators(); }

std::string targetsCommand(const Options &options) {
  Table table({"target", "builds", "runs", "what it is"});
  table.add({"host", "", "", "the best for this CPU: " + findTarget("host")->name});
  table.add({referenceTarget.str(), "no", "yes", "the interpreter, which defines every result"});
  std::string devices;
  for (const Target &target : allTargets()) {
    std::optional<Toolchain> toolchain = Toolchain::find(target, options.toolchain);
    bool builds = toolchain.has_value();
    std::string runs = !builds               ? "no"
                       : hostCanRun(target)  ? "yes"
                       : hasEmulator(target) ? "under QEMU"
                                             : "no";
    if (builds && target.isGpu())
      for (auto [index, name] : llvm::enumerate(findDevices(*toolchain))) {
        runs = "on a device";
        devices += fmt::format("Vulkan device {}: {}\n", index, name);
      }
    if (runs == "no" && !target.models.empty() && Toolchain::find(target, {.emulate = true}))
      runs = "on C models";
    table.add({target.name, builds ? "yes" : "sources", runs,
               target.description + (target.caveat.empty() ? "" : ". " + target.caveat)});
  }
  return table.str() + (devices.empty() ? "" : "\n" + devices);
}

} // namespace qc
