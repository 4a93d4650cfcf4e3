#include "compiler/run/Harness.h"

#include "codegen/c/RuntimeStub.h"
#include "support/Error.h"
#include "support/Process.h"
#include "support/Progress.h"

namespace qc {
namespace {

std::string describeModel(const Library &library) {
  const Model &model = library.model;
  std::vector<int64_t> bytes;
  std::vector<std::string> arguments;
  for (const Port &port : llvm::concat<const Port>(model.inputs, model.outputs)) {
    arguments.push_back(fmt::format("buffers[{}]", bytes.size()));
    bytes.push_back(port.bytes());
  }
  return fmt::format(R"(#include "{name}.h"
#include <stddef.h>
#define HARNESS_ARENA_BYTES {NAME}ARENA_BYTES
#define HARNESS_ARENA_ALIGN {NAME}ARENA_ALIGN
#define HARNESS_INPUTS {NAME}INPUT_COUNT
#define HARNESS_BUFFERS ({NAME}INPUT_COUNT + {NAME}OUTPUT_COUNT)
#define HARNESS_LAYERS {layers}
#define HARNESS_SECONDS 0.5
#define HARNESS_RUN(arena, buffers) {name}_run(arena, {arguments})
#ifdef {NAME}LAYER_HOOK
#define HARNESS_HOOK {name}_layer_done
#endif
static const size_t harness_bytes[] = {{{bytes}}};
)",
                     fmt::arg("name", library.name), fmt::arg("NAME", library.macro("")),
                     fmt::arg("layers", library.layers.size()),
                     fmt::arg("arguments", fmt::to_string(fmt::join(arguments, ", "))),
                     fmt::arg("bytes", fmt::to_string(fmt::join(bytes, ", "))));
}

} // namespace

Toolchain toolchainToRun(const Target &target, ToolchainOptions options) {
  options.emulate |= !hostCanRun(target);
  if (options.emulate && target.models.empty())
    fail("{} {}; `qcompile targets` shows what runs here", target.name,
         hostCanRun(target) ? "has no C models to emulate it with"
                            : "needs instructions that this CPU lacks");
  std::optional<Toolchain> toolchain = Toolchain::find(target, options);
  if (!toolchain)
    fail("running {} needs a C compiler: {}. --target reference needs none", target.name,
         Toolchain::howToGetOne.data());
  return *toolchain;
}

Harness::Harness(const Library &library, const Toolchain &toolchain, bool watchLayers)
    : library(library), watchLayers(watchLayers) {
  Progress progress("compiling C");
  // A hyphen keeps these names apart from any library's.
  FileSet files = library.files;
  files["harness-model.h"] = describeModel(library);
  files["harness-main.c"] = runtimeStub("harness/hosted.c");
  publish(folder.path(), files);
  std::vector<std::string> arguments = {(folder / "harness-main.c").string(), "-o",
                                        (folder / "harness-program").string()};
  for (const std::string &name : library.sourceNames())
    arguments.push_back((folder / name).string());
  if (watchLayers)
    arguments.push_back("-D" + library.macro("LAYER_HOOK"));
  toolchain.run(folder.path(), arguments);
}

std::unique_ptr<llvm::MemoryBuffer> Harness::execute(const std::string &mode,
                                                     llvm::ArrayRef<Sample> samples) const {
  Progress progress("running");
  std::string inputs;
  for (const Sample &sample : samples)
    for (const Tensor &tensor : sample)
      inputs += tensor.bytes();
  Path in = folder / "harness-inputs", out = folder / "harness-results";
  writeFile(in, inputs);
  runProgram({(folder / "harness-program").string(), mode, in.string(), out.string()},
             "the compiled model failed");
  return readFile(out);
}

std::vector<Sample> Harness::run(llvm::ArrayRef<Sample> samples) const {
  mlir::func::FuncOp function = library.model.function();
  llvm::SmallVector<mlir::Value> values;
  if (watchLayers)
    llvm::append_range(values, function.getOps<graph::LayerOp>());
  llvm::append_range(values, function.front().getTerminator()->getOperands());

  auto file = execute("run", samples);
  llvm::StringRef bytes = file->getBuffer();
  std::vector<Sample> results(samples.size());
  for (Sample &result : results)
    for (mlir::Value value : values) {
      if (std::ssize(bytes) < bytesOf(value))
        fail("the compiled model stopped early");
      result.push_back(
          Tensor::fromBytes(dtypeOf(value), shapeOf(value), bytes.take_front(bytesOf(value))));
      bytes = bytes.drop_front(bytesOf(value));
    }
  return results;
}

std::vector<double> Harness::time(const Sample &sample) const {
  auto file = execute("time", sample);
  std::vector<double> seconds(file->getBufferSize() / sizeof(double));
  std::memcpy(seconds.data(), file->getBufferStart(), seconds.size() * sizeof(double));
  return seconds;
}

} // namespace qc
