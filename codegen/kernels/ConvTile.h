#pragma once

#include "codegen/kernels/ConvLayout.h"
#include "codegen/kernels/Epilogue.h"

namespace qc::codegen {

/// A place among packed weights, which may still be two to a byte.
struct Factors {
  Pointer pointer;
  bool areNibbles = false;
  /// Weights past the pointer, which for nibbles stays at the start of a pair of vectors.
  int64_t skipped = 0;

  Factors operator+(int64_t weights) const;
  /// `step * weights` further on, which must be whole pairs of vectors unless it is constant.
  Factors at(Index step, int64_t weights, llvm::StringRef name) const;
};

/// Builds the sums of one register tile. A depthwise tile differs only in that each lane also has
/// inputs of its own.
class ConvTile {
public:
  /// `vectors` are its filters, and `windows` each pixel's distance from the first's in the band.
  /// `blank`, if any, holds one dot's inputs of real zeros, whose sums are taken off the others.
  ConvTile(KernelBuilder &b, const ConvLayout &layout, llvm::ArrayRef<Piece> vectors,
           llvm::ArrayRef<int64_t> windows, Pointer blank)
      : b(b), layout(layout), dot(layout.dot), vectors(vectors), windows(windows), blank(blank) {}

  /// With each dot's weights, asks for the line that lies so many bytes on.
  void prefetchAt(Index bytes) { prefetchDistance = bytes; }
  /// For each pixel, each vector. Sums start from `initial`, or without it from zero. That and
  /// `scales` hold the tile's filters for each span in turn. `ahead`, if any, runs in each span.
  Values sum(Pointer window, Factors weights, Pointer initial, Pointer scales,
             KernelBuilder::Body ahead);
  /// In a tile with no pixels: writes the `initial` that stands in for `blank`.
  void storeInitialSums(Factors weights, Pointer initial);

private:
  int64_t filters() const { return vectors.back().distance.back() + vectors.back().count; }
  Values sumSpan(Index span, Pointer window, Factors weights, Pointer initial);
  Values sumWindow(llvm::ArrayRef<TapLoop> loops, Pointer window, Factors weights, Pointer initial);
  /// Packed weights for one dot of every filter.
  int64_t weightsPerDot() const;
  Values sumTaps(llvm::ArrayRef<TapLoop> loops, Pointer taps, Factors factors, Values sums);
  Pointer pinned(Pointer pointer, llvm::StringRef name);
  Values addDots(Pointer taps, Factors factors, Values sums);
  Values addPairDots(Pointer taps, Factors factors, Values sums);
  /// From a vector for each of two pixels to one for each half of the filters, or back.
  void swapHalves(llvm::MutableArrayRef<mlir::Value> sums);
  mlir::Value loadWeights(Factors from);
  mlir::Value loadNibbles(Factors from);
  mlir::Value loadInputs(Pointer from, int64_t count);
  mlir::Value broadcastInputs(Pointer from);
  bool isPlain() const { return dot.kind == DotTile::Kind::Plain; }

  KernelBuilder &b;
  const ConvLayout &layout;
  const DotTile &dot;
  llvm::ArrayRef<Piece> vectors;
  llvm::ArrayRef<int64_t> windows;
  Pointer blank;
  Index prefetchDistance;
};

} // namespace qc::codegen
