#include "compiler/import/pt2/Pickle.h"

#include "support/Error.h"
#include "support/Text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <map>

namespace qc::pt2 {
namespace {

/// By their names in Python's pickletools.
enum Opcode : uint8_t {
  Append = 'a',
  Appends = 'e',
  BinFloat = 'G',
  BinGet = 'h',
  BinInt = 'J',
  BinInt1 = 'K',
  BinInt2 = 'M',
  BinPersId = 'Q',
  BinPut = 'q',
  BinUnicode = 'X',
  Build = 'b',
  EmptyDict = '}',
  EmptyList = ']',
  EmptyTuple = ')',
  Global = 'c',
  LongBinGet = 'j',
  LongBinPut = 'r',
  Mark = '(',
  NewFalse = 0x89,
  NewObj = 0x81,
  NewTrue = 0x88,
  None = 'N',
  Proto = 0x80,
  Reduce = 'R',
  SetItem = 's',
  SetItems = 'u',
  Stop = '.',
  Tuple = 't',
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
};

[[noreturn]] void damaged() {
  fail("its pickle is damaged, or holds something other than tensors");
}

class Cursor {
public:
  explicit Cursor(llvm::StringRef bytes) : rest(bytes) {}

  llvm::StringRef take(size_t count) {
    if (count > rest.size())
      damaged();
    return std::exchange(rest, rest.drop_front(count)).take_front(count);
  }

  int64_t number(size_t bytes) {
    int64_t value = 0;
    for (uint8_t byte : llvm::reverse(take(bytes).bytes()))
      value = value << 8 | byte;
    return value;
  }

  std::string line() {
    llvm::StringRef text = take(rest.find('\n'));
    take(1);
    return text.str();
  }

private:
  llvm::StringRef rest;
};

} // namespace

const Pickle::Item &Pickle::Item::operator[](size_t index) const {
  if (index >= parts.size())
    damaged();
  return *parts[index];
}

const Pickle::Item *Pickle::Item::find(llvm::StringRef key) const {
  for (size_t i = 0; i + 1 < parts.size(); i += 2)
    if (parts[i]->text == key)
      return parts[i + 1];
  return nullptr;
}

Pickle::Item &Pickle::top() {
  if (stack.empty())
    damaged();
  return *stack.back();
}

std::vector<const Pickle::Item *> Pickle::pop(size_t count) {
  if (count > stack.size())
    damaged();
  std::vector<const Item *> popped(stack.end() - static_cast<ptrdiff_t>(count), stack.end());
  stack.resize(stack.size() - count);
  return popped;
}

std::vector<const Pickle::Item *> Pickle::popToMark() {
  if (marks.empty())
    damaged();
  size_t mark = marks.back();
  marks.pop_back();
  return pop(stack.size() - mark);
}

Pickle::Pickle(llvm::StringRef bytes, llvm::function_ref<bool(llvm::StringRef)> isKnown) {
  Cursor in(bytes);
  std::map<int64_t, Item *> memo;
  auto extend = [&](const std::vector<const Item *> &more) {
    llvm::append_range(top().parts, more);
  };
  for (;;) {
    switch (auto opcode = static_cast<Opcode>(in.number(1))) {
    case Stop:
      top();
      return;
    case Proto:
      in.take(1);
      break;
    case BinPersId: // The identifier stands for what it identifies.
      break;
    case Mark:
      marks.push_back(stack.size());
      break;
    case BinFloat:
      in.take(8);
      [[fallthrough]];
    case None:
    case NewFalse:
    case NewTrue:
    case EmptyDict:
    case EmptyList:
    case EmptyTuple:
      push({.number = opcode == NewTrue});
      break;
    case BinInt1:
    case BinInt2:
      push({.number = in.number(opcode == BinInt1 ? 1 : 2)});
      break;
    case BinInt:
      push({.number = llvm::SignExtend64<32>(in.number(4))});
      break;
    case BinUnicode:
      push({.text = in.take(in.number(4)).str()});
      break;
    case Global: {
      std::string name = in.line() + ".";
      name += in.line();
      if (!isKnown(name))
        fail("its pickle holds {}, which qcompile does not read", toPrintable(name));
      push({.text = name});
      break;
    }
    case Tuple1:
    case Tuple2:
    case Tuple3:
      push({.parts = pop(opcode - Tuple1 + 1)});
      break;
    case Build: // No tensor lies in an object's state.
      pop(1);
      break;
    case NewObj:
    case Reduce:
      push({.parts = pop(2)});
      break;
    case Tuple:
      push({.parts = popToMark()});
      break;
    case Append:
    case SetItem:
      extend(pop(opcode == Append ? 1 : 2));
      break;
    case Appends:
    case SetItems:
      extend(popToMark());
      break;
    case BinPut:
    case LongBinPut:
      memo[in.number(opcode == BinPut ? 1 : 4)] = &top();
      break;
    case BinGet:
    case LongBinGet:
      stack.push_back(memo[in.number(opcode == BinGet ? 1 : 4)]);
      if (!stack.back())
        damaged();
      break;
    default:
      damaged();
    }
  }
}

} // namespace qc::pt2
