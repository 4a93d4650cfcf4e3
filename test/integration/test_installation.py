"""Each way to install, used from another folder; and the examples, built on that."""

import shutil
import sys

import numpy as np
import pytest
from conftest import BUILD, QCOMPILE, ROOT, call
from models.pt2 import Pt2
from test_packages import STRIPES, counter

PYTHON = """
import numpy as np, pytest, qcompile
picture = np.where(np.arange(64).reshape(1, 8, 8, 1) % 8 % 3 == 0, 127, -128)
stripes = qcompile.compile("stripes.tflite", threads=2)
assert stripes(picture).argmax() == 1
pytest.raises(ValueError, stripes, picture[:, 1:]).match("has shape")
pytest.raises(ValueError, stripes, picture * 2).match("cannot hold")
pytest.raises(qcompile.CompileError, qcompile.compile, "missing.onnx").match("cannot read")
counter = qcompile.compile("net.pt2")
assert [counter(np.ones(40))[0] for _ in range(2)] == [2, 3]
counter.reset()
assert counter(np.ones(40))[0] == 2 and stripes(picture).argmax() == 1

import os, subprocess, sys
if os.fork() == 0:
    os._exit(int(stripes(picture).argmax()))
assert os.waitstatus_to_exitcode(os.wait()[1]) == 1

for model, given, shape in [("stripes.tflite", picture, (1, 4)), ("net.pt2", np.ones(40), (40,))]:
    program = os.path.join(os.path.dirname(sys.executable), "qcompile")
    subprocess.run([program, model, "--name=same", "--package=shared"], check=True)
    result = qcompile.Model("same", "same")(given)
    assert result.shape == shape
assert result[0] == 2
"""


def compiles_and_runs(program, folder):
    shutil.copy(STRIPES, folder)
    shutil.copy(ROOT / "examples/stripes/rising.csv", folder)
    assert (
        "int8[1, 4]"
        in call(program, "run", "stripes.tflite", "-i", "rising.csv", cwd=folder).stdout
    )


def test_the_wheel_works_with_its_checkout_gone(qcompile, tmp_path):
    """pip clones a repository, and packages the program that is built already."""
    checkout = tmp_path / "checkout"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns("build*", ".git", "test"))
    shutil.copy(QCOMPILE, tmp_path / "built")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "all"]):
        call("git", *command, cwd=checkout)
    (tmp_path / "qcompile").mkdir()
    program = (tmp_path / "built").rename(tmp_path / "qcompile/qcompile")
    call(sys.executable, "-m", "venv", "--system-site-packages", tmp_path / "venv")
    pip = tmp_path / "venv/bin/pip"
    call(
        pip,
        "wheel",
        "--no-deps",
        f"--config-settings=cmake.define.QCOMPILE_PROGRAM={program}",
        f"git+file://{checkout}",
        cwd=tmp_path,
    )
    shutil.rmtree(checkout)
    shutil.rmtree(program.parent)
    call(pip, "install", "--no-index", *tmp_path.glob("*.whl"))
    compiles_and_runs(tmp_path / "venv/bin/qcompile", tmp_path)
    qcompile.save(counter())
    call(tmp_path / "venv/bin/python", "-c", PYTHON, cwd=tmp_path)


def test_the_deb(tmp_path):
    call(
        "cpack",
        "--config",
        BUILD / "CPackConfig.cmake",
        "-B",
        tmp_path,
        "-D",
        "CPACK_DEBIAN_COMPRESSION_TYPE=zstd",
        cwd=tmp_path,
    )
    (deb,) = tmp_path.glob("*.deb")
    assert "libsndfile1" in call("dpkg-deb", "-f", deb, "Depends").stdout
    call("dpkg-deb", "-x", deb, tmp_path / "root")
    compiles_and_runs(tmp_path / "root/usr/bin/qcompile", tmp_path)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", BUILD, "--prefix", folder)
    return folder


def configure(prefix, example, folder, *options):
    source = prefix / "share/doc/qcompile/examples" / example
    shutil.copy(STRIPES, folder / "model.tflite")
    call(
        "cmake",
        "-G",
        "Ninja",
        "-S",
        source,
        "-B",
        folder,
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DMODEL={folder}/model.tflite",
        *options,
    )
    call("cmake", "--build", folder)


def test_add_model_rebuilds_when_the_model_changes(prefix, tmp_path):
    configure(prefix, "stripes", tmp_path)
    assert "vertical   0.99" in call(tmp_path / "main").stdout
    assert "no work to do" in call("cmake", "--build", tmp_path).stdout
    (tmp_path / "model.tflite").write_bytes(STRIPES.read_bytes().replace(b"picture", b"capture"))
    assert "Linking" in call("cmake", "--build", tmp_path).stdout
    assert "capture" in (tmp_path / "qcompile/stripes/stripes.h").read_text()


