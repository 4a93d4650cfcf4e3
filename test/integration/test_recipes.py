"""Quantizing a float model on the way in."""

import re

import numpy as np
import pytest
from conftest import QCOMPILE, call
from models.onnx import Onnx
from models.pt2 import Pt2
from PIL import Image

RNG = np.random.default_rng(0)
SAMPLES = np.float32(RNG.normal(0.5, 1, (30, 1, 3, 12, 12)))


def normal(*shape, deviation=0.2):
    return np.float32(np.random.default_rng(shape).normal(0, deviation, shape))


def convnet(imbalance=1.0):
    """Its nodes are t0 to t9. Its first layer's channels may differ in size by `imbalance`."""
    model, gains = Onnx(), np.float32(np.geomspace(1 / imbalance, 1, 32)).reshape(32, 1, 1, 1)
    x = model.op("Relu", model.op("Conv", model.input(SAMPLES[0]), normal(32, 3, 3, 3) * gains))
    x = model.op("Conv", x, normal(32, 1, 3, 3) / gains, normal(32), group=32, pads=[1] * 4)
    x = model.op("Clip", x, np.float32(0), np.float32(6))
    x = model.op("Add", x, model.op("Conv", x, normal(32, 32, 1, 1)))
    x = model.op("Flatten", model.op("GlobalAveragePool", model.op("HardSwish", x)))
    return model.returning(model.op("Gemm", x, normal(32, 10), normal(10)))


@pytest.fixture
def calibrated(tmp_path):
    np.save(tmp_path / "samples.npy", SAMPLES[:20])
    return lambda recipe, *more: [f"--recipe={recipe}", "--calibrate=samples.npy", *more]


def decibels(qcompile, model, options, target="host"):
    expected = qcompile.run(model, SAMPLES[20:])
    found = qcompile.run(model, SAMPLES[20:], target=target, options=options)
    return 20 * np.log10(np.linalg.norm(expected) / np.linalg.norm(found - expected))


LEAST = {"8a8w": 42, "8a4w": 28, "16a8w": 48, "16a4w": 28, "16a16w": 75, "8da8w": 38, "8da4w": 24}
LEAST |= {"8w": 44, "4w": 24, "use_16a4w_block": 28, "use_16a2w": 12, "CadenceDefaultQuantizer": 38}
LEAST |= {"coreml_codebook_weight_only": 20}


@pytest.mark.parametrize("recipe", LEAST)
def test_accuracy_and_the_same_bytes_on_other_targets(qcompile, calibrated, recipe):
    assert decibels(qcompile, convnet(), calibrated(recipe)) > LEAST[recipe]
    others = ["cortex-m4", "xtensa-lx6", "cortex-m55", "aarch64-i8mm", "vulkan"]
    for target in ("host", others[list(LEAST).index(recipe) % len(others)]):
        done = qcompile("verify", "net.onnx", "-t", target, "-i", "in0.npy", *calibrated(recipe))
        assert "equal to the interpreter" in done.stdout
    folded = qcompile("net.onnx", "--stop-after=fold", *calibrated(recipe)).stdout
    operands = re.findall(r"graph\.conv .* : \(tensor<\S*x(\w+)>, tensor<\S*x(\w+)>", folded)
    assert {weights for _, weights in operands} == {"i8"}
    assert ("f32" in {inputs for inputs, _ in operands}) == (
        recipe in ("8w", "4w") or "code" in recipe
    )


def test_uneven_channels_are_equalised(qcompile, calibrated):
    assert decibels(qcompile, convnet(imbalance=300), calibrated("8a8w")) > 38


def test_four_bits_halve_a_convs_flash(qcompile, calibrated):
    wide, narrow = (
        qcompile.inspect(convnet(), "-t", "cortex-m4", *calibrated(name))["layers"]
        for name in ("8a8w", "8a4w")
    )
    sizes = [
        sum(layer["weight_bytes"] for layer in layers if layer["name"] == "t4")
        for layers in (wide, narrow)
    ]
    assert sizes[0] - sizes[1] > 0.35 * 32 * 32


