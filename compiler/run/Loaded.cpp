#include "compiler/run/Loaded.h"

#include "compiler/run/Harness.h"
#include "support/Error.h"
#include "support/Progress.h"

#include <llvm/Support/Threading.h>

#include <dlfcn.h>
#include <future>

namespace qc {
namespace {

using Kind = c::Parameter::Kind;

std::string printEntryPoints(const Library &library) {
  c::Parameters arguments = library.parameters;
  for (auto [i, argument] : llvm::enumerate(arguments))
    argument.name = argument.kind == Kind::Size ? "size" : fmt::format("all[{}]", i);
  return fmt::format(R"(
int run(void **all, int32_t size) {{ return loaded_run({}); }}
void reset(void **all) {{ {} }}
)",
                     c::names(arguments),
                     library.stateBytes > 0
                         ? fmt::format("loaded_reset({});", c::names(c::resetParameters(arguments)))
                         : "");
}

/// Deals the kernels out to sources that can be compiled at once. The first keeps everything else.
Words splitSource(llvm::StringRef source) {
  constexpr llvm::StringLiteral start = "\nQC_KERNEL ", end = "\n}\n";
  constexpr size_t worthAProcess = 8;
  llvm::SmallVector<llvm::StringRef> pieces;
  source.split(pieces, start);
  Words sources(std::clamp<size_t>(pieces.size() / worthAProcess, 1,
                                   llvm::hardware_concurrency().compute_thread_count()),
                pieces.front().str());
  for (auto [i, piece] : llvm::enumerate(llvm::drop_begin(pieces))) {
    auto [kernel, rest] = piece.split(end);
    sources.front() += fmt::format("QC_HIDDEN {};\n{}", kernel.split('{').first, rest);
    sources[i % sources.size()] +=
        fmt::format("\nQC_HIDDEN __attribute__((noinline)) {}\n}}\n", kernel);
  }
  return sources;
}

void compileShared(const Toolchain &toolchain, const Words &sources, const Path &result) {
  Path folder = result.parent_path();
  std::vector<std::future<Path>> objects;
  for (auto [i, source] : llvm::enumerate(sources)) {
    std::string name = fmt::format("part{}.c", i);
    writeFile(folder / name, source);
    objects.push_back(std::async(std::launch::async, &Toolchain::compileObject, &toolchain, folder,
                                 name, Words{"-w", "-O1"}));
  }
  Words arguments = {"-shared", "-o", result.string()};
  for (std::future<Path> &object : objects)
    arguments.push_back(object.get().string());
  toolchain.run(folder, arguments);
}

} // namespace

LoadedLibrary::LoadedLibrary(const Model &model) : model(model), handle(nullptr, dlclose) {
  // It runs a few times, so the C compiler's time counts most.
  Settings settings{.target = findTarget("host", "size").value(),
                    .name = "loaded",
                    .goal = "size",
                    .weightsFile = true};
  Toolchain toolchain = toolchainToRun(settings.target, {});
  Library library = buildLibrary(model, settings, nullptr);
  Progress progress("compiling C");
  std::string weights = std::move(library.files.extract("loaded_weights.bin").mapped());
  TemporaryFolder folder;
  publish(folder.path(), library.files);
  compileShared(toolchain, splitSource(library.files.at("loaded.c") + printEntryPoints(library)),
                folder / "entry.so");
  handle.reset(dlopen((folder / "entry.so").c_str(), RTLD_NOW));
  if (!handle)
    fail("cannot load the compiled model: {}", dlerror());

  const Port *input = model.inputs.data(), *output = model.outputs.data();
  for (const c::Parameter &parameter : library.parameters) {
    Kind kind = parameter.kind;
    buffers.push_back(allocate(kind == Kind::Arena     ? library.arenaBytes
                               : kind == Kind::State   ? library.stateBytes
                               : kind == Kind::Weights ? library.weightBytes
                               : kind == Kind::Input   ? input++->bytes()
                               : kind == Kind::Output  ? output++->bytes()
                                                       : 0));
    arguments.push_back(buffers.back().data());
    if (kind == Kind::Weights)
      llvm::copy(weights, buffers.back().data());
  }
  reset();
}

Tensor LoadedLibrary::allocate(int64_t bytes) {
  constexpr int64_t alignment = 64;
  Tensor room(DType::U8, {bytes + alignment});
  return room.viewed(
      DType::U8, {bytes},
      static_cast<int64_t>(llvm::offsetToAlignedAddr(room.data(), llvm::Align(alignment))));
}

void LoadedLibrary::reset() {
  reinterpret_cast<void (*)(void **)>(dlsym(handle.get(), "reset"))(arguments.data());
}

Sample LoadedLibrary::run(const Sample &inputs) {
  auto ports = llvm::MutableArrayRef(buffers).take_back(inputs.size() + model.outputs.size());
  for (const Tensor &input : inputs)
    llvm::copy(input.bytes(), ports.consume_front().data());
  int64_t size = model.sizeOfRun(inputs);
  if (reinterpret_cast<int (*)(void **, int32_t)>(dlsym(handle.get(), "run"))(
          arguments.data(), static_cast<int32_t>(size)) != 0)
    fail("an index or a position in the input is outside its table or its cache");
  Sample outputs;
  for (auto [buffer, port] : llvm::zip_equal(ports, model.outputs))
    outputs.push_back(buffer.viewed(port.type, port.atSize(size).shape));
  return outputs;
}

} // namespace qc
