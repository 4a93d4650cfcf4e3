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
  /// Whether those may be meant for other data than these files.
  bool isShared = false;
};

struct Inputs {
  std::vector<Sample> samples;
  /// Whether the data had an axis of samples, even one of size 1.
  bool hasSampleAxis = false;
};

std::vector<Example> peekShapes(const InputOptions &options);

Inputs readInputs(const Model &model, const InputOptions &options);

/// One file with all of a model's inputs. Arrays are converted a sample at a time.
class SampleFile {
public:
  SampleFile(const Model &model, const Path &path, const InputOptions &options);

  size_t size() const { return count; }
  Sample operator[](size_t index) const;

private:
  const Model &model;
  InputOptions options;
  /// One for each input, with a leading axis of samples. Empty for any other kind of file.
  std::vector<Tensor> arrays;
  /// Read when first needed, if the file can hold only one.
  mutable std::vector<Sample> samples;
  size_t count = 1;
};

/// The same on every run. Values cover the range that the model's quantizers take, and sizes go
/// from the bound to the least and to the middle.
std::vector<Sample> randomSamples(const Model &model, int count);

} // namespace qc