def test_the_report_is_measured_on_other_samples(qcompile, calibrated):
    report = qcompile.inspect(convnet(), *calibrated("8a8w"))["quantization"]
    assert (report["calibrated_samples"], report["tested_samples"], report["kept_out"]) == (
        16,
        4,
        True,
    )
    assert [layer["name"] for layer in report["layers"]] == ["t0", "t2", "t4", "t9"]
    kept = SAMPLES[4:20:5]
    expected, found = (
        qcompile.run(convnet(), kept),
        qcompile.run(convnet(), kept, options=calibrated("8a8w")),
    )
    measured = 20 * np.log10(np.linalg.norm(expected) / np.linalg.norm(found - expected))
    assert report["outputs"][0]["snr_db"] == pytest.approx(measured, abs=0.5)
    assert report["top1_agreement"] == (found.argmax(-1) == expected.argmax(-1)).mean()


@pytest.mark.parametrize("recipe, wanted", [("8a4w", 38), ("8a8w", 60), ("4w", 45), ("8a8w", 110)])
def test_min_snr_widens_until_it_holds(qcompile, calibrated, recipe, wanted):
    path = qcompile.save(convnet())
    done = qcompile(path, "--stop-after=import", *calibrated(recipe, f"--min-snr={wanted}"))
    assert re.search(r"costs an estimated [\d.]+x the time, [\d,]+ bytes", done.stderr)
    assert wanted <= float(re.search(r"SNR ([\d.]+) dB", done.stderr)[1]) < wanted + 42


