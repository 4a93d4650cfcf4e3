"""The kernels that small random graphs seldom reach, against the interpreter."""

import numpy as np
import pytest
from conftest import NATIVE_TARGETS, every_target
from models.onnx import Onnx
from models.tflite import Tflite
from models.tflite_operators import OneOperator
from test_properties import SANITIZED, STRICT

X86 = [target for target in NATIVE_TARGETS if target.startswith("x86")]


def verify(qcompile, model, inputs, target, *options):
    files = qcompile.input_options(inputs)
    done = qcompile("verify", qcompile.save(model), "-t", target, *files, *options)
    assert target == "reference" or "equal to the interpreter" in done.stdout


def integer_conv(x, weights, zero_point, **attributes):
    model = Onnx()
    zero_point = np.array(zero_point, x.dtype)
    sums = model.op("ConvInteger", model.input(x), weights, zero_point, **attributes)
    return model.returning(model.op("Cast", sums, to=1))


def method_of(qcompile, model, target, *options):
    layers = qcompile.inspect(model, "-t", target, *options)["layers"]
    return next(layer["kernel"] for layer in layers if layer["macs"])


@pytest.mark.parametrize("target", X86)
@pytest.mark.parametrize(
    "shape, filters, pads, dtype, zero_point, options",
    [
        ((1, 64, 16, 16), 64, [1, 1, 1, 1], "int8", -128, []),
        ((2, 62, 15, 23), 61, [1, 0, 2, 3], "uint8", 255, [f"--cflags={STRICT} {SANITIZED}"]),
        ((1, 48, 33, 17), 96, [0, 1, 0, 0], "int8", 5, ["--threads=2", "--cc=gcc"]),
        ((1, 64, 16, 16), 32, [1, 1, 1, 1], "uint8", 0, ["--emulate", "--cflags=-O1"]),
    ],
)
def test_winograd(qcompile, target, shape, filters, pads, dtype, zero_point, options):
    """The extremes reach the largest transformed values, and the largest sums."""
    if "--emulate" in options and target != "x86-avx512vnni":
        pytest.skip("only AVX-512 has C models")
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    x = rng.choice([limits.min, limits.max], (4, *shape)).astype(dtype)
    x[1], x[2], x[3] = limits.min, limits.max, rng.integers(limits.min, limits.max, shape)
    weights = rng.choice([-128, 127], (filters, shape[1], 3, 3)).astype("int8")
    weights[0], weights[1], weights[2] = -128, 127, rng.integers(-128, 128, weights.shape[1:])
    model = integer_conv(x[0], weights, zero_point, pads=pads)
    assert method_of(qcompile, model, target).startswith("winograd 4x4")
    verify(qcompile, model, [x], target, *options)


@pytest.mark.parametrize("target", X86)
def test_sums_too_large_for_winograds_large_patches(qcompile, target):
    x, weights = np.full((1, 116, 12, 12), 255, "uint8"), np.full((32, 116, 3, 3), -128, "int8")
    model = integer_conv(x, weights, 0, pads=[1] * 4)
    method = method_of(qcompile, model, target)
    assert method.startswith("winograd 2x2" if target == "x86-avx2" else ("winograd 2x2", "dot"))
    assert qcompile.run(model, x, target=target).min() == 116 * 9 * 255 * -128
    assert method_of(qcompile, model, target, "--optimize=size").startswith("dot")


@every_target
@pytest.mark.parametrize(
    "code, dtype, shape",
    [
        ("RESIZE_BILINEAR", "int8", (2, 9, 11, 21)),
        ("RESIZE_BILINEAR", "float32", (1, 9, 11, 1)),
        ("RESIZE_NEAREST_NEIGHBOR", "uint8", (1, 19, 17, 70)),
        ("ARG_MAX", "uint8", (70, 2, 3, 70)),
        ("ARG_MIN", "float32", (2, 21, 21, 21)),
        ("SOFTMAX", "int8", (1, 5, 11, 21)),
        ("TANH", "uint8", (1, 5, 11, 23)),
    ],
)
def test_operators_on_larger_tensors(qcompile, target, code, dtype, shape):
    for seed in range(2 if code.startswith("ARG") else 1):
        case = OneOperator(code, dtype, seed, shape)
        verify(qcompile, case.model, case.samples, target, f"--cflags={STRICT}")


