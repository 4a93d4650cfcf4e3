include "dialects/Attributes.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Graph_Dialect : Dialect {
  let name = "graph";
  let cppNamespace = "::qc::graph";
  let summary = "A model as operations on whole tensors";
  let description = [{
    Every importer produces this dialect, and the interpreter defines it. Shapes are static, `i8`,
    `i16` and `i32` are signed, and windows run channels-last. Float arithmetic is IEEE float32,
    rounded after every step; `i32` arithmetic wraps.

    The operands of an elementwise op have rank 0, or the result's rank with each size either
    the result's or 1. A scale's shape therefore states its granularity.

    A model is a function. State is a pair of an argument and a result, after the inputs and the
    outputs. A size that varies between runs is an argument too: every tensor has room for its bound,
    and `sized` ops say which part is live.
  }];
}

class Graph_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::qc::graph";
}

def Graph_Rounding : Graph_Enum<"Rounding", "how a real number becomes an integer", [
  I32EnumAttrCase<"Even", 0, "even">, I32EnumAttrCase<"Away", 1, "away">,
  I32EnumAttrCase<"Divided", 2, "divided">]>;

def Graph_UnaryKind : Graph_Enum<"UnaryKind", "function of one float", [
  I32EnumAttrCase<"Exp", 0, "exp">, I32EnumAttrCase<"Tanh", 1, "tanh">,
  I32EnumAttrCase<"Erf", 2, "erf">, I32EnumAttrCase<"Sqrt", 3, "sqrt">,
  I32EnumAttrCase<"Sin", 4, "sin">, I32EnumAttrCase<"Cos", 5, "cos">,
  I32EnumAttrCase<"Log", 6, "log">]>;

def Graph_Comparison : Graph_Enum<"Comparison", "test of two numbers", [
  I32EnumAttrCase<"Less", 0, "less">, I32EnumAttrCase<"AtMost", 1, "at_most">,
  I32EnumAttrCase<"Equal", 2, "equal">]>;

def Graph_Sizing : Graph_Enum<"Sizing", "what happens around a tensor's live part", [
  I32EnumAttrCase<"Mark", 0, "mark">, I32EnumAttrCase<"Fill", 1, "fill">,
  I32EnumAttrCase<"Unpack", 2, "unpack">, I32EnumAttrCase<"Pack", 3, "pack">]>;

def Graph_BinaryKind : Graph_Enum<"BinaryKind", "function of two numbers", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Sub", 1, "sub">,
  I32EnumAttrCase<"Mul", 2, "mul">, I32EnumAttrCase<"Div", 3, "div">,
  I32EnumAttrCase<"And", 4, "and">, I32EnumAttrCase<"ShiftRight", 5, "shift_right">,
  I32EnumAttrCase<"MulHigh", 6, "mul_high">]>;

def Graph_Reduction : Graph_Enum<"Reduction", "how many values become one", [
  I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Max", 1, "max">,
  I32EnumAttrCase<"Min", 2, "min">]>;

def Graph_Bytes : StaticShapeTensorOf<[I8, UI8]>;
def Graph_Integers : StaticShapeTensorOf<[I8, UI8, I16, UI16, I32]>;
def Graph_Words : StaticShapeTensorOf<[I32]>;
def Graph_Floats : StaticShapeTensorOf<[F32]>;
def Graph_Scales : StaticShapeTensorOf<[F64]>;
def Graph_Numbers : StaticShapeTensorOf<[I8, UI8, I16, UI16, I32, F32]>;
def Graph_Lanes : StaticShapeTensorOf<[I32, F32]>;
def Graph_Stored : StaticShapeTensorOf<[I8, UI8, I16, UI16, I32, I64, F32]>;
def Graph_Tensor : StaticShapeTensorOf<[I8, UI8, I16, UI16, I32, I64, F32, F64]>;

class Graph_Trait<string name> : NativeOpTrait<name> {
  let cppNamespace = "::qc::graph";
}
def Graph_Elementwise : Graph_Trait<"Elementwise">;
def Graph_Movement : Graph_Trait<"Movement">;

