#include "compiler/package/Folder.h"

#include "compiler/package/Dispatch.h"
#include "compiler/package/Ecosystems.h"
#include "compiler/package/Report.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Text.h"

#include <llvm/Support/Regex.h>

#include <set>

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
      ".*_(cpu|helpers|self_test|thread_pool|map_weights|weights|for_(c|x86_.*|aarch64_.*)))$");
  return taken.match(name);
}

bool isOurs(llvm::StringRef contents) { return contents.take_front(200).contains(generatedMark); }

Words frameworksIn(const Path &folder, const std::string &added) {
  std::set<std::string> names = {added};
  std::error_code missing;
  for (const Path &path : std::filesystem::directory_iterator(folder, missing))
    if (path.extension() == ".xcframework" && isIdentifier(path.stem().string()))
      names.insert(path.stem());
  return {names.begin(), names.end()};
}

/// What an earlier run for this name may have written, which would no longer match the sources.
Words earlierFiles(const Library &library, const Path &folder) {
  if (!std::filesystem::exists(folder / (library.name() + ".json")))
    return {};
  Words stems = {library.name()}, found = {library.archiveName(), library.sharedName()};
  for (const Target &target : allTargets())
    stems.push_back(variantName(library.name(), target));
  if (library.settings.isForFirmware())
    stems.push_back("src/" + library.name());
  for (const std::string &stem : stems)
    for (llvm::StringRef ending :
         {".c", ".h", ".model.cmake", "_cpu.c", "_helpers.h", "_map_weights.c", "_self_test.c",
          "_thread_pool.c", "_weights.c"}) {
      std::string name = stem + ending.str();
      if (!std::filesystem::is_regular_file(folder / name) ||
          !isOurs(readFile(folder / name)->getBuffer()))
        continue;
      found.push_back(name);
      if (ending == "_weights.c")
        found.push_back(stem + "_weights.bin");
    }
  return found;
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

void writeLibrary(Library &library, const Path &folder) {
  arrangePackage(library);
  FileSet files = std::move(library.files);
  if (library.target().name == "apple")
    files["Package.swift"] = printSwiftPackage(frameworksIn(folder, library.name()));
  files[library.name() + ".json"] = toJson(library);
  for (const auto &[name, contents] : files)
    if (isOurs(contents) && std::filesystem::is_regular_file(folder / name) &&
        !isOurs(readFile(folder / name)->getBuffer()))
      fail("{} exists, and qcompile did not write it; choose another folder with -o",
           (folder / name).string());
  Words earlier = earlierFiles(library, folder);
  publish(folder, files);
  for (const std::string &name : earlier)
    if (!files.contains(name))
      std::filesystem::remove(folder / name);
}

} // namespace qc
