include "dialects/Attributes.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kernel_Dialect : Dialect {
  let name = "kernel";
  let cppNamespace = "::qc::kernel";
  let summary = "Buffers, launches and the vector ops that `arith` would lose";
  let description = [{
    A kernel is a function of `scf` loops, `arith` and `math` on indices and vectors, and these ops.
    A vector is one register of `i32` or `f32` lanes: narrower integers widen when loaded and
    saturate when stored. Each op on vectors is one helper in `runtime-stub/`.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Kernel_PointerType : TypeDef<Kernel_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
  let genVerifyDecl = 1;
}

class Kernel_OpaqueType<string name, string typeMnemonic, string text> : TypeDef<Kernel_Dialect, name> {
  let mnemonic = typeMnemonic;
  let summary = text;
}
// The target's dot tile gives these their shapes.
def Kernel_InputsType : Kernel_OpaqueType<"Inputs", "inputs", "the inputs of one dot">;
def Kernel_WeightsType : Kernel_OpaqueType<"Weights", "weights", "the weights of one dot">;
def Kernel_SumsType : Kernel_OpaqueType<"Sums", "sums", "sums that are still in accumulators">;

def Kernel_Words : FixedVectorOfRankAndType<[1], [I32]>;
def Kernel_Floats : FixedVectorOfRankAndType<[1], [F32]>;
def Kernel_Vector : FixedVectorOfRankAndType<[1], [I32, F32]>;

class Kernel_Op<string mnemonic, list<Trait> traits = []> : Op<Kernel_Dialect, mnemonic, traits> {
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Kernel_LaneOp<string mnemonic, list<Trait> traits = []>
    : Kernel_Op<mnemonic, traits # [Pure, SameOperandsAndResultType]> {
  let assemblyFormat = "operands attr-dict `:` type($result)";
}

defvar Reads = MemoryEffects<[MemRead]>;
defvar Writes = MemoryEffects<[MemWrite]>;
defvar ReadsAndWrites = MemoryEffects<[MemRead, MemWrite]>;

//===--- The model function ---===//

def Kernel_BufferOp : Kernel_Op<"buffer", [MemoryEffects<[MemAlloc]>]> {
  let summary = "A part of an arena";
  let description = [{
    `plan-memory` chooses the offset, and whether it is in the `slow` arena. A `kept` buffer holds
    its contents from one work item to the next, so a write does not end their life. A buffer with
    an `input` number holds that input of the model when the model starts.

    A buffer with `rows` is not contiguous. Each row gets an offset of its own, for as long as it
    lives, and `row_table` tells a kernel where.

    - C1: the size is positive and a multiple of the rows, and the offset is not negative.
  }];
  let arguments = (ins IntAttr:$bytes, OptionalAttr<IntAttr>:$offset, UnitAttr:$slow, UnitAttr:$kept,
                       OptionalAttr<IntAttr>:$input, ZeroByDefault:$rows,
                       OptionalAttr<DenseI64ArrayAttr>:$row_offsets);
  let results = (outs Kernel_PointerType:$result);
  let assemblyFormat = "$bytes (`at` $offset^)? attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Kernel_RowTableOp : Kernel_Op<"row_table", [Pure]> {
  let summary = "For each row of a buffer, the `i32` number of elements from the buffer's pointer";
  let arguments = (ins Kernel_PointerType:$buffer);
  let results = (outs Kernel_PointerType:$result);
}

def Kernel_WeightsOp : Kernel_Op<"weights", [Pure]> {
  let summary = "Read-only data, laid out as its kernel reads it";
  let description = [{
    A whole vector may be loaded from any element on.

    - C1: the pointer has the elements' type.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Kernel_PointerType:$result);
  let assemblyFormat = "$value attr-dict `->` qualified(type($result))";
  let hasVerifier = 1;
}

def Kernel_StateOp : Kernel_Op<"state"> {
  let summary = "A part of the memory that lasts between runs, and what a reset puts there";
  let arguments = (ins ElementsAttr:$initial, IntAttr:$offset);
  let results = (outs Kernel_PointerType:$result);
}

def Kernel_SizeOp : Kernel_Op<"size"> {
  let summary = "Points to this run's size; the model returns an error unless it is `least..bound`";
  let arguments = (ins IntAttr:$least, IntAttr:$bound);
  let results = (outs Kernel_PointerType:$result);
}

def Kernel_StatusOp : Kernel_Op<"status", [Pure]> {
  let summary = "Points to a zero; the model returns an error after a launch that changes it";
  let results = (outs Kernel_PointerType:$result);
}

def Kernel_LaunchOp : Kernel_Op<"launch", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs one layer";
  let description = [{
    A kernel's job is `work` independent items. It takes the first operand as its output, then the
    others, then the range of items to do. `summary` and `method` tell a person what it computes
    and how.

    In a stream, `rows` holds three numbers for each pointer: item `i` touches `length` bytes from
    `start + i * step` on. Each item writes a row of `output_bytes`, or else, if the kernel
    `accumulates`, the last writes them all. Elsewhere every byte may be touched.

    With `parallel_from`, the items go to different threads in a run whose size is at least that. If
    the kernel `packs` an output, `output_bytes` is for the bound, and shrinks with the size.

    On a GPU the range is unused. `grid` holds `factor, per_size, divisor, per_group`: there are
    `factor` items, times `ceil(size * per_size / divisor)` unless `per_size` is 0, and a workgroup does
    `per_group` of them.

    - C1: the kernel exists and takes these operands and two indices.
    - C2: `rows` is empty or covers every pointer.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<Kernel_PointerType>:$pointers,
                       IntAttr:$work, IntAttr:$output_bytes, StrAttr:$summary, StrAttr:$method,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$rows, UnitAttr:$accumulates,
                       ZeroByDefault:$parallel_from, UnitAttr:$packs,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$grid);
  let assemblyFormat = "$kernel `(` $pointers `)` attr-dict `:` qualified(type($pointers))";
}

def Kernel_StreamOp : Kernel_Op<"stream", [NoTerminator, SingleBlock]> {
  let summary = "Runs launches an item at a time, in turns";
  let description = [{
    Each step names the launch that does its next item.

    - C1: the region holds launches only, and each has as many steps as items.
  }];
  let arguments = (ins DenseI32ArrayAttr:$steps);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$steps attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

//===--- Memory ---===//

def Kernel_OffsetOp : Kernel_Op<"offset", [Pure, AllTypesMatch<["base", "result"]>]> {
  let summary = "A pointer moved by a number of elements";
  let arguments = (ins Kernel_PointerType:$base, Index:$elements);
  let results = (outs Kernel_PointerType:$result);
  let assemblyFormat = "$base `,` $elements attr-dict `:` qualified(type($base))";
}

def Kernel_PinOp : Kernel_Op<"pin", [Writes, AllTypesMatch<["base", "result"]>]> {
  let summary = "The same pointer, of which the C compiler may assume nothing";
  let description = [{
    On a core with few registers, compilers otherwise hoist a tile's loads and addresses out of its
    loop, only to spill them.
  }];
  let arguments = (ins Kernel_PointerType:$base);
  let results = (outs Kernel_PointerType:$result);
}

def Kernel_LoadIndexOp : Kernel_Op<"load_index", [Reads]> {
  let summary = "Reads an integer as an index";
  let arguments = (ins Kernel_PointerType:$from, Index:$position);
  let results = (outs Index:$result);
}

def Kernel_LoadOp : Kernel_Op<"load", [Reads]> {
  let summary = "Reads `count` elements into the first lanes; the other lanes hold any value";
  let description = [{
    - C1: `count` fits the vector, and floats load as floats and integers as integers.
  }];
  let arguments = (ins Kernel_PointerType:$from, IntAttr:$count);
  let results = (outs Kernel_Vector:$result);
  let hasVerifier = 1;
}

def Kernel_LoadPairsOp : Kernel_Op<"load_pairs", [Reads]> {
  let summary = "Reads `count` pairs of bytes, each counted from its type's lowest value, as 16 bits";
  let arguments = (ins Kernel_PointerType:$from, IntAttr:$count);
  let results = (outs Kernel_Words:$result);
}

def Kernel_BroadcastOp : Kernel_Op<"broadcast", [Reads]> {
  let summary = "Reads one element into every lane";
  let description = [{
    - C1: floats load as floats and integers as integers.
  }];
  let arguments = (ins Kernel_PointerType:$from);
  let results = (outs Kernel_Vector:$result);
  let hasVerifier = 1;
}

def Kernel_StoreOp : Kernel_Op<"store", [Writes]> {
  let summary = "Writes the first `count` lanes, which the type must hold";
  let description = [{
    - C1: as for `load`.
  }];
  let arguments = (ins Kernel_PointerType:$to, Kernel_Vector:$value, IntAttr:$count);
  let hasVerifier = 1;
}

def Kernel_NarrowOp : Kernel_Op<"narrow", [Writes]> {
  let summary = "Writes `clamp(lane + zero_point, min, max)` as bytes, for `count` lanes";
  let description = [{
    Several vectors share one saturating pack, and the clamp then costs one instruction for all.

    - C1: the pointer is to bytes, and `count` ends in the last of 1 to 4 vectors.
  }];
  let arguments = (ins Kernel_PointerType:$to, Variadic<Kernel_Words>:$values, IntAttr:$count,
                       IntAttr:$zero_point, IntAttr:$min, IntAttr:$max);
  let hasVerifier = 1;
}

def Kernel_TranslateOp : Kernel_Op<"translate", [ReadsAndWrites]> {
  let summary = "Writes `table[byte & 255]` for `count` bytes, which fit one register; it may work in place";
  let arguments = (ins Kernel_PointerType:$to, Kernel_PointerType:$from, Kernel_PointerType:$table,
                       IntAttr:$count);
}

def Kernel_FillOp : Kernel_Op<"fill", [Writes]> {
  let summary = "Writes `count` copies of a number";
  let arguments = (ins Kernel_PointerType:$to, Index:$count, RealAttr:$value);
}

def Kernel_CopyOp : Kernel_Op<"copy", [ReadsAndWrites, AllTypesMatch<["to", "from"]>]> {
  let summary = "Copies `count` elements";
  let arguments = (ins Kernel_PointerType:$to, Kernel_PointerType:$from, Index:$count);
}

def Kernel_CheckOp : Kernel_Op<"check", [ReadsAndWrites]> {
  let summary = "Copies `count` integers as `i32`, and sets `status` if one is outside `min..max`";
  let arguments = (ins Kernel_PointerType:$from, Kernel_PointerType:$to, Kernel_PointerType:$status,
                       IntAttr:$count, IntAttr:$min, IntAttr:$max);
}

def Kernel_CallOp : Kernel_Op<"call", [ReadsAndWrites, AttrSizedOperandSegments]> {
  let summary = "Calls a C function with an array for each of the lists";
  let arguments = (ins Variadic<Kernel_PointerType>:$inputs, Variadic<Kernel_PointerType>:$outputs,
                       Variadic<Kernel_PointerType>:$shapes, StrAttr:$callee);
}

def Kernel_TopKOp : Kernel_Op<"top_k", [ReadsAndWrites]> {
  let summary = "One row of a `graph.top_k`, from `length` values to `count` positions";
  let arguments = (ins Kernel_PointerType:$to, Kernel_PointerType:$from, IntAttr:$length, IntAttr:$count);
}

def Kernel_SuppressOp : Kernel_Op<"suppress", [ReadsAndWrites]> {
  let summary = "One row of a `graph.suppress`, with room for `length` candidates";
  let arguments = (ins Kernel_PointerType:$to, Kernel_PointerType:$scores, Kernel_PointerType:$boxes,
                       Kernel_PointerType:$candidates, IntAttr:$length, IntAttr:$count,
                       RealAttr:$least_score, RealAttr:$greatest_overlap);
}

def Kernel_ExtendOp : Kernel_Op<"extend", [ReadsAndWrites]> {
  let summary = "Copies `count` integers from `i32` to `i64`";
  let arguments = (ins Kernel_PointerType:$to, Kernel_PointerType:$from, IntAttr:$count);
}

def Kernel_PrefetchOp : Kernel_Op<"prefetch", [Writes]> {
  let summary = "Asks for the cache line `bytes` further on, which need not exist";
  let arguments = (ins Kernel_PointerType:$from, Index:$bytes);
}

def Kernel_StageOp : Kernel_Op<"stage", [ReadsAndWrites]> {
  let summary = "Converts bytes to the type that the dot instruction takes";
  let description = [{
    Writes `rows[r][i]` to `to[i * rows.size() + r]` for `i < count`. Between `i8` and `ui8`, each
    value moves by 128.

    - C1: there is at least one row, and the rows are bytes of one type.
  }];
  let arguments = (ins Kernel_PointerType:$to, Index:$count, Variadic<Kernel_PointerType>:$rows);
  let hasVerifier = 1;
}

//===--- The dot tile ---===//

def Kernel_LoadWeightsOp : Kernel_Op<"load_weights", [Reads]> {
  let summary = "Reads packed weights for every lane";
  let arguments = (ins Kernel_PointerType:$from);
  let results = (outs Kernel_WeightsType:$result);
}

def Kernel_LoadNibblesOp : Kernel_Op<"load_nibbles", [Reads]> {
  let summary = "Like `load_weights`, from the low or the high nibbles of the bytes";
  let arguments = (ins Kernel_PointerType:$from, UnitAttr:$high);
  let results = (outs Kernel_WeightsType:$result);
}

def Kernel_PartOfWeightsOp : Kernel_Op<"part_of_weights", [Pure]> {
  let summary = "The weights of one vector of filters, where a load brings several";
  let arguments = (ins Kernel_WeightsType:$loaded, IntAttr:$part);
  let results = (outs Kernel_WeightsType:$result);
}

def Kernel_WidenWeightsOp : Kernel_Op<"widen_weights", [ReadsAndWrites]> {
  let summary = "Converts `count` packed weights to the `i16` that a dot reads from memory";
  let arguments = (ins Kernel_PointerType:$to, Index:$count, Kernel_PointerType:$from);
}

def Kernel_UnpackNibblesOp : Kernel_Op<"unpack_nibbles", [ReadsAndWrites]> {
  let summary = "Converts `count` 4-bit weights to `i8`";
  let description = [{
    A nibble holds its weight plus 8. The low nibbles of a vector's worth of bytes come first, and
    then the high ones. `count` covers whole vectors.
  }];
  let arguments = (ins Kernel_PointerType:$to, Index:$count, Kernel_PointerType:$from);
}

def Kernel_LoadInputsOp : Kernel_Op<"load_inputs", [Reads]> {
  let summary = "Reads staged inputs for every lane";
  let arguments = (ins Kernel_PointerType:$from);
  let results = (outs Kernel_InputsType:$result);
}

def Kernel_BroadcastInputsOp : Kernel_Op<"broadcast_inputs", [Reads]> {
  let summary = "Reads one lane's staged inputs into every lane";
  let arguments = (ins Kernel_PointerType:$from);
  let results = (outs Kernel_InputsType:$result);
}

def Kernel_DotOp : Kernel_Op<"dot", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "Adds to each lane the exact sum of its inputs times its weights";
  let description = [{
    The sum must not overflow.
  }];
  let arguments = (ins AnyTypeOf<[Kernel_Words, Kernel_SumsType]>:$sum, Kernel_InputsType:$inputs,
                       Kernel_WeightsType:$weights);
  let results = (outs AnyTypeOf<[Kernel_Words, Kernel_SumsType]>:$result);
}

def Kernel_PairInputsOp : Kernel_Op<"pair_inputs", [Reads]> {
  let summary = "Reads one dot's staged inputs for each of two pixels";
  let arguments = (ins Kernel_PointerType:$first, Kernel_PointerType:$second);
  let results = (outs Kernel_InputsType:$result);
}

def Kernel_DotPairOp : Kernel_Op<"dot_pair", [Pure, AllTypesMatch<["sum", "result"]>]> {
  let summary = "Like `dot`, where each half of the lanes is for one pixel and the same filters";
  let arguments = (ins Kernel_Words:$sum, Kernel_InputsType:$inputs, Kernel_WeightsType:$weights);
  let results = (outs Kernel_Words:$result);
}

def Kernel_HalvesOp : Kernel_Op<"halves", [Pure, SameOperandsAndResultType]> {
  let summary = "The low or the high half of one vector's lanes, and then that of another's";
  let arguments = (ins Kernel_Words:$first, Kernel_Words:$second, UnitAttr:$high);
  let results = (outs Kernel_Words:$result);
}

// A core may have a single accumulator, so the next three keep their order.

def Kernel_ZeroSumsOp : Kernel_Op<"zero_sums", [Writes]> {
  let summary = "Clears accumulators";
  let results = (outs Kernel_SumsType:$result);
}

def Kernel_DotRunOp : Kernel_Op<"dot_run", [ReadsAndWrites]> {
  let summary = "`count` dots on neighbouring inputs, which every lane shares, and weights";
  let description = [{
    - C1: `count` is positive.
  }];
  let arguments = (ins Kernel_SumsType:$sum, Kernel_PointerType:$inputs,
                       Kernel_PointerType:$weights, IntAttr:$count);
  let results = (outs Kernel_SumsType:$result);
  let hasVerifier = 1;
}

def Kernel_FinishSumsOp : Kernel_Op<"finish_sums", [Writes]> {
  let summary = "Moves accumulators into an ordinary vector";
  let arguments = (ins Kernel_SumsType:$sum);
  let results = (outs Kernel_Words:$result);
}

//===--- Workgroups ---===//

def Kernel_GroupOp : Kernel_Op<"group", [Pure]> {
  let summary = "The number of this workgroup, which may be past the last";
  let results = (outs Index:$result);
}

def Kernel_InvocationOp : Kernel_Op<"invocation", [Pure]> {
  let summary = "The number of this invocation in its workgroup";
  let results = (outs Index:$result);
}

def Kernel_SharedOp : Kernel_Op<"shared", [MemoryEffects<[MemAlloc]>]> {
  let summary = "Memory that a workgroup shares";
  let arguments = (ins IntAttr:$bytes);
  let results = (outs Kernel_PointerType:$result);
}

def Kernel_BarrierOp : Kernel_Op<"barrier", [ReadsAndWrites]> {
  let summary = "Waits for the whole workgroup, and for what it has written to shared memory";
}

def Kernel_StoreInputsOp : Kernel_Op<"store_inputs", [Writes]> {
  let summary = "Writes the inputs of one dot as `i8`";
  let arguments = (ins Kernel_PointerType:$to, Kernel_InputsType:$inputs);
}

def Kernel_StoreWeightsOp : Kernel_Op<"store_weights", [Writes]> {
  let summary = "Writes each lane's weights of one dot, `pitch` bytes apart";
  let arguments = (ins Kernel_PointerType:$to, Kernel_WeightsType:$weights, IntAttr:$pitch);
}

def Kernel_HasMatricesOp : Kernel_Op<"has_matrices", [Pure]> {
  let summary = "Whether the shader's tier has cooperative matrices, or `lacks` them";
  let arguments = (ins UnitAttr:$lacks);
  let results = (outs I1:$result);
}

def Kernel_MultiplyMatricesOp : Kernel_Op<"multiply_matrices", [ReadsAndWrites]> {
  let summary = "The whole workgroup adds `lhs` times the transpose of `rhs` to the `i32` sums";
  let description = [{
    All are in shared memory. The factors have `depth` bytes in a row, and their rows lie `pitch` bytes
    apart. The device's tiles must divide all three sizes.
  }];
  let arguments = (ins Kernel_PointerType:$sums, Kernel_PointerType:$lhs, Kernel_PointerType:$rhs,
                       IntAttr:$rows, IntAttr:$columns, IntAttr:$depth, IntAttr:$pitch);
}

//===--- Arithmetic ---===//

def Kernel_DotHalvesOp : Kernel_LaneOp<"dot_halves"> {
  let summary = "Adds to `sum` the products of the two signed 16-bit halves of each lane, and wraps";
  let arguments = (ins Kernel_Words:$sum, Kernel_Words:$lhs, Kernel_Words:$rhs);
  let results = (outs Kernel_Words:$result);
}

def Kernel_MulHighOp : Kernel_LaneOp<"mul_high"> {
  let summary = "`(lhs * rhs + 2^30) >> 31`, with a 64-bit product";
  let arguments = (ins Kernel_Words:$lhs, Kernel_Words:$rhs);
  let results = (outs Kernel_Words:$result);
}

def Kernel_HighWordOp : Kernel_LaneOp<"high_word"> {
  let summary = "`(lhs * rhs) >> 32`, with a 64-bit product";
  let arguments = (ins Kernel_Words:$lhs, Kernel_Words:$rhs);
  let results = (outs Kernel_Words:$result);
}

def Kernel_RoundingShiftOp : Kernel_LaneOp<"rounding_shift"> {
  let summary = "`value * 2^exponent` with ties rounded up, for an exponent of -31 to 0";
  let arguments = (ins Kernel_Words:$value, Kernel_Words:$exponent);
  let results = (outs Kernel_Words:$result);
}

def Kernel_MaxOp : Kernel_LaneOp<"max"> {
  let summary = "`lhs > rhs ? lhs : rhs`, so that operand order decides what NaN does";
  let arguments = (ins Kernel_Vector:$lhs, Kernel_Vector:$rhs);
  let results = (outs Kernel_Vector:$result);
}

def Kernel_MinOp : Kernel_LaneOp<"min"> {
  let summary = "`lhs < rhs ? lhs : rhs`";
  let arguments = (ins Kernel_Vector:$lhs, Kernel_Vector:$rhs);
  let results = (outs Kernel_Vector:$result);
}

def Kernel_CompareOp : Kernel_Op<"compare", [Pure, SameTypeOperands]> {
  let summary = "All ones where the lanes pass a `graph.select`'s test, and else zero";
  let arguments = (ins Kernel_Vector:$lhs, Kernel_Vector:$rhs, StrAttr:$test);
  let results = (outs Kernel_Words:$result);
}

def Kernel_BlendOp : Kernel_Op<"blend", [Pure, AllTypesMatch<["yes", "no", "result"]>]> {
  let summary = "The bits of `yes` where the mask has ones, and of `no` elsewhere";
  let arguments = (ins Kernel_Words:$mask, Kernel_Vector:$yes, Kernel_Vector:$no);
  let results = (outs Kernel_Vector:$result);
}

def Kernel_MultiplyAddOp : Kernel_LaneOp<"multiply_add"> {
  let summary = "`sum + lhs * rhs`, rounded once or twice as the target likes";
  let arguments = (ins Kernel_Floats:$sum, Kernel_Floats:$lhs, Kernel_Floats:$rhs);
  let results = (outs Kernel_Floats:$result);
}

def Kernel_RoundOp : Kernel_Op<"round", [Pure, SameOperandsAndResultShape]> {
  let summary = "The nearest integer, ties to even, of a float that `i32` can hold";
  let arguments = (ins Kernel_Floats:$input);
  let results = (outs Kernel_Words:$result);
}

def Kernel_LookupOp : Kernel_Op<"lookup", [Reads, AllTypesMatch<["index", "result"]>]> {
  let summary = "`table[index & 255]`, from a table of bytes or `i32`";
  let arguments = (ins Kernel_PointerType:$table, Kernel_Words:$index);
  let results = (outs Kernel_Words:$result);
}

def Kernel_KeepOp : Kernel_LaneOp<"keep"> {
  let summary = "The first `count` lanes of `value`, and `rest` in the others";
  let arguments = (ins Kernel_Vector:$value, Kernel_Vector:$rest, IntAttr:$count);
  let results = (outs Kernel_Vector:$result);
}

def Kernel_SumLanesOp : Kernel_LaneOp<"sum_lanes"> {
  let summary = "The sum of all lanes, in every lane";
  let arguments = (ins Kernel_Vector:$input);
  let results = (outs Kernel_Vector:$result);
}

def Kernel_MinLanesOp : Kernel_LaneOp<"min_lanes"> {
  let summary = "The minimum of all lanes, in every lane";
  let arguments = (ins Kernel_Vector:$input);
  let results = (outs Kernel_Vector:$result);
}

def Kernel_MaxLanesOp : Kernel_LaneOp<"max_lanes"> {
  let summary = "The maximum of all lanes, in every lane";
  let arguments = (ins Kernel_Vector:$input);
  let results = (outs Kernel_Vector:$result);
}
