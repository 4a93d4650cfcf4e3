#include "codegen/spirv/ProgramPrinter.h"

#include "codegen/c/RuntimeStub.h"
#include "codegen/c/Spelling.h"
#include "codegen/spirv/Shader.h"
#include "dialects/graph/Graph.h"
#include "support/Error.h"
#include "support/Text.h"

#include <llvm/Support/Endian.h>

using namespace mlir;

namespace qc::shader {
namespace {

/// In the order of runtime-stub/vulkan/tables.h.
enum Region : uint8_t { Arena, Weights, State, Status, FirstPort };
constexpr int64_t wordBytes = 4, vectorBytes = 16;

struct Binding {
  int64_t region;
  int64_t offset;
  int64_t bytes;
  bool isWritten = false;

  bool isSame(const Binding &other) const {
    return region == other.region && offset == other.offset && bytes == other.bytes;
  }
  void cover(const Binding &other) {
    int64_t end = std::max(offset + bytes, other.offset + other.bytes);
    offset = std::min(offset, other.offset);
    bytes = end - offset;
  }
  bool conflictsWith(const Binding &other) const {
    return (isWritten || other.isWritten) && region == other.region &&
           offset < other.offset + other.bytes && other.offset < offset + bytes;
  }
};

int64_t roundedUp(int64_t bytes, int64_t unit) {
  return llvm::divideCeilSigned(bytes, unit) * unit;
}
int64_t bytesOf(ElementsAttr data) {
  return data.getNumElements() * facts(toDType(data.getElementType()).value()).bytes;
}

class ProgramPrinter {
public:
  ProgramPrinter(ModuleOp module, StringRef name, const Target &target)
      : model(graph::modelFunction(module)), symbols(module), name(name), target(target) {
    for (auto op : model.getOps<kernel::SizeOp>())
      size = op;
  }

  c::PrintedModel print(bool takesWeights) {
    printed.checksIndices = !model.getOps<kernel::StatusOp>().empty();
    printed.parameters = {
        {c::Parameter::Kind::Context, "context", name.str() + "_context *context"}};
    llvm::append_range(printed.parameters, c::sizeAndPorts(model));
    std::string ports = printPorts(), states = printStates();
    for (kernel::LaunchOp launch : kernel::launchesOf(model))
      addDispatch(launch);
    printed.weights.resize(std::max(std::ssize(printed.weights), vectorBytes));

    printed.code = fmt::format(
        R"(
{types}
{weights}
enum {{ GROUP_SIZE = {group}, MOST_BINDINGS = {most} }};
{code}
static const struct shader shaders[] = {{
{shaders}}};

static const struct binding bindings[] = {{
{bindings}}};

static const struct dispatch dispatches[] = {{
{dispatches}}};

static const struct port ports[] = {{{ports}}};
static const struct state states[] = {{
{states}  {{0, 0, 0, 0}}}};
static const VkDeviceSize region_bytes[] = {{{arena}, {weight_bytes}, {state}, {port_bytes}}};
)",
        fmt::arg("types", runtimeStub("vulkan/tables.h")),
        fmt::arg("weights", takesWeights
                                ? "#define WEIGHTS_OF(options) (options)->weights"
                                : fmt::format("extern const uint8_t {0}_weights[];\n#define "
                                              "WEIGHTS_OF(options) {0}_weights",
                                              name)),
        fmt::arg("group", target.groupSize), fmt::arg("most", mostBindings), fmt::arg("code", code),
        fmt::arg("shaders", shaderRows), fmt::arg("bindings", bindingRows),
        fmt::arg("dispatches", dispatchRows), fmt::arg("ports", ports), fmt::arg("states", states),
        fmt::arg("arena", model->getAttrOfType<IntegerAttr>(kernel::arenaBytesAttribute).getInt()),
        fmt::arg("weight_bytes", printed.weights.size()), fmt::arg("state", printed.stateBytes),
        fmt::arg("port_bytes", portBytes));
    for (const char *file : {"device.c", "resources.c", "commands.c", "context.c"})
      printed.code += "\n" + namedStub(std::string("vulkan/") + file, name);
    printEntryPoints();
    return std::move(printed);
  }

private:
  int64_t portBytesOf(BlockArgument port) {
    return model.getArgAttrOfType<IntegerAttr>(port.getArgNumber(), kernel::bytesAttribute)
        .getInt();
  }

  std::string printPorts() {
    Words rows;
    for (BlockArgument port : model.getArguments()) {
      int64_t bytes = portBytesOf(port);
      bool isSized = model.getArgAttr(port.getArgNumber(), graph::sizedAxisAttribute) != nullptr;
      rows.push_back(
          fmt::format("{{{}, {}, {}}}", portBytes, bytes, isSized ? bytes / size.getBound() : 0));
      portBytes += roundedUp(bytes, target.alignment);
    }
    return llvm::join(rows, ", ");
  }

