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
  /// From the start of one frame of a sound to the next; 0 for a whole frame.
  int64_t hop = 0;
  /// A pixel becomes `(pixel / 255 - mean) / deviation`. One number, or one for each channel.
  std::vector<double> mean;
  std::vector<double> deviation;
};

struct Inputs {
  std::vector<Sample> samples;
  /// Whether the data had an axis of samples, even one of size 1.
  bool hasSampleAxis = false;
};

/// The shape of the array for each input in turn; empty for other kinds of data.
std::vector<std::optional<Shape>> peekShapes(const InputOptions &options);

Inputs readInputs(const Model &model, const InputOptions &options);

/// The same on every run. Values cover the range that the model's quantizers take, and sizes go
/// from the bound to the least and to the middle.
std::vector<Sample> randomSamples(const Model &model, int count);

} // namespace qc
