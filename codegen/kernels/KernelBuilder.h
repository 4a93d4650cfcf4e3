#pragma once

#include "codegen/kernels/Index.h"
#include "codegen/targets/Target.h"
#include "dialects/graph/Sizes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <variant>

namespace qc::codegen {

using Values = llvm::SmallVector<mlir::Value>;

struct Scratch {
  int64_t bytes;
  /// Whether it carries values from one work item to the next.
  bool kept = false;
};

/// Where each row of a tensor lies.
struct RowTable {
  mlir::Value tensor;
};

/// What a tensor's layer keeps of its range; see Ranges.h.
struct Ranges {
  mlir::Value tensor;
  int64_t bytes;
};

/// Where a kernel reports an error.
struct Status {};

/// What the model function passes for a kernel's pointer. A value is a tensor of the graph, and a
/// tensor is constant data.
using Binding = std::variant<mlir::Value, Tensor, Scratch, RowTable, Ranges, Status>;

/// `factor`, times `ceil(size * perSize / divisor)` unless `perSize` is 0. The host needs a number
/// of invocations in this form.
struct Count {
  int64_t factor = 1;
  int64_t perSize = 0;
  int64_t divisor = 1;
};

/// How a GPU shares out one part of a result.
struct Spread {
  /// Invocations: the product of the extents of the `forEach` loops inside.
  int64_t steps = 1;
  /// Or a whole workgroup.
  bool byGroup = false;
};

/// Builds one kernel function: its parameters as they are asked for, its loops and its vectors.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// With several `shares`, each is a work item that has scratch memory of its own.
  KernelBuilder(const Target &target, graph::LayerOp layer, llvm::StringRef name,
                const graph::SizedStrides &sized, int64_t shares);

  const Target &target() const { return machine; }
  mlir::func::FuncOp function() const { return kernel; }
  llvm::ArrayRef<Binding> bindings() const { return bound; }
  int64_t work() const { return workItems; }

  bool isGpu() const { return machine.isGpu(); }
  /// As `kernel.launch` has it; empty on a CPU.
  Shape grid() const {
    return isGpu() ? Shape{gridCount.factor, gridCount.perSize, gridCount.divisor, itemsPerGroup}
                   : Shape();
  }
  int64_t shares() const { return shareCount; }

  // Parameters.
  Pointer output() { return {*this, kernel.getArgument(0)}; }
  Pointer input(mlir::Value tensor, llvm::StringRef name = "input");
  Pointer constant(const Tensor &data, llvm::StringRef name);
  Pointer pinnedConstant(Pointer constant, llvm::StringRef name);
  Pointer scratch(DType type, int64_t elements, llvm::StringRef name, bool kept = false);
  Pointer shared(DType type, int64_t elements);
  Pointer ranges(mlir::Value tensor, int64_t elements);
  Pointer status() { return addParameter(DType::I32, "status", Status(), /*written=*/true); }
  /// Row `index` of a tensor that a kernel has as `base`. Rows lie along axis 1.
  Pointer row(mlir::Value tensor, Pointer base, Index index);

  Index loadIndex(Pointer from, Index position);

  // The size of this run, and how much of a tensor that makes worth computing.
  Index size();
  bool isSized(mlir::Value tensor, int64_t axis) const {
    return !sized.along(tensor, axis).empty();
  }
  /// Of `extent` positions that lie `stride` elements apart.
  Index live(mlir::Value tensor, int64_t extent, int64_t stride);
  Index live(mlir::Value tensor, int64_t axis);
  Count liveTiles(mlir::Value tensor, int64_t extent, int64_t stride, int64_t tile) const;

  // Loops. One with a single constant step is no loop in the result.
  using Body = llvm::function_ref<void(Index)>;
  using TileBody = llvm::function_ref<void(Index start, int64_t size)>;
  using CarryingBody = llvm::function_ref<Values(Index, Values)>;
  Values loop(llvm::StringRef name, Index begin, Index end, int64_t step, const Values &carried,
              CarryingBody body);
  void loop(llvm::StringRef name, Index begin, Index end, int64_t step, Body body);
  /// Whole tiles in a loop, then the rest.
  void forTiles(llvm::StringRef name, int64_t extent, int64_t tile, TileBody body);
  /// Only the tiles that start in `begin..end`, where `begin` is the start of one.
  void forTiles(llvm::StringRef name, int64_t extent, int64_t tile, Index begin, Index end,
                TileBody body);
  /// Covers exactly `count` positions: with whole tiles, of which the last may overlap the one
  /// before it, and one at a time where few are left. `prepare` gets the size before either loop.
  void forTilesOrSingles(llvm::StringRef name, Index count, int64_t tile,
                         llvm::function_ref<void(int64_t)> prepare, TileBody body);
  /// A CPU kernel's outermost loop, over the caller's share of `items`.
  void forWork(llvm::StringRef name, Index items, Body body);
  Index firstItem() const { return first; }
  /// The outermost loop of any kernel, over the live ones among equal tiles or parts of its result.
  void forWorkTiles(llvm::StringRef name, int64_t tile, TileBody body);
  void forParts(llvm::StringRef name, int64_t parts, Body body, Spread spread = {});
  /// Inside `forParts`: loops whose steps are independent, and on a GPU are invocations.
  void forEach(llvm::StringRef name, int64_t extent, Body body);
  void forEachTile(llvm::StringRef name, int64_t extent, int64_t tile, Index live, TileBody body);
  /// The tile with that number, which may be the short one at the end.
  void inTile(Index number, int64_t extent, int64_t tile, TileBody body);

