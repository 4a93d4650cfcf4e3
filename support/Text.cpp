#include "support/Text.h"

#include "support/Error.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/JSON.h>

namespace qc {

std::string toIdentifier(llvm::StringRef text, llvm::StringRef fallback) {
  constexpr size_t longest = 40;
  std::string result;
  for (char c : text.take_front(longest)) {
    if (llvm::isAlnum(c))
      result += llvm::toLower(c);
    else if (!result.empty() && result.back() != '_')
      result += '_';
  }
  if (result.empty() || llvm::isDigit(result.front()))
    result = fallback.str() + "_" + result;
  return llvm::StringRef(result).rtrim('_').str();
}

bool isIdentifier(llvm::StringRef text) {
  return !text.empty() && !llvm::isDigit(text.front()) &&
         llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

std::string suggestionFor(llvm::StringRef mistyped, const std::vector<std::string> &names) {
  auto distance = [&](llvm::StringRef name) {
    return mistyped.size() > 1 && name.contains_insensitive(mistyped)
               ? 1
               : mistyped.edit_distance_insensitive(name);
  };
  auto nearest = std::ranges::min_element(names, {}, distance);
  return nearest != names.end() && distance(*nearest) <= 1 + mistyped.size() / 4
             ? " (did you mean " + *nearest + "?)"
             : "";
}

std::string toCommentText(llvm::StringRef text) {
  constexpr size_t longest = 72;
  std::string result;
  // No `*` (comment marks), `?` (trigraphs) or `\` (line splices).
  for (char c : text.take_front(longest))
    result += llvm::isAlnum(c) || llvm::StringRef(" _-+.,:;/()[]").contains(c) ? c : '_';
  return text.size() > longest ? result + "..." : result;
}

std::string toPrintable(llvm::StringRef text) {
  std::string result = llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
  for (char &c : result)
    if (llvm::isASCII(c) && !llvm::isPrint(c))
      c = '?';
  return result;
}

std::vector<llvm::StringRef> splitLines(llvm::StringRef text) {
  if (text.contains('\0'))
    fail("the file is not UTF-8 text; if it is UTF-16, save it again as UTF-8");
  text = withoutByteOrderMark(text);
  std::vector<llvm::StringRef> lines;
  while (!text.empty()) {
    lines.push_back(text.take_until([](char c) { return c == '\r' || c == '\n'; }));
    text = text.drop_front(lines.back().size());
    text.consume_front("\r");
    text.consume_front("\n");
  }
  return lines;
}

} // namespace qc
