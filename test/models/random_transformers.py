"""Seeded random graphs of the layers in a transformer, quantized at run time."""

import math

import numpy as np
from models.pt2 import Pt2
from models.random_graphs import RandomGraph


class RandomTransformer(RandomGraph, Pt2):
    def __init__(self, seed):
        RandomGraph.__init__(self, seed)
        Pt2.__init__(self)

    def build(self):
        shape = (self.pick(1, 1, 2), self.pick(1, 2, 7, 19), self.width())
        x = self.pick(self.input, self.embedding)(shape)
        steps = [self.norm, self.attention, self.product, self.root, self.linear]
        for _ in range(2):
            x = self.pick(*steps)(self.linear(x))
        return self.returning(x)

    def width(self):
        return self.pick(5, 16, 32, 48, 64, 70, 96, 272)

    def noise(self, *shape):
        return self.constant(self.rng.normal(size=shape))

    def quantized(self, x):
        """By token or as a whole, with each form of parameters."""
        blocks, shape = self.pick((x.shape, (1, 1, 1)), ((1, 1, x.shape[2]), (*x.shape[:2], 1)))
        dtype = np.dtype(self.pick("int8", "int8", "uint8"))
        mapping = self.pick("ASYMMETRIC", "ASYMMETRIC", "SYMMETRIC")
        common = {"input": x, "block_size": blocks}
        scale, zero_point = self.node(
            "torchao.choose_qparams_affine",
            [self.tensor(shape), self.tensor(shape, dtype.name)],
            common | {"mapping_type": mapping, "target_dtype": dtype},
        )
        common |= {"scale": scale, "zero_point": zero_point}
        codes = self.tensor(x.shape, dtype.name)
        self.node("torchao.quantize_affine", codes, common | {"output_dtype": dtype})
        return self.node(
            "torchao.dequantize_affine", self.tensor(x.shape), common | {"input": codes}
        )

    def matrix(self, rows, terms, size):
        """Of 8 or 4 bits, with a scale for each row or span; its elements are about `size`."""
        span = self.pick(terms, *[n for n in (8, 16, 32) if terms % n == 0])
        shift = self.pick(0, 4)
        scales = self.rng.uniform(0.3, 1.5, (rows, terms // span)) * size / 70
        arguments = {
            "input": self.constant(self.codes((rows, terms)) >> shift, "int8"),
            "block_size": (1, span),
            "scale": self.constant(scales * 2**shift),
        }
        return self.node("torchao.dequantize_affine", self.tensor((rows, terms)), arguments)

    def embedding(self, shape):
        indices = self.input(shape[:2], self.pick("int32", "int64"))
        arguments = {"weight": self.matrix(11, shape[2], 1), "indices": indices}
        return self.node("aten.embedding", self.tensor(shape), arguments)

    def linear(self, x):
        filters, terms = self.width(), x.shape[2]
        weights, bias = self.matrix(filters, terms, 1 / math.sqrt(terms)), self.noise(filters)
        x = x if self.pick(False, False, True) else self.quantized(x)
        return self.op("linear", x, (*x.shape[:2], filters), weight=weights, bias=bias)

    def norm(self, x):
        width = x.shape[2]
        kind = self.pick("layer_norm", "rms_norm")
        return self.op(kind, x, normalized_shape=[width], weight=self.noise(width))

    def root(self, x):
        return self.op("rsqrt", self.op("add", self.op("pow", x, exponent=2), other=1.0))

    def product(self, x):
        batch, length, width = x.shape
        other = self.op("transpose", x, (batch, width, length), dim0=1, dim1=2)
        return self.op("bmm", x, (batch, length, length), mat2=other)

    def attention(self, x):
        batch, length, width = x.shape
        heads = self.pick(*[n for n in (1, 2, 4) if width % n == 0])
        shared, positions = self.pick(1, heads), self.pick(1, 3, 17, 50)
        queries = self.op("reshape", x, (batch, heads, length, width // heads))
        arguments = {
            "query": queries,
            "key": self.noise(batch, shared, positions, width // heads),
            "value": self.noise(batch, shared, positions, width // heads),
            "is_causal": self.pick(False, True),
        }
        if self.pick(False, True):
            shape = (*(self.pick(1, n) for n in (batch, heads, length)), positions)
            arguments["attn_mask"] = self.constant(self.rng.choice([0, 1, -np.inf], shape))
        result = self.tensor(queries.shape)
        self.node("aten.scaled_dot_product_attention", result, arguments)
        return self.op("reshape", result, x.shape)


class RandomDecoder(RandomTransformer):
    """With a dynamic number of tokens, a position, and caches."""

    def build(self):
        self.length = self.size(self.pick(2, 9, 20, 70))
        self.room = self.length + self.pick(1, 6)
        shape = (self.pick(1, 1, 2), self.length, self.width())
        x = self.pick(self.input, self.embedding)(shape)
        self.position = self.item(self.input([1], "int64"))
        steps = [self.norm, self.rms, self.cached, self.cached, self.mixed, self.pooled, self.gated]
        x = self.pick(*steps)(self.linear(self.cached(self.linear(x))))
        x = self.linear(self.pick(*steps)(x))
        if self.pick(False, True):
            x = self.op("select", x, (x.shape[0], x.shape[2]), dim=1, index=-1)
        return self.returning(x)

    def rms(self, x):
        mean = self.op(
            "mean", self.op("mul", x, other=x), (*x.shape[:2], 1), dim=[-1], keepdim=True
        )
        return self.op("mul", x, other=self.op("rsqrt", self.op("add", mean, other=1e-5)))

    def gated(self, x):
        positive = self.op("gt", self.op("sin", x), gives="bool", other=0)
        return self.op("where", self.op("cos", x), condition=positive, other=x)

    def pooled(self, x):
        kind = self.pick("mean", "amax")
        return self.op(
            "sub", x, other=self.op(kind, x, (x.shape[0], 1, x.shape[2]), dim=[1], keepdim=True)
        )

    def mixed(self, x):
        """Attention that is spelled out, and in which every token sees every other."""
        scores = self.op("mul", self.product(x), other=0.02)
        return self.op("bmm", self.op("softmax", scores, dim=-1), x.shape, mat2=x)

    def rows_from_position(self, table):
        return self.op(
            "slice", table, (self.length, table.shape[1]), gives=table.dtype, start=self.position
        )

    def rotated(self, x):
        half = x.shape[3] // 2
        parts = [self.op("slice", x, (*x.shape[:3], half), dim=3, start=n) for n in (half, 0)]
        turned = self.node(
            "aten.cat",
            self.tensor(x.shape),
            {"tensors": [self.op("neg", parts[0]), parts[1]], "dim": 3},
        )
        cos, sin = (self.rows_from_position(self.noise(self.room, 2 * half)) for _ in range(2))
        return self.op("add", self.op("mul", x, other=cos), other=self.op("mul", turned, other=sin))

    def stored(self, x, axis):
        shape = (*x.shape[:axis], self.room, *x.shape[axis + 1 :])
        cache = self.constant(abs(self.rng.normal(size=shape)) * self.pick(0, 1), x.dtype)
        indices = self.node(
            "aten.arange", self.tensor([self.length], "int64"), {"start": self.position}
        )
        same = {"gives": x.dtype, "dim": axis}
        if self.pick(False, True):
            return self.op("index_copy_", cache, index=indices, source=x, **same)
        return self.keep(cache, self.op("slice_scatter", cache, src=x, start=self.position, **same))

    def stored_in_bytes(self, x, axis):
        rows, int8 = (*x.shape[:3], 1), np.dtype("int8")
        scales, zeros = self.node(
            "quantized_decomposed.choose_qparams_per_token_asymmetric",
            [self.tensor(rows), self.tensor(rows, "int8")],
            {"input": x, "dtype": int8},
        )
        parts = {"input": x, "scales": scales, "zero_points": zeros}
        codes = {"quant_min": -128, "quant_max": 127, "dtype": int8}
        parts["input"] = self.node(
            "quantized_decomposed.quantize_per_token", self.tensor(x.shape, "int8"), parts | codes
        )
        parts = {name: self.stored(part, axis) for name, part in parts.items()}
        result = self.tensor(parts["input"].shape)
        return self.node("quantized_decomposed.dequantize_per_token", result, parts | codes)

    def remembered(self, x, repeats, by_position, store):
        def swapped(x):
            shape = tuple(x.shape[axis] for axis in (0, 2, 1, 3))
            return self.op("transpose", x, shape, dim0=1, dim1=2)

        batch, heads, _, depth = x.shape
        cache = swapped(store(swapped(x), 1)) if by_position else store(x, 2)
        return self.op(
            "repeat_interleave",
            cache,
            (batch, heads * repeats, self.room, depth),
            repeats=repeats,
            dim=1,
        )

    def cached(self, x):
        batch, length, width = x.shape
        heads = self.pick(*[n for n in (1, 2, 4) if width % n == 0])
        shared, depth = self.pick(1, heads), width // heads
        split = self.op("view", x, (batch, length, heads, depth))
        queries = self.op("transpose", split, (batch, heads, length, depth), dim0=1, dim1=2)
        keys = self.op("slice", queries, (batch, shared, length, depth), dim=1)
        mask = np.tri(self.room) * (self.rng.random((self.room, self.room)) < self.pick(1, 0.7))
        form = heads // shared, self.pick(False, True), self.pick(self.stored, self.stored_in_bytes)
        arguments = {
            "query": self.rotated(queries) if depth % 2 == 0 else queries,
            "key": self.remembered(keys, *form),
            "value": self.remembered(self.op("tanh", keys), *form),
            "attn_mask": self.rows_from_position(self.constant(mask, "bool")),
        }
        result = self.node(
            "aten.scaled_dot_product_attention", self.tensor(queries.shape), arguments
        )
        return self.op(
            "reshape", self.op("transpose", result, split.shape, dim0=1, dim1=2), x.shape
        )
