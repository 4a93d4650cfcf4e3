include "mlir/Pass/PassBase.td"

class GraphPass<string name> : Pass<name, "::mlir::func::FuncOp">;

//===--- Simplify: no result changes by a bit ---===//

def FoldConstants : GraphPass<"fold-constants"> {
  let summary = "Evaluate ops whose operands are all constant";
  let description = [{
    Leaves `dequantize` alone unless asked, since later passes need the integers behind it.
  }];
  let options = [Option<"dequantize", "dequantize", "bool", "false", "Also evaluate dequantize">];
}

def SinkLayoutChanges : GraphPass<"sink-layout-changes"> {
  let summary = "Move transposes and reshapes towards the outputs, where they cancel";
  let description = [{
    Importers wrap each channels-first window in two transposes. Afterwards no layout change
    separates a window from its elementwise users, and each `reduce` has adjacent axes.
  }];
}

def MoveQuantizedData : GraphPass<"move-quantized-data"> {
  let summary = "Do data movement and maxima on integers rather than on floats";
  let description = [{
    `dequantize` sinks below such an op and `quantize` rises above it.
  }];
}

def MergePadding : GraphPass<"merge-padding"> {
  let summary = "Make a pad with real zeros part of the conv that reads it";
}

//===--- Fold quantization ---===//

def TabulateFunctions : GraphPass<"tabulate-functions"> {
  let summary = "Replace any elementwise function of one byte tensor by its 256 results";
  let description = [{
    The interpreter fills the table, so no result changes. A table that only clamps becomes a
    `clamp`, and the identity disappears.
  }];
}

def SumInIntegers : GraphPass<"sum-in-integers"> {
  let summary = "Do convs, sums and products of dequantized bytes in `i32`";
  let description = [{
    The `dequantize` moves to the op's result. Declines where the weights do not prove that the sum
    fits.
  }];
}

def FormRequantize : GraphPass<"form-requantize"> {
  let summary = "Collapse dequantize, affine arithmetic, clamps and quantize into `requantize`";
  let description = [{
    Covers biases, batch norms, averages, adds and subtractions. Factors are folded in double and
    the bias stays fractional, so a result moves by at most one step.
  }];
}

def MergeClamps : GraphPass<"merge-clamps"> {
  let summary = "Make an integer clamp part of the range of the op before it";
}

def LinearizeAdds : GraphPass<"linearize-adds"> {
  let summary = "Replace the add of two byte tensors by two multiplies and a shift, where exact";
  let description = [{
    TFLite's add takes three 64-bit products, and PyTorch's takes floats. The cheaper form is used
    only if it gives the same byte for all 65,536 pairs of inputs.
  }];
}

def ExplainFloats : GraphPass<"explain-floats"> {
  let summary = "Record on each op that still computes in float why it does";
}

//===--- Schedule and build ---===//

def FuseLayers : GraphPass<"fuse-layers"> {
  let summary = "Group ops into layers, each of which becomes one kernel";
  let description = [{
    Afterwards the function holds only layers, constants and reshapes, and each of its results is
    written by a layer of its own.
  }];
}

def BuildKernels : Pass<"build-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn each layer into a kernel for a target, and pack its weights";
  let description = [{
    Needs `fuse-layers`. The model function then takes pointers to its inputs and outputs, and
    holds one launch for each layer, in order.
  }];
  let options = [Option<"targetName", "target", "std::string", "\"c\"", "The target's name">];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::qc::kernel::KernelDialect"];
}

def MergeKernels : Pass<"merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of equal kernels";
}

def PlanMemory : Pass<"plan-memory", "::mlir::ModuleOp"> {
  let summary = "Place every buffer in one arena";
  let description = [{
    Buffers that are live during the same launch never overlap.
  }];
  let options = [Option<"alignment", "alignment", "int64_t", "16", "Of every offset, in bytes">];
}
