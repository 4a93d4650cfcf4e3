#pragma once

#include "compiler/import/Ports.h"
#include "compiler/import/tflite/Schema_generated.h"
#include "support/Flatbuffers.h"

namespace qc::tflite {

/// A tensor as the file declares it.
class Operand {
public:
  explicit Operand(const TensorEntry &entry) : entry(&entry) {}

  std::string name() const { return entry->name() ? entry->name()->str() : ""; }
  TensorType storedType() const { return entry->type(); }
  /// As it is held in the graph: a uint32 as its bits, and a resource as its number.
  DType type() const { return declared().heldType(); }
  /// Its shape may be empty or a placeholder unless it `isShapeFixed`.
  Declared declared() const;
  bool isShapeFixed() const;
  /// With -1 for each axis that may vary.
  Shape signature() const;
  bool isFloat() const { return type() == DType::F32 && !declared().isBool; }
  bool isQuantized() const { return !isFloat() && (!scales().empty() || blocks()); }

  /// One, or one for each channel along `channelAxis()`; none for plain numbers.
  std::vector<float> scales() const;
  std::vector<int64_t> zeroPoints() const;
  int64_t channelAxis() const { return entry->quantization()->axis(); }
  /// Null unless its scales vary along its rows.
  const BlockEntry *blocks() const {
    return entry->quantization() ? entry->quantization()->details_as_BlockEntry() : nullptr;
  }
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

  Operand operator[](int64_t index) const { return Operand(entryOf(index)); }
  const TensorEntry &entryOf(int64_t index) const {
    return *element(subgraph.tensors(), index, "tensor");
  }
  /// Null for one with no elements.
  mlir::Value valueOf(int64_t index);
  /// Of a tensor that no input reaches. An int64 stays one.
  Tensor elementsOf(int64_t index, llvm::StringRef what);
  void define(int64_t index, mlir::Value value) { values[index] = value; }

private:
  Tensor stored(int64_t index) const;

  GraphBuilder &g;
  llvm::StringRef contents;
  const Subgraph &subgraph;
  std::map<int64_t, mlir::Value> values;
};

} // namespace qc::tflite
