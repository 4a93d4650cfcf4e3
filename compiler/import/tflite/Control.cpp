// Subgraphs and resource variables.

#include "compiler/import/compose/Branches.h"
#include "compiler/import/tflite/Operators.h"

#include <llvm/Support/SaveAndRestore.h>

using mlir::Value;

namespace qc::tflite {
namespace {

Values ifOperator(const Node &n) {
  const auto &options = n.options<IfOptions>();
  return conditional(n.g, n.value(0), [&](bool isTrue) {
    return n.program.run(isTrue ? options.if_true() : options.if_false(),
                         Values(llvm::drop_begin(n.values())));
  });
}

Values whileOperator(const Node &n) {
  const auto &options = n.options<WhileOptions>();
  Values carried = n.values();
  for (;;) {
    Values condition = n.program.run(options.condition(), carried);
    if (condition.empty() || !goesOn(n.g, condition[0]))
      return carried;
    carried = n.program.run(options.body(), carried);
  }
}

Values callOnce(const Node &n) {
  llvm::SaveAndRestore initializing(n.program.isInitializing, true);
  return n.program.run(n.options<CallOnceOptions>().subgraph(), {});
}

Value handle(const Node &n) {
  const auto &options = n.options<VarHandleOptions>();
  std::vector<std::string> &names = n.program.resources;
  std::string name = (toText(options.container()) + toText(options.name())).str();
  int64_t number = llvm::find(names, name) - names.begin();
  if (number == std::ssize(names))
    names.push_back(name);
  return n.g.integer(number);
}

/// What a variable holds. `first` gives it for the first use.
Value &variable(const Node &n, llvm::function_ref<Tensor()> first) {
  int64_t number = resolveAxis(n.integer(0, "variable"), std::ssize(n.program.resources));
  Value &state = n.program.states[{nullptr, number}];
  if (!state)
    state = n.g.addState(n.program.resources[number], first());
  return n.g.states()[state];
}

Value read(const Node &n) {
  return variable(n, [&] {
    checkShape(n.output().declared().shape);
    return Tensor(n.output().type(), n.output().declared().shape);
  });
}

Values assign(const Node &n) {
  Value next = n.value(1);
  Value &held = variable(n, [&] {
    return n.program.isInitializing ? n.constant(1, "initial value")
                                    : Tensor(dtypeOf(next), shapeOf(next));
  });
  if (!n.program.isInitializing)
    held = n.g.reshape(next, shapeOf(held));
  return {};
}

} // namespace

void addControlOperators(Table &table) {
  table.family = Family::Sequences;
  table.add({"IF"}, ifOperator);
  table.add({"WHILE"}, whileOperator);
  table.add({"CALL_ONCE"}, callOnce);
  table.add({"VAR_HANDLE"}, handle);
  table.add({"READ_VARIABLE"}, read);
  table.add({"ASSIGN_VARIABLE"}, assign);
}

} // namespace qc::tflite
