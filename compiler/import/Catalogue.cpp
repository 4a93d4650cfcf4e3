#include "compiler/import/Import.h"
#include "compiler/import/aten/Operators.h"
#include "compiler/import/onnx/Operators.h"
#include "compiler/import/tflite/Operators.h"

namespace qc {
namespace {

/// Names of one namespace stand together, after it. PyTorch's own have none.
std::string describeCell(std::vector<std::string> names) {
  std::map<std::string, std::vector<std::string>> spaces;
  llvm::sort(names);
  for (llvm::StringRef name : names) {
    name.consume_front("aten.");
    auto [space, own] = name.contains('.') ? name.rsplit('.') : std::pair(llvm::StringRef(), name);
    spaces[space.str()].push_back("`" + own.str() + "`");
  }
  llvm::SmallVector<std::string> parts;
  for (const auto &[space, members] : spaces)
    parts.push_back(
        fmt::format("{}{}", space.empty() ? "" : "**" + space + ":** ", fmt::join(members, " ")));
  return fmt::to_string(fmt::join(parts, "<br>"));
}

} // namespace

std::string describeOperators() {
  std::string text = "| Kind | `.pt2` and `.pte` | `.tflite` | `.onnx` |\n|---|---|---|---|\n";
  for (auto [index, title] : llvm::enumerate(familyNames)) {
    text += fmt::format("| {} |", title);
    for (Catalogue format : {aten::operators().catalogue(), tflite::operators().catalogue(),
                             onnx::operators().catalogue()})
      text += " " + describeCell(format[static_cast<Family>(index)]) + " |";
    text += "\n";
  }
  return text;
}

} // namespace qc
