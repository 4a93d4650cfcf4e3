"""Real models against their frameworks' outputs, where ../shared holds them and its `check`."""

import re
import sys

import numpy as np
import pytest
from conftest import QCOMPILE, ROOT, call

SHARED = ROOT.parent / "shared"
TFLITE = "kws vww resnet8 ad01 sww hello_world micro_speech person_detect mobilenet_v2_int8".split()
PT2 = "add add_mul two_heads convnet w2l_small mv2 mv3 resnet18".split()
PT2 += ["mlp_dynamic", "mlp_8da4w", "mlp_8da4w_subclass", "embedding_4bit", "vit_tiny"]
MODELS = [name + ".tflite" for name in TFLITE] + [name + ".pt2" for name in PT2]

pytestmark = pytest.mark.skipif(not (SHARED / "check").exists(), reason="there is no ../shared")


@pytest.mark.parametrize("target", ["reference", "c", "host"])
@pytest.mark.parametrize("model", MODELS)
def test_check(model, target):
    done = call(sys.executable, SHARED / "check", "--qcompile", QCOMPILE, "--target", target, model)
    assert " 0 failed" in done.stdout


@pytest.mark.parametrize(
    "target", ["xtensa-lx6", "cortex-m4", "cortex-m55", "xtensa-hifi4", "xtensa-s3"]
)
@pytest.mark.parametrize(
    "model", [*MODELS[:4], "convnet.pt2", "w2l_small.pt2", "embedding_4bit.pt2"]
)
def test_check_on_firmware_targets(model, target):
    test_check(model, target)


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
