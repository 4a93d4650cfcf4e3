#include "compiler/recipes/Ranges.h"

#include "compiler/recipes/Rounding.h"

using namespace mlir;
using namespace qc::graph;

namespace qc::recipes {
namespace {
constexpr double tiny = 1e-30, fewValues = 256;

/// How far the codes reach above zero, and below it.
struct Reach {
  double above = 0;
  double below = 0;
};

/// Clipping at `t` costs about `2 decay^2 exp((mean - t) / decay)` for each value of a peak, and
/// rounding costs `(t / steps)^2 / 12` for each value of a sample. This is where their sum is
/// least.
double reachOf(const Peaks &peaks, double values, double steps) {
  double decay = peaks.decay(), reach = peaks.greatest, valuesInPeak = std::pow(values, 0.25);
  if (reach <= 0)
    return 0;
  for (int round = 0; round < 3; ++round)
    reach =
        std::max(std::max(peaks.mean(), 0.0) +
                     decay * std::log(12 * valuesInPeak * decay * steps * steps / (values * reach)),
                 std::max(0.8 * peaks.mean(), decay));
  return reach;
}

class Chooser {
public:
  Chooser(Value tensor, const Plan &plan, const Calibration &calibration)
      : plan(plan), calibration(calibration), point(plan.points.find(tensor)->second),
        seen(calibration.tensors.at(tensor)), type(facts(point.bits == 8 ? DType::I8 : DType::I16)),
        steps(type.highest - type.lowest), samples(seen.whole.above.count) {
    double above = std::max(seen.whole.above.greatest, tiny),
           below = std::max(seen.whole.below.greatest, tiny);
    auto side = [&](const Peaks &peaks, double own) {
      return reachOf(peaks, seen.whole.count / samples,
                     steps * std::max(own / (above + below), 0.25));
    };
    whole = {side(seen.whole.above, above), side(seen.whole.below, below)};
    if (auto clamp = tensor.getDefiningOp<ClampOp>())
      whole = {std::clamp(clamp.getMax(), 0.0, whole.above),
               std::clamp(-clamp.getMin(), 0.0, whole.below)};

    double variance = tiny;
    for (const Spread &channel : seen.channels)
      variance += channel.variance();
    sensitivity.assign(
        seen.channels.size(),
        point.hasOtherReaders || point.readers.empty() || !point.isEqualizable ? 1 / variance : 0);
    for (ConvOp conv : point.isEqualizable ? ArrayRef(point.readers) : ArrayRef<ConvOp>())
      addSensitivity(sensitivity, constantOf(conv.getWeights()), usageOf(conv, {}));
  }

