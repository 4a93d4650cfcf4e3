"""Kinds of fault that users have met in other quantized runtimes, each with the right value."""

import numpy as np
import pytest
from conftest import HOSTED_TARGETS, every_target
from models.pt2 import Pt2
from models.tflite import Tflite

RNG = np.random.default_rng


def direct_conv(x, weights, stride, padding):
    """Exact sums of an HWC image and OHWI weights; `padding` is NumPy's, for both axes."""
    padded = np.pad(x.astype(np.int64), [*padding, (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[1:3], (0, 1))
    return np.einsum("yxcij,oijc->yxo", windows[::stride, ::stride], weights.astype(np.int64))


def as_codes(values):
    assert np.abs(values).max() <= 127, "the case must not saturate"
    return values.astype(np.int8)


@every_target
def test_fixed_point_rounds_as_tflite_micro(qcompile, target):
    # The real product is a hair above 6.5.
    model = Tflite()
    x = model.input((1, 1, 1, 1), 0.05296124517917633)
    y = model.conv(
        x, np.ones((1, 1, 1, 1)), 0.024093778803944588, (0.11484327912330627, -126), [585]
    )
    found = qcompile.run(model.returning(y), np.zeros(x.shape, np.int8), target=target)
    assert found.item() == -119


@every_target
def test_ties(qcompile, target):
    halves = np.float32([0.5, 1.5, 2.5, -0.5, 0.49999997, np.inf, -1e30, np.nan])
    torch = Pt2()
    torch.returning(torch.quantize(torch.input([8]), 1, 0))
    assert qcompile.run(torch, halves, target=target).tolist() == [0, 2, 2, 0, 0, 127, -128, -128]
    lite = Tflite()
    lite.returning(lite.op("QUANTIZE", [lite.input([8], dtype="float32")], lite.tensor([8], 1.0)))
    assert qcompile.run(lite, halves, target=target).tolist() == [1, 2, 3, -1, 0, 127, -128, -128]


@every_target
@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize(
    ("shape", "padding"), [((49, 20, 32), [(1, 1), (0, 1)]), ((6, 7, 3), [(0, 1), (1, 1)])]
)
def test_uneven_padding_stands_for_real_zero(qcompile, target, depthwise, shape, padding):
    rng, channels = RNG(1), shape[2]
    real, weights = rng.integers(-1, 2, shape), rng.integers(-1, 2, (channels, 3, 3, channels))
    if depthwise:
        weights *= np.eye(channels, dtype=int)[:, None, None]
    model = Tflite()
    stored = weights.sum(0, keepdims=True) if depthwise else weights
    x = model.input((1, *shape), 1.0, 83)
    model.returning(model.conv(x, stored, 1.0, (1.0, 0), None, depthwise, stride_h=2, stride_w=2))
    # Under QEMU, every buffer has guard bytes.
    sanitized = ["--cflags=-O1 -fsanitize=address"] * (target in HOSTED_TARGETS)
    found = qcompile.run(model, np.int8(real + 83), target=target, options=sanitized)
    np.testing.assert_array_equal(found[0], as_codes(direct_conv(real, weights, 2, padding)))


@every_target
def test_explicit_pad_merges_with_a_negative_zero_point(qcompile, target):
    real, weights = RNG(2).integers(-3, 4, (4, 4, 2)), RNG(3).integers(-2, 3, (3, 3, 3, 2))
    model = Tflite()
    x, amounts = model.input((1, 4, 4, 2), 1.0, -5), [(0, 0), (1, 2), (2, 0), (0, 0)]
    padded = model.op("PAD", [x, model.constant(amounts)], model.like(x, (1, 7, 6, 2)))
    model.returning(model.conv(padded, weights, 1.0, (1.0, 0), padding="VALID"))
    found = qcompile.run(model, np.int8(real - 5), target=target)
    np.testing.assert_array_equal(found[0], as_codes(direct_conv(real, weights, 1, amounts[1:3])))
    assert len(qcompile.inspect(model)["layers"]) == 1


@every_target
def test_dense_layer_with_a_scale_for_each_output(qcompile, target):
    model = Tflite()
    x = model.input((1, 2), 1.0)
    model.returning(model.dense(x, np.full((3, 2), 4), [1, 0.5, 0.25], (1.0, 0)))
    assert qcompile.run(model, np.int8([[3, 5]]), target=target).tolist() == [[32, 16, 8]]


@every_target
@pytest.mark.parametrize("weight", [127, -128])
@pytest.mark.parametrize("taps", [1, 3])
def test_full_range_sums_are_exact(qcompile, target, weight, taps):
    model = Pt2()
    x = model.dequantize(model.input((1, 64, 4, 4), "uint8"), 1, 0)
    filters = model.filters(np.full((16, 64, taps, taps), weight), 1)
    model.returning(model.op("conv2d", x, (1, 16, 5 - taps, 5 - taps), weight=filters))
    found = qcompile.run(model, np.full(x.shape, 255, np.uint8), target=target)
    assert (found == 255 * weight * 64 * taps * taps).all()


@every_target
def test_sixteen_bit_sums_do_not_wrap(qcompile, target):
    model = Pt2()
    x = model.dequantize(model.input((1, 1024), "int16"), 1, 0)
    model.returning(
        model.op("linear", x, (1, 1), weight=model.filters(np.full((1, 1024), -128), 1))
    )
    assert qcompile.run(model, np.full(x.shape, -32768, np.int16), target=target).item() == 2**32


@every_target
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(("code", "function"), [("ADD", np.add), ("SUB", np.subtract)])
def test_broadcast_operand_keeps_its_scale_and_sign(qcompile, target, swapped, code, function):
    model, order = Tflite(), -1 if swapped else 1
    operands = [model.input((2, 3), 1.0, 7), model.input((3,), 4.0, -20)]
    model.returning(model.op(code, operands[::order], model.tensor((2, 3), 1.0, 1)))
    a, b = np.arange(6).reshape(2, 3), np.array([-3, 0, 9])
    found = qcompile.run(model, np.int8(a + 7), np.int8(b - 20), target=target)
    np.testing.assert_array_equal(found, function(*[a, 4 * b][::order]) + 1)


@every_target
def test_broadcast_product_with_a_multiplier_above_one(qcompile, target):
    torch = Pt2()
    a, b = (torch.dequantize(torch.input([n], "uint8"), 2, 100) for n in (2, 1))
    torch.returning(torch.quantize(torch.op("mul", a, other=b), 1, 128, "uint8"))
    found = qcompile.run(torch, np.uint8([103, 98]), np.uint8([105]), target=target)
    assert found.tolist() == [188, 88]
    lite = Tflite()
    lite.returning(
        lite.op("MUL", [lite.input([2], 2.0), lite.input([1], 2.0)], lite.tensor([2], 1.0))
    )
    assert qcompile.run(lite, np.int8([3, -2]), np.int8([5]), target=target).tolist() == [60, -40]


@every_target
def test_relu_survives_a_symmetric_quantize(qcompile, target):
    model = Pt2()
    x = model.rounded(model.input((1, 1)), 1, 0)
    y = model.op("linear", x, (1, 2), weight=model.filters([[2], [-2]], 1))
    model.returning(model.quantize(model.op("relu", y), 1, 0))
    assert qcompile.run(model, np.float32([[5]]), target=target).tolist() == [[10, 0]]


@every_target
def test_two_roundings_in_a_row_both_survive(qcompile, target):
    model = Pt2()
    model.returning(model.rounded(model.rounded(model.input([4]), 0.5, 100), 0.75, -120))
    found = qcompile.run(model, np.float32([0.3, 1.2, 50, -50]), target=target)
    assert found.tolist() == [0.75, 0.75, 13.5, -6]


@every_target
def test_channels_last_strides_that_are_ambiguous(qcompile, target):
    model = Pt2()
    x = model.input((1, 1, 7, 5))
    model.values[x.name]["strides"] = [{"as_int": n} for n in (35, 1, 5, 1)]
    filters = model.filters(np.arange(1, 6).reshape(5, 1, 1, 1), 1)
    model.returning(model.op("conv2d", model.rounded(x, 1, 0), (1, 5, 7, 5), weight=filters))
    values = np.arange(35, dtype=np.float32).reshape(x.shape)
    expected = values * np.arange(1, 6).reshape(1, 5, 1, 1)
    np.testing.assert_array_equal(qcompile.run(model, values, target=target), expected)


def test_old_files(qcompile):
    """A bias whose scales claim axis 3, and a batch of -1 in the shape's signature."""
    model = Tflite()
    x = model.input((1, 1, 1, 2), 1.0, shape_signature=[-1, 1, 1, 2])
    model.returning(model.conv(x, np.ones((1, 1, 1, 2)), [1, 2], (1.0, 0), [3, 4], depthwise=True))
    model.tensors[2]["quantization"]["axis"] = 3
    assert qcompile.run(model, np.int8([[[[1, 1]]]])).tolist() == [[[[4, 10]]]]


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_sums_of_four_channels_side_by_side(qcompile, compiler):
    """gcc 12 vectorises this loop wrongly if the sums go through unsigned casts."""
    model = Tflite()
    x = model.input((384, 4), 1.0, -33)
    model.returning(model.op("MEAN", [x, model.constant([0])], model.tensor((1, 4), 1.0, -33)))
    values = np.int8(np.arange(384)[:, None] % 4 * 2 + [0, 10, 20, 30])
    found = qcompile.run(model, values, target="c", options=["--cc", compiler])
    assert found.tolist() == [[3, 13, 23, 33]]


@every_target
def test_softmax_whose_sum_needs_every_bit(qcompile, target):
    model = Tflite()
    x = model.input((2, 8191), 1.0)
    model.returning(model.op("SOFTMAX", [x], model.tensor(x.shape, 1 / 256, -128), beta=1.0))
    values = np.zeros(x.shape, np.int8)
    values[1, :2] = 100
    sanitized = ["--cflags=-fsanitize=undefined -fno-sanitize-recover=all"] * (
        target in HOSTED_TARGETS
    )
    found = qcompile.run(model, values, target=target, options=sanitized)
    assert (found[0] == -128).all() and found[1, :3].tolist() == [0, 0, -128]