  std::string printStates() {
    std::string rows;
    for (auto state : model.getOps<kernel::StateOp>()) {
      ElementsAttr initial = state.getInitial();
      int64_t bytes = roundedUp(bytesOf(initial), wordBytes),
              source = initial.isSplat() ? -1 : addWeights(initial).offset;
      Tensor word = Tensor::borrow(kernel::pointeeOf(state), {}, rawBytes(initial).data())
                        .broadcast({wordBytes});
      rows += fmt::format("  {{{}, {}, {:#x}u, {}}},\n", state.getOffset(), bytes,
                          llvm::support::endian::read32le(word.bytes().data()), source);
      printed.stateBytes = state.getOffset() + roundedUp(bytes, vectorBytes);
    }
    return rows;
  }

  /// One after another, each in whole vectors, and one more since a vector may start at the last
  /// element.
  Binding addWeights(ArrayRef<ElementsAttr> parts) {
    auto [entry, isNew] = weights.try_emplace(
        ArrayAttr::get(model.getContext(), SmallVector<Attribute>(parts.begin(), parts.end())));
    if (!isNew)
      return entry->second;
    std::string &all = printed.weights;
    auto offset = roundedUp(std::ssize(all), target.alignment);
    all.resize(offset);
    for (ElementsAttr part : parts) {
      all += toTensor(part).bytes();
      all.resize(roundedUp(std::ssize(all), vectorBytes));
    }
    all.append(vectorBytes, '\0');
    return entry->second = {Weights, offset, std::ssize(all) - offset};
  }

  Binding bindingOf(Value pointer) {
    if (auto buffer = pointer.getDefiningOp<kernel::BufferOp>())
      return {Arena, buffer.getOffset().value(), roundedUp(buffer.getBytes(), vectorBytes)};
    if (auto state = pointer.getDefiningOp<kernel::StateOp>())
      return {State, state.getOffset(), roundedUp(bytesOf(state.getInitial()), vectorBytes)};
    if (auto port = dyn_cast<BlockArgument>(pointer))
      return {FirstPort + port.getArgNumber(), 0, roundedUp(portBytesOf(port), wordBytes)};
    return {Status, 0, wordBytes};
  }

  /// A device may have as few as four bindings. So a launch's constants share one, and where it has
  /// many operands, so do those that it reads from the arena, or from the state.
  Interface bind(kernel::LaunchOp launch, func::FuncOp function, SmallVector<Binding> &bindings) {
    auto slotOf = [&](Binding binding) {
      auto *same =
          llvm::find_if(bindings, [&](const Binding &other) { return binding.isSame(other); });
      if (same == bindings.end())
        same = &bindings.emplace_back(binding);
      same->isWritten |= binding.isWritten;
      return same - bindings.begin();
    };
    SmallVector<ElementsAttr> constants;
    for (Value pointer : launch.getPointers())
      if (auto data = pointer.getDefiningOp<kernel::WeightsOp>())
        constants.push_back(data.getValue());
    auto isWritten = [&](size_t index) {
      return function.getArgAttr(index, kernel::writtenAttribute) != nullptr;
    };
    auto isResult = [&](const Binding &binding) {
      return !bindings.empty() && binding.isSame(bindings.front());
    };
    std::map<int64_t, Binding> covers;
    constexpr size_t surelyBound = 3;
    if (launch.getPointers().size() - constants.size() + !constants.empty() > surelyBound)
      for (auto [index, pointer] : llvm::enumerate(launch.getPointers()))
        if (isa_and_present<kernel::BufferOp, kernel::StateOp>(pointer.getDefiningOp()) &&
            !isWritten(index)) {
          Binding own = bindingOf(pointer);
          covers.try_emplace(own.region, own).first->second.cover(own);
        }
    Interface interface;
    int64_t nextConstant = 0;
    for (auto [index, pointer] : llvm::enumerate(launch.getPointers())) {
      if (auto data = pointer.getDefiningOp<kernel::WeightsOp>()) {
        interface.places.push_back({slotOf(addWeights(constants)), nextConstant});
        nextConstant += roundedUp(bytesOf(data.getValue()), vectorBytes);
      } else if (pointer.getDefiningOp<kernel::SizeOp>()) {
        interface.places.push_back({-1});
      } else {
        Binding binding = bindingOf(pointer);
        binding.isWritten = isWritten(index);
        Binding whole = !binding.isWritten && covers.contains(binding.region) && !isResult(binding)
                            ? covers.at(binding.region)
                            : binding;
        interface.places.push_back({slotOf(whole), binding.offset - whole.offset});
      }
    }
    // The host learns of an error only at the end, so what the caller sees must ask for itself.
    if (printed.checksIndices && bindings.front().region != Arena)
      interface.guard = slotOf({Status, 0, wordBytes});
    return interface;
  }

