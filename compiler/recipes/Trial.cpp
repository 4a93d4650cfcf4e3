#include "compiler/recipes/Trial.h"

#include "support/Error.h"
#include "support/Progress.h"

#include <llvm/ADT/SetVector.h>

using namespace mlir;
using namespace qc::graph;

namespace qc::recipes {
namespace {

SetVector<Value> calibratedTensors(const Plan &plan) {
  SetVector<Value> tensors(llvm::from_range, llvm::make_first_range(plan.points));
  for (Operation *layer : llvm::make_first_range(plan.layers))
    if (isa<ConvOp>(layer))
      tensors.insert(layer->getOperand(0));
  return tensors;
}

SmallVector<Value> watchedTensors(const Plan &plan) {
  SmallVector<Value> tensors(calibratedTensors(plan).getArrayRef());
  for (const Plan::Layer &layer : llvm::make_second_range(plan.layers))
    if (isFloat(layer.result))
      tensors.push_back(layer.result);
  return tensors;
}

/// Feedback takes time with the square of a filter's length, and gains most with few bits.
bool wantsMoments(ConvOp conv, const Scheme &scheme) {
  constexpr int64_t longest = 1 << 13;
  return !scheme.hasCodebook && scheme.weightBits < 8 &&
         sizeOf(conv.getWeights()) / shapeOf(conv).back() <= longest;
}

struct Powers {
  double signal = 0;
  double noise = 0;

  template <typename T>
  void add(ArrayRef<float> expected, const Tensor &found, const Quantizer &meaning) {
    const T *codes = reinterpret_cast<const T *>(found.bytes().data());
    std::vector<float> steps = meaning.factors;
    steps.resize(found.rank() ? found.shape().back() : 1, 1);
    auto scale = static_cast<float>(meaning.scale), zero = static_cast<float>(meaning.zeroPoint);
    for (; !expected.empty(); expected = expected.drop_front(steps.size()), codes += steps.size()) {
      const float *row = expected.data();
      float signals = 0, noises = 0;
#pragma clang loop vectorize(enable)
      for (size_t i = 0; i < steps.size(); ++i) {
        float value = (static_cast<float>(codes[i]) - zero) * scale * steps[i];
        // What a mask has filled in is neither signal nor noise.
        bool counts = !(std::max(value, row[i]) < -1e8F);
        signals += counts ? row[i] * row[i] : 0;
        noises += counts ? (value - row[i]) * (value - row[i]) : 0;
      }
      signal += signals;
      noise += noises;
    }
  }

  void add(const Tensor &expected, const Tensor &found,
           const Quantizer &meaning = {DType::F32, 1, 0}) {
    if (found.type() == DType::I8)
      add<int8_t>(floatsOf(expected), found, meaning);
    else if (found.type() == DType::I16)
      add<int16_t>(floatsOf(expected), found, meaning);
    else
      add<float>(floatsOf(expected.converted(DType::F32)), found.converted(DType::F32), meaning);
  }

