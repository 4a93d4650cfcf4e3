#include "compiler/package/Names.h"

#include "support/Error.h"
#include "support/Text.h"

#include <llvm/Support/Regex.h>

namespace qc {
namespace {

/// Under such a name, our files would hide a standard header, a system library or another model's
/// files, or CMake would refuse the target.
bool isTaken(llvm::StringRef name) {
  static const llvm::Regex taken(
      "^(assert|complex|ctype|endian|errno|features|fenv|float|immintrin|inttypes|limits|locale|"
      "malloc|math|memory|"
      "setjmp|signal|std(arg|atomic|bool|def|int|io|lib)|strings?|threads|time|unistd|wchar|"
      "c|dl|g|gcc|m|nosys|pthread|rt|z|all|clean|help|install|package|test|"
      ".*_(cpu|helpers|self_test|thread_pool|map_weights|weights))$");
  return taken.match(name) || llvm::any_of(allTargets(), [&](const Target &target) {
           return (!target.cpuCheck.empty() || target.name == "c") &&
                  name.ends_with(variantName("", target));
         });
}

} // namespace

std::string libraryName(const std::string &given, const Path &modelPath) {
  if (given.empty()) {
    std::string name = toIdentifier(modelPath.stem().string(), "model");
    return isTaken(name) ? name + "_model" : name;
  }
  if (!llvm::Regex("^[A-Za-z][A-Za-z0-9_]{0,63}$").match(given) || isTaken(given))
    throw UsageError("--name must be a C identifier that starts with a letter and that no standard "
                     "header, library or build target has, such as " +
                     libraryName("", given));
  return given;
}

std::string variantName(const std::string &name, const Target &target) {
  return name + "_for_" + toIdentifier(target.name, "");
}

} // namespace qc
