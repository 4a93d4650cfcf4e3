#include "codegen/c/RuntimeStub.h"

#include "codegen/targets/Target.h"

#include <llvm/Support/ErrorHandling.h>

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

std::string helperHeader(const Target &target) {
  std::vector<std::string> names = target.headers;
  names.insert(names.begin(), "base.h");
  names.insert(names.end(), {"arithmetic.h", "functions.h"});
  std::string text;
  for (const std::string &name : names)
    text += "\n" + runtimeStub(name).str();
  return text;
}

} // namespace qc
