#pragma once

#include "compiler/import/compose/Expr.h"

#include <variant>

// Quantizing with parameters that vary by block, or are known only at run time.
namespace qc::compose {

/// The integers that a tensor is quantized to.
struct Codes {
  DType type;
  int64_t min;
  int64_t max;

  static Codes allOf(DType type);
  double steps() const { return static_cast<double>(max - min); }
  int64_t middle() const { return (max + min + 1) / 2; }
};

/// How a framework goes from `x`, a scale and a zero point to a code. They differ at ties.
enum class Rule : uint8_t { Multiplies, MultipliesAndAddsFirst, Divides };

/// A tensor cut into blocks, each of which has one scale and zero point.
class Blocks {
public:
  /// `sizes` has a block's extent along each axis.
  Blocks(GraphBuilder &g, mlir::Value whole, llvm::ArrayRef<int64_t> sizes);
  static Blocks perTensor(GraphBuilder &g, mlir::Value x) { return {g, x, shapeOf(x)}; }
  static Blocks perChannel(GraphBuilder &g, mlir::Value x, int64_t axis);
  /// Of `size` neighbours along an axis; by default, all of the last.
  static Blocks along(GraphBuilder &g, mlir::Value x, int64_t axis = -1,
                      int64_t size = maxTensorElements);

  /// A parameter is a constant of any type, or a tensor of the graph.
  using Parameter = std::variant<Tensor, mlir::Value>;
  mlir::Value quantize(const Parameter &scale, const Parameter &zeroPoint, Codes codes,
                       Rule rule) const;
  mlir::Value dequantize(const Parameter &scale, const Parameter &zeroPoint) const;
  /// Of each block, widened to hold zero.
  Expr extreme(graph::Reduction kind) const;

private:
  bool isKnown(const Parameter &parameter) const;
  Tensor constant(const Parameter &parameter, llvm::StringRef what) const;
  mlir::Value spread(const Parameter &parameter, DType type) const;

  GraphBuilder &g;
  Shape wholeShape;
  /// With each axis that holds several blocks of several elements split in two.
  mlir::Value x;
  /// Of the parameters, so that they broadcast over `x`.
  Shape shape;
};

inline Tensor noZeroPoint() { return Tensor::scalar(DType::I32, 0); }

/// Chooses a scale and a zero point from each block's range, as PyTorch's Python definitions do.
class Chooser {
public:
  Chooser(const Blocks &blocks, Codes codes)
      : codes(codes), low(blocks.extreme(graph::Reduction::Min)),
        high(blocks.extreme(graph::Reduction::Max)) {}

  Values asymmetric(double epsilon) const;
  /// The zero point comes from whichever end of the range has the smaller error.
  Values asymmetricFromEitherEnd() const;
  Values symmetric(double epsilon, int64_t zeroPoint) const;
  Values symmetricWithoutClipping(double epsilon, int64_t zeroPoint) const;
  Values symmetricWithFloor(double leastMagnitude) const;

private:
  Expr evenSteps(double epsilon) const;
  mlir::Value rounded(Expr x, int64_t offset = 0) const;
  Values withFixed(Expr scale, int64_t zeroPoint) const;

  Codes codes;
  Expr low;
  Expr high;
};

/// `x` after a trip through int8, with parameters for each part that the last `axes` span. A
/// linear layer or a conv that reads it runs in integers.
mlir::Value throughBytes(GraphBuilder &g, mlir::Value x, int64_t axes, bool isSymmetric);

} // namespace qc::compose
