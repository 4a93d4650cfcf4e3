#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MemoryBuffer.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace qc {

using Path = std::filesystem::path;
/// File contents by relative path.
using FileSet = std::map<std::string, std::string>;

std::unique_ptr<llvm::MemoryBuffer> readFile(const Path &path);
void writeFile(const Path &path, llvm::StringRef contents);

/// Puts `files` into `folder`, replacing none of its files until all of them are written.
void publish(const Path &folder, const FileSet &files);

/// A fresh folder that goes away with this object.
class TemporaryFolder {
public:
  explicit TemporaryFolder(const Path &parent = std::filesystem::temp_directory_path());
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  const Path &path() const { return folder; }
  Path operator/(const Path &name) const { return folder / name; }

private:
  Path folder;
};

} // namespace qc
