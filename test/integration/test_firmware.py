"""What firmware asks of a library: a limit on RAM, sections, and a link with the vendor's tools."""

import json
import re

import numpy as np
import pytest
from conftest import BUILD, EMULATED_TARGETS, QCOMPILE, call
from models.pt2 import Pt2
from models.tflite import Tflite

STRIPES = BUILD / "examples" / "stripes.tflite"
PICTURE = np.random.default_rng(0).integers(-128, 128, (1, 40, 24, 8), np.int8)


def tower(seed=0):
    """Three convs whose inner tensors are 15 KB each, and a mean."""
    model, rng = Tflite(), np.random.default_rng(seed)
    x = model.input(PICTURE.shape, 0.05, 3)
    for _ in range(3):
        x = model.conv(x, rng.integers(-127, 128, (16, 3, 3, x.shape[3])), 0.001, (0.05, -9))
    return model.returning(
        model.op("MEAN", [x, model.constant([1, 2])], model.tensor((1, 16), 0.002))
    )


def run_program(folder, source, *libraries):
    (folder / "main.c").write_text(source)
    call(
        "gcc",
        "-Wall",
        "-Werror",
        "-fsanitize=address",
        "-Iout",
        "main.c",
        *libraries,
        "-o",
        "main",
        cwd=folder,
    )
    return call(folder / "main", status=None).returncode


@pytest.mark.parametrize("target", ["c", "cortex-m4"])
def test_ram_limit(qcompile, target):
    model = qcompile.save(tower())
    roomy = qcompile.inspect(model, "-t", target, "--ram-limit=1M")
    assert roomy["arena_bytes"] > 2 * 15360 and "row" not in str(roomy["layers"])

    message = qcompile.error(model, "-t", target, "--ram-limit=100")
    least = int(
        re.search("the least that can be reached is ([0-9,]+)", message)[1].replace(",", "")
    )
    assert "These layers set the peak:\n  t3: conv 3x3" in message
    assert (
        least
        <= qcompile.inspect(model, "-t", target, "--optimize=ram")["ram_bytes"]
        < PICTURE.size + 5000
    )
    for limit in (least, 30000):
        assert qcompile.inspect(model, "-t", target, f"--ram-limit={limit}")["ram_bytes"] <= limit
        found = qcompile.run(model, PICTURE, target=target, options=[f"--ram-limit={limit}"])
        np.testing.assert_array_equal(found, qcompile.run(model, PICTURE))


def test_goals(qcompile):
    model = qcompile.save(tower())
    speed, size, ram = (
        qcompile.inspect(model, "-t", "cortex-m4", "--optimize", goal)
        for goal in ("speed", "size", "ram")
    )
    assert size["flash_bytes"] < speed["flash_bytes"]
    assert ram["ram_bytes"] < speed["ram_bytes"] < PICTURE.size + 15360


def test_an_arena_that_fits_the_fast_memory_stays_as_it_is(qcompile):
    model = qcompile.save(tower())
    whole = qcompile.inspect(model, "-t", "cortex-m4")["arena_bytes"]
    split = qcompile.inspect(model, "-t", "cortex-m4", f"--fast-ram={whole}")
    assert (split["arena_bytes"], split["slow_arena_bytes"]) == (whole, 0)


@pytest.mark.parametrize("target", ["cortex-m4", "xtensa-lx6"])
def test_a_long_linear_layer_needs_no_copy_of_its_input(qcompile, target):
    model, weights = Tflite(), np.random.default_rng(0).integers(-127, 128, (3, 4000))
    model.returning(model.dense(model.input((1, 4000), 1.0), weights, 1e-4, (1.0, 0)))
    options = [qcompile.save(model), "-t", target, "--ram-limit=5000"]
    assert qcompile.inspect(*options)["arena_bytes"] == 0
    assert "equal to the interpreter" in qcompile("verify", *options).stdout


@pytest.mark.parametrize("classes", [1, 3, 10])
def test_gcc_masks_the_last_lanes_on_helium(qcompile, classes):
    model = Pt2()
    model.returning(model.op("softmax", model.input((2, classes)), dim=-1))
    options = {"target": "cortex-m55", "options": ["--cc=arm-none-eabi-gcc"]}
    found = qcompile.run(model, np.zeros((2, classes), np.float32), **options)
    np.testing.assert_allclose(found, 1 / classes, 1e-6)


