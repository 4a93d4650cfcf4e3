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
  for (char c : line) {
    quoted ^= c == '"';
    outside += quoted ? '"' : c;
  }
  for (char candidate : {';', '\t', '|', ','})
    if (StringRef(outside).contains(candidate))
      return candidate;
  return ' ';
}

Cells splitCells(StringRef line, char separator) {
  Cells cells;
  bool quoted = false;
  for (size_t start = 0, end = 0; end <= line.size(); ++end) {
    quoted ^= end < line.size() && line[end] == '"';
    if (end < line.size() && (quoted || line[end] != separator))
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

/// Not `#N/A` or `#DIV/0!`, which stand for a value that a spreadsheet could not work out.
bool isComment(StringRef line) {
  static const llvm::Regex error("^#(N/A|[A-Z/0]+[!?])");
  return line.ltrim().starts_with("#") && !error.match(line.ltrim());
}

/// Neither a number, however mistyped, nor the mark of a missing one.
bool isHeading(StringRef cell) {
  static const llvm::Regex data("^([-+]?[.,]?[0-9][-+.,0-9e]*[a-z%]?|#.+|n/?a|null|none|-+)$",
                                llvm::Regex::IgnoreCase);
  return !parseNumber(cell) && !data.match(cell);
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
  bool hasHeading = false;
  for (auto [index, line] : llvm::enumerate(lines)) {
    Cells cells = splitCells(line, separator);
    if (cells.empty() || isComment(line) || (numbers.empty() && llvm::all_of(cells, isHeading))) {
      hasHeading |= !cells.empty();
      continue;
    }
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
  if (!hasHeading && width >= 3 && numbers.size() > columns &&
      llvm::equal(llvm::ArrayRef(numbers).take_front(columns), llvm::seq(static_cast<int>(width))))
    fail("the first line is 0, 1, 2 and so on, which may be pandas' column names or may be data; "
         "save the table with header=False, or put a line of text above it");
  return Tensor::generate(DType::F64, {std::ssize(numbers) / width, width},
                          [&](int64_t i) { return numbers[i]; });
}

} // namespace qc
