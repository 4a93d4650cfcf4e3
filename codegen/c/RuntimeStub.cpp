#include "codegen/c/RuntimeStub.h"

#include "codegen/targets/Target.h"

#include <llvm/Support/ErrorHandling.h>

#include <regex>

namespace qc {

llvm::StringRef runtimeStub(llvm::StringRef name) {
  static constexpr std::pair<llvm::StringLiteral, llvm::StringLiteral> files[] = {
#include "codegen/c/RuntimeStub.inc"
  };
  for (auto [candidate, text] : files)
    if (candidate == name)
      return text;
  llvm_unreachable("no such file in runtime-stub/");
}

std::string namedStub(llvm::StringRef file, llvm::StringRef libraryName) {
  std::string text =
      std::regex_replace(runtimeStub(file).str(), std::regex("\\bNET_"), libraryName.upper() + "_");
  return std::regex_replace(text, std::regex("\\bnet_"), libraryName.str() + "_");
}

std::string helperHeader(const Target &target) {
  std::vector<std::string> names = target.headers;
  names.insert(names.begin(), "base.h");
  names.insert(names.end(), {"arithmetic.h", "functions.h", "ranking.h"});
  std::string text;
  for (const std::string &name : names)
    text += "\n" + runtimeStub(name).str();
  return text;
}

} // namespace qc
