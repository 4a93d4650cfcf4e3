#include "codegen/kernels/WinogradPlan.h"

#include "codegen/kernels/ConvSchedule.h"
#include "codegen/kernels/Nibbles.h"

using namespace qc::graph;

namespace qc::codegen {
namespace {

bool isSuited(ConvOp op) {
  Window window = op.getWindow();
  auto isPlain = [](const WindowAxis &axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  // Weights of four bits were chosen for their size.
  return isByte(op.getInput()) && op.getGroups() == 1 && window.axes.size() == 2 &&
         llvm::all_of(window.axes, isPlain) && window.channels % 2 == 0 &&
         !fitNibbles(constantOf(op.getWeights()));
}

class CostModel {
public:
  CostModel(const Target &target, ConvOp op)
      : target(target), window(op.getWindow()), pairs(window.channels / 2),
        vectors(llvm::divideCeilSigned(shapeOf(op).back(), target.lanes)) {}

  void fillIn(WinogradPlan &plan) const {
    int64_t points = plan.inputSide() * plan.inputSide(), patches = plan.bandPatches(),
            vectorBytes = 4 * target.lanes;
    int64_t sums = (plan.side + 1) * plan.inputSide() * patches * plan.vectors * vectorBytes,
            lines = plan.inputSide() * (plan.rowPatches * plan.side + 2) * pairs * 4;
    plan.scratchBytes = points * patches * pairs * 4 + sums + lines;

    constexpr double perInputVector = 2, perSumVector = 1.5, perBand = 100;
    double products = 0;
    for (int64_t patch = 0; patch < patches; patch += plan.patches)
      for (int64_t vector = 0; vector < vectors; vector += plan.vectors)
        products += tileCycles(real(std::min(plan.patches, patches - patch)),
                               real(std::min(plan.vectors, vectors - vector)));
    double transforms =
        real(patches) * (perInputVector * real(llvm::divideCeilSigned(pairs, target.lanes)) +
                         perSumVector * real(vectors));
    // Only whole groups of vectors narrow together.
    double narrows =
        real(plan.side * plan.side * patches * llvm::divideCeilSigned(vectors, plan.vectors) *
             llvm::divideCeilSigned(plan.vectors, target.narrowGroup)) *
        target.narrowCycles;
    // Each band reads all the weights while it multiplies, and the first from beyond this core's
    // caches.
    constexpr double perFarByte = 1.0 / 16, perScratchByte = 1.0 / 128;
    double weightBytes = real(points * pairs * vectors * vectorBytes),
           rest = real(points) * transforms + narrows + real(plan.scratchBytes) * perScratchByte +
                  perBand,
           near = real(points) * products + rest,
           far = std::max(near, weightBytes * perFarByte + rest);
    int64_t bands = elementCount(window.batch) *
                    llvm::divideCeilSigned(window.rows().output(), plan.side * plan.bandRows),
            ownBands = llvm::divideCeilSigned(bands, target.threads);
    plan.cycles =
        real(target.threads) *
        (far + real(ownBands - 1) * (weightBytes > real(2 * target.farBytes) ? far : near));
  }

  int64_t filterVectors() const { return vectors; }

private:
  double tileCycles(double patches, double n) const {
    constexpr double overhead = 6;
    const DotTile &dot = target.dot;
    double loads = n * dot.weightCycles + patches * dot.inputCycles;
    double step = dot.overlapped(patches * n * dot.cycles, loads);
    return real(pairs) * step + patches * n / 2 + overhead;
  }

  const Target &target;
  Window window;
  int64_t pairs;
  int64_t vectors;
};

} // namespace

std::optional<WinogradPlan> planWinograd(const Target &target, ConvOp op) {
  if (!target.hasHalfWordDot || !target.spendsFlash || !isSuited(op))
    return std::nullopt;
  // The weights take up to eight times the bytes. So a small gain is not worth it, and large ones
  // would crowd the other layers' out of the cache.
  constexpr double worthIt = 0.9;
  constexpr int64_t mostWeightBytes = 4 << 20, mostBandPatches = 64;
  double directCycles =
      scheduleConv(target, ConvLayout(target, op, /*isStreamed=*/false), /*isSized=*/false).cycles;
  CostModel model(target, op);
  Window window = op.getWindow();
  std::optional<WinogradPlan> best;
  for (double largest = largestSum(op); int64_t side : {2, 4}) {
    // A sum comes out times 4, or times 9 * 64. Wrapping spoils only the powers of two.
    if (largest * (side == 2 ? 4 : 64) > INT32_MAX ||
        sizeOf(op.getWeights()) / 9 * (side + 2) * (side + 2) * 2 > mostWeightBytes)
      continue;
    WinogradPlan plan{side, 1, llvm::divideCeilSigned(window.columns().output(), side)};
    int64_t mostRows = std::clamp<int64_t>(mostBandPatches / plan.rowPatches, 1,
                                           llvm::divideCeilSigned(window.rows().output(), side));
    for (plan.bandRows = 1; plan.bandRows <= mostRows; ++plan.bandRows)
      for (plan.vectors = 1; plan.vectors <= std::min(model.filterVectors(), target.narrowGroup);
           ++plan.vectors) {
        int64_t tiles =
            llvm::divideCeilSigned(plan.bandPatches(), target.dot.registers / plan.vectors - 1);
        plan.patches = llvm::divideCeilSigned(plan.bandPatches(), tiles);
        model.fillIn(plan);
        if (plan.cycles < (best ? best->cycles : worthIt * directCycles))
          best = plan;
      }
  }
  return best;
}

} // namespace qc::codegen
