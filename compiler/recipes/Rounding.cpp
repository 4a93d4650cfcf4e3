#include "compiler/recipes/Rounding.h"

#include <Eigen/Cholesky>

namespace qc::recipes {
namespace {

using Eigen::Index;
using Vector = Eigen::ArrayXf;
/// A row for each filter.
using Filters = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr float tiny = 1e-20F;

/// The filters of one group, and their input, as the layer will have them.
struct Block {
  Block(const Tensor &all, const Usage &usage, Index group) {
    Index filters = all.shape().front() / usage.groups, length = all.size() / all.shape().front(),
          depth = all.shape().back();
    auto perTerm = [&](auto ofChannel) -> Vector {
      return Vector::NullaryExpr(length, [&](Index k) {
        return static_cast<float>(ofChannel(group * depth + k % depth));
      });
    };
    factors = perTerm([&](Index c) { return usage.factors.empty() ? 1 : usage.factors[c]; });
    weights = Eigen::Map<const Filters>(&floatsOf(all)[group * filters * length], filters, length)
                  .rowwise() *
              factors.transpose();
    means = perTerm([&](Index c) {
              return usage.statistics ? usage.statistics->channels[c].mean() : 0;
            }) /
            factors;
    variances = perTerm([&](Index c) {
                  return usage.statistics ? usage.statistics->channels[c].variance() : 1;
                }) /
                factors.square();
  }

  /// Of each filter's results, if its terms were independent.
  Vector power(const Filters &of) const {
    return (of.square().matrix() * variances.matrix()).array();
  }

  Filters weights;
  Vector factors;
  Vector means;
  Vector variances;
};

/// The codes that weights may take.
struct Grid {
  explicit Grid(int64_t bits) {
    // Two bytes hold this much with no offset.
    constexpr float mostInTwoBytes = 257 * INT8_MAX;
    highest = bits == 16 ? mostInTwoBytes : std::exp2(static_cast<float>(bits - 1)) - 1;
    lowest = bits < 8 ? -highest - 1 : -highest;
  }

  auto nearest(const auto &steps) const { return steps.max(lowest).min(highest).rint(); }

  /// Clipping a few weights may buy finer steps for the rest. A negative scale gives the largest
  /// weight the lowest code, which has no positive twin.
  float bestScale(const Vector &weights, const Vector &importance, bool mayBeNegative) const {
    float least = weights.minCoeff(), greatest = weights.maxCoeff(),
          largest = std::max(-least, greatest);
    if (largest < tiny)
      return 1;
    float full = mayBeNegative && greatest > -least ? largest / lowest : largest / -lowest,
          best = full, leastError = INFINITY;
    constexpr int tries = 16;
    float first = highest > 100 ? 0.92F : 0.85F, last = highest > 100 ? 1.02F
                                                        : highest > 3 && weights.size() <= 64
                                                            ? 1.2F
                                                            : 1.8F;
    for (int i = 0; i < tries && highest <= INT8_MAX; ++i) {
      float scale = full / std::lerp(first, last, static_cast<float>(i) / (tries - 1));
      Vector codes = nearest(weights / scale);
      if (float norm = (importance * codes.square()).sum(); norm > tiny)
        scale = (importance * codes * weights).sum() / norm;
      if (float error = (importance * (weights - codes * scale).square()).sum();
          error < leastError) {
        leastError = error;
        best = scale;
      }
    }
    return best;
  }

