#include "compiler/import/pt2/Guards.h"

#include "support/Error.h"
#include "support/Text.h"

#include <llvm/ADT/StringExtras.h>

#include <cmath>

using llvm::StringRef;

namespace qc::pt2 {
namespace {

struct Infix {
  llvm::StringLiteral sign;
  int precedence;
  double (*apply)(double, double);
};

constexpr int ofNot = 3, ofMinus = 7;
// A sign comes before any that it starts with.
constexpr Infix infixes[] = {
    {"or", 1, [](double a, double b) -> double { return a != 0 || b != 0; }},
    {"and", 2, [](double a, double b) -> double { return a != 0 && b != 0; }},
    {"==", 4, [](double a, double b) -> double { return a == b; }},
    {"!=", 4, [](double a, double b) -> double { return a != b; }},
    {"<=", 4, [](double a, double b) -> double { return a <= b; }},
    {">=", 4, [](double a, double b) -> double { return a >= b; }},
    {"<", 4, [](double a, double b) -> double { return a < b; }},
    {">", 4, [](double a, double b) -> double { return a > b; }},
    {"+", 5, [](double a, double b) { return a + b; }},
    {"-", 5, [](double a, double b) { return a - b; }},
    {"**", 8, [](double a, double b) { return std::pow(a, b); }},
    {"*", 6, [](double a, double b) { return a * b; }},
    {"//", 6, [](double a, double b) { return std::floor(a / b); }},
    {"/", 6, [](double a, double b) { return a / b; }},
    {"%", 6, [](double a, double b) { return a - b * std::floor(a / b); }}};

class Parser {
public:
  Parser(StringRef guard, InputExtent extentOf) : guard(guard), text(guard), extentOf(extentOf) {}

  bool whole() {
    double value = expression(0);
    expect(text.empty());
    return value != 0;
  }

private:
  void expect(bool isUnderstood) const {
    if (!isUnderstood)
      fail("the export holds only if {}, which qcompile cannot evaluate; export it with fixed "
           "shapes",
           toPrintable(guard));
  }
  bool take(StringRef token) {
    text = text.ltrim();
    return text.consume_front(token);
  }

  double expression(int above) {
    constexpr int deepest = 200;
    expect(++depth < deepest);
    double value = operand();
    for (;;) {
      const Infix *infix = llvm::find_if(
          infixes, [&](const Infix &each) { return text.ltrim().starts_with(each.sign); });
      if (infix == std::end(infixes) || infix->precedence <= above)
        break;
      take(infix->sign);
      value = infix->apply(value, expression(infix->precedence));
    }
    --depth;
    return value;
  }

  double closed() {
    double value = expression(0);
    expect(take(")"));
    return value;
  }

  /// PyTorch calls the input at `L['args'][0]` args_0.
  double extent() {
    llvm::SmallVector<StringRef> keys;
    for (; take("["); text = text.split(']').second)
      keys.push_back(text.split(']').first.trim('\''));
    int64_t axis = 0;
    expect(take(".size()[") && !text.consumeInteger(10, axis) && take("]"));
    int64_t found = extentOf(StringRef(llvm::join(keys, "_")).lower(), axis);
    expect(found >= 0);
    return static_cast<double>(found);
  }

  double operand() {
    if (take("("))
      return closed();
    if (take("not "))
      return expression(ofNot) == 0;
    if (take("-"))
      return -expression(ofMinus);
    if (take("L"))
      return extent();
    take("torch.sym_");
    if (bool isMax = take("max("); isMax || take("min(")) {
      double first = expression(0);
      expect(take(","));
      return isMax ? std::max(first, closed()) : std::min(first, closed());
    }
    uint64_t number = 0;
    expect(!text.consumeInteger(10, number));
    return static_cast<double>(number);
  }

  StringRef guard;
  StringRef text;
  InputExtent extentOf;
  int depth = 0;
};

} // namespace

bool holds(StringRef guard, InputExtent extentOf) { return Parser(guard, extentOf).whole(); }

} // namespace qc::pt2
