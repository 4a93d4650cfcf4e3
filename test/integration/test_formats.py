"""Each format's operators on every kind of target, the user's own operators, and the limits."""

import numpy as np
import pytest
from conftest import QCOMPILE, ROOT, call
from models.onnx import Onnx, field
from models.pt2 import Pt2
from models.tflite import Tflite
from models.tflite_custom_operators import CUSTOM_CASES
from models.tflite_operators import CASES, OneOperator
from test_kernels import verify

STRICT = "--cflags=-Wall -Wextra -Wpedantic -Werror"


@pytest.mark.parametrize("code, dtype", CASES)
def test_tflite_operator(qcompile, code, dtype):
    """The cases take turns with the targets."""
    target = ["host", "c", "cortex-m55", "xtensa-lx6", "vulkan"][CASES.index((code, dtype)) % 5]
    case = OneOperator(code, dtype, seed=7)
    verify(qcompile, case.model, case.samples, target, STRICT)


@pytest.mark.parametrize("seed, target", enumerate(["host", "c", "cortex-m55", "vulkan"]))
@pytest.mark.parametrize("code, dtype", CUSTOM_CASES)
def test_tflite_custom_operator(qcompile, code, dtype, seed, target):
    case = OneOperator(code, dtype, seed)
    verify(qcompile, case.model, case.samples, target, STRICT)


def convolved(x, weights):
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1)]), 3, 2)
    return np.einsum("ncit,fct->nfi", windows, weights)


@pytest.mark.parametrize("target", ["reference", "host", "cortex-m4", "vulkan"])
@pytest.mark.parametrize("weight_type", ["int8", "uint8", "int16", "uint16"])
@pytest.mark.parametrize("input_type", ["uint8", "int16", "uint16"])
def test_wide_convs_sum_in_integers(qcompile, input_type, weight_type, target):
    """The products of the extremes pass 2^32."""
    rng, model = np.random.default_rng(0), Onnx()

    def extremes(shape, dtype):
        return rng.choice([np.iinfo(dtype).min, 77, np.iinfo(dtype).max], shape).astype(dtype)

    x, weights = extremes((1, 200, 9), input_type), extremes((5, 200, 3), weight_type)
    reals = [
        model.op("DequantizeLinear", name, np.float32(0.01), values.dtype.type(zero_point))
        for name, values, zero_point in [(model.input(x), x, 3), (weights, weights, 0)]
    ]
    expected = convolved(x - 3.0, weights) * 1e-4
    scale = np.float32(abs(expected).max() / 32000)
    model.returning(
        model.op("QuantizeLinear", model.op("Conv", *reals, pads=[1, 1]), scale, np.int16(0))
    )
    np.testing.assert_allclose(qcompile.run(model, x, target=target), expected / scale, atol=0.55)
    assert "f32" not in "".join(
        line
        for line in qcompile("net.onnx", "--stop-after=fold").stdout.splitlines()
        if "graph.conv" in line
    )


@pytest.mark.parametrize("target", ["reference", "host"])
def test_padding_holds_a_zero_point_from_run_time(qcompile, target):
    rng, model = np.random.default_rng(0), Onnx()
    x, weights = (
        rng.integers(0, 256, (1, 4, 9), np.uint8),
        rng.integers(0, 256, (5, 4, 3), np.uint8),
    )
    sums = model.op(
        "ConvInteger", model.input(x), weights, model.input(np.uint8(200)), np.uint8(9), pads=[1, 1]
    )
    found = qcompile.run(
        model.returning(model.op("Cast", sums, to=1)), x, np.uint8(200), target=target
    )
    np.testing.assert_array_equal(found, convolved(x - 200.0, weights - 9.0))


def with_external_weights(location):
    model = Onnx()
    entry = field(13, field(1, "location") + field(2, location))
    model.stored.append(field(1, 3) + field(2, 1) + field(8, "w") + entry + field(14, 1))
    return model.returning(model.op("Add", model.input(np.ones(3, np.float32)), "w"))


def test_external_data_stays_inside_the_models_folder(qcompile, tmp_path):
    (tmp_path / "model").mkdir()
    for folder in (tmp_path, tmp_path / "model"):
        np.float32([1, 2, 3]).tofile(folder / "w.bin")
    (tmp_path / "model/link.bin").symlink_to(tmp_path / "w.bin")
    inside = qcompile.save(with_external_weights("w.bin"), "model/net")
    assert qcompile.run(inside, np.ones(3, np.float32)).tolist() == [2, 3, 4]
    for location in ("../w.bin", str(tmp_path / "w.bin"), "link.bin"):
        outside = qcompile.save(with_external_weights(location), "model/net")
        assert "folder" in qcompile.error(outside)


