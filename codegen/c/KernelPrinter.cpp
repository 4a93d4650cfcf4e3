#include "codegen/c/KernelPrinter.h"

#include "codegen/c/Spelling.h"
#include "support/Error.h"

#include <llvm/ADT/StringMap.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

using namespace mlir;

namespace qc::c {
namespace {

std::optional<StringRef> nameHint(Value value) {
  if (auto named = dyn_cast<NameLoc>(value.getLoc()))
    return named.getName().strref();
  return std::nullopt;
}

/// The name of what a loop carries in `index`, from the value that it yields.
StringRef carriedName(scf::ForOp loop, unsigned index) {
  Value yielded = loop.getYieldedValues()[index];
  if (auto inner = yielded.getDefiningOp<scf::ForOp>())
    return carriedName(inner, cast<OpResult>(yielded).getResultNumber());
  return nameHint(yielded).value_or("total");
}

/// Whether stores go through the argument that `value` points into.
bool isWritten(Value value) {
  if (auto offset = value.getDefiningOp<kernel::OffsetOp>())
    return isWritten(offset.getBase());
  auto argument = dyn_cast<BlockArgument>(value);
  auto function = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  return function && function.getArgAttr(argument.getArgNumber(), kernel::writtenAttribute);
}

bool isFixedOffset(Operation *op) {
  auto offset = dyn_cast<kernel::OffsetOp>(op);
  return offset && offset.getElements().getDefiningOp<arith::ConstantOp>();
}

/// Whether `op` can be spelled where its result is used, rather than as a variable.
bool isInlined(Operation *op) {
  if (isa<arith::ConstantOp>(op))
    return true;
  if (nameHint(op->getResult(0)))
    return false;
  if (isFixedOffset(op) || op->getResult(0).getType().isIndex())
    return true;
  if (!op->hasOneUse() || op->user_begin()->getBlock() != op->getBlock())
    return false;
  // A load must not move past a store, even inside a larger expression.
  for (Operation *next = op->getNextNode(); next != *op->user_begin(); next = next->getNextNode())
    if (next->getNumResults() == 0 || next->getNumRegions() > 0)
      return false;
  return true;
}

class KernelPrinter {
public:
  std::string print(func::FuncOp kernel, StringRef name) {
    SmallVector<std::string> parameters;
    for (Value argument : kernel.getArguments()) {
      std::string variable = define(argument, nameHint(argument).value_or("argument"));
      parameters.push_back(declaration(
          argument.getType(), argument.getType().isIndex() ? variable : "restrict " + variable,
          isWritten(argument)));
    }
    line(fmt::format("QC_KERNEL void {}({}) {{", name, fmt::join(parameters, ", ")));
    printBlock(kernel.front());
    line("}");
    return std::move(text);
  }

private:
  void line(StringRef statement) { text += wrapped(statement, depth); }

  /// A fresh variable. Its name is free again when the enclosing block ends.
  std::string define(Value value, StringRef hint) {
    unsigned earlier = uses[hint]++;
    std::string name = earlier == 0 ? hint.str() : fmt::format("{}{}", hint, earlier + 1);
    expressions[value] = {name};
    return name;
  }

  /// Whether `value` lives in a variable that `user`, its only reader, may overwrite.
  bool canOverwrite(Value value, Operation *user) const {
    return variables.contains(value) && value.hasOneUse() &&
           value.getParentBlock() == user->getBlock();
  }

  void share(Value value, Value variable) {
    expressions[value] = Expression(expressions.at(variable));
    variables.insert(value);
  }

  void declare(Value value, StringRef hint, const Expression &initial) {
    std::string name = define(value, hint);
    line(fmt::format("{} = {};", declaration(value.getType(), name, isWritten(value)),
                     initial.text));
    variables.insert(value);
  }

  void printBlock(Block &block, function_ref<void()> finish = nullptr) {
    llvm::StringMap<unsigned> outer = uses;
    ++depth;
    for (Operation &op : block.without_terminator())
      printOp(&op);
    if (finish)
      finish();
    --depth;
    uses = std::move(outer);
  }

  void printOp(Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op))
      return printLoop(loop);
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      line(fmt::format("if ({}) {{", expressions.at(branch.getCondition()).text));
      printBlock(*branch.thenBlock());
      return line("}");
    }
    Expression spelled = spell(op, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                                 return expressions.at(operand);
                               }));
    if (op->getNumResults() == 0)
      return line(spelled.text + ";");

    Value result = op->getResult(0);
    if (isInlined(op)) {
      expressions[result] = std::move(spelled);
    } else if (nameHint(result) == "sum" && op->getNumOperands() > 0 &&
               op->getOperand(0).getType() == result.getType() &&
               canOverwrite(op->getOperand(0), op)) {
      share(result, op->getOperand(0));
      line(fmt::format("{} = {};", expressions.at(result).text, spelled.text));
    } else {
      declare(result, nameHint(result).value_or(isa<VectorType>(result.getType()) ? "lanes" : "at"),
              spelled);
    }
  }

  void printLoop(scf::ForOp loop) {
    for (auto [index, initial, carried, result] :
         llvm::enumerate(loop.getInitArgs(), loop.getRegionIterArgs(), loop.getResults())) {
      if (canOverwrite(initial, loop))
        share(carried, initial);
      else
        declare(carried, carriedName(loop, index), Expression(expressions.at(initial)));
      share(result, carried);
    }
    StringRef hint = nameHint(loop.getInductionVar()).value_or("i");
    std::string counter = define(loop.getInductionVar(), hint),
                step = expressions.at(loop.getStep()).text;
    line(fmt::format("for (ptrdiff_t {0} = {1}; {0} < {2}; {3}) {{", counter,
                     expressions.at(loop.getLowerBound()).text,
                     expressions.at(loop.getUpperBound()).text,
                     step == "1" ? "++" + counter : counter + " += " + step));
    printBlock(*loop.getBody(), [&] {
      for (auto [carried, yielded] : llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
        if (expressions.at(carried).text != expressions.at(yielded).text)
          line(fmt::format("{} = {};", expressions.at(carried).text, expressions.at(yielded).text));
    });
    line("}");
    --uses[hint];
  }

  std::string text;
  int depth = 0;
  DenseMap<Value, Expression> expressions;
  DenseSet<Value> variables;
  llvm::StringMap<unsigned> uses;
};

} // namespace

std::string printKernel(func::FuncOp kernel, StringRef name) {
  return KernelPrinter().print(kernel, name);
}

} // namespace qc::c
