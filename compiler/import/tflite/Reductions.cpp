#include "compiler/import/compose/Reductions.h"

#include "compiler/import/compose/Layout.h"
#include "compiler/import/tflite/Fractions.h"
#include "compiler/import/tflite/Operators.h"

using mlir::Value;
using namespace qc::graph;

namespace qc::tflite {
namespace {

using Axes = llvm::ArrayRef<int64_t>;

auto reduction(Value (*build)(const Node &, Axes)) {
  return [=](const Node &n) {
    Shape axes = rankOf(n.value()) ? n.integers(1, "axes") : Shape();
    Value reduced = axes.empty() ? n.value() : build(n, axes);
    return n.option(&ReducerOptions::keeps_axes)
               ? reduced
               : n.g.reshape(reduced, withoutAxes(shapeOf(reduced), axes));
  };
}

/// A division goes into the multiplier, truncating. A rescale's own multipliers are normalised, and
/// this one need not be.
Value sumOfCodes(const Node &n, Axes axes, bool divides) {
  Value sums = n.g.reduce(Reduction::Sum, n.value(), axes);
  int64_t terms = sizeOf(n.value()) / sizeOf(sums), divisor = divides ? terms : 1;
  Multiplier ratio(static_cast<double>(n.input().scale()) / n.output().scale());
  int bits = std::min(static_cast<int>(llvm::Log2_64(divisor)), 31 + ratio.shift);
  Value multiplier = n.g.integer((int64_t{ratio.value} << bits) / divisor),
        shift = n.g.integer(ratio.shift - bits);
  Codes codes = n.codes();
  return n.g.create<RescaleOp>(codes.type, shapeOf(sums), sums, multiplier, shift,
                               n.input().zeroPoint() * terms,
                               /*headroom=*/0, n.output().zeroPoint(), codes.min, codes.max);
}

Value meanOf(const Node &n, Axes axes) {
  return n.input().isQuantized() ? sumOfCodes(n, axes, /*divides=*/true)
                                 : n.fromReal(mean(n.real(), axes));
}

Value sumOf(const Node &n, Axes axes) {
  return n.input().isQuantized() ? sumOfCodes(n, axes, /*divides=*/false)
                                 : n.fromReal(sum(n.real(), axes));
}

auto position(Reduction kind) {
  return [=](const Node &n) {
    int64_t axis = n.integer(1, "axis");
    return n.g.reshape(positionOfExtreme(n.g, n.value(), kind, axis),
                       withoutAxes(shapeOf(n.value()), axis));
  };
}

Value runningSum(const Node &n) {
  Expr sums =
      cumulativeSum(n.centred(), n.integer(1, "axis"), n.option(&CumsumOptions::is_exclusive),
                    n.option(&CumsumOptions::is_reversed));
  return n.input().isQuantized() ? rescaledTotal(n, sums) : n.fromReal(sums);
}

Value normalizeLength(const Node &n) {
  Expr x = n.centred(), squares(n.g, n.g.reduce(Reduction::Sum, square(x), -1));
  if (!n.input().isQuantized())
    return x / sqrt(squares).clamped(1e-6, infinity);
  // The kernel for uint8 scales up before it multiplies, which rounds differently.
  int early = n.input().type() == DType::U8 ? 7 : 0;
  auto [multiplier, shift] = inverseRootOf(squares);
  Expr exponent = (7 - early) - shift, factor = powerOfTwo(exponent.clamped(0, 7) + early),
       codes = roundedShift(times(x * factor, multiplier), (-exponent).clamped(0, 31));
  return saturate(codes + n.output().zeroPoint(), n.output().type());
}

Value normalizeLocally(const Node &n) {
  const auto &options = n.options<LocalResponseOptions>();
  return n.fromReal(localResponseNorm(n.real(), options.radius(), options.radius(), options.bias(),
                                      options.alpha(), options.beta()));
}

} // namespace

void addReductionOperators(Table &table) {
  table.family = Family::Reductions;
  table.add({"MEAN"}, reduction(meanOf));
  table.add({"SUM"}, reduction(sumOf));
  table.add({"REDUCE_PROD"}, reduction([](const Node &n, Axes axes) {
              return n.fromReal(product(n.real(), axes));
            }));
  table.add({"REDUCE_MAX", "REDUCE_ANY"}, reduction([](const Node &n, Axes axes) {
              return n.g.reduce(Reduction::Max, n.value(), axes);
            }));
  table.add({"REDUCE_MIN", "REDUCE_ALL"}, reduction([](const Node &n, Axes axes) {
              return n.g.reduce(Reduction::Min, n.value(), axes);
            }));
  table.add({"ARG_MAX"}, position(Reduction::Max));
  table.add({"ARG_MIN"}, position(Reduction::Min));
  table.add({"CUMSUM"}, runningSum);
  table.add({"TOPK_V2"},
            [](const Node &n) { return topK(n.g, n.value(), n.integer(1, "count"), -1); });
  table.add({"L2_NORMALIZATION"}, normalizeLength);
  table.add({"LOCAL_RESPONSE_NORMALIZATION"}, normalizeLocally);
}

} // namespace qc::tflite
