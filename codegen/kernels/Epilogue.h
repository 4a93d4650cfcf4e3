#pragma once

#include "codegen/kernels/Arithmetic.h"

#include <map>

namespace qc::codegen {

/// Up to one vector of results, which lie side by side along the last coordinate.
struct Piece {
  /// From the origin of its tile, for each coordinate.
  Shape distance;
  int64_t count;
  /// The anchor's results; null if the layer has no anchor.
  mlir::Value lanes;
};

/// Runs a layer's elementwise ops on results that are still in registers, and stores them.
class Epilogue {
public:
  /// The kernel counts through the result in coordinates, of which the i-th stands for the next
  /// `axesPerCoordinate[i]` axes. An operand that is no constant must broadcast along all of those
  /// axes, or none.
  Epilogue(KernelBuilder &b, graph::LayerOp layer, llvm::ArrayRef<int64_t> axesPerCoordinate);

  /// For each span of each filter of a conv, what its sum starts from: the bias, less what an input
  /// of `zero` adds. The epilogue then leaves the bias out.
  Tensor takeInitialSums(const Tensor &filters, int64_t spans, int64_t zero);

  /// In a stream: the row that is being computed. Coordinates then count within that row.
  void setRow(Index index) { row = index; }
  void emit(llvm::ArrayRef<Index> origin, llvm::ArrayRef<Piece> pieces);
  /// Asks for the lines of large tensors that `emit` will touch. A tile's rows lie too far apart
  /// for a core to foresee them.
  void prefetch(llvm::ArrayRef<Index> origin, llvm::ArrayRef<Piece> pieces);
  /// Cuts `count` results along the last coordinate into pieces.
  llvm::SmallVector<Piece> piecesOf(int64_t count) const;

private:
  /// A tensor as the kernel reads it.
  struct Source {
    DType type = DType::F32;
    std::string name;
    /// Null if every element is `number`.
    Pointer pointer;
    double number = 0;
    Shape strides;
    /// Null for constant data, which may be read a whole vector at a time.
    mlir::Value tensor = {};
    /// Between its rows; 0 if it is the same for all.
    int64_t rowStride = 0;
  };
  class Tile;

  /// The integer constant that the epilogue starts by adding along the last axis, unless the sums
  /// could overflow with it. Otherwise zero.
  Tensor takeBias();
  void translate(Tile &tile, const Piece &first, int64_t count, const Source &from);
  void widenRange(Index row, llvm::ArrayRef<Piece> results);
  Shape stridesOf(llvm::ArrayRef<int64_t> shape) const;
  int64_t rowStrideOf(llvm::ArrayRef<int64_t> shape);
  Source constantSource(Tensor data, llvm::StringRef name);
  const Source &sourceOf(mlir::Value tensor, llvm::StringRef name);

  KernelBuilder &b;
  graph::LayerOp layer;
  Shape axesPerCoordinate;
  /// The op whose results the kernel supplies, if any.
  mlir::Operation *supplied;
  /// A last lookup, if it works on narrowed bytes.
  graph::LookupOp translation;
  Source output;
  /// Of the ranges that the layer keeps; 0 for none.
  int64_t widthOfRange;
  Index row;
  /// By tensor, or by op and name. Entries keep their addresses.
  std::map<std::pair<const void *, std::string>, Source> sources;
  llvm::DenseMap<mlir::Value, double> bounds;
};

} // namespace qc::codegen
