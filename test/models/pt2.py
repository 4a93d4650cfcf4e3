"""Writes small .pt2 files in the layout of torch.export.save, without PyTorch."""

import json
import math
import zipfile
from dataclasses import dataclass

import numpy as np

DTYPES = {"uint8": 1, "int8": 2, "int16": 3, "int32": 4, "int64": 5, "float32": 7, "float64": 8}
DTYPES["bool"] = 12


@dataclass
class Tensor:
    name: str
    shape: tuple
    dtype: str


class Size(int):
    """A dynamic extent, whose value as a number is its bound."""

    def __new__(cls, bound, expression="Symbol('s0', positive=True, integer=True)"):
        size = super().__new__(cls, bound)
        size.expression = expression
        return size

    def times(self, factor):
        return Size(self * factor, f"Mul(Integer({factor}), {self.expression})")


@dataclass
class Number:
    """An integer that a node computes."""

    name: str


def extent(n):
    return {"as_expr": {"expr_str": n.expression}} if isinstance(n, Size) else {"as_int": int(n)}


def tensor_meta(shape, dtype, strides=None):
    strides = strides or [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    return {
        "dtype": DTYPES[dtype],
        "sizes": [extent(n) for n in shape],
        "strides": [{"as_int": int(n)} for n in strides],
        "storage_offset": {"as_int": 0},
    }


def argument(value):
    if isinstance(value, Tensor):
        return {"as_tensor": {"name": value.name}}
    if isinstance(value, Number):
        return {"as_sym_int": {"as_name": value.name}}
    if isinstance(value, list | tuple):
        if value and isinstance(value[0], Tensor):
            return {"as_tensors": [{"name": tensor.name} for tensor in value]}
        return {"as_ints": [int(n) for n in value]}
    if isinstance(value, np.dtype):
        return {"as_scalar_type": DTYPES[value.name]}
    if isinstance(value, np.generic):
        value = value.item()
    kinds = {bool: "as_bool", int: "as_int", float: "as_float", str: "as_string"}
    return {kinds[type(value)]: value}


class Pt2:
    def __init__(self):
        self.values, self.nodes, self.specs, self.outputs = {}, [], [], []
        self.weights, self.files = {}, {}
        self.numbers, self.ranges, self.mutations, self.guards = {}, {}, [], []

    def tensor(self, shape, dtype="float32", name=None):
        name = name or f"t{len(self.values)}"
        self.values[name] = tensor_meta(shape, dtype)
        return Tensor(name, tuple(n if isinstance(n, Size) else int(n) for n in shape), dtype)

    def size(self, bound, symbol="s0"):
        self.ranges[symbol] = {"min_val": 2, "max_val": bound}
        return Size(bound or 2, f"Symbol('{symbol}', positive=True, integer=True)")

    def number(self, target, expression, **arguments):
        name = f"n{len(self.numbers)}"
        self.numbers[name] = {"as_expr": {"expr_str": expression}}
        return self.node(target, Number(name), arguments)

    def item(self, tensor):
        return self.number("aten.item", f"Symbol('u{len(self.numbers)}')", x=tensor)

    def keep(self, buffer, value):
        """Makes a constant into state, as run_decompositions() writes it."""
        self.mutations.append(
            {"buffer_mutation": {"arg": {"name": value.name}, "buffer_name": buffer.name}}
        )
        return value

    def input(self, *args, **options):
        tensor = self.tensor(*args, **options)
        self.specs.append({"user_input": {"arg": argument(tensor)}})
        return tensor

    def constant(self, values, dtype="float32", order="C"):
        values = np.array(values, dtype, order=order)
        tensor = self.tensor(values.shape, dtype)
        self.specs.append({"buffer": {"arg": {"name": tensor.name}, "buffer_name": tensor.name}})
        meta = tensor_meta(values.shape, dtype, [n // values.itemsize for n in values.strides])
        self.weights[tensor.name] = {"path_name": tensor.name, "use_pickle": False}
        self.weights[tensor.name]["tensor_meta"] = meta
        self.files["data/weights/" + tensor.name] = values.tobytes(order)
        return tensor

    def node(self, target, result, arguments):
        inputs = [{"name": key, "arg": argument(value)} for key, value in arguments.items()]
        self.nodes.append(
            {
                "target": f"torch.ops.{target}.default",
                "inputs": inputs,
                "outputs": [
                    argument(r) for r in (result if isinstance(result, list) else [result])
                ],
            }
        )
        return result

    def op(self, operator, x, shape=None, name=None, gives="float32", **arguments):
        """An ATen operator, whose result has the shape of `x` unless told otherwise."""
        result = self.tensor(x.shape if shape is None else shape, gives, name)
        return self.node("aten." + operator, result, {"self": x} | arguments)

    def quantize(self, x, scale, zero_point, dtype="int8"):
        limits = np.iinfo(dtype)
        arguments = {"input": x, "scale": float(np.float32(scale)), "zero_point": int(zero_point)}
        arguments |= {"quant_min": limits.min, "quant_max": limits.max, "dtype": np.dtype(dtype)}
        result = self.tensor(x.shape, dtype)
        return self.node("quantized_decomposed.quantize_per_tensor", result, arguments)

    def dequantize(self, x, scale, zero_point):
        arguments = {"input": x, "scale": float(np.float32(scale)), "zero_point": int(zero_point)}
        return self.node(
            "quantized_decomposed.dequantize_per_tensor", self.tensor(x.shape), arguments
        )

    def rounded(self, x, scale, zero_point, dtype="int8"):
        return self.dequantize(self.quantize(x, scale, zero_point, dtype), scale, zero_point)

    def filters(self, codes, scales, order="C"):
        """Int8 weights with a scale for each output channel."""
        arguments = {"input": self.constant(codes, "int8", order), "axis": 0}
        arguments["scales"] = self.constant(np.broadcast_to(scales, len(codes)))
        arguments["zero_points"] = self.constant(np.zeros(len(codes)), "int64")
        result = self.tensor(np.shape(codes))
        return self.node("quantized_decomposed.dequantize_per_channel", result, arguments)

    def returning(self, *tensors):
        self.outputs = [{"user_output": {"arg": argument(tensor)}} for tensor in tensors]
        return self

    def save(self, stem):
        module = {
            "graph": {
                "nodes": self.nodes,
                "tensor_values": self.values,
                "sym_int_values": self.numbers,
            },
            "signature": {"input_specs": self.specs, "output_specs": self.mutations + self.outputs},
        }
        files = {
            "archive_format": "pt2",
            "models/model.json": json.dumps(
                {
                    "graph_module": module,
                    "schema_version": {"major": 8},
                    "range_constraints": self.ranges,
                    "guards_code": self.guards,
                }
            ),
            "data/weights/model_weights_config.json": json.dumps({"config": self.weights}),
            "data/constants/model_constants_config.json": '{"config": {}}',
        }
        path = stem.with_name(stem.name + ".pt2")
        with zipfile.ZipFile(path, "w") as archive:
            for name, contents in (files | self.files).items():
                archive.writestr("model/" + name, contents)
        return path
