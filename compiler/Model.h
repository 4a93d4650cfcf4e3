#pragma once

#include "dialects/graph/Sizes.h"

#include <string>
#include <vector>

namespace qc {

struct Quantization {
  double scale = 1;
  int64_t zeroPoint = 0;

  bool operator==(const Quantization &) const = default;
  double toReal(double code) const { return (code - static_cast<double>(zeroPoint)) * scale; }
};

/// An input or output of a model.
struct Port {
  std::string name;
  DType type;
  /// At the size's bound.
  Shape shape;
  /// Empty for floats, and for integers that the model gives no meaning.
  std::optional<Quantization> quantization;
  /// The axis whose extent is the size of each run.
  std::optional<int64_t> sizedAxis = {};

  int64_t bytes() const { return elementCount(shape) * facts(type).bytes; }
  Port atSize(int64_t size) const;
  /// As in `int64[1, up to 63]`.
  std::string describe() const;
};

/// One tensor for each input, or for each output.
using Sample = std::vector<Tensor>;

/// A model's graph, and what its users see of it.
struct Model {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The file's name, without its folder.
  std::string fileName;
  /// SHA-256 of the file, in hexadecimal.
  std::string hash;
  std::vector<Port> inputs;
  std::vector<Port> outputs;

  /// Empty if every shape is fixed.
  std::optional<graph::SizeRange> sizeRange;

  mlir::func::FuncOp function() const { return graph::modelFunction(*module); }
  /// The size of the run that has these inputs; 0 if every shape is fixed.
  int64_t sizeOfRun(const Sample &sample) const;
};

/// Data that is meant for the input of this name, or else for the one at its position.
struct Example {
  std::string name;
  /// Empty unless it is an array.
  std::optional<Shape> shape;
};

} // namespace qc