  float lowest;
  float highest;
};

/// Lloyd's algorithm, on codes of 8 bits.
Vector withCodebook(const Vector &steps, const Vector &importance, int64_t bits) {
  Vector entries = Vector::LinSpaced(Index{1} << bits, steps.minCoeff(), steps.maxCoeff()),
         codes = steps;
  constexpr int rounds = 12;
  for (int round = 0; round < rounds; ++round) {
    Vector sums = Vector::Zero(entries.size()), masses = sums;
    for (Index k = 0; k < steps.size(); ++k) {
      Index nearest = 0;
      (entries - steps[k]).abs().minCoeff(&nearest);
      codes[k] = std::rint(entries[nearest]);
      sums[nearest] += importance[k] * steps[k];
      masses[nearest] += importance[k];
    }
    entries = (masses > 0).select(sums / masses, entries);
  }
  return codes;
}

/// Rounds the terms from the most important on, and lets the later ones make up for each error as
/// far as their inputs are alike. This is GPTQ, with the factor of the Hessian and not its
/// inverse's.
void roundWithFeedback(Filters &codes, const Filters &weights, const Filters &steps,
                       const Grid &grid, Eigen::MatrixXf hessian, float damping) {
  Index length = weights.cols();
  hessian.diagonal().array() += damping * hessian.diagonal().mean() + tiny;
  std::vector<Index> order(length);
  std::iota(order.begin(), order.end(), 0);
  llvm::sort(order, [&](Index lhs, Index rhs) {
    return std::pair(hessian(lhs, lhs), lhs) < std::pair(hessian(rhs, rhs), rhs);
  });
  Eigen::MatrixXf shares = hessian(order, order);
  if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXf>>(shares).info() != Eigen::Success)
    return;
  Eigen::MatrixXf errors = weights(Eigen::all, order), targets;
  constexpr Index block = 64;
  for (Index end = length; end > 0; end -= block) {
    Index begin = std::max<Index>(end - block, 0);
    targets.noalias() =
        errors.rightCols(length - end) * shares.block(end, begin, length - end, end - begin);
    for (Index k = end; k-- > begin;) {
      targets.col(k - begin).noalias() +=
          errors.middleCols(k + 1, end - k - 1) * shares.col(k).segment(k + 1, end - k - 1);
      Vector step = steps.col(order[k]),
             own = grid.nearest((errors.col(k) + targets.col(k - begin) / shares(k, k)).array() /
                                step);
      codes.col(order[k]) = own;
      errors.col(k).array() -= own * step;
    }
  }
}

/// Of the input as the layer reads it, less `block.means`.
Eigen::MatrixXf hessianOf(const Moments &moments, Index group, const Block &block) {
  Index length = moments.length;
  Eigen::MatrixXf products =
      Eigen::Map<const Eigen::MatrixXf>(&moments.products[group * length * length], length, length)
          .selfadjointView<Eigen::Lower>();
  Eigen::VectorXf inverse = block.factors.inverse(), means = block.means;
  return inverse.asDiagonal() * products * inverse.asDiagonal() /
             static_cast<float>(moments.count) -
         means * means.transpose();
}

/// Each filter's noise counts against its own power, as a batch norm would have it, unless it
/// hardly ever responds.
Vector importanceOf(const Vector &power) {
  float typical = std::exp((power + 1e-6F * power.mean() + tiny).log().mean());
  return (power + 0.1F * typical).inverse() / static_cast<float>(power.size());
}

} // namespace

void Moments::flush() {
  auto all = static_cast<Index>(sums.size());
  Eigen::Map<Eigen::MatrixXf> windows(pending.data(), all, std::ssize(pending) / all);
  products.resize(all * length);
  Eigen::Map<Eigen::VectorXf>(sums.data(), all) += windows.rowwise().sum();
  for (Index first = 0; first < all && !pending.empty(); first += length)
    Eigen::Map<Eigen::MatrixXf>(&products[first * length], length, length)
        .selfadjointView<Eigen::Lower>()
        .rankUpdate(windows.middleRows(first, length));
  pending.clear();
}

