#include "compiler/recipes/Accuracy.h"

#include "support/Table.h"
#include "support/Tensor.h"

#include <fmt/format.h>

namespace qc::recipes {

double Accuracy::worstOutput() const {
  double worst = infinity;
  for (const Entry &output : outputs)
    worst = std::min(worst, output.decibels);
  return worst;
}

std::string Accuracy::describe(bool withLayers) const {
  Table table({"layer", "scheme", testedSamples ? ">SNR, dB" : ">SNR of the weights, dB"});
  for (const Entry &layer : layers)
    table.add({shortened(layer.name), layer.scheme, fmt::format("{:.1f}", layer.decibels)});
  std::string text = (withLayers ? table.str() + "\n" : "") + widening;
  if (testedSamples == 0)
    return text + fmt::format("quantized with {} and no data; --calibrate would round better, and "
                              "measure the outputs\n",
                              recipe);
  text +=
      fmt::format("quantized with {}, calibrated on {} sample(s), and compared with float on {}:\n",
                  recipe, calibratedSamples,
                  wereKeptOut ? fmt::format("{} other(s)", testedSamples)
                              : "the same, which were too few to keep any out");
  for (const Entry &output : outputs)
    text += fmt::format("  \"{}\": SNR {:.1f} dB\n", output.name, output.decibels);
  return agreement ? text + fmt::format("  top-1 agreement: {:.1f}%\n", 100 * *agreement) : text;
}

} // namespace qc::recipes
