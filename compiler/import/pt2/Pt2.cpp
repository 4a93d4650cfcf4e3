// A .pt2's signature: its inputs, weights, state and outputs.

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/pt2/Nodes.h"
#include "compiler/import/pt2/Schema.h"
#include "support/Text.h"

using namespace qc::compose;

namespace qc::pt2 {
namespace {

/// The keys, if the model returns a dictionary of tensors. They are JSON within JSON within JSON.
std::vector<std::string> outputKeys(const Json &module) {
  Json spec = parseJson(module.value("/module_call_graph/0/signature/out_spec"_json_pointer, "[]"));
  if (spec.size() < 2 || spec.at(1).at("type") != "builtins.dict")
    return {};
  Json keys = parseJson(spec.at(1).at("context").get<std::string>());
  return llvm::all_of(keys, [](const Json &key) { return key.is_string(); })
             ? keys.get<std::vector<std::string>>()
             : std::vector<std::string>();
}

class Importer {
public:
  Importer(mlir::MLIRContext &context, const Source &source)
      : archive(source.path), module(archive.program().at("graph_module")),
        symbols(archive.program(), userInputs(), source.options.shapes), g(context),
        program{archive, symbols, g, source.options}, nodes(program, module.at("graph")) {}

  OwnedModule import() {
    if (symbols.range())
      g.addSize(*symbols.range());
    for (const auto &[name, sizes] : userInputs())
      withContext("input \"" + name + "\"", [&] { addInput(name, sizes); });
    addStored();
    nodes.build();
    program.refusals.throwIfAny();
    addOutputs();
    for (auto [state, name] : llvm::zip_equal(g.states(), stateResults))
      state.second = withContext("state", [&] { return nodes.valueOf(name); });
    return g.finish();
  }

private:
  const Json &specs(const char *kind) const { return module.at("signature").at(kind); }

  std::vector<std::pair<std::string, Json>> userInputs() const {
    std::vector<std::pair<std::string, Json>> inputs;
    for (const Json &spec : specs("input_specs"))
      if (auto [kind, input] = unpack(spec);
          kind == "user_input" && input.at("arg").contains("as_tensor")) {
        std::string name = nameOf(input.at("arg").at("as_tensor"));
        inputs.emplace_back(name, module.at("graph").at("tensor_values").at(name).at("sizes"));
      }
    return inputs;
  }

  void addInput(const std::string &name, const Json &sizes) {
    Declared declared = nodes.declared(name);
    Port port{name, declared.type, declared.shape, std::nullopt};
    if (symbols.range())
      port.sizedAxis = findSizedAxis(*symbols.range(),
                                     [&](int64_t size) { return symbols.shapeAt(sizes, size); });
    nodes.bind(name, qc::addInput(g, port, declared.isBool));
  }

  /// A buffer is state if the signature gives it a new value, or a node changes it in place.
  void addStored() {
    std::set<std::string> changed = nodes.changedInPlace();
    std::map<std::string, std::string> mutations;
    for (const Json &spec : specs("output_specs"))
      if (auto [kind, output] = unpack(spec); kind == "buffer_mutation")
        mutations[output.at("buffer_name").get<std::string>()] = nameOf(output.at("arg"));
    for (const Json &spec : specs("input_specs"))
      for (const char *key : {"parameter_name", "buffer_name", "tensor_constant_name"}) {
        const Json &input = unpack(spec).second;
        if (!input.contains(key))
          continue;
        std::string name = nameOf(input.at("arg")), inArchive = input.at(key).get<std::string>();
        if (!changed.contains(name) && !mutations.contains(inArchive)) {
          nodes.bindStored(name, inArchive);
          continue;
        }
        withContext("state \"" + inArchive + "\"", [&] { addState(name, inArchive); });
        stateResults.push_back(mutations.contains(inArchive) ? mutations.at(inArchive) : name);
      }
  }

  void addState(const std::string &name, const std::string &inArchive) {
    Declared declared = nodes.declared(name);
    Tensor initial = archive.tensor(inArchive);
    if (std::string other = archive.overlapping(inArchive); !other.empty())
      fail("it shares its memory with \"{}\"; clone one of them before exporting",
           toPrintable(other));
    nodes.bind(name, qc::addState(g, inArchive, initial, declared.isBool));
  }

  void addOutputs() {
    std::vector<std::string> names, keys = outputKeys(module);
    for (const Json &spec : specs("output_specs")) {
      auto [kind, output] = unpack(spec);
      if (kind == "buffer_mutation")
        continue;
      if (kind != "user_output")
        fail("the model changes an input or a parameter ({}); state must be in buffers", kind);
      if (!output.at("arg").contains("as_tensor"))
        fail("the model returns something that is not a tensor");
      names.push_back(nameOf(output.at("arg").at("as_tensor")));
    }
    for (auto [name, label] : llvm::zip(names, keys.size() == names.size() ? keys : names))
      withContext("output \"" + name + "\"",
                  [&] { addOutput(g, nodes.valueOf(name), label, nodes.declared(name)); });
  }

  Archive archive;
  const Json &module;
  Symbols symbols;
  GraphBuilder g;
  Program program;
  Nodes nodes;
  /// For each state, the name that holds its next value once all nodes are built.
  std::vector<std::string> stateResults;
};

} // namespace
} // namespace qc::pt2

qc::OwnedModule qc::importPt2(mlir::MLIRContext &context, const Source &source) {
  try {
    return pt2::Importer(context, source).import();
  } catch (const pt2::Json::exception &error) {
    fail("the graph's JSON is damaged: {}", llvm::StringRef(error.what()).split("] ").second);
  }
}
