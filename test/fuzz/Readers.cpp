// Feeds libFuzzer's inputs to the readers of models and of data. See docs/internals.md.

#include "compiler/data/Csv.h"
#include "compiler/data/Npy.h"
#include "compiler/import/Import.h"
#include "compiler/import/pt2/Pickle.h"
#include "support/Error.h"
#include "support/Zip.h"

#include <llvm/ADT/StringExtras.h>

using namespace qc;

namespace {

/// A zip's checksums would stop every mutation, so a .pt2 comes as its entries, each after this
/// mark and a line with its name.
constexpr llvm::StringLiteral entryMark = "@entry ";

void read(llvm::StringRef bytes) {
  if (isNpy(bytes))
    return (void)parseNpy(bytes);
  if (bytes.consume_front("@csv "))
    return (void)parseCsv(bytes);
  if (bytes.consume_front("@pickle "))
    return (void)pt2::Pickle(bytes, [](llvm::StringRef) { return true; });
  static const TemporaryFolder folder;
  Path path = folder / "model";
  if (bytes.consume_front(entryMark)) {
    std::vector<std::pair<std::string, std::string>> entries;
    for (llvm::StringRef entry : llvm::split(bytes, entryMark))
      entries.emplace_back(entry.split('\n').first, entry.split('\n').second);
    writeZip(path, entries);
  } else {
    writeFile(path, bytes);
  }
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<mlir::func::FuncDialect, graph::GraphDialect>();
  importModel(context, path, {});
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  try {
    read({data, size});
  } catch (const Error &) {
    return 0;
  } catch (const FinalError &) {
    return 0;
  }
  return 0;
}
