"""cadence:: and cortex_m:: operators against their Python references: pip install executorch."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
for module in [
    "cadence.aot.ops_registrations",
    "cadence.aot.ref_implementations",
    "cortex_m.ops.operators",
]:
    pytest.importorskip("executorch.backends." + module)
cadence, cortex, HALF = torch.ops.cadence, torch.ops.cortex_m, 1 << 30


def codes(*shape, dtype=torch.int8, most=127):
    return torch.randint(-most, most + 1, shape, dtype=dtype)


def words(*shape):
    return codes(*shape, dtype=torch.int32, most=3000)


def each(count, value):
    return torch.full((count,), value, dtype=torch.int32)


def last(x):
    return x.contiguous(memory_format=torch.channels_last)


def cadence_conv(op, shape, weights, groups=1):
    axes, filters = len(shape) - 2, weights[0]
    window = [2] * axes, [1] * axes, [1] * axes, groups
    return (
        op.per_tensor,
        codes(*shape),
        codes(*weights),
        words(filters),
        *window,
        3,
        0,
        1e-4,
        0.06,
        -4,
        0,
        0,
    )


def cortex_conv(op, weights, *between):
    scaling = each(8, HALF + 12345), each(8, -8), -100, 127, torch.zeros(8, dtype=torch.uint8)
    return (
        op.default,
        last(codes(1, 8, 7, 6)),
        codes(*weights),
        words(8),
        [2, 1],
        [1, 1],
        *between,
        3,
        -4,
        *scaling,
    )


def angles():
    return torch.rand(5, 4).sin(), torch.rand(5, 4).cos()


# An operator, its input and its other arguments.
CASES = {
    "linear": lambda: (
        cadence.quantized_linear.per_tensor,
        codes(3, 20),
        codes(7, 20),
        words(7),
        3,
        0,
        HALF,
        -8,
        5,
        None,
    ),
    "fully_connected": lambda: (
        cadence.quantized_fully_connected.per_tensor,
        codes(1, 20),
        codes(7, 20),
        words(7),
        3,
        2,
        HALF,
        -8,
        5,
        None,
    ),
    "matmul": lambda: (
        cadence.quantized_matmul.default,
        codes(2, 3, 20),
        3,
        codes(2, 20, 5),
        -2,
        None,
        HALF,
        -8,
        5,
        False,
    ),
    "relu": lambda: (cadence.quantized_relu.per_tensor, codes(3, 20), 3, -4, HALF, 0),
    "conv2d_nchw": lambda: cadence_conv(
        cadence.quantized_conv2d_nchw, (1, 4, 7, 6), (6, 2, 3, 3), 2
    ),
    "conv2d_nhwc": lambda: cadence_conv(cadence.quantized_conv2d_nhwc, (1, 7, 6, 4), (6, 3, 3, 4)),
    "conv1d_ncl": lambda: cadence_conv(cadence.quantized_conv1d_ncl, (1, 4, 9), (6, 4, 3)),
    "conv1d_nlc": lambda: cadence_conv(cadence.quantized_conv1d_nlc, (1, 9, 4), (6, 3, 4)),
    "add": lambda: (
        cadence.quantized_add.per_tensor,
        codes(3, 9),
        0.1,
        3,
        codes(3, 9),
        0.07,
        -2,
        0.15,
        4,
    ),
    "mul": lambda: (
        cadence.quantized_mul.per_tensor,
        codes(3, 9),
        0.1,
        3,
        codes(3, 9),
        0.07,
        -2,
        0.9,
        4,
    ),
    "requantize": lambda: (
        cadence.requantize.per_tensor,
        codes(3, 9),
        0.1,
        3,
        0.13,
        -2,
        torch.int8,
    ),
    "layer_norm": lambda: (
        cadence.quantized_layer_norm.per_tensor,
        codes(3, 9),
        0.1,
        3,
        [9],
        torch.randn(9),
        torch.randn(9),
        1e-5,
        0.03,
        2,
    ),
    "softmax": lambda: (
        cadence.quantized_softmax.per_tensor,
        codes(3, 9),
        None,
        -1,
        0,
        torch.zeros(1, dtype=torch.int64),
        0.02,
        3,
        1 / 256,
        -128,
    ),
    "avg_pool2d": lambda: (
        cadence.avg_pool2d.default,
        torch.randn(1, 3, 7, 6),
        [3, 2],
        [2, 1],
        [1, 0],
    ),
    "max_pool2d": lambda: (
        cadence.quantized_max_pool2d_nchw.default,
        codes(1, 3, 7, 6),
        [3, 2],
        [2, 1],
        [1, 0],
        [1, 1],
        False,
    ),
    "im2row": lambda: (
        cadence.im2row.per_tensor,
        codes(1, 3, 7, 6),
        [3, 2],
        [1, 2],
        [1, 0],
        [2, 1],
        5,
        False,
    ),
    "transposed_im2row": lambda: (
        cadence.transposed_im2row.default,
        torch.randn(1, 3, 4, 5),
        [3, 2],
        [1, 1],
        [1, 0],
        [2, 1],
        [1, 0],
        each(1, 0),
        False,
    ),
    "transposed": lambda: (
        cadence.transposed_convolution.default,
        torch.randn(1, 3, 4, 5),
        torch.randn(2, 3, 3, 2),
        torch.randn(2),
        [2, 1],
        [1, 0],
        [1, 1],
        [1, 0],
        1,
        False,
    ),
    "w8a32_linear": lambda: (
        cadence.quantized_w8a32_linear.default,
        torch.randn(1, 8),
        codes(8, 4),
        0.01,
        codes(4),
        0.02,
    ),
    "w8a32_conv": lambda: (
        cadence.quantized_w8a32_conv.default,
        torch.randn(1, 3, 8),
        codes(3, 4, 8),
        0.01,
        codes(4),
        0.02,
    ),
    "w8a32_transposed": lambda: (
        cadence.quantized_w8a32_transpose_conv2d.default,
        torch.randn(1, 1, 5, 8),
        codes(3, 1, 4, 8),
        0.01,
        codes(3),
        0.02,
        2,
    ),
    "bounded_mask": lambda: (
        cadence.sdpa_bitwise_causal_mask_gen_bounded.default,
        torch.tensor([3, 9]),
        16,
        8,
    ),
    "w8a32_gru": lambda: (
        cadence.quantized_w8a32_gru.default,
        torch.randn(1, 8),
        torch.randn(1, 4),
        codes(12, 8),
        0.01,
        codes(12, 4),
        0.02,
        codes(12),
        0.01,
        codes(12),
    ),
    "rope": lambda: (cadence.rope.default, torch.randn(1, 5, 3, 8), *angles(), None),
    "rope_halves": lambda: (
        cadence.rope_rotate_stacked_halves.default,
        torch.randn(1, 5, 1, 8),
        *angles(),
        None,
    ),
    "m_add": lambda: (
        cortex.quantized_add.default,
        codes(3, 9),
        3,
        HALF,
        0,
        codes(3, 9),
        -2,
        HALF + 99999,
        -1,
        4,
        HALF,
        -19,
        -128,
        127,
    ),
    "m_mul": lambda: (
        cortex.quantized_mul.default,
        codes(3, 9),
        3,
        codes(3, 9),
        -2,
        4,
        HALF + 99999,
        -6,
    ),
    "m_linear": lambda: (
        cortex.quantized_linear.default,
        codes(3, 20),
        codes(7, 20),
        words(7),
        None,
        3,
        0,
        -4,
        [HALF],
        [-8],
        127,
        -128,
    ),
    "m_linear_per_channel": lambda: (
        cortex.quantized_linear_per_channel.default,
        codes(3, 20),
        codes(7, 20),
        words(7),
        None,
        3,
        0,
        -4,
        HALF + words(7) * 99999,
        each(7, -8),
        127,
        -128,
    ),
    "m_conv": lambda: cortex_conv(cortex.quantized_conv2d, (8, 3, 3, 8), [1, 1]),
    "m_depthwise": lambda: cortex_conv(cortex.quantized_depthwise_conv2d, (1, 3, 3, 8), [1, 1], 1),
    "m_max_pool": lambda: (
        cortex.quantized_max_pool2d.default,
        last(codes(1, 3, 7, 6)),
        [3, 2],
        [2, 1],
        [1, 0],
        [1, 1],
        False,
        3,
        3,
        -128,
        127,
    ),
    "m_pad": lambda: (cortex.pad.default, codes(1, 3, 7, 6), [0, 1, 2, 0], [0, 0, 1, 3], 5),
    "m_transpose": lambda: (cortex.transpose.default, codes(1, 3, 7, 6), [0, 2, 3, 1]),
}
# These references negate the multiplier, which is at this place among the other arguments.
NEGATED = {"linear": 4, "fully_connected": 4, "matmul": 4, "relu": 2}


class Call(torch.nn.Module):
    def __init__(self, op, arguments):
        super().__init__()
        self.op, self.arguments = op, arguments

    def forward(self, x):
        return self.op(x, *self.arguments)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", CASES)
def test_operator(qcompile, tmp_path, name, seed):
    torch.manual_seed(seed)
    op, x, *arguments = CASES[name]()
    torch.export.save(torch.export.export(Call(op, arguments), (x,)), tmp_path / "m.pt2")
    if name in NEGATED:
        arguments[NEGATED[name]] *= -1
    expected, found = op(x, *arguments).numpy(), qcompile.run(tmp_path / "m.pt2", x.numpy())
    assert found.shape == expected.shape
    np.testing.assert_allclose(
        np.float64(found), expected, atol=1e-4 if found.dtype.kind == "f" else 1
    )
