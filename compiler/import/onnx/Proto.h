#pragma once

#include "support/Files.h"
#include "support/Tensor.h"

#include <optional>
#include <vector>

// The part of onnx.proto that we read. Text and data stay in the file's memory.
namespace qc::onnx {

enum class Type : uint8_t {
  Undefined,
  Float,
  Uint8,
  Int8,
  Uint16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  Uint32,
  Uint64,
  Bfloat16 = 16,
  Uint4 = 21,
  Int4,
  Uint2 = 25,
  Int2
};

struct TensorProto {
  llvm::StringRef name;
  Type type = Type::Undefined;
  Shape shape;
  /// The whole message, for `elements`.
  llvm::StringRef encoded;

  /// As wide as `storedType` says. `model` is the file that external data lies beside.
  Tensor elements(const Path &model) const;
};

/// Halves and doubles become float32, a bool uint8, and anything narrower a byte.
DType storedType(Type type);

struct ValueInfo {
  llvm::StringRef name;
  Type type = Type::Undefined;
  /// -1 for an axis that is not fixed, which may have a name.
  std::optional<Shape> shape;
  std::vector<llvm::StringRef> axisNames;
};

struct Attribute {
  llvm::StringRef name;
  /// A single one counts as a list.
  Shape integers;
  std::vector<double> reals;
  std::vector<llvm::StringRef> texts;
  std::optional<TensorProto> tensor;
  /// Still encoded.
  llvm::StringRef graph;
};

struct NodeProto {
  llvm::StringRef name;
  llvm::StringRef domain;
  llvm::StringRef type;
  std::vector<llvm::StringRef> inputs;
  std::vector<llvm::StringRef> outputs;
  std::vector<Attribute> attributes;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> others;
};

struct ModelProto {
  llvm::StringRef graph;
  /// Of the default domain.
  int64_t opset = 0;
};

ModelProto parseModel(llvm::StringRef encoded);
GraphProto parseGraph(llvm::StringRef encoded);

} // namespace qc::onnx
