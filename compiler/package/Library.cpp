#include "compiler/package/Library.h"

#include "codegen/c/ModelPrinter.h"
#include "compiler/Pipeline.h"
#include "compiler/package/Report.h"
#include "compiler/package/Sources.h"
#include "dialects/graph/Summary.h"
#include "dialects/kernel/Kernel.h"
#include "support/Error.h"
#include "support/Progress.h"
#include "support/Text.h"

#include <llvm/Support/Regex.h>

using namespace mlir;

namespace qc {
namespace {

LayerFacts factsOf(graph::LayerOp layer, kernel::LaunchOp launch) {
  int64_t weightBytes = 0;
  for (Value pointer : launch.getPointers())
    if (auto weights = pointer.getDefiningOp<kernel::WeightsOp>())
      weightBytes += weights.getValue().getNumElements() * facts(kernel::pointeeOf(pointer)).bytes;
  return {graph::nodeName(layer), launch.getSummary().str(), launch.getMethod().str(),
          graph::multiplyAccumulates(layer), weightBytes};
}

/// NAME.h would hide such a header from everything that has our folder on its include path.
bool isSystemHeader(StringRef name) {
  static const llvm::Regex headers(
      "^(assert|complex|ctype|endian|errno|features|fenv|float|immintrin|inttypes|"
      "limits|locale|malloc|math|memory|setjmp|signal|std(arg|atomic|bool|def|int|io|lib)|"
      "strings?|threads|time|unistd|wchar)$");
  return headers.match(name);
}

bool isOurs(const Path &path) {
  return readFile(path)->getBuffer().take_front(200).contains(generatedMark);
}

} // namespace

Library generateLibrary(const Model &model, const Target &target, const std::string &name) {
  Progress progress("building kernels");
  OwningOpRef<ModuleOp> module = model.module.get().clone();
  runPhases(*module, Phase::Fuse, Phase::PlanMemory, target);
  func::FuncOp function = graph::modelFunction(*module);

  Library library{
      .model = model, .target = target, .name = name, .files = {}, .layers = {}, .compilation = {}};
  library.arenaBytes = function->getAttrOfType<IntegerAttr>(kernel::arenaBytesAttribute).getInt();
  for (auto [layer, launch] :
       llvm::zip(model.function().getOps<graph::LayerOp>(), function.getOps<kernel::LaunchOp>()))
    library.layers.push_back(factsOf(layer, launch));
  library.files = printSources(library, c::printModel(*module, name, target.alignment));
  return library;
}

std::string libraryName(const std::string &given, const Path &modelPath) {
  if (given.empty()) {
    std::string name = toIdentifier(modelPath.stem().string(), "model");
    return isSystemHeader(name) ? name + "_model" : name;
  }
  if (!llvm::Regex("^[A-Za-z][A-Za-z0-9_]{0,63}$").match(given) || isSystemHeader(given))
    throw UsageError("--name must be a C identifier that starts with a letter and is not the name "
                     "of a standard header, such as " +
                     libraryName("", given));
  return given;
}

void writeLibrary(const Library &library, const Path &folder) {
  FileSet files = library.files;
  files[library.name + ".json"] = toJson(library);
  for (const auto &[name, contents] : files)
    if (StringRef(contents).take_front(200).contains(generatedMark) &&
        std::filesystem::is_regular_file(folder / name) && !isOurs(folder / name))
      fail("{} exists, and qcompile did not write it; choose another folder with -o",
           (folder / name).string());
  publish(folder, files);
  // Left from an earlier run, these would no longer match the sources.
  for (const std::string &name : {library.archiveName(), library.name + "_weights.bin"})
    if (!files.contains(name))
      std::filesystem::remove(folder / name);
}

} // namespace qc
