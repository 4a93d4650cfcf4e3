#include "support/Table.h"

#include "support/Text.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>

namespace qc {

Table::Table(std::vector<std::string> headings) {
  for (std::string &heading : headings) {
    alignsRight.push_back(heading.starts_with('>'));
    heading.erase(0, alignsRight.back());
  }
  add(std::move(headings));
}

std::string Table::str() const {
  std::vector<size_t> widths(alignsRight.size());
  for (const auto &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  std::string text;
  for (const auto &row : rows) {
    std::string line;
    for (auto [i, cell] : llvm::enumerate(row))
      line += alignsRight[i] ? fmt::format("{:>{}}  ", cell, widths[i])
                             : fmt::format("{:<{}}  ", cell, widths[i]);
    text += llvm::StringRef(line).rtrim().str() + "\n";
  }
  return text;
}

std::string withCommas(int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string shortened(llvm::StringRef name) {
  constexpr size_t longest = 32;
  // TFLite joins the names of fused nodes with semicolons.
  name = name.split(';').first;
  return name.size() <= longest ? name.str() : "..." + toPrintable(name.take_back(longest - 3));
}

} // namespace qc
