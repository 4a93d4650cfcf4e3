#include "compiler/import/Import.h"
#include "compiler/import/Refusals.h"
#include "compiler/import/compose/Branches.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;

namespace qc::tflite {
namespace {

std::string whyUnknown(llvm::StringRef name) {
  if (name == "ethos-u" || name == "edgetpu-custom-op")
    return "it holds code for an accelerator; give the .tflite from before that compiler";
  if (name.starts_with("Flex"))
    return "it needs TensorFlow itself; convert the model without SELECT_TF_OPS";
  if (name == "TFLM_DECODE")
    return "it unpacks compressed weights; give the model from before compression";
  if (name == "CIRCULAR_BUFFER")
    return "it ends a run early; convert the model with resource variables instead";
  return unknownOperator.str();
}

/// Other operators would take the bits that stand for these as signed.
void refuseUnsignedWords(const Node &n, llvm::StringRef name) {
  for (size_t i = 0; i < n.inputs.size(); ++i)
    if (n.has(i) &&
        (n.input(i).storedType() == TensorType::UINT32 ||
         n.input(i).storedType() == TensorType::UINT64) &&
        !name.starts_with("Signal") &&
        (name != "CAST" || n.output().storedType() != TensorType::INT32) && name != "RESHAPE")
      fail("only the Signal operators and a cast to int32 take uint32 and uint64");
}

class Importer {
public:
  Importer(mlir::MLIRContext &context, llvm::StringRef contents, const ImportOptions &options)
      : contents(contents), options(options), file(verifiedRoot<File>(contents, "this .tflite")),
        g(context),
        program{[this](int64_t subgraph, const Values &inputs) { return run(subgraph, inputs); }} {}

  OwnedModule import() {
    const Subgraph &main = *element(file.subgraphs(), mainSubgraph(), "subgraph");
    Tensors tensors(g, contents, main);
    for (auto [position, index] : llvm::enumerate(toIntegers(main.inputs()))) {
      Operand input = tensors[index];
      tensors.define(
          index, withContext("input \"" + input.name() + "\"", [&] {
            Declared declared = portOf(input);
            // The stored shape holds unless the user asks for another.
            if (findRequest(options.shapes, input.name(), declared.shape.size()))
              declared.shape = options.shapeOf(input.name(), position, input.signature()).value();
            return addInput(g, {input.name(), declared.type, declared.shape, input.quantization()},
                            declared.isBool);
          }));
    }
    build(main, tensors);
    refusals.throwIfAny();
    for (int64_t index : toIntegers(main.outputs()))
      withContext("output \"" + tensors[index].name() + "\"", [&] {
        Value value = valueOf(tensors, index);
        Declared declared = portOf(tensors[index]);
        declared.shape.assign(shapeOf(value));
        addOutput(g, value, tensors[index].name(), declared, tensors[index].quantization());
      });
    return g.finish();
  }

private:
  int64_t mainSubgraph() const {
    std::vector<std::string> names;
    names.reserve(countOf(file.signatures()));
    for (size_t i = 0; i < countOf(file.signatures()); ++i)
      names.push_back(toText(file.signatures()->Get(i)->key()).str());
    return options.method.empty() ? 0
                                  : file.signatures()->Get(options.methodAmong(names))->subgraph();
  }

  static Declared portOf(const Operand &tensor) {
    using enum TensorType;
    if (llvm::is_contained({FLOAT16, INT4, INT2, UINT32, UINT64, RESOURCE}, tensor.storedType()))
      fail("its type, {}, may only be used inside the model",
           llvm::StringRef(EnumNameTensorType(tensor.storedType())).lower());
    return tensor.declared();
  }

  static Value valueOf(Tensors &tensors, int64_t index) {
    if (Value value = tensors.valueOf(index))
      return value;
    fail("\"{}\" has no elements", tensors[index].name());
  }

