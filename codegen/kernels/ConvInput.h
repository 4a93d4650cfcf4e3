#pragma once

#include "codegen/kernels/KernelBuilder.h"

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

  explicit ConvShape(graph::ConvOp op);
  /// The filters that can share a vector: a group's, or all of a depthwise conv's.
  int64_t filtersPerBlock() const { return isDepthwise ? filters : filters / groups; }
};

/// One level of the loops that walk a filter's window.
struct TapLoop {
  int64_t count;
  int64_t stride;
};

/// A conv's input, a band of output rows at a time, in the form that the dot instruction reads:
/// converted, with its padding written out, and with the factors of one dot side by side. The
/// tiles that read it then need no test for borders. An input already in that form is not copied.
class ConvInput {
public:
  ConvInput(KernelBuilder &b, graph::ConvOp op, const ConvShape &shape, const DotTile &dot);

  /// Distances in a band, between the windows of neighbouring outputs.
  int64_t rowStride() const { return outputRowStride; }
  int64_t columnStride() const { return shape.columns.stride * pixelStride; }
  /// Likewise between the inputs of neighbouring groups.
  int64_t groupStride() const { return pixelStride / shape.groups; }
  /// From the outermost loop; each step of the innermost is one dot.
  llvm::ArrayRef<TapLoop> tapLoops() const { return loops; }
  /// For each factor of each dot in that order, its place in a filter; -1 where none belongs.
  llvm::ArrayRef<int64_t> filterOrder() const { return order; }
  /// What a band holds for a real zero.
  int64_t zero() const { return stagedZero; }
  int64_t bandBytes(int64_t rows) const { return bandElements(rows) * facts(dot.inputType).bytes; }

  /// Sets up for bands of up to `rows`; call once, before the loop over them.
  void prepare(int64_t rows);
  /// The window of the band's first output.
  Pointer band(Index image, Index firstRow, Index rows);

private:
  void planRuns();
  void planInterleaved();
  int64_t bandElements(int64_t rows) const;
  void convert(Pointer to, Index count, llvm::ArrayRef<Pointer> rows);
  void stageRows(Pointer image, Index firstRow, Index rows);
  void interleaveRows(Pointer image, Index firstRow, Index rows);

  KernelBuilder &b;
  graph::ConvOp op;
  const ConvShape &shape;
  const DotTile &dot;
  /// A depthwise dot sums one channel over several rows, so those rows are interleaved.
  bool interleaved;
  bool staged = true;
  int64_t stagedZero;
  int64_t pixelStride;
  int64_t lineStride;
  int64_t outputRowStride = 0;
  llvm::SmallVector<TapLoop> loops;
  Shape order;
  Pointer input;
  Pointer buffer;
  /// An input row of real zeros, which stands for the padding above and below.
  Pointer blankRow;
};

} // namespace qc::codegen
