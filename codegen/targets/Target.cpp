#include "codegen/targets/Target.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

namespace qc {

llvm::ArrayRef<Target> allTargets() {
  static const Target targets[] = {portableTarget(),  avx2Target(),
                                   avxVnniTarget(),   avx512VnniTarget(),
                                   neonTarget(),      dotprodTarget(),
                                   i8mmTarget(),      appleTarget(),
                                   cortexM0Target(),  cortexDspTarget("cortex-m4", "fpv4-sp-d16"),
                                   cortexM55Target(), lx6Target(),
                                   hifi4Target(),     s3Target(),
                                   vulkanTarget()};
  return targets;
}

const Target *findTarget(llvm::StringRef name) {
  // These have the kernels of cortex-m4, and differ in the compiler's flags.
  static const Target relatives[] = {cortexDspTarget("cortex-m7", "fpv5-sp-d16"),
                                     cortexDspTarget("cortex-m33", "fpv5-sp-d16")};
  static const llvm::StringMap<llvm::StringRef> aliases = {
      {"esp32", "xtensa-lx6"}, {"esp32s3", "xtensa-s3"}, {"cortex-m0plus", "cortex-m0"}};
  name = aliases.contains(name) ? aliases.at(name) : name;
  for (const Target &target : llvm::reverse(allTargets()))
    if (target.name == name || (name == "host" && hostCanRun(target)))
      return &target;
  const Target *relative =
      llvm::find_if(relatives, [&](const Target &target) { return target.name == name; });
  return relative == std::end(relatives) ? nullptr : relative;
}

std::optional<Target> findTarget(llvm::StringRef name, llvm::StringRef goal) {
  if (!findTarget(name) || !llvm::is_contained(goalNames, goal))
    return std::nullopt;
  Target target = *findTarget(name);
  target.spendsFlash &= goal == "speed";
  if (goal == "ram") {
    target.nearBytes = target.farBytes = 0;
    target.bandColumns = 4;
    target.mostWidenedInputs = 512;
    target.timeForRam = 1000;
  } else if (goal == "size") {
    target.unrollLimit = target.loopDots = 1;
    target.tileSizePenalty = 1;
    target.optimizationFlag = "-Os";
  }
  return target;
}

Words targetNames() {
  Words names = {"host", "reference"};
  for (const Target &target : allTargets())
    names.push_back(target.name);
  names.insert(names.end(), {"cortex-m0plus", "cortex-m7", "cortex-m33", "esp32", "esp32s3"});
  return names;
}

bool hostCanRun(const Target &target) {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return !target.cross && !target.isGpu() &&
         llvm::all_of(target.cpuFeatures,
                      [](const std::string &feature) { return features.lookup(feature); });
}

DotTile plainDot(int64_t registers, double cycles) {
  return {.registers = registers, .mostSums = registers, .cycles = cycles};
}

} // namespace qc
