#include "codegen/c/Spelling.h"

#include "support/Error.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/Dialect/Arith/IR/Arith.h>

using namespace mlir;

namespace qc::c {
namespace {

Expression call(StringRef helper, ArrayRef<Expression> operands, ArrayRef<int64_t> numbers = {}) {
  auto arguments = llvm::map_to_vector(operands, [](const Expression &e) { return e.text; });
  for (int64_t number : numbers)
    arguments.push_back(std::to_string(number));
  return {fmt::format("qc_{}({})", helper, fmt::join(arguments, ", "))};
}

std::string enclosed(const Expression &expression, bool needed) {
  return needed ? "(" + expression.text + ")" : expression.text;
}

Expression infix(ArrayRef<Expression> operands, StringRef symbol, Binding binding) {
  bool regroups = symbol == "+" && operands[1].binding == Binding::Sum;
  return {fmt::format("{} {} {}", enclosed(operands[0], operands[0].binding < binding), symbol,
                      enclosed(operands[1], operands[1].binding <= binding && !regroups)),
          binding};
}

Expression spellConstant(arith::ConstantOp op) {
  if (auto index = dyn_cast<IntegerAttr>(op.getValue()))
    return {std::to_string(index.getInt())};
  Tensor lanes = toTensor(cast<ElementsAttr>(op.getValue()));
  return call("splat_" + suffix(lanes.type()), {{literal(lanes.type(), lanes[0])}});
}

Expression spellComparison(arith::CmpIOp op, ArrayRef<Expression> operands) {
  // In the order of CmpIPredicate.
  constexpr StringLiteral symbols[] = {"==", "!=", "<", "<=", ">", ">=", "<", "<=", ">", ">="};
  Expression lhs = operands[0];
  if (op.getPredicate() >= arith::CmpIPredicate::ult)
    lhs = {"(size_t)" + enclosed(lhs, lhs.binding != Binding::Atom)};
  return infix({lhs, operands[1]}, symbols[static_cast<size_t>(op.getPredicate())],
               Binding::Comparison);
}

Expression spellIndexArithmetic(Operation *op, ArrayRef<Expression> operands) {
  return TypeSwitch<Operation *, Expression>(op)
      .Case([&](arith::AddIOp) { return infix(operands, "+", Binding::Sum); })
      .Case([&](arith::SubIOp) { return infix(operands, "-", Binding::Sum); })
      .Case([&](arith::MulIOp) { return infix(operands, "*", Binding::Product); })
      .Case([&](arith::DivSIOp) { return infix(operands, "/", Binding::Product); })
      .Case([&](arith::RemSIOp) { return infix(operands, "%", Binding::Product); })
      .Case([&](arith::MinSIOp) { return call("min_index", operands); })
      .Case([&](arith::MaxSIOp) { return call("max_index", operands); });
}

/// The helpers whose name alone differs; `{}` stands for the type of the result's lanes.
Expression spellVectorArithmetic(Operation *op, ArrayRef<Expression> operands) {
  static const llvm::StringMap<StringRef> helpers = {
      {"arith.addi", "add_{}"},
      {"arith.addf", "add_{}"},
      {"arith.subi", "sub_{}"},
      {"arith.subf", "sub_{}"},
      {"arith.muli", "mul_{}"},
      {"arith.mulf", "mul_{}"},
      {"arith.divf", "div_{}"},
      {"arith.divsi", "div_{}"},
      {"arith.andi", "and"},
      {"arith.xori", "xor"},
      {"arith.shli", "shift_left"},
      {"arith.shrsi", "shift_right"},
      {"arith.shrui", "shift_right_unsigned"},
      {"arith.sitofp", "to_float"},
      {"arith.fptosi", "truncate"},
      {"math.copysign", "copy_sign"},
      {"math.cos", "cos"},
      {"math.ctlz", "leading_zeros"},
      {"math.erf", "erf"},
      {"math.exp", "exp"},
      {"math.log", "log"},
      {"math.sin", "sin"},
      {"math.sqrt", "sqrt"},
      {"math.tanh", "tanh"},
      {"kernel.blend", "blend_{}"},
      {"kernel.max", "max_{}"},
      {"kernel.max_lanes", "max_lanes_{}"},
      {"kernel.min", "min_{}"},
      {"kernel.min_lanes", "min_lanes_{}"},
      {"kernel.sum_lanes", "sum_lanes_{}"},
  };
  if (auto add = dyn_cast<arith::AddIOp>(op); add && add.hasNoSignedWrap())
    return call("accumulate", operands);
  StringRef helper = helpers.at(op->getName().getStringRef());
  return call(fmt::format(fmt::runtime(helper.str()), suffix(dtypeOf(op->getResult(0)))), operands);
}

Expression spellNarrow(kernel::NarrowOp op, ArrayRef<Expression> operands) {
  SmallVector<Expression> padded(operands);
  bool several = op.getValues().size() > 1;
  if (several)
    padded.resize(5, operands.back());
  return call((several ? "narrow4_" : "narrow_") + suffix(kernel::pointeeOf(op.getTo())), padded,
              {op.getCount(), op.getZeroPoint(), op.getMin(), op.getMax()});
}

Expression spellSuppress(kernel::SuppressOp op, ArrayRef<Expression> operands) {
  SmallVector<Expression> all(operands);
  all.append({{std::to_string(op.getLength())},
              {std::to_string(op.getCount())},
              {literal(DType::F32, op.getLeastScore())},
              {literal(DType::F32, op.getGreatestOverlap())}});
  return call("suppress", all);
}

Expression spellCall(kernel::CallOp op, ArrayRef<Expression> operands) {
  auto array = [&](StringRef type, size_t count) {
    auto texts = llvm::map_to_vector(operands.take_front(count), [](auto &e) { return e.text; });
    operands = operands.drop_front(count);
    return fmt::format("({} *const[]){{{}}}", type, fmt::join(texts, ", "));
  };
  std::string inputs = array("const void", op.getInputs().size()),
              outputs = array("void", op.getOutputs().size());
  return {fmt::format("{}({}, {}, {})", op.getCallee(), inputs, outputs,
                      array("const int32_t", op.getShapes().size()))};
}

/// The end of the last comma among the least nested that fit in `room`; else the end of `text`.
size_t breakBefore(StringRef text, size_t room) {
  size_t end = text.size();
  int depth = 0, shallowest = INT_MAX;
  for (auto [i, c] : llvm::enumerate(text.take_front(room))) {
    depth += (c == '(') - (c == ')');
    if (c == ',' && i > room / 3 && depth <= shallowest) {
      shallowest = depth;
      end = i + 1;
    }
  }
  return end;
}

} // namespace

std::string suffix(DType type) {
  return fmt::format("{}{}", facts(type).kind, 8 * facts(type).bytes);
}

std::string literal(DType type, double value) {
  if (!facts(type).isFloat())
    return value == INT32_MIN ? "INT32_MIN" : std::to_string(static_cast<int64_t>(value));
  if (std::isnan(value))
    return "(QC_INFINITY - QC_INFINITY)";
  if (std::isinf(value))
    return value < 0 ? "-QC_INFINITY" : "QC_INFINITY";
  std::string digits = fmt::to_string(static_cast<float>(value));
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string declaration(Type type, StringRef name, bool isWritten) {
  if (auto pointer = dyn_cast<kernel::PointerType>(type))
    return fmt::format("{}{} *{}", isWritten ? "" : "const ",
                       facts(toDType(pointer.getElementType()).value()).cName.data(), name);
  if (auto vector = dyn_cast<VectorType>(type))
    return fmt::format("qc_{} {}", suffix(toDType(vector.getElementType()).value()), name);
  if (isa<kernel::KernelDialect>(type.getDialect()))
    return fmt::format("qc_{} {}", type.getAbstractType().getName().split('.').second, name);
  return fmt::format("{} {}", type.isIndex() ? "ptrdiff_t" : "int", name);
}

Expression spell(Operation *op, ArrayRef<Expression> operands) {
  auto onMemory = [&](StringRef helper, ArrayRef<int64_t> numbers = {}) {
    return call(helper.str() + "_" + suffix(kernel::pointeeOf(op->getOperand(0))), operands,
                numbers);
  };
  return TypeSwitch<Operation *, Expression>(op)
      .Case(spellConstant)
      .Case([&](arith::CmpIOp op) { return spellComparison(op, operands); })
      .Case([&](arith::SelectOp) {
        return Expression{
            fmt::format("{} ? {} : {}", operands[0].text, operands[1].text, operands[2].text),
            Binding::Conditional};
      })
      .Case([&](kernel::OffsetOp) {
        if (StringRef back = operands[1].text;
            operands[1].binding == Binding::Atom && back.consume_front("-"))
          return infix({operands[0], {back.str()}}, "-", Binding::Sum);
        // Regrouping could form a pointer outside its buffer on the way.
        Expression elements{enclosed(operands[1], operands[1].binding <= Binding::Sum)};
        return infix({operands[0], elements}, "+", Binding::Sum);
      })
      .Case([&](kernel::LoadOp op) { return onMemory("load", op.getCount()); })
      .Case([&](kernel::LoadPairsOp op) { return onMemory("load_pairs", op.getCount()); })
      .Case([&](kernel::TranslateOp op) { return call("translate", operands, op.getCount()); })
      .Case([&](kernel::StoreOp op) { return onMemory("store", op.getCount()); })
      .Case([&](kernel::LoadIndexOp) {
        return Expression{fmt::format("{}[{}]",
                                      enclosed(operands[0], operands[0].binding != Binding::Atom),
                                      operands[1].text)};
      })
      .Case([&](kernel::PinOp) { return onMemory("pin"); })
      .Case([&](kernel::BroadcastOp) { return onMemory("broadcast"); })
      .Case([&](kernel::LookupOp) { return onMemory("lookup"); })
      .Case([&](kernel::NarrowOp op) { return spellNarrow(op, operands); })
      .Case<kernel::BroadcastInputsOp, kernel::CopyOp, kernel::DotOp, kernel::DotHalvesOp,
            kernel::DotPairOp, kernel::PairInputsOp, kernel::FinishSumsOp, kernel::MultiplyAddOp,
            kernel::PrefetchOp, kernel::HighWordOp, kernel::MulHighOp, kernel::LoadInputsOp,
            kernel::LoadWeightsOp, kernel::RoundOp, kernel::RoundingShiftOp,
            kernel::UnpackNibblesOp, kernel::WidenWeightsOp, kernel::ZeroSumsOp>(
          [&](Operation *) { return call(op->getName().stripDialect(), operands); })
      .Case([&](kernel::HalvesOp op) { return call("halves", operands, op.getHigh()); })
      .Case([&](kernel::PartOfWeightsOp op) {
        return call("part_of_weights", operands, op.getPart());
      })
      .Case([&](kernel::LoadNibblesOp op) {
        return call("load_nibbles", operands, op.getHigh() ? 4 : 0);
      })
      .Case([&](kernel::CheckOp op) {
        return onMemory("check", {op.getCount(), op.getMin(), op.getMax()});
      })
      .Case([&](kernel::CallOp op) { return spellCall(op, operands); })
      .Case([&](kernel::TopKOp op) {
        return call("top_k", operands, {op.getLength(), op.getCount()});
      })
      .Case([&](kernel::SuppressOp op) { return spellSuppress(op, operands); })
      .Case([&](kernel::ExtendOp op) { return call("extend", operands, op.getCount()); })
      .Case([&](kernel::CompareOp op) {
        return call(op.getTest().str() + "_" + suffix(dtypeOf(op.getLhs())), operands);
      })
      .Case([&](kernel::DotRunOp op) { return call("dot_run", operands, op.getCount()); })
      .Case([&](kernel::FillOp op) {
        DType type = kernel::pointeeOf(op.getTo());
        return call("fill_" + suffix(type),
                    {operands[0], operands[1], {literal(type, op.getValue())}});
      })
      .Case([&](kernel::StageOp op) {
        return call((op.getRows().size() > 1 ? "interleave_" : "stage_") +
                        suffix(kernel::pointeeOf(op.getRows()[0])),
                    operands);
      })
      .Case([&](kernel::KeepOp op) {
        return call("keep_" + suffix(dtypeOf(op)), operands, op.getCount());
      })
      .Default([&](Operation *) {
        return op->getResult(0).getType().isIndex() ? spellIndexArithmetic(op, operands)
                                                    : spellVectorArithmetic(op, operands);
      });
}

std::string wrapped(StringRef statement, int depth) {
  constexpr size_t columns = 100, continuation = 4;
  size_t indent = 2 * static_cast<size_t>(depth);
  std::string text;
  for (size_t own = indent; !statement.empty(); own = indent + continuation) {
    size_t room = columns - std::min(own, columns / 2);
    size_t end = statement.size() > room ? breakBefore(statement, room) : statement.size();
    text += std::string(own, ' ') + statement.take_front(end).str() + "\n";
    statement = statement.drop_front(end).ltrim();
  }
  return text;
}

} // namespace qc::c
