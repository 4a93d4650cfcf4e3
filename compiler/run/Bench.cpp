#include "compiler/run/Bench.h"

#include "codegen/c/RuntimeStub.h"
#include "support/Error.h"
#include "support/Process.h"
#include "support/Progress.h"
#include "support/Table.h"

#include <nlohmann/json.hpp>

namespace qc {
namespace {

using Json = nlohmann::ordered_json;

/// Multiply-accumulates a second, with the best exact dot instruction that this CPU has.
double measurePeak() {
  Progress progress("measuring the peak");
  const Target &host = *findTarget("host");
  TemporaryFolder folder;
  std::string source = (folder / "peak.c").string(), program = (folder / "peak").string();
  writeFile(source,
            fmt::format("#define PEAK_INPUT {}\n{}{}", facts(host.dot.inputType).cName.data(),
                        helperHeader(host), runtimeStub("harness/peak.c")));
  toolchainToRun(host, {}).run(folder.path(), {source, "-o", program});
  return std::stod(runProgram({program}, "measuring the peak failed")) *
         static_cast<double>(host.lanes * host.dot.depth);
}

/// Puts a cost into words and into JSON: time on this machine, and instructions elsewhere.
class Unit {
public:
  Unit(const Target &target, const Toolchain &toolchain)
      : peak(target.cross ? 0 : measurePeak() * static_cast<double>(target.threads)),
        key(!target.cross             ? "microseconds"
            : toolchain.isEmulating() ? "modelled_instructions"
                                      : "instructions") {}

  Words headings() const {
    return peak > 0 ? Words{">us", ">of peak"} : Words{">" + words(), ">per MAC"};
  }

  Words cells(double cost, int64_t macs) const {
    if (peak > 0)
      return {fmt::format("{:.2f}", 1e6 * cost),
              macs ? fmt::format("{:.0f}%", 100 * ratio(cost, macs)) : ""};
    return {withCommas(std::llround(cost)), macs ? fmt::format("{:.2f}", ratio(cost, macs)) : ""};
  }

  Json json(double cost, int64_t macs) const {
    return {{key, peak > 0 ? Json(1e6 * cost) : Json(std::llround(cost))},
            {"macs", macs},
            {peak > 0 ? "share_of_peak" : "per_mac", ratio(cost, macs)}};
  }

  std::string summary(double cost, int64_t macs, const std::string &target) const {
    if (peak > 0)
      return fmt::format("{:.2f} us per inference on {}: {:.0f}% of the peak of {:.0f} GMAC/s",
                         1e6 * cost, target, 100 * ratio(cost, macs), peak / 1e9);
    return fmt::format("{} {} per inference on {}: {:.2f} per MAC", withCommas(std::llround(cost)),
                       words(), target, ratio(cost, macs));
  }

  const double peak;

private:
  std::string words() const { return key == "instructions" ? key : "modelled instructions"; }

  double ratio(double cost, int64_t macs) const {
    if (cost == 0 || macs == 0)
      return 0;
    return peak > 0 ? static_cast<double>(macs) / cost / peak : cost / static_cast<double>(macs);
  }

  std::string key;
};

} // namespace

std::string bench(const Library &library, const Toolchain &toolchain, const Sample &sample,
                  bool asJson) {
  const Target &target = library.target();
  if (toolchain.isEmulating() && !target.cross)
    fail("{} would run on C models of its instructions here, and their time means nothing",
         target.name);
  // The whole is measured without the hook, which has a cost of its own.
  Cost whole = Harness(library, toolchain, /*watchLayers=*/false).measure(sample);
  Cost parts = Harness(library, toolchain, /*watchLayers=*/true).measure(sample);
  Unit unit(target, toolchain);

  Words headings = {">#", "node", "operation", "kernel", ">MACs"};
  llvm::append_range(headings, unit.headings());
  Table table(headings);
  Json layers;
  int64_t allMacs = 0;
  for (auto [index, layer, cost] : llvm::enumerate(library.layers, parts.layers)) {
    int64_t macs = layer.multiplyAccumulates;
    for (size_t i = 0; i < layer.sizedAxes; ++i)
      macs = macs / library.model.sizeRange.value().bound * library.model.sizeOfRun(sample);
    allMacs += macs;
    layers.push_back(
        {{"name", layer.name}, {"operation", layer.summary}, {"kernel", layer.method}});
    layers.back().update(unit.json(cost, macs));
    Words row = {std::to_string(index), shortened(layer.name), layer.summary, layer.method,
                 withCommas(macs)};
    llvm::append_range(row, unit.cells(cost, macs));
    table.add(row);
  }
  if (!asJson)
    return fmt::format("{}\n{}\n", table.str(), unit.summary(whole.whole, allMacs, target.name));
  Json report = {{"target", target.name}};
  report.update(unit.json(whole.whole, allMacs));
  if (unit.peak > 0)
    report["peak_gmacs"] = unit.peak / 1e9;
  if (whole.stackBytes > 0)
    report["stack_used_bytes"] = whole.stackBytes;
  report["layers"] = layers;
  return report.dump(2) + "\n";
}

} // namespace qc
