"""The importer against files that PyTorch wrote, and eager PyTorch's answers: pip install torch."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional
attend = F.scaled_dot_product_attention


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.matrix = function, nn.Parameter(torch.randn(11, 5))

    def forward(self, x):
        return self.function(self, x)


def settled_batch_norm():
    layer = nn.BatchNorm2d(6)
    nn.init.normal_(layer.weight)
    layer(torch.randn(4, 6, 9, 11) * 3 + 1)
    return layer


class Sequence(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return self.layer(x[0])[0]


def on_lines(layer):
    return nn.Sequential(nn.Flatten(2), layer)


LAYERS = {
    "conv2d": lambda: nn.Conv2d(6, 8, (3, 2), (2, 1), (2, 0), (1, 2), groups=2),
    "conv2d_same": lambda: nn.Conv2d(6, 4, (2, 4), padding="same", bias=False),
    "conv1d": lambda: on_lines(nn.Conv1d(6, 12, 5, 3, 4, 2, groups=6)),
    "transposed": lambda: nn.ConvTranspose2d(6, 4, 4, 2, 1),
    "transposed_odd": lambda: nn.ConvTranspose2d(
        6, 9, (2, 3), (3, 2), (0, 3), (2, 1), 3, dilation=(1, 2)
    ),
    "transposed1d": lambda: on_lines(nn.ConvTranspose1d(6, 6, 5, 1, 7, groups=6, bias=False)),
    "linear": lambda: nn.Linear(11, 3),
    "batch_norm": settled_batch_norm,
    "max_pool": lambda: nn.MaxPool2d(3, 2, 1, dilation=2),
    "max_pool_ceil": lambda: nn.MaxPool2d(2, ceil_mode=True),
    "max_pool1d": lambda: on_lines(nn.MaxPool1d(4, 3, 2, ceil_mode=True)),
    "avg_pool": lambda: nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    "avg_pool_ceil": lambda: nn.AvgPool2d((3, 4), (4, 3), 1, ceil_mode=True),
    "avg_pool_divisor": lambda: nn.AvgPool2d(2, divisor_override=3),
    "avg_pool1d": lambda: on_lines(nn.AvgPool1d(5, 4, 2, ceil_mode=True)),
    "adaptive_pool": lambda: nn.AdaptiveAvgPool2d((4, 5)),
    "adaptive_pool1d": lambda: on_lines(nn.AdaptiveAvgPool1d(9)),
    "prelu": lambda: nn.PReLU(6, 0.3),
    "gelu_tanh": lambda: nn.GELU("tanh"),
    "dropout": nn.Dropout2d,
    "weight_norm": lambda: nn.utils.parametrizations.weight_norm(nn.Conv2d(6, 4, 3)),
    "whole_weight_norm": lambda: nn.utils.parametrizations.weight_norm(nn.Linear(11, 4), dim=None),
    "layer_norm": lambda: nn.LayerNorm((9, 11)),
    "rms_norm": lambda: nn.RMSNorm(11),
    "group_norm": lambda: nn.GroupNorm(2, 6),
    "instance_norm": lambda: nn.InstanceNorm2d(6),
    "conv3d": lambda: nn.Conv3d(2, 3, (2, 3, 2), (2, 1, 2), 1),
    "avg_pool3d": lambda: nn.AvgPool3d((2, 3, 2), 2, (1, 1, 0), ceil_mode=True),
    "max_pool3d": lambda: nn.MaxPool3d(2, (1, 2, 3)),
    "adaptive_max": lambda: nn.AdaptiveMaxPool2d((4, 3)),
    "nearest": lambda: nn.Upsample(scale_factor=(1.5, 2)),
    "nearest_exact": lambda: nn.Upsample((5, 17), mode="nearest-exact"),
    "bilinear": lambda: nn.Upsample(scale_factor=1.7, mode="bilinear"),
    "bilinear_corners": lambda: nn.Upsample((14, 5), mode="bilinear", align_corners=True),
    "bicubic": lambda: nn.Upsample((14, 5), mode="bicubic"),
    "reflect": lambda: nn.ReflectionPad2d((1, 2, 3, 0)),
    "replicate": lambda: nn.ReplicationPad2d((1, 2, 3, 0)),
    "circular": lambda: nn.CircularPad2d((1, 2, 3, 0)),
    "lstm": lambda: Sequence(nn.LSTM(11, 5, 2, bidirectional=True, proj_size=3)),
    "gru": lambda: Sequence(nn.GRU(11, 5, 2, batch_first=True)),
    "rnn": lambda: Sequence(nn.RNN(11, 5, nonlinearity="relu")),
    "encoder": lambda: nn.Sequential(nn.Flatten(0, 1), nn.TransformerEncoderLayer(11, 1, 16)),
}
ACTIVATIONS = "ReLU ReLU6 Hardtanh Hardswish Hardsigmoid Sigmoid SiLU Tanh GELU ELU Mish Softplus"
for activation in [*ACTIVATIONS.split(), "LogSigmoid", "Softsign", "SELU", "CELU"]:
    LAYERS[activation] = getattr(nn, activation)


def changed_copies(_, x):
    y = x.mT
    return (
        y.contiguous().relu_() + y.to(torch.float32, copy=True).neg_() + y.flatten().exp_()[0] + y
    )


FUNCTIONS = {
    "changed_copies": changed_copies,
    "bool_fill": lambda m, x: F.pad((x > 0).masked_fill(x < -1, 5), (1, 0), value=2).float(),
    "arithmetic": lambda m, x: torch.add(2 - x, x[:, :1], alpha=3) * x[0, 0, 0] / 4 - (-x).exp(),
    "in_place": lambda m, x: F.leaky_relu_((x * 2).add_(x), 0.3).clamp_(max=1.5),
    "expand": lambda m, x: x * x.mean(1, keepdim=True).expand_as(x) + m.matrix[:, 0].expand(9, 11),
    "matmul": lambda m, x: x @ m.matrix,
    "addmm": lambda m, x: torch.addmm(m.matrix[0], x.reshape(-1, 11), m.matrix).t(),
    "bmm": lambda m, x: torch.bmm(x[0], x[1].mT) + x @ x[:, :1].mT + (x @ x[0, 0, 0])[..., None],
    "attention": lambda m, x: attend(x, x[:, :2, :7], x[:, 2:4, :7, :5], enable_gqa=True),
    "attention_causal": lambda m, x: attend(x[0], x[1, :, :5], x[1, :, 4:], is_causal=True),
    "attention_masked": lambda m, x: attend(x, x, x, x[:, :1, :, :9], scale=0.1),
    "roots": lambda m, x: (x.pow(2) + 1).rsqrt() + x.square().sqrt() + (x.exp() ** -0.5).amin(),
    "attention_broadcast": lambda m, x: attend(x[:, :1], x[:1], x[:1, :1]),
    "positions": lambda m, x: F.embedding(torch.arange(1, 7)[::2], m.matrix) + x[0, 0, :3, :5],
    "conversion": lambda m, x: x * torch.arange(-5, 6, dtype=torch.int8).to(torch.float32),
    "rounding": lambda m, x: x.floor() + x.ceil() * 2 + x.round() * 4 + x.trunc() * x.sign(),
    "remainders": lambda m, x: x % 0.7 + x.fmod(-1.3) + x.div(0.9, rounding_mode="floor"),
    "angles": lambda m, x: x.atan() + x.tanh().asin() * x.cos() + x.atan2(x.flip(1)) + x.asinh(),
    "logarithms": lambda m, x: x.abs().log() + x.abs().log1p() * (x / 9).expm1() + x.abs().log2(),
    "powers": lambda m, x: x.abs() ** 1.7 + 2 ** (x / 3) + x.abs().pow(x.tanh()).clamp_max(9),
    "extremes": lambda m, x: x.maximum(x.flip(0)) + x.min(1, keepdim=True).values + x.max(),
    "arguments": lambda m, x: (x.argmax(1) + 3 * x.min(1).indices).float(),
    "sorted": lambda m, x: x.topk(3, 2).values + x.sort(2, descending=True).indices[:, :, :3],
    "moments": lambda m, x: x.var(1) + x.std(1, correction=0) + x.norm(dim=1) + x.logsumexp(1),
    "running": lambda m, x: x.cumsum(2) + x.tanh().prod(1, keepdim=True),
    "logic": lambda m, x: torch.where((x > 0) ^ (x.abs() < 1).any(1, keepdim=True), x, -1.0).tril(
        1
    ),
    "integers": lambda m, x: ((x * 9).int() // 4 + ((x * 9).int() & 5) + (x.int() << 2)).float(),
    "gather": lambda m, x: (
        x.gather(1, x.argmax(1, keepdim=True))
        + x[:, [4], :, torch.tensor([3])][0, ..., None, None, :1]
    ),
    "scatter": lambda m, x: x.scatter(1, x.argmax(1, keepdim=True), 7.0).scatter_add(
        1, x.argmin(1, keepdim=True), x
    ),
    "select": lambda m, x: x.index_select(2, torch.tensor([8, 0, 3])).roll(2, 3).repeat(1, 2, 1, 1),
    "put": lambda m, x: x.index_put((torch.tensor([1]), torch.tensor([2, 4])), x[0, :2]),
    "patch": lambda m, x: x.slice_scatter(x[:, :2] * 3, 1, 1, 5, 2).select_scatter(x[1], 0, 0),
    "einsum": lambda m, x: torch.einsum("bhij,bhkj,jl->bikl", x, x.tanh(), m.matrix) / 9,
    "shuffle": lambda m, x: F.pixel_unshuffle(F.pixel_shuffle(x[:, :4], 2)[..., :21], 3),
    "windows": lambda m, x: x.unfold(3, 4, 3).diagonal(1, 2, 4),
    "columns": lambda m, x: F.fold(
        F.unfold(x, (3, 2), (1, 2), 1, 2), (9, 11), (3, 2), (1, 2), 1, 2
    ),
    "grid": lambda m, x: F.grid_sample(x, x[:, :4, :, :2] / 3, align_corners=False),
    "normalize": lambda m, x: (
        F.normalize(x, dim=1) + F.glu(x, 1).mean() + F.cosine_similarity(x, x.exp())[:, None]
    ),
    "bag": lambda m, x: F.embedding_bag(x[0, 0, :, None, :].expand(9, 2, 11).argmax(2), m.matrix),
    "unbind": lambda m, x: x.unbind(2)[3],
    "softmax": lambda m, x: x.softmax(1) + (30 * x).log_softmax(2),
    "reduce": lambda m, x: x.mean((0, 2)) + x.amax(-2).sum(0) + x.mean(),
    "pad": lambda m, x: F.pad(x, (1, -2, -1, 3, 0, 1), value=0.5),
    "join": lambda m, x: torch.stack([torch.cat([x, x.relu()], -2)] * 2, 1),
    "slice": lambda m, x: x[1, -4:, 1:-1:3].narrow(-1, 2, 5).permute(2, 0, 1).contiguous(),
    "split": lambda m, x: x.chunk(4, 3)[3] + x.split([4, 2, 5], 3)[1] + x.split(3, -1)[3],
    "reshape": lambda m, x: x.transpose(1, 3).flatten(1, 2).unsqueeze(0).unflatten(2, (3, -1)),
}


@pytest.mark.parametrize("decompose, target", [(False, "host"), (True, "reference")])
@pytest.mark.parametrize("name", [*LAYERS, *FUNCTIONS])
def test_float_operator(qcompile, tmp_path, name, decompose, target):
    torch.manual_seed(0)
    module = (LAYERS[name]() if name in LAYERS else Function(FUNCTIONS[name])).eval()
    x = torch.randn(2, 6, 9, 11) * 2
    program = torch.export.export(module, (x,))
    torch.export.save(program.run_decompositions() if decompose else program, tmp_path / "m.pt2")
    found = qcompile.run(tmp_path / "m.pt2", x.numpy(), target=target)
    np.testing.assert_allclose(found, module(x).detach().numpy(), rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("delegates", [False, True])
@pytest.mark.parametrize("name", [*LAYERS, *FUNCTIONS])
def test_portable_kernels_and_xnnpack(qcompile, tmp_path, name, delegates):
    exir = pytest.importorskip("executorch.exir")
    xnnpack = pytest.importorskip("executorch.backends.xnnpack.partition.xnnpack_partitioner")
    torch.manual_seed(0)
    module = (LAYERS[name]() if name in LAYERS else Function(FUNCTIONS[name])).eval()
    x = torch.randn(2, 6, 9, 11) * 2
    try:
        program = exir.to_edge_transform_and_lower(
            torch.export.export(module, (x,)),
            partitioner=[xnnpack.XnnpackPartitioner()] * delegates,
            compile_config=exir.EdgeCompileConfig(_check_ir_validity=False),
        )
        (tmp_path / "m.pte").write_bytes(program.to_executorch().buffer)
    except Exception as error:
        pytest.skip(f"ExecuTorch cannot export it: {error}")
    found = qcompile.run(tmp_path / "m.pte", x.numpy())
    np.testing.assert_allclose(found, module(x).detach().numpy(), rtol=2e-5, atol=2e-5)


def test_channels_last_head_with_named_outputs(qcompile, tmp_path):
    module = Function(lambda m, x: {"pooled": F.adaptive_avg_pool2d(x, 1), "rectified": x.relu()})
    x = torch.randn(1, 8, 5, 5).to(memory_format=torch.channels_last)
    torch.export.save(torch.export.export(module, (x,)).run_decompositions(), tmp_path / "m.pt2")
    pooled, _ = qcompile.run(tmp_path / "m.pt2", x.numpy())
    np.testing.assert_allclose(pooled, module(x)["pooled"].numpy(), atol=1e-6)
    outputs = qcompile.inspect(tmp_path / "m.pt2")["outputs"]
    assert [port["name"] for port in outputs] == ["pooled", "rectified"]
