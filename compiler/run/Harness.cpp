#include "compiler/run/Harness.h"

#include "codegen/c/RuntimeStub.h"
#include "compiler/interpreter/Runner.h"
#include "support/Error.h"
#include "support/Objects.h"
#include "support/Process.h"
#include "support/Progress.h"

#include <llvm/Support/Endian.h>

namespace qc {
namespace {

// A hyphen keeps these names apart from any library's.
constexpr const char *inputFile = "harness-inputs", *resultFile = "harness-results";

std::string asCharacters(const Path &path) {
  return fmt::format(
      "{{(char){}}}",
      fmt::join(llvm::StringRef(path.c_str(), path.native().size() + 1).bytes(), ", (char)"));
}

/// One of the harness's `harness_buffers`.
struct Buffer {
  int64_t bytes;
  /// In the last arena; -1 if it has memory of its own.
  int64_t offset = -1;
  /// The bytes for each step of the size, if they vary.
  int64_t step = 0;
};

std::string describeModel(const Library &library, const ToolchainOptions &options,
                          const Path &folder) {
  using Kind = c::Parameter::Kind;
  const Model &model = library.model;
  std::vector<Buffer> buffers = {{library.arenaBytes},
                                 {library.slowArenaBytes},
                                 {library.stateBytes},
                                 {library.settings.weightsFile ? library.weightBytes : 0}};
  size_t firstInput = buffers.size(), next = firstInput + library.inputOffsets.size();
  for (const Port &port : llvm::concat<const Port>(model.inputs, model.outputs))
    buffers.push_back({port.bytes(), -1, port.sizedAxis ? port.atSize(1).bytes() : 0});
  for (auto [buffer, offset] :
       llvm::zip(llvm::drop_begin(buffers, firstInput), library.inputOffsets))
    buffer.offset = offset;
  c::Parameters arguments = library.parameters;
  for (c::Parameter &argument : arguments)
    argument.name = argument.kind == Kind::Size || argument.kind == Kind::Context ? argument.name
                    : argument.kind < Kind::Size
                        ? "buffers[" + llvm::StringRef(argument.name).upper() + "]"
                        : fmt::format("port({})", next++);

  std::string rows;
  int64_t total = 0;
  for (const Buffer &buffer : buffers) {
    rows += fmt::format("{{{}, {}, {}}}, ", buffer.bytes, buffer.offset, buffer.step);
    total += buffer.bytes;
  }
  const char *state = library.target().isGpu()       ? "context"
                      : library.settings.weightsFile ? "buffers[STATE], buffers[WEIGHTS]"
                                                     : "buffers[STATE]";
  std::string reset =
      library.stateBytes > 0 ? fmt::format("{}_reset({})", library.name(), state) : "";
  return fmt::format(
      R"(#define _POSIX_C_SOURCE 200809L
#include "{name}.h"
#define HARNESS_NAME(name) {name}_##name
#define HARNESS_MACRO(name) {NAME}##name
#define HARNESS_ALIGN {alignment}
#define HARNESS_TIER {NAME}TIER_{tier}
#define HARNESS_DEVICE {device}
#define HARNESS_INPUT_ARENA {input_arena}
#define HARNESS_INPUTS {NAME}INPUT_COUNT
#define HARNESS_BUFFERS {buffers}
#define HARNESS_TOTAL_BYTES {total}
#define HARNESS_LAYERS {layers}
#define HARNESS_CHOOSES {chooses:d}
#define HARNESS_THREADS {threads}
#define HARNESS_TAKES_WEIGHTS {takes_weights}
#define HARNESS_ARGUMENTS {arguments}
#define HARNESS_RESET {reset}
#ifdef {NAME}LAYER_HOOK
#define HARNESS_HOOK {name}_layer_done
#endif
static const struct {{ size_t bytes; ptrdiff_t offset; size_t step; }} harness_buffers[] = {{{rows}}};
static const char harness_input_path[] = {input}, harness_result_path[] = {result};
)",
      fmt::arg("name", library.name()), fmt::arg("NAME", library.macro("")),
      fmt::arg("input_arena", library.settings.fastRam ? "SLOW_ARENA" : "ARENA"),
      fmt::arg("buffers", buffers.size()), fmt::arg("alignment", library.target().alignment),
      fmt::arg("tier", options.tier.empty() ? "BEST" : llvm::StringRef(options.tier).upper()),
      fmt::arg("device", asCharacters(options.device)), fmt::arg("total", total),
      fmt::arg("layers", library.layers.size()), fmt::arg("chooses", !library.variants.empty()),
      fmt::arg("threads",
               library.hasPool() && !library.target().cross ? library.target().threads : 1),
      fmt::arg("takes_weights", library.settings.weightsFile ? 1 : 0),
      fmt::arg("arguments", c::names(arguments)), fmt::arg("reset", reset), fmt::arg("rows", rows),
      fmt::arg("input", asCharacters(folder / inputFile)),
      fmt::arg("result", asCharacters(folder / resultFile)));
}

std::vector<double> parseNumbers(llvm::StringRef printed) {
  std::vector<double> numbers;
  for (llvm::StringRef line : llvm::split(printed, '\n'))
    if (double number = 0; !line.getAsDouble(number))
      numbers.push_back(number);
  return numbers;
}

} // namespace

