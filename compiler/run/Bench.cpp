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
      : peak(target.cross || target.isGpu() ? 0
                                            : measurePeak() * static_cast<double>(target.threads)),
        isTime(!target.cross), key(!target.cross             ? "microseconds"
                                   : toolchain.isEmulating() ? "modelled_instructions"
                                                             : "instructions") {}

  Words headings() const {
    return isTime ? Words{">us", peak > 0 ? ">of peak" : ">GMAC/s"}
                  : Words{">" + words(), ">per MAC"};
  }

  Words cells(double cost, int64_t macs) const {
    std::string rate = peak > 0 ? fmt::format("{:.0f}%", 100 * ratio(cost, macs))
                                : fmt::format("{:.2f}", ratio(cost, macs));
    return {isTime ? fmt::format("{:.2f}", 1e6 * cost) : withCommas(std::llround(cost)),
            macs ? rate : ""};
  }

  Json json(double cost, int64_t macs) const {
    return {{key, isTime ? Json(1e6 * cost) : Json(std::llround(cost))},
            {"macs", macs},
            {peak > 0 ? "share_of_peak"
             : isTime ? "gmacs"
                      : "per_mac",
             ratio(cost, macs)}};
  }

  std::string summary(double cost, int64_t macs, const std::string &target) const {
    Words said = cells(cost, std::max<int64_t>(macs, 1));
    std::string rate = peak > 0 ? fmt::format("of the peak of {:.0f} GMAC/s", peak / 1e9)
                       : isTime ? "GMAC/s"
                                : "per MAC";
    return fmt::format("{} {} per inference on {}: {} {}", said[0], isTime ? "us" : words(), target,
                       macs ? said[1] : "0", rate);
  }

  /// 0 where it is not known.
  const double peak;

private:
  std::string words() const { return key == "instructions" ? key : "modelled instructions"; }

  double ratio(double cost, int64_t macs) const {
    if (cost == 0 || macs == 0)
      return 0;
    return isTime ? static_cast<double>(macs) / cost / (peak > 0 ? peak : 1e9)
                  : cost / static_cast<double>(macs);
  }

  bool isTime;
  std::string key;
};

} // namespace

std::string bench(const Library &library, const Toolchain &toolchain, const Sample &sample,
                  bool asJson, Profile &profile) {
  const Target &target = library.target();
  if (toolchain.isEmulating() && !target.cross)
    fail("{} would run on C models of its instructions here, and their time means nothing",
         target.name);
  // The whole is measured without the hook, which has a cost of its own.
  Cost whole = Harness(library, toolchain, /*watchLayers=*/false).measure(sample);
  Cost parts =
      target.isGpu() ? whole : Harness(library, toolchain, /*watchLayers=*/true).measure(sample);
  Unit unit(target, toolchain);
  profile = {target.cross ? "Instructions" : "Microseconds", parts.layers};
  for (double &cost : profile.layers)
    cost *= target.cross ? 1 : 1e6;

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
    return fmt::format(
        "{}\n{}\n", table.str(),
        unit.summary(whole.whole, allMacs, target.isGpu() ? whole.device : target.name));
  Json report = {{"target", target.name}};
  report.update(unit.json(whole.whole, allMacs));
  if (target.isGpu())
    report["device"] = whole.device;
  if (unit.peak > 0)
    report["peak_gmacs"] = unit.peak / 1e9;
  if (whole.stackBytes > 0)
    report["stack_used_bytes"] = whole.stackBytes;
  report["layers"] = layers;
  return report.dump(2) + "\n";
}

} // namespace qc
