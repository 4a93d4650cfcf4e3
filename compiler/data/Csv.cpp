#include "compiler/data/Csv.h"

#include "support/Error.h"
#include "support/Text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <charconv>

using llvm::StringRef;

namespace qc {
namespace {

using Cells = llvm::SmallVector<StringRef>;

/// Spreadsheets that write decimal commas separate by semicolons or tabs, so those come first.
char findSeparator(StringRef line) {
  bool quoted = false;
  std::string outside;
  for (char c : line)
    if (quoted ^= c == '"'; !quoted)
      outside += c;
  for (char candidate : {';', '\t', '|', ','})
    if (StringRef(outside).contains(candidate))
      return candidate;
  return ' ';
}

Cells splitCells(StringRef line, char separator) {
  Cells cells;
  bool quoted = false;
  for (size_t start = 0, end = 0; end <= line.size(); ++end) {
    if (end < line.size() && ((quoted ^= line[end] == '"') || line[end] != separator))
      continue;
    StringRef cell = line.slice(start, end).trim().trim('"').trim();
    if (!cell.empty() || separator != ' ')
      cells.push_back(cell);
    start = end + 1;
  }
  while (!cells.empty() && cells.back().empty())
    cells.pop_back();
  return cells;
}

std::optional<double> parseNumber(StringRef cell) {
  cell.consume_front("+");
  std::string text = cell.str();
  // In 1,234 the comma could as well group thousands.
  static const llvm::Regex grouped("^-?[1-9][0-9]{0,2},[0-9]{3}$");
  if (cell.contains(',') && !grouped.match(cell))
    llvm::replace(text, ',', '.');
  double value = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size())
    return std::nullopt;
  return value;
}

} // namespace

Tensor parseCsv(StringRef text) {
  std::vector<StringRef> lines = splitLines(text);
  auto last = llvm::find_if(llvm::reverse(lines), [](StringRef line) {
    return line.find_first_of("0123456789") != StringRef::npos;
  });
  if (last == lines.rend())
    fail("the file holds no numbers");
  char separator = findSeparator(last->trim());

  std::vector<double> numbers;
  size_t columns = 0;
  for (auto [index, line] : llvm::enumerate(lines)) {
    Cells cells = splitCells(line, separator);
    if (cells.empty() || line.ltrim().starts_with("#") ||
        (numbers.empty() && llvm::none_of(cells, parseNumber)))
      continue;
    for (auto [column, cell] : llvm::enumerate(cells)) {
      std::optional<double> number = parseNumber(cell);
      if (!number)
        fail("line {}, column {}: \"{}\" is not a plain number{}", index + 1, column + 1,
             toPrintable(cell.take_front(40)),
             cell.empty() && column == 0 ? "; if this is an index column, save the table without it"
                                         : "");
      numbers.push_back(*number);
    }
    if (columns != 0 && cells.size() != columns)
      fail("line {} has {} values, and the lines before it have {}", index + 1, cells.size(),
           columns);
    columns = cells.size();
  }
  if (numbers.empty())
    fail("the file holds no numbers");
  auto width = static_cast<int64_t>(columns);
  return Tensor::generate(DType::F64, {std::ssize(numbers) / width, width},
                          [&](int64_t i) { return numbers[i]; });
}

} // namespace qc