def test_a_recipe_file_overrides_layers(qcompile, calibrated, tmp_path):
    (tmp_path / "mine.toml").write_bytes(
        b'\xef\xbb\xbfrecipe = "8a4w"\r\n[[layers]]\r\nname = "t0"\r\nrecipe = "float"\r\n'
        b'[[layers]]\r\noperator = "linear"\r\nactivations = "int16"\r\ngroup_size = 16\r\n'
    )
    layers = qcompile.inspect(convnet(), *calibrated("mine.toml"))["quantization"]["layers"]
    assert {layer["name"]: layer["scheme"] for layer in layers} == {
        "t2": "8a4w",
        "t4": "8a4w",
        "t9": "16a4w, groups of 16",
    }


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "the recipe is empty"),
        ("recipe = 8a8w", "line 1: "),
        ('recipe = "8a8"', "did you mean 8a8w?"),
        ("\nweight_bit = 4", 'line 2: there is no key "weight_bit" (did you mean weight_bits?)'),
        ("weight_bits = 12", "weight_bits must be 1 to 8, or 16"),
        ("[layers]\nname = 't0'", "[[layers]]"),
        ("[[layers]]\nname = 'head*'\nrecipe = 'float'", 'no layer matches "head*"'),
    ],
)
def test_a_wrong_recipe_file(qcompile, calibrated, tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    assert (
        message in qcompile(qcompile.save(convnet()), *calibrated("mine.toml"), status=None).stderr
    )


def test_a_folder_of_pictures_equals_its_array(qcompile, tmp_path):
    pixels = RNG.integers(0, 256, (6, 12, 12, 3), np.uint8)
    (tmp_path / "pictures/cats").mkdir(parents=True)
    (tmp_path / "pictures/labels.txt").write_text("cat")
    for i, picture in enumerate(pixels):
        Image.fromarray(picture).save(tmp_path / f"pictures/cats/{i}.PNG", "png")
    np.savez(tmp_path / "all.npz", (pixels.transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25)
    common = [qcompile.save(convnet()), "--recipe=8a8w", "--stop-after=import"]
    assert (
        qcompile(*common, "--calibrate=pictures", "--mean=0.5", "--std=0.25").stdout
        == qcompile(*common, "--calibrate=all.npz").stdout
    )


def test_bad_data(qcompile, calibrated, tmp_path):
    path = qcompile.save(convnet())
    assert "--calibrate" in qcompile.error(path, "--recipe=8a8w", status=2)
    assert "need --recipe" in qcompile.error(path, "--calibrate=samples.npy", status=2)
    (tmp_path / "empty").mkdir()
    assert "holds no samples" in qcompile.error(path, "--recipe=8a8w", "--calibrate=empty")
    for samples, message in [
        (
            np.where(np.arange(30).reshape(30, 1, 1, 1, 1) == 2, np.nan, SAMPLES),
            "sample 2 holds NaN",
        ),
        (SAMPLES[..., :5], "float32[1, 3, 12, 12]"),
        (SAMPLES * 1e37, "NaN or an infinity at"),
    ]:
        np.save(tmp_path / "samples.npy", samples)
        assert message in qcompile.error(path, *calibrated("8a8w"))


def test_data_that_never_varies_gets_safe_scales(qcompile, calibrated, tmp_path):
    np.save(tmp_path / "samples.npy", np.zeros_like(SAMPLES))
    found = qcompile.run(convnet(), 0 * SAMPLES[0], options=calibrated("8a8w"))
    np.testing.assert_allclose(found, qcompile.run(convnet(), 0 * SAMPLES[0]), atol=0.01)


def test_a_quantized_model_is_refused(qcompile, calibrated, tmp_path):
    path = qcompile.save(convnet())
    (tmp_path / "done.mlir").write_text(
        qcompile(path, "--stop-after=import", *calibrated("8a8w")).stdout
    )
    assert "quantized already" in qcompile.error("done.mlir", *calibrated("8a8w"))


def test_quantized_edges(qcompile, calibrated):
    report = qcompile.inspect(convnet(), *calibrated("8a8w", "--io=quantized"))
    assert [port["type"] for port in report["inputs"] + report["outputs"]] == ["int8", "int8"]


@pytest.mark.parametrize("recipe", ["8a8w", "8da4w"])
def test_a_dynamic_size_and_a_state(qcompile, tmp_path, recipe):
    model = Pt2()
    size, total = model.size(9), model.constant(np.zeros((1, 32)))
    x = model.op(
        "linear", model.input((size, 64)), (size, 32), weight=model.constant(normal(32, 64))
    )
    mean = model.op("mean", x, (1, 32), dim=[0], keepdim=True)
    kept = model.keep(total, model.op("add", model.op("mul", total, other=0.5), other=mean))
    x = model.op("relu", model.op("add", x, other=kept))
    model.returning(model.op("linear", x, (size, 8), weight=model.constant(normal(8, 32))))
    samples = normal(40, 6, 64, deviation=1)
    np.save(tmp_path / "samples.npy", samples)
    found = qcompile.run(
        model, samples, target="host", options=[f"--recipe={recipe}", "--calibrate=samples.npy"]
    )
    expected = qcompile.run(model, samples)
    edges = qcompile.inspect(
        model, f"--recipe={recipe}", "--calibrate=samples.npy", "--io=quantized"
    )
    assert edges["outputs"][0]["type"] == ("int8" if recipe == "8a8w" else "float32")
    assert np.linalg.norm(found - expected) < (0.03 if recipe == "8a8w" else 0.15) * np.linalg.norm(
        expected
    )


@pytest.mark.parametrize("fill", [-1e4, -1e9, -np.inf])
def test_a_masked_tensor_stays_in_float(qcompile, tmp_path, fill):
    model, samples = Onnx(), normal(40, 8, 8, deviation=1)
    x = model.op("MatMul", model.input(samples[0]), normal(8, 8))
    x = model.op("Softmax", model.op("Add", x, np.triu(np.full((8, 8), fill, np.float32), 1)))
    model.returning(model.op("MatMul", x, normal(8, 5)))
    np.save(tmp_path / "samples.npy", samples)
    report = qcompile.inspect(model, "--recipe=8a8w", "--calibrate=samples.npy")["quantization"]
    assert report["outputs"][0]["snr_db"] > 35


def test_sixteen_bits_leave_room_for_a_silent_channel(qcompile, tmp_path):
    model, samples = Onnx(), normal(41, 1, 32, deviation=1)
    bias = np.float32([-0.5] + [0] * 31)
    x = model.op("Relu", model.op("Gemm", model.input(samples[0]), np.eye(32, dtype="f"), bias))
    model.returning(model.op("Gemm", x, normal(32, 4)))
    samples[:, 0, 0] = [0] * 40 + [1.5]
    np.save(tmp_path / "samples.npy", samples[:40])
    found = qcompile.run(model, samples[40], options=["--recipe=16a16w", "--calibrate=samples.npy"])
    np.testing.assert_allclose(found, qcompile.run(model, samples[40]), atol=2e-3)


@pytest.mark.parametrize("first", [1, 19])
def test_a_folders_files_may_differ_in_length(qcompile, tmp_path, first):
    (tmp_path / "parts").mkdir()
    np.save(tmp_path / "parts/a.npy", SAMPLES[:first])
    np.savez(tmp_path / "parts/b.npz", labels=np.arange(3), x0=SAMPLES[first:20])
    report = qcompile.inspect(convnet(), "--recipe=8a8w", "--calibrate=parts")["quantization"]
    assert (report["calibrated_samples"], report["tested_samples"]) == (16, 4)


def test_recipes_are_listed():
    assert re.search(
        r"^8da4w +optional +8da4w, groups of 32$", call(QCOMPILE, "recipes").stdout, re.M
    )
