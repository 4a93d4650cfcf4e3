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

def SwapRotaryHalves : GraphPass<"swap-rotary-halves"> {
  let summary = "Turn the slices and the concat of a rotary embedding into one reversed slice";
  let description = [{
    The whole embedding then fuses into one layer.
  }];
}

def SelectRowsEarly : GraphPass<"select-rows-early"> {
  let summary = "Take the wanted rows before the linear layers that work on each row alone";
  let description = [{
    A language model keeps only its last token, and a classifier only its first.
  }];
}

def GatherInPlace : GraphPass<"gather-in-place"> {
  let summary = "Pick slices along a middle axis without moving that axis to the front";
  let description = [{
    A model with a dynamic size keeps its embeddings, which can follow that size.
  }];
}

def ReadKeysInPlace : GraphPass<"read-keys-in-place"> {
  let summary = "Let attention read keys and values that are quantized, or lie by position";
  let description = [{
    A run then touches only the part of a cache that its queries reach.
  }];
}

def MergePadding : GraphPass<"merge-padding"> {
  let summary = "Make a pad with real zeros part of the conv that reads it";
}

def DropFloatEdges : GraphPass<"drop-float-edges"> {
  let summary = "Let the caller pass the integers behind a float input or output";
  let description = [{
    Changes the function's type. An edge stays if it is not just one quantize or dequantize.
  }];
}

//===--- Fold quantization ---===//

def TabulateFunctions : GraphPass<"tabulate-functions"> {
  let summary = "Replace any elementwise function of one byte tensor by its 256 results";
  let description = [{
    The interpreter fills the table, so no result changes. A table that only clamps becomes a
    `clamp`, and the identity disappears.
  }];
}

def FormNorms : GraphPass<"form-norms"> {
  let summary = "Replace an RMS norm that is spelled out by `normalize`";
}

def SplitWideConvs : GraphPass<"split-wide-convs"> {
  let summary = "Write a conv on 16-bit codes as a sum of convs on bytes";
  let description = [{
    An input and a weight each become a high and a low byte, so that every target's byte kernels serve,
    and no sum can wrap. Weights that a zero point moves out of int8 are moved back, and the window's sum
    makes up the difference.
  }];
}

def SumInIntegers : GraphPass<"sum-in-integers"> {
  let summary = "Do convs, sums and products of dequantized bytes in `i32`";
  let description = [{
    The `dequantize` moves to the op's result. Declines where the weights do not prove that the sum
    fits.
  }];
}

def ScaleSums : GraphPass<"scale-sums"> {
  let summary = "Apply scales that vary by token, or along a filter, after summing";
  let description = [{
    A conv whose input is quantized at run time sums the integers. The input's zero point times each
    filter's total is then taken off, and the input's scale applied. An embedding, and a linear layer
    with any other input, keep their weights as integers. Run `sum-in-integers` first, which does
    better where it can.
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

def FoldDeadChannels : GraphPass<"fold-dead-channels"> {
  let summary = "Remove channels that are constant, or that nothing reads, between two convs";
  let description = [{
    A filter of zeros gives a constant channel, which becomes part of the next conv's bias. No
    result changes, so a constant other than zero stays where padding would tell borders apart.
  }];
}

def ExplainFloats : GraphPass<"explain-floats"> {
  let summary = "Record on each op that still computes in float why it does";
}

//===--- Schedule and build ---===//

def PlaceResults : GraphPass<"place-results"> {
  let summary = "Decide which updates run in place, and copy results that need memory of their own";
  let description = [{
    Afterwards each output is written by an op of its own, which no check depends on. Each state is
    updated in place, or else overwritten by a copy.
  }];
}

def FuseLayers : GraphPass<"fuse-layers"> {
  let summary = "Group ops into layers, each of which becomes one kernel";
  let description = [{
    Afterwards the function holds only layers, constants and reshapes.
  }];
}

def TargetOption : Option<"targetName", "target", "std::string", "\"c\"", "The target's name">;
def GoalOption : Option<"goal", "optimize", "std::string", "\"speed\"", "speed, size or ram">;
def InputsOption : Option<"inputsInArena", "inputs-in-arena", "bool", "false",
                          "The model's inputs lie in the arena, and may be overwritten">;

def ThreadsOption : Option<"threads", "threads", "int64_t", "1", "The shares of a large layer">;

def MergeGroups : GraphPass<"merge-groups"> {
  let summary = "Join an integer conv's groups until their filters fill a vector";
  let description = [{
    The new weights are zeros, and take the place of a kernel's padding.
  }];
  let options = [Option<"lanes", "lanes", "int64_t", "16", "Filters in a vector">];
}

def OrderLayers : GraphPass<"order-layers"> {
  let summary = "Run branches in the order that keeps the fewest bytes live";
  let description = [{
    The order changes only if the peak falls.
  }];
  let options = [InputsOption];
}

def OrderEffects : GraphPass<"order-effects"> {
  let summary = "Run checks first, and the copies that overwrite state last";
  let description = [{
    So a run that returns an error has written to nothing but the arena.
  }];
}

def StreamLayers : GraphPass<"stream-layers"> {
  let summary = "Choose the layers that run a row at a time";
  let description = [{
    In a stream, only a few rows of each inner tensor exist at once, and the output may overwrite the
    input. With a limit, the choice is the fastest that fits by estimate, or else the smallest.
    Without, it is the smallest that costs no more time than the target and the goal allow. A model with
    threads or a dynamic size, or for a GPU, has no streams.
  }];
  let options = [TargetOption, GoalOption, InputsOption, ThreadsOption,
                 Option<"arenaLimit", "arena-limit", "int64_t", "-1", "In bytes; negative for none">];
}

def BuildKernels : Pass<"build-kernels", "::mlir::ModuleOp"> {
  let summary = "Turn each layer into a kernel for a target, and pack its weights";
  let description = [{
    Needs `place-results` and `fuse-layers`. The model function then takes pointers to its inputs and outputs, and
    holds one launch for each layer, in order.
  }];
  let options = [TargetOption, GoalOption, InputsOption, ThreadsOption];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::qc::kernel::KernelDialect"];
}

def MergeKernels : Pass<"merge-kernels", "::mlir::ModuleOp"> {
  let summary = "Keep one of each set of equal kernels";
}

def PlanMemory : Pass<"plan-memory", "::mlir::ModuleOp"> {
  let summary = "Place every buffer in one arena";
  let description = [{
    Bytes that are live at the same step never share an address.
  }];
  let options = [Option<"alignment", "alignment", "int64_t", "16", "Of every offset, in bytes">,
                 Option<"bySize", "by-size", "bool", "false",
                        "Reuse memory only for buffers of the same size, which suits threads">,
                 Option<"fastBytes", "fast-bytes", "int64_t", "-1",
                        "The arena's limit; what does not fit goes to a second, slow one">];
}