  size_t shaderFor(kernel::LaunchOp launch, func::FuncOp function, const Interface &interface,
                   size_t bindings) {
    auto [entry, isNew] =
        shaders.try_emplace({launch.getKernel().str(), interface}, shaders.size());
    if (!isNew)
      return entry->second;
    code += fmt::format("\n/* {}; {} */\n", launch.getSummary(), launch.getMethod());
    Words arrays, sizes;
    for (Tier tier : {Tier::Plain, Tier::Dots, Tier::Matrices}) {
      std::string array =
          fmt::format("shader{}_{}", entry->second, tierNames[static_cast<size_t>(tier)]);
      bool exists = gainsFrom(function, tier);
      arrays.push_back(exists ? array : "NULL");
      sizes.push_back(exists ? "sizeof " + array : "0");
      if (!exists)
        continue;
      constexpr size_t perLine = 16;
      std::vector<uint32_t> words = translate(function, interface, target.groupSize, tier);
      code += fmt::format("static const uint32_t {}[] = {{", array);
      for (size_t i = 0; i < words.size(); i += perLine)
        code += fmt::format("\n  {},",
                            fmt::join(ArrayRef(words).drop_front(i).take_front(perLine), ","));
      code += "\n};\n";
    }
    shaderRows += c::wrapped(fmt::format("{{{{{}}}, {{{}}}, {}}},", fmt::join(arrays, ", "),
                                         fmt::join(sizes, ", "), bindings),
                             1);
    return entry->second;
  }

  void addDispatch(kernel::LaunchOp launch) {
    auto function = symbols.lookup<func::FuncOp>(launch.getKernel());
    SmallVector<Binding> bindings;
    Interface interface = bind(launch, function, bindings);
    bool waits = llvm::any_of(bindings, [&](const Binding &binding) {
      return llvm::any_of(sinceBarrier,
                          [&](const Binding &earlier) { return binding.conflictsWith(earlier); });
    });
    if (waits)
      sinceBarrier.clear();
    llvm::append_range(sinceBarrier, bindings);

    dispatchRows +=
        fmt::format("  {{{}, {}, {:d}, {}, {}, {}}}, /* {} */\n",
                    shaderFor(launch, function, interface, bindings.size()), bindingCount, waits,
                    fmt::join(launch.getGrid(), ", "), launch.getOutputBytes(),
                    launch.getPacks() ? launch.getOutputBytes() / size.getBound() : 0,
                    toCommentText(graph::nodeName(launch)));
    constexpr const char *regions[] = {"ARENA", "WEIGHTS", "STATE", "STATUS"};
    auto rows = llvm::map_to_vector(bindings, [&](const Binding &binding) {
      return fmt::format("{{{}, {}, {}}},",
                         binding.region < FirstPort
                             ? regions[binding.region]
                             : fmt::format("FIRST_PORT + {}", binding.region - FirstPort),
                         binding.offset, binding.bytes);
    });
    bindingRows += "  " + llvm::join(rows, " ") + "\n";
    bindingCount += bindings.size();
    mostBindings = std::max(mostBindings, bindings.size());
  }

  void printEntryPoints() {
    auto namesOf = [&](c::Parameter::Kind kind) {
      return c::names(llvm::filter_to_vector(
          printed.parameters, [&](const c::Parameter &each) { return each.kind == kind; }));
    };
    std::string &text = printed.code;
    text +=
        "\n" +
        c::wrapped(fmt::format("int {}_run({}) {{", name, c::declarations(printed.parameters)), 0);
    text += c::wrapped(
        fmt::format("const void *const inputs[] = {{{}}};", namesOf(c::Parameter::Kind::Input)), 1);
    text += c::wrapped(
        fmt::format("void *const outputs[] = {{{}}};", namesOf(c::Parameter::Kind::Output)), 1);
    if (size)
      text += fmt::format("  if (size < {} || size > {})\n    return {}_ERROR_SIZE;\n",
                          size.getLeast(), size.getBound(), name.upper());
    text += fmt::format("  return infer(context, {}, inputs, outputs);\n}}\n", size ? "size" : "1");
    if (printed.stateBytes > 0)
      text += fmt::format(
          "\nint {0}_reset({0}_context *context) {{ return start_afresh(context); }}\n", name);
  }

  func::FuncOp model;
  SymbolTable symbols;
  StringRef name;
  const Target &target;
  kernel::SizeOp size;
  c::PrintedModel printed;
  /// The status comes first.
  int64_t portBytes = target.alignment;
  DenseMap<Attribute, Binding> weights;
  std::map<std::pair<std::string, Interface>, size_t> shaders;
  SmallVector<Binding> sinceBarrier;
  size_t bindingCount = 0;
  size_t mostBindings = 0;
  std::string code;
  std::string shaderRows;
  std::string bindingRows;
  std::string dispatchRows;
};

} // namespace

c::PrintedModel printProgram(ModuleOp module, StringRef name, const Target &target,
                             bool takesWeights) {
  return ProgramPrinter(module, name, target).print(takesWeights);
}

} // namespace qc::shader