Harness::Harness(const Library &library, const Toolchain &toolchain, bool watchLayers)
    : library(library), toolchain(toolchain), watchLayers(watchLayers) {
  Progress progress("compiling C");
  FileSet files = library.files;
  std::string &main = files["harness-main.c"] =
      describeModel(library, toolchain.options(), folder.path()) +
      runtimeStub("harness/samples.c").str();
  if (isBare()) {
    const std::string &startup = library.target().emulator->startup;
    main += runtimeStub("harness/bare.c").str() + runtimeStub(startup + ".c").str();
    files["harness-layout.ld"] = runtimeStub(startup + ".ld");
  } else {
    main += runtimeStub(library.target().isGpu() ? "harness/gpu.c" : "harness/cpu.c").str() +
            runtimeStub("harness/hosted.c").str();
  }
  publish(folder.path(), files);

  // The harness is not what a user's warnings are for.
  Words flags = {"-w"};
  if (watchLayers)
    flags.push_back("-D" + library.macro("LAYER_HOOK"));
  Words objects = {toolchain.compileObject(folder.path(), "harness-main.c", flags).string()};
  if (watchLayers)
    objects.push_back(
        toolchain.compileObject(folder.path(), library.sourceNames().front(), {flags.back()})
            .string());
  for (auto [index, path] : llvm::enumerate(toolchain.options().linked)) {
    std::string name = fmt::format("harness-linked-{}.c", index);
    writeFile(folder / name, readFile(path)->getBuffer());
    std::string beside = "-I" + std::filesystem::absolute(path).parent_path().string();
    objects.push_back(toolchain.compileObject(folder.path(), name, {beside}).string());
  }
  objects.push_back((folder / library.archiveName()).string());
  link(objects);
}

void Harness::link(const Words &objects) const {
  Words arguments = objects;
  arguments.insert(arguments.end(), {"-o", program.string()});
  if (!isBare()) {
    arguments.emplace_back(library.target().isGpu() ? "-lvulkan" : "-pthread");
    arguments.emplace_back("-lm");
    toolchain.run(folder.path(), arguments);
    return;
  }
  const Emulator &emulator = *library.target().emulator;
  arguments.insert(arguments.begin(),
                   {findProgram(emulator.linkers), "-T", (folder / "harness-layout.ld").string()});
  llvm::append_range(arguments, emulator.linkerFlags);
  std::string support = toolchain.supportArchive();
  if (!support.empty())
    arguments.push_back(support);
  runProgram(arguments, support.empty()
                            ? "linking failed; any missing support routines come with " +
                                  library.target().cross->vendorProgram
                            : "linking failed");
}

std::string Harness::execute(llvm::ArrayRef<Sample> samples, const Words &options) const {
  Progress progress("running");
  std::string inputs =
      library.settings.weightsFile ? library.files.at(library.name() + "_weights.bin") : "";
  for (const Sample &sample : samples) {
    inputs +=
        Tensor::scalar(DType::I32, static_cast<double>(library.model.sizeOfRun(sample))).bytes();
    for (const Tensor &tensor : sample)
      inputs += tensor.bytes();
  }
  writeFile(folder / inputFile, inputs);
  Words command = isBare() ? library.target().emulator->command : Words();
  command.push_back(program.string());
  command.front() = findProgram({command.front()});
  command.insert(command.begin() + 1, options.begin(), options.end());
  std::string printed = runProgram(command, "the compiled model failed");
  // So that what a driver or a validation layer says is seen.
  if (library.target().isGpu() && options.empty())
    llvm::errs() << printed;
  return printed;
}

