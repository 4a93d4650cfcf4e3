#include "compiler/import/Import.h"
#include "compiler/import/Refusals.h"
#include "compiler/import/compose/Branches.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/onnx/Operators.h"
#include "support/Text.h"

#include <llvm/Support/SaveAndRestore.h>

using llvm::StringRef;

namespace qc::onnx {
namespace {

constexpr int64_t oldestOpset = 7;

/// The names that a graph defines. It also sees those of the graphs around it.
struct Scope {
  Scope *outer;
  llvm::StringMap<Item> items = {};

  Item *find(StringRef name) {
    if (auto entry = items.find(name); entry != items.end())
      return &entry->second;
    if (!outer)
      fail("the file is damaged: nothing before it computes \"{}\"", toPrintable(name));
    return outer->find(name);
  }
};

Declared portOf(Type type, Shape shape) {
  using enum Type;
  if (llvm::is_contained({Float16, Bfloat16, Double, Uint4, Int4, Uint2, Int2}, type))
    fail("inputs and outputs are float32 or whole bytes; convert the model with such types at its "
         "edges");
  return {storedType(type), std::move(shape), type == Bool};
}

class Importer {
public:
  Importer(mlir::MLIRContext &context, const Source &source)
      : options(source.options), model(parseModel(source.contents)), graph(parseGraph(model.graph)),
        g(context),
        program{g, source.path, model.opset,
                [this](StringRef inner, const Items &inputs) { return run(inner, inputs); }} {
    for (const ValueInfo &info : llvm::concat<const ValueInfo>(graph.others, graph.outputs))
      declared[info.name] = &info;
  }

  OwnedModule import() {
    if (model.opset != 0 && model.opset < oldestOpset)
      fail("the model has opset {}; raise it to {} or later with onnx.version_converter",
           model.opset, oldestOpset);
    Scope top = scopeOf(graph, nullptr);
    // Early writers list the weights as inputs too.
    llvm::erase_if(graph.inputs,
                   [&](const ValueInfo &input) { return top.items.contains(input.name); });
    std::vector<Shape> shapes = inputShapes();
    for (auto [input, shape] : llvm::zip_equal(graph.inputs, shapes))
      top.items[input.name] = withContext("input \"" + toPrintable(input.name) + "\"", [&] {
        Declared port = portOf(input.type, shape);
        return Item(addInput(g, {input.name.str(), port.type, shape, std::nullopt}, port.isBool),
                    input.type);
      });
    build(graph, top);
    refusals.throwIfAny();
    for (const ValueInfo &output : graph.outputs)
      withContext("output \"" + toPrintable(output.name) + "\"", [&] {
        Item item = loaded(*top.find(output.name));
        addOutput(g, item.value, output.name, portOf(item.type, Shape(shapeOf(item.value))));
      });
    return g.finish();
  }

private:
  /// An axis that is not fixed takes the size that its name has elsewhere. A batch is 1 by default.
  std::vector<Shape> inputShapes() const {
    llvm::StringMap<int64_t> named;
    std::vector<Shape> shapes;
    for (auto [position, input] : llvm::enumerate(graph.inputs)) {
      if (storedType(input.type); !input.shape)
        fail("input \"{}\" does not state its axes", toPrintable(input.name));
      shapes.push_back(
          options.shapeOf(toPrintable(input.name), position, *input.shape).value_or(*input.shape));
      for (auto [name, extent] : llvm::zip(input.axisNames, shapes.back()))
        if (extent > 0 && !name.empty() &&
            (findRequest(options.shapes, input.name, shapes.back().size()) ||
             !named.contains(name)))
          named[name] = extent;
    }
    for (auto [input, shape] : llvm::zip_equal(graph.inputs, shapes)) {
      for (auto [axis, name, extent] : llvm::enumerate(input.axisNames, shape))
        if (named.contains(name) && !findRequest(options.shapes, input.name, shape.size()))
          extent = named.at(name);
        else if (extent < 0 && axis == 0)
          extent = 1;
      if (llvm::is_contained(shape, -1))
        fail("input \"{0}\" has axes that are not fixed; fix or bound them, as in --shape {0}={1}",
             toPrintable(input.name),
             fmt::join(llvm::map_to_vector(
                           shape, [](int64_t extent) { return extent < 0 ? 128 : extent; }),
                       ","));
    }
    return shapes;
  }

  static Scope scopeOf(const GraphProto &inner, Scope *outer) {
    Scope own{outer};
    for (const TensorProto &tensor : inner.initializers) {
      Item &item = own.items[tensor.name] = Item(nullptr, tensor.type);
      item.stored = tensor;
    }
    return own;
  }

  Item loaded(Item &item) {
    Node(program, NodeProto(), {&item}).value();
    return item;
  }

