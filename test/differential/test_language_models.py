"""State, dynamic sizes and whole models, against eager PyTorch: pip install executorch torchaudio
transformers."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
xnnpack = pytest.importorskip("executorch.backends.xnnpack.quantizer.xnnpack_quantizer")
pt2e = pytest.importorskip("torchao.quantization.pt2e.quantize_pt2e")
functional = torch.nn.functional


@pytest.fixture(autouse=True)
def _seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Function(torch.nn.Module):
    def __init__(self, function, inner=None):
        super().__init__()
        self.function, self.inner = function, inner

    def forward(self, *inputs):
        return self.function(self, *inputs)


def saved(qcompile, program):
    torch.export.save(program, qcompile.folder / "net.pt2")
    return qcompile.folder / "net.pt2"


def quantized(program, is_dynamic, *inputs, **named):
    config = xnnpack.get_symmetric_quantization_config(is_per_channel=True, is_dynamic=is_dynamic)
    prepared = pt2e.prepare_pt2e(program.module(), xnnpack.XNNPACKQuantizer().set_global(config))
    prepared(*inputs, **named)
    return pt2e.convert_pt2e(prepared)


def snr_db(found, expected):
    expected = np.asarray(expected)
    return 20 * np.log10(np.linalg.norm(expected) / (np.linalg.norm(found - expected) + 1e-30))


@pytest.mark.parametrize("target", ["reference", "c", "host"])
def test_emformer_encoder(qcompile, target):
    model = pytest.importorskip("torchaudio").models.emformer_rnnt_base(50).eval()
    del model.transcriber.transformer.emformer_layers[3:]
    module = Function(lambda m, *inputs: m.inner.transcribe(*inputs), model)
    inputs = torch.randn(1, 128, 80), torch.tensor([128])
    module = quantized(torch.export.export(module, inputs), False, *inputs)
    path = saved(qcompile, torch.export.export(module, inputs))
    found, expected = qcompile.run(path, *inputs, target=target), module(*inputs)
    assert snr_db(found[0], expected[0]) > 25
    assert found[1] == expected[1].numpy()


@pytest.mark.parametrize("target", ["reference", "c", "host"])
def test_phi3_with_a_static_cache(qcompile, target):
    transformers = pytest.importorskip("transformers")
    exporting = pytest.importorskip("transformers.integrations.executorch")
    config = transformers.Phi3Config(
        vocab_size=300,
        hidden_size=96,
        intermediate_size=160,
        num_hidden_layers=2,
        num_attention_heads=4,
        pad_token_id=0,
        eos_token_id=1,
        initializer_range=0.08,
    )
    model = transformers.Phi3ForCausalLM(config).eval()
    model.generation_config = transformers.GenerationConfig(
        use_cache=True,
        cache_implementation="static",
        cache_config={"batch_size": 1, "max_cache_len": 48},
    )
    tokens, length = torch.randint(2, 300, (1, 11)), torch.export.Dim("length", min=1, max=47)
    example = {"input_ids": tokens[:, :4], "cache_position": torch.arange(4)}
    sizes = {"input_ids": {1: length}, "cache_position": {0: length}}
    wrapper = exporting.TorchExportableModuleForDecoderOnlyLM(model, batch_size=1, max_cache_len=48)
    module = quantized(
        wrapper.export(**example, dynamic_shapes=sizes, strict=False), True, **example
    )
    path = saved(qcompile, torch.export.export(module, (), example, dynamic_shapes=sizes))

    for step in (11, 1):
        ids, positions = tokens.reshape(-1, 1, step), torch.arange(11).reshape(-1, step)
        expected = [
            module(input_ids=i, cache_position=p) for i, p in zip(ids, positions, strict=True)
        ]
        assert snr_db(qcompile.run(path, ids, positions, target=target), torch.stack(expected)) > 30


def test_bert_with_a_dynamic_length_and_a_padding_mask(qcompile):
    transformers = pytest.importorskip("transformers")
    config = transformers.BertConfig(
        vocab_size=99,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
    )
    module = Function(
        lambda m, ids, mask: tuple(m.inner(ids, mask).values()),
        transformers.BertModel(config).eval(),
    )
    inputs, length = (
        (torch.randint(99, (1, 7)), torch.tensor([[1, 1, 0, 1, 1, 0, 0]])),
        torch.export.Dim("length", max=40),
    )
    path = saved(
        qcompile, torch.export.export(module, inputs, dynamic_shapes=[({1: length}, {1: length})])
    )
    for found, expected in zip(
        qcompile.run(path, *inputs, target="host"), module(*inputs), strict=True
    ):
        assert snr_db(found, expected) > 80


def shifted(m, x):
    m.memory.copy_(m.memory * 0.5 + x.mean(1))
    return x + m.memory[:, None]


SIZED = {
    "last": lambda _, x: x[:, -1] + x[:, 0],
    "flat": lambda _, x: x.flatten(0, 1).relu().reshape(2, -1, 6).sum(1),
    "scaled_by_length": lambda _, x: x / x.shape[1],
    "triangle": lambda _, x: torch.tril(x @ x.mT).softmax(-1) @ x,
    "causal": lambda _, x: functional.scaled_dot_product_attention(x, x, x, is_causal=True),
    "positions": lambda _, x: x * torch.arange(x.shape[1])[:, None].cos(),
    "masked": lambda _, x: x.masked_fill((x > 0.5) | (x < -1), 3).amax(1),
    "gathered": lambda _, x: x.gather(2, (x[..., :2] > 0).long() * 3),
    "extremes": lambda _, x: torch.maximum(x, x.amin(2, keepdim=True) + 1),
    "state": shifted,
    "table_tail": lambda _, x: x + torch.arange(150.0).view(25, 6)[-x.shape[1] :],
    "fixed_axis": lambda _, x: x[:, :, torch.tensor([5, 0])],
    "fixed_axis_written": lambda _, x: x.index_copy(2, torch.tensor([3, 1]), x[..., :2] * 2),
    "dynamic_heads": lambda _, x: functional.scaled_dot_product_attention(*[x.transpose(0, 1)] * 3),
    "count": lambda _, x: (x > 0).sum(1) * 1.0,
}


@pytest.mark.parametrize("name", SIZED)
@pytest.mark.parametrize("decompose", [False, True])
def test_along_a_dynamic_axis(qcompile, name, decompose):
    module, samples = Function(SIZED[name]), torch.randn(3, 2, 5, 6)
    module.register_buffer("memory", torch.ones(2, 6))
    program = torch.export.export(
        module, (samples[0],), dynamic_shapes=[({1: torch.export.Dim("n", max=20)},)]
    )
    path = saved(qcompile, program.run_decompositions({}) if decompose else program)
    expected = torch.stack([module(x) for x in samples])
    np.testing.assert_allclose(qcompile.run(path, samples, target="host"), expected, atol=1e-5)