class Graph_Op<string mnemonic, list<Trait> traits = []>
    : Op<Graph_Dialect, mnemonic, traits # [Pure]> {
  defvar tail = "operands attr-dict `:` functional-type(operands, results)";
  string formatWithKind = "$kind " # tail;
  let assemblyFormat = tail;
  let hasVerifier = 1;
}

class Graph_ElementwiseOp<string mnemonic, list<Trait> traits = []>
    : Graph_Op<mnemonic, traits # [Graph_Elementwise]>;

class Graph_MovementOp<string mnemonic>
    : Graph_Op<mnemonic, [Graph_Movement, SameOperandsAndResultElementType]> {
  let results = (outs Graph_Tensor:$result);
}

def Graph_ConstantOp : Graph_Op<"constant", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Weights and other values known at compile time";
  let description = [{
    - C1: the elements are dense, or in a resource of their size.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Graph_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
}

//===--- Elementwise ---===//

def Graph_QuantizeOp : Graph_ElementwiseOp<"quantize"> {
  let summary = "Real numbers to integers";
  let description = [{
    With `even` (PyTorch), `clamp(rne(input * float(1 / scale)) + zero_point, min, max)`. With
    `away` (TFLite) the input is divided by `float(scale)` and ties round away from zero. With
    `divided` (ONNX) it is divided too, and ties go to even. NaN gives `min`.

    - C1: the scale and zero point are constants, and each scale is a positive normal float32.
    - C2: `min <= max`, both within the result's type.
  }];
  let arguments = (ins Graph_Floats:$input, Graph_Scales:$scale, Graph_Words:$zero_point,
                       Graph_Rounding:$kind, IntAttr:$min, IntAttr:$max);
  let results = (outs Graph_Integers:$result);
  let assemblyFormat = formatWithKind;
}

def Graph_DequantizeOp : Graph_ElementwiseOp<"dequantize"> {
  let summary = "Integers to real numbers";
  let description = [{
    `float(input - zero_point) * float(scale)`. Scales are doubles so that passes fold them
    without rounding twice.

    - C1: the scale and zero point are constants, and each scale is finite. It is positive too,
      except for weights and for `i32` sums.
  }];
  let arguments = (ins Graph_Integers:$input, Graph_Scales:$scale, Graph_Words:$zero_point);
  let results = (outs Graph_Floats:$result);
}

def Graph_DynamicDequantizeOp : Graph_ElementwiseOp<"dynamic_dequantize",
    [AllElementTypesMatch<["input", "zero_point"]>]> {
  let summary = "Integers to real numbers, with parameters that are known only at run time";
  let description = [{
    `float(input - zero_point) * scale`. Choosing the parameters, and quantizing with them, are
    compositions of other ops, which lets each framework's rule be stated exactly.
  }];
  let arguments = (ins Graph_Integers:$input, Graph_Floats:$scale, Graph_Integers:$zero_point);
  let results = (outs Graph_Floats:$result);
  let hasVerifier = 0;
}

def Graph_RequantizeOp : Graph_ElementwiseOp<"requantize", [SameVariadicOperandSize]> {
  let summary = "Integers to integers of another scale, through float32";
  let description = [{
    `clamp(rne(float(inputs[0]) * scales[0] + ... + bias) + zero_point, min, max)`, summed from
    the left.

    - C1: there is at least one input, and the scales and bias are finite constants.
    - C2: `min <= max`, both within the result's type.
  }];
  let arguments = (ins Variadic<Graph_Integers>:$inputs, Variadic<Graph_Floats>:$scales,
                       Graph_Floats:$bias, IntAttr:$zero_point, IntAttr:$min, IntAttr:$max);
  let results = (outs Graph_Integers:$result);
  let assemblyFormat = [{
    `(` $inputs `)` `*` `(` $scales `)` `+` $bias attr-dict `:` `(` type($inputs) `)` `,`
    `(` type($scales) `)` `,` type($bias) `->` type($result)
  }];
}

def Graph_RescaleOp : Graph_ElementwiseOp<"rescale"> {
  let summary = "Integers to integers of another scale, in TFLite's fixed point";
  let description = [{
    TFLite's double rounding. With `x = (input - input_zero_point) << (headroom + max(shift, 0))`,
    `(x * multiplier + 2^30) >> 31` is divided by `2^max(-shift, 0)` with ties away from zero,
    moved by `zero_point` and clamped to `min..max`.

    - C1: the multiplier and shift are constants; `multiplier >= 0`, `headroom >= 0` and
      `-31 <= shift <= 31 - headroom`.
    - C2: `min <= max`, both within the result's type.
  }];
  let arguments = (ins Graph_Integers:$input, Graph_Words:$multiplier, Graph_Words:$shift,
                       ZeroByDefault:$input_zero_point, ZeroByDefault:$headroom,
                       IntAttr:$zero_point, IntAttr:$min, IntAttr:$max);
  let results = (outs Graph_Integers:$result);
}

def Graph_ShiftOp : Graph_ElementwiseOp<"shift"> {
  let summary = "`clamp(input >> bits, min, max)`";
  let description = [{
    - C1: `0 <= bits <= 31`.
    - C2: `min <= max`, both within the result's type.
  }];
  let arguments = (ins Graph_Words:$input, IntAttr:$bits, IntAttr:$min, IntAttr:$max);
  let results = (outs Graph_Integers:$result);
}

def Graph_WidenOp : Graph_ElementwiseOp<"widen"> {
  let summary = "`input - zero_point`, in 32 bits";
  let arguments = (ins Graph_Integers:$input, IntAttr:$zero_point);
  let results = (outs Graph_Words:$result);
  let hasVerifier = 0;
}

def Graph_LookupOp : Graph_ElementwiseOp<"lookup"> {
  let summary = "Any function from bytes to bytes";
  let description = [{
    Entry 0 of the table belongs to the lowest value of the input's type.

    - C1: the table has 256 entries of the result's type.
  }];
  let arguments = (ins Graph_Bytes:$input, AnyIntElementsAttr:$table);
  let results = (outs Graph_Bytes:$result);
}

def Graph_ClampOp : Graph_ElementwiseOp<"clamp", [SameOperandsAndResultElementType]> {
  let summary = "ReLU and its relatives; NaN stays NaN";
  let description = [{
    - C1: `min <= max`, both within the result's type.
  }];
  let arguments = (ins Graph_Numbers:$input, RealAttr:$min, RealAttr:$max);
  let results = (outs Graph_Numbers:$result);
}

def Graph_UnaryOp : Graph_ElementwiseOp<"unary"> {
  let summary = "An irrational function; targets may differ in the last bits";
  let description = "`log` is only for positive normal numbers and NaN.";
  let arguments = (ins Graph_Floats:$input, Graph_UnaryKind:$kind);
  let results = (outs Graph_Floats:$result);
  let assemblyFormat = formatWithKind;
  let hasVerifier = 0;
}

def Graph_BinaryOp : Graph_ElementwiseOp<"binary", [SameOperandsAndResultElementType]> {
  let summary = "Arithmetic on two tensors";
  let description = [{
    Integer quotients round towards zero, and a divisor of 0 gives 0. A shift is by 0 to 31 bits, and
    keeps the sign. `mul_high` is `(lhs * rhs + 2^30) >> 31`, where not both are -2^31.

    - C1: `and`, `shift_right` and `mul_high` take integers.
  }];
  let arguments = (ins Graph_Lanes:$lhs, Graph_Lanes:$rhs, Graph_BinaryKind:$kind);
  let results = (outs Graph_Lanes:$result);
  let assemblyFormat = formatWithKind;
}

def Graph_SelectOp : Graph_ElementwiseOp<"select",
    [AllElementTypesMatch<["lhs", "rhs"]>, AllElementTypesMatch<["yes", "no", "result"]>]> {
  let summary = "`yes` where `lhs` and `rhs` pass the test, which NaN never does, and else `no`";
  let arguments = (ins Graph_Lanes:$lhs, Graph_Lanes:$rhs, Graph_Lanes:$yes, Graph_Lanes:$no,
                       Graph_Comparison:$kind);
  let results = (outs Graph_Lanes:$result);
  let assemblyFormat = formatWithKind;
  let hasVerifier = 0;
}

//===--- Windows and reductions ---===//

def Graph_ConvOp : Graph_Op<"conv"> {
  let summary = "Convolution over 0, 1 or 2 axes; over 0 it is a linear layer";
  let description = [{
    The input is `[batch..., spatial..., C]` and the weights are `[N, spatial..., C / groups]`.
    Each result is the sum of `(input - input_zero_point) * weight` over its window, in the weights'
    order. `padding` holds the leading and trailing amount for each axis, and adds nothing to a sum.
    A bias is a `binary add` on the result.

    With `scales` of shape `[N, S]`, each filter is cut into `S` equal spans. Each span's sum is
    converted to float and multiplied by its scale, and these are added in order.

    - C1: the types are 8-bit by `i8` into `i32`, or `f32` by `i8` or `f32` into `f32`. With scales,
      they are 8-bit or `f32` by `i8` into `f32`.
    - C2: each spatial axis has a positive stride and dilation and two paddings, and the window fits.
    - C3: `groups` divides `N`, and the weights have `C / groups` channels.
    - C4: the result has the shape that the window gives.
    - C5: the zero point is a value of the input's type, and 0 for floats.
    - C6: only a linear layer in one group has scales. They are constant, and unless there is one
      span, a span's length is a multiple of 16.
  }];
  let arguments = (ins Graph_Numbers:$input, Graph_Numbers:$weights, Optional<Graph_Floats>:$scales,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$strides,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$dilations,
                       DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$padding,
                       DefaultValuedAttr<IntAttr, "1">:$groups, ZeroByDefault:$input_zero_point);
  let results = (outs Graph_Numbers:$result);
  let extraClassDeclaration = [{
    Window getWindow();
    /// Whether each of several channels has a filter of its own.
    bool isDepthwise();
    int64_t getSpans() { return getScales() ? shapeOf(getScales()).back() : 1; }
    /// Every target's dot divides this.
    static constexpr int64_t spanUnit = 16;
  }];
}

def Graph_EmbeddingOp : Graph_Op<"embedding"> {
  let summary = "The row of a table that each index names";
  let description = [{
    With `scales` of shape `[rows, S]`, each row is cut into `S` equal spans, and each span is
    converted to float and multiplied by its scale.

    An index outside the table names the nearest row, so importers `check` indices first.

    - C1: the table is a matrix, and the result has a row of its type for each index. With scales, the
      table is `i8` and the result `f32`.
    - C2: the scales are as for `conv`.
  }];
  let arguments = (ins Graph_Words:$indices, Graph_Numbers:$table, Optional<Graph_Floats>:$scales);
  let results = (outs Graph_Numbers:$result);
}

def Graph_ResampleOp : Graph_Op<"resample"> {
  let summary = "Weighted sums of slices along an axis, or with no weights single slices";
  let description = [{
    Slice `i` of the result is the sum, in order, of slice `positions[i, t]` times `weights[i, t]`. A
    position outside the axis names the nearest slice.

    - C1: the axis exists, the positions are a matrix, and the result has a slice for each row.
    - C2: the weights have the positions' shape and the result's type, and are floats just if the input
      is. Without them there is one column, and the type stays.
  }];
  let arguments = (ins Graph_Numbers:$input, Graph_Words:$positions, Optional<Graph_Lanes>:$weights,
                       IntAttr:$axis);
  let results = (outs Graph_Numbers:$result);
}

def Graph_MatmulOp : Graph_Op<"matmul"> {
  let summary = "Products of matrices that are both known only at run time";
  let description = [{
    `[batch..., M, K]` by `[batch..., K, N]`, summed in order.

    - C1: the batch axes and `K` agree, and the result is `[batch..., M, N]`.
  }];
  let arguments = (ins Graph_Floats:$lhs, Graph_Floats:$rhs);
  let results = (outs Graph_Floats:$result);
}

def Graph_AttentionOp : Graph_Op<"attention"> {
  let summary = "`softmax(queries * keys * scale + mask) * values`, for each head";
  let description = [{
    The queries are `[B, H, L, D]`, the keys `[B, G, S, D]` and the values `[B, G, S, E]`. Each of the
    `G` heads serves `H / G` neighbouring heads of queries. A query sees only the keys before its
    `reach`, and gives zeros if it sees none.

    The `rest` is any mask, and then for keys and values in bytes the scales and zero points of each, as
    for `dynamic_dequantize`. With `by_position`, all that belongs to keys and values is `[B, S, G, ...]`.

    - C1: the shapes are as above, `G` divides `H`, and the result is `[B, H, L, E]`.
    - C2: the reach is `[B, H, L, 1]` and the mask `[B, H, L, S]`, where any but the last may be 1.
    - C3: keys and values are floats, or bytes with a float scale and a zero point for each row.
  }];
  let arguments = (ins Graph_Floats:$queries, Graph_Numbers:$keys, Graph_Numbers:$values,
                       Graph_Words:$reach, Variadic<Graph_Numbers>:$rest, RealAttr:$scale,
                       UnitAttr:$by_position);
  let results = (outs Graph_Floats:$result);
  let extraClassDeclaration = [{
    ::mlir::Value getMask() { return getRest().size() % 2 ? getRest().front() : nullptr; }
    ::mlir::ValueRange getParameters() { return getRest().drop_front(getRest().size() % 2); }
    int64_t getKeyHeads() { return shapeOf(getKeys())[getByPosition() ? 2 : 1]; }
    int64_t getPositions() { return shapeOf(getKeys())[getByPosition() ? 1 : 2]; }
  }];
}

def Graph_PoolOp : Graph_Op<"pool"> {
  let summary = "Sum or extreme over a sliding window of 1 or 2 axes";
  let description = [{
    Padding takes no part. An average is a sum followed by a division.

    - C1: integers sum into `i32`; otherwise the type stays.
    - C2: as for `conv`.
    - C3: the result has the shape that the window gives.
  }];
  let arguments = (ins Graph_Numbers:$input, Graph_Reduction:$kind, DenseI64ArrayAttr:$sizes,
                       DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations,
                       DenseI64ArrayAttr:$padding);
  let results = (outs Graph_Numbers:$result);
  let assemblyFormat = formatWithKind;
  let extraClassDeclaration = "Window getWindow();";
}

def Graph_ReduceOp : Graph_Op<"reduce"> {
  let summary = "Sum or extreme over whole axes, which stay with size 1";
  let description = [{
    The order of a float sum is left to the target.

    - C1: integers sum into `i32`; otherwise the type stays.
    - C2: the axes exist, ascend, and are the ones that the result shrinks.
  }];
  let arguments = (ins Graph_Numbers:$input, Graph_Reduction:$kind, DenseI64ArrayAttr:$axes);
  let results = (outs Graph_Numbers:$result);
  let assemblyFormat = formatWithKind;
}

def Graph_PositionOp : Graph_Op<"position"> {
  let summary = "Where the first greatest or least element lies along an axis, which stays with size 1";
  let description = [{
    Where there is a NaN, any position may result.

    - C1: the kind is `max` or `min`, and the axis exists and is the one that the result shrinks.
  }];
  let arguments = (ins Graph_Numbers:$input, Graph_Reduction:$kind, IntAttr:$axis);
  let results = (outs Graph_Words:$result);
  let assemblyFormat = formatWithKind;
}

def Graph_TopKOp : Graph_Op<"top_k"> {
  let summary = "The positions of the greatest elements along the last axis, in order";
  let description = [{
    NaN counts as the greatest, and of equal elements the earlier comes first.

    - C1: the result has the input's shape, but its last axis may be shorter.
  }];
  let arguments = (ins Graph_Floats:$input);
  let results = (outs Graph_Words:$result);
}

def Graph_SuppressOp : Graph_Op<"suppress"> {
  let summary = "Non-maximum suppression: for each row of scores the boxes that stay, and then -1";
  let description = [{
    A box is two starts and two ends. In the order of `top_k`, it stays if it has `least_score`, unless
    its intersection with one that stayed is more than `greatest_overlap` of their union.

    - C1: the scores are `[R, N]`, the boxes `[N, 4]`, and the result `[R, K]`.
  }];
  let arguments = (ins Graph_Floats:$scores, Graph_Floats:$boxes, RealAttr:$least_score,
                       RealAttr:$greatest_overlap);
  let results = (outs Graph_Words:$result);
}

def Graph_SoftmaxOp : Graph_Op<"softmax", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Softmax, or its logarithm, along the last axis";
  let description = [{
    - C1: the input has an axis.
  }];
  let arguments = (ins Graph_Floats:$input, UnitAttr:$log);
  let results = (outs Graph_Floats:$result);
}

