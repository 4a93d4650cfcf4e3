#pragma once

#include "compiler/import/OperatorTable.h"
#include "compiler/import/aten/Node.h"
#include "compiler/import/compose/Pooling.h"

namespace qc::aten {

using namespace compose;

struct Operator {
  using Results = Values;
  enum class Kind : uint8_t {
    Plain,
    /// Its results may share memory with its first operand.
    View,
    /// Its results are scales and zero points, which we hold in narrower types than PyTorch.
    Chooser
  };

  std::function<Values(const Node &)> build;
  Kind kind = Kind::Plain;
  /// The arguments that it writes to. Their new values follow its one result, which may be null.
  std::vector<llvm::StringRef> changed = {};
};

/// By name without an overload, as in `aten.conv2d`.
using Table = OperatorTable<Operator>;
const Table &operators();

/// An operator, and the form in which a file calls it.
struct Found {
  /// Null for one that we do not have.
  const Operator *op;
  /// As in the table.
  llvm::StringRef name;
  bool isInPlace;
  /// The `_copy` form of a view.
  bool copies;
};
Found findOperator(llvm::StringRef name);

/// Those in `dim`, or all.
Shape reducedAxes(const Node &n, mlir::Value x);
/// Drops the reduced axes unless `keepdim` is set.
mlir::Value afterReducing(const Node &n, mlir::Value reduced);
/// The `count` positions along an axis of `self` that `start` and `step` give.
mlir::Value slicePositions(const Node &n, int64_t axis, int64_t count);

Pooling poolingOf(const Node &n, int64_t axes);
/// Of `x`, which has its channels last.
mlir::Value averageOf(const Node &n, mlir::Value x, int64_t axes);

/// Between codes and real numbers, by the arguments that hold the parameters. An absent scale is 1.
mlir::Value realOf(const Node &n, llvm::StringRef name, llvm::StringRef scale,
                   llvm::StringRef zeroPoint);
mlir::Value codesFrom(const Node &n, mlir::Value real, llvm::StringRef scale,
                      llvm::StringRef zeroPoint);
/// The real numbers that lists of 31-bit multipliers and shifts stand for.
Tensor factorsOf(const Node &n, llvm::StringRef multiplier, llvm::StringRef shift);

void addCadenceOperators(Table &table);
void addCortexOperators(Table &table);
void addElementwiseOperators(Table &table);
void addIndexOperators(Table &table);
void addMaskOperators(Table &table);
void addProductOperators(Table &table);
void addQuantizationOperators(Table &table);
void addReductionOperators(Table &table);
void addSequenceOperators(Table &table);
void addShapeOperators(Table &table);
void addVulkanOperators(Table &table);
void addWindowOperators(Table &table);

/// Every index that matters is checked where it is used, so these add nothing.
inline bool isAssertion(llvm::StringRef name) {
  return name.starts_with("aten._assert") || name.starts_with("aten.sym_constrain");
}

} // namespace qc::aten
