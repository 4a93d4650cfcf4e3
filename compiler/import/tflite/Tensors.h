#pragma once

#include "compiler/import/GraphBuilder.h"
#include "compiler/import/tflite/Schema_generated.h"

namespace qc::tflite {

/// An element of a list that the file may lack.
template <typename T>
auto element(const flatbuffers::Vector<T> *list, int64_t index, llvm::StringRef what) {
  if (!list || index < 0 || index >= list->size())
    fail("the file is damaged: there is no {} {}", what, index);
  return list->Get(index);
}

inline Shape toIntegers(const flatbuffers::Vector<int32_t> *list) {
  return list ? Shape(list->begin(), list->end()) : Shape();
}

/// A tensor as the file declares it.
class Operand {
public:
  explicit Operand(const TensorEntry &entry) : entry(&entry) {}

  std::string name() const { return entry->name() ? entry->name()->str() : ""; }
  DType type() const;
  Shape shape() const;
  bool isFloat() const { return type() == DType::F32; }

  /// One, or one for each channel along `channelAxis()`; none for plain numbers.
  std::vector<float> scales() const;
  std::vector<int64_t> zeroPoints() const;
  int64_t channelAxis() const { return entry->quantization()->axis(); }
  /// The only scale and zero point, if there is exactly one of each.
  std::optional<Quantization> quantization() const;
  /// These fail unless there is exactly one.
  float scale() const { return static_cast<float>(perTensor().scale); }
  int32_t zeroPoint() const { return static_cast<int32_t>(perTensor().zeroPoint); }

private:
  Quantization perTensor() const;

  const TensorEntry *entry;
};

/// The tensors of a subgraph, and the graph values that stand for them so far.
class Tensors {
public:
  Tensors(GraphBuilder &g, llvm::StringRef contents, const Subgraph &subgraph)
      : g(g), contents(contents), subgraph(subgraph) {}

  Operand operator[](int64_t index) const {
    return Operand(*element(subgraph.tensors(), index, "tensor"));
  }
  mlir::Value valueOf(int64_t index);
  void define(int64_t index, mlir::Value value) { values[index] = value; }

private:
  llvm::StringRef dataOf(const TensorEntry &entry) const;

  GraphBuilder &g;
  llvm::StringRef contents;
  const Subgraph &subgraph;
  std::map<int64_t, mlir::Value> values;
};

} // namespace qc::tflite
