"""A .tflite for each operator and type, with seeded attributes and inputs."""

import math

import numpy as np
from models.random_graphs import RandomGraph
from models.tflite import Tensor, Tflite, window_extent

QUANTIZED = "int8 uint8 int16"
NUMBERS = QUANTIZED + " float32"
ANY = NUMBERS + " int32"
BUILDERS = {}


def builds(codes, dtypes):
    def register(function):
        BUILDERS.update({(code, t): function for code in codes.split() for t in dtypes.split()})
        return function

    return register


class OneOperator(RandomGraph):
    def __init__(self, code, dtype, seed, shape=None):
        super().__init__([seed, *code.encode()])
        self.code, self.dtype, self.model, self.samples = code, dtype, Tflite(), []
        self.shape = (self.pick(1, 2), self.between(2, 7), self.between(2, 7), self.between(2, 19))
        self.shape = shape or self.shape
        results = BUILDERS[code, dtype](self)
        self.model.returning(*results if isinstance(results, list) else [results])

    def quantization(self, span=8):
        if self.dtype not in QUANTIZED.split():
            return ()
        scale = span * self.rng.uniform(0.7, 1.5) / 2 ** np.iinfo(self.dtype).bits
        zero_point = {"int8": 0, "uint8": 128}.get(self.dtype)
        return scale, 0 if zero_point is None else zero_point + self.between(-40, 40)

    def values(self, shape, dtype=None, low=None):
        dtype = dtype or self.dtype
        if dtype in ("float32", "bool"):
            values = self.rng.uniform(-4 if low is None else low + 0.1, 4, shape)
            return values > 0 if dtype == "bool" else np.float32(values)
        limit = np.iinfo(dtype if dtype in QUANTIZED.split() else "int8")
        return self.rng.integers(limit.min if low is None else low + 1, limit.max + 1, shape, dtype)

    def feed(self, samples, *quantization):
        self.samples.append(samples)
        return self.model.input(samples.shape[1:], *quantization, dtype=samples.dtype.name)

    def input(self, shape=None, positive=False, like=None):
        quantization = self.quantization()
        if like and quantization:
            quantization = like.scale, like.zero_point
        low = (quantization or (0, 0))[1] if positive else None
        return self.feed(self.values((3, *(shape or self.shape)), low=low), *quantization)

    def result(self, shape=None, span=8, like=None, dtype=None):
        shape = self.shape if shape is None else shape
        if like or dtype:
            quantization = (like.scale, like.zero_point) if like else ()
            return self.model.tensor(shape, *quantization, dtype=dtype or self.dtype)
        return self.model.tensor(shape, *self.quantization(span), dtype=self.dtype)

    def op(self, inputs, output, **options):
        inputs = [self.model.constant(x) if isinstance(x, list | int) else x for x in inputs]
        return self.model.op(self.code, inputs, output, **options)

    def activation(self):
        return self.pick("NONE", "NONE", "RELU", "RELU6")

    def broadcasting(self, **options):
        return self.input(self.pick(self.shape, self.broadcast_shape(self.shape)), **options)

    def weights(self, x, shape, axis=0, per_channel=True):
        """With a bias. Float inputs get int8 weights on most seeds, which makes a hybrid."""
        filters = shape[axis]
        scales = self.filter_scales(filters, math.prod(shape) / filters)
        scales = np.resize(scales, filters if per_channel and self.dtype != "uint8" else 1)
        if self.dtype == "uint8":
            stored = self.model.constant(self.values(shape), scales, 120, dtype="uint8")
        elif self.dtype == "float32" and self.code == "TRANSPOSE_CONV":
            stored = self.model.constant(self.values(shape) / 9, dtype="float32")
        else:
            codes = self.values(shape, "int8", -128)
            stored = self.model.constant(codes, scales, dtype="int8", axis=axis)
        if self.dtype == "float32":
            return stored, self.model.constant(self.values(filters), dtype="float32")
        bias = self.rng.integers(-3000, 3000, filters) * (200 if self.dtype == "int16" else 1)
        wide = "int64" if self.dtype == "int16" else "int32"
        return stored, self.model.constant(bias, np.float32(x.scale) * scales, dtype=wide)

    def window(self):
        (rows, stride_h, _), (columns, stride_w, _) = map(self.axis_of_window, self.shape[1:3])
        padding = self.pick("SAME", "VALID")
        height = window_extent(self.shape[1], rows, stride_h, 1, padding)
        width = window_extent(self.shape[2], columns, stride_w, 1, padding)
        options = {"padding": padding, "stride_h": stride_h, "stride_w": stride_w}
        options["activation"] = self.activation()
        return (rows, columns), (self.shape[0], height, width), options


