#include "codegen/spirv/Shader.h"
#include "compiler/package/Ecosystems.h"
#include "compiler/recipes/Recipe.h"
#include "support/Error.h"
#include "support/Text.h"
#include "tools/qcompile/Commands.h"

#include <CLI/CLI.hpp>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/PrettyStackTrace.h>
#include <llvm/Support/Regex.h>

using namespace qc;

namespace {

constexpr int refused = 1, wrongUsage = 2;

void addModelOptions(CLI::App &command, Options &options) {
  command.add_option("MODEL", options.model,
                     "A .pt2, .pte, .tflite or .onnx, or qcompile's own .mlir");
  command.add_option("-t,--target", options.target,
                     "One of `qcompile targets`, or several with commas; host by default");
  command.add_option("--name", options.settings.name,
                     "Starts every symbol and file name; the model file's name by default");
  command
      .add_option_function<std::vector<std::string>>(
          "--shape",
          [&](const std::vector<std::string> &requests) {
            llvm::append_range(options.import.shapes, llvm::map_range(requests, parseShapeRequest));
          },
          "Fix or bound a dynamic input, as in tokens=1,1..128")
      ->allow_extra_args(false)
      ->type_name("INPUT=SIZES");
  command.add_option("--method", options.import.method, "Of a .pte, or a signature of a .tflite");
  command.add_option("--data", options.import.dataFiles, "A .ptd with the weights of a .pte")
      ->allow_extra_args(false);
  command
      .add_option_function<std::vector<std::string>>(
          "--operator",
          [&](const std::vector<std::string> &pairs) {
            for (llvm::StringRef pair : pairs) {
              auto [name, function] = pair.rsplit('=');
              if (!isIdentifier(function))
                throw UsageError("--operator takes an operator and a C function, as in MyOp=my_op");
              options.import.operators[name] = function.str();
            }
          },
          "Call your C function for this operator")
      ->allow_extra_args(false)
      ->type_name("NAME=FUNCTION");
  command
      .add_option("--link", options.toolchain.linked,
                  "A C file with such functions, wherever the model must run")
      ->allow_extra_args(false);
  command
      .add_option("--threads", options.threads,
                  "Add NAME_run_parallel, for up to this many threads")
      ->check(CLI::Range(1, 64));
  command.add_flag("--weights-file", options.settings.weightsFile,
                   "Leave the weights in a file that the program maps");
  command.add_option("--cc", options.toolchain.compiler,
                     "The C compiler; clang, or else gcc, by default");
  command.add_option("--cflags", options.toolchain.flags,
                     "More flags for it, as in --cflags='-O3 -g'");
  command.add_option("--float-abi", options.toolchain.floatAbi, "For Cortex-M; hard by default")
      ->check(CLI::IsMember({"hard", "softfp", "soft"}));
}

void addFirmwareOptions(CLI::App &command, Options &options) {
  Settings &settings = options.settings;
  auto addBytes = [&](const char *name, std::optional<int64_t> &bytes, const char *description) {
    command
        .add_option_function<uint32_t>(
            name, [&bytes](uint32_t value) { bytes = value; }, description)
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
        ->type_name("BYTES");
  };
  CLI::Validator isSection(
      [](const std::string &name) {
        return llvm::Regex("^[A-Za-z_.][A-Za-z0-9_.]*$").match(name)
                   ? ""
                   : "a section's name has letters, digits, dots and underscores";
      },
      "");
  command
      .add_option("--optimize", settings.goal,
                  "What to have least of: time (the default), flash or RAM")
      ->check(CLI::IsMember(Words(std::begin(goalNames), std::end(goalNames))));
  addBytes("--ram-limit", settings.ramLimit,
           "Take the fastest schedule within this much RAM, as in 40000 or 64K");
  addBytes("--fast-ram", settings.fastRam,
           "Keep the arena this small, and put the rest in a second, slow one");
  command.add_flag("--overwrite-input", settings.overwriteInput,
                   "Keep the inputs in the arena, which reuses their memory");
  command
      .add_option_function<std::string>(
          "--io", [&](const std::string &kind) { options.quantizedIo = kind == "quantized"; },
          "With quantized, pass the integers behind float inputs and outputs")
      ->check(CLI::IsMember({"model", "quantized"}));
  command
      .add_option("--weights-section", settings.weightsSection, "The linker section of the weights")
      ->check(isSection);
  command
      .add_option("--arena-section", settings.arenaSection,
                  "The linker section in NAME_ARENA_ATTRIBUTES")
      ->check(isSection);
  command.add_flag("--self-test", settings.selfTest,
                   "Add NAME_self_test, with a stored input and answer");
}

void addDataOptions(CLI::App &command, Options &options) {
  InputOptions &inputs = options.inputs;
  command.add_option("--recipe", options.recipe.recipe,
                     "Quantize a float model: one of `qcompile recipes`, or a .toml");
  command.add_option("--calibrate", options.recipe.calibration,
                     "Its samples: an .npy, an .npz, or a folder of arrays or pictures");
  command
      .add_option("--min-snr", options.recipe.leastSnr,
                  "Widen layers until each output has this signal to noise")
      ->type_name("DB")
      ->check(CLI::Range(0.0, 150.0).description(""));
  command.add_flag("--real", inputs.real,
                   "The numbers for a quantized input are real values, not its codes");
  static const std::map<std::string, Resize> modes = {
      {"stretch", Resize::Stretch}, {"crop", Resize::Crop}, {"none", Resize::None}};
  command
      .add_option_function<std::string>(
          "--resize", [&](const std::string &mode) { inputs.resize = modes.at(mode); },
          "How a picture gets the input's size; stretch by default")
      ->check(CLI::IsMember(modes));
  command
      .add_option("--mean", inputs.mean,
                  "Pixels become (pixel / 255 - mean) / std; one number, or R,G,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--std", inputs.deviation, "See --mean")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::PositiveNumber);
  command.add_option("--hop", inputs.hop, "The samples from one frame of a sound to the next")
      ->check(CLI::Range(1, 1 << 28));
}

