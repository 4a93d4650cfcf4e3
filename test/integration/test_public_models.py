"""Real models against their frameworks' outputs, where ../shared holds them and its `check`."""

import re
import sys

import numpy as np
import pytest
from conftest import QCOMPILE, ROOT, TIERS, call

SHARED = ROOT.parent / "shared"
TFLITE = "kws vww resnet8 ad01 sww hello_world micro_speech person_detect mobilenet_v2_int8".split()
PT2 = "add add_mul two_heads convnet w2l_small mv2 mv3 resnet18".split()
TRANSFORMERS = "mlp_dynamic mlp_8da4w mlp_8da4w_subclass embedding_4bit vit_tiny llama_tiny".split()
PT2 += TRANSFORMERS
MODELS = [name + ".tflite" for name in TFLITE] + [name + ".pt2" for name in PT2]

OTHER_FORMATS = sorted(
    path.name
    for path in [*SHARED.glob("models/*"), *SHARED.glob("torch/*")]
    if path.suffix in (".tflite", ".onnx", ".pte", ".pt2")
    and path.name not in MODELS
    and not re.match("kws_cortex|mv.\\.xnn|resnet18\\.xnn|vit_tiny\\.xnn", path.name)
)

pytestmark = pytest.mark.skipif(not (SHARED / "check").exists(), reason="there is no ../shared")


@pytest.mark.parametrize("target", ["reference", "c", "host"])
@pytest.mark.parametrize("model", MODELS)
def test_check(model, target, program=QCOMPILE):
    done = call(sys.executable, SHARED / "check", "--qcompile", program, "--target", target, model)
    assert " 0 failed" in done.stdout


@pytest.mark.parametrize(
    "target", ["xtensa-lx6", "cortex-m4", "cortex-m55", "xtensa-hifi4", "xtensa-s3"]
)
@pytest.mark.parametrize(
    "model", [*MODELS[:4], "convnet.pt2", "w2l_small.pt2", "embedding_4bit.pt2"]
)
def test_check_on_firmware_targets(model, target):
    test_check(model, target)


@pytest.mark.parametrize("target", ["xtensa-lx6", "cortex-m55"])
@pytest.mark.parametrize("name", TRANSFORMERS)
def test_transformers_on_firmware_targets(name, target):
    test_check(name + ".pt2", target)


@pytest.mark.parametrize("model", MODELS + OTHER_FORMATS)
def test_on_aarch64(model):
    """The models take turns with the targets."""
    turn = (MODELS + OTHER_FORMATS).index(model) % 3
    test_check(model, ["aarch64-neon", "aarch64-dotprod", "aarch64-i8mm"][turn])


@pytest.mark.parametrize(
    "recipe, least", [("8a8w", 37), ("16a8w", 44), ("16a4w", 20), ("16a16w", 60)]
)
def test_recipes_on_a_float_convnet(qcompile, recipe, least):
    case, options = (
        np.load(SHARED / "torch/convnet_float.case.npz"),
        ["--recipe", recipe, "--calibrate=in0.npy"],
    )
    found = qcompile.run(
        SHARED / "torch/convnet_float.pt2", case["in0"], target="host", options=options
    )
    assert np.linalg.norm(found - case["out0"]) < 10 ** (-least / 20) * np.linalg.norm(case["out0"])


@pytest.mark.parametrize("model", OTHER_FORMATS)
def test_other_formats(model):
    """The models take turns with the second target."""
    test_check(model, "host")
    test_check(
        model, ["reference", "c", "cortex-m55", "xtensa-lx6"][OTHER_FORMATS.index(model) % 4]
    )


def test_cortex_m_operators_name_the_right_words(qcompile):
    words = np.fromfile(SHARED / "models/kws_cortex_m_inputs.bin", np.float32).reshape(
        10, 1, 49, 10
    )
    scores = qcompile.run(SHARED / "models/kws_cortex_m.pte", words, target="host")
    assert scores.argmax(-1).ravel().tolist() == list(range(2, 12))