def Graph_NormalizeOp : Graph_Op<"normalize", [AllTypesMatch<["input", "result"]>]> {
  let summary = "RMS norm along the last axis, or layer norm if `centred`";
  let description = [{
    `x / sqrt(mean(x * x) + epsilon)`, where `x` is the input, less its mean if `centred`.

    - C1: the input has an axis.
  }];
  let arguments = (ins Graph_Floats:$input, RealAttr:$epsilon, UnitAttr:$centred);
  let results = (outs Graph_Floats:$result);
}

def Graph_FixedSoftmaxOp : Graph_Op<"fixed_softmax", [AllShapesMatch<["input", "result"]>]> {
  let summary = "TFLite's integer softmax along the last axis";
  let description = [{
    `exponentials[d]` is the exponential, in Q0.31, of a value `d` steps below its row's maximum.
    A row is summed in Q12.19 and inverted by three Newton steps. The result has scale 1/256, and
    its lowest code stands for 0.

    - C1: there are 256 exponentials; none is negative, and the first is at least one half.
    - C2: a row has 1 to 8191 values, so that its sum fits 32 bits.
  }];
  let arguments = (ins Graph_Bytes:$input, DenseI32ArrayAttr:$exponentials);
  let results = (outs Graph_Bytes:$result);
}