def test_bench_takes_the_flag_of_the_layer_hook(qcompile):
    options = ["bench", STRIPES, "-t", "cortex-m4"]
    assert qcompile(*options, "--cflags=-DSTRIPES_LAYER_HOOK").stdout == qcompile(*options).stdout


def test_two_models_share_split_arenas_that_hold_their_inputs(qcompile, tmp_path):
    checks = ""
    for seed, name in enumerate(["left", "right"]):
        model = qcompile.save(tower(seed), name)
        qcompile(
            model, "-t", "c", "--overwrite-input", "--fast-ram=1500", "--self-test", "-o", "out"
        )
        report = json.loads((tmp_path / "out" / f"{name}.json").read_text())
        assert 0 < report["arena_bytes"] <= 1500
        assert (
            report["ram_bytes"]
            == sum(report[f"{part}_bytes"] for part in ("arena", "slow_arena", "stack")) + 16
        )
        checks += f"""
          memcpy({name.upper()}_INPUT0(slow), picture, sizeof picture);
          if ({name}_run(fast, slow, output) || memcmp(output, (int8_t[]){{{",".join(map(str, qcompile.run(model, PICTURE).flat))}}}, 16))
            return 1;
          if ({name}_self_test(fast, slow, output))
            return 2;"""
    source = f"""
        #include "left.h"
        #include "right.h"
        #include <string.h>
        static union {{ char a[LEFT_ARENA_BYTES], b[RIGHT_ARENA_BYTES]; }} fast[1] LEFT_ARENA_ATTRIBUTES;
        static union {{ char a[LEFT_SLOW_ARENA_BYTES], b[RIGHT_SLOW_ARENA_BYTES]; }} slow[1] LEFT_ARENA_ATTRIBUTES;
        static int8_t picture[] = {{{",".join(map(str, PICTURE.flat))}}}, output[16];
        int main(void) {{ {checks}
          return 0;
        }}"""
    assert run_program(tmp_path, source, "out/libleft.a", "out/libright.a") == 0


def test_self_test_finds_a_damaged_weight(qcompile, tmp_path):
    model = Pt2()
    x = model.op(
        "linear",
        model.rounded(model.input((1, 4)), 0.1, 0),
        (1, 4),
        weight=model.filters(100 * np.eye(4), 0.01),
    )
    qcompile(
        qcompile.save(model.returning(model.op("sigmoid", x))),
        "-t",
        "c",
        "--self-test",
        "--cflags=-Wall -Wextra -Wpedantic -Werror",
        "-o",
        "out",
    )
    source = """
        #include "net.h"
        static char arena[NET_ARENA_BYTES + 1] NET_ARENA_ATTRIBUTES;
        int main(void) { float output[4]; return net_self_test(arena, output); }"""
    sources = ["out/net.c", "out/net_weights.c", "out/net_self_test.c"]
    assert run_program(tmp_path, source, *sources) == 0
    weights = tmp_path / "out" / "net_weights.c"
    weights.write_text(weights.read_text().replace("100,", "0,"))
    assert run_program(tmp_path, source, *sources) == 1


def test_quantized_io(qcompile):
    model = Pt2()
    x = model.op("permute", model.rounded(model.input((2, 3)), 0.5, 4), (3, 2), dims=[1, 0])
    model.returning(model.rounded(model.op("relu", x), 0.25, -128))
    report = qcompile.inspect(model, "--io=quantized")
    ports = [(p["type"], p["scale"], p["zero_point"]) for p in report["inputs"] + report["outputs"]]
    assert ports == [("int8", 0.5, 4), ("int8", 0.25, -128)]
    found = qcompile.run(
        model, np.int8([[0, 4, 5], [6, 7, 8]]), target="c", options=["--io=quantized"]
    )
    assert found.tolist() == [[-128, -124], [-128, -122], [-126, -120]]


@pytest.mark.parametrize("filters", [4, 4000])
@pytest.mark.parametrize("target", ["cortex-m4", "xtensa-lx6"])
def test_sections(qcompile, tmp_path, target, filters):
    model = Tflite()
    model.returning(model.dense(model.input((1, 40), 1.0), np.ones((filters, 40)), 0.1, (1.0, 0)))
    qcompile(
        qcompile.save(model),
        "-t",
        target,
        "--weights-section=.qspi",
        "--arena-section=.dtcm",
        "-o",
        "out",
    )
    sizes = call("llvm-size-22", "-A", tmp_path / "out" / "libnet.a").stdout
    assert int(re.search(r"\.qspi +(\d+)", sizes)[1]) > 40 * filters
    assert 'section(".dtcm")' in (tmp_path / "out" / "net.h").read_text()
    qcompile.error("net.tflite", '--weights-section=a"b', status=2)