@builds("CONV_2D DEPTHWISE_CONV_2D", NUMBERS)
def conv(c):
    x, (taps, extents, options), depth = c.input(), c.window(), c.shape[3]
    if c.code == "CONV_2D":
        weights = c.weights(x, (filters := c.between(1, 20), *taps, depth))
    else:
        options["depth_multiplier"] = c.pick(1, 2)
        weights = c.weights(x, (1, *taps, filters := depth * options["depth_multiplier"]), 3)
    return c.op([x, *weights], c.result((*extents, filters)), **options)


@builds("TRANSPOSE_CONV", NUMBERS)
def transposed_conv(c):
    (taps, extents, options), filters = c.window(), c.shape[3]
    x = c.input((*extents, depth := c.between(1, 9)))
    weights, bias = c.weights(x, (filters, *taps, depth))
    return c.op([list(c.shape), weights, x, bias], c.result(), **options)


@builds("FULLY_CONNECTED", NUMBERS)
def dense(c):
    x, filters = c.input(), c.between(1, 20)
    weights = c.weights(x, (filters, c.shape[3]), per_channel=c.pick(False, True))
    options = {"keeps_axes": True, "is_asymmetric": c.pick(False, True)}
    return c.op([x, *weights], c.result((*c.shape[:3], filters)), activation="RELU", **options)


@builds("BATCH_MATMUL", "int8 int16 float32")
def matmul(c):
    batch, m, k, n = c.shape
    flips = {"transposes_lhs": c.pick(False, True), "transposes_rhs": c.pick(False, True)}
    lhs = c.input((batch, k, m) if flips["transposes_lhs"] else (batch, m, k))
    rhs = c.input((1, n, k) if flips["transposes_rhs"] else (1, k, n))
    return c.op([lhs, rhs], c.result((batch, m, n), 60), **flips)


@builds("AVERAGE_POOL_2D MAX_POOL_2D", NUMBERS)
@builds("L2_POOL_2D", "float32")
def pool(c):
    x, ((height, width), extents, options) = c.input(), c.window()
    result = c.result((*extents, c.shape[3]), like=x)
    return c.op([x], result, height=height, width=width, **options)


@builds("RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR", NUMBERS)
def resize(c):
    x, mode = c.input(), c.between(0, 2)
    size = [c.between(1, 3 * extent) for extent in c.shape[1:3]]
    result = c.result((c.shape[0], *size, c.shape[3]), like=x)
    return c.op([x, size], result, aligns_corners=mode == 1, has_half_pixels=mode == 2)


@builds("ADD SUB MUL", ANY)
def arithmetic(c):
    """TFLite Micro overlooks an activation on int32, where we follow LiteRT."""
    activation = "NONE" if c.dtype == "int32" else c.activation()
    return c.op([c.input(), c.broadcasting()], c.result(span=16), activation=activation)


@builds("DIV", "int8 uint8 float32")
def divide(c):
    """The peers shift by more than 31 bits where the dividend is a few steps from zero."""
    x = c.input()
    c.samples[0][abs(c.samples[0] - float(x.zero_point)) < 16] = x.zero_point + 20
    return c.op([x, c.broadcasting(positive=True)], c.result(span=16), activation=c.activation())


@builds("SQUARED_DIFFERENCE", "int8 int16 float32 int32")
@builds("FLOOR_DIV FLOOR_MOD ATAN2", "float32")
def binary(c):
    return c.op([c.input(), c.input()], c.result(span=30))


@builds("PRELU", "int8 uint8 float32")
def parametric(c):
    slopes = c.values((1, 1, c.shape[3]))
    alpha = c.model.constant(slopes, *c.quantization(span=2), dtype=c.dtype)
    x = c.input()
    return c.op(
        [x, alpha if c.pick(True, True, False) else c.input()], c.result(span=c.pick(4, 30))
    )


@builds("MAXIMUM MINIMUM", ANY)
@builds("ADD_N", "int8 float32")
@builds("BITWISE_XOR", "int32")
def alike(c):
    return c.op([x := c.input(), c.input(like=x)], c.result(like=x))


@builds("EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL", "int8 uint8 float32 int32")
@builds("LOGICAL_AND LOGICAL_OR", "bool")
def comparison(c):
    return c.op([c.input(), c.broadcasting()], c.result(dtype="bool"))


@builds("SELECT SELECT_V2", ANY)
def select(c):
    test = c.feed(c.values((3, *c.shape), "bool"))
    return c.op([test, x := c.input(), c.input(like=x)], c.result(like=x))


