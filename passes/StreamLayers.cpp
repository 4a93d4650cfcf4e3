#include "codegen/kernels/Estimate.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/Stream.h"

using namespace mlir;
using namespace qc::graph;

namespace qc {

#define GEN_PASS_DEF_STREAMLAYERS
#include "passes/Passes.h.inc"

namespace {

/// A way to run the layers `begin..end`: one layer whole, or several as a stream.
struct Segment {
  int64_t begin;
  int64_t end;
  bool isStream;
  /// Estimates: of the arena while it runs, and of its time.
  int64_t peak;
  double cycles;
};

struct Plan {
  std::vector<Segment> segments;
  double cycles = infinity;
};

class Scheduler {
public:
  Scheduler(func::FuncOp function, const Target &target, bool inputsInArena)
      : uses(function, inputsInArena) {
    constexpr int64_t longestStream = 40;
    bool mayStream = target.threads == 1 && !target.isGpu() && !sizeArgument(function);
    for (LayerOp layer : uses.layers) {
      rows.push_back((mayStream ? rowsOf(layer) : std::nullopt).value_or(LayerRows{0}));
      codegen::Estimate estimate =
          rows.back().items ? codegen::estimateKernel(target, layer, true) : codegen::Estimate();
      streamedCycles.push_back(estimate.cycles);
      streamedScratch.push_back(estimate.scratchBytes);
    }
    int64_t count = std::ssize(uses.layers), live = 0;
    for (const LayerUses::Buffer &input : ArrayRef(uses.buffers).drop_front(count))
      live += input.readers.empty() ? 0 : input.bytes;
    for (int64_t begin = 0; begin < count; ++begin) {
      codegen::Estimate whole = codegen::estimateKernel(target, uses.layers[begin], false);
      choices.push_back({begin, begin + 1, false,
                         live + uses.buffers[begin].bytes + whole.scratchBytes, whole.cycles});
      for (int64_t last = begin; last < std::min(count, begin + longestStream) && rows[last].items;
           ++last)
        choices.push_back(asStream(begin, last + 1, live));
      live += uses.buffers[begin].bytes;
      for (int64_t buffer : uses.reads[begin])
        live -= uses.buffers[buffer].readers.back() == begin ? uses.buffers[buffer].bytes : 0;
    }
  }

  /// The plan of least time whose segments all fit `budget`; an empty one if there is none.
  Plan fastest(int64_t budget) const {
    std::vector<std::pair<double, const Segment *>> best(uses.layers.size() + 1,
                                                         {infinity, nullptr});
    best.front().first = 0;
    for (const Segment &choice : choices)
      if (double cycles = best[choice.begin].first + choice.cycles;
          choice.peak <= budget && cycles < best[choice.end].first)
        best[choice.end] = {cycles, &choice};
    Plan plan{{}, best.back().first};
    for (const Segment *last = best.back().second; last; last = best[last->begin].second)
      plan.segments.push_back(*last);
    return plan;
  }

  /// The plan of least memory among those that take at most `cycles`.
  Plan smallest(double cycles) const {
    auto budgets = llvm::map_to_vector(choices, [](const Segment &choice) { return choice.peak; });
    llvm::sort(budgets);
    return fastest(*llvm::partition_point(
        budgets, [&](int64_t budget) { return fastest(budget).cycles > cycles; }));
  }

  void apply(const Plan &plan, func::FuncOp function) const {
    for (const Segment &segment : plan.segments) {
      if (!segment.isStream)
        continue;
      Stream stream = streamOf(segment.begin, segment.end);
      LayerOp(uses.layers[segment.begin]).setSteps(stream.steps());
      for (int64_t i = segment.begin; i < segment.end; ++i) {
        LayerOp layer = uses.layers[i];
        layer.setStreamed(true);
        layer.setKeptRows(stream.keptRows(i - segment.begin));
      }
    }
    const Segment &worst = *llvm::max_element(
        plan.segments, [](const Segment &lhs, const Segment &rhs) { return lhs.peak < rhs.peak; });
    function->setAttr(peakAttribute,
                      Builder(function).getDenseI64ArrayAttr({worst.peak, worst.begin, worst.end}));
  }

private:
  Stream streamOf(int64_t begin, int64_t end) const {
    return {uses, begin, ArrayRef(rows).slice(begin, end - begin),
            ArrayRef(streamedScratch).slice(begin, end - begin)};
  }

  /// `live` bytes exist when the stream starts.
  Segment asStream(int64_t begin, int64_t end, int64_t live) const {
    return {begin, end, true, live + streamOf(begin, end).growth(),
            llvm::sum_of(ArrayRef(streamedCycles).slice(begin, end - begin), 0.0)};
  }

  LayerUses uses;
  /// With no items for a layer that cannot run by rows.
  std::vector<LayerRows> rows;
  std::vector<double> streamedCycles;
  Shape streamedScratch;
  /// By their first layer.
  std::vector<Segment> choices;
};

struct StreamLayers : impl::StreamLayersBase<StreamLayers> {
  using Base::Base;

  void runOnOperation() override {
    std::optional<Target> target = findTarget(targetName, goal);
    if (!target || getOperation().getOps<LayerOp>().empty()) {
      getOperation().emitError("stream-layers needs a known target and fused layers");
      return signalPassFailure();
    }
    target->threads = threads;
    Scheduler scheduler(getOperation(), *target, inputsInArena);
    Plan plan = scheduler.fastest(arenaLimit < 0 ? INT64_MAX : arenaLimit.getValue());
    if (plan.segments.empty())
      plan = scheduler.smallest(std::numeric_limits<double>::max());
    else if (arenaLimit < 0)
      plan = scheduler.smallest(plan.cycles * (1 + target->timeForRam));
    scheduler.apply(plan, getOperation());
  }
};

} // namespace
} // namespace qc
