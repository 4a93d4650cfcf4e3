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
  ModelPrinter(ModuleOp module, StringRef name, const Target &target)
      : model(graph::modelFunction(module)), symbols(module), name(name), target(target) {}

  PrintedModel print() {
    declareParameters();
    for (Operation &op : model.front()) {
      if (auto check = dyn_cast<kernel::CheckIndicesOp>(op))
        printCheck(check);
      if (auto launch = dyn_cast<kernel::LaunchOp>(op))
        printWhole(launch);
      if (auto stream = dyn_cast<kernel::StreamOp>(op))
        printStream(stream);
    }
    // A kernel may load a whole vector at the last weight.
    printed.weights.append(4 * target.lanes, '\0');

    printed.code +=
        "\n" +
        wrapped(fmt::format("int {}_run({}) {{", name, fmt::join(printed.parameters, ", ")), 0);
    for (const std::string &parameter : unused)
      printed.code += fmt::format("  (void){};\n", parameter);
    printed.code += body + "\n  return 0;\n}\n";
    return std::move(printed);
  }

private:
  void declare(const std::string &declared, const std::string &variable) {
    printed.parameters.push_back(declared);
    unused.push_back(variable);
  }

  std::string use(const std::string &variable) {
    llvm::erase(unused, variable);
    return variable;
  }

  void declareParameters() {
    declare("void *arena", "arena");
    if (model->hasAttr(kernel::slowArenaBytesAttribute))
      declare("void *slow_arena", "slow_arena");
    auto isOutput = [&](BlockArgument argument) {
      return model.getArgAttr(argument.getArgNumber(), kernel::writtenAttribute) != nullptr;
    };
    size_t outputs = llvm::count_if(model.getArguments(), isOutput),
           inputs = model.getNumArguments() - outputs;
    for (BlockArgument argument : model.getArguments()) {
      bool output = isOutput(argument);
      std::string &variable = variables[argument] = output ? "output" : "input";
      if ((output ? outputs : inputs) > 1)
        variable += std::to_string(argument.getArgNumber() - (output ? inputs : 0));
      declare(declaration(argument.getType(), variable, output), variable);
    }
  }

  std::string pointerTo(ElementsAttr data) {
    Tensor tensor = toTensor(data);
    auto [place, isNew] = weightOffsets.try_emplace(data, printed.weights.size());
    if (isNew) {
      printed.weights += tensor.bytes();
      printed.weights.resize(llvm::alignTo(printed.weights.size(), target.alignment));
    }
    return fmt::format("WEIGHTS({}, {})", facts(tensor.type()).cName.data(), place->second);
  }

  std::string pointerTo(DType type, ArrayRef<int64_t> numbers, int64_t unit = 1) {
    return pointerTo(toAttribute(model.getContext(),
                                 Tensor::generate(type, {std::ssize(numbers)}, [&](int64_t i) {
                                   int64_t units = numbers[i] / unit;
                                   return static_cast<double>(units);
                                 })));
  }

  std::string rowTableOf(kernel::BufferOp buffer) {
    return pointerTo(DType::I32, buffer.getRowOffsets().value(),
                     facts(kernel::pointeeOf(buffer)).bytes);
  }

  std::string pointerTo(Value pointer) {
    if (auto table = pointer.getDefiningOp<kernel::RowTableOp>())
      return rowTableOf(table.getBuffer().getDefiningOp<kernel::BufferOp>());
    if (auto weights = pointer.getDefiningOp<kernel::WeightsOp>())
      return pointerTo(weights.getValue());
    if (auto buffer = pointer.getDefiningOp<kernel::BufferOp>())
      return fmt::format("AT({}, {}, {})", facts(kernel::pointeeOf(pointer)).cName.data(),
                         use(buffer.getSlow() ? "slow_arena" : "arena"),
                         buffer.getOffset().value());
    return use(variables.at(pointer));
  }

  void line(int depth, const std::string &statement) { body += wrapped(statement, depth); }

  void printCall(kernel::LaunchOp launch, const std::string &range, int depth) {
    std::string function = fmt::format("{}_{}", name, launch.getKernel());
    if (printedKernels.insert(launch.getKernelAttr()).second)
      printed.code += fmt::format("\n/* {}; {} */\n", launch.getSummary(), launch.getMethod()) +
                      printKernel(symbols.lookup<func::FuncOp>(launch.getKernel()), function);
    auto arguments = llvm::map_to_vector(launch.getPointers(),
                                         [&](Value pointer) { return pointerTo(pointer); });
    body += fmt::format("{:{}}/* {} */\n", "", 2 * depth, toCommentText(graph::nodeName(launch)));
    line(depth, fmt::format("{}({}, {});", function, fmt::join(arguments, ", "), range));
  }

  void printCheck(kernel::CheckIndicesOp check) {
    line(1, fmt::format("for (ptrdiff_t i = 0; i < {}; ++i)", check.getCount()));
    line(2, fmt::format("if ({0}[i] < 0 || {0}[i] >= {1})", pointerTo(check.getIndices()),
                        check.getLimit()));
    line(3, "return 1;");
  }

  void printWhole(kernel::LaunchOp launch) {
    body += "\n";
    printCall(launch, fmt::format("0, {}", launch.getWork()), 1);
    line(1, fmt::format("LAYER_DONE({}, {}, {});", layers++, pointerTo(launch.getPointers()[0]),
                        launch.getOutputBytes()));
  }

  void printRow(kernel::LaunchOp launch, int depth) {
    printCall(launch, "row, row + 1", depth);
    Value output = launch.getPointers()[0];
    int64_t bytes = launch.getOutputBytes(), width = bytes / facts(kernel::pointeeOf(output)).bytes;
    auto buffer = output.getDefiningOp<kernel::BufferOp>();
    std::string rest = fmt::format(" + row * {}, {}", width, bytes);
    if (launch.getAccumulates())
      rest = fmt::format(", row == {} ? {} : 0", launch.getWork() - 1, bytes);
    else if (buffer && buffer.getRows() != 0)
      rest = fmt::format(" + {}[row], {}", rowTableOf(buffer), bytes);
    line(depth, fmt::format("LAYER_DONE({}, {}{});", layers++, pointerTo(output), rest));
  }

  void printStream(kernel::StreamOp stream) {
    auto launches = llvm::to_vector(stream.getOps<kernel::LaunchOp>());
    ArrayRef<int32_t> steps = stream.getSteps();
    body += "\n";
    if (launches.size() == 1) {
      line(1, fmt::format("for (ptrdiff_t row = 0; row < {}; ++row) {{", steps.size()));
      printRow(launches.front(), 2);
      return line(1, "}");
    }

    Shape table, rows(launches.size());
    for (int32_t member : steps)
      table.append({member, rows[member]++});
    int64_t largest = *llvm::max_element(table);
    DType type = largest <= UINT8_MAX ? DType::U8 : largest <= UINT16_MAX ? DType::U16 : DType::I32;
    std::string pairs = pointerTo(type, table);
    line(1, "/* These layers take turns. A table holds the layer and the row of each step. */");
    line(1, fmt::format("for (ptrdiff_t step = 0; step < {}; ++step) {{", steps.size()));
    line(2, fmt::format("const ptrdiff_t row = {}[2 * step + 1];", pairs));
    line(2, fmt::format("switch ({}[2 * step]) {{", pairs));
    for (auto [index, launch] : llvm::enumerate(launches)) {
      line(2, fmt::format("case {}:", index));
      printRow(launch, 3);
      line(3, "break;");
    }
    line(2, "}");
    line(1, "}");
  }

  func::FuncOp model;
  SymbolTable symbols;
  StringRef name;
  const Target &target;
  PrintedModel printed;
  std::string body;
  Words unused;
  DenseMap<Value, std::string> variables;
  DenseMap<Attribute, size_t> weightOffsets;
  DenseSet<Attribute> printedKernels;
  int layers = 0;
};

} // namespace

PrintedModel printModel(ModuleOp module, StringRef name, const Target &target) {
  return ModelPrinter(module, name, target).print();
}

} // namespace qc::c
