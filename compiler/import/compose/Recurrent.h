#pragma once

#include "compiler/import/compose/Expr.h"

// Recurrent layers in float, written out step by step.
namespace qc::compose {

/// What a step passes on, each `[batch, H]`. Only an LSTM has a cell.
struct Memory {
  mlir::Value hidden;
  mlir::Value cell = {};
};

/// Takes the input's share of the gates, `[batch, gates * H]`.
using Step = std::function<Memory(mlir::Value fromInput, Memory before)>;
/// The hidden state's share of the gates.
using Projection = std::function<mlir::Value(mlir::Value hidden)>;

Step simpleStep(GraphBuilder &g, Projection recurrent, Expr (*activation)(Expr));
/// `order` has a letter for each gate: `i`nput, `f`orget, `c`ell and `o`utput. A `cellLimit` of 0
/// is none.
Step lstmStep(GraphBuilder &g, Projection recurrent, llvm::StringRef order, double cellLimit = 0);
/// The gates are `r`eset, update `z` and `n`ew. With `resetsFirst` the new gate is projected from
/// the state after the reset.
Step gruStep(GraphBuilder &g, Projection recurrent, llvm::StringRef order,
             bool resetsFirst = false);

/// Runs over the first axis, updates `memory`, and gives each step's hidden state.
mlir::Value scan(GraphBuilder &g, mlir::Value fromInputs, Memory &memory, const Step &step,
                 bool isBackward = false);

} // namespace qc::compose
