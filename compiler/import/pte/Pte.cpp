// One method of an ExecuTorch program. Its instructions work on planned memory, where a view is
// just another value at the same place, so this follows what each place holds.

#include "compiler/import/Refusals.h"
#include "compiler/import/compose/Branches.h"
#include "compiler/import/pte/Calls.h"

using llvm::StringRef;
using mlir::Value;

namespace qc::pte {
namespace {

bool isChannelsLast(const TensorEntry *tensor) {
  return tensor && toIntegers(tensor->dim_order()) == Shape{0, 2, 3, 1};
}

class Importer {
public:
  Importer(mlir::MLIRContext &context, const Source &source)
      : options(source.options), container(source), method(chooseMethod()), g(context),
        instructions(element(method.chains(), 0, "chain")->instructions()) {}

  OwnedModule import() {
    checkNodeCount(countOf(instructions));
    size_t count = 0;
    for (int64_t id : toIntegers(method.inputs()))
      if (const TensorEntry *tensor = tensorAt(id)) {
        std::string name = fmt::format("input{}", count);
        withContext(name, [&] { write(id, importInput(name, count++, *tensor)); });
      }
    run(0, countOf(instructions));
    refusals.throwIfAny();
    count = 0;
    for (int64_t id : toIntegers(method.outputs())) {
      if (!tensorAt(id))
        fail("the model returns something that is not a tensor");
      Declared declared = declaredAs(*tensorAt(id));
      Value value = read(id);
      declared.shape.assign(shapeOf(value));
      addOutput(g, value, fmt::format("output{}", count++), declared);
    }
    return g.finish();
  }

private:
  /// A memory and an offset in it; or -1 and a value's number, for one that is not planned.
  using Place = std::pair<int64_t, uint64_t>;

  /// Methods that take nothing only return settings.
  const Method &chooseMethod() const {
    std::vector<const Method *> methods;
    std::vector<std::string> names;
    for (size_t i = 0; i < countOf(container.program().methods()); ++i)
      if (const Method *each = container.program().methods()->Get(i); countOf(each->inputs()) > 0) {
        methods.push_back(each);
        names.push_back(toText(each->name()).str());
      }
    return *methods[options.methodAmong(names, "forward")];
  }

  const ValueEntry &entryOf(int64_t id) const { return *element(method.values(), id, "value"); }
  const TensorEntry *tensorAt(int64_t id) const { return entryOf(id).content_as_TensorEntry(); }

  static Declared declaredAs(const TensorEntry &tensor) {
    Declared declared = typeOf(tensor.type());
    declared.shape = toIntegers(tensor.sizes());
    return declared;
  }

  /// The file does not say which axes of a dynamic input vary.
  Value importInput(const std::string &name, size_t position, const TensorEntry &tensor) {
    Declared declared = declaredAs(tensor);
    Shape shape = declared.shape;
    if (tensor.dynamism() != 0)
      shape = options.shapeOf(name, position, Shape(shape.size(), -1)).value_or(shape);
    if (!llvm::equal(shape, declared.shape, std::less_equal<>()))
      fail("[{}] is past the bounds of the export, [{}]", fmt::join(shape, ", "),
           fmt::join(declared.shape, ", "));
    return addInput(g, {name, declared.type, shape, std::nullopt}, declared.isBool);
  }

  Place placeOf(int64_t id) const {
    const Allocation *planned = required(tensorAt(id)).allocation();
    return planned ? Place{planned->memory(),
                           uint64_t{planned->offset_high()} << 32 | planned->offset_low()}
                   : Place{-1, id};
  }

  /// What is read before anything writes it is a constant, or else a state.
  Value &contentOf(int64_t id) {
    Place place = placeOf(id);
    const TensorEntry &tensor = *tensorAt(id);
    if (!memory.contains(place) && !states.contains(place)) {
      Declared declared = declaredAs(tensor);
      StringRef name = tensor.extras() ? toText(tensor.extras()->name()) : "";
      if (tensor.allocation()) {
        addState(g, name.empty() ? fmt::format("state{}", id) : name.str(),
                 container.elementsOf(tensor), declared.isBool);
        states[place] = g.states().back().first;
      } else if (tensor.buffer() == 0 && !(tensor.extras() && tensor.extras()->is_external())) {
        fail("the file is damaged: nothing computes value {}", id);
      } else {
        Value data = g.constant(container.elementsOf(tensor));
        memory[place] = declared.isBool ? g.isNotZero(data) : data;
      }
    }
    return states.contains(place) ? g.states()[states.at(place)] : memory.at(place);
  }

  Value read(int64_t id) {
    Value content = contentOf(id);
    if (!content)
      fail("it reads a result that qcompile does not compute, such as a pool's indices");
    if (shapes.contains(id))
      return g.reshape(content, shapes.at(id));
    return tensorAt(id)->dynamism() != 0 ? content
                                         : g.reshape(content, toIntegers(tensorAt(id)->sizes()));
  }

