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
        blocks = self.pick(x.shape, (1, 1, x.shape[2]))
        shape = [extent // block for extent, block in zip(x.shape, blocks, strict=True)]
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