@builds("ABS RELU EXP GELU", "int8 int16 float32")
@builds("ELU HARD_SWISH RELU_N1_TO_1 RELU_0_TO_1", "int8 float32")
@builds("HARD_SWISH RELU RELU6", "uint8")
@builds("CEIL FLOOR ROUND COS SIN NEG SIGN SQUARE", "float32")
@builds("LOGICAL_NOT", "bool")
@builds("QUANTIZE", QUANTIZED)
def unary(c):
    return c.op([c.input()], c.result())


@builds("LOG RSQRT SQRT", "int8 int16 float32")
def of_positive(c):
    return c.op([c.input(positive=True)], c.result())


@builds("LEAKY_RELU", NUMBERS)
def leaky(c):
    return c.op([c.input()], c.result(), alpha=c.pick(0.1, 0.3, 1.5))


@builds("LOGISTIC TANH SOFTMAX", NUMBERS)
@builds("LOG_SOFTMAX L2_NORMALIZATION", "int8 uint8 float32")
def normalizing(c):
    fixed = {"TANH": (1 / 128, 0), "LOG_SOFTMAX": (1 / 16, 127), "L2_NORMALIZATION": (1 / 128, 0)}
    scale, zero_point = fixed.get(c.code, (1 / 256, -128))
    quantization = {"int8": (scale, zero_point), "uint8": (scale, zero_point + 128)}
    quantization["int16"] = 2**-15, 0
    result = c.model.tensor(c.shape, *quantization.get(c.dtype, ()), dtype=c.dtype)
    return c.op([c.input()], result, **{"beta": c.pick(1.0, 0.5)} if c.code == "SOFTMAX" else {})


@builds("DEQUANTIZE", QUANTIZED)
@builds("CAST", "int32 bool")
def to_float(c):
    return c.op([c.input()], c.result(dtype="float32"))


@builds("MEAN SUM REDUCE_MAX REDUCE_MIN", NUMBERS)
@builds("REDUCE_PROD", "float32")
@builds("REDUCE_ALL REDUCE_ANY", "bool")
def reduce(c):
    x, axes, keeps = c.input(), c.pick([1, 2], [3], [1], [-2]), c.pick(False, True)
    shape = np.ones(c.shape).sum(tuple(axes), keepdims=keeps).shape
    result = c.result(shape, like=x if c.code.startswith("REDUCE") else None)
    return c.op([x, axes], result, keeps_axes=keeps)


@builds("ARG_MAX ARG_MIN", "int8 uint8 float32")
def position(c):
    axis = c.between(0, 3)
    return c.op([c.input(), [axis]], c.result(np.delete(c.shape, axis), dtype="int32"))


@builds("CUMSUM", "int8 float32 int32")
def cumulative(c):
    options = {"is_exclusive": c.pick(False, True), "is_reversed": c.pick(False, True)}
    return c.op([c.input(), c.between(0, 3)], c.result(span=30), **options)


@builds("TOPK_V2", "int8 float32")
def top(c):
    x, shape = c.input(), (*c.shape[:3], 2)
    return c.op([x, 2], [c.result(shape, like=x), c.result(shape, dtype="int32")])


@builds("LOCAL_RESPONSE_NORMALIZATION", "float32")
def local_response(c):
    """LiteRT's reference kernel, unlike its usual one, leaves out a window's last channel."""
    return c.op([c.input()], c.result(), radius=c.shape[3], bias=1.5, alpha=0.2, beta=0.7)


@builds("PAD MIRROR_PAD", "int8 int16 float32")
def pad(c):
    x, amounts = c.input(), c.rng.integers(0, 2, (4, 2)) * [[0], [1], [1], [1]]
    options = {"is_symmetric": c.pick(False, True)} if c.code == "MIRROR_PAD" else {}
    return c.op([x, amounts.tolist()], c.result(c.shape + amounts.sum(1), like=x), **options)


@builds("CONCATENATION", ANY)
def concat(c):
    x, axis = c.input(), c.between(0, 3)
    shape = [n * (1 + (i == axis)) for i, n in enumerate(c.shape)]
    other = c.input(like=None if c.dtype == "uint8" else x)
    return c.op([x, other], c.result(shape, like=x), axis=axis)