  /// Null leaves the place with nothing to read.
  void write(int64_t id, Value value) {
    Place place = placeOf(id);
    if (Shape declared = toIntegers(tensorAt(id)->sizes());
        value && tensorAt(id)->dynamism() == 0 && !isPlaceholder(value)) {
      checkShape(declared);
      value = elementCount(declared) == sizeOf(value) ? g.reshape(value, declared) : value;
      checkDeclared(value, dtypeOf(value), declared);
    }
    if (value)
      shapes[id].assign(shapeOf(value));
    if (!states.contains(place))
      memory[place] = value;
    else if (value)
      g.states()[states.at(place)] = g.reshape(value, shapeOf(states.at(place)));
  }

  static bool isPlaceholder(Value value) {
    return value.getDefiningOp<mlir::UnrealizedConversionCastOp>() != nullptr;
  }
  bool isEmpty(int64_t id) const {
    return tensorAt(id) && llvm::is_contained(toIntegers(tensorAt(id)->sizes()), 0);
  }

  Shape tensorsIn(int64_t id) const {
    if (const auto *list = entryOf(id).content_as_TensorList())
      return toIntegers(list->items());
    const auto *list = entryOf(id).content_as_OptionalTensorList();
    return list ? toIntegers(list->items()) : Shape();
  }

  std::optional<aten::Argument> numberAt(int64_t id) const {
    if (numbers.contains(id))
      return numbers.at(id);
    const ValueEntry &entry = entryOf(id);
    if (const Int *number = entry.content_as_Int())
      return number->value();
    if (const Bool *truth = entry.content_as_Bool())
      return int64_t{truth->value()};
    if (const Double *number = entry.content_as_Double())
      return number->value();
    return std::nullopt;
  }

  Positional argumentAt(int64_t id) {
    const ValueEntry &entry = entryOf(id);
    if (const TensorEntry *tensor = tensorAt(id))
      return isEmpty(id) ? Positional() : Positional{read(id), typeOf(tensor->type()).isBool};
    if (const String *text = entry.content_as_String())
      return {toText(text->value()).str()};
    if (const DoubleList *list = entry.content_as_DoubleList())
      return {numbersOf<double>(list->items())};
    if (const IntList *list = entry.content_as_IntList())
      return {Shape(llvm::map_range(toIntegers(list->items()), [&](int64_t item) {
        std::optional<aten::Argument> number = numberAt(item);
        if (!number || !std::holds_alternative<int64_t>(*number))
          fail("a shape depends on a tensor's data");
        return std::get<int64_t>(*number);
      }))};
    if (tensorsIn(id).empty())
      return {numberAt(id)};
    Values list;
    for (int64_t item : tensorsIn(id))
      if (item < 0 || !isEmpty(item))
        list.push_back(item >= 0 && tensorAt(item) ? read(item) : nullptr);
    return {list};
  }

  /// The arguments end with the `out` tensors, and then again with what is returned.
  void callKernel(Invocation call, Shape ids, const Shape &results) {
    int64_t returned = ids.pop_back_val();
    auto isOut = [&](int64_t id) {
      return id == returned || llvm::is_contained(results, id) ||
             (!results.empty() && tensorsIn(id) == results);
    };
    while (ids.size() > 1 && isOut(ids.back()))
      ids.pop_back();
    if (!results.empty() && llvm::all_of(results, [&](int64_t id) { return isEmpty(id); }))
      return;
    for (auto [position, id] : llvm::enumerate(ids))
      if (reads(options, call, position))
        call.arguments.push_back(argumentAt(id));
    if (std::optional<aten::Argument> number = computeNumber(g, call)) {
      numbers[returned] = *number;
      return;
    }
    for (int64_t id : results)
      call.results.push_back(declaredAs(required(tensorAt(id))));
    call.isChannelsLast = !results.empty() && isChannelsLast(tensorAt(results[0]));
    Outcome outcome = invoke(g, options, call);
    outcome.results.resize(results.size());
    for (auto [id, value] : llvm::zip_equal(results, outcome.results))
      write(id, value);
    for (auto [position, value] : outcome.changed)
      write(ids[position], value);
  }

  void callDelegate(const Delegate &delegate, const Shape &ids) {
    StringRef backend = toText(delegate.backend());
    bool isXnnpack = backend == "XnnpackBackend";
    if (!isXnnpack && backend != "VulkanBackend")
      fail("only its vendor's runtime can read this delegate; give the .pt2 that the program was "
           "lowered from");
    auto idAt = [&](size_t place) {
      return ids[resolveAxis(static_cast<int64_t>(place), std::ssize(ids))];
    };
    // XNNPACK sees a tensor in the order of its memory.
    auto isMoved = [&](size_t place) { return isXnnpack && isChannelsLast(tensorAt(idAt(place))); };
    auto argument = [&](size_t place) {
      return isMoved(place) ? Positional{g.moveAxis(read(idAt(place)), 1, -1)}
                            : argumentAt(idAt(place));
    };
    Blob blob(container, container.payloadOf(delegate));
    DelegateContext context{g, options, blob, argument};
    for (auto [place, value] :
         isXnnpack ? importXnnpack(context) : importVulkan(context, ids.size()))
      write(idAt(place), value && isMoved(place) ? g.moveAxis(value, -1, 1) : value);
  }

