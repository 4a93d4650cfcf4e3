#include "compiler/data/Sound.h"

#include "support/Error.h"

#include <sndfile.hh>

#include <numeric>

namespace qc {

Tensor readSound(const Path &path) {
  SndfileHandle file(path.c_str());
  if (file.error())
    fail("cannot read this sound: {}", file.strError());
  checkShape({file.frames(), file.channels()});
  std::vector<float> samples(file.frames() * file.channels());
  if (file.readf(samples.data(), file.frames()) != file.frames())
    fail("the sound is cut short or damaged");
  return Tensor::generate(DType::F32, {file.frames()}, [&](int64_t i) {
    auto first = samples.begin() + i * file.channels();
    return std::accumulate(first, first + file.channels(), 0.0) / file.channels();
  });
}

} // namespace qc