void addInputOptions(CLI::App &command, Options &options) {
  InputOptions &inputs = options.inputs;
  command
      .add_option("-i,--input", inputs.files,
                  "Data for the next input: .npy, .npz, .bin, .csv, a picture or a sound")
      ->allow_extra_args(false);
  command.add_option("--device", options.toolchain.device,
                     "The Vulkan device: its number, or a part of its name");
  command
      .add_option("--tier", options.toolchain.tier,
                  "What the shaders may use; the device's best by default")
      ->check(CLI::IsMember(Words(std::begin(shader::tierNames), std::end(shader::tierNames))));
  command.add_flag("--emulate", options.toolchain.emulate,
                   "Run on C models of the target's instructions, even if this CPU has them");
}

int complain(const std::string &message, int status) {
  llvm::errs() << "qcompile: error: " << message << "\n";
  return status;
}

bool needsModel(decltype(&compileCommand) action) {
  return !llvm::is_contained({targetsCommand, operatorsCommand, recipesCommand, completionCommand},
                             action);
}

void gatherVocabulary(const CLI::App &command, std::map<std::string, Words> &vocabulary) {
  Words &words = vocabulary[command.get_parent() ? command.get_name() : ""];
  for (const CLI::Option *option : command.get_options())
    for (const std::string &name : option->get_lnames()) {
      words.push_back("--" + name);
      // Choices are spelled as in `TEXT:{speed,size,ram}`.
      std::string type = option->get_type_name();
      if (llvm::StringRef choices = llvm::StringRef(type).split('{').second.split('}').first;
          !choices.empty())
        vocabulary[words.back()] = {llvm::join(llvm::split(choices, ','), " ")};
    }
  for (const CLI::App *inner : command.get_subcommands(nullptr)) {
    words.push_back(inner->get_name());
    gatherVocabulary(*inner, vocabulary);
  }
}

