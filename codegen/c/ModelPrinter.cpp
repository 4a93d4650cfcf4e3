#include "codegen/c/ModelPrinter.h"

#include "codegen/c/KernelPrinter.h"
#include "codegen/c/Spelling.h"
#include "dialects/graph/Graph.h"
#include "support/Error.h"
#include "support/Text.h"

#include <llvm/ADT/StringSet.h>

using namespace mlir;

namespace qc::c {
namespace {

using Kind = Parameter::Kind;

class ModelPrinter {
public:
  ModelPrinter(ModuleOp module, StringRef name, const Target &target)
      : model(graph::modelFunction(module)), symbols(module), name(name), target(target) {}

  PrintedModel print(bool takesWeights) {
    declareParameters(takesWeights);
    for (Operation &op : model.front()) {
      if (auto size = dyn_cast<kernel::SizeOp>(op))
        returnIf(
            fmt::format("{0} < {1} || {0} > {2}", use("size"), size.getLeast(), size.getBound()),
            "SIZE");
      if (auto launch = dyn_cast<kernel::LaunchOp>(op))
        printWhole(launch);
      if (auto stream = dyn_cast<kernel::StreamOp>(op))
        printStream(stream);
    }
    printRun();
    if (printed.stateBytes > 0)
      printReset();
    // A kernel may load a whole vector at the last weight.
    printed.weights.append(4 * target.lanes, '\0');
    return std::move(printed);
  }

private:
  std::string use(const std::string &variable) {
    used.insert(variable);
    return variable;
  }

  void declareParameters(bool takesWeights) {
    Parameters &all = printed.parameters;
    all.push_back({Kind::Arena, "arena", "void *arena"});
    if (model->hasAttr(kernel::slowArenaBytesAttribute))
      all.push_back({Kind::Arena, "slow_arena", "void *slow_arena"});
    for (auto state : model.getOps<kernel::StateOp>())
      printed.stateBytes = state.getOffset() + state.getInitial().getNumElements() *
                                                   facts(kernel::pointeeOf(state)).bytes;
    if (printed.stateBytes > 0)
      all.push_back({Kind::State, "state", "void *state"});
    if (takesWeights)
      all.push_back({Kind::Weights, "weights", "const void *weights"});
    llvm::append_range(all, sizeAndPorts(model));
  }

  /// Makes what has been printed into `body` a function.
  void finishFunction(const std::string &head, ArrayRef<Parameter> parameters) {
    printed.code += "\n" + wrapped(fmt::format("{}({}) {{", head, declarations(parameters)), 0);
    for (const Parameter &parameter : parameters)
      if (!used.contains(parameter.name))
        printed.code += fmt::format("  (void){};\n", parameter.name);
    printed.code += std::exchange(body, {}) + "}\n";
    used.clear();
  }

  void printFrame() {
    std::string members;
    for (const Parameter &parameter : printed.parameters) {
      members += "  " + parameter.declaration + ";\n";
      use(parameter.name);
    }
    printed.code.insert(0, fmt::format(R"(
/* The parameters of a run, for its tasks, in cache lines of their own. */
struct frame {{
  char before[128];
{}  char after[128];
}};

static void in_turn(void *context, {}_task *task, void *data, int count) {{
  (void)context;
  for (int share = 0; share < count; ++share)
    task(data, share);
}}
)",
                                       members, name));
    body = wrapped(
               fmt::format("struct frame frame = {{{{0}}, {}, {{0}}}};", names(printed.parameters)),
               1) +
           "  parallel_for = parallel_for ? parallel_for : in_turn;\n" + body;
  }

  void printRun() {
    body = (printed.checksIndices ? "  int32_t status = 0;\n" : "") + body + "\n  return 0;\n";
    if (target.threads == 1)
      return finishFunction(fmt::format("int {}_run", name), printed.parameters);
    if (used.contains("context"))
      printFrame();
    finishFunction(fmt::format("int {}_run_parallel", name),
                   parallelParameters(name, printed.parameters));
    line(1,
         fmt::format("return {}_run_parallel(NULL, NULL, {});", name, names(printed.parameters)));
    for (const Parameter &parameter : printed.parameters)
      use(parameter.name);
    finishFunction(fmt::format("int {}_run", name), printed.parameters);
  }

  void printReset() {
    for (auto state : model.getOps<kernel::StateOp>()) {
      ElementsAttr initial = state.getInitial();
      DType type = kernel::pointeeOf(state);
      line(1,
           initial.isSplat()
               ? fmt::format("qc_fill_{}({}, {}, {});", suffix(type), pointerTo(state),
                             initial.getNumElements(),
                             literal(type, Tensor::borrow(type, {}, rawBytes(initial).data())[0]))
               : fmt::format("qc_copy({}, {}, {});", pointerTo(state), pointerTo(initial),
                             initial.getNumElements()));
    }
    finishFunction(fmt::format("void {}_reset", name), resetParameters(printed.parameters));
  }

  std::string pointerTo(ElementsAttr data) {
    Tensor tensor = toTensor(data);
    auto [place, isNew] = weightOffsets.try_emplace(data, printed.weights.size());
    if (isNew) {
      printed.weights += tensor.bytes();
      printed.weights.resize(llvm::alignTo(printed.weights.size(), target.alignment));
    }
    use("weights");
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
    if (auto state = pointer.getDefiningOp<kernel::StateOp>())
      return fmt::format("AT({}, {}, {})", facts(kernel::pointeeOf(pointer)).cName.data(),
                         use("state"), state.getOffset());
    if (Operation *local = pointer.getDefiningOp())
      return isa<kernel::SizeOp>(local) ? "&" + use("size") : "&status";
    return use(ArrayRef(printed.parameters)
                   .take_back(model.getNumArguments())[cast<BlockArgument>(pointer).getArgNumber()]
                   .name);
  }

