#include "compiler/data/Inputs.h"

#include <random>

namespace qc {
namespace {

using Range = std::pair<double, double>;

/// How many values from 0 on the checks of an index accept; infinity if it is no index. One that
/// takes part in arithmetic first is a position, and only 0 is sure to fit.
double acceptedIndices(mlir::Value value, bool isComputed,
                       llvm::DenseSet<mlir::Operation *> &seen) {
  double count = infinity;
  for (mlir::Operation *user : value.getUsers()) {
    mlir::Operation *source = llvm::isa<graph::YieldOp>(user) ? user->getParentOp() : user;
    if (source->getNumResults() == 0 || isFloat(source->getResult(0)) || !seen.insert(user).second)
      continue;
    if (auto check = llvm::dyn_cast<graph::CheckOp>(user); check && check.getMin() == 0)
      count = std::min(count, isComputed ? 1 : static_cast<double>(check.getMax() + 1));
    count = std::min(count, acceptedIndices(source->getResult(0),
                                            isComputed || llvm::isa<graph::BinaryOp>(user), seen));
  }
  return count;
}

Range usefulRange(mlir::Value input) {
  const DTypeFacts &type = facts(dtypeOf(input));
  llvm::DenseSet<mlir::Operation *> seen;
  if (type.bytes >= 4 && !type.isFloat())
    if (double count = acceptedIndices(input, /*isComputed=*/false, seen); count != infinity)
      return {0, count};
  // Any other int64 is likely a mask or a length.
  if (!type.isFloat())
    return type.bytes > 4 ? Range{0, 4} : Range{type.lowest, type.highest + 1};
  for (mlir::Operation *user : input.getUsers()) {
    if (llvm::isa<graph::SizedOp>(user))
      return usefulRange(user->getResult(0));
    if (auto quantize = llvm::dyn_cast<graph::QuantizeOp>(user)) {
      // A few steps past each end, so that the clamps are tried too.
      Quantization codes{graph::constantOf(quantize.getScale())[0],
                         static_cast<int64_t>(graph::constantOf(quantize.getZeroPoint())[0])};
      return {codes.toReal(static_cast<double>(quantize.getMin() - 4)),
              codes.toReal(static_cast<double>(quantize.getMax() + 4))};
    }
  }
  return {-2, 2};
}

} // namespace

std::vector<Sample> randomSamples(const Model &model, int count) {
  std::mt19937 generator; // NOLINT(bugprone-random-generator-seed)
  graph::SizeRange sizes = model.sizeRange.value_or(graph::SizeRange{0, 0});
  std::vector<Sample> samples(count);
  for (auto [index, sample] : llvm::enumerate(samples)) {
    int64_t size = std::array{sizes.bound, sizes.least, (sizes.least + sizes.bound) / 2}[index % 3];
    for (auto [port, input] : llvm::zip_equal(model.inputs, graph::inputsOf(model.function()))) {
      auto [lowest, past] = usefulRange(input);
      sample.push_back(
          Tensor::generate(port.type, port.atSize(size).shape, [&, real = isFloat(input)](int64_t) {
            double value = lowest + (past - lowest) * std::ldexp(generator(), -32);
            return real ? value : std::floor(value);
          }));
    }
  }
  return samples;
}

} // namespace qc
