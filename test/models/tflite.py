"""Writes small .tflite files, through flatc and the importer's schema."""

import json
from dataclasses import dataclass

import numpy as np
from conftest import ROOT, call

SCHEMA = ROOT / "compiler" / "import" / "tflite" / "Schema.fbs"
OPTIONS = {
    "CONV_2D": "Conv",
    "DEPTHWISE_CONV_2D": "Depthwise",
    "MAX_POOL_2D": "Pool",
    "AVERAGE_POOL_2D": "Pool",
    "L2_POOL_2D": "Pool",
    "RESIZE_BILINEAR": "Bilinear",
    "RESIZE_NEAREST_NEIGHBOR": "Nearest",
    "LOCAL_RESPONSE_NORMALIZATION": "LocalResponse",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "SequenceLstm",
}


@dataclass
class Tensor:
    index: int
    shape: tuple
    scale: float
    zero_point: int


def window_extent(size, taps, stride, dilation, padding):
    span = 1 if padding == "SAME" else (taps - 1) * dilation + 1
    return (size - span) // stride + 1


def with_packed_options(entry, folder):
    if "custom_options" not in entry:
        return entry
    (folder / "options.json").write_text(json.dumps(entry["custom_options"]))
    call("flatc", "--binary", "--flexbuffers", "options.json", cwd=folder)
    return entry | {"custom_options": list((folder / "options.bin").read_bytes())}


class Tflite:
    def __init__(self):
        self.tensors, self.operators, self.codes, self.buffers = [], [], [], [{}]
        self.inputs, self.outputs = [], []

    def tensor(self, shape, scale=None, zero_point=0, dtype="int8", axis=0, **fields):
        entry = {"shape": [int(n) for n in shape], "type": dtype.upper()}
        entry |= {"name": f"t{len(self.tensors)}"} | fields
        if scale is not None:
            # flatc reads decimals, and so gets a float32's exact value.
            scales = np.atleast_1d(np.float32(scale)).tolist()
            zero_points = [int(zero_point)] * len(scales)
            entry["quantization"] = {"scale": scales, "zero_point": zero_points, "axis": axis}
        self.tensors.append(entry)
        return Tensor(len(self.tensors) - 1, tuple(entry["shape"]), scale, zero_point)

    def input(self, *args, **fields):
        tensor = self.tensor(*args, **fields)
        self.inputs.append(tensor.index)
        return tensor

    def constant(self, values, *args, dtype="int32", **fields):
        values = np.asarray(values, dtype)
        self.buffers.append({"data": list(values.tobytes())})
        return self.tensor(values.shape, *args, dtype=dtype, buffer=len(self.buffers) - 1, **fields)

    def op(self, code, inputs, output, **options):
        if code not in self.codes:
            self.codes.append(code)
        outputs = output if isinstance(output, list) else [output]
        entry = {
            "code_index": self.codes.index(code),
            "inputs": [tensor.index if tensor else -1 for tensor in inputs],
            "outputs": [tensor.index for tensor in outputs],
        }
        if not code.isupper():
            entry["custom_options"] = options
        elif options:
            kind = OPTIONS.get(code, code.title().replace("_", ""))
            kind = "Reducer" if list(options) == ["keeps_axes"] else kind
            entry |= {"options_type": kind + "Options", "options": options}
        self.operators.append(entry)
        return output

    def like(self, x, shape=None):
        return self.tensor(x.shape if shape is None else shape, x.scale, x.zero_point)

    def conv(self, x, weights, scales, output, bias=None, depthwise=False, **settings):
        """`output` is a scale and a zero point; `weights` are in TFLite's layout."""
        options = {"padding": "SAME", "stride_h": 1, "stride_w": 1, "dilation_h": 1}
        options |= {"dilation_w": 1} | settings
        axis = 3 if depthwise else 0
        filters = weights.shape[axis]
        extents = [
            window_extent(
                x.shape[i],
                weights.shape[i],
                options["stride_" + side],
                options["dilation_" + side],
                options["padding"],
            )
            for i, side in ((1, "h"), (2, "w"))
        ]
        if depthwise:
            options["depth_multiplier"] = filters // x.shape[3]
        operands = [x, self.constant(weights, scales, dtype="int8", axis=axis)]
        operands.append(self.bias(x, scales, np.zeros(filters) if bias is None else bias))
        result = self.tensor((x.shape[0], *extents, filters), *output)
        return self.op("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", operands, result, **options)

    def dense(self, x, weights, scales, output, bias=None, activation="NONE"):
        operands = [x, self.constant(weights, scales, dtype="int8")]
        operands.append(None if bias is None else self.bias(x, scales, bias))
        result = self.tensor((np.prod(x.shape) // weights.shape[1], len(weights)), *output)
        return self.op("FULLY_CONNECTED", operands, result, activation=activation)

    def bias(self, x, scales, values):
        return self.constant(values, np.float32(x.scale) * np.float32(scales))

    def returning(self, *tensors):
        self.outputs = [tensor.index for tensor in tensors]
        return self

    def save(self, stem):
        graph = {key: getattr(self, key) for key in ("tensors", "inputs", "outputs", "operators")}
        graph["operators"] = [with_packed_options(entry, stem.parent) for entry in self.operators]
        codes = [
            {"code": code} if code.isupper() else {"code": "CUSTOM", "custom_name": code}
            for code in self.codes
        ]
        file = {"version": 3, "operator_codes": codes, "subgraphs": [graph]}
        source = stem.with_name(stem.name + "-source.json")
        source.write_text(json.dumps(file | {"buffers": self.buffers}))
        call("flatc", "--binary", "--no-warnings", "-o", stem.parent, SCHEMA, source)
        source.unlink()
        return source.with_suffix(".tflite").replace(stem.with_name(stem.name + ".tflite"))