@builds("SPACE_TO_DEPTH DEPTH_TO_SPACE SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", "int8 float32")
def blocks(c):
    n, h, w, d = c.shape
    space = (n, 2 * h - ("ND" in c.code), 2 * w, d)
    other = (4 * n, h, w, d) if "ND" in c.code else (n, h, w, 4 * d)
    first, second = (space, other) if c.code.startswith("SPACE") else (other, space)
    # TFLite Micro pads with code 0, and LiteRT with the zero point.
    x = c.input(first, like=Tensor(0, (), 0.1, 0))
    if "ND" in c.code:
        return c.op([x, [2, 2], [c.pick([0, 1], [1, 0]), [0, 0]]], c.result(second, like=x))
    return c.op([x], c.result(second, like=x), block=2)


@builds("GATHER", "int8 float32")
def gather(c):
    x, axis = c.input(), c.between(0, 3)
    indices = c.rng.integers(0, c.shape[axis], (3, 2, 3), np.int32)
    shape = np.ones(c.shape).take(indices[0], axis).shape
    return c.op([x, c.feed(indices)], c.result(shape, like=x), axis=axis)


@builds("GATHER_ND", "int8 float32")
def gather_nd(c):
    x, indices = c.input(), c.rng.integers(0, c.shape[:2], (3, 5, 2), np.int32)
    return c.op([x, c.feed(indices)], c.result((5, *c.shape[2:]), like=x))


@builds("DYNAMIC_UPDATE_SLICE", "int8 float32")
def update(c):
    x = c.input()
    part = c.input((1, 2, *c.shape[2:]), like=x)
    return c.op([x, part, c.feed(c.rng.integers(0, 7, (3, 4), np.int32))], c.result(like=x))


@builds("REVERSE_V2 TILE SLICE BROADCAST_TO", "int8 float32")
def rearranged(c):
    x, (n, h, w, d) = c.input(), c.shape
    operands, shape = {
        "REVERSE_V2": ([[c.between(0, 3)]], c.shape),
        "TILE": ([[1, 2, 1, 3]], (n, 2 * h, w, 3 * d)),
        "SLICE": ([[0, 1, 0, 1], [-1, 1, w - 1, -1]], (n, 1, w - 1, d - 1)),
        "BROADCAST_TO": ([[3, *c.shape]], (3, *c.shape)),
    }[c.code]
    return c.op([x, *operands], c.result(shape, like=x))


@builds("UNPACK", "int8 float32")
def unpack(c):
    x, count = c.input(), c.shape[1]
    results = [c.result(np.delete(c.shape, 1), like=x) for _ in range(count)]
    return c.op([x], results, count=count, axis=1)


@builds("SVDF", "int8 float32")
def svdf(c):
    (batch, units, memory, depth), rank = c.shape, c.pick(1, 2)
    x, filters, real = c.input((batch, depth)), units * rank, c.dtype == "float32"

    def stored(shape, dtype, scale):
        if real:
            return c.model.constant(c.values(shape) / 8, dtype="float32")
        return c.model.constant(c.values(shape, dtype), scale, dtype=dtype)

    kind = {"dtype": "float32"} if real else {"scale": 4e-4, "dtype": "int16"}
    state = c.model.tensor((batch, memory * filters), **kind, is_variable=True)
    weights = [stored((filters, depth), "int8", 3e-3), stored((filters, memory), "int16", 1e-5)]
    operands = [x, *weights, stored(units, "int32", 4e-9), state]
    return c.op(operands, c.result((batch, units)), rank=rank, activation="RELU")


@builds("UNIDIRECTIONAL_SEQUENCE_LSTM", "int8 int16 float32")
def lstm(c):
    (first, second, cells, depth), by_time = c.shape, c.pick(False, True)
    x, real, batch = c.input((first, second, depth)), c.dtype == "float32", c.shape[by_time]
    result = c.result((first, second, cells), span=2)

    def stored(shape, dtype="int8", scale=3e-3):
        if real:
            return c.model.constant(c.values(shape) / 8, dtype="float32")
        return c.model.constant(c.values(shape, "int8"), scale, dtype=dtype)

    weights = [stored((cells, n)) for n in [depth] * 4 + [cells] * 4]
    wide = "int64" if c.dtype == "int16" else "int32"
    biases = [stored(cells, wide, 3e-3 * (x.scale or 1)) for _ in range(4)]
    kinds = [(result.scale, result.zero_point, c.dtype), (2**-11, 0, "int16")]
    states = [
        c.model.tensor((batch, cells), *(None, 0, c.dtype) if real else kind, is_variable=True)
        for kind in kinds
    ]
    operands = [x, *weights, *[None] * 3, *biases, None, None, *states, *[None] * 4]
    options = {"activation": "TANH", "cell_limit": c.pick(0.0, 0.5), "is_time_major": by_time}
    return c.op(operands, result, **options)


CASES = list(BUILDERS)
