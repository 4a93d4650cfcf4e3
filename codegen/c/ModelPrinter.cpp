#include "codegen/c/ModelPrinter.h"

#include "codegen/c/KernelPrinter.h"
#include "codegen/c/Spelling.h"
#include "dialects/graph/Graph.h"
#include "support/Error.h"
#include "support/Text.h"

using namespace mlir;

namespace qc::c {
namespace {

class ModelPrinter {
public:
  ModelPrinter(ModuleOp module, StringRef name, int64_t alignment)
      : model(graph::modelFunction(module)), symbols(module), name(name), alignment(alignment) {}

  PrintedModel print() {
    printed.prototype = prototype();
    std::string body;
    for (auto [index, launch] : llvm::enumerate(model.getOps<kernel::LaunchOp>()))
      body += printLaunch(launch, index);
    // A kernel may load a whole vector at the last weight.
    printed.weights.append(alignment, '\0');

    printed.code += "\n" + wrapped(printed.prototype + " {", 0);
    printed.code +=
        usesArena ? "  uint8_t *const memory = (uint8_t *)arena;\n" : "  (void)arena;\n";
    for (Value argument : model.getArguments())
      if (argument.use_empty())
        printed.code += fmt::format("  (void){};\n", pointers.at(argument));
    printed.code += body + "\n  return 0;\n}\n";
    return std::move(printed);
  }

private:
  std::string prototype() {
    auto isOutput = [&](BlockArgument argument) {
      return model.getArgAttr(argument.getArgNumber(), kernel::writtenAttribute) != nullptr;
    };
    size_t outputs = llvm::count_if(model.getArguments(), isOutput);
    size_t inputs = model.getNumArguments() - outputs;
    SmallVector<std::string> parameters = {"void *arena"};
    for (BlockArgument argument : model.getArguments()) {
      bool output = isOutput(argument);
      std::string &variable = pointers[argument] = output ? "output" : "input";
      if ((output ? outputs : inputs) > 1)
        variable += std::to_string(argument.getArgNumber() - (output ? inputs : 0));
      parameters.push_back(declaration(argument.getType(), variable, output));
    }
    return fmt::format("int {}_run({})", name, fmt::join(parameters, ", "));
  }

  std::string pointerTo(Value pointer) {
    if (isa<BlockArgument>(pointer))
      return pointers.at(pointer);
    StringRef type = facts(kernel::pointeeOf(pointer)).cName;
    if (auto buffer = pointer.getDefiningOp<kernel::BufferOp>()) {
      usesArena = true;
      return fmt::format("ARENA({}, {})", type, buffer.getOffset().value());
    }
    ElementsAttr data = pointer.getDefiningOp<kernel::WeightsOp>().getValue();
    auto [place, isNew] = weightOffsets.try_emplace(data, printed.weights.size());
    if (isNew) {
      printed.weights += toTensor(data).bytes();
      printed.weights.resize(llvm::alignTo(printed.weights.size(), alignment));
    }
    return fmt::format("WEIGHTS({}, {})", type, place->second);
  }

  std::string printLaunch(kernel::LaunchOp launch, size_t index) {
    std::string function = fmt::format("{}_{}", name, launch.getKernel());
    if (printedKernels.insert(launch.getKernelAttr()).second)
      printed.code += fmt::format("\n/* {}; {} */\n", launch.getSummary(), launch.getMethod()) +
                      printKernel(symbols.lookup<func::FuncOp>(launch.getKernel()), function);
    auto arguments = llvm::map_to_vector(launch.getPointers(),
                                         [&](Value pointer) { return pointerTo(pointer); });
    return fmt::format("\n  /* {} */\n", toCommentText(graph::nodeName(launch))) +
           wrapped(fmt::format("{}({}, 0, {});", function, fmt::join(arguments, ", "),
                               launch.getWork()),
                   1) +
           fmt::format("  LAYER_DONE({}, {}, {});\n", index, arguments.front(),
                       launch.getOutputBytes());
  }

  func::FuncOp model;
  SymbolTable symbols;
  StringRef name;
  int64_t alignment;
  PrintedModel printed;
  DenseMap<Value, std::string> pointers;
  DenseMap<Attribute, size_t> weightOffsets;
  DenseSet<Attribute> printedKernels;
  bool usesArena = false;
};

} // namespace

PrintedModel printModel(ModuleOp module, StringRef name, int64_t alignment) {
  return ModelPrinter(module, name, alignment).print();
}

} // namespace qc::c
