#pragma once

#include "dialects/graph/Graph.h"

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
  Shape shape;
  /// Empty for floats, and for integers that the model gives no meaning.
  std::optional<Quantization> quantization;

  int64_t bytes() const { return elementCount(shape) * facts(type).bytes; }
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

  mlir::func::FuncOp function() const { return graph::modelFunction(*module); }
};

} // namespace qc
