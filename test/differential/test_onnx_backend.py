"""ONNX's own node tests, for every operator that we claim: pip install onnx.

A case passes or is refused with a message, which shows as a skip. A wrong answer fails."""

import re
import warnings

import numpy as np
import pytest
from conftest import QCOMPILE, call

onnx = pytest.importorskip("onnx")
cases = pytest.importorskip("onnx.backend.test.case.node")

ROWS = call(QCOMPILE, "operators").stdout.splitlines()
CLAIMED = set(re.findall(r"`(\w+)`", "".join(row.split("|")[4].split("<br>")[0] for row in ROWS)))
TYPES = "float32 bool int8 uint8 int16 uint16 int32 int64".split()


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def is_ours(case):
    values = [as_array(value) for part in case.data_sets[0] for value in part]
    return (
        "_expanded" not in case.name
        and all(node.op_type in CLAIMED for node in case.model.graph.node)
        and all(isinstance(value, np.ndarray | np.generic) for value in values)
    )


with warnings.catch_warnings(action="ignore"):
    CASES = {case.name: case for case in cases.collect_testcases(None) if is_ours(case)}


def with_constants(case, kept):
    """Exporters store shapes, axes and weights, where these cases have inputs."""
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    inputs = [np.asarray(as_array(value)) for value in case.data_sets[0][0]]
    for info, value in list(zip(model.graph.input, inputs, strict=True))[kept:]:
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, info.name))
    del model.graph.input[kept:]
    return model, inputs[:kept]


@pytest.mark.parametrize("name", CASES)
def test_node(qcompile, tmp_path, name):
    if name.endswith("dilations_large_count_include_pad_is_1_ceil_mode_is_True"):
        pytest.xfail("it counts what hangs over the padding, which ONNX Runtime and PyTorch do not")
    case = CASES[name]
    expected = [np.asarray(as_array(value)) for value in case.data_sets[0][1]]
    for kept in range(len(case.model.graph.input), 0, -1):
        model, inputs = with_constants(case, kept)
        if any(value.dtype.name not in TYPES or not value.size for value in inputs + expected):
            reason = "an edge is empty, or of a type that a library does not take"
            continue
        onnx.save(model, tmp_path / "m.onnx")
        files = qcompile.input_options(inputs)
        done = qcompile("run", "m.onnx", "-t", "reference", "--output=o.npz", *files, status=None)
        assert done.returncode in (0, 1), done.stderr
        if done.returncode == 0:
            found = np.load(tmp_path / "o.npz")
            for key, wanted in zip(found.files, expected, strict=True):
                assert found[key].shape == wanted.shape
                exact = wanted.dtype.kind != "f"
                np.testing.assert_allclose(found[key], wanted, 0 if exact else case.rtol, 1e-5)
            return
        reason = done.stderr.strip().splitlines()[:3]
    pytest.skip(str(reason) if case.model.graph.input else "it has no input")
