#include "compiler/package/Facts.h"

#include "dialects/graph/Summary.h"
#include "passes/Liveness.h"
#include "support/Error.h"

using namespace mlir;

namespace qc {
namespace {

LayerFacts factsOf(graph::LayerOp layer, kernel::LaunchOp launch, const graph::SizedStrides &sized,
                   const DenseMap<Value, int64_t> &numbers, DenseSet<Attribute> &counted) {
  LayerFacts about{.name = graph::nodeName(layer),
                   .summary = launch.getSummary().str(),
                   .method = launch.getMethod().str(),
                   .multiplyAccumulates = graph::multiplyAccumulates(layer),
                   .sizedAxes = sized.of(layer).size()};
  for (Value pointer : launch.getPointers())
    if (auto weights = pointer.getDefiningOp<kernel::WeightsOp>();
        weights && counted.insert(weights.getValue()).second)
      about.weightBytes +=
          weights.getValue().getNumElements() * facts(kernel::pointeeOf(pointer)).bytes;
  if (layer.getStreamed())
    about.method +=
        layer.getKeptRows() ? fmt::format(", keeps {} row(s)", layer.getKeptRows()) : ", by rows";
  for (Operation &op : layer.getBody()->without_terminator()) {
    if (std::string node = graph::nodeName(&op); !llvm::is_contained(about.nodes, node))
      about.nodes.push_back(node);
    for (Value operand : op.getOperands())
      if (auto source = numbers.find(graph::skipReshapes(operand));
          source != numbers.end() && !llvm::is_contained(about.sources, source->second))
        about.sources.push_back(source->second);
  }
  return about;
}

/// One step of a lifetime's clock. A stream's steps share as much of the drawn axis as its layers.
struct Turn {
  size_t layer;
  double begin;
  double end;
  int64_t liveBytes = 0;
};

std::vector<Turn> turnsOf(func::FuncOp planned) {
  std::vector<Turn> turns;
  size_t first = 0;
  auto add = [&](ArrayRef<int32_t> steps, size_t members) {
    double length = static_cast<double>(members) / static_cast<double>(steps.size());
    for (auto [step, member] : llvm::enumerate(steps)) {
      double begin = static_cast<double>(first) + static_cast<double>(step) * length;
      turns.push_back({first + member, begin, begin + length});
    }
    first += members;
  };
  for (Operation &op : planned.front())
    if (auto stream = dyn_cast<kernel::StreamOp>(op))
      add(stream.getSteps(), llvm::range_size(stream.getOps<kernel::LaunchOp>()));
    else if (isa<kernel::LaunchOp>(op))
      add(0, 1);
  return turns;
}

} // namespace

void gatherFacts(Library &library, func::FuncOp planned) {
  graph::SizedStrides sized(library.function());
  DenseMap<Value, int64_t> numbers;
  // Layers that read equal data share it.
  DenseSet<Attribute> countedWeights;
  for (auto [layer, launch] :
       llvm::zip(library.function().getOps<graph::LayerOp>(), kernel::launchesOf(planned))) {
    library.layers.push_back(factsOf(layer, launch, sized, numbers, countedWeights));
    numbers[layer] = std::ssize(library.layers) - 1;
  }
  std::vector<Turn> turns = turnsOf(planned);
  for (Lifetime &lifetime : findLifetimes(planned)) {
    MutableArrayRef<Turn> own = MutableArrayRef(turns).slice(lifetime.start, lifetime.live.size());
    for (auto [turn, range] : llvm::zip_equal(own, lifetime.live))
      turn.liveBytes += std::max<int64_t>(range.end - range.begin, 0);
    kernel::BufferOp buffer = lifetime.buffer;
    int64_t offset = buffer.getRows() ? buffer.getRowOffsets().value()[lifetime.row]
                                      : buffer.getOffset().value();
    library.placements.push_back({own.front().layer, own.front().begin, own.back().end,
                                  offset + (buffer.getSlow() ? library.arenaBytes : 0),
                                  lifetime.bytes});
  }
  for (const Turn &turn : turns)
    if (LayerFacts &layer = library.layers[turn.layer]; turn.liveBytes > layer.liveBytes) {
      layer.liveBytes = turn.liveBytes;
      layer.peakTime = (turn.begin + turn.end) / 2;
    }
}

} // namespace qc
