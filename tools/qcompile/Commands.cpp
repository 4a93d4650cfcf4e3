#include "tools/qcompile/Commands.h"

#include "compiler/data/Outputs.h"
#include "compiler/interpreter/Runner.h"
#include "compiler/package/Folder.h"
#include "compiler/package/Report.h"
#include "compiler/recipes/Recipe.h"
#include "compiler/run/Bench.h"
#include "compiler/run/Verify.h"
#include "support/Error.h"
#include "support/Progress.h"
#include "support/Table.h"
#include "tools/qcompile/Session.h"

namespace qc {
namespace {

/// An output never replaces what the command reads.
void refuseReplacing(const Options &options, const std::string &output) {
  Words read = options.inputs.files;
  read.insert(read.end(),
              {options.model, options.labels, options.recipe.recipe, options.recipe.calibration});
  llvm::append_range(
      read, llvm::concat<const std::string>(options.import.dataFiles, options.toolchain.linked));
  for (const std::string &path : read)
    if (std::error_code missing; std::filesystem::equivalent(path, output, missing))
      throw UsageError("the output would replace " + output + ", which this command reads");
}

void writePage(const Options &options, const Library &library, const Profile &profile = {}) {
  if (Path path = options.html; !path.empty())
    publish(std::filesystem::absolute(path).parent_path(),
            {{path.filename(), toHtml(library, profile)}});
}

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
  const std::string &package = options.settings.package;
  if (!options.settings.hasBinary())
    return fmt::format("wrote {} for {}\n{}\n", folder.string(), library.target().name,
                       describeSizes(library));
  if (!library.compilation)
    return fmt::format("wrote the sources to {}, but no archive: {}\n", folder.string(),
                       Toolchain::howToGetOne(library.target()));
  std::string product = library.target().isFramework ? library.name() + ".xcframework"
                        : package == "shared"        ? library.sharedName()
                                                     : library.archiveName();
  return fmt::format("wrote {} for {}\n{}\n", (folder / product).string(), library.target().name,
                     describeSizes(library));
}

std::string runCommand(const Options &options) {
  refuseReplacing(options, options.output);
  Session session(options);
  const Model &model = session.getModel();
  Inputs inputs = readInputs(model, options.inputs);
  std::vector<std::string> labels;
  if (!options.labels.empty())
    labels = readLabels(options.labels, model);

  std::vector<Sample> results;
  if (session.isReference()) {
    session.fitTo(inputs.samples);
    session.advanceTo(Phase::Fold);
    results = interpretAll(model, inputs.samples);
  } else {
    Toolchain toolchain = session.toolchain(/*watchesLayers=*/false);
    results =
        Harness(session.build(toolchain), toolchain, /*watchLayers=*/false).run(inputs.samples);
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
  Toolchain toolchain = session.toolchain(/*watchesLayers=*/true);
  return report + verifyLibrary(session.build(toolchain), toolchain, samples);
}

std::string benchCommand(const Options &options) {
  refuseReplacing(options, options.html);
  Session session(options);
  Sample sample = session.samplesOrRandom(1).front();
  Toolchain toolchain = session.toolchain(/*watchesLayers=*/true);
  Library library = session.build(toolchain);
  Profile profile;
  std::string report = bench(library, toolchain, sample, options.json, profile);
  writePage(options, library, profile);
  return report;
}

std::string inspectCommand(const Options &options) {
  refuseReplacing(options, options.html);
  Session session(options);
  Library library = session.build();
  writePage(options, library);
  return options.json ? toJson(library) : toText(library);
}

std::string operatorsCommand(const Options &) { return describeOperators(); }

std::string recipesCommand(const Options &) { return recipes::describeRecipes(); }

std::string completionCommand(const Options &options) {
  std::string afterOptions, afterCommands;
  for (const auto &[key, words] : options.vocabulary)
    if (!key.empty())
      (key.starts_with('-') ? afterOptions : afterCommands) +=
          fmt::format("    {}) words='{}' ;;\n", key, fmt::join(words, " "));
  return fmt::format(
      R"script([ -n "${{ZSH_VERSION-}}" ] && autoload -U +X bashcompinit && bashcompinit
_qcompile() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words='{}'
  case ${{COMP_WORDS[1]}} in
{}  esac
  case $word in -*) ;; *) [ "$COMP_CWORD" = 1 ] || words= ;; esac
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _qcompile qcompile
)script",
      fmt::join(options.vocabulary.at(""), " "), afterCommands, afterOptions);
}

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
