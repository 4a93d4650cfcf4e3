#include "compiler/run/Bench.h"

#include "codegen/c/RuntimeStub.h"
#include "support/Error.h"
#include "support/Process.h"
#include "support/Progress.h"
#include "support/Table.h"

#include <nlohmann/json.hpp>

namespace qc {
namespace {

/// Multiply-accumulates a second, with the best exact dot instruction that this CPU has.
double measurePeak(const ToolchainOptions &options) {
  Progress progress("measuring the peak");
  const Target &host = *findTarget("host");
  TemporaryFolder folder;
  std::string source = (folder / "peak.c").string(), program = (folder / "peak").string();
  writeFile(source,
            fmt::format("#define PEAK_INPUT {}\n{}{}", facts(host.dot.inputType).cName.data(),
                        helperHeader(host), runtimeStub("harness/peak.c")));
  toolchainToRun(host, {.compiler = options.compiler, .flags = ""})
      .run(folder.path(), {source, "-o", program});
  return std::stod(runProgram({program}, "measuring the peak failed")) *
         static_cast<double>(host.lanes * host.dot.depth);
}

} // namespace

std::string bench(const Library &library, const ToolchainOptions &options, const Sample &sample,
                  bool asJson) {
  if (options.emulate || !hostCanRun(library.target))
    fail("{} would run on C models of its instructions here, and their time means nothing",
         library.target.name);
  Toolchain toolchain = toolchainToRun(library.target, options);
  // The whole is timed without the hook, which reads the clock after every layer.
  double whole = Harness(library, toolchain, /*watchLayers=*/false).time(sample).front();
  std::vector<double> seconds = Harness(library, toolchain, /*watchLayers=*/true).time(sample);
  double peak = measurePeak(options);

  auto share = [&](int64_t macs, double time) {
    return time > 0 ? static_cast<double>(macs) / time / peak : 0;
  };
  auto percent = [&](int64_t macs, double time) {
    return macs ? fmt::format("{:.0f}%", 100 * share(macs, time)) : "";
  };
  nlohmann::ordered_json layers;
  Table table({">#", "node", "operation", "kernel", ">MACs", ">us", ">of peak"});
  int64_t allMacs = 0;
  for (auto [index, layer] : llvm::enumerate(library.layers)) {
    int64_t macs = layer.multiplyAccumulates;
    double time = seconds.at(index + 1);
    allMacs += macs;
    layers.push_back({{"name", layer.name},
                      {"operation", layer.summary},
                      {"kernel", layer.method},
                      {"macs", macs},
                      {"microseconds", 1e6 * time},
                      {"share_of_peak", share(macs, time)}});
    table.add({std::to_string(index), shortened(layer.name), layer.summary, layer.method,
               withCommas(macs), fmt::format("{:.2f}", 1e6 * time), percent(macs, time)});
  }
  if (!asJson)
    return fmt::format(
        "{}\n{:.2f} us per inference on {}: {:.0f}% of this core's peak of {:.0f} GMAC/s\n",
        table.str(), 1e6 * whole, library.target.name, 100 * share(allMacs, whole), peak / 1e9);
  return nlohmann::ordered_json{{"target", library.target.name},
                                {"microseconds", 1e6 * whole},
                                {"macs", allMacs},
                                {"peak_gmacs", peak / 1e9},
                                {"share_of_peak", share(allMacs, whole)},
                                {"layers", layers}}
             .dump(2) +
         "\n";
}

} // namespace qc
