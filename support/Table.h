#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>
#include <vector>

namespace qc {

/// Rows of text in aligned columns.
class Table {
public:
  /// A heading that starts with `>` aligns its column to the right.
  explicit Table(std::vector<std::string> headings);
  void add(std::vector<std::string> row) { rows.push_back(std::move(row)); }
  std::string str() const;

private:
  std::vector<bool> alignsRight;
  std::vector<std::vector<std::string>> rows;
};

/// As in `1,234,567`.
std::string withCommas(int64_t number);
/// The end of a long name, where converters put what tells layers apart.
std::string shortened(llvm::StringRef name);

} // namespace qc
