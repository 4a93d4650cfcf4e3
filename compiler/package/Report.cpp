#include "compiler/package/Report.h"

#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Table.h"

#include <llvm/ADT/MapVector.h>
#include <nlohmann/json.hpp>

namespace qc {
namespace {

using Json = nlohmann::ordered_json;

/// The nodes that compute in float, each with the first reason given for it.
std::vector<std::pair<std::string, std::string>> floatNodes(const Model &model) {
  llvm::MapVector<std::string, std::string, std::map<std::string, unsigned>> nodes;
  model.function().walk([&](mlir::Operation *op) {
    if (auto reason = op->getAttrOfType<mlir::StringAttr>(graph::whyFloatAttribute))
      nodes.insert({graph::nodeName(op), reason.str()});
  });
  return {nodes.begin(), nodes.end()};
}

Json toJson(llvm::ArrayRef<Port> ports) {
  Json list = Json::array();
  for (const Port &port : ports)
    list.push_back(
        {{"name", port.name},
         {"type", facts(port.type).name.str()},
         {"shape", std::vector(port.shape.begin(), port.shape.end())},
         {"sized_axis", port.sizedAxis ? Json(*port.sizedAxis) : Json()},
         {"bytes", port.bytes()},
         {"scale", port.quantization ? Json(port.quantization->scale) : Json()},
         {"zero_point", port.quantization ? Json(port.quantization->zeroPoint) : Json()}});
  return list;
}

Json toJson(const recipes::Accuracy &accuracy) {
  Json report = {{"recipe", accuracy.recipe},
                 {"calibrated_samples", accuracy.calibratedSamples},
                 {"tested_samples", accuracy.testedSamples},
                 {"kept_out", accuracy.wereKeptOut},
                 {"top1_agreement", accuracy.agreement ? Json(*accuracy.agreement) : Json()},
                 {"outputs", Json::array()},
                 {"layers", Json::array()}};
  for (const recipes::Accuracy::Entry &output : accuracy.outputs)
    report["outputs"].push_back({{"name", output.name}, {"snr_db", output.decibels}});
  for (const recipes::Accuracy::Entry &layer : accuracy.layers)
    report["layers"].push_back(
        {{"name", layer.name}, {"scheme", layer.scheme}, {"snr_db", layer.decibels}});
  return report;
}

/// How NAME_run departs from an arena, a state, a size, the inputs and the outputs.
Words extraParameters(const Library &library) {
  Words names;
  for (const c::Parameter &parameter : library.parameters)
    if (parameter.kind < c::Parameter::Kind::Size && parameter.name != "arena" &&
        parameter.name != "state")
      names.push_back(parameter.name);
  if (library.settings.overwriteInput)
    names.emplace_back("inputs in the arena");
  return names;
}

} // namespace

std::string toJson(const Library &library) {
  // Several models in a folder share one CMakeLists.txt.
  Words files;
  for (const std::string &name : llvm::make_first_range(library.files))
    if (name != "CMakeLists.txt" || library.settings.isForFirmware())
      files.push_back(name);
  const Model &model = library.model;
  const std::optional<Compilation> &compilation = library.compilation;
  std::optional<int64_t> stack = library.stackBytes();
  Json report = {{"comment", generatedMark.str()},
                 {"qcompile_version", QCOMPILE_VERSION},
                 {"name", library.name()},
                 {"model", model.fileName},
                 {"model_sha256", model.hash},
                 {"target", library.target().name},
                 {"files", files},
                 {"inputs", toJson(model.inputs)},
                 {"outputs", toJson(model.outputs)},
                 {"arena_bytes", library.arenaBytes},
                 {"slow_arena_bytes", library.slowArenaBytes},
                 {"arena_align", library.target().alignment},
                 {"state_bytes", library.stateBytes},
                 {"size", model.sizeRange ? Json({{"min", model.sizeRange->least},
                                                  {"max", model.sizeRange->bound}})
                                          : Json()},
                 {"threads", library.target().threads},
                 {"weights_file_bytes", library.settings.weightsFile ? library.weightBytes : 0},
                 {"stack_bytes", stack ? Json(*stack) : Json()},
                 {"ram_bytes", stack ? Json(library.ramBytes()) : Json()},
                 {"flash_bytes", compilation ? Json(compilation->flashBytes) : Json()},
                 {"compiler", compilation ? Json(compilation->compiler) : Json()},
                 {"flags", compilation ? Json(compilation->flags) : Json()},
                 {"cpu_check", library.hasCpuCheck()},
                 {"extra_parameters", extraParameters(library)},
                 {"quantization", library.accuracy ? toJson(*library.accuracy) : Json()},
                 {"layers", Json::array()},
                 {"float_nodes", Json::array()}};
  for (const LayerFacts &layer : library.layers)
    report["layers"].push_back({{"name", layer.name},
                                {"operation", layer.summary},
                                {"kernel", layer.method},
                                {"macs", layer.multiplyAccumulates},
                                {"weight_bytes", layer.weightBytes},
                                {"live_bytes", layer.liveBytes}});
  for (const auto &[name, reason] : floatNodes(model))
    report["float_nodes"].push_back({{"name", name}, {"reason", reason}});
  return report.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

std::string describeRam(const Library &library) {
  std::string parts = "arena " + withCommas(library.arenaBytes);
  if (library.settings.fastRam)
    parts += " fast and " + withCommas(library.slowArenaBytes) + " slow";
  if (library.stateBytes > 0)
    parts += ", state " + withCommas(library.stateBytes);
  parts += ", inputs and outputs " + withCommas(library.portBytes());
  std::optional<int64_t> stack = library.stackBytes();
  return stack ? parts + ", stack " + withCommas(*stack) : parts;
}

std::string describeSizes(const Library &library) {
  std::string file = library.settings.weightsFile
                         ? fmt::format("weights file {} bytes; ", withCommas(library.weightBytes))
                         : "";
  if (!library.compilation || !library.stackBytes())
    return file + "bytes of RAM: " + describeRam(library);
  return fmt::format("{}flash {} bytes; RAM {} bytes ({})", file,
                     withCommas(library.compilation->flashBytes), withCommas(library.ramBytes()),
                     describeRam(library));
}

std::string describePorts(const Model &model) {
  std::string text;
  for (auto [kind, ports] :
       {std::pair("input ", &model.inputs), std::pair("output", &model.outputs)})
    for (const Port &port : *ports)
      text += fmt::format("{} \"{}\": {}{}\n", kind, port.name, port.describe(),
                          port.quantization
                              ? fmt::format(", scale {:g}, zero point {}", port.quantization->scale,
                                            port.quantization->zeroPoint)
                              : "");

  return text;
}

std::string describeFloats(const Model &model) {
  auto nodes = floatNodes(model);
  std::string text =
      nodes.empty() ? "No node computes in float.\n" : "\nThese nodes compute in float:\n";
  for (const auto &[name, reason] : nodes)
    text += fmt::format("  {}: {}\n", name, reason);
  return text;
}

std::string toText(const Library &library) {
  Table table({">#", "node", "operation", "kernel", ">MACs", ">weights", ">live RAM"});
  int64_t macs = 0, weights = 0, peak = 0;
  for (auto [index, layer] : llvm::enumerate(library.layers)) {
    table.add({std::to_string(index), shortened(layer.name), layer.summary, layer.method,
               withCommas(layer.multiplyAccumulates), withCommas(layer.weightBytes),
               withCommas(layer.liveBytes)});
    macs += layer.multiplyAccumulates;
    weights += layer.weightBytes;
    peak = std::max(peak, layer.liveBytes);
  }
  table.add({"", "total", "", "", withCommas(macs), withCommas(weights), withCommas(peak)});
  return fmt::format("{} for {}\n{}\n{}\n{}\n{}{}", library.model.fileName, library.target().name,
                     describePorts(library.model), table.str(), describeSizes(library),
                     describeFloats(library.model),
                     library.accuracy ? "\n" + library.accuracy->describe(/*withLayers=*/true)
                                      : "");
}

} // namespace qc
