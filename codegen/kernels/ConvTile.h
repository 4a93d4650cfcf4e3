#pragma once

#include "codegen/kernels/ConvLayout.h"
#include "codegen/kernels/Epilogue.h"

namespace qc::codegen {

/// Builds the sums of one register tile. A depthwise tile differs only in that each lane also has
/// inputs of its own.
class ConvTile {
public:
  /// `vectors` are its filters, and `windows` each pixel's distance from the first's in the band.
  ConvTile(KernelBuilder &b, const ConvLayout &layout, llvm::ArrayRef<Piece> vectors,
           llvm::ArrayRef<int64_t> windows)
      : b(b), layout(layout), dot(layout.dot), vectors(vectors), windows(windows) {}

  /// For each pixel, each vector. Sums start from `initial`, or without it from zero. That and
  /// `scales` hold the tile's filters for each span in turn.
  Values sum(Pointer window, Pointer weights, Pointer initial, Pointer scales);

private:
  Values sumWindow(llvm::ArrayRef<TapLoop> loops, Pointer window, Pointer weights, Pointer initial);
  /// Packed weights for one dot of every filter.
  int64_t weightsPerDot() const;
  Values sumTaps(llvm::ArrayRef<TapLoop> loops, Pointer taps, Pointer factors, Values sums);
  Pointer pinned(Pointer pointer, llvm::StringRef name);
  Values addDots(Pointer taps, Pointer factors, Values sums);
  mlir::Value loadWeights(Pointer from);
  mlir::Value loadInputs(Pointer from, int64_t count);
  mlir::Value broadcastInputs(Pointer from);
  bool isPlain() const { return dot.kind == DotTile::Kind::Plain; }

  KernelBuilder &b;
  const ConvLayout &layout;
  const DotTile &dot;
  llvm::ArrayRef<Piece> vectors;
  llvm::ArrayRef<int64_t> windows;
};

} // namespace qc::codegen