RoundedWeights roundWeights(const Tensor &weights, const Scheme &scheme, const Usage &usage) {
  Index filters = weights.shape().front(), length = weights.size() / filters,
        perGroup = filters / usage.groups;
  Index span = scheme.granularity == Scheme::Granularity::Group ? scheme.groupSize : length;
  Grid grid(scheme.hasCodebook ? 8 : scheme.weightBits);
  bool correctsBias = scheme.staticBits() > 0 && usage.statistics;
  std::vector<Block> blocks;
  float largest = tiny;
  for (Index group = 0; group < usage.groups; ++group)
    largest =
        std::max(largest, blocks.emplace_back(weights, usage, group).weights.abs().maxCoeff());

  Filters codes(filters, length), scales(filters, length / span);
  Vector bias(filters), noise(filters), power(filters);
  for (auto [group, block] : llvm::enumerate(blocks)) {
    Index first = static_cast<Index>(group) * perGroup;
    if (usage.moments)
      block.means = Eigen::Map<const Vector>(&usage.moments->sums[group * length], length) /
                    static_cast<float>(usage.moments->count) / block.factors;
    if (!correctsBias)
      block.variances += std::exchange(block.means, Vector::Zero(length)).square();
    Vector importance = block.variances + 0.01F * block.variances.mean() + tiny;
    Filters steps(perGroup, length), own(perGroup, length);
    for (Index row = 0; row < perGroup; ++row)
      for (Index start = 0; start < length; start += span) {
        Vector part = block.weights.row(row).segment(start, span),
               shares = importance.segment(start, span);
        float scale = scheme.granularity == Scheme::Granularity::Tensor
                          ? largest / std::max(grid.highest, 1.0F)
                          : grid.bestScale(part, shares, grid.lowest < -grid.highest);
        scales(first + row, start / span) = scale;
        steps.row(row).segment(start, span) = scale;
        part = grid.nearest(part / scale);
        own.row(row).segment(start, span) =
            scheme.hasCodebook ? withCodebook(part, shares, scheme.weightBits) : part;
      }
    if (usage.moments && !scheme.hasCodebook) {
      // Few windows for many terms tell little of how those go together.
      float damping =
          0.01F + 0.1F * static_cast<float>(static_cast<double>(length) / usage.moments->count);
      roundWithFeedback(own, block.weights, steps, grid,
                        hessianOf(*usage.moments, static_cast<Index>(group), block), damping);
    }
    Filters errors = block.weights - own * steps;
    codes.middleRows(first, perGroup) = own;
    bias.segment(first, perGroup) = errors.matrix() * block.means.matrix();
    noise.segment(first, perGroup) = block.power(errors);
    power.segment(first, perGroup) = block.power(block.weights);
  }
  auto toTensor = [](const float *data, DType type, llvm::ArrayRef<int64_t> shape) {
    return Tensor::generate(type, shape, [&](int64_t i) { return data[i]; });
  };
  return {toTensor(codes.data(), scheme.weightBits > 8 ? DType::I16 : DType::I8,
                   {filters, length / span, span}),
          toTensor(scales.data(), DType::F64, {filters, length / span, 1}),
          correctsBias ? std::optional(toTensor(bias.data(), DType::F32, {filters})) : std::nullopt,
          (noise * importanceOf(power)).sum()};
}

double predictNoise(const Tensor &weights, const Scheme &scheme, const Usage &usage) {
  Index filters = weights.shape().front(), perGroup = filters / usage.groups;
  Vector largest(filters), variance(filters), power(filters);
  for (Index group = 0; group < usage.groups; ++group) {
    Block block(weights, usage, group);
    largest.segment(group * perGroup, perGroup) = block.weights.abs().rowwise().maxCoeff();
    variance.segment(group * perGroup, perGroup) = block.variances.sum();
    power.segment(group * perGroup, perGroup) = block.power(block.weights);
  }
  if (scheme.granularity == Scheme::Granularity::Tensor)
    largest = largest.maxCoeff();
  return ((largest / Grid(scheme.weightBits).lowest).square() * variance * importanceOf(power))
             .sum() /
         12;
}

void addSensitivity(llvm::MutableArrayRef<double> channels, const Tensor &weights,
                    const Usage &usage) {
  Index filters = weights.shape().front(), perGroup = filters / usage.groups,
        depth = weights.shape().back();
  std::vector<Block> blocks;
  Vector power(filters);
  for (Index group = 0; group < usage.groups; ++group) {
    const Block &block = blocks.emplace_back(weights, usage, group);
    power.segment(group * perGroup, perGroup) = block.power(block.weights);
  }
  Vector importance = importanceOf(power);
  for (Index group = 0; group < usage.groups; ++group) {
    Eigen::RowVectorXf terms = importance.segment(group * perGroup, perGroup).matrix().transpose() *
                               blocks[group].weights.square().matrix();
    for (Index k = 0; k < terms.size(); ++k)
      channels[group * depth + k % depth] += terms[k];
  }
}

} // namespace qc::recipes
