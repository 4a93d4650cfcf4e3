"""Every target gives the interpreter's bytes on random graphs. QCOMPILE_SEEDS=FIRST:END tries others."""

import os

import pytest
from conftest import TARGETS
from models.random_graphs import RandomPt2, RandomTflite

SEEDS = range(*map(int, os.environ.get("QCOMPILE_SEEDS", "0:16").split(":")))
STRICT = "-Wall -Wextra -Wpedantic -Werror"
SANITIZED = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# Where the CPU has multiply-adds, the compiler is told to use them wherever it can.
FUSING = "-ffp-contract=fast" + (" -mfma" if "x86-avx2" in TARGETS else "")

graphs = pytest.mark.parametrize("graph", [RandomTflite, RandomPt2])


@graphs
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", SEEDS)
def test_under_sanitizers(qcompile, graph, target, seed):
    model = qcompile.save(graph(seed).build())
    done = qcompile("verify", model, "-t", target, f"--cflags={STRICT} {SANITIZED}")
    assert "equal to the interpreter" in done.stdout


@graphs
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", SEEDS)
def test_optimised(qcompile, graph, target, seed):
    model = qcompile.save(graph(1_000_000 + seed).build())
    compiler = ["gcc", "clang-22"][seed % 2]
    done = qcompile("verify", model, "-t", target, "--cc", compiler, f"--cflags={STRICT} {FUSING}")
    assert "equal to the interpreter" in done.stdout


@graphs
@pytest.mark.parametrize("seed", SEEDS[:4])
def test_instruction_models(qcompile, graph, seed):
    model = qcompile.save(graph(seed).build())
    done = qcompile("verify", model, "-t", "x86-avx512vnni", "--emulate", "--cflags=-O1")
    assert "equal to the interpreter" in done.stdout
