#include "compiler/import/pt2/Nodes.h"

#include "compiler/import/compose/Branches.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/pt2/Schema.h"

using llvm::StringRef;
using mlir::Value;
using namespace qc::compose;

namespace qc::pt2 {
namespace {

/// The node's name, and the module that it stands in.
std::string describeNode(const Json &node, const std::string &name) {
  if (!node.contains("metadata") || !node.at("metadata").contains("nn_module_stack"))
    return name;
  // Each level is `key,path,class`.
  std::string stack = node.at("metadata").at("nn_module_stack").get<std::string>();
  StringRef path = StringRef(stack).rsplit(';').second.split(',').second.split(',').first;
  return path.empty() ? name : fmt::format("{} (in {})", name, path);
}

bool isAssertion(const Json &node, StringRef target) {
  const Json &outputs = node.at("outputs");
  return aten::isAssertion(target) ||
         (outputs.size() == 1 && outputs.front().contains("as_sym_bool"));
}

} // namespace

struct Nodes::Call {
  /// As in `aten.relu_.default`.
  std::string target;
  /// Null for one that we do not have.
  const aten::Operator *op;
  std::vector<std::string> operands;
  std::vector<std::string> results;
  /// Whether the results share the first operand's storage, and whether they change it.
  bool aliases;
  bool changes;
};

/// Some operators give a view only where the type and the strides allow one.
bool Nodes::makesCopy(const Json &node, StringRef name, const Call &call) const {
  const Json &from = graph.at("tensor_values").at(call.operands[0]),
             &to = graph.at("tensor_values").at(call.results[0]);
  if (from.at("dtype") != to.at("dtype"))
    return true;
  for (const Json &input : node.at("inputs"))
    if (nameOf(input) == "copy" && input.at("arg").value("as_bool", false))
      return true;
  if (llvm::is_contained({"aten.contiguous", "aten.to", "aten.type_as"}, name))
    return from.at("strides") != to.at("strides");
  auto isContiguous = [&](const Json &meta) {
    auto at = [&](const Json &number) {
      return program.symbols.evaluate(number, program.symbols.bound()).value_or(1);
    };
    int64_t expected = 1;
    for (auto [size, stride] :
         llvm::zip(llvm::reverse(meta.at("sizes")), llvm::reverse(meta.at("strides")))) {
      if (at(size) > 1 && at(stride) != expected)
        return false;
      expected = std::min(expected * at(size), maxTensorElements);
    }
    return true;
  };
  return llvm::is_contained({"aten.reshape", "aten.reshape_as", "aten.flatten"}, name) &&
         !isContiguous(from) && isContiguous(to);
}

Nodes::Call Nodes::callOf(const Json &node) const {
  StringRef target = node.at("target").get_ref<const std::string &>();
  target.consume_front("torch.ops.");
  auto [op, name, inPlace, copies] = aten::findOperator(target.rsplit('.').first);
  Call call{target.str(), op,   tensorNames(node.at("inputs")), tensorNames(node.at("outputs")),
            false,        false};
  if (!call.op || call.operands.empty() || call.results.empty())
    return call;
  bool isView = op->kind == aten::Operator::Kind::View;
  call.aliases = inPlace || (isView && !copies && !makesCopy(node, name, call));
  call.changes = inPlace && !isView;
  return call;
}

std::set<std::string> Nodes::changedInPlace() const {
  std::map<std::string, std::string> storages;
  std::set<std::string> changed;
  for (const Json &node : graph.at("nodes"))
    if (Call call = callOf(node); call.aliases) {
      std::string storage = storages.try_emplace(call.operands[0], call.operands[0]).first->second;
      for (const std::string &result : call.results)
        storages[result] = storage;
      if (call.changes)
        changed.insert(storage);
    }
  return changed;
}

Declared Nodes::declared(const std::string &name) const {
  const Json &meta = graph.at("tensor_values").at(name);
  Shape shape = program.symbols.shapeAt(meta.at("sizes"), program.symbols.bound());
  checkShape(shape);
  Declared tensor{parseDType(meta.at("dtype")), shape, isBool(meta.at("dtype"))};
  if (const auto &range = program.symbols.range())
    for (auto [axis, extent] :
         llvm::enumerate(program.symbols.shapeAt(meta.at("sizes"), range->least)))
      if (extent != shape[axis])
        tensor.sizedAxes.push_back(static_cast<int64_t>(axis));
  return tensor;
}

bool Nodes::isEmpty(const std::string &name) const {
  return llvm::any_of(graph.at("tensor_values").at(name).at("sizes"), [&](const Json &size) {
    return program.symbols.evaluate(size, program.symbols.bound()) == 0;
  });
}

void Nodes::bind(const std::string &name, Value value) {
  tensors[name] = {value, name};
  views[name] = {name};
}

Value Nodes::valueOf(const std::string &name) {
  if (!tensors.contains(name) && stored.contains(name)) {
    Value data = g.constant(program.archive.tensor(stored.at(name)));
    bind(name, declared(name).isBool ? g.toFloat(data) : data);
  }
  if (!tensors.contains(name))
    fail("it needs \"{}\", which qcompile cannot compute", name);
  const Named &named = tensors.at(name);
  if (!named.value)
    fail("\"{}\" has no elements, and only `cat` takes such a tensor", name);
  if (named.version != versions[named.storage])
    fail("\"{}\" was changed in place through another view; saving ep.run_decompositions({{}}) "
         "removes in-place operators",
         name);
  return named.value;
}

aten::Argument Nodes::integerOf(const Json &symbolic) {
  if (symbolic.contains("as_int"))
    return symbolic.at("as_int").get<int64_t>();
  auto name = symbolic.at("as_name").get<std::string>();
  // An input of the graph has no node.
  aten::Argument integer = integers.contains(name) ? integers.at(name) : computeInteger({}, name);
  if (const auto *reason = std::get_if<std::string>(&integer))
    fail("it needs the number \"{}\": {}", name, *reason);
  return integer;
}

aten::Argument Nodes::computeInteger(const Json &node, const std::string &name) {
  const Symbols &symbols = program.symbols;
  const Json &expression = graph.at("sym_int_values").at(name);
  if (std::optional<int64_t> atBound = symbols.evaluate(expression, symbols.bound())) {
    if (!symbols.range())
      return *atBound;
    return functionOfSize(g,
                          [&](int64_t size) { return symbols.evaluate(expression, size).value(); });
  }
  static const llvm::StringMap<graph::BinaryKind> arithmetic = {
      {"_operator.add", graph::BinaryKind::Add},
      {"_operator.sub", graph::BinaryKind::Sub},
      {"_operator.mul", graph::BinaryKind::Mul}};
  std::string target = node.is_null() ? "" : callOf(node).target;
  if (!arithmetic.contains(target) && target != "aten.item.default" &&
      target != "aten._local_scalar_dense.default")
    fail("qcompile cannot compute {}", target.empty() ? name : target);
  Values operands;
  for (const Json &input : node.at("inputs")) {
    std::optional<aten::Argument> argument = parseArgument(input.at("arg"));
    aten::Node holder(g, {{{"x", argument.value_or(std::string())}}});
    operands.push_back(g.reshape(holder.tensorAs("x", DType::I32), {}));
  }
  if (operands.size() != (arithmetic.contains(target) ? 2 : 1))
    fail("the graph's JSON is damaged");
  return g.exact(operands.size() == 1 ? operands[0]
                                      : g.binary(arithmetic.at(target), operands[0], operands[1]));
}

std::optional<aten::Argument> Nodes::parseArgument(const Json &argument) {
  auto [kind, value] = unpack(argument);
  if (kind == "as_tensor")
    return valueOf(nameOf(value));
  if (kind == "as_tensors" || kind == "as_optional_tensors") {
    Values list;
    for (const Json &item : value)
      if (item.contains("as_none"))
        list.emplace_back();
      else if (std::string name = nameOf(item.value("as_tensor", item)); !isEmpty(name))
        list.push_back(valueOf(name));
    return list;
  }
  if (kind == "as_int")
    return value.get<int64_t>();
  if (kind == "as_sym_int")
    return integerOf(value);
  if (kind == "as_bool")
    return int64_t{value.get<bool>()};
  if (kind == "as_ints")
    return Shape(llvm::map_range(value, [](const Json &item) { return item.get<int64_t>(); }));
  if (kind == "as_sym_ints") {
    Shape numbers;
    for (const Json &item : value) {
      aten::Argument integer = integerOf(item);
      // Operators that take a shape go by their declared result; any other refuses this.
      if (!std::holds_alternative<int64_t>(integer))
        return integer;
      numbers.push_back(std::get<int64_t>(integer));
    }
    return numbers;
  }
  if (kind == "as_float") // Infinities and NaN are strings.
    return value.is_string() ? std::strtod(value.get<std::string>().c_str(), nullptr)
                             : value.get<double>();
  if (kind == "as_floats")
    return aten::Reals(llvm::map_range(value, [](const Json &item) { return item.get<double>(); }));
  if (kind == "as_string")
    return value.get<std::string>();
  if (kind == "as_scalar_type")
    return parseDType(value);
  if (kind == "as_none" || kind == "as_memory_format" || kind == "as_layout" || kind == "as_device")
    return std::nullopt;
  fail("arguments of the kind {} are not supported", kind);
}

Value Nodes::conformed(Value value, const std::string &name, bool mayBeNarrower) {
  Declared expected = declared(name);
  checkDeclared(value, mayBeNarrower ? dtypeOf(value) : expected.heldType(), expected.shape);
  if (expected.type == DType::I64)
    g.exact(value);
  if (!program.symbols.range())
    return value;
  const Json &sizes = graph.at("tensor_values").at(name).at("sizes");
  return withSizedShape(g, value,
                        [&](int64_t size) { return program.symbols.shapeAt(sizes, size); });
}

void Nodes::define(const Call &call, const std::string &name, Value value) {
  if (!call.aliases)
    return bind(name, value);
  Named operand = tensors.at(call.operands[0]);
  Named result{value, operand.storage, versions[operand.storage] += call.changes};
  if (call.changes)
    for (const std::string &view : views[operand.storage])
      if (tensors[view].value == operand.value && tensors[view].version == operand.version)
        tensors[view] = result;
  tensors[name] = result;
  views[operand.storage].push_back(name);
}

void Nodes::readInnerTensor(const Json &inputs, const std::string &result) {
  std::string outer = nameOf(inputs.at(0).at("arg").at("as_tensor"));
  if (!stored.contains(outer))
    fail("only a weight may be of a tensor subclass, and it may hold only plain tensors");
  auto attribute = inputs.at(1).at("arg").at("as_string").get<std::string>();
  bind(result, g.constant(program.archive.innerTensor(stored.at(outer), attribute)));
}

Values Nodes::inlineGraph(const Json &inner, llvm::ArrayRef<std::string> operands) {
  Nesting nesting(program.depth);
  Nodes nested(program, inner.at("arg").at("as_graph").at("graph"));
  std::set<std::string> changed = nested.changedInPlace();
  for (auto [parameter, operand] : llvm::zip(tensorNames(nested.graph.at("inputs")), operands)) {
    if (changed.contains(parameter))
      fail("it changes \"{}\" in place; saving ep.run_decompositions({{}}) removes in-place "
           "operators",
           operand);
    nested.bind(parameter, valueOf(operand));
  }
  nested.build();
  return llvm::map_to_vector(tensorNames(nested.graph.at("outputs")),
                             [&](const std::string &name) { return nested.valueOf(name); });
}

Values Nodes::buildConditional(const Json &inputs) {
  aten::Node holder(g, {{{"self", parseArgument(inputs.at(0).at("arg")).value_or(std::string())}}});
  return conditional(g, holder.self(), [&](bool isTrue) {
    return inlineGraph(inputs.at(isTrue ? 1 : 2), tensorNames(Json::array({inputs.at(3)})));
  });
}

aten::Call Nodes::argumentsOf(const Json &inputs, const std::string &result) {
  aten::Call call{.result = declared(result)};
  for (const Json &input : inputs) {
    if (input.at("arg").contains("as_operator"))
      continue;
    if (std::optional<aten::Argument> argument = parseArgument(input.at("arg")))
      call.arguments[nameOf(input)] = std::move(*argument);
    if (input.at("arg").contains("as_tensor") &&
        declared(nameOf(input.at("arg").at("as_tensor"))).isBool)
      call.bools.insert(nameOf(input));
  }
  const Shape &shape = call.result.shape;
  call.isChannelsLast =
      shape.size() == 4 && shape[1] > 1 && shape[2] * shape[3] > 1 &&
      graph.at("tensor_values").at(result).at("strides").at(1).value("as_int", 0) == 1;
  return call;
}

/// The wrapper gives an operator copies of the tensors that it changes, and returns those last.
void Nodes::buildFunctional(const Json &inputs, const Call &call) {
  StringRef target = inputs.at(0).at("arg").at("as_operator").get_ref<const std::string &>();
  target.consume_front("torch.ops.");
  const aten::Operator *op = aten::findOperator(target.rsplit('.').first).op;
  if (!op || op->changed.empty() || call.results.size() < op->changed.size())
    fail("qcompile does not have {}", target);
  aten::Call inner = argumentsOf(inputs, call.results.front());
  aten::Node wrapper(g, inner);
  Values bases = wrapper.tensors("_all_bases");
  Shape places;
  for (StringRef name : op->changed) {
    std::string prefix = "_" + name.str();
    if (llvm::count_if(inner.arguments.keys(),
                       [&](StringRef key) { return key.starts_with(prefix + "_"); }) != 1)
      fail("{} may change only a whole tensor, not a view", target);
    inner.arguments[name] = bases[places.emplace_back(
        resolveAxis(wrapper.integer(prefix + "_base_index"), std::ssize(bases)))];
  }
  Values values = op->build({g, inner});
  if (values.front())
    bind(call.results.front(), conformed(values.front(), call.results.front(), false));
  for (auto [place, value] : llvm::zip(places, llvm::drop_begin(values))) {
    const std::string &result = call.results.at(call.results.size() - bases.size() + place);
    bind(result, conformed(value, result, false));
  }
}

void Nodes::callUsers(const Json &inputs, const Call &call, StringRef function) {
  Values operands;
  for (const Json &input : inputs)
    if (std::optional<aten::Argument> argument = parseArgument(input.at("arg")))
      operands.append(aten::toOperands(g, *argument));
  auto results =
      llvm::map_to_vector(call.results, [&](const std::string &name) { return declared(name); });
  for (auto [name, value] :
       llvm::zip(call.results, callUsersFunction(g, function, operands, results)))
    bind(name, value);
}

void Nodes::buildCall(const Json &node, const Call &call) {
  const Json &inputs = node.at("inputs");
  StringRef target = call.target, name = target.rsplit('.').first;
  if (target.starts_with("export.access_subclass_inner_tensor") && call.results.size() == 1)
    return readInnerTensor(inputs, call.results[0]);
  if (bool isCond = target == "higher_order.cond";
      isCond || target == "higher_order.wrap_with_set_grad_enabled") {
    for (auto [result, value] :
         llvm::zip(call.results,
                   isCond ? buildConditional(inputs) : inlineGraph(inputs.at(1), call.operands)))
      bind(result, value);
    return;
  }
  if (target == "higher_order.auto_functionalized_v2")
    return buildFunctional(inputs, call);
  if (call.results.size() == 1 && isEmpty(call.results[0]))
    return bind(call.results[0], nullptr);
  if (program.options.operators.contains(name))
    return callUsers(inputs, call, program.options.operators.at(name));
  if (!call.op || call.results.empty())
    throw Error(unknownOperator.str());
  if (!call.op->changed.empty())
    fail("it changes its operands; saving ep.run_decompositions({{}}) removes in-place operators");

  aten::Call arguments = argumentsOf(inputs, call.results[0]);
  arguments.ownsItsStorage =
      !call.operands.empty() && tensors[call.operands[0]].storage == call.operands[0];
  for (auto [result, value] : llvm::zip(call.results, call.op->build({g, std::move(arguments)}))) {
    // The same parameters may be declared with fewer axes.
    if (call.op->kind == aten::Operator::Kind::Chooser)
      value = g.reshape(value, declared(result).shape);
    define(call, result,
           conformed(g.folded(value), result, call.op->kind != aten::Operator::Kind::Plain));
  }
}

void Nodes::build() {
  checkNodeCount(graph.at("nodes").size());
  for (const Json &node : graph.at("nodes")) {
    Call call = callOf(node);
    if (isAssertion(node, call.target))
      continue;
    const Json &outputs = node.at("outputs");
    std::string integer =
        outputs.size() == 1 ? outputs[0].value("/as_sym_int/as_name"_json_pointer, "") : "";
    std::string name = !integer.empty()       ? integer
                       : call.results.empty() ? call.target
                                              : call.results[0];
    if (node.contains("name") && node.at("name").is_string())
      name = nameOf(node);
    name = describeNode(node, name);
    g.setNode(name);
    try {
      if (integer.empty())
        buildCall(node, call);
      else
        integers[integer] = computeInteger(node, integer);
    } catch (const Error &error) {
      // Most numbers only feed assertions, so their faults wait for a use.
      if (integer.empty())
        program.refusals.add(name, call.target, error.what());
      else
        integers[integer] = error.what();
      for (const std::string &result : call.results)
        bind(result, g.placeholder([&] {
          Declared expected = declared(result);
          return std::pair(expected.heldType(), expected.shape);
        }));
    }
  }
}

} // namespace qc::pt2