  Quantizer choose() const {
    // A tensor that was always zero gets a range that is safe for most.
    bool isSilent = whole.above + whole.below < tiny;
    Quantizer best = covering(isSilent ? Reach{1, 1} : whole, {});
    if (!point.isEqualizable || isSilent || samples < 2)
      return best;
    std::vector<Reach> channels = safestReaches();
    std::vector<double> shares = sharesOfRange(channels);
    // Even ranges suit the activations, and may or may not suit the weights that make up for them.
    double least = (best.noise + weightNoise({})) / 1.2;
    for (double strength : {0.5, 0.75, 1.0}) {
      std::vector<float> factors;
      Reach all;
      for (auto [channel, share] : llvm::zip_equal(channels, shares)) {
        double factor = factors.emplace_back(static_cast<float>(std::pow(share, strength)));
        all = {std::max(all.above, channel.above / factor),
               std::max(all.below, channel.below / factor)};
      }
      Quantizer candidate = covering(all, std::move(factors));
      if (double noise = candidate.noise + weightNoise(candidate.factors); noise < least) {
        least = noise;
        best = std::move(candidate);
      }
    }
    return best;
  }

private:
  /// A channel's reach is a margin times the sum of its greatest peak and a share of the usual one.
  /// Those two are chosen by what the greatest peaks would have lost, had they not been seen.
  std::vector<Reach> safestReaches() const {
    Reach usual;
    for (auto count = static_cast<double>(seen.channels.size());
         const Spread &channel : seen.channels)
      usual = {usual.above + std::max(channel.above.greatest, 0.0) / count,
               usual.below + std::max(channel.below.greatest, 0.0) / count};
    // A peak is several values, and their loss adds up in later layers where rounding cancels.
    double values = seen.channels.front().count / samples,
           weightOfPeak = 30 * std::pow(values, 0.25) / (values * samples);
    // Spare bits buy safety that no few samples could ask for.
    double spare = point.bits > 8 ? 4 : 1, leastShare = point.bits > 8 ? 0.1 : 0, least = infinity;
    std::vector<Reach> best;
    for (double margin : {1.1, 1.3, 1.6, 2.0, 3.0})
      for (double share : {0.001, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0}) {
        auto reach = [&](double peak, double Reach::*side) {
          return std::min(whole.*side, spare * margin *
                                           (std::max(peak, 0.0) +
                                            spare * std::max(share, leastShare) * usual.*side));
        };
        auto lost = [&](const Peaks &peaks, double Reach::*side) {
          return std::pow(
              std::max(std::min(peaks.greatest, whole.*side) - reach(peaks.second, side), 0.0), 2);
        };
        std::vector<Reach> reaches;
        double noise = 0;
        for (auto [channel, gain] : llvm::zip_equal(seen.channels, sensitivity)) {
          Reach own = reaches.emplace_back(Reach{reach(channel.above.greatest, &Reach::above),
                                                 reach(channel.below.greatest, &Reach::below)});
          noise += gain * (std::pow((own.above + own.below) / steps, 2) / 12 +
                           weightOfPeak * (lost(channel.above, &Reach::above) +
                                           lost(channel.below, &Reach::below)));
        }
        if (noise < least) {
          least = noise;
          best = std::move(reaches);
        }
      }
    // After a pool, a few values are all that was seen of a channel, and its tail is unknown.
    for (auto [channel, own] : llvm::zip_equal(seen.channels, best))
      if (channel.count < fewValues)
        own = {std::clamp(reachOf(channel.above, values, steps), own.above, whole.above),
               std::clamp(reachOf(channel.below, values, steps), own.below, whole.below)};
    return best;
  }

  /// What each channel needs of the widest one's range, given that they share a zero point.
  std::vector<double> sharesOfRange(ArrayRef<Reach> channels) const {
    std::vector<double> best;
    double least = infinity;
    for (double below : {1e-9, 0.03, 0.06, 0.12, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1 - 1e-9}) {
      std::vector<double> ranges;
      double cost = 0;
      for (auto [channel, gain] : llvm::zip_equal(channels, sensitivity))
        cost += (gain + tiny) *
                std::pow(ranges.emplace_back(
                             std::max({channel.above / (1 - below), channel.below / below, tiny})),
                         2);
      if (cost < least) {
        least = cost;
        best = std::move(ranges);
      }
    }
    for (double widest = *llvm::max_element(best); double &range : best)
      range = std::max(range / widest, 0x1p-12);
    return best;
  }

  Quantizer covering(Reach reach, std::vector<float> factors) const {
    double scale = std::max((reach.above + reach.below) / steps, tiny), noise = 0;
    for (auto [i, gain] : llvm::enumerate(sensitivity))
      noise += gain * std::pow(scale * (factors.empty() ? 1 : factors[i]), 2) / 12;
    return {type.type, scale, std::llround(type.lowest + reach.below / scale), std::move(factors),
            noise};
  }

  Usage usageOf(ConvOp conv, ArrayRef<float> factors) const {
    return {&calibration.tensors.at(conv.getInput()), nullptr, factors, conv.getGroups()};
  }

  double weightNoise(ArrayRef<float> factors) const {
    double noise = 0;
    for (ConvOp conv : point.readers)
      noise += predictNoise(constantOf(conv.getWeights()), plan.layers.find(conv)->second.scheme,
                            usageOf(conv, factors));
    return noise;
  }

  const Plan &plan;
  const Calibration &calibration;
  const Plan::Point &point;
  const Statistics &seen;
  const DTypeFacts &type;
  double steps;
  double samples;
  Reach whole;
  /// From the power of an error in each channel to `Quantizer::noise`.
  std::vector<double> sensitivity;
};

} // namespace

Quantizer chooseQuantizer(Value tensor, const Plan &plan, const Calibration &calibration) {
  return Chooser(tensor, plan, calibration).choose();
}

} // namespace qc::recipes
