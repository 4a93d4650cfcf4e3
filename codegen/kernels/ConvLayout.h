#pragma once

#include "codegen/targets/Target.h"
#include "dialects/graph/Graph.h"

namespace qc::codegen {

/// A conv with its axes arranged for the longest loops.
struct ConvShape {
  int64_t images;
  graph::WindowAxis rows;
  graph::WindowAxis columns;
  int64_t channels;
  int64_t filters;
  int64_t groups;
  bool isDepthwise;
  /// In a stream, the rows are the tensor's own, and each is a band.
  bool isStreamed;

  ConvShape(graph::ConvOp op, bool isStreamed);
  /// The filters that can share a vector: a group's, or all of a depthwise conv's.
  int64_t filtersPerBlock() const { return isDepthwise ? filters : filters / groups; }
  int64_t inputRow() const { return columns.input * channels; }
};

/// One level of the loops that walk a filter's window.
struct TapLoop {
  int64_t count;
  int64_t stride;
};

/// Where windows lie in memory.
struct WindowLayout {
  /// Between the windows of neighbouring output rows, columns and groups.
  int64_t rowStride = 0;
  int64_t columnStride = 0;
  int64_t groupStride = 0;
  /// From the outermost; each step of the innermost is one dot.
  llvm::SmallVector<TapLoop> loops = {};
};

/// The form in which a conv's tiles read their input, a band of output rows at a time: converted to
/// the dot's type, with the padding written out, and with the factors of one dot side by side. The
/// tiles then need no test for borders.
struct ConvLayout {
  enum class Lines : uint8_t {
    /// The input is in that form already.
    InPlace,
    Copied,
    /// A depthwise dot sums one channel over several rows, so those rows are interleaved.
    Interleaved,
  };

  ConvLayout(const Target &target, graph::ConvOp op, bool isStreamed);

  /// What the tiles read: the lines, or the patches gathered from them.
  const WindowLayout &windows() const { return patches ? *patches : inLines; }
  int64_t lineElements(int64_t bandRows) const;
  int64_t patchElements(int64_t bandRows) const {
    return patches ? bandRows * patches->rowStride : 0;
  }
  int64_t bandBytes(int64_t bandRows) const;
  /// A sum for each span that takes off the input's zero point would be a fifth of 4-bit weights'
  /// bytes. So the kernel works those out, from a pixel of real zeros.
  bool sumsZeroPoint() const { return loadsNibbles && spans > 1 && zero != 0; }
  int64_t dotsPerFilter() const { return std::ssize(filterOrder) / dot.depth; }

  ConvShape shape;
  DotTile dot;
  /// Output columns in a band.
  int64_t bandColumns;
  /// How many scales each filter has; 0 if its sums are not scaled.
  int64_t spans;
  /// Of one weight, once it is unpacked.
  int64_t weightBytes;
  /// Whether the weights are stored two to a byte, and unpacked a tile of filters at a time.
  bool hasNibbles = false;
  /// Whether a tile of one pixel unpacks them in registers instead.
  bool loadsNibbles = false;
  /// What a staged input holds for a real zero.
  int64_t zero;
  Lines lines = Lines::Copied;
  /// Between a line's pixels, and between lines.
  int64_t pixelStride;
  int64_t lineStride;
  WindowLayout inLines;
  /// The longest stretch of a window that is contiguous in the lines.
  int64_t run = 1;
  /// Set where runs are so short or misaligned that each window is copied into one.
  std::optional<WindowLayout> patches;
  /// For each factor of each dot in turn, its place in a filter; -1 where none belongs.
  Shape filterOrder;

private:
  void planRuns(const Target &target, graph::ConvOp op);
  void planInterleaved();
  bool shouldGather(const Target &target, int64_t filterSize) const;
};

} // namespace qc::codegen
