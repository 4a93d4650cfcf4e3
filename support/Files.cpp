#include "support/Files.h"

#include "support/Error.h"

#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

namespace fs = std::filesystem;

namespace qc {

std::unique_ptr<llvm::MemoryBuffer> readFile(const Path &path) {
  auto buffer = llvm::MemoryBuffer::getFile(path.string());
  if (!buffer)
    fail("cannot read {}: {}", path.string(), buffer.getError().message());
  return std::move(*buffer);
}

void writeFile(const Path &path, llvm::StringRef contents) {
  std::error_code error;
  llvm::raw_fd_ostream stream(path.string(), error);
  if (!error) {
    stream << contents;
    stream.close();
    error = stream.error();
    stream.clear_error();
  }
  if (error)
    fail("cannot write {}: {}", path.string(), error.message());
}

void publish(const Path &folder, const FileSet &files) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail("cannot create the folder {}: {}", folder.string(), error.message());
  // Staged inside the folder, so that each rename stays on one file system.
  TemporaryFolder staging(folder);
  for (const auto &[name, contents] : files) {
    if (fs::is_directory(folder / name))
      fail("cannot write {}: it is a folder", (folder / name).string());
    for (const Path &root : {staging.path(), folder})
      if (fs::create_directories((root / name).parent_path(), error); error)
        fail("cannot create the folder of {}: {}", (folder / name).string(), error.message());
    writeFile(staging / name, contents);
  }
  for (const auto &[name, contents] : files)
    fs::rename(staging / name, folder / name);
}

TemporaryFolder::TemporaryFolder(const Path &parent) {
  llvm::SmallString<128> created;
  if (auto error = llvm::sys::fs::createUniqueDirectory(fs::absolute(parent / ".qcompile").string(),
                                                        created))
    fail("cannot write in {}: {}", parent.string(), error.message());
  folder = created.str().str();
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

} // namespace qc