@pytest.mark.parametrize("target", [*NATIVE_TARGETS, "aarch64-dotprod"])
@pytest.mark.parametrize("types", [("int8", "uint8"), ("uint8", "int8")])
def test_a_table_after_a_conv_may_change_the_type(qcompile, target, types):
    model, rng = Onnx(), np.random.default_rng(0)
    x = np.float32(rng.normal(0, 2, (2, 1, 8, 5, 7)))

    def rounded(real, scale, dtype):
        parameters = np.float32(scale), np.array(9, dtype)
        return model.op(
            "DequantizeLinear", model.op("QuantizeLinear", real, *parameters), *parameters
        )

    weights = model.op(
        "DequantizeLinear", rng.integers(-127, 128, (70, 8, 1, 1), "int8"), np.float32(0.01)
    )
    y = rounded(model.op("Conv", rounded(model.input(x[0]), 0.05, "int8"), weights), 0.03, types[0])
    verify(qcompile, model.returning(rounded(model.op("Sin", y), 0.01, types[1])), [x], target)


@pytest.mark.parametrize("target", [*NATIVE_TARGETS, "aarch64-dotprod"])
@pytest.mark.parametrize("constant", [(3,), (5, 1, 3), (7, 1), (5, 1, 1)])
def test_constants_repeat_along_short_rows(qcompile, target, constant):
    model, rng = Onnx(), np.random.default_rng(0)
    x, factors = np.float32(rng.normal(size=(1, 5, 7, 3))), np.float32(rng.normal(size=constant))
    model.returning(model.op("Mul", model.input(x), factors))
    np.testing.assert_array_equal(qcompile.run(model, x, target=target), x * factors)


def test_repeated_constants_stay_small(qcompile):
    def flash(shape, constant, *options):
        model = Onnx()
        factors = np.float32(np.random.default_rng(0).normal(size=constant))
        model.returning(model.op("Mul", model.input(np.zeros(shape, "f")), factors))
        return qcompile.inspect(model, *options)["flash_bytes"]

    assert flash((64, 512, 8), (64, 1, 8)) < 8000
    assert flash((1, 2000, 8), (8,), "--optimize=size") < 2000


def test_merged_groups_count_the_models_own_products(qcompile):
    model = integer_conv(
        np.zeros((1, 16, 6, 6), "int8"), np.ones((16, 2, 3, 3), "int8"), 0, group=8
    )
    assert sum(layer["macs"] for layer in qcompile.inspect(model)["layers"]) == 4 * 4 * 16 * 18


@pytest.mark.parametrize("target", ["host", "vulkan"])
@pytest.mark.parametrize(
    "kind, operands, attributes, expected",
    [
        ("ArgMax", [], {"axis": 1, "keepdims": 0}, lambda x: x.argmax(1)),
        ("Gather", [np.int64(-1)], {"axis": 1}, lambda x: x[:, -1]),
        ("Resize", ["", np.float32([1, 1, 1.5])], {}, None),
    ],
)
def test_beside_a_dynamic_size(qcompile, target, kind, operands, attributes, expected):
    model, x = Onnx(), -np.float32(np.random.default_rng(0).random((2, 5, 22)))
    model.returning(model.op(kind, model.input(x, [2, "length", 22]), *operands, **attributes))
    found = qcompile.run(model, x, target=target, options=["--shape=x0=2,1..16,22"])
    np.testing.assert_array_equal(found, expected(x) if expected else qcompile.run(model, x))


def test_winograd_with_a_dynamic_batch(qcompile):
    rng, model = np.random.default_rng(0), Onnx()
    x, weights = (
        rng.integers(0, 256, (2, 32, 16, 16), "u1"),
        rng.integers(-99, 99, (32, 32, 3, 3), "i1"),
    )
    sums = model.op("ConvInteger", model.input(x, ["batch", 32, 16, 16]), weights)
    model.returning(model.op("Cast", sums, to=1))
    verify(qcompile, model, [x], "host", "--shape=x0=1..3,32,16,16")


@pytest.mark.parametrize("seed", range(6))
def test_prelu_by_two_lines_equals_the_long_form(qcompile, seed):
    """Slopes that are an input take the long form."""
    rng, slopes = np.random.default_rng(seed), np.arange(-128, 128, dtype="int8").reshape(1, 256)
    x, ours, theirs, results = (
        slopes.T.repeat(256, 1),
        *zip(rng.uniform(0.02, 0.08, 2), rng.integers(-128, 128, 2), strict=True),
        [],
    )
    for is_stored in (True, False):
        model = Tflite()
        first = model.input(x.shape, *ours)
        alpha = (
            model.constant(slopes, 0.007, 9, dtype="int8")
            if is_stored
            else model.input(slopes.shape, 0.007, 9)
        )
        model.returning(model.op("PRELU", [first, alpha], model.tensor(x.shape, *theirs)))
        assert (
            "graph.rescale" in qcompile(qcompile.save(model), "--stop-after=import").stdout
        ) != is_stored
        results.append(qcompile.run(model, x, *[slopes][is_stored:], target="host"))
    np.testing.assert_array_equal(*results)
