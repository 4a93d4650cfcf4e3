#include "compiler/package/Dispatch.h"

#include "codegen/c/Spelling.h"
#include "compiler/package/Names.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Text.h"

namespace qc {
namespace {

std::string printDispatcher(const Library &library) {
  std::string text = fmt::format("\n#include \"{}.h\"\n", library.name()), choice = "-1";
  for (auto [index, variant] : llvm::enumerate(library.variants)) {
    text += fmt::format("#include \"{}.h\"\n", variant.name());
    choice = variant.hasCpuCheck() ? fmt::format("{}_is_supported() ? {}\n        : {}",
                                                 variant.name(), index + 1, choice)
                                   : std::to_string(index + 1);
  }
  text += fmt::format(R"(
/* Asking the CPU can take microseconds. Threads that ask at once store the same answer. */
static int variant(void) {{
  static int chosen;
  int found = __atomic_load_n(&chosen, __ATOMIC_RELAXED);
  if (found == 0) {{
    found = {};
    __atomic_store_n(&chosen, found, __ATOMIC_RELAXED);
  }}
  return found;
}}

int {}_is_supported(void) {{ return variant() > 0; }}
)",
                      choice, library.name());
  auto forward = [&](llvm::StringRef result, llvm::StringRef function,
                     llvm::ArrayRef<c::Parameter> parameters) {
    text += "\n" + c::wrapped(fmt::format("{} {}_{}({}) {{", result, library.name(), function,
                                          c::declarations(parameters)),
                              0);
    for (auto [index, variant] : llvm::enumerate(library.variants))
      text += fmt::format("  if (variant() == {})\n", index + 1) +
              c::wrapped(fmt::format("{}{}_{}({});", result == "int" ? "return " : "",
                                     variant.name(), function, c::names(parameters)),
                         2);
    text += result == "int" ? fmt::format("  return {};\n}}\n", library.macro("ERROR_CPU")) : "}\n";
  };
  forward("int", "run", library.parameters);
  if (library.target().threads > 1)
    forward("int", "run_parallel", c::parallelParameters(library.name(), library.parameters));
  if (library.stateBytes > 0)
    forward("void", "reset", c::resetParameters(library.parameters));
  return text;
}

Library buildForOne(const Model &model, const Settings &settings, const ToolchainOptions &options,
                    bool compiles) {
  std::optional<Toolchain> toolchain =
      compiles ? Toolchain::find(settings.target, options) : std::nullopt;
  return buildLibrary(model, settings, toolchain ? &*toolchain : nullptr);
}

} // namespace

Target combinedTarget(llvm::ArrayRef<Target> targets) {
  Target combined = targets.front();
  if (targets.size() == 1)
    return combined;
  combined.cpuFeatures = combined.featureFlags = {};
  combined.cpuCheck = targets.back().cpuCheck;
  combined.emulator = targets.back().emulator;
  for (const Target &target : targets.drop_front()) {
    if (target.cpuCheck.empty() || target.cpuCheck != combined.cpuCheck || target.isFramework ||
        target.cross.has_value() != combined.cross.has_value())
      throw UsageError("one library can choose among x86 targets and c, or among AArch64 targets");
    combined.name += "," + target.name;
    combined.alignment = std::max(combined.alignment, target.alignment);
  }
  combined.description = "the best of these that the CPU can run: " + combined.name;
  return combined;
}

Library standingFor(llvm::ArrayRef<Library> libraries, const Settings &settings) {
  const Library &best = libraries.back();
  Library library{.model = best.model,
                  .settings = settings,
                  .scheduled = best.scheduled.get().clone(),
                  .parameters = best.parameters,
                  .checksIndices = best.checksIndices,
                  .layers = best.layers,
                  .placements = best.placements};
  for (const Library &each : libraries) {
    library.settings.target.alignment =
        std::max(library.target().alignment, each.target().alignment);
    library.arenaBytes = std::max(library.arenaBytes, each.arenaBytes);
    library.stateBytes = std::max(library.stateBytes, each.stateBytes);
    library.weightBytes += each.weightBytes;
  }
  return library;
}

Library buildForAny(const Model &model, const Settings &settings, llvm::ArrayRef<Target> targets,
                    const ToolchainOptions &options, bool compiles) {
  Settings own = settings;
  own.target = combinedTarget(targets);
  if (targets.size() == 1)
    return buildForOne(model, own, options, compiles);
  std::vector<Library> variants;
  for (const Target &target : targets) {
    Settings part = settings;
    part.target = target;
    part.name = variantName(settings.name, target);
    part.variantOf = settings.name;
    part.selfTest = false;
    variants.push_back(buildForOne(model, part, options, compiles));
  }
  Library library = standingFor(variants, own);
  library.variants = std::move(variants);
  library.files = printSources(library, printDispatcher(library), "");
  for (Library &variant : library.variants) {
    variant.files.erase(variant.archiveName());
    library.files.merge(variant.files);
  }
  if (library.variants.front().compilation)
    Toolchain::find(own.target, options).value().compile(library);
  return library;
}

} // namespace qc