def test_add_model_follows_a_folder_of_samples_in_a_cxx_project(prefix, qcompile, tmp_path):
    model = Pt2()
    weights = model.constant(np.random.default_rng(0).normal(size=(3, 8)))
    qcompile.save(model.returning(model.op("linear", model.input([1, 8]), (1, 3), weight=weights)))
    (tmp_path / "samples").mkdir()
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(app CXX)\nfind_package(qcompile 0.1 REQUIRED)\n"
        "qcompile_add_model(net MODEL net.pt2 OPTIONS --recipe 8a8w --calibrate samples DEPENDS samples)\n"
    )
    samples, sources = np.random.default_rng(1).normal(size=(20, 1, 8)), []
    np.save(tmp_path / "samples/a.npy", samples)
    call("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    for factor in (1, 9):
        np.save(tmp_path / "samples/a.npy", samples * factor)
        call("cmake", "--build", "build", cwd=tmp_path)
        sources.append((tmp_path / "build/qcompile/net/net.c").read_text())
    assert sources[0] != sources[1]


def test_cortex_m_firmware_with_the_users_toolchain_file(prefix, tmp_path):
    configure(
        prefix, "firmware", tmp_path, "--toolchain", ROOT / "examples/firmware/cortex-m4.cmake"
    )
    call(
        "qemu-system-arm",
        "-M",
        "mps3-an547",
        "-display",
        "none",
        "-semihosting",
        "-kernel",
        tmp_path / "firmware",
    )


def test_xtensa_firmware(qcompile, tmp_path):
    """It starts as the harness does, which stands in for the instructions that QEMU lacks."""
    stubs, example = ROOT / "runtime-stub/harness", ROOT / "examples/firmware"
    for model in (STRIPES, example / "light.mlir"):
        qcompile(model, "-t", "esp32", "-o", ".")
    (tmp_path / "all.c").write_text(
        f'#include "{example}/main.c"\nstatic void harness_main(void);\n'
        'static const char harness_input_path[] = "", harness_result_path[] = "";\n'
        f'#include "{stubs}/xtensa.c"\n'
        'static void harness_main(void) { if (main() != 0) harness_fail("wrong"); }\n'
        "void *memcpy(void *to, const void *from, size_t n) { while (n--) ((volatile char *)to)[n] = ((const char *)from)[n]; return to; }\n"
        "void *memset(void *to, int value, size_t n) { while (n--) ((volatile char *)to)[n] = value; return to; }\n"
    )
    flags = qcompile.inspect(STRIPES, "-t", "esp32")["flags"]
    call("clang-22", *flags, "-std=c11", "-w", "-I.", "-S", "all.c", cwd=tmp_path)
    with (tmp_path / "all.s").open("a") as assembly:
        assembly.write('.section .literal,"ax",@progbits\n.p2align 2\n')
    call(
        "llvm-mc-22",
        "-filetype=obj",
        "-triple=xtensa",
        "-mcpu=esp32",
        "all.s",
        "-o",
        "all.o",
        cwd=tmp_path,
    )
    call(
        "xtensa-lx106-elf-ld",
        "-T",
        stubs / "xtensa.ld",
        "all.o",
        "liblight.a",
        "libstripes.a",
        cwd=tmp_path,
    )
    call("qemu-xtensa", "-cpu", "de233_fpu", "a.out", cwd=tmp_path)


def test_the_vulkan_example(qcompile, tmp_path):
    qcompile(STRIPES, "-t", "vulkan", "-o", ".")
    call(
        "gcc",
        "-Wall",
        "-Werror",
        "-I.",
        ROOT / "examples/vulkan/main.c",
        "libstripes.a",
        "-lvulkan",
        cwd=tmp_path,
    )
    assert "vertical 0.99" in call(tmp_path / "a.out").stdout


@pytest.mark.parametrize(
    "line, expected",
    [
        ("insp", "inspect"),
        ("run m --la", "--labels"),
        ("m --target aarch64-d", "aarch64-dotprod"),
        ("m --package ze", "zephyr"),
        ("m --recipe 8da4", "8da4w"),
    ],
)
def test_completion(line, expected):
    script = f'eval "$({QCOMPILE} completion)"; COMP_WORDS=(qcompile {line}); COMP_CWORD={len(line.split())}; _qcompile; echo ${{COMPREPLY[*]}}'
    assert call("bash", "-c", script).stdout.strip() == expected


def test_a_mistyped_name_gets_a_suggestion(qcompile):
    assert "did you mean cortex-m4?" in qcompile.error(STRIPES, "-t", "cortexm4", status=2)
    assert "did you mean 8da4w?" in qcompile.error(STRIPES, "--recipe", "8da4", status=2)