def Graph_CallOp : Graph_Op<"call"> {
  let summary = "The user's C function";
  let description = [{
    Its outputs lie one after another in the result. `outputs` holds each one's rank and extents.

    - C1: the callee is a C identifier, and the outputs fill the result.
  }];
  let arguments = (ins Variadic<Graph_Numbers>:$inputs, StrAttr:$callee, DenseI64ArrayAttr:$outputs);
  let results = (outs Graph_Numbers:$result);
  let extraClassDeclaration = [{
    /// In elements.
    Shape getOutputOffsets();
    /// Like `outputs`, for the inputs and then the outputs.
    std::vector<int32_t> getShapeTable();
  }];
}

//===--- Data movement ---===//

def Graph_ReshapeOp : Graph_MovementOp<"reshape"> {
  let summary = "The same bytes under another shape; never a copy";
  let description = [{
    - C1: the number of elements stays.
  }];
  let arguments = (ins Graph_Tensor:$input);
}

def Graph_TransposeOp : Graph_MovementOp<"transpose"> {
  let summary = "Result axis `i` is input axis `permutation[i]`";
  let description = [{
    - C1: the permutation names each axis once, and gives the result's shape.
  }];
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$permutation);
}

def Graph_SliceOp : Graph_MovementOp<"slice"> {
  let summary = "`input[starts + index * steps]`; a step may be negative";
  let description = [{
    - C1: each axis has a start and a step, and stays inside the input.
  }];
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$starts, DenseI64ArrayAttr:$steps);
}