  /// No float32 is closer than this.
  double decibels() const {
    return noise == 0             ? 150
           : std::isfinite(noise) ? std::clamp(10 * std::log10(signal / noise), -150.0, 150.0)
                                  : -150;
  }
};

/// One row of scores, or one for each token.
bool isClassifier(const Model &model) {
  const Port &port = model.outputs.front();
  return facts(port.type).isFloat() && !port.shape.empty() && port.shape.back() > 1 &&
         elementCount(port.atSize(1).shape) == port.shape.back();
}

} // namespace

Trial::Trial(const Model &model, const Plan &plan, Dataset data)
    : model(model), data(std::move(data)), floats(model, watchedTensors(plan)) {}

void Trial::forSamples(const char *activity, function_ref<bool(size_t)> counts, Watcher *other,
                       function_ref<void()> look) {
  Progress progress(activity);
  bool hasState = !statesOf(model.function()).empty();
  floats.reset();
  data.forEach([&](size_t number) { return hasState || counts(number); },
               [&](size_t number, const Sample &sample) {
                 progress.update(number, data.size());
                 floats.run(sample);
                 if (other)
                   other->run(sample);
                 if (counts(number))
                   look();
               });
}

Calibration Trial::calibrate(const Plan &plan) {
  Calibration calibration;
  SetVector<Value> tensors = calibratedTensors(plan);
  llvm::MapVector<WindowKey, ConvOp> convs;
  for (const auto &[op, layer] : plan.layers)
    if (auto conv = dyn_cast<ConvOp>(op); conv && wantsMoments(conv, layer.scheme))
      convs.try_emplace(windowKeyOf(conv), conv);
  forSamples(
      "calibrating", [&](size_t number) { return !isKeptOut(number); }, nullptr,
      [&] {
        ++calibrated;
        for (Value tensor : tensors) {
          Statistics &seen = calibration.tensors[tensor];
          seen.add(floats[tensor], floats.liveShare(tensor));
          bool mayBeInfinite = seen.isMasked() && !std::isnan(seen.whole.squares) &&
                               llvm::none_of(tensor.getUsers(), llvm::IsaPred<ConvOp>);
          if (!std::isfinite(seen.whole.squares) && !mayBeInfinite)
            fail("the float model gives NaN or an infinity at \"{}\"; check the data's scale, and "
                 "--mean and --std",
                 nodeName(tensor.getLoc()));
        }
        for (auto [key, conv] : convs) {
          int64_t wanted = 4096 + 4 * sizeOf(conv.getWeights()) / shapeOf(conv).back();
          calibration.windows[key].add(conv, floats[conv.getInput()],
                                       wanted / static_cast<int64_t>(data.size()) + 1);
        }
      });
  for (Moments &moments : llvm::make_second_range(calibration.windows))
    moments.flush();
  return calibration;
}

Accuracy Trial::compare(const Plan &plan, const Quantized &quantized) {
  SmallVector<std::pair<Operation *, Plan::Layer>> layers;
  llvm::copy_if(plan.layers, std::back_inserter(layers),
                [](const auto &entry) { return isFloat(entry.second.result); });
  Watcher integers(quantized.model, llvm::map_to_vector(layers, [&](const auto &entry) {
                     return quantized.counterparts.at(entry.second.result);
                   }));
  Accuracy accuracy{.recipe = "", .calibratedSamples = calibrated, .wereKeptOut = keepsOut()};
  std::vector<Powers> inLayers(layers.size()), inOutputs(model.outputs.size());
  double answers = 0, agreed = 0;
  forSamples(
      "comparing with float", [&](size_t number) { return !keepsOut() || isKeptOut(number); },
      &integers,
      [&] {
        ++accuracy.testedSamples;
        for (auto [entry, powers] : llvm::zip_equal(layers, inLayers)) {
          Value result = entry.second.result, counterpart = quantized.counterparts.at(result);
          if (const auto found = quantized.quantizers.find(result);
              found != quantized.quantizers.end())
            powers.add(floats[result],
                       integers.withZero(counterpart, static_cast<double>(found->second.zeroPoint)),
                       found->second);
          else
            powers.add(floats[result], integers[counterpart]);
        }
        for (auto [index, powers] : llvm::enumerate(inOutputs))
          powers.add(floats.output(index), integers.output(index));
        for (int64_t start = 0; isClassifier(model) && start < floats.output(0).size();
             start += model.outputs.front().shape.back(), ++answers) {
          auto answerOf = [&](const Watcher &watcher) {
            ArrayRef<float> scores =
                floatsOf(watcher.output(0)).slice(start, model.outputs.front().shape.back());
            return llvm::max_element(scores) - scores.begin();
          };
          agreed += answerOf(floats) == answerOf(integers);
        }
      });
  for (auto [entry, powers] : llvm::zip_equal(layers, inLayers))
    accuracy.layers.push_back(
        {nodeName(entry.first), entry.second.scheme.describe(), powers.decibels()});
  for (auto [port, powers] : llvm::zip_equal(model.outputs, inOutputs))
    accuracy.outputs.push_back({port.name, "", powers.decibels()});
  if (answers > 0)
    accuracy.agreement = agreed / answers;
  return accuracy;
}

} // namespace qc::recipes
