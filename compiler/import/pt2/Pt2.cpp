#include "compiler/import/Import.h"
#include "compiler/import/Refusals.h"
#include "compiler/import/aten/Operators.h"
#include "compiler/import/pt2/Archive.h"

using mlir::Value;

namespace qc::pt2 {
namespace {

/// A union of the schema is an object with one key.
std::pair<std::string, const Json &> unpack(const Json &choice) {
  if (!choice.is_object() || choice.size() != 1)
    fail("the graph's JSON is damaged");
  return {choice.begin().key(), choice.begin().value()};
}

std::string nameOf(const Json &tensor) { return tensor.at("name").get<std::string>(); }

/// The tensors among arguments or results, with lists spread out.
std::vector<std::string> tensorNames(const Json &arguments) {
  std::vector<std::string> names;
  for (const Json &argument : arguments) {
    auto [kind, value] = unpack(argument.contains("arg") ? argument.at("arg") : argument);
    if (kind == "as_tensor")
      names.push_back(nameOf(value));
    else if (kind == "as_tensors")
      llvm::append_range(names, llvm::map_range(value, nameOf));
  }
  return names;
}

/// The node's name, and the module that it stands in.
std::string describeNode(const Json &node, const std::string &name) {
  if (!node.contains("metadata") || !node.at("metadata").contains("nn_module_stack"))
    return name;
  // Each level is `key,path,class`.
  std::string stack = node.at("metadata").at("nn_module_stack").get<std::string>();
  llvm::StringRef path =
      llvm::StringRef(stack).rsplit(';').second.split(',').second.split(',').first;
  return path.empty() ? name : fmt::format("{} (in {})", name, path);
}

/// The keys, if the model returns a dictionary of tensors. They are JSON within JSON within JSON.
std::vector<std::string> outputKeys(const Json &module) {
  Json spec =
      Json::parse(module.value("/module_call_graph/0/signature/out_spec"_json_pointer, "[]"));
  if (spec.size() < 2 || spec.at(1).at("type") != "builtins.dict")
    return {};
  Json keys = Json::parse(spec.at(1).at("context").get<std::string>());
  return llvm::all_of(keys, [](const Json &key) { return key.is_string(); })
             ? keys.get<std::vector<std::string>>()
             : std::vector<std::string>();
}

class Importer {
public:
  Importer(mlir::MLIRContext &context, const Path &path)
      : archive(path), graph(archive.program().at("graph_module").at("graph")),
        signature(archive.program().at("graph_module").at("signature")), g(context) {}

  OwnedModule import() {
    for (const Json &spec : signature.at("input_specs"))
      importInput(spec);
    for (const Json &node : graph.at("nodes"))
      importNode(node);
    refusals.throwIfAny("if run_decompositions() made these, save the program without it; "
                        "otherwise replace them in the module, or export the parts before and "
                        "after them as separate models; docs/operators.md lists what is supported");
    std::vector<std::string> keys = outputKeys(archive.program().at("graph_module"));
    for (auto [index, spec] : llvm::enumerate(signature.at("output_specs"))) {
      auto [kind, output] = unpack(spec);
      if (kind != "user_output")
        fail("the model changes a buffer or an input ({}), and models with state are not supported",
             kind);
      if (!output.at("arg").contains("as_tensor"))
        fail("the model returns something that is not a tensor");
      std::string name = nameOf(output.at("arg").at("as_tensor"));
      g.addOutput(withContext("output \"" + name + "\"", [&] { return outputOf(name); }),
                  keys.size() == signature.at("output_specs").size() ? keys[index] : name,
                  std::nullopt);
    }
    return g.finish();
  }

private:
  /// Views share a storage. An in-place operator leaves the other views of it out of date.
  struct Named {
    Value value;
    std::string storage;
    int version = 0;
  };

  TensorMeta metaOf(const std::string &name) const {
    return parseTensorMeta(graph.at("tensor_values").at(name));
  }

  void importInput(const Json &spec) {
    auto [kind, input] = unpack(spec);
    for (const char *key : {"parameter_name", "buffer_name", "tensor_constant_name"})
      if (input.contains(key))
        stored[nameOf(input.at("arg"))] = input.at(key).get<std::string>();
    if (kind != "user_input" || !input.at("arg").contains("as_tensor"))
      return;
    std::string name = nameOf(input.at("arg").at("as_tensor"));
    auto [type, shape] = withContext("input \"" + name + "\"", [&] { return metaOf(name); });
    tensors[name] = {g.addInput({name, type, shape, std::nullopt}), name};
  }

  /// Weights load on first use, since a quantized file also keeps the float ones.
  Value valueOf(const std::string &name) {
    if (!tensors.contains(name) && stored.contains(name))
      tensors[name] = {g.constant(archive.tensor(stored.at(name))), name};
    if (!tensors.contains(name))
      fail("it needs \"{}\", which qcompile cannot compute", name);
    const Named &named = tensors.at(name);
    if (named.version != versions[named.storage])
      fail("\"{}\" was changed in place through another view; saving ep.run_decompositions({{}}) "
           "removes in-place operators",
           name);
    return named.value;
  }

