#include "passes/Passes.h"
#include "passes/Rewriting.h"

#include <mlir/IR/OperationSupport.h>

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_MERGEKERNELS
#include "passes/Passes.h.inc"

namespace {

llvm::hash_code hashOf(func::FuncOp kernel) {
  llvm::hash_code hash = hash_value(kernel.getFunctionType());
  kernel.getBody().walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, OperationEquivalence::computeHash(op, OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::ignoreHashValue,
                                                OperationEquivalence::IgnoreLocations));
  });
  return hash;
}

bool areEqual(func::FuncOp lhs, func::FuncOp rhs) {
  return lhs.getArgAttrsAttr() == rhs.getArgAttrsAttr() &&
         OperationEquivalence::isRegionEquivalentTo(&lhs.getBody(), &rhs.getBody(),
                                                    OperationEquivalence::IgnoreLocations);
}

struct MergeKernels : impl::MergeKernelsBase<MergeKernels> {
  void runOnOperation() override {
    DenseMap<llvm::hash_code, SmallVector<func::FuncOp, 1>> kept;
    DenseMap<StringAttr, StringAttr> replacements;
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>())) {
      if (kernel.isPublic())
        continue;
      auto &candidates = kept[hashOf(kernel)];
      auto *twin =
          llvm::find_if(candidates, [&](func::FuncOp other) { return areEqual(kernel, other); });
      if (twin == candidates.end()) {
        candidates.push_back(kernel);
        continue;
      }
      replacements[kernel.getNameAttr()] = twin->getNameAttr();
      kernel.erase();
    }
    getOperation().walk([&](kernel::LaunchOp launch) {
      if (StringAttr twin = replacements.lookup(launch.getKernelAttr().getAttr()))
        launch.setKernel(twin);
    });
  }
};

} // namespace
} // namespace qc
