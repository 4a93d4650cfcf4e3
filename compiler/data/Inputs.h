#pragma once

#include "compiler/Model.h"
#include "compiler/data/Picture.h"
#include "support/Files.h"

namespace qc {

struct InputOptions {
  /// One for each input, in order; an .npz stands for as many as it has arrays. A model with a
  /// dynamic size may get further rounds of files.
  std::vector<std::string> files;
  /// The numbers for a quantized input are real values, not its integer codes.
  bool real = false;
  Resize resize = Resize::Stretch;
  /// A pixel becomes `(pixel / 255 - mean) / deviation`. One number, or one for each channel.
  std::vector<double> mean;
  std::vector<double> deviation;
};

struct Inputs {
  std::vector<Sample> samples;
  /// Whether the data had an axis of samples, even one of size 1.
  bool hasSampleAxis = false;
};

Inputs readInputs(const Model &model, const InputOptions &options);

/// The same on every run. Values cover the range that the model's quantizers take, and sizes go
/// from the bound to the least and to the middle.
std::vector<Sample> randomSamples(const Model &model, int count);

} // namespace qc