  Items run(StringRef encoded, const Items &inputs) {
    Nesting nesting(depth);
    GraphProto inner = parseGraph(encoded);
    Scope own = scopeOf(inner, scope);
    for (auto [info, item] : llvm::zip(inner.inputs, inputs))
      own.items[info.name] = item;
    build(inner, own);
    return llvm::map_to_vector<1>(
        inner.outputs, [&](const ValueInfo &output) { return loaded(*own.find(output.name)); });
  }

  Items callUsers(const Node &n, const NodeProto &proto, StringRef function) {
    Values inputs;
    for (size_t i = 0; i < n.count(); ++i)
      if (n.has(i))
        inputs.push_back(n.value(i));
    std::vector<Attribute> attributes = proto.attributes;
    llvm::sort(attributes,
               [](const Attribute &lhs, const Attribute &rhs) { return lhs.name < rhs.name; });
    for (const Attribute &each : attributes)
      if (!each.integers.empty())
        inputs.push_back(g.integers(each.integers));
      else if (!each.reals.empty())
        inputs.push_back(g.constant(Tensor::generate(DType::F32, {std::ssize(each.reals)},
                                                     [&](int64_t i) { return each.reals[i]; })));
    std::vector<Declared> results;
    for (StringRef name : proto.outputs) {
      const ValueInfo *info = declared.lookup(name);
      if (!info || !info->shape || llvm::is_contained(*info->shape, -1))
        fail("the file must state the type and the fixed shape of \"{}\" in value_info",
             toPrintable(name));
      results.push_back({storedType(info->type), *info->shape, info->type == Type::Bool});
    }
    Items items;
    for (auto [name, value] :
         llvm::zip(proto.outputs, callUsersFunction(g, function, inputs, results)))
      items.emplace_back(value, declared.at(name)->type);
    return items;
  }

  /// Arithmetic is done in words, and then wraps into a narrower type.
  Item settled(Item item, const Node &n) {
    if (!item.value || item.stored)
      return item;
    if (item.type == Type::Undefined) {
      Type first = n.count() > 0 && n.has(0) ? n.item().type : Type::Undefined;
      bool isSame = first != Type::Undefined &&
                    isFloat(item.value) == (first == Type::Bool || storedType(first) == DType::F32);
      item.type = isSame ? first : typeOf(dtypeOf(item.value));
    }
    if (item.type != Type::Bool)
      item.value = convert(g, item.value, storedType(item.type));
    item.value = g.folded(item.type == Type::Int64 ? g.exact(item.value) : item.value);
    return item;
  }

  void buildNode(const NodeProto &proto, const std::string &type) {
    std::vector<Item *> inputs;
    inputs.reserve(proto.inputs.size());
    for (StringRef name : proto.inputs)
      inputs.push_back(name.empty() ? nullptr : scope->find(name));
    // What follows a refused node has no shape to go by.
    if (llvm::any_of(inputs,
                     [](Item *input) { return input && !input->value && !input->stored; }) &&
        operators().find(type))
      return;
    Node n(program, proto, inputs);
    const Operator *op = operators().find(type);
    if (!op && !options.operators.contains(type))
      throw Error(llvm::is_contained({"NonZero", "NonMaxSuppression", "Unique", "Compress"}, type)
                      ? "the shape of its result depends on the data; cut the model before it"
                      : unknownOperator.str());
    Items results = options.operators.contains(type)
                        ? callUsers(n, proto, options.operators.at(type))
                        : op->build(n);
    for (auto [index, name] : llvm::enumerate(proto.outputs)) {
      if (index >= results.size() && !name.empty())
        fail("its output {} is not supported", index);
      if (!name.empty())
        scope->items[name] = settled(results[index], n);
    }
  }

  void build(const GraphProto &inner, Scope &own) {
    llvm::SaveAndRestore entered(scope, &own);
    for (auto [position, proto] : llvm::enumerate(inner.nodes)) {
      std::string type = (proto.domain.empty() || proto.domain == "ai.onnx"
                              ? ""
                              : proto.domain.str() + ".") +
                         proto.type.str(),
                  name = proto.name.empty() ? fmt::format("node {}", position) : proto.name.str();
      // ONNX Runtime has its own versions of these, for more types.
      if (!operators().find(type) && proto.domain == "com.microsoft" &&
          proto.type.ends_with("uantizeLinear"))
        type = proto.type.str();
      g.setNode(name);
      try {
        buildNode(proto, type);
      } catch (const Error &error) {
        if (depth > 0)
          fail("{}: {}", toPrintable(type), error.what());
        refusals.add(name, type, error.what());
      }
      for (StringRef output : proto.outputs)
        own.items.try_emplace(output);
    }
  }

  const ImportOptions &options;
  ModelProto model;
  GraphProto graph;
  GraphBuilder g;
  Program program;
  Refusals refusals;
  llvm::StringMap<const ValueInfo *> declared;
  Scope *scope = nullptr;
  int depth = 0;
};

} // namespace
} // namespace qc::onnx

qc::OwnedModule qc::importOnnx(mlir::MLIRContext &context, const Source &source) {
  return onnx::Importer(context, source).import();
}
