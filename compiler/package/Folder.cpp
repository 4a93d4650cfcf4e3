#include "compiler/package/Folder.h"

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
      "c|dl|g|gcc|m|nosys|pthread|rt|z|all|clean|help|install|package|test|.*_(cpu|helpers|self_"
      "test|"
      "thread_pool|"
      "weights))$");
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
  // Left from an earlier run, these would no longer match the sources.
  Words stale;
  if (std::filesystem::exists(folder / (library.name() + ".json")))
    stale = {library.archiveName(),
             library.sharedName(),
             library.name() + "_cpu.c",
             library.name() + "_weights.c",
             library.name() + "_weights.bin",
             library.name() + "_helpers.h",
             library.name() + "_self_test.c",
             library.name() + "_map_weights.c",
             library.name() + "_thread_pool.c"};
  publish(folder, files);
  for (const std::string &name : stale)
    for (const std::string &path : {name, "src/" + name})
      if (!files.contains(path) && (path == name || library.settings.isForFirmware()))
        std::filesystem::remove(folder / path);
}

} // namespace qc
