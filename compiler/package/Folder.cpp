#include "compiler/package/Folder.h"

#include "compiler/package/Ecosystems.h"
#include "compiler/package/Report.h"
#include "compiler/package/Sources.h"
#include "support/Error.h"
#include "support/Text.h"

#include <nlohmann/json.hpp>

#include <set>

namespace qc {
namespace {

bool isOurs(llvm::StringRef contents) { return contents.take_front(200).contains(generatedMark); }

Words frameworksIn(const Path &folder, const std::string &added) {
  std::set<std::string> names = {added};
  std::error_code missing;
  for (const Path &path : std::filesystem::directory_iterator(folder, missing))
    if (path.extension() == ".xcframework" && isIdentifier(path.stem().string()))
      names.insert(path.stem());
  return {names.begin(), names.end()};
}

/// What an earlier run for this name wrote, by its report, except any that the user has taken over.
Words earlierFiles(const Path &folder, const Path &report) {
  if (!std::filesystem::is_regular_file(report))
    return {};
  auto earlier =
      nlohmann::json::parse(readFile(report)->getBuffer(), nullptr, /*allow_exceptions=*/false);
  Words names;
  for (const auto &entry : earlier.contains("files") ? earlier.at("files") : nlohmann::json()) {
    Path name = entry.is_string() ? entry.get<std::string>() : "";
    if (name.is_absolute() || llvm::is_contained(name, "..") ||
        !std::filesystem::is_regular_file(folder / name))
      continue;
    if (llvm::is_contained({".a", ".so", ".bin"}, name.extension().string()) ||
        isOurs(readFile(folder / name)->getBuffer()))
      names.push_back(name);
  }
  return names;
}

} // namespace

void writeLibrary(Library &library, const Path &folder) {
  arrangePackage(library);
  std::string report = toJson(library);
  FileSet files = std::move(library.files);
  if (library.target().isFramework)
    files["Package.swift"] = printSwiftPackage(frameworksIn(folder, library.name()));
  files[library.name() + ".json"] = report;
  for (const auto &[name, contents] : files)
    if (isOurs(contents) && std::filesystem::is_regular_file(folder / name) &&
        !isOurs(readFile(folder / name)->getBuffer()))
      fail("{} exists, and qcompile did not write it; choose another folder with -o",
           (folder / name).string());
  Words earlier = earlierFiles(folder, folder / (library.name() + ".json"));
  publish(folder, files);
  for (const std::string &name : earlier)
    if (!files.contains(name))
      std::filesystem::remove(folder / name);
}

} // namespace qc
