"""The Vulkan library's C interface, its shaders and its use of the device."""

import re

import numpy as np
import pytest
from conftest import ROOT, TIERS, VULKAN, call
from models.pt2 import Pt2
from models.random_graphs import RandomImageNet, RandomPt2, RandomTflite
from models.random_transformers import RandomDecoder, RandomTransformer
from test_state_and_sizes import cache

PROGRAMS = ROOT / "test" / "vulkan"
recent_tools = pytest.mark.skipif(not VULKAN.exists(), reason="there is no build/vulkan")


def doubled_and_rectified():
    model = Pt2()
    doubled = model.op("mul", model.input([2, 40]), other=2.0)
    return model.returning(model.op("relu", model.op("t", doubled, [40, 2])))


def build(qcompile, model, program, *flags, edit=lambda source: source):
    qcompile(qcompile.save(model), "-t", "vulkan", "-o", "out")
    source = qcompile.folder / "out" / "net.c"
    source.write_text(edit(source.read_text()))
    sources = [PROGRAMS / program, *source.parent.glob("*.c")]
    call("clang-22", "-Iout", "-Wall", "-Werror", *sources, "-lvulkan", *flags, cwd=qcompile.folder)
    return qcompile.folder / "a.out"


def test_the_applications_device_buffers_and_cache(qcompile):
    call(build(qcompile, doubled_and_rectified(), "application.c"))


def test_an_error_touches_neither_state_nor_outputs(qcompile):
    call(build(qcompile, cache(), "errors.c"))


def test_each_failure_of_the_driver_is_returned_and_leaks_nothing(qcompile):
    wrapped = re.findall(r"^[A-Z_]+\((vk\w+)", (PROGRAMS / "failures.c").read_text(), re.M)
    flags = [f"-Wl,--wrap={name}" for name in wrapped]
    assert int(call(build(qcompile, cache(), "failures.c", *flags)).stdout.split()[-1]) > 30


@recent_tools
def test_the_validation_layers_would_see_a_missing_barrier(qcompile):
    def without_barriers(source):
        return source.replace("if (dispatch->waits)", "if (0)")

    done = call(build(qcompile, cache(), "errors.c", edit=without_barriers), status=None)
    assert "SYNC-HAZARD" in done.stderr


@recent_tools
@pytest.mark.parametrize(
    "graph", [RandomTflite, RandomPt2, RandomImageNet, RandomTransformer, RandomDecoder]
)
@pytest.mark.parametrize("seed", [20, 21])
def test_shaders_are_valid_for_their_tiers(qcompile, graph, seed):
    qcompile(qcompile.save(graph(seed).build()), "-t", "vulkan", "-o", "out")
    source = (qcompile.folder / "out" / "net.c").read_text()
    shaders = re.findall(r"uint32_t shader\d+_(\w+)\[\] = \{([^}]*)\}", source)
    assert shaders
    for tier, words in shaders:
        np.uint32(re.findall(r"\d+", words)).tofile(qcompile.folder / "shader.spv")
        version = "vulkan1.3" if tier == "matrices" else "vulkan1.1"
        call(VULKAN / "bin/spirv-val", "--target-env", version, qcompile.folder / "shader.spv")


def test_more_workgroups_than_one_axis_holds(qcompile):
    model = Pt2()
    model.returning(model.quantize(model.input([70_000, 256]), 0.5, 3))
    x = (np.arange(70_000 * 256, dtype="float32") % 61).reshape(-1, 256)
    np.testing.assert_array_equal(qcompile.run(model, x, target="vulkan"), 2 * x + 3)


def test_choosing_a_device_and_timing_each_dispatch(qcompile):
    model = qcompile.save(RandomImageNet(1).build())
    report = qcompile("bench", model, "-t", "vulkan", "--device=llvmpipe", "--tier=plain").stdout
    assert re.search(r"per inference on llvmpipe.*tier plain", report)
    assert "no such Vulkan" in qcompile.error("bench", model, "-t", "vulkan", "--device=99")


@pytest.mark.parametrize("tier", TIERS)
def test_transposed_conv_stays_in_integers(qcompile, tier):
    rng, model = np.random.default_rng(0), Pt2()
    codes, weights = rng.integers(-9, 9, (1, 8, 5, 6)), rng.integers(-9, 9, (8, 4, 4, 4))
    upsampled = model.op(
        "conv_transpose2d",
        model.dequantize(model.input(codes.shape, "int8"), 1, 2),
        [1, 4, 10, 12],
        weight=model.dequantize(model.constant(weights, "int8"), 1, 0),
        stride=[2, 2],
        padding=[1, 1],
    )
    model.returning(model.quantize(model.op("relu", upsampled), 8, -100))
    sums = np.zeros((4, 12, 14))
    for y, x in np.ndindex(5, 6):
        sums[:, 2 * y : 2 * y + 4, 2 * x : 2 * x + 4] += np.tensordot(
            codes[0, :, y, x] - 2, weights, 1
        )
    expected = np.clip(np.rint(sums[None, :, 1:-1, 1:-1] / 8), 0, 227) - 100
    found = qcompile.run(model, np.int8(codes), target="vulkan", options=["--tier", tier])
    np.testing.assert_array_equal(found, expected)
    assert "f32>\n" not in re.sub(
        ".*constant.*", "", qcompile(qcompile.save(model), "--stop-after=fold").stdout
    )


def test_many_operands_share_bindings(qcompile, tmp_path):
    model = Pt2()
    x = model.input([8])
    parts = [model.op("softmax", model.op("mul", x, other=i + 1.0), dim=0) for i in range(40)]
    path = qcompile.save(model.returning(model.op("cat", x, [320], tensors=parts)))
    assert "equal to the interpreter" in qcompile("verify", path, "-t", "vulkan").stdout
    qcompile(path, "-t", "vulkan")
    assert int(re.search(r"MOST_BINDINGS = (\d+)", (tmp_path / "net/net.c").read_text())[1]) <= 4


def test_the_last_of_equal_indices_wins(qcompile):
    model = Pt2()
    cache = model.constant(np.zeros((4, 3)))
    rows, index = model.input((300, 3)), model.input([300], "int64")
    changed = model.keep(cache, model.op("index_copy", cache, dim=0, index=index, source=rows))
    values = np.float32(np.arange(900).reshape(300, 3))
    found = qcompile.run(
        model.returning(model.op("relu", changed)), values, np.arange(300) % 4, target="vulkan"
    )
    np.testing.assert_array_equal(found, values[-4:])
