#include "support/Zip.h"

#include "support/Error.h"

#include <minizip/unzip.h>
#include <minizip/zip.h>

#include <array>

namespace qc {

ZipReader::ZipReader(const Path &path)
    : file(readFile(path)), archive(unzOpen64(path.c_str()), unzClose) {
  if (!archive)
    fail("the zip archive is cut short or damaged; copy or download it again");
  int status = unzGoToFirstFile(archive.get());
  for (; status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
    std::array<char, 4096> name{};
    unzGetCurrentFileInfo64(archive.get(), nullptr, name.data(), name.size() - 1, nullptr, 0,
                            nullptr, 0);
    entryNames.emplace_back(name.data());
    positions[name.data()] = unzGetOffset64(archive.get());
  }
  if (status != UNZ_END_OF_LIST_OF_FILE)
    fail("the zip archive's list of entries is damaged; copy or download it again");
}

bool ZipReader::open(const std::string &name) const {
  if (!contains(name))
    fail("the archive has no entry {}", name);
  return unzSetOffset64(archive.get(), positions.at(name)) == UNZ_OK &&
         unzOpenCurrentFile(archive.get()) == UNZ_OK;
}

Tensor ZipReader::map(const std::string &name) const {
  unz_file_info64 entry{};
  if (open(name) && unzGetCurrentFileInfo64(archive.get(), &entry, nullptr, 0, nullptr, 0, nullptr,
                                            0) == UNZ_OK) {
    llvm::StringRef bytes = file->getBuffer().substr(unzGetCurrentFileZStreamPos64(archive.get()),
                                                     entry.uncompressed_size);
    if (entry.compression_method == 0 &&
        llvm::isAddrAligned(llvm::Align(sizeof(double)), bytes.data()) &&
        bytes.size() == entry.uncompressed_size &&
        crc32_z(0, bytes.bytes_begin(), bytes.size()) == entry.crc)
      return Tensor::borrow(DType::U8, {std::ssize(bytes)}, bytes.begin(), file);
  }
  std::string contents = read(name);
  return Tensor::fromBytes(DType::U8, {std::ssize(contents)}, contents);
}

std::string ZipReader::read(const std::string &name) const {
  std::string contents;
  int count = -1;
  if (open(name)) {
    std::array<char, 1 << 16> chunk;
    while ((count = unzReadCurrentFile(archive.get(), chunk.data(), chunk.size())) > 0)
      contents.append(chunk.data(), count);
  }
  if (count < 0 || unzCloseCurrentFile(archive.get()) != UNZ_OK)
    fail("the archive's entry {} is damaged; copy or download the file again", name);
  return contents;
}

void writeZip(const Path &path, const std::vector<std::pair<std::string, std::string>> &entries) {
  zipFile archive = zipOpen64(path.c_str(), APPEND_STATUS_CREATE);
  bool written = archive != nullptr;
  for (const auto &[name, contents] : entries) {
    zip_fileinfo info{};
    info.tmz_date.tm_mday = 1;
    written = written && contents.size() <= UINT32_MAX &&
              zipOpenNewFileInZip64(archive, name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr,
                                    /*method=*/0, /*level=*/0, /*zip64=*/0) == ZIP_OK &&
              zipWriteInFileInZip(archive, contents.data(), contents.size()) == ZIP_OK &&
              zipCloseFileInZip(archive) == ZIP_OK;
  }
  if (zipClose(archive, nullptr) != ZIP_OK || !written)
    fail("cannot write {}", path.string());
}

} // namespace qc