def Graph_PadOp : Graph_MovementOp<"pad"> {
  let summary = "The input inside a border of `value`";
  let description = [{
    - C1: each axis has a leading and a trailing amount, not negative, which give the result's shape.
    - C2: the value is within the type.
  }];
  let arguments = (ins Graph_Tensor:$input, DenseI64ArrayAttr:$padding, RealAttr:$value);
}

def Graph_ConcatOp : Graph_MovementOp<"concat"> {
  let summary = "The inputs one after another along an axis";
  let description = [{
    - C1: the inputs agree on every other axis, and add up to the result.
  }];
  let arguments = (ins Variadic<Graph_Tensor>:$inputs, IntAttr:$axis);
}

def Graph_UpdateOp : Graph_Op<"update",
    [AllTypesMatch<["target", "result"]>, AllElementTypesMatch<["target", "source"]>]> {
  let summary = "The target, with the slices that `indices` name along an axis replaced in order";
  let description = [{
    An index outside the axis replaces nothing. With `in_place`, the result takes the target's memory.

    - C1: the indices are a list, and the source is the target's shape with one slice for each.
  }];
  let arguments = (ins Graph_Numbers:$target, Graph_Words:$indices, Graph_Numbers:$source,
                       IntAttr:$axis, UnitAttr:$in_place);
  let results = (outs Graph_Numbers:$result);
}

