#include "support/Objects.h"

#include "support/Error.h"

#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Object/MachOUniversalWriter.h>

using llvm::object::ObjectFile;

namespace qc {
namespace {

template <typename T>
T valueOrFail(llvm::Expected<T> result) {
  if (!result)
    fail("cannot use what the C compiler wrote: {}", llvm::toString(result.takeError()));
  return std::move(*result);
}

} // namespace

int64_t loadedBytes(const Path &object) {
  int64_t bytes = 0;
  auto file = valueOrFail(ObjectFile::createObjectFile(object.string()));
  for (const llvm::object::SectionRef &section : file.getBinary()->sections())
    if (section.isBerkeleyText() || section.isBerkeleyData())
      bytes += static_cast<int64_t>(section.getSize());
  return bytes;
}

std::pair<uint64_t, uint64_t> findFunction(const Path &program, llvm::StringRef name) {
  auto file = valueOrFail(ObjectFile::createObjectFile(program.string()));
  for (llvm::object::ELFSymbolRef symbol : file.getBinary()->symbols())
    if (valueOrFail(symbol.getName()) == name)
      return {valueOrFail(symbol.getAddress()), symbol.getSize()};
  return {};
}

std::string makeUniversal(const std::vector<std::string> &archives) {
  std::vector<std::unique_ptr<llvm::object::Archive>> parsed;
  llvm::SmallVector<llvm::object::Slice> slices;
  for (const std::string &archive : archives)
    slices.push_back(valueOrFail(llvm::object::Slice::create(
        *parsed.emplace_back(valueOrFail(llvm::object::Archive::create({archive, ""}))))));
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (llvm::Error error = llvm::object::writeUniversalBinaryToStream(slices, stream))
    fail("cannot join the architectures: {}", llvm::toString(std::move(error)));
  return bytes;
}

std::string makeArchive(const FileSet &objects) {
  std::vector<llvm::NewArchiveMember> members;
  for (const auto &[name, bytes] : objects)
    members.emplace_back(llvm::MemoryBufferRef(bytes, name));
  return valueOrFail(llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NormalSymtab,
                                                members.front().detectKindFromObject(),
                                                /*Deterministic=*/true, /*Thin=*/false))
      ->getBuffer()
      .str();
}

} // namespace qc