  // On a GPU. Only the body of `forGroups` may have barriers.
  void forInvocations(llvm::StringRef name, Count count, Body body);
  void forGroups(llvm::StringRef name, Count count, Body body);
  Index invocation();
  /// The invocations of a workgroup take turns.
  void forGroupTiles(llvm::StringRef name, int64_t extent, int64_t tile, TileBody body);
  void inFirstInvocation(llvm::function_ref<void()> body);
  void barrier() { kernel::BarrierOp::create(*this); }

  void when(mlir::Value condition, llvm::function_ref<void()> body);
  mlir::Value compare(mlir::arith::CmpIPredicate predicate, Index lhs, Index rhs);

  // Vectors, of `f32` lanes for that type and of `i32` lanes for any other.
  mlir::VectorType vectorType(DType type);
  mlir::Value splat(DType type, double value);
  mlir::Value load(Pointer from, int64_t count);
  void store(Pointer to, mlir::Value value, int64_t count);
  mlir::Value broadcast(Pointer from);
  mlir::Value add(mlir::Value lhs, mlir::Value rhs);
  mlir::Value sub(mlir::Value lhs, mlir::Value rhs);
  mlir::Value mul(mlir::Value lhs, mlir::Value rhs);
  /// A quotient of floats is exact unless the layer is inexact anyway.
  mlir::Value div(mlir::Value lhs, mlir::Value rhs);
  mlir::Value max(mlir::Value lhs, mlir::Value rhs);
  mlir::Value min(mlir::Value lhs, mlir::Value rhs);
  mlir::Value shiftLeft(mlir::Value value, mlir::Value bits);
  mlir::Value shiftRight(mlir::Value value, mlir::Value bits);
  mlir::Value mulHigh(mlir::Value lhs, mlir::Value rhs);
  mlir::Value toFloat(mlir::Value value);
  mlir::Value integer(int64_t value) { return splat(DType::I32, static_cast<double>(value)); }
  mlir::Value real(double value) { return splat(DType::F32, value); }
  /// The value that leaves a reduction of `type` unchanged, and one step of that reduction.
  /// A sum must not overflow.
  mlir::Value neutral(graph::Reduction kind, DType type);
  mlir::Value reduce(graph::Reduction kind, mlir::Value total, mlir::Value value);
  /// The reduction of all lanes, in every lane.
  mlir::Value acrossLanes(graph::Reduction kind, mlir::Value value);
  /// Likewise over a workgroup, for values whose lanes are equal.
  mlir::Value acrossGroup(graph::Reduction kind, mlir::Value value);
  /// Lane `i` of each `lane(i)`.
  mlir::Value gatherLanes(int64_t count, llvm::function_ref<mlir::Value(int64_t)> lane);
  /// For all lanes at once, by the result of `compare`.
  mlir::Value choose(mlir::Value condition, mlir::Value yes, mlir::Value no);
  mlir::Value select(graph::Comparison test, mlir::Value lhs, mlir::Value rhs, mlir::Value yes,
                     mlir::Value no);

  // Runs of elements.
  void fill(Pointer to, Index count, double value);
  /// Asks for `bytes` that start `offset` bytes on, if the target has a cache. They need not exist.
  void prefetch(Pointer from, Index offset, int64_t bytes);
  static constexpr int64_t cacheLine = 64;
  void copy(Pointer to, Pointer from, Index count);

private:
  Index valueOf(Count count);
  Pointer addParameter(DType type, llvm::StringRef name, Binding binding, bool written);

  const Target &machine;
  graph::LayerOp layer;
  const graph::SizedStrides &sized;
  int64_t shareCount;
  Index sizeIndex;
  Index first;
  mlir::func::FuncOp kernel;
  llvm::SmallVector<Binding> bound;
  llvm::DenseMap<mlir::Value, Pointer> inputs;
  llvm::DenseMap<mlir::Value, Pointer> rowTables;
  llvm::DenseMap<mlir::Value, Pointer> rangesOf;
  int64_t workItems = 1;
  Count gridCount;
  int64_t itemsPerGroup = 1;
  /// This invocation's place among the steps of its part, and those that inner loops still share
  /// out.
  Index step;
  int64_t stepsLeft = 1;
};

} // namespace qc::codegen
