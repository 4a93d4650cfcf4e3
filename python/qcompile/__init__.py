"""Compiles a model with qcompile, and calls the result on NumPy arrays."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from torch.export import ExportedProgram

__all__ = ["CompileError", "Model", "compile"]

_PROGRAM = Path(__file__).parent / "bin" / "qcompile"


class CompileError(Exception):
    """Holds qcompile's own message."""


def _aligned(size: int, alignment: int) -> NDArray[np.uint8]:
    room = np.empty(size + alignment, np.uint8)
    return room[-room.ctypes.data % alignment :]


class Model:
    """A library that `--package shared` wrote. Calls take turns, and state carries over."""

    def __init__(self, folder: str | os.PathLike[str], name: str) -> None:
        self.report: dict[str, Any] = json.loads(Path(folder, f"{name}.json").read_text("utf-8"))
        # For a path that it has seen, the loader would return the old code.
        with tempfile.TemporaryDirectory() as private:
            self._library = ctypes.CDLL(shutil.copy(Path(folder, f"lib{name}.so"), private))
        self._name, self._lock, self._pool = name, threading.Lock(), None
        if self.report["extra_parameters"]:
            raise ValueError(f"Python cannot pass {', '.join(self.report['extra_parameters'])}")
        sizes = [self.report["arena_bytes"], *filter(None, [self.report["state_bytes"]])]
        self._buffers = [_aligned(size, self.report["arena_align"]) for size in sizes]
        self._leading: list[object] = [ctypes.c_void_p(b.ctypes.data) for b in self._buffers]
        if self.report["cpu_check"] and not self._function("is_supported")():
            raise ValueError(f"this CPU cannot run {self.report['target']}")
        # A forked process has the pool's memory, but not its threads.
        self._owner = os.getpid()
        if self.report["threads"] > 1:
            start = self._function("start_pool")
            start.restype = ctypes.c_void_p
            self._pool = ctypes.c_void_p(start(self.report["threads"]))
        self.reset()

    def __del__(self) -> None:
        if getattr(self, "_pool", None) and self._owner == os.getpid():
            self._function("stop_pool")(self._pool)

    def _function(self, suffix: str) -> Any:
        return getattr(self._library, f"{self._name}_{suffix}")

    def reset(self) -> None:
        """Starts the state afresh, if there is any."""
        with self._lock:
            if self.report["state_bytes"]:
                self._function("reset")(self._leading[-1])

    def __call__(self, *inputs: ArrayLike) -> NDArray[Any] | tuple[NDArray[Any], ...]:
        ports = self.report["inputs"]
        if len(inputs) != len(ports):
            raise TypeError(f"the model takes {len(ports)} input(s), and got {len(inputs)}")
        arrays = [_converted(values, port) for values, port in zip(inputs, ports, strict=True)]
        sizes = [
            array.shape[port["sized_axis"]]
            for array, port in zip(arrays, ports, strict=True)
            if port["sized_axis"] is not None and array.ndim == len(port["shape"])
        ][:1]
        for array, port in zip(arrays, ports, strict=True):
            if array.shape != (shape := _shape_of(port, sizes)):
                raise ValueError(f'input "{port["name"]}" has shape {shape}, not {array.shape}')
        outputs = [np.empty(_shape_of(p, sizes), p["type"]) for p in self.report["outputs"]]
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays + outputs]
        run, threads = self._function("run"), []
        if self._pool and self._owner == os.getpid():
            run, threads = self._function("run_parallel"), [self._function("pool_for"), self._pool]
        with self._lock:
            status = run(*threads, *self._leading, *sizes, *pointers)
        if status == 1:
            raise IndexError("an index or a position is outside its table or its cache")
        if status != 0:
            raise ValueError(f"the size must lie in {self.report['size']}, and is {sizes[0]}")
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _converted(values: ArrayLike, port: dict[str, Any]) -> NDArray[Any]:
    given = np.asarray(values)
    if given.dtype == port["type"] and given.flags.c_contiguous and given.flags.aligned:
        return given
    array = np.require(given, port["type"], ["C", "A"])
    if array.dtype != given.dtype and array.dtype.kind != "f" and not np.array_equal(array, given):
        raise ValueError(f'input "{port["name"]}" is {port["type"]}, which cannot hold the values')
    return array


def _shape_of(port: dict[str, Any], sizes: list[int]) -> tuple[int, ...]:
    shape = list(port["shape"])
    if sizes and port["sized_axis"] is not None:
        shape[port["sized_axis"]] = sizes[0]
    return tuple(shape)


def compile(
    model: "str | os.PathLike[str] | ExportedProgram",
    *,
    recipe: str | os.PathLike[str] | None = None,
    calibrate: os.PathLike[str] | ArrayLike | None = None,
    threads: int = 1,
    options: Sequence[str] = (),
) -> Model:
    """Compiles for this machine. `options` are further ones of the command line."""
    with tempfile.TemporaryDirectory() as folder:
        if not isinstance(model, str | os.PathLike):
            import torch

            torch.export.save(model, path := Path(folder, "model.pt2"))
            model = path
        if not isinstance(calibrate, str | os.PathLike | None):
            np.save(
                samples := Path(folder, "samples.npy"), np.asarray(calibrate), allow_pickle=False
            )
            calibrate = samples
        chosen = {"recipe": recipe, "calibrate": calibrate, "threads": threads, "output": folder}
        words = [f"--{key}={value}" for key, value in chosen.items() if value is not None]
        command = [
            str(_PROGRAM),
            os.path.abspath(model),
            "--name=model",
            "--package=shared",
            *words,
            *options,
        ]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise CompileError(done.stderr.removeprefix("qcompile: error: ").strip())
        return Model(folder, "model")


def _main() -> None:
    os.execv(_PROGRAM, ["qcompile", *sys.argv[1:]])