//===--- The model's edges ---===//

def Graph_CheckOp : Graph_Op<"check", [SameOperandsAndResultShape]> {
  let summary = "The input as `i32`, if it lies in `min..max`";
  let description = [{
    Otherwise the model returns an error, before it writes to its outputs or its state.

    - C1: `min <= max`, both within `i32`.
  }];
  let arguments = (ins StaticShapeTensorOf<[I32, I64]>:$input, IntAttr:$min, IntAttr:$max);
  let results = (outs Graph_Words:$result);
}

def Graph_ExtendOp : Graph_Op<"extend", [SameOperandsAndResultShape]> {
  let summary = "The input as `i64`, for an output";
  let arguments = (ins Graph_Words:$input);
  let results = (outs StaticShapeTensorOf<[I64]>:$result);
  let hasVerifier = 0;
}

def Graph_SizedOp : Graph_Op<"sized", [AllTypesMatch<["input", "result"]>]> {
  let summary = "The part of a tensor that this run's size makes live";
  let description = [{
    Element `i` is live if `i / stride % bound < size`. The result holds the input's live elements.
    With `fill` the others become `value`, and count as live from here on. Otherwise they hold anything,
    and no kernel need compute what depends on them.

    The caller's tensors have no gaps: `unpack` reads the live elements side by side, and `pack` writes
    them so. Neither touches the bytes after them.

    - C1: `size` is the model's, and `stride * bound` divides the number of elements.
    - C2: the value is within the type.
  }];
  let arguments = (ins Graph_Stored:$input, Graph_Words:$size, Graph_Sizing:$kind, IntAttr:$stride,
                       DefaultValuedAttr<RealAttr, "0">:$value);
  let results = (outs Graph_Stored:$result);
  let assemblyFormat = formatWithKind;
}