  void attempt(size_t position, const std::string &name, const Shape &results,
               llvm::function_ref<void()> body) {
    std::string node = fmt::format("instruction {}", position);
    g.setNode(node + " (" + name + ")");
    try {
      body();
    } catch (const Error &error) {
      refusals.add(node, name, error.what());
      for (int64_t id : results)
        if (const TensorEntry *tensor = tensorAt(id); tensor && !states.contains(placeOf(id)))
          write(id, g.placeholder([&] {
            return std::pair(declaredAs(*tensor).heldType(), declaredAs(*tensor).shape);
          }));
    }
  }

  void execute(const KernelCall &entry, size_t position) {
    const Kernel &kernel = *element(method.kernels(), entry.kernel(), "operator");
    auto [space, name] = toText(kernel.name()).split("::");
    Shape ids = toIntegers(entry.arguments());
    if (ids.empty() || aten::isAssertion((space + "." + name).str()))
      return;
    Invocation call{(space + "." + name).str(), toText(kernel.overload()).str()};
    Shape results = tensorAt(ids.back()) ? Shape{ids.back()} : tensorsIn(ids.back());
    attempt(position, call.name, results, [&] { callKernel(call, ids, results); });
  }

  /// `torch.cond` is a jump past its first branch, which ends with a jump past the second. Each
  /// moves its results to the same values.
  size_t branch(Value condition, size_t position, size_t otherwise) {
    const JumpUnless *skip =
        otherwise > position + 1
            ? element(instructions, static_cast<int64_t>(otherwise) - 1, "instruction")
                  ->action_as_JumpUnless()
            : nullptr;
    auto end = static_cast<size_t>(skip ? skip->destination() : 0);
    if (end < otherwise || end > countOf(instructions))
      fail("the model has a loop whose rounds depend on the data");
    Shape moved;
    for (size_t i = otherwise - 2; i > position && instructions->Get(i)->action_as_Move(); --i)
      moved.push_back(instructions->Get(i)->action_as_Move()->to());
    compose::Nesting nesting(depth);
    auto before = std::pair(memory, shapes);
    Values results = compose::conditional(g, condition, [&](bool isFirst) {
      isFirst ? run(position + 1, otherwise - 1) : run(otherwise, end);
      Values own = llvm::map_to_vector(moved, [&](int64_t id) { return read(id); });
      std::tie(memory, shapes) = before;
      return own;
    });
    for (auto [id, value] : llvm::zip_equal(moved, results))
      write(id, value);
    return end;
  }

  size_t jump(const JumpUnless &entry, size_t position) {
    aten::Node holder(g, {{{"self", argumentAt(entry.condition()).value.value_or(std::string())}}});
    Value condition = holder.self();
    auto destination = static_cast<size_t>(entry.destination());
    if (!g.isKnown(condition))
      return branch(condition, position, destination);
    // The constant counts each round of a loop towards the limit.
    return compose::goesOn(g, g.isNotZero(condition)) ? position + 1 : destination;
  }

  void run(size_t begin, size_t end) {
    for (size_t position = begin, next = 0; position < end; position = next) {
      const Instruction &instruction = *instructions->Get(position);
      next = position + 1;
      if (const KernelCall *call = instruction.action_as_KernelCall()) {
        execute(*call, position);
      } else if (const DelegateCall *call = instruction.action_as_DelegateCall()) {
        const Delegate &delegate = *element(method.delegates(), call->delegate(), "delegate");
        Shape ids = toIntegers(call->arguments());
        attempt(position, toText(delegate.backend()).str(), ids,
                [&] { callDelegate(delegate, ids); });
      } else if (const Move *move = instruction.action_as_Move()) {
        write(move->to(), read(move->from()));
      } else if (const JumpUnless *entry = instruction.action_as_JumpUnless()) {
        refusals.throwIfAny();
        next = jump(*entry, position);
      }
    }
  }

  const ImportOptions &options;
  Container container;
  const Method &method;
  GraphBuilder g;
  const flatbuffers::Vector<flatbuffers::Offset<Instruction>> *instructions;
  Refusals refusals;
  std::map<Place, Value> memory;
  std::map<Place, Value> states;
  /// Of each value that was written.
  std::map<int64_t, Shape> shapes;
  /// Those that instructions computed.
  std::map<int64_t, aten::Argument> numbers;
  int depth = 0;
};

} // namespace
} // namespace qc::pte

qc::OwnedModule qc::importPte(mlir::MLIRContext &context, const Source &source) {
  return pte::Importer(context, source).import();
}
