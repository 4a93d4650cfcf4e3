"""The two targets that run on C models only: their limits, their counts and their labels."""

import json
import os
import re
import shutil
import signal

import numpy as np
import pytest
from conftest import ROOT, call
from models.tflite import Tflite

STUBS = ROOT / "runtime-stub" / "xtensa"
RESNET8 = ROOT.parent / "shared" / "models" / "resnet8.tflite"
SANITIZED = "--cflags=-O1 -fsanitize=address,undefined -fno-sanitize-recover=all"
dsps = pytest.mark.parametrize("target", ["xtensa-hifi4", "xtensa-s3"])


def block(channels):
    """A conv, a depthwise conv and an average, which between them use every kind of kernel."""
    model, rng = Tflite(), np.random.default_rng(0)
    x = model.input((1, 8, 8, channels), 1.0, 3)
    x = model.conv(x, rng.integers(-127, 128, (channels, 3, 3, channels)), 1e-3, (1.0, 5))
    x = model.conv(x, rng.integers(-127, 128, (1, 3, 3, channels)), 3e-3, (1.0, -2), depthwise=True)
    mean = model.tensor((1, channels), 0.5, 1)
    return model.returning(model.op("MEAN", [x, model.constant([1, 2])], mean))


@dsps
def test_users_are_told_that_it_never_ran(qcompile, tmp_path, target):
    assert re.search(f"^{target} .*never run on the core", qcompile("targets").stdout, re.M)
    qcompile(qcompile.save(block(4)), "-t", target, "-o", "out")
    assert "never run on the core" in (tmp_path / "out" / "net.h").read_text()


@dsps
@pytest.mark.parametrize("channels", [1, 3, 6, 16, 17, 40])
def test_pixels_at_every_alignment(qcompile, target, channels):
    done = qcompile("verify", qcompile.save(block(channels)), "-t", target, SANITIZED)
    assert "equal to the interpreter" in done.stdout


@dsps
@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize("window", [(1, 31), (4, 8), (9, 9), (24, 24)])
def test_the_largest_products_fit_the_accumulators(qcompile, target, depthwise, window):
    model = Tflite()
    x = model.input((1, *window, 2), 1.0)
    weights = np.full((1 if depthwise else 2, *window, 2), -128)
    total = 128 * 128 * np.prod(window) * (1 if depthwise else 2)
    # Every unit of the sum shows in the result.
    y = model.conv(x, weights, 1.0, (1.0, 0), [7 - total] * 2, depthwise, padding="VALID")
    found = qcompile.run(model.returning(y), np.full(x.shape, -128, np.int8), target=target)
    assert found.ravel().tolist() == [7, 7]


@dsps
@pytest.mark.skipif(not RESNET8.exists(), reason="there is no ../shared")
def test_modelled_instructions_per_mac(qcompile, target):
    report = json.loads(qcompile("bench", RESNET8, "-t", target, "--json").stdout)
    assert 1 / 16 < report["per_mac"] <= 0.5


@pytest.mark.parametrize(
    ("header", "access", "alignment"),
    [
        ("hifi4-models.h", "AE_L8X4F_I(at, 0)", 4),
        ("hifi4-models.h", "AE_L16X4_I((void *)at, 0)", 8),
        ("pie-models.h", "EE_VLD_128_IP(0, at, 0)", 16),
        ("pie-models.h", "EE_VST_128_IP(0, at, 0)", 16),
        ("pie-models.h", "EE_VLDBC_32_IP(0, at, 0)", 4),
    ],
)
def test_a_misaligned_access_aborts(tmp_path, header, access, alignment):
    (tmp_path / "main.c").write_text(f"""
        #include "{header}"
        #include <stdlib.h>
        static _Alignas(16) int8_t bytes[32];
        int main(int count, char **words) {{
          int8_t *at = bytes + atoi(words[1]);
          {access};
          return qc_modelled_instructions != 1;
        }}""")
    call("gcc", "-I", STUBS / "models", "main.c", "-o", "main", cwd=tmp_path)
    call(tmp_path / "main", alignment)
    call(tmp_path / "main", alignment // 2, status=-signal.SIGABRT)


def s3_assembler():
    if "XTENSA_GNU_CONFIG" in os.environ and shutil.which("xtensa-lx106-elf-as"):
        return "xtensa-lx106-elf-as"
    return shutil.which("xtensa-esp32s3-elf-as")


@pytest.mark.skipif(not s3_assembler(), reason="no assembler knows the ESP32-S3")
def test_s3_instructions_assemble(qcompile, tmp_path):
    qcompile(qcompile.save(block(16)), "-t", "xtensa-s3", "-o", "out")
    options = ["--target=xtensa", "-fno-integrated-as", "-ffreestanding", "-O2", "-S"]
    call("clang-22", *options, "out/net.c", cwd=tmp_path)
    call(s3_assembler(), "net.s", "-o", "net.o", cwd=tmp_path)
    used = set(re.findall(r"\bee\.([\w.]+)", (tmp_path / "net.s").read_text()))
    assert {"vmulas.s8.accx.ld.ip", "vmulas.s8.qacc", "vadds.s32", "vunzip.8"} <= used
