#pragma once

#include "support/Tensor.h"

namespace qc::graph {

/// How a window slides along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  /// Input positions from the window's first tap to its last.
  int64_t span() const { return (size - 1) * dilation + 1; }
  int64_t output() const { return (before + input + after - span()) / stride + 1; }
  /// Padded positions that `outputs` neighbouring windows cover.
  int64_t reach(int64_t outputs) const { return (outputs - 1) * stride + span(); }
  /// Whether any window touches padding.
  bool isPadded() const { return before > 0 || reach(output()) > before + input; }
  bool isPointwise() const { return size == 1 && stride == 1 && before == 0 && after == 0; }
  bool isValid() const;
  /// The taps of one output's window at input positions `begin..end`.
  int64_t tapsWithin(int64_t output, int64_t begin, int64_t end) const;
};

/// A window over `[batch..., spatial..., channels]`.
struct Window {
  Shape batch;
  llvm::SmallVector<WindowAxis, 2> axes;
  int64_t channels = 1;

  /// Empty if the lists do not describe a window that fits `input`.
  static std::optional<Window> get(llvm::ArrayRef<int64_t> input, llvm::ArrayRef<int64_t> sizes,
                                   llvm::ArrayRef<int64_t> strides,
                                   llvm::ArrayRef<int64_t> dilations,
                                   llvm::ArrayRef<int64_t> padding);

  /// A missing axis has size 1, so that one nest of loops serves every rank.
  WindowAxis rows() const { return axes.empty() ? WindowAxis{} : axes[0]; }
  WindowAxis columns() const { return axes.size() < 2 ? WindowAxis{} : axes[1]; }
  /// How many taps of each window are not padding, shaped to broadcast over the result.
  Tensor tapCounts() const;
  Shape resultShape(int64_t resultChannels) const;
};

/// For the user, about lists that `Window::get` declines.
std::string describeBadWindow(llvm::ArrayRef<int64_t> input, llvm::ArrayRef<int64_t> sizes,
                              llvm::ArrayRef<int64_t> strides, llvm::ArrayRef<int64_t> dilations,
                              llvm::ArrayRef<int64_t> padding);

} // namespace qc::graph
