#include "compiler/import/pt2/Symbols.h"

#include "compiler/import/pt2/Guards.h"
#include "support/Error.h"
#include "support/Text.h"

using llvm::StringRef;
using qc::graph::SizeRange;

namespace qc::pt2 {
namespace {

constexpr int64_t unbounded = INT64_MAX;

StringRef expressionOf(const Json &number) {
  return number.at("as_expr").at("expr_str").get_ref<const std::string &>();
}

/// Empty unless the size is a symbol and nothing more.
std::string symbolOf(const Json &size) {
  StringRef text = size.contains("as_expr") ? expressionOf(size) : "";
  return text.consume_front("Symbol('") ? text.split('\'').first.str() : "";
}

SizeRange exportedRange(const Json &constraints, const std::string &symbol) {
  auto limit = [&](const char *key, int64_t otherwise) {
    bool isStated = constraints.contains(symbol) && constraints.at(symbol).at(key).is_number();
    return isStated ? constraints.at(symbol).at(key).get<int64_t>() : otherwise;
  };
  // PyTorch traces with sizes of 2 and more, and then accepts 1 as well.
  int64_t least = limit("min_val", 1);
  return {least <= 2 ? 1 : least, limit("max_val", unbounded)};
}

std::string describeRange(SizeRange range) {
  if (range.bound == unbounded)
    return fmt::format("{} or more", range.least);
  return range.least == range.bound ? std::to_string(range.bound)
                                    : fmt::format("{}..{}", range.least, range.bound);
}

std::string exampleRequest(const std::string &input, const Json &sizes, size_t dynamicAxis) {
  std::vector<std::string> extents;
  for (auto [axis, size] : llvm::enumerate(sizes))
    extents.push_back(axis == dynamicAxis ? "1..128" : std::to_string(size.value("as_int", 1)));
  return fmt::format("--shape {}={}", toPrintable(input), fmt::join(extents, ","));
}

int64_t apply(StringRef function, int64_t lhs, int64_t rhs) {
  if (function == "Add")
    return lhs + rhs;
  if (function == "Mul")
    return lhs * rhs;
  if (function == "Max" || function == "Min")
    return function == "Max" ? std::max(lhs, rhs) : std::min(lhs, rhs);
  if (function == "Pow" && rhs == 2)
    return lhs * lhs;
  if ((function == "FloorDiv" || function == "CleanDiv") && rhs > 0)
    return llvm::divideFloorSigned(lhs, rhs);
  if ((function == "Mod" || function == "PythonMod") && rhs > 0)
    return llvm::mod(lhs, rhs);
  fail("a size is computed with {}, which is not supported", toPrintable(function));
}

} // namespace

Symbols::Symbols(const Json &program, Inputs inputs, llvm::ArrayRef<ShapeRequest> requests) {
  struct Symbol {
    SizeRange range;
    std::string place;
    std::string example;
  };
  Json constraints = program.value("range_constraints", Json::object());
  std::map<std::string, Symbol> symbols;
  for (const auto &[input, sizes] : inputs) {
    const ShapeRequest *request = findRequest(requests, input, sizes.size());
    for (auto [axis, size] : llvm::enumerate(sizes)) {
      std::string name = symbolOf(size),
                  place = fmt::format("axis {} of \"{}\"", axis, toPrintable(input));
      if (name.empty())
        continue;
      Symbol first{exportedRange(constraints, name), place, exampleRequest(input, sizes, axis)};
      SizeRange &range = symbols.try_emplace(name, first).first->second.range;
      if (!request)
        continue;
      SizeRange wanted = request->extents[axis];
      if (wanted.bound < range.least || wanted.bound > range.bound)
        throw UsageError(fmt::format("--shape makes {} {}, and it can be {}", place,
                                     describeRange(wanted), describeRange(range)));
      range = {std::max(range.least, wanted.least), wanted.bound};
    }
  }

  for (const auto &[name, symbol] : symbols) {
    if (symbol.range.bound > maxTensorElements)
      fail("{} is dynamic with no bound; fix it or bound it with --shape, as in {}", symbol.place,
           symbol.example);
    if (symbol.range.least >= symbol.range.bound) {
      fixed[name] = symbol.range.bound;
      continue;
    }
    if (sizeRange)
      fail("{} and {} are both dynamic; only one size may vary, so fix the others with --shape, or "
           "export them with one shared Dim",
           symbols.at(sizeName).place, symbol.place);
    sizeName = name;
    sizeRange = symbol.range;
  }
  for (const Json &guard : program.value("guards_code", Json::array()))
    checkGuard(guard.get_ref<const std::string &>(), inputs);
}

void Symbols::checkGuard(StringRef guard, Inputs inputs) {
  if (!guard.contains(".size()"))
    return;
  auto holdsAt = [&](int64_t size) {
    return holds(guard, [&](StringRef name, int64_t axis) -> int64_t {
      for (const auto &[input, sizes] : inputs)
        if (input == name && axis >= 0 && axis < std::ssize(sizes))
          return evaluate(sizes[axis], size).value_or(-1);
      return -1;
    });
  };
  while (sizeRange && sizeRange->least + 1 < bound() && !holdsAt(sizeRange->least))
    ++sizeRange->least;
  for (int64_t size = sizeRange ? sizeRange->least : 0; size <= bound(); ++size)
    if (!holdsAt(size))
      fail("the export holds only if {}; choose sizes that meet this with --shape",
           toPrintable(guard));
}

std::optional<int64_t> Symbols::parse(StringRef &text, int64_t size, int depth) const {
  constexpr int deepest = 64;
  StringRef function;
  std::tie(function, text) = text.ltrim().split('(');
  std::optional<int64_t> result;
  if (function == "Symbol" || function == "Integer") {
    StringRef inside;
    std::tie(inside, text) = text.split(')');
    StringRef name = inside.split(',').first.trim('\'');
    if (int64_t number = 0; !inside.getAsInteger(10, number))
      result = number;
    else if (fixed.contains(name) || name == sizeName)
      result = name == sizeName ? size : fixed.at(name);
  } else {
    if (depth > deepest || text.empty())
      fail("the graph's JSON is damaged");
    for (result = parse(text, size, depth + 1); text.consume_front(",");) {
      std::optional<int64_t> next = parse(text, size, depth + 1);
      result = result && next ? std::optional(apply(function, *result, *next)) : std::nullopt;
      if (result && !facts(DType::I32).holds(static_cast<double>(*result)))
        break;
    }
    text.consume_front(")");
  }
  if (result && !facts(DType::I32).holds(static_cast<double>(*result)))
    fail("a size needs more than 32 bits");
  return result;
}

std::optional<int64_t> Symbols::evaluate(const Json &number, int64_t size) const {
  if (!number.contains("as_expr"))
    return number.at("as_int").get<int64_t>();
  StringRef text = expressionOf(number);
  return parse(text, size, 0);
}

Shape Symbols::shapeAt(const Json &sizes, int64_t size) const {
  return Shape(llvm::map_range(sizes, [&](const Json &extent) {
    if (std::optional<int64_t> known = evaluate(extent, size))
      return *known;
    fail("its shape depends on a tensor's data, or on a size that is no input's whole axis");
  }));
}

} // namespace qc::pt2