@pytest.mark.parametrize("word, label", [("yes", 2), ("no", 3)])
def test_a_sound_goes_through_the_front_end(qcompile, tmp_path, word, label):
    models = SHARED / "models"
    qcompile(
        "run",
        models / "micro_speech_frontend.tflite",
        "-i",
        models / f"{word}.wav",
        "--hop=320",
        "-o",
        "f.npz",
    )
    qcompile("run", models / "micro_speech.tflite", "-i", "f.npz", "-o", "scores.npz")
    assert next(iter(np.load(tmp_path / "scores.npz").values())).argmax() == label


def test_a_prompt_in_one_run_gives_what_single_tokens_do(qcompile):
    model, case = SHARED / "torch/llama_tiny.pt2", np.load(SHARED / "torch/llama_tiny.case.npz")
    tokens, positions = case["in0"], case["in1"]
    files = qcompile.input_options(
        [tokens[:10].reshape(1, 10), positions[0], tokens[10:], positions[10:]]
    )
    qcompile("run", model, *files, "--output=both.npz")
    found, singly = (
        np.load(qcompile.folder / "both.npz")["output0"],
        qcompile.run(model, tokens, positions, target="host"),
    )
    assert np.linalg.norm(found - singly[9:]) < 0.03 * np.linalg.norm(found)


def test_the_example_generates_until_the_cache_is_full(qcompile, tmp_path):
    qcompile(SHARED / "torch/llama_tiny.pt2", "--name=llm", "--threads=2", "--weights-file")
    call(
        "gcc", "-Illm", ROOT / "examples/generate/main.c", "llm/libllm.a", "-pthread", cwd=tmp_path
    )
    tokens = call(
        "./a.out", "llm/llm_weights.bin", -1, input="5 6 7 8", cwd=tmp_path
    ).stdout.split()
    logits = qcompile.run(SHARED / "torch/llama_tiny.pt2", np.int64([[5, 6, 7, 8]]), np.int64([0]))
    assert (len(tokens), int(tokens[0])) == (61, logits.argmax())


@pytest.mark.parametrize("name", ["mv2", "mv3", "resnet18"])
def test_each_folded_layer_is_within_one_step(qcompile, name):
    inputs = qcompile.input_options([np.load(SHARED / "torch" / f"{name}.case.npz")["in0"]])
    report = qcompile("verify", SHARED / "torch" / f"{name}.pt2", *inputs).stdout
    assert int(re.match(r"folding: (\d+) tensors within one step", report)[1]) >= 30


@pytest.mark.parametrize("name", ["mv2", "resnet18"])
def test_no_float_tensor_remains(qcompile, name):
    folded = qcompile(SHARED / "torch" / f"{name}.pt2", "--stop-after", "fold").stdout
    assert re.findall(r"= graph\.(\w+).*-> tensor<\S*f32>", folded) == ["dequantize"]
    assert folded.count("= graph.quantize") == 1


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("model", MODELS)
def test_check_on_vulkan(tmp_path, model, tier):
    if tier != "dots" and model in ["mobilenet_v2_int8.tflite", "mv3.pt2", "resnet18.pt2"]:
        pytest.skip("the largest models run on one tier")
    program = tmp_path / "qcompile"
    program.write_text(f'#!/bin/sh\nexec "{QCOMPILE}" "$@" --tier {tier}\n')
    program.chmod(0o755)
    test_check(model, "vulkan", program)


def test_the_audio_front_end_on_vulkan():
    test_check("micro_speech_frontend.tflite", "vulkan")


@pytest.mark.parametrize("model", ["models/kws.tflite", "models/resnet8.tflite", "torch/mv2.pt2"])
def test_vulkan_needs_few_dispatches(qcompile, model):
    imported = qcompile(SHARED / model, "--stop-after", "import").stdout
    layers = len(re.findall(r"graph\.(?:conv|pool|reduce)\b", imported))
    assert len(qcompile.inspect(SHARED / model, "-t", "vulkan")["layers"]) <= layers + 3
