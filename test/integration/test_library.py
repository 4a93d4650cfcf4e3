"""What users get in the output folder, used as they would use it."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from conftest import BUILD, NATIVE_TARGETS, QCOMPILE, ROOT, call
from models.pt2 import Pt2
from models.random_graphs import RandomPt2, RandomTflite
from models.tflite import Tflite

STRIPES = BUILD / "examples" / "stripes.tflite"
GOLDEN = ROOT / "test" / "golden"
targets = pytest.mark.parametrize("target", NATIVE_TARGETS)
compilers = pytest.mark.parametrize("compiler", ["gcc", "clang-22"])


def dense(inputs, outputs, seed=0):
    model, rng = Tflite(), np.random.default_rng(seed)
    weights, scales = rng.integers(-127, 128, (outputs, inputs)), rng.uniform(1, 2, outputs) / 9000
    return model.returning(model.dense(model.input((1, inputs), 1.0, 3), weights, scales, (1.0, 0)))


def c_array(values):
    return "{" + ",".join(map(str, values.flat)) + "}"


def run_program(folder, source, *options, compiler="gcc", suffix=".c"):
    (folder / f"main{suffix}").write_text(source)
    call(compiler, "-Wall", "-Werror", "-Iout", f"main{suffix}", *options, "-o", "main", cwd=folder)
    return call(folder / "main").stdout


def test_generated_c_is_as_reviewed(qcompile, tmp_path):
    """After a deliberate change, QCOMPILE_UPDATE_GOLDEN=1 rewrites the files."""
    qcompile(STRIPES, "--target", "x86-avx2", "-o", "out")
    for name in ("stripes.h", "stripes.c"):
        text = re.sub("[0-9a-f]{64}", "HASH", (tmp_path / "out" / name).read_text())
        if os.environ.get("QCOMPILE_UPDATE_GOLDEN"):
            (GOLDEN / name).write_text(text)
        assert text == (GOLDEN / name).read_text()


def test_example_program(qcompile, tmp_path):
    qcompile(STRIPES, "-o", "out")
    source = (ROOT / "examples" / "stripes" / "main.c").read_text()
    assert "vertical   0.99" in run_program(tmp_path, source, "out/libstripes.a")


@targets
def test_output_is_the_same_on_every_run(qcompile, tmp_path, target):
    model = qcompile.save(RandomPt2(3).build(12))
    contents = []
    for folder in ("first", "second"):
        qcompile(model, "--target", target, "-o", folder)
        contents.append({path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()})
    assert contents[0] == contents[1]


@targets
@compilers
@pytest.mark.parametrize(
    "model", [RandomPt2(5).build(14), RandomTflite(5).build(14), dense(600, 300)]
)
def test_symbols(qcompile, tmp_path, target, compiler, model):
    strict = "--cflags=-Wall -Wextra -Wpedantic -Werror"
    qcompile(qcompile.save(model), "--target", target, "--cc", compiler, strict, "-o", "out")
    lines = call("nm", "--format=posix", tmp_path / "out" / "libnet.a").stdout.splitlines()
    symbols = [line.split()[:2] for line in lines if not line.endswith(":")]
    assert ["net_run", "T"] in symbols
    for name, kind in symbols:
        assert kind in "TtRrU", f"{name} is writable"
        assert name.startswith(("net_", ".L")) or (kind == "U" and name in ("memcpy", "memset"))


@targets
def test_two_models_from_cpp_at_any_alignment_again_and_again(qcompile, tmp_path, target):
    x = np.random.default_rng(0).integers(-128, 128, (1, 1280), np.int8)
    expected = {}
    for seed, name in enumerate(["left", "right"]):
        model = qcompile.save(dense(1280, 2, seed), name)
        qcompile(model, "--target", target, "-o", "out")
        expected[name] = c_array(qcompile.run(model, x))
    source = f"""
        #include "left.h"
        #include "right.h"
        #include <cassert>
        #include <cstring>
        alignas(LEFT_ARENA_ALIGN) static char arena[LEFT_ARENA_BYTES + RIGHT_ARENA_BYTES + 1];
        int main() {{
          const int8_t x[] = {c_array(x)}, left[] = {expected["left"]}, right[] = {expected["right"]};
          alignas(16) int8_t input[sizeof x + 16], output[2 + 16];
          for (int offset = 0; offset < 16; ++offset) {{
            int8_t *in = input + offset, *out = output + offset;
            std::memcpy(in, x, sizeof x);
            for (int run = 0; run < 10; ++run) {{
              assert(left_run(arena, in, out) == 0 && !std::memcmp(out, left, 2));
              assert(right_run(arena, in, out) == 0 && !std::memcmp(out, right, 2));
            }}
            assert(!std::memcmp(in, x, sizeof x));
          }}
        }}"""
    assert expected["left"] != expected["right"]
    run_program(tmp_path, source, "out/libleft.a", "out/libright.a", compiler="g++", suffix=".cpp")


@compilers
def test_cmake_builds_the_sources(qcompile, tmp_path, compiler):
    x = np.full((1, 600), 9, np.int8)
    qcompile(qcompile.save(dense(600, 300)), "-o", "out")
    qcompile(STRIPES, "-o", "out")
    assert (tmp_path / "out" / "net_weights.bin").exists()
    call("cmake", "-GNinja", "-Sout", "-Bmade", f"-DCMAKE_C_COMPILER={compiler}", cwd=tmp_path)
    call("cmake", "--build", "made", cwd=tmp_path)
    source = f"""
        #include "net.h"
        #include <string.h>
        static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES + 1];
        int8_t x[] = {c_array(x)}, y[300], expected[] = {c_array(qcompile.run(dense(600, 300), x))};
        int main(void) {{ return net_run(arena, x, y) || memcmp(y, expected, sizeof y); }}"""
    run_program(tmp_path, source, "made/libnet.a", "made/libstripes.a")


@targets
@compilers
def test_stack_bytes_cover_what_a_run_uses(qcompile, tmp_path, target, compiler):
    graph = RandomTflite(2).build(12)
    qcompile(qcompile.save(graph), "--target", target, "--cc", compiler, "-o", "out")
    report = json.loads((tmp_path / "out" / "net.json").read_text())
    ports = report["inputs"] + report["outputs"]
    source = f"""
        #include "net.h"
        #include <stdio.h>
        #include <string.h>
        #include <ucontext.h>
        static _Alignas(64) int8_t arena[NET_ARENA_BYTES + 1], stack[1 << 16], data[9][1 << 18];
        static void run(void) {{ net_run(arena{"".join(f", data[{i}]" for i in range(len(ports)))}); }}
        int main(void) {{
          ucontext_t caller, callee;
          memset(stack, 0x5a, sizeof stack);
          getcontext(&callee);
          callee.uc_stack = (stack_t){{.ss_sp = stack, .ss_size = sizeof stack}};
          callee.uc_link = &caller;
          makecontext(&callee, run, 0);
          swapcontext(&caller, &callee);
          printf("%zu", sizeof stack - strspn((char *)stack, "\\x5a"));
        }}"""
    used = int(run_program(tmp_path, source, "out/libnet.a", "-O2", "-Wl,-z,now"))
    assert used <= report["stack_bytes"] <= used + 1024
    parts = [report[f"{part}_bytes"] for part in ("arena", "state", "stack")]
    assert report["ram_bytes"] == sum(parts) + sum(port["bytes"] for port in ports)
    sizes = call("size", "--totals", tmp_path / "out" / "libnet.a").stdout.splitlines()[-1].split()
    assert report["flash_bytes"] == int(sizes[0])


@compilers
@pytest.mark.parametrize(
    "flag", ["-ffast-math", "-freciprocal-math", "-funsafe-math-optimizations"]
)
def test_loose_float_flags_are_refused_or_harmless(qcompile, compiler, flag):
    model = Pt2()
    model.returning(model.op("div", model.op("add", model.input([999]), other=0.3), other=7.0))
    done = qcompile(
        "verify", qcompile.save(model), "--cc", compiler, "--cflags=" + flag, status=None
    )
    assert done.returncode == 0 or "change the model's results" in done.stderr


def test_names_stay_text(qcompile, tmp_path):
    hostile = 'a*/\n#error "injected"\n/*??/\\'
    model = dense(4, 4)
    for tensor in model.tensors:
        tensor["name"] = hostile
    path = qcompile.save(model).rename(tmp_path / '7 $(x) "*é;.tflite')
    qcompile(path, "--cflags=-Wall -Wextra -Wpedantic -Werror", "-o", "out")
    assert "#error" not in (tmp_path / "out" / "model_7_x.c").read_text()
    report = json.loads((tmp_path / "out" / "model_7_x.json").read_text())
    assert report["inputs"][0]["name"] == hostile.replace("\n", "?")


@pytest.mark.parametrize("name", ["stdint", "c", "all", "kws_weights"])
def test_a_model_takes_no_name_that_is_in_use(qcompile, tmp_path, name):
    qcompile(shutil.copy(STRIPES, tmp_path / f"{name}.tflite"), "-o", "out")
    assert (tmp_path / "out" / f"lib{name}_model.a").exists()
    assert "--name must be" in qcompile.error(STRIPES, "--name", "a-b", status=2)


def test_without_a_compiler_the_sources_are_written(qcompile, tmp_path):
    qcompile(STRIPES, "-o", "out")
    done = call(QCOMPILE, STRIPES, "-o", "out", cwd=tmp_path, env={"PATH": str(tmp_path)})
    assert "no archive: install" in done.stdout
    assert not (tmp_path / "out" / "libstripes.a").exists()
    report = json.loads((tmp_path / "out" / "stripes.json").read_text())
    assert [report[key] for key in ("stack_bytes", "ram_bytes", "flash_bytes")] == [None] * 3


@pytest.mark.parametrize(
    ("target", "dot"), [("x86-avx2", "vpmaddwd"), ("x86-avx512vnni", "vpdpbusd")]
)
def test_hot_loop_holds_the_dot_and_no_spill(qcompile, tmp_path, target, dot):
    model = Tflite()
    x = model.input((1, 12, 12, 64), 1.0)
    model.returning(model.conv(x, np.ones((64, 3, 3, 64)), 0.001, (1.0, 0)))
    qcompile(qcompile.save(model), "--target", target, "-o", "out")
    flags = json.loads((tmp_path / "out" / "net.json").read_text())["flags"]
    assembly = call("clang-22", *flags, "-S", "-o-", tmp_path / "out" / "net.c").stdout
    loops = [
        loop
        for _, loop in re.findall(r"(\.LBB\w+):((?:(?!\.LBB).)*)\1\n", assembly, re.S)
        if dot in loop
    ]
    assert loops
    assert all(loop.count(dot) >= 8 and "Spill" not in loop for loop in loops)


def test_shared_codegen_names_no_instruction_set():
    for folder in ("codegen/kernels", "codegen/c", "passes", "dialects"):
        for path in filter(lambda path: path.is_file(), (ROOT / folder).rglob("*")):
            assert not re.search(
                "avx|vnni|x86|neon|helium|cortex|xtensa", path.read_text(), re.I
            ), path
