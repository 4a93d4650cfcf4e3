#pragma once

#include "codegen/kernels/ConvLayout.h"
#include "codegen/kernels/KernelBuilder.h"

namespace qc::codegen {

/// Builds the code that brings a conv's input into its layout.
class ConvStager {
public:
  /// For bands of up to `bandRows`; construct it before the loop over them.
  ConvStager(KernelBuilder &b, graph::ConvOp op, const ConvLayout &layout, int64_t bandRows);

  /// The window of the band's first output.
  Pointer band(Index image, Index firstRow, Index rows, Index firstColumn, int64_t columns);
  /// Asks at once for the input rows that the windows of outputs `begin..end` share with their
  /// neighbours. Another core has those, and would hand them over a line at a time.
  void prefetchBorders(Index begin, Index end);

private:
  Pointer inputRow(Index row);
  void convert(Pointer to, Index count, llvm::ArrayRef<Pointer> rows);
  void stageLine(Pointer line, llvm::ArrayRef<Pointer> rows);
  void copyLines(Index firstRow, Index rows);
  void interleaveLines(Index firstRow, Index rows);
  void gatherPatches(Pointer from, Index rows, int64_t columns);
  void gatherRuns(Pointer to, Pointer from, llvm::ArrayRef<TapLoop> loops);

  KernelBuilder &b;
  graph::ConvOp op;
  const ConvLayout &layout;
  const ConvShape &shape;
  Pointer input;
  /// The current image of the batch.
  Pointer image;
  /// The input column at which the current lines start, and their pixels that are not padding.
  Index left;
  Index inside[2];
  Pointer lines;
  Pointer patches;
  /// An input row of real zeros, which stands for the padding above and below.
  Pointer blankRow;
};

} // namespace qc::codegen
