#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>
#include <vector>

namespace qc {

/// Lower-case letters, digits and single underscores, starting with a letter; `fallback` leads
/// where `text` does not.
std::string toIdentifier(llvm::StringRef text, llvm::StringRef fallback);

bool isIdentifier(llvm::StringRef text);

/// As in ` (did you mean cortex-m4?)`, or nothing if no name is near.
std::string suggestionFor(llvm::StringRef mistyped, const std::vector<std::string> &names);

/// `text` as it can stand in a one-line C comment, cut to a readable length.
std::string toCommentText(llvm::StringRef text);

/// `text` as valid UTF-8 with no character that steers a terminal.
std::string toPrintable(llvm::StringRef text);

/// The lines of UTF-8 text, whichever way they end. Refuses UTF-16.
std::vector<llvm::StringRef> splitLines(llvm::StringRef text);

inline llvm::StringRef withoutByteOrderMark(llvm::StringRef text) {
  text.consume_front("\xef\xbb\xbf");
  return text;
}

} // namespace qc
