#pragma once

#include "compiler/import/Import.h"
#include "compiler/import/Ports.h"
#include "compiler/import/pte/Program_generated.h"
#include "support/Flatbuffers.h"

namespace qc::pte {

/// By the codes of c10, with no shape.
Declared typeOf(int64_t code);

/// A .pte, and the .ptd files that hold its weights.
class Container {
public:
  explicit Container(const Source &source);

  const ProgramFile &program() const { return file; }
  /// Of a constant, or the first ones of a state.
  Tensor elementsOf(const TensorEntry &entry) const;
  llvm::StringRef payloadOf(const Delegate &delegate) const;
  llvm::StringRef named(llvm::StringRef key) const;

private:
  llvm::StringRef partOf(const SegmentParts &parts, size_t index) const;

  const ProgramFile &file;
  std::vector<llvm::StringRef> segments;
  std::vector<std::unique_ptr<llvm::MemoryBuffer>> dataFiles;
  llvm::StringMap<llvm::StringRef> namedData;
};

/// What an XNNPACK or a Vulkan delegate holds.
class Blob {
public:
  Blob(const Container &container, llvm::StringRef payload);

  template <typename Root>
  const Root &root() const {
    return verifiedRoot<Root>({reinterpret_cast<const char *>(graph.data()), graph.size()},
                              "a delegate's graph");
  }
  template <typename Constant>
  llvm::StringRef bytesOf(const Constant &constant) const {
    return toText(constant.key()).empty() ? data.substr(constant.offset(), constant.size())
                                          : container.named(toText(constant.key()));
  }

private:
  const Container &container;
  /// A copy, which is aligned.
  std::vector<uint8_t> graph;
  llvm::StringRef data;
};

} // namespace qc::pte
