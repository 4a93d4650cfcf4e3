"""Writes small .onnx files, field by field, without the onnx package."""

import struct

TYPES = "none float32 uint8 int8 uint16 int16 int32 int64 string bool".split()


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def value_info(name, dtype, axes):
    shape = field(1, [field(2 if isinstance(axis, str) else 1, axis) for axis in axes])
    return field(1, name) + field(2, field(1, field(1, TYPES.index(dtype)) + field(2, shape)))


def attribute(name, value):
    number = {float: 2, int: 3, str: 4, Onnx: 6, list: 8}[type(value)]
    return field(1, name) + field(number, value.graph() if number == 6 else value)


class Onnx:
    def __init__(self, prefix=""):
        self.prefix, self.nodes, self.stored = prefix, [], []
        self.inputs, self.outputs, self.declared = [], [], []

    def input(self, example, axes=None):
        name = f"x{len(self.inputs)}"
        self.inputs.append(value_info(name, example.dtype.name, axes or example.shape))
        return name

    def constant(self, values):
        name, kind = f"{self.prefix}w{len(self.stored)}", TYPES.index(values.dtype.name)
        self.stored.append(
            field(1, list(values.shape))
            + field(2, kind)
            + field(8, name)
            + field(9, values.tobytes())
        )
        return name

    def op(self, kind, *inputs, **attributes):
        """An input is a name, or an array to store."""
        name = f"{self.prefix}t{len(self.nodes)}"
        inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        attributes = [attribute(*pair) for pair in attributes.items()]
        self.nodes.append(
            field(1, inputs)
            + field(2, name)
            + field(3, name)
            + field(4, kind)
            + field(5, attributes)
        )
        return name

    def declare(self, name, shape):
        self.declared.append(value_info(name, "float32", shape))
        return name

    def returning(self, *names):
        self.outputs = [field(1, name) for name in names]
        return self

    def graph(self):
        parts = {
            1: self.nodes,
            5: self.stored,
            11: self.inputs,
            12: self.outputs,
            13: self.declared,
        }
        return b"".join(field(*part) for part in parts.items())

    def save(self, stem):
        path = stem.with_name(stem.name + ".onnx")
        path.write_bytes(field(1, 10) + field(7, self.graph()) + field(8, field(2, 21)))
        return path
