#include "support/Process.h"

#include "support/Error.h"
#include "support/Files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

namespace qc {

std::string findProgram(const std::vector<std::string> &names) {
  for (const std::string &name : names)
    if (auto path = llvm::sys::findProgramByName(name); path && llvm::sys::fs::can_execute(*path))
      return *path;
  return "";
}

std::string runProgram(const std::vector<std::string> &command, const std::string &failure) {
  TemporaryFolder folder;
  std::string log = (folder / "log").string(), problem;
  int status = llvm::sys::ExecuteAndWait(
      command.front(), std::vector<llvm::StringRef>(command.begin(), command.end()), std::nullopt,
      {llvm::StringRef(), log, log}, 0, 0, &problem);
  std::string printed = std::filesystem::exists(log) ? readFile(log)->getBuffer().str() : "";
  constexpr size_t longestExcerpt = 4000;
  if (status != 0)
    fail("{} ({})\n{}", failure, problem.empty() ? fmt::format("exit status {}", status) : problem,
         llvm::StringRef(printed).take_front(longestExcerpt).rtrim());
  return printed;
}

} // namespace qc
