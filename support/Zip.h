#pragma once

#include "support/Files.h"
#include "support/Tensor.h"

#include <string>
#include <utility>
#include <vector>

namespace qc {

inline bool isZip(llvm::StringRef contents) { return contents.starts_with("PK\x03\x04"); }

class ZipReader {
public:
  explicit ZipReader(const Path &path);

  /// In the archive's own order.
  const std::vector<std::string> &names() const { return entryNames; }
  bool contains(const std::string &name) const { return positions.contains(name); }
  /// Fails if the entry is missing or its checksum is wrong.
  std::string read(const std::string &name) const;
  /// Likewise, as bytes that stay in the mapped file if it holds them uncompressed and aligned.
  Tensor map(const std::string &name) const;

private:
  bool open(const std::string &name) const;

  std::shared_ptr<llvm::MemoryBuffer> file;
  std::unique_ptr<void, int (*)(void *)> archive;
  std::vector<std::string> entryNames;
  std::map<std::string, uint64_t> positions;
};

void writeZip(const Path &path, const std::vector<std::pair<std::string, std::string>> &entries);

} // namespace qc