def test_a_symbolic_axis_is_fixed_or_bounded(qcompile):
    model, x = Onnx(), np.float32(np.arange(12).reshape(1, 3, 4))
    name = model.input(x, axes=["batch", "time", 4])
    path = qcompile.save(model.returning(model.op("MatMul", name, np.eye(4, dtype=np.float32) * 2)))
    assert "--shape x0=1,128,4" in qcompile.error(path)
    for options in ([], ["--shape=x0=1,1..9,4"]):
        np.testing.assert_array_equal(qcompile.run(path, x, target="host", options=options), 2 * x)


@pytest.mark.parametrize("shape", ["1..4,3,5,2", "2,3,1..6,2"])
def test_gather_and_local_norm_follow_a_dynamic_size(qcompile, shape):
    model, x = Onnx(), np.float32(np.random.default_rng(0).normal(size=(2, 3, 5, 2)))
    normalized = model.op("LRN", model.input(x, axes=["batch", 3, "time", 2]), size=5, alpha=5.0)
    model.returning(model.op("Gather", normalized, np.array(-1), axis=2))
    found = qcompile.run(model, x, target="host", options=[f"--shape=x0={shape}"])
    expected = x / (1 + np.square(x).sum(1, keepdims=True)) ** 0.75
    np.testing.assert_allclose(found, expected[:, :, -1], 1e-5)


def test_a_long_chain_of_arithmetic_needs_no_arena(qcompile):
    case = OneOperator("RSQRT", "int16", seed=0)
    assert len(qcompile.inspect(case.model, "-t", "cortex-m4")["layers"]) == 1


USERS_C = """#include <stdint.h>
void reverse(const void *const *inputs, void *const *outputs, const int32_t *const *shapes) {
  const int32_t count = shapes[0][shapes[0][0]];
  for (int32_t i = 0; i < count; ++i)
    ((float *)outputs[0])[i] = ((const float *)inputs[0])[count - 1 - i];
}
"""


def with_unknown_operator(kind):
    if kind == "pt2":
        model = Pt2()
        y = model.node("mine.reverse", model.tensor([5]), {"x": model.input([5])})
        return model.returning(model.op("relu", y)), "mine.reverse"
    if kind == "onnx":
        model = Onnx()
        y = model.declare(model.op("Reverse", model.input(np.ones(5, np.float32))), [5])
        return model.returning(model.op("Relu", y)), "Reverse"
    model, floats = Tflite(), {"shape": [5], "dtype": "float32"}
    y = model.op("UNIQUE", [model.input(**floats)], model.tensor(**floats))
    return model.returning(model.op("RELU", [y], model.tensor(**floats))), "UNIQUE"


@pytest.mark.parametrize("target", ["reference", "host", "cortex-m4"])
@pytest.mark.parametrize("kind", ["pt2", "onnx", "tflite"])
def test_the_users_operator(qcompile, tmp_path, kind, target):
    model, name = with_unknown_operator(kind)
    (tmp_path / "mine.c").write_text(USERS_C)
    path, declared = qcompile.save(model), f"--operator={name}=reverse"
    assert "--operator" in qcompile.error(path)
    found = qcompile.run(
        path, np.float32([1, -2, 3, 4, 5]), target=target, options=[declared, "--link=mine.c"]
    )
    assert found.tolist() == [5, 4, 3, 0, 1]
    assert "--link" in qcompile.error("run", path, "-t", target, "-i", "in0.npy", declared)
    assert "reverse" in qcompile.error(path, "-t", "vulkan", declared)


def chain(nodes):
    model = Onnx()
    x = model.input(np.ones(4, np.float32))
    for _ in range(nodes):
        x = model.op("Relu", x)
    return model.returning(x)


def nested(depth):
    model = Onnx()
    x = model.input(np.ones(4, np.float32))
    inner = Onnx(prefix="a").returning(x)
    for level in range(depth):
        outer = Onnx(prefix=f"b{level}")
        inner = outer.returning(outer.op("If", np.bool_(True), then_branch=inner))
    return model.returning(model.op("If", np.bool_(True), then_branch=inner))


def of_shape(*axes):
    model = Onnx()
    return model.returning(model.op("Relu", model.input(np.float32(0), axes=axes)))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: chain(100_001), "100000"),
        (lambda: nested(20), "16"),
        (lambda: of_shape(*[1] * 9), "8"),
        (lambda: of_shape(1 << 20, 1 << 20), "268435456"),
    ],
)
def test_limits_are_named(qcompile, build, message):
    assert message in qcompile.error(qcompile.save(build()))


@pytest.mark.parametrize(
    "finding", sorted((ROOT / "test/fuzz/findings").iterdir()), ids=lambda p: p.name
)
def test_what_fuzzing_found(qcompile, finding):
    done = qcompile(finding, "--stop-after=import", status=None)
    assert done.returncode == 0 or done.stderr.startswith("qcompile: error: "), done.stderr


def test_the_table_in_the_docs_is_current():
    assert call(QCOMPILE, "operators").stdout in (ROOT / "docs/operators.md").read_text()