//===--- Fusion ---===//

def Graph_LayerOp : Op<Graph_Dialect, "layer", [RecursiveMemoryEffects, SingleBlock]> {
  let summary = "Ops that run as one kernel";
  let description = [{
    Only the yielded value reaches memory. An op that is not elementwise is the layer's anchor, and
    the ops after it are its epilogue.

    Neighbouring layers may form a stream, in which they take turns to compute a row. The first has
    the `steps`, each of which names the member whose turn it is. A member with `kept_rows` is read
    only within its stream, so that just that many of its rows exist at once, each in a place of its own.

    - C1: the layer yields its last op, and only its first op may be an anchor. One that `takesEpilogue`
      denies is alone.
    - C2: a layer that is `streamed` can run by rows, and only such a one has steps or kept rows.
  }];
  let arguments = (ins UnitAttr:$streamed, OptionalAttr<DenseI32ArrayAttr>:$steps,
                       ZeroByDefault:$kept_rows);
  let results = (outs Graph_Stored:$result);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword `:` type($result) $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// Null if every op is elementwise.
    ::mlir::Operation *getAnchor();
    ::mlir::Operation *getRoot();
  }];
}

def Graph_YieldOp : Graph_Op<"yield", [Terminator, HasParent<"LayerOp">]> {
  let summary = "A layer's result";
  let arguments = (ins Graph_Stored:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
  let hasVerifier = 0;
}