std::vector<Harness::Record> Harness::readRecords(llvm::ArrayRef<Sample> samples) const {
  auto layers = llvm::to_vector(library.function().getOps<graph::LayerOp>());
  auto file = readFile(folder / resultFile);
  llvm::StringRef rest = file->getBuffer();
  auto take = [&](int64_t bytes) {
    if (bytes < 0 || std::ssize(rest) < bytes)
      fail("the compiled model stopped early");
    return std::exchange(rest, rest.drop_front(bytes)).take_front(bytes);
  };
  auto takeWord = [&] {
    return static_cast<int32_t>(llvm::support::endian::read32le(take(4).data()));
  };

  std::vector<Record> records(samples.size());
  for (auto [record, sample] : llvm::zip_equal(records, samples)) {
    std::vector<std::string> results(watchLayers ? layers.size() : 0);
    for (int32_t layer = takeWord(); layer >= 0; layer = takeWord()) {
      record.turns.push_back(layer);
      results.at(layer) += take(takeWord());
    }
    record.stackBytes = takeWord();
    for (auto [layer, bytes] : llvm::zip(layers, results))
      record.tensors.push_back(withRoomFor(bytes, dtypeOf(layer), shapeOf(layer)));
    for (const Port &output : library.model.outputs) {
      Port port = output.atSize(library.model.sizeOfRun(sample));
      record.tensors.push_back(Tensor::fromBytes(port.type, port.shape, take(port.bytes())));
    }
    if (!watchLayers && record.stackBytes > library.stackBytes().value_or(INT64_MAX))
      fail("the library used {} bytes of stack, and its report says {}", record.stackBytes,
           *library.stackBytes());
  }
  return records;
}

std::vector<Sample> Harness::run(llvm::ArrayRef<Sample> samples) const {
  execute(samples, {});
  std::vector<Sample> results;
  for (Record &record : readRecords(samples))
    results.push_back(std::move(record.tensors));
  return results;
}

Cost Harness::countInstructions(const Sample &sample) const {
  Words options;
  if (isBare()) {
    std::string source = (folder / "harness-count.c").string(),
                plugin = (folder / "harness-count.so").string();
    writeFile(source, runtimeStub("harness/count.c"));
    toolchainToRun(*findTarget("c"), {}).run(folder.path(), {"-shared", source, "-o", plugin});
    auto [trap, bytes] = findFunction(program, "harness_trap");
    options = {"-plugin", fmt::format("{},mark={},skip={},bytes={}", plugin,
                                      findFunction(program, "harness_mark").first, trap, bytes)};
  }
  // Counts come in pairs, around each stretch of the model's own code.
  std::vector<double> marks = parseNumbers(execute(sample, options));
  Record record = readRecords(sample).front();
  if (marks.size() != 2 * (record.turns.size() + 1))
    fail("{} does not count its instructions here", library.target().name);
  Cost cost{.layers = std::vector<double>(watchLayers ? library.layers.size() : 0),
            .stackBytes = record.stackBytes};
  for (size_t i = 0; i < marks.size() / 2; ++i) {
    cost.whole += marks[2 * i + 1] - marks[2 * i];
    if (i < record.turns.size())
      cost.layers[record.turns[i]] += marks[2 * i + 1] - marks[2 * i];
  }
  return cost;
}

Cost Harness::measure(const Sample &sample) const {
  if (isBare() || toolchain.isEmulating())
    return countInstructions(sample);
  std::string printed = execute(sample, {"time"});
  auto file = readFile(folder / resultFile);
  std::vector<double> seconds(file->getBufferSize() / sizeof(double));
  std::memcpy(seconds.data(), file->getBufferStart(), seconds.size() * sizeof(double));
  return {.whole = seconds.at(0),
          .layers = {seconds.begin() + 1, seconds.end()},
          .device = llvm::StringRef(printed).split("device ").second.split('\n').first.str()};
}

} // namespace qc
