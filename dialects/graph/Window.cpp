#include "dialects/graph/Window.h"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace qc::graph {

bool WindowAxis::isValid() const {
  auto inRange = [](int64_t lowest, int64_t value) {
    return lowest <= value && value <= maxTensorElements;
  };
  return inRange(1, size) && inRange(1, stride) && inRange(1, dilation) && inRange(0, before) &&
         inRange(0, after) && span() <= before + input + after;
}

std::optional<Window> Window::get(llvm::ArrayRef<int64_t> input, llvm::ArrayRef<int64_t> sizes,
                                  llvm::ArrayRef<int64_t> strides,
                                  llvm::ArrayRef<int64_t> dilations,
                                  llvm::ArrayRef<int64_t> padding) {
  size_t rank = sizes.size();
  if (rank > 2 || input.size() <= rank || strides.size() != rank || dilations.size() != rank ||
      padding.size() != 2 * rank)
    return std::nullopt;
  Window window{.batch = Shape(input.drop_back(rank + 1)), .axes = {}, .channels = input.back()};
  for (size_t i = 0; i < rank; ++i) {
    window.axes.push_back({input[window.batch.size() + i], sizes[i], strides[i], dilations[i],
                           padding[2 * i], padding[2 * i + 1]});
    if (!window.axes.back().isValid())
      return std::nullopt;
  }
  return window;
}

int64_t WindowAxis::tapsWithin(int64_t output, int64_t begin, int64_t end) const {
  auto tapsBefore = [&](int64_t position) {
    return std::clamp<int64_t>(
        llvm::divideCeilSigned(position + before - output * stride, dilation), 0, size);
  };
  return tapsBefore(end) - tapsBefore(begin);
}

Tensor Window::tapCounts() const {
  Tensor counts = Tensor::scalar(DType::I32, 1);
  for (auto [index, axis] : llvm::enumerate(axes)) {
    Shape shape(batch.size() + axes.size() + 1, 1);
    shape[batch.size() + index] = axis.output();
    Tensor inside = Tensor::generate(DType::I32, shape, [&axis = axis](int64_t output) {
      return static_cast<double>(axis.tapsWithin(output, 0, axis.input));
    });
    counts = combine(DType::I32, counts, inside, std::multiplies<>());
  }
  return counts.collapsed();
}

Shape Window::resultShape(int64_t resultChannels) const {
  Shape shape = batch;
  for (const WindowAxis &axis : axes)
    shape.push_back(axis.output());
  shape.push_back(resultChannels);
  return shape;
}

std::string describeBadWindow(llvm::ArrayRef<int64_t> input, llvm::ArrayRef<int64_t> sizes,
                              llvm::ArrayRef<int64_t> strides, llvm::ArrayRef<int64_t> dilations,
                              llvm::ArrayRef<int64_t> padding) {
  return fmt::format("a window of [{}] with strides [{}], dilations [{}] and padding [{}] does not "
                     "fit a channels-last input of [{}]",
                     fmt::join(sizes, ", "), fmt::join(strides, ", "), fmt::join(dilations, ", "),
                     fmt::join(padding, ", "), fmt::join(input, ", "));
}

} // namespace qc::graph
