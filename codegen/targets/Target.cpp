#include "codegen/targets/Target.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

namespace qc {

llvm::ArrayRef<Target> allTargets() {
  static const Target targets[] = {portableTarget(), avx2Target(), avx512VnniTarget()};
  return targets;
}

const Target *findTarget(llvm::StringRef name) {
  for (const Target &target : llvm::reverse(allTargets()))
    if (target.name == name || (name == "host" && hostCanRun(target)))
      return &target;
  return nullptr;
}

bool hostCanRun(const Target &target) {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return llvm::all_of(target.cpuFeatures,
                      [](const std::string &feature) { return features.lookup(feature); });
}

} // namespace qc
