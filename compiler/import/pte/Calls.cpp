#include "compiler/import/pte/Calls.h"

#include "compiler/import/Refusals.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Layout.h"
#include "compiler/import/compose/Math.h"

using llvm::StringRef;
using mlir::Value;
using namespace qc::compose;

namespace qc::pte {
namespace {

aten::Call named(const Invocation &call, llvm::ArrayRef<StringRef> names) {
  aten::Call result{.result = call.results.empty() ? Declared() : call.results[0],
                    .isShapeExact = false,
                    .isChannelsLast = call.isChannelsLast,
                    .ownsItsStorage = true};
  for (auto [name, argument] : llvm::zip(names, call.arguments)) {
    if (!argument.value)
      continue;
    const auto *code = std::get_if<int64_t>(&*argument.value);
    result.arguments[name] = code && name.ends_with("dtype") ? typeOf(*code).type : *argument.value;
    if (argument.isBool)
      result.bools.insert(name);
  }
  return result;
}

Outcome callUsers(GraphBuilder &g, StringRef function, const Invocation &call) {
  Values inputs;
  for (const Positional &argument : call.arguments)
    if (argument.value)
      inputs.append(aten::toOperands(g, *argument.value));
  return {callUsersFunction(g, function, inputs, call.results)};
}

/// A plain number wherever it is known.
aten::Argument settled(GraphBuilder &g, Value number) {
  number = g.reshape(number, {});
  if (!g.isKnown(number))
    return g.exact(number);
  double known = g.elementsOf(number, "number")[0];
  return isFloat(number) ? aten::Argument(known) : static_cast<int64_t>(known);
}

} // namespace

std::optional<aten::Argument> computeNumber(GraphBuilder &g, const Invocation &call) {
  using Function = Expr (*)(Expr, Expr);
  static const llvm::StringMap<Function> arithmetic = {
      {"add", [](Expr x, Expr y) { return x + y; }},
      {"sub", [](Expr x, Expr y) { return x - y; }},
      {"mul", [](Expr x, Expr y) { return x * y; }},
      {"truediv", [](Expr x, Expr y) { return x.real() / y.real(); }},
      {"floordiv", floorDivide},
      {"mod", floorRemainder},
      {"sym_max", maximum},
      {"sym_min", minimum},
      {"neg", [](Expr x, Expr) { return -x; }},
      {"sym_float", [](Expr x, Expr) { return x.real(); }},
      {"sym_not", [](Expr x, Expr) { return x.equals(0).truth(); }},
      {"eq", [](Expr x, Expr y) { return x.equals(y).truth(); }},
      {"ne", [](Expr x, Expr y) { return x.equals(y).truth(false); }},
      {"lt", [](Expr x, Expr y) { return (x < y).truth(); }},
      {"le", [](Expr x, Expr y) { return (x <= y).truth(); }},
      {"gt", [](Expr x, Expr y) { return (x > y).truth(); }},
      {"ge", [](Expr x, Expr y) { return (x >= y).truth(); }},
      {"ceil", [](Expr x, Expr) { return x.with(convert(x.graph(), ceil(x), DType::I64)); }},
      {"round", [](Expr x, Expr) { return x.with(convert(x.graph(), round(x), DType::I64)); }},
      {"trunc", [](Expr x, Expr) { return x.with(convert(x.graph(), x, DType::I64)); }}};
  aten::Node n(g, named(call, {"self", "other", "index"}));
  if (call.name == "aten.sym_size")
    return extentOf(n.self(), n.integer("other"));
  if (call.name == "aten.sym_numel")
    return sizeOf(n.self());
  if (call.name == "aten._local_scalar_dense")
    return settled(g, Expr(g, n.self()));
  if (call.name == "et_vk.select_as_symint")
    return settled(
        g, g.slice(n.self(), n.integer("other"),
                   resolveAxis(n.integer("index"), extentOf(n.self(), n.integer("other"))), 1));
  // Inside a Vulkan delegate these have no namespace.
  StringRef name = call.name;
  name.consume_front("executorch_prim.");
  if (!arithmetic.contains(name))
    return std::nullopt;
  DType type = n.isReal("self") || n.isReal("other") ? DType::F32 : DType::I32;
  Expr lhs(g, n.tensorAs("self", type));
  return settled(
      g, arithmetic.at(name)(lhs, n.has("other") ? Expr(g, n.tensorAs("other", type)) : lhs));
}

bool reads(const ImportOptions &options, const Invocation &call, size_t position) {
  aten::Found found = aten::findOperator(call.name);
  return !found.op || options.operators.contains(call.name) ||
         position < signatureOf(found.name, call.overload).size();
}

Outcome invoke(GraphBuilder &g, const ImportOptions &options, const Invocation &call) {
  if (options.operators.contains(call.name))
    return callUsers(g, options.operators.at(call.name), call);
  aten::Found found = aten::findOperator(
      call.name == "executorch_prim.et_view" ? "aten.view" : StringRef(call.name));
  if (!found.op)
    throw Error(unknownOperator.str());
  auto names = signatureOf(found.name, call.overload);
  Outcome outcome{found.op->build({g, named(call, names)})};
  for (auto [name, value] : llvm::zip(found.op->changed, llvm::drop_begin(outcome.results)))
    outcome.changed[llvm::find(names, name) - names.begin()] = value;
  if (!found.op->changed.empty())
    outcome.results.resize(1);
  if (found.isInPlace)
    outcome.changed[0] = outcome.results.front();
  for (auto [value, declared] : llvm::zip(outcome.results, call.results)) {
    if (value && found.op->kind == aten::Operator::Kind::Plain)
      checkDeclared(value, declared.heldType(), shapeOf(value));
    if (value && declared.type == DType::I64)
      g.exact(value);
  }
  return outcome;
}

} // namespace qc::pte
