"""Times qcompile's library beside every other runtime that reads the same model, on one core."""

import argparse
import ctypes
import json
import os
import subprocess
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from conftest import QCOMPILE
from models.tflite_operators import OneOperator
from numpy.typing import NDArray
from peers import BY_FORMAT, Arrays, Inference, Peer, litert, openvino

ROUNDS = 5


def qcompile(*words: str | Path) -> str:
    return subprocess.check_output([QCOMPILE, *words], text=True)


def aligned_copy(values: NDArray[Any]) -> NDArray[Any]:
    room = np.zeros(values.nbytes + 64, np.uint8)
    copy = room[-room.ctypes.data % 64 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def random_input(port: dict[str, Any]) -> NDArray[Any]:
    """Wide integers are likely to be indices, so they stay small."""
    rng, dtype = np.random.default_rng(0), np.dtype(port["type"])
    if dtype.kind == "f":
        return rng.random(port["shape"], dtype)
    return rng.integers(0, 256 if port.get("scale") else 2, port["shape"]).astype(dtype)


class Library:
    def __init__(self, model: Path, options: list[str]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            qcompile(model, "--package=shared", "--name=net", "-o", folder, *options)
            self.report = json.loads(Path(folder, "net.json").read_text())
            self.code = ctypes.CDLL(f"{folder}/libnet.so")
        self.inputs = [random_input(port) for port in self.report["inputs"]]

    def inference(self) -> Inference:
        sizes = [self.report["arena_bytes"], *filter(None, [self.report["state_bytes"]])]
        arrays = [np.zeros(size, np.uint8) for size in sizes] + self.inputs
        arrays += [np.zeros(port["shape"], port["type"]) for port in self.report["outputs"]]
        pointers = [aligned_copy(array).ctypes.data_as(ctypes.c_void_p) for array in arrays]
        if self.report["state_bytes"]:
            self.code.net_reset(pointers[1])
        run = self.code.net_run
        return lambda: run(*pointers)


def best_seconds(sides: dict[str, Inference], budget: float) -> dict[str, float]:
    """The sides take turns, so that a noisy moment falls on all of them."""
    best = {name: timeit.timeit(side, number=1) for name, side in sides.items()}
    for _ in range(ROUNDS):
        for name, side in sides.items():
            calls = max(1, int(1e-3 / best[name]))
            batches = max(2, int(budget / ROUNDS / (calls * best[name])))
            best[name] = min(
                timeit.repeat(side, number=calls, repeat=batches) + [best[name] * calls]
            )
            best[name] /= calls
    return best


def load_peers(peers: list[Peer], model: Path, inputs: Arrays) -> dict[str, Inference]:
    loaded = {}
    for peer in peers:
        try:
            inference = peer(model, inputs)
            inference()
            loaded[peer.__name__] = inference
        except ImportError:
            raise
        except Exception as refusal:
            print(f"{peer.__name__} cannot run {model.name}: {str(refusal).strip()[:80]!r}")
    return loaded


@dataclass
class Result:
    name: str
    macs: int
    ours: float
    peer: str
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


class Race:
    def __init__(self, options: list[str], without: list[str], budget: float = 0.5) -> None:
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        self.options, self.without, self.budget = options, without, budget
        with tempfile.TemporaryDirectory() as folder:
            tiny = OneOperator("ADD", "float32", 0, (1, 1, 1, 1)).model.save(Path(folder, "tiny"))
            self.peak = 1e9 * json.loads(qcompile("bench", tiny, "--json"))["peak_gmacs"]
            # What a call from Python costs each side.
            sides = self.sides(tiny, Library(tiny, options), [litert, openvino])
            self.overhead = best_seconds(sides, 0.5)

    def sides(self, model: Path, library: Library, peers: list[Peer]) -> dict[str, Inference]:
        chosen = [peer for peer in peers if peer.__name__ not in self.without]
        return load_peers(chosen, model, library.inputs) | {"qcompile": library.inference()}

    def run(self, model: Path, inputs: Arrays | None = None) -> Result | None:
        library = Library(model, self.options)
        library.inputs = inputs or library.inputs
        times = best_seconds(self.sides(model, library, BY_FORMAT[model.suffix]), self.budget)
        times = {name: max(t - self.overhead.get(name, 0), 1e-7) for name, t in times.items()}
        ours = times.pop("qcompile")
        if not times:
            return None
        peer = min(times, key=times.__getitem__)
        macs = sum(layer["macs"] for layer in library.report["layers"])
        return Result(model.name, macs, ours, peer, times[peer])

    def print_table(self, results: list[Result]) -> None:
        print("| Model | Fastest peer | Its µs | qcompile, µs | Ratio | Share of peak |")
        print("|---|---|--:|--:|--:|--:|")
        for r in results:
            times = f"{1e6 * r.theirs:,.1f} | {1e6 * r.ours:,.1f}"
            share = r.macs / r.ours / self.peak
            print(f"| {r.name} | {r.peer} | {times} | {r.ratio:.2f} | {share:.0%} |")
        print(f"| Geometric mean | | | | {geometric_mean(r.ratio for r in results):.2f} | |")
        print(f"\nThe peak is {self.peak / 1e9:.0f} GMAC/s.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to qcompile.")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--without", action="append", default=[], metavar="PEER")
    arguments, options = parser.parse_known_args()
    race = Race(options, arguments.without)
    race.print_table([result for model in arguments.models if (result := race.run(model))])


if __name__ == "__main__":
    main()
