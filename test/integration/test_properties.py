"""Every target gives the interpreter's bytes on random graphs; QCOMPILE_SEEDS=0:99 tries more."""

import os

import numpy as np
import pytest
from conftest import EMULATED_TARGETS, HOSTED_TARGETS, NATIVE_TARGETS, TIERS
from models.random_graphs import RandomImageNet, RandomPt2, RandomTflite
from models.random_transformers import RandomDecoder, RandomTransformer

SEEDS = range(*map(int, os.environ.get("QCOMPILE_SEEDS", "0:12").split(":")))
STRICT = "-Wall -Wextra -Wpedantic -Werror"
SANITIZED = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
# Where the CPU has multiply-adds, the compiler is told to use them wherever it can.
FUSING = "-ffp-contract=fast" + (" -mfma" if "x86-avx2" in NATIVE_TARGETS else "")

GRAPHS = [RandomTflite, RandomPt2, RandomImageNet, RandomTransformer, RandomDecoder]
graphs = pytest.mark.parametrize("graph", GRAPHS)


def in_turns(targets, seeds):
    """Half of all combinations, in which each graph and each target still meets every seed."""
    cases = [
        (graph, target, seed)
        for i, graph in enumerate(GRAPHS)
        for j, target in enumerate(targets)
        for seed in seeds
        if (i + j + seed // 3) % 2 == 0
    ]
    return pytest.mark.parametrize("graph, target, seed", cases)


def verify(qcompile, graph, seed, target, *options):
    """Seeds take turns with the schedules."""
    schedule = [
        [],
        ["--optimize=ram"],
        ["--optimize=size", "--io=quantized"],
        ["--optimize=ram", "--overwrite-input"],
        ["--ram-limit=1G", f"--threads={2 + seed // 6 % 2}", "--weights-file"],
        ["--optimize=ram", "--fast-ram=600"],
    ][seed % 6]
    done = qcompile("verify", qcompile.save(graph(seed).build()), "-t", target, *schedule, *options)
    assert "equal to the interpreter" in done.stdout


@in_turns(HOSTED_TARGETS, SEEDS[: len(SEEDS) // 2])
def test_under_sanitizers(qcompile, graph, target, seed):
    """These are slow to compile, so each target has a few seeds of its own."""
    seed += 6 * HOSTED_TARGETS.index(target)
    verify(qcompile, graph, seed, target, f"--cflags={STRICT} {SANITIZED}")


@in_turns(NATIVE_TARGETS, SEEDS)
def test_optimised(qcompile, graph, target, seed):
    compiler = ["gcc", "clang-22"][seed // 6 % 2]
    verify(
        qcompile, graph, 1_000_000 + seed, target, "--cc", compiler, f"--cflags={STRICT} {FUSING}"
    )


@in_turns(EMULATED_TARGETS, SEEDS)
def test_under_qemu(qcompile, graph, target, seed):
    vendor = ["--cc=arm-none-eabi-gcc"] * (target.startswith("cortex") and seed // 6 % 2)
    verify(qcompile, graph, seed, target, *vendor, f"--cflags={STRICT} -ffp-contract=fast")


@graphs
@pytest.mark.parametrize("seed", SEEDS)
def test_on_vulkan(qcompile, graph, seed):
    options = [[], ["--io=quantized"], ["--weights-file"], ["--optimize=ram"]][seed % 4]
    options += ["--tier", TIERS[seed % len(TIERS)], f"--cflags={STRICT}"]
    done = qcompile("verify", qcompile.save(graph(seed).build()), "-t", "vulkan", *options)
    assert "equal to the interpreter" in done.stdout


@graphs
@pytest.mark.parametrize("seed", SEEDS[:4])
def test_instruction_models(qcompile, graph, seed):
    verify(qcompile, graph, seed, "x86-avx512vnni", "--emulate", "--cflags=-O1")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_dynamic_size_gives_what_a_fixed_one_does(qcompile, seed):
    """The reference target reads the model again, with the size of its data."""
    model, rng = qcompile.save(RandomDecoder(2_000_000 + seed).build()), np.random.default_rng(seed)
    first = qcompile.inspect(model, "-t", "c")["inputs"][0]
    first["shape"][1] = rng.integers(1, first["shape"][1])
    inputs = rng.uniform(0, 4, (2, *first["shape"])).astype(first["type"]), np.int64([[0], [2]])
    expected = qcompile.run(model, *inputs)
    found = qcompile.run(model, *inputs, target="host")
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)
    threaded = qcompile.run(model, *inputs, target="host", options=[f"--threads={2 + seed % 3}"])
    np.testing.assert_array_equal(threaded, found)