@pytest.mark.parametrize(
    ("core", "abi"),
    [
        ("cortex-m4", "hard"),
        ("cortex-m4", "soft"),
        ("cortex-m7", "softfp"),
        ("cortex-m33", "hard"),
        ("cortex-m55", "hard"),
        ("cortex-m55", "softfp"),
    ],
)
def test_links_with_the_vendors_toolchain_and_runs(qcompile, tmp_path, core, abi):
    model = Pt2()
    model.returning(model.op("tanh", model.rounded(model.input([40]), 0.1, 0)))
    options = ["-t", core, "--float-abi", abi]
    qcompile("verify", qcompile.save(model), *options)
    qcompile("net.pt2", *options, "-o", "out")
    (tmp_path / "main.c").write_text(
        '#include "out/net.h"\nint main(void) { return net_run(0, 0, 0); }'
    )
    flags = [
        f"-mcpu={core}",
        f"-mfloat-abi={abi}",
        "-nostartfiles",
        "-emain",
        "-Wl,--fatal-warnings,-z,noexecstack",
    ]
    call("arm-none-eabi-gcc", *flags, "main.c", "out/libnet.a", cwd=tmp_path)


def test_portable_c_for_a_core_with_no_fpu(qcompile, tmp_path):
    flags = "--cflags=--target=riscv32 -march=rv32imc -ffreestanding -Wall -Wextra -Werror"
    qcompile(qcompile.save(tower()), "-t", "c", "--cc=clang-22", flags, "-o", "out")
    undefined = call("llvm-nm-22", "-uj", tmp_path / "out" / "libnet.a").stdout.split()
    assert {name for name in undefined if not name.startswith("net")} <= {"memcpy", "memset"}


@pytest.mark.parametrize("target", EMULATED_TARGETS)
@pytest.mark.parametrize("goal", ["speed", "size", "ram"])
def test_reported_stack_and_flash_are_true(qcompile, tmp_path, target, goal):
    options = [qcompile.save(tower()), "-t", target, "--optimize", goal]
    measured = json.loads(qcompile("bench", *options, "--json").stdout)
    qcompile(*options, "-o", "out")
    report = json.loads((tmp_path / "out" / "net.json").read_text())
    assert (
        0
        < measured["stack_used_bytes"]
        <= report["stack_bytes"]
        < measured["stack_used_bytes"] + 160
    )
    layers = sum(layer["instructions"] for layer in measured["layers"])
    assert 0.9 * layers < measured["instructions"] < 1.1 * layers
    sections = re.findall(
        r"^\.(?:text|literal|rodata|ARM\.exidx)\S* +(\d+)",
        call("llvm-size-22", "-A", tmp_path / "out" / "libnet.a").stdout,
        re.M,
    )
    assert report["flash_bytes"] == sum(map(int, sections))


@pytest.mark.parametrize("target", ["cortex-m4", "xtensa-lx6"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("output[4] = 0;", "wrote outside a buffer"),
        ("*((volatile char *)__builtin_frame_address(0) - 9000) = 0;", "bytes of stack"),
    ],
)
def test_guard_bytes_and_paint_catch_a_fault(qcompile, tmp_path, target, fault, message):
    script = tmp_path / "clang"
    script.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] || sed -i "s/^  return 0;/{fault} return 0;/" "${{1#-I}}/stripes.c"\nexec clang-22 "$@"\n'
    )
    script.chmod(0o755)
    inputs = qcompile.input_options([np.zeros((8, 8), np.int8)])
    assert message in qcompile.error("run", STRIPES, "-t", target, "--cc", script, *inputs)


def test_missing_tools_are_named(tmp_path):
    bare = {"cwd": tmp_path, "env": {"PATH": str(tmp_path)}}
    assert "xtensa-esp32-elf-gcc" in call(QCOMPILE, STRIPES, "-t", "esp32", **bare).stdout
    assert (tmp_path / "stripes" / "stripes.c").exists()
    assert (
        "install qemu-system-arm"
        in call(QCOMPILE, "verify", STRIPES, "-t", "cortex-m7", status=1, **bare).stderr
    )