  Values run(int64_t index, const Values &inputs) {
    Nesting nesting(depth);
    const Subgraph &subgraph = *element(file.subgraphs(), index, "subgraph");
    Tensors tensors(g, contents, subgraph);
    for (auto [tensor, value] : llvm::zip(toIntegers(subgraph.inputs()), inputs))
      tensors.define(tensor, value);
    // Even a round that computes nothing counts towards the limit.
    g.integer(0);
    build(subgraph, tensors);
    return llvm::map_to_vector(toIntegers(subgraph.outputs()),
                               [&](int64_t tensor) { return valueOf(tensors, tensor); });
  }

  void build(const Subgraph &subgraph, Tensors &tensors) {
    checkNodeCount(countOf(subgraph.operators()));
    for (size_t i = 0; i < countOf(subgraph.operators()); ++i)
      importOperator(*subgraph.operators()->Get(i), i, tensors);
  }

  Values callUsers(const Node &n, llvm::StringRef function) {
    Values inputs;
    for (size_t i = 0; i < n.inputs.size(); ++i)
      if (n.has(i))
        inputs.push_back(n.value(i));
    if (llvm::StringRef bytes = n.customOptions(); !bytes.empty())
      inputs.push_back(g.constant(Tensor::fromBytes(DType::U8, {std::ssize(bytes)}, bytes)));
    return callUsersFunction(g, function, inputs,
                             llvm::map_to_vector(llvm::seq(n.outputs.size()),
                                                 [&](size_t i) { return n.output(i).declared(); }));
  }

  void buildOperator(const Node &n, llvm::StringRef name, Tensors &tensors) {
    const Operator *op = operators().find(name);
    if (!op && !options.operators.contains(name))
      throw Error(whyUnknown(name));
    refuseUnsignedWords(n, name);
    Values values =
        options.operators.contains(name) ? callUsers(n, options.operators.at(name)) : op->build(n);
    for (auto [index, value] : llvm::zip(n.outputs, values)) {
      Operand result = tensors[index];
      Shape shape = result.isShapeFixed() && options.shapes.empty() ? result.declared().shape
                                                                    : Shape(shapeOf(value));
      checkShape(shape);
      if (elementCount(shape) == sizeOf(value))
        value = g.reshape(value, shape);
      checkDeclared(value, result.type(), shape);
      tensors.define(index,
                     g.folded(result.storedType() == TensorType::INT64 ? g.exact(value) : value));
    }
  }

  void importOperator(const OperatorEntry &entry, size_t position, Tensors &tensors) {
    const OperatorCode &codes =
        *element(file.operator_codes(), entry.code_index(), "operator code");
    Builtin code = std::max(codes.code(), static_cast<Builtin>(codes.short_code()));
    std::string operatorName =
        code == Builtin::CUSTOM ? toText(codes.custom_name()).str() : EnumNameBuiltin(code);
    if (operatorName.empty())
      operatorName = fmt::format("builtin {}", static_cast<int>(code));

    Node node(g, program, tensors, entry);
    std::string name = node.outputs.empty() ? "" : node.output().name();
    g.setNode(name.empty() ? fmt::format("node {}", position) : name);
    if (depth > 0)
      return withContext(operatorName, [&] { buildOperator(node, operatorName, tensors); });
    try {
      buildOperator(node, operatorName, tensors);
    } catch (const Error &error) {
      refusals.add(name.empty() ? fmt::format("node {}", position)
                                : fmt::format("node {} \"{}\"", position, name),
                   (code == Builtin::CUSTOM ? "CUSTOM " : "") + operatorName, error.what());
      for (int64_t index : node.outputs)
        tensors.define(index, g.placeholder([&] {
          return std::pair(tensors[index].type(), tensors[index].declared().shape);
        }));
    }
  }

  llvm::StringRef contents;
  const ImportOptions &options;
  const File &file;
  GraphBuilder g;
  Program program;
  Refusals refusals;
  int depth = 0;
};

} // namespace
} // namespace qc::tflite

qc::OwnedModule qc::importTflite(mlir::MLIRContext &context, const Source &source) {
  return tflite::Importer(context, source.contents, source.options).import();
}
