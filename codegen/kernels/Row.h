#pragma once

#include "codegen/kernels/Epilogue.h"

namespace qc::codegen {

/// Neighbouring elements in memory, spread over the lanes.
class Row {
public:
  using LaneFunction = llvm::function_ref<mlir::Value(mlir::Value)>;

  /// Takes the column, the count and the lanes of one vector.
  using VectorFunction = llvm::function_ref<mlir::Value(Index, int64_t, mlir::Value)>;

  Row(KernelBuilder &b, Pointer start, int64_t width, bool byGroup = false)
      : b(b), start(start), width(width), byGroup(byGroup) {}
  /// One of a tensor's, inside a loop that is spread as `spreadFor` says.
  Row(KernelBuilder &b, mlir::Value tensor, int64_t width, Index index)
      : Row(b, b.input(tensor).at(index * width, "values"), width, spreadFor(b, width).byGroup) {}

  /// A row that is long enough gets a workgroup, and a short one an invocation.
  static Spread spreadFor(KernelBuilder &b, int64_t width) {
    return {.byGroup = b.isGpu() && width >= b.target().groupSize};
  }

  /// A constant row of `0, 1, ...`.
  static Pointer positions(KernelBuilder &b, int64_t width);

  /// Reduces `function` of each element, and gives the result in every lane.
  mlir::Value reduce(
      graph::Reduction kind, llvm::StringRef name,
      LaneFunction function = [](mlir::Value x) { return x; });
  /// `type` is that of the function's results, if not the elements'.
  mlir::Value reduceAt(graph::Reduction kind, llvm::StringRef name, VectorFunction function,
                       std::optional<DType> type = {});

  /// Each vector goes to the invocation that reads it in a reduction.
  void forVectors(llvm::function_ref<void(Index, int64_t, mlir::Value)> body);
  /// In one invocation.
  void once(llvm::function_ref<void()> body) { byGroup ? b.inFirstInvocation(body) : body(); }

  /// Stores a function of each element, as the epilogue's row `index`.
  void emit(Epilogue &epilogue, Index index, LaneFunction function);
  /// Stores one value as the epilogue's result for this row.
  void emitOne(Epilogue &epilogue, Index index, mlir::Value value);

private:
  void forTiles(int64_t tile, KernelBuilder::TileBody body);

  KernelBuilder &b;
  Pointer start;
  int64_t width;
  /// The invocations of a workgroup share the work, and all get a reduction's result.
  bool byGroup;
};

} // namespace qc::codegen
