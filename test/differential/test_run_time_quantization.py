"""Parameters chosen at run time, against eager PyTorch: pip install torch torchao."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("torchao.quantization.quant_primitives")
pytest.importorskip("torch.ao.quantization.fx._decomposed")
qd, ao = torch.ops.quantized_decomposed, torch.ops.torchao
BYTES = (-128, 127, torch.int8)


def per_tensor(choose, limits):
    def rounded(x):
        parameters = choose.tensor(x, *limits[:2], 2**-12, limits[2])
        codes = qd.quantize_per_tensor.tensor(x, *parameters, *limits)
        return qd.dequantize_per_tensor.tensor(codes, *parameters, *limits)

    return rounded


def per_token(choose):
    def rounded(x):
        parameters = choose(x, torch.int8)
        codes = qd.quantize_per_token(x, *parameters, *BYTES)
        return qd.dequantize_per_token(codes, *parameters, *BYTES, torch.float32)

    return rounded


def affine(mapping, blocks, low=-128, high=127):
    def rounded(x):
        parameters = ao.choose_qparams_affine(x, mapping, blocks, torch.int8, low, high)
        codes = ao.quantize_affine(x, blocks, *parameters, torch.int8, low, high)
        return ao.dequantize_affine(codes, blocks, *parameters, torch.int8, low, high)

    return rounded


RULES = {
    "per_tensor": per_tensor(qd.choose_qparams, BYTES),
    "per_tensor_unsigned": per_tensor(qd.choose_qparams, (0, 255, torch.uint8)),
    "per_tensor_symmetric": per_tensor(qd.choose_qparams_symmetric, BYTES),
    "per_token": per_token(qd.choose_qparams_per_token_asymmetric),
    "per_token_symmetric": per_token(qd.choose_qparams_per_token),
    "affine": affine("ASYMMETRIC", [1, 1, 64]),
    "affine_groups": affine("ASYMMETRIC", [1, 1, 16], -8, 7),
    "affine_symmetric": affine("SYMMETRIC", [1, 1, 64], -127, 127),
    "affine_no_clipping": affine("SYMMETRIC_NO_CLIPPING_ERR", [1, 3, 64]),
}


class Layer(torch.nn.Module):
    def __init__(self, rounded):
        super().__init__()
        self.rounded = rounded
        self.register_buffer("codes", torch.randint(-8, 8, (20, 64), dtype=torch.int8))
        self.register_buffer("scales", torch.rand(20, 2) + 0.1)

    def forward(self, x):
        weights = qd.dequantize_per_channel_group(
            self.codes, self.scales, None, -8, 7, torch.int8, 32, torch.float32
        )
        return self.rounded(x), torch.nn.functional.linear(self.rounded(x), weights)


@pytest.mark.parametrize("target", ["reference", "host"])
@pytest.mark.parametrize("rule", RULES)
def test_rule(qcompile, tmp_path, rule, target):
    torch.manual_seed(0)
    module, x = Layer(RULES[rule]), torch.randn(1, 6, 64)
    x[0, 1], x[0, 2], x[0, 3] = 0, x[0, 2].abs(), -x[0, 3].abs()
    x[0, 4] *= 1e-7
    torch.export.save(torch.export.export(module, (x,)), tmp_path / "m.pt2")
    rounded, product = qcompile.run(tmp_path / "m.pt2", x.numpy(), target=target)
    np.testing.assert_allclose(rounded, module(x)[0].numpy(), rtol=1e-6)
    np.testing.assert_allclose(product, module(x)[1].numpy(), atol=2e-4)


class Table(torch.nn.Module):
    def __init__(self, operator, limits):
        super().__init__()
        self.operator, self.limits = operator, limits
        self.register_buffer("codes", torch.randint(0, 256, (10, 32), dtype=torch.uint8))
        self.register_buffer("scales", torch.rand(10, 2) + 0.1)
        self.register_buffer("zero_points", torch.randint(0, 2, (10, 2)).float())

    def forward(self, indices):
        return self.operator(self.codes, self.scales, self.zero_points, *self.limits, indices)


@pytest.mark.parametrize(
    ("name", "limits"), [("byte", (0, 255)), ("4bit", (-8, 7)), ("2bit", (-2, 1))]
)
def test_embedding(qcompile, tmp_path, name, limits):
    pytest.importorskip("executorch.exir.passes._quant_patterns_and_replacements")
    module, indices = Table(getattr(qd, "embedding_" + name), limits), torch.tensor([9, 0, 4])
    torch.export.save(torch.export.export(module, (indices,)), tmp_path / "m.pt2")
    found = qcompile.run(tmp_path / "m.pt2", indices.numpy(), target="host")
    np.testing.assert_array_equal(found, module(indices).numpy())
