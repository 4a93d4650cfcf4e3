#include "compiler/run/Verify.h"

#include "compiler/Pipeline.h"
#include "compiler/interpreter/Runner.h"
#include "dialects/graph/Summary.h"
#include "support/Error.h"
#include "support/Progress.h"

#include <mlir/IR/IRMapping.h>

using namespace mlir;

namespace qc {
namespace {

/// What inexact arithmetic may cost: one step, or a share of the largest float involved.
double toleranceFor(const Tensor &expected, double largestInput = 0) {
  if (!facts(expected.type()).isFloat())
    return 1;
  return 1e-4 * std::max(largestFinite(expected), largestInput) + 1e-6;
}

/// Returns how many elements differ at all.
int64_t compare(const Tensor &found, const Tensor &expected, double tolerance,
                function_ref<std::string()> subject) {
  int64_t differing = 0, wrong = 0, first = 0;
  for (int64_t i = expected.size(); i-- > 0;) {
    double lhs = found[i], rhs = expected[i];
    if (lhs == rhs || (std::isnan(lhs) && std::isnan(rhs)))
      continue;
    ++differing;
    if (!(std::abs(lhs - rhs) <= tolerance)) {
      ++wrong;
      first = i;
    }
  }
  if (wrong > 0)
    fail("{}: {} of {} values differ by more than {:g}; element {} is {:.9g}, and should be {:.9g}",
         subject(), wrong, expected.size(), tolerance, first, found[first], expected[first]);
  return differing;
}

std::string countOf(size_t count, StringRef noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace

std::string foldAndVerify(Model &model, ArrayRef<Sample> samples) {
  Settings anyTarget;
  OwningOpRef<ModuleOp> imported = model.module->clone();
  runPhases(*model.module, Phase::Import, Phase::Simplify, anyTarget);
  // An op that replaces a quantize takes its location, which here points back to the original.
  IRMapping copies;
  OwningOpRef<ModuleOp> simplified = cast<ModuleOp>(model.module->getOperation()->clone(copies));
  for (auto quantize : model.function().getOps<graph::QuantizeOp>())
    quantize->setLoc(OpaqueLoc::get(copies.lookup(quantize.getOperation()), quantize.getLoc()));
  runPhases(*model.module, Phase::Simplify, Phase::Fold, anyTarget);

  OwningOpRef<ModuleOp> fused = model.module->clone();
  runPhases(*fused, Phase::Fold, Phase::Fuse, anyTarget);

  Progress progress("checking the folded graph");
  int64_t values = 0, moved = 0;
  size_t tensors = 0;
  auto runnerOf = [&](ModuleOp module) { return Runner(model, graph::modelFunction(module)); };
  Runner asImported = runnerOf(*imported), asSimplified = runnerOf(*simplified),
         inStep = asSimplified, asFolded = runnerOf(*model.module), asFused = runnerOf(*fused);
  graph::SizedStrides sized(graph::modelFunction(*simplified));
  for (auto [index, sample] : llvm::enumerate(samples)) {
    progress.update(index, samples.size());
    auto compareOutputs = [&](const Sample &found, const Sample &expected, StringRef step,
                              bool exactly) {
      for (auto [port, lhs, rhs] : llvm::zip_equal(model.outputs, found, expected))
        compare(lhs, rhs, exactly ? 0 : toleranceFor(rhs), [&] {
          return fmt::format("{} changes output \"{}\" of sample {}", step, port.name, index);
        });
    };
    compareOutputs(asSimplified.run(sample), asImported.run(sample), "simplifying", true);

    DenseMap<Operation *, Tensor> folded;
    Sample outputs = asFolded.run(sample, [&](Operation *op, Tensor &result) {
      if (auto *original = OpaqueLoc::getUnderlyingLocationOrNull<Operation *>(op->getLoc());
          original && original->getResult(0).getType() == op->getResult(0).getType())
        folded[original] = result;
    });
    tensors = folded.size();
    Sample expected = inStep.run(sample, [&](Operation *op, Tensor &result) {
      if (!folded.contains(op))
        return;
      values += result.size();
      auto live = [&](const Tensor &all) {
        return sized.withOnlyLive(op->getResult(0), all, model.sizeOfRun(sample));
      };
      moved += compare(live(folded.at(op)), live(result), 1, [&] {
        return fmt::format("folding changes \"{}\" on sample {}", graph::nodeName(op), index);
      });
      result = folded.at(op);
    });
    compareOutputs(outputs, expected, "folding", false);
    compareOutputs(asFused.run(sample), outputs, "fusing", true);
  }

  model.function().walk([](Operation *op) {
    if (auto tagged = dyn_cast<OpaqueLoc>(op->getLoc()))
      op->setLoc(tagged.getFallbackLocation());
  });
  if (tensors == 0)
    return fmt::format("folding: the outputs agree with the imported graph's on {}\n",
                       countOf(samples.size(), "sample"));
  return fmt::format(
      "folding: {} within one step of the imported graph's on {}; {} of {} values moved\n",
      countOf(tensors, "tensor"), countOf(samples.size(), "sample"), moved, values);
}

std::string verifyLibrary(const Library &library, const Toolchain &toolchain,
                          ArrayRef<Sample> samples) {
  std::vector<Sample> results = Harness(library, toolchain, /*watchLayers=*/true).run(samples);
  // Watching a GPU waits after each dispatch, which would hide a missing barrier.
  if (library.target().isGpu())
    for (auto [watched, whole] :
         llvm::zip_equal(results, Harness(library, toolchain, /*watchLayers=*/false).run(samples)))
      for (auto [found, expected] :
           llvm::zip_equal(whole, ArrayRef(watched).take_back(whole.size())))
        compare(found, expected, 0, [] { return "an output, with no layer watched"; });
  func::FuncOp function = library.function();
  Runner runner(library.model, function);
  graph::SizedStrides sized(function);
  Progress progress("checking the layers");
  for (auto [index, sample, found] : llvm::enumerate(samples, results)) {
    progress.update(index, samples.size());
    DenseMap<Value, double> magnitudes;
    auto record = [&](Value value, const Tensor &tensor) {
      magnitudes[value] = isFloat(value) ? largestFinite(tensor) : 0;
    };
    for (auto [argument, tensor] : llvm::zip_equal(graph::inputsOf(function), sample))
      record(argument, tensor);
    size_t next = 0;
    Sample outputs = runner.run(sample, [&](Operation *op, Tensor &result) {
      if (auto layer = dyn_cast<graph::LayerOp>(op)) {
        double largestInput = magnitudes.lookup(layer.getBody()->front().getOperand(0));
        for (Tensor *tensor : {&found[next], &result})
          *tensor = sized.withOnlyLive(layer, *tensor, library.model.sizeOfRun(sample));
        compare(found[next], result,
                graph::isInexact(layer) ? toleranceFor(result, largestInput) : 0, [&] {
                  return fmt::format("layer {} \"{}\" ({}) on sample {}", next, graph::nodeName(op),
                                     graph::layerSummary(layer), index);
                });
        result = found[next++];
      }
      record(op->getResult(0), result);
    });
    for (auto [port, expected] : llvm::zip_equal(library.model.outputs, outputs))
      compare(found[next++], expected, 0,
              [&] { return fmt::format("output \"{}\" on sample {}", port.name, index); });
  }

  size_t inexact = llvm::count_if(function.getOps<graph::LayerOp>(), graph::isInexact);
  return fmt::format("{}: {} equal to the interpreter{} on {}\n", library.target().name,
                     countOf(library.layers.size() - inexact, "layer"),
                     inexact ? fmt::format(", and {} in float within tolerance,", inexact) : "",
                     countOf(samples.size(), "sample"));
}

} // namespace qc
