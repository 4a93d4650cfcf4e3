#include "compiler/import/Import.h"
#include "compiler/import/Refusals.h"
#include "compiler/import/tflite/Operators.h"

namespace qc::tflite {
namespace {

class Importer {
public:
  Importer(mlir::MLIRContext &context, llvm::StringRef contents)
      : file(*GetFile(contents.data())), subgraph(*element(file.subgraphs(), 0, "subgraph")),
        g(context), tensors(g, contents, subgraph) {}

  OwnedModule import() {
    for (int64_t index : toIntegers(subgraph.inputs())) {
      Operand input = tensors[index];
      tensors.define(index, withContext("input \"" + input.name() + "\"", [&] {
                       return g.addInput(
                           {input.name(), input.type(), input.shape(), input.quantization()});
                     }));
    }
    for (size_t i = 0; subgraph.operators() && i < subgraph.operators()->size(); ++i)
      importOperator(*subgraph.operators()->Get(i), i);
    refusals.throwIfAny(
        "replace these layers, or convert the parts before and after them as "
        "separate full-integer int8 models; docs/operators.md lists what is supported");
    for (int64_t index : toIntegers(subgraph.outputs()))
      g.addOutput(tensors.valueOf(index), tensors[index].name(), tensors[index].quantization());
    return g.finish();
  }

private:
  void buildOperator(const Node &node, Builtin code) {
    const OperatorTable::Build *build = OperatorTable::get().find(code);
    if (!build)
      throw Error(unknownOperator.str());
    Values values = (*build)(node);
    for (auto [index, value] : llvm::zip(node.outputs, values)) {
      checkDeclared(value, tensors[index].type(), tensors[index].shape());
      tensors.define(index, value);
    }
  }

  void importOperator(const OperatorEntry &entry, size_t position) {
    const OperatorCode &codes =
        *element(file.operator_codes(), entry.code_index(), "operator code");
    Builtin code = std::max(codes.code(), static_cast<Builtin>(codes.short_code()));
    std::string operatorName = EnumNameBuiltin(code);
    if (code == Builtin::CUSTOM && codes.custom_name())
      operatorName += " " + codes.custom_name()->str();
    if (operatorName.empty())
      operatorName = fmt::format("builtin {}", static_cast<int>(code));

    Node node(g, tensors, entry);
    std::string name = node.outputs.empty() ? "" : node.output().name();
    g.setNode(name.empty() ? fmt::format("node {}", position) : name);
    try {
      buildOperator(node, code);
    } catch (const Error &error) {
      refusals.add(name.empty() ? fmt::format("node {}", position)
                                : fmt::format("node {} \"{}\"", position, name),
                   operatorName, error.what());
      for (int64_t index : node.outputs)
        tensors.define(index, g.placeholder([&] {
          return std::pair(tensors[index].type(), tensors[index].shape());
        }));
    }
  }

  const File &file;
  const Subgraph &subgraph;
  GraphBuilder g;
  Tensors tensors;
  Refusals refusals;
};

} // namespace
} // namespace qc::tflite

qc::OwnedModule qc::importTflite(mlir::MLIRContext &context, llvm::StringRef contents) {
  // Weights may follow the flatbuffer, which alone is limited to 2 GB.
  flatbuffers::Verifier verifier(
      contents.bytes_begin(), std::min<size_t>(contents.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!tflite::VerifyFileBuffer(verifier))
    fail("this .tflite is cut short or damaged; copy or download it again");
  return tflite::Importer(context, contents).import();
}