int run(int argc, char **argv) {
  Options options;
  auto *action = compileCommand;
  CLI::App app("Compiles an exported quantized model into a static C library.", "qcompile");
  app.set_version_flag("--version", "qcompile " QCOMPILE_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  qcompile kws.tflite -o out/\n"
      "  qcompile float.onnx --recipe 8a8w --calibrate samples/ -t esp32 --package esp-idf\n"
      "  qcompile inspect kws.tflite -t cortex-m4 --html kws.html\n"
      "  qcompile run mv2.pt2 --input cat.png --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
  addModelOptions(app, options);
  addFirmwareOptions(app, options);
  addDataOptions(app, options);
  CLI::Option *folder =
      app.add_option("-o,--output", options.output, "The library's folder; its name by default");
  app.add_option("--package", options.settings.package, "What to write; static by default")
      ->check(CLI::IsMember(Words(std::begin(packageNames), std::end(packageNames))));
  std::vector<std::string> phases(std::begin(phaseNames), std::end(phaseNames));
  CLI::Option *stop = app.add_option_function<std::string>(
                             "--stop-after",
                             [&](const std::string &name) {
                               options.stopAfter =
                                   static_cast<Phase>(llvm::find(phases, name) - phases.begin());
                             },
                             "Print the IR after this phase, and write nothing")
                          ->check(CLI::IsMember(phases))
                          ->excludes(folder);

  auto addCommand = [&](const char *name, const char *description, auto *function) -> CLI::App & {
    CLI::App &command =
        *app.add_subcommand(name, description)->footer("")->excludes(folder)->excludes(stop);
    command.callback([&action, function] { action = function; });
    if (needsModel(function)) {
      addModelOptions(command, options);
      addFirmwareOptions(command, options);
      addDataOptions(command, options);
    }
    return command;
  };
  CLI::App &runner = addCommand("run", "Build the library and run it on your data", runCommand);
  addInputOptions(runner, options);
  runner.add_option("-o,--output", options.output, "Save the outputs in this .npz");
  runner.add_option("--labels", options.labels, "One class name a line: print the top classes");
  addInputOptions(
      addCommand("verify", "Check each layer against the interpreter, on your data or random data",
                 verifyCommand),
      options);
  CLI::App &timer = addCommand("bench", "Time the library, whole and by layer", benchCommand);
  addInputOptions(timer, options);
  timer.add_flag("--json", options.json, "Print JSON");
  CLI::App &viewer =
      addCommand("inspect", "Show the layers, the sizes, and what runs in float", inspectCommand);
  viewer.add_flag("--json", options.json, "Print NAME.json");
  for (CLI::App *command : {&timer, &viewer})
    command->add_option("--html", options.html, "Also write the report as one page")
        ->type_name("FILE");
  addCommand("recipes", "List the recipes that quantize a float model", recipesCommand);
  addCommand("completion", "Print the script that completes commands in bash and zsh",
             completionCommand);
  addCommand("operators", "List the operators of each format", operatorsCommand);
  addCommand("targets", "List the targets, and what this machine can build and run",
             targetsCommand);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success &request) {
    return app.exit(request);
  } catch (const CLI::ParseError &error) {
    throw UsageError(std::string(error.what()) + "; see qcompile --help");
  }
  if (options.model.empty() && needsModel(action))
    throw UsageError("name a model; see qcompile --help");
  options.inputs.isShared = !options.recipe.calibration.empty();
  options.vocabulary = {{"-t|--target", targetNames()}, {"--recipe", recipes::recipeNames()}};
  gatherVocabulary(app, options.vocabulary);
  llvm::outs() << action(options);
  return 0;
}

} // namespace

int main(int argc, char **argv) {
  llvm::InitLLVM crashReports(argc, argv);
  llvm::setBugReportMsg("This is a fault in qcompile, not in the model. Please report it.\n");
  try {
    return run(argc, argv);
  } catch (const UsageError &error) {
    return complain(error.what(), wrongUsage);
  } catch (const std::exception &error) {
    return complain(error.what(), refused);
  }
}
