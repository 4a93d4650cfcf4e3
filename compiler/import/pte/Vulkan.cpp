// A Vulkan delegate's graph: calls of ATen's operators and its own, whose last argument is the
// result.

#include "compiler/import/Stored.h"
#include "compiler/import/pte/Calls.h"
#include "compiler/import/pte/Vulkan_generated.h"

using mlir::Value;

namespace qc::pte::vulkan {
namespace {

Declared typeOf(Type type) {
  constexpr DType types[] = {DType::U8,  DType::U8,  DType::I8,  DType::I32,
                             DType::F32, DType::F32, DType::F64, DType::I64};
  if (static_cast<size_t>(type) >= std::size(types))
    fail("the file is damaged: a tensor has no type");
  return {types[static_cast<size_t>(type)], {}, type == Type::BOOL};
}

class Importer {
public:
  explicit Importer(const DelegateContext &context)
      : context(context), g(context.g), graph(context.blob.root<Partition>()) {}

  std::map<size_t, Value> import(size_t arguments) {
    checkNodeCount(countOf(graph.calls()));
    for (auto [place, id] : llvm::enumerate(toIntegers(graph.inputs())))
      values[id] = context.argument(place).value;
    for (size_t i = 0; i < countOf(graph.calls()); ++i) {
      const CallEntry &entry = *graph.calls()->Get(i);
      withContext(toText(entry.name()).str(), [&] { build(entry); });
    }
    std::map<size_t, Value> outputs;
    Shape ids = toIntegers(graph.outputs());
    for (size_t place = arguments; int64_t id : llvm::reverse(ids))
      if (entryOf(id).content_as_TensorEntry() && place > countOf(graph.inputs()))
        outputs[--place] = tensorOf(id);
    return outputs;
  }

private:
  const ValueEntry &entryOf(int64_t id) const { return *element(graph.values(), id, "value"); }

  Value tensorOf(int64_t id) {
    std::optional<aten::Argument> value = argumentOf(id, /*isNested=*/true).value;
    return value ? required(std::get_if<Value>(&*value)) : Value();
  }

  Value constant(const TensorEntry &tensor) const {
    Type type = tensor.stored_type() == Type::UNSET ? tensor.type() : tensor.stored_type();
    llvm::StringRef bytes =
        context.blob.bytesOf(*element(graph.constants(), tensor.constant(), "constant"));
    Shape shape = toIntegers(tensor.shape());
    Value data = g.constant(type == Type::FLOAT16 ? widenHalves(bytes, shape, /*isBrain=*/false)
                                                  : tensorFrom(bytes, typeOf(type).type, shape));
    return type == Type::BOOL ? g.isNotZero(data) : data;
  }

  /// Of sizes, or else of tensors.
  aten::Argument listOf(const Shape &ids) {
    Shape sizes;
    for (int64_t id : ids)
      if (auto item = argumentOf(id, /*isNested=*/true).value;
          item && std::holds_alternative<int64_t>(*item))
        sizes.push_back(std::get<int64_t>(*item));
    if (sizes.size() == ids.size())
      return sizes;
    return llvm::map_to_vector(ids, [&](int64_t id) { return tensorOf(id); });
  }

  Positional argumentOf(int64_t id, bool isNested = false) {
    const ValueEntry &entry = entryOf(id);
    const TensorEntry *tensor = entry.content_as_TensorEntry();
    if (tensor && !values.contains(id)) {
      if (tensor->constant() < 0)
        fail("it reads a cache inside a Vulkan delegate, or a result that qcompile does not "
             "compute; give the .pt2");
      values[id] = constant(*tensor);
    }
    if (values.contains(id))
      return {values.at(id), tensor && tensor->type() == Type::BOOL};
    if (const Int *number = entry.content_as_Int())
      return {number->value()};
    if (const SymbolicInt *number = entry.content_as_SymbolicInt())
      return {int64_t{number->value()}};
    if (const Bool *truth = entry.content_as_Bool())
      return {int64_t{truth->value()}};
    if (const Double *number = entry.content_as_Double())
      return {number->value()};
    if (const String *text = entry.content_as_String())
      return {toText(text->value()).str()};
    if (const IntList *list = entry.content_as_IntList())
      return {toIntegers(list->items())};
    if (const DoubleList *list = entry.content_as_DoubleList())
      return {numbersOf<double>(list->items())};
    if (const ValueList *list = entry.content_as_ValueList(); list && !isNested)
      return {listOf(toIntegers(list->items()))};
    return {};
  }

  void build(const CallEntry &entry) {
    auto [name, overload] = toText(entry.name()).rsplit('.');
    Shape ids = toIntegers(entry.arguments());
    if (ids.empty())
      fail("the file is damaged: it has no result");
    if (aten::isAssertion(name))
      return;
    Invocation call{name.str(), overload.str()};
    const ValueList *several = entryOf(ids.back()).content_as_ValueList();
    Shape results = several ? toIntegers(several->items()) : Shape{ids.back()};
    for (int64_t id : llvm::drop_end(ids))
      call.arguments.push_back(argumentOf(id));
    if (std::optional<aten::Argument> number = computeNumber(g, call)) {
      values[ids.back()] = number;
      return;
    }
    for (int64_t id : results) {
      const TensorEntry &tensor = required(entryOf(id).content_as_TensorEntry());
      call.results.push_back(typeOf(tensor.type()));
      call.results.back().shape = toIntegers(tensor.shape());
    }
    Outcome outcome = invoke(g, context.options, call);
    if (!outcome.changed.empty())
      fail("it changes a tensor inside a Vulkan delegate; give the .pt2");
    for (auto [id, value] : llvm::zip(results, outcome.results))
      values[id] = value;
  }

  const DelegateContext &context;
  GraphBuilder &g;
  const Partition &graph;
  std::map<int64_t, std::optional<aten::Argument>> values;
};

} // namespace
} // namespace qc::pte::vulkan

std::map<size_t, Value> qc::pte::importVulkan(const DelegateContext &context, size_t arguments) {
  return vulkan::Importer(context).import(arguments);
}