  Value outputOf(const std::string &name) {
    Value value = valueOf(name);
    auto [type, shape] = metaOf(name);
    checkDeclared(value, type, shape);
    return value;
  }

  std::optional<aten::Argument> parseArgument(const Json &argument) {
    auto [kind, value] = unpack(argument);
    if (kind == "as_tensor")
      return valueOf(nameOf(value));
    if (kind == "as_tensors")
      return aten::Values(
          llvm::map_range(value, [&](const Json &tensor) { return valueOf(nameOf(tensor)); }));
    if (kind == "as_int")
      return value.get<int64_t>();
    if (kind == "as_bool")
      return int64_t{value.get<bool>()};
    if (kind == "as_ints")
      return Shape(llvm::map_range(value, [](const Json &item) { return item.get<int64_t>(); }));
    if (kind == "as_float") // Infinities and NaN are strings.
      return value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr)
                               : value.get<double>();
    if (kind == "as_string")
      return value.get<std::string>();
    if (kind == "as_scalar_type")
      return parseDType(value);
    if (kind == "as_none" || kind == "as_memory_format" || kind == "as_layout" ||
        kind == "as_device")
      return std::nullopt;
    fail("arguments of the kind {} are not supported", kind);
  }

  void readInnerTensor(const Json &inputs, const std::string &result) {
    std::string outer = nameOf(inputs.at(0).at("arg").at("as_tensor"));
    if (!stored.contains(outer))
      fail("only a weight may be of a tensor subclass, and it may hold only plain tensors");
    auto attribute = inputs.at(1).at("arg").at("as_string").get<std::string>();
    tensors[result] = {g.constant(archive.innerTensor(stored.at(outer), attribute)), outer};
  }

  void buildNode(const Json &node, llvm::StringRef name, llvm::ArrayRef<std::string> results) {
    // `torch.ops.aten.relu_.default` is `aten.relu` in place.
    name = name.rsplit('.').first;
    if (name == "export.access_subclass_inner_tensor" && results.size() == 1)
      return readInnerTensor(node.at("inputs"), results[0]);
    bool inPlace = name.consume_back("_"), copies = name.consume_back("_copy");
    const aten::Operator *op = aten::OperatorTable::get().find(name);
    if (!op)
      throw Error(unknownOperator.str());

    llvm::StringMap<aten::Argument> arguments;
    for (const Json &input : node.at("inputs"))
      if (std::optional<aten::Argument> argument = parseArgument(input.at("arg")))
        arguments[nameOf(input)] = std::move(*argument);
    std::vector<std::string> operands = tensorNames(node.at("inputs"));
    bool owns = !operands.empty() && tensors.at(operands[0]).storage == operands[0];
    aten::Values values = op->build(
        {g, std::move(arguments), results.empty() ? TensorMeta() : metaOf(results[0]), owns});

    bool aliases = !operands.empty() && (inPlace || (op->isView && !copies));
    for (auto [result, value] : llvm::zip(results, values)) {
      auto [type, shape] = metaOf(result);
      // We hold these, and int64 constants, in narrower types.
      bool isNarrowed = op->choosesParameters ||
                        (type == DType::I64 && dtypeOf(value) == DType::I32 && g.isKnown(value));
      checkDeclared(value, isNarrowed ? dtypeOf(value) : type, shape);
      std::string storage = aliases ? tensors.at(operands[0]).storage : result;
      if (inPlace && !op->isView && stored.contains(storage))
        fail("it changes \"{}\" in place, and models with state are not supported",
             stored.at(storage));
      tensors[result] = {value, storage, versions[storage] += inPlace && !op->isView};
      if (inPlace && aliases)
        tensors[operands[0]] = tensors[result];
    }
  }

  void importNode(const Json &node) {
    std::string target = node.at("target").get<std::string>();
    llvm::StringRef operatorName = target;
    operatorName.consume_front("torch.ops.");
    std::vector<std::string> results = tensorNames(node.at("outputs"));
    std::string name = results.empty() ? target : results[0];
    if (node.contains("name") && node.at("name").is_string())
      name = nameOf(node);
    name = describeNode(node, name);
    g.setNode(name);
    try {
      buildNode(node, operatorName, results);
    } catch (const Error &error) {
      refusals.add(name, operatorName, error.what());
      for (const std::string &result : results)
        tensors[result] = {g.placeholder([&] { return metaOf(result); }), result};
    }
  }

  Archive archive;
  const Json &graph;
  const Json &signature;
  GraphBuilder g;
  Refusals refusals;
  /// From a graph input to its name in the archive.
  std::map<std::string, std::string> stored;
  std::map<std::string, Named> tensors;
  std::map<std::string, int> versions;
};

} // namespace
} // namespace qc::pt2

qc::OwnedModule qc::importPt2(mlir::MLIRContext &context, const Path &path) {
  try {
    return pt2::Importer(context, path).import();
  } catch (const pt2::Json::exception &error) {
    fail("the graph's JSON is damaged: {}", llvm::StringRef(error.what()).split("] ").second);
  }
}