  void line(int depth, const std::string &statement) { body += wrapped(statement, depth); }

  void returnIf(const std::string &condition, StringRef error) {
    line(1, fmt::format("if ({})", condition));
    line(2, fmt::format("return {}_ERROR_{};", name.upper(), error));
  }

  /// Prints the kernel if this is its first launch, and gives its name.
  std::string kernelOf(kernel::LaunchOp launch) {
    std::string function = fmt::format("{}_{}", name, launch.getKernel());
    if (printedFunctions.insert(function).second)
      printed.code += fmt::format("\n/* {}; {} */\n", launch.getSummary(), launch.getMethod()) +
                      printKernel(symbols.lookup<func::FuncOp>(launch.getKernel()), function);
    return function;
  }

  void printCall(kernel::LaunchOp launch, const std::string &range, int depth) {
    std::string function = kernelOf(launch);
    auto pointers = llvm::map_to_vector(launch.getPointers(),
                                        [&](Value pointer) { return pointerTo(pointer); });
    body += fmt::format("{:{}}/* {} */\n", "", 2 * depth, toCommentText(graph::nodeName(launch)));
    line(depth, fmt::format("{}({}, {});", function, fmt::join(pointers, ", "), range));
  }

  /// A task finds the parameters in a frame. That never changes, and so stays in each core's cache.
  void printShared(kernel::LaunchOp launch) {
    std::string task = fmt::format("{}_task_{}", name, layers), outer = std::exchange(body, {});
    llvm::StringSet<> usedOutside = std::exchange(used, {});
    printCall(launch, "share, share + 1", 1);
    printed.code += fmt::format("\nstatic void {}(void *data, int share) {{\n  const struct frame "
                                "*frame = (const struct frame *)data;\n",
                                task);
    for (const Parameter &parameter : printed.parameters)
      if (used.contains(parameter.name))
        printed.code += fmt::format("  {} = frame->{};\n", parameter.declaration, parameter.name);
    printed.code += std::exchange(body, std::move(outer)) + "}\n";
    used = std::move(usedOutside);
    std::string loop = use("parallel_for");
    if (launch.getParallelFrom() > 1)
      loop = fmt::format("(size < {} ? in_turn : {})", launch.getParallelFrom(), loop);
    line(1, fmt::format("{}({}, {}, &frame, {});", loop, use("context"), task, launch.getWork()));
  }

  void printWhole(kernel::LaunchOp launch) {
    body += "\n";
    if (launch.getParallelFrom() > 0)
      printShared(launch);
    else
      printCall(launch, fmt::format("0, {}", launch.getWork()), 1);
    if (llvm::any_of(launch.getPointers(),
                     [](Value pointer) { return pointer.getDefiningOp<kernel::StatusOp>(); })) {
      printed.checksIndices = true;
      returnIf("status != 0", "INDEX");
    }
    std::string bytes = std::to_string(launch.getOutputBytes());
    if (launch.getPacks())
      bytes = fmt::format("size * {}", launch.getOutputBytes() /
                                           (*model.getOps<kernel::SizeOp>().begin()).getBound());
    line(1, fmt::format("LAYER_DONE({}, {}, {});", layers++, pointerTo(launch.getPointers()[0]),
                        bytes));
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
  llvm::StringSet<> used;
  DenseMap<Attribute, size_t> weightOffsets;
  llvm::StringSet<> printedFunctions;
  int layers = 0;
};

} // namespace

std::string declarations(ArrayRef<Parameter> parameters) {
  return llvm::join(
      llvm::map_range(parameters, [](const Parameter &each) { return each.declaration; }), ", ");
}

std::string names(ArrayRef<Parameter> parameters) {
  return llvm::join(llvm::map_range(parameters, [](const Parameter &each) { return each.name; }),
                    ", ");
}

Parameters sizeAndPorts(func::FuncOp model) {
  Parameters all;
  if (!model.getOps<kernel::SizeOp>().empty())
    all.push_back({Kind::Size, "size", "int32_t size"});
  auto isOutput = [&](BlockArgument argument) {
    return model.getArgAttr(argument.getArgNumber(), kernel::writtenAttribute) != nullptr;
  };
  size_t outputs = llvm::count_if(model.getArguments(), isOutput),
         inputs = model.getNumArguments() - outputs;
  for (BlockArgument argument : model.getArguments()) {
    bool output = isOutput(argument);
    std::string variable = output ? "output" : "input";
    if ((output ? outputs : inputs) > 1)
      variable += std::to_string(argument.getArgNumber() - (output ? inputs : 0));
    all.push_back({output ? Kind::Output : Kind::Input, variable,
                   declaration(argument.getType(), variable, output)});
  }
  return all;
}

Parameters parallelParameters(StringRef name, Parameters parameters) {
  parameters.insert(parameters.begin(), {{Kind::Context, "parallel_for",
                                          fmt::format("{}_parallel_for *parallel_for", name)},
                                         {Kind::Context, "context", "void *context"}});
  return parameters;
}

Parameters resetParameters(ArrayRef<Parameter> parameters) {
  Parameters kept = parameters.vec();
  llvm::erase_if(kept, [](const Parameter &each) {
    return each.kind == Kind::Arena || each.kind >= Kind::Size;
  });
  return kept;
}

PrintedModel printModel(ModuleOp module, StringRef name, const Target &target, bool takesWeights) {
  return ModelPrinter(module, name, target).print(takesWeights);
}

} // namespace qc::c
