#include "compiler/recipes/Quantize.h"

#include "codegen/kernels/Estimate.h"
#include "compiler/Pipeline.h"
#include "compiler/recipes/Trial.h"
#include "support/Error.h"
#include "support/Table.h"

using namespace mlir;

namespace qc::recipes {
namespace {

/// Gives one tensor, or one layer's weights, twice the bits, or after 16 leaves them in float.
struct Step {
  /// What it should take away.
  double noise;
  Value point = {};
  Operation *layer = nullptr;
};

/// From the most to the least useful. Each bit divides the noise by four.
std::vector<Step> stepsToFloat(const Plan &plan, const Quantized &quantized) {
  std::vector<Step> steps;
  auto add = [&](Step step, int64_t bits) {
    for (int64_t next = 0; bits <= 16; bits = next) {
      next = bits < 8 ? 8 : 2 * bits;
      steps.push_back(step);
      step.noise *= std::exp2(2 * (bits - next));
    }
  };
  for (const auto &[tensor, point] : plan.points)
    add({quantized.quantizers.at(tensor).noise, tensor}, point.bits);
  for (const auto &[op, layer] : plan.layers)
    add({quantized.weightNoise.at(op), {}, op}, layer.scheme.weightBits);
  std::multimap<double, Step, std::greater<>> ranked;
  for (Step step : steps)
    ranked.emplace(step.noise, step);
  llvm::copy(llvm::make_second_range(ranked), steps.begin());
  return steps;
}

Plan widened(Plan plan, ArrayRef<Step> steps) {
  using enum Scheme::Activations;
  for (Step step : steps) {
    if (step.point) {
      plan.points[step.point].bits *= 2;
      continue;
    }
    Scheme &scheme = plan.layers[step.layer].scheme;
    scheme = {scheme.activations, scheme.weightBits < 8 ? 8 : 2 * scheme.weightBits};
    // Without static integers beside them, 16-bit weights would be floats anyway.
    scheme.weightBits *= scheme.weightBits == 16 && !scheme.staticBits() ? 2 : 1;
  }
  plan.layers.remove_if([](const auto &entry) { return entry.second.scheme.weightBits > 16; });
  for (Plan::Point &point : llvm::make_second_range(plan.points)) {
    point.hasOtherReaders |= llvm::any_of(
        point.readers, [&](graph::ConvOp conv) { return !plan.layers.contains(conv); });
    llvm::erase_if(point.readers, [&](graph::ConvOp conv) { return !plan.layers.contains(conv); });
    for (graph::ConvOp conv : point.readers)
      plan.layers[conv].scheme.activations = point.bits == 8    ? Int8
                                             : point.bits == 16 ? Int16
                                                                : Float;
  }
  plan.points.remove_if([](const auto &entry) { return entry.second.bits > 16; });
  return plan;
}

struct Expense {
  double cycles = 0;
  int64_t weightBytes = 0;
  int64_t arenaBytes = 0;
};

Expense expenseOf(const Model &quantized, const Target &target) {
  Settings settings{.target = target, .name = "model"};
  Model copy{quantized.module.get().clone(),
             "",
             "",
             quantized.inputs,
             quantized.outputs,
             quantized.sizeRange};
  runPhases(*copy.module, Phase::Import, Phase::Fuse, settings);
  Library library = buildLibrary(copy, settings, nullptr);
  Expense expense{0, library.weightBytes, library.arenaBytes};
  for (auto layer : library.function().getOps<graph::LayerOp>())
    expense.cycles += codegen::estimateKernel(target, layer, layer.getStreamed()).cycles;
  return expense;
}

class Job {
public:
  Job(const Model &model, Plan plan) : model(model), plan(std::move(plan)) {}

  void runWithoutData() {
    best.quantized = insertQuantizers(model, plan, calibration);
    for (const auto &[op, layer] : plan.layers)
      best.accuracy.layers.push_back({graph::nodeName(op), layer.scheme.describe(),
                                      -10 * std::log10(best.quantized.weightNoise.at(op) + 1e-15)});
  }

  void run(Dataset data) {
    calibration = trial.emplace(model, plan, std::move(data)).calibrate(plan);
    std::vector<Step> toFloat;
    for (const auto &[tensor, point] : plan.points)
      if (calibration.tensors.at(tensor).isMasked())
        toFloat.insert(toFloat.end(), 16 / point.bits, {0, tensor});
    if (!toFloat.empty())
      plan = widened(plan, toFloat);
    best = attempt(plan);
  }

  /// Finds the fewest steps by bisection. Each try compiles the model, and measures it.
  void widenTo(double leastSnr, const Target &target) {
    double before = best.accuracy.worstOutput();
    if (before >= leastSnr)
      return;
    Expense narrow = expenseOf(best.quantized.model, target);
    std::vector<Step> steps = stepsToFloat(plan, best.quantized);
    size_t tooFew = 0, enough = steps.size() + 1;
    double most = before;
    while (enough - tooFew > 1) {
      size_t count =
          enough > steps.size() ? std::min(3 * tooFew + 2, steps.size()) : (tooFew + enough) / 2;
      Outcome outcome = attempt(widened(plan, ArrayRef(steps).take_front(count)));
      most = std::max(most, outcome.accuracy.worstOutput());
      (outcome.accuracy.worstOutput() >= leastSnr ? enough : tooFew) = count;
      if (enough == count)
        best = std::move(outcome);
    }
    if (enough > steps.size())
      fail("--min-snr {:g} is out of reach; the most is {:.1f} dB", leastSnr, most);
    Expense wide = expenseOf(best.quantized.model, target);
    best.accuracy.widening = fmt::format(
        "--min-snr took {} widening step(s) from {:.1f} dB. On {} that costs an estimated {:.2f}x "
        "the time, {} bytes of weights for {}, and {} of arena for {}.\n",
        enough, before, target.name, wide.cycles / narrow.cycles, withCommas(wide.weightBytes),
        withCommas(narrow.weightBytes), withCommas(wide.arenaBytes), withCommas(narrow.arenaBytes));
  }

  struct Outcome {
    Quantized quantized;
    Accuracy accuracy;
  } best;

private:
  Outcome attempt(const Plan &candidate) {
    Quantized quantized = insertQuantizers(model, candidate, calibration);
    Accuracy accuracy = trial.value().compare(candidate, quantized);
    return {std::move(quantized), std::move(accuracy)};
  }

  const Model &model;
  Plan plan;
  std::optional<Trial> trial;
  Calibration calibration;
};

} // namespace

Accuracy quantize(Model &model, const Request &request, const InputOptions &data,
                  const Target &target) {
  Recipe recipe = findRecipe(request.recipe);
  prepareForRecipe(*model.module);
  Plan plan = makePlan(model.function(), recipe, request.quantizesOutputs);
  if (request.calibration.empty() && (!plan.points.empty() || request.leastSnr))
    throw UsageError(
        fmt::format("{} needs samples of the model's input; give them with --calibrate",
                    plan.points.empty() ? "--min-snr" : recipe.name));
  Job job(model, std::move(plan));
  if (request.calibration.empty())
    job.runWithoutData();
  else
    job.run(Dataset(model, request.calibration, data));
  if (request.leastSnr)
    job.widenTo(*request.leastSnr, target);
  job.best.accuracy.recipe = recipe.name;
  model = std::move(job.best.quantized.model);
  return job.best.accuracy;
}

} // namespace qc::recipes
