import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("QCOMPILE_BUILD", ROOT / "build"))
QCOMPILE = BUILD / "bin" / "qcompile"


# A recent lavapipe, with cooperative matrices, and the validation layers.
VULKAN = ROOT / "build" / "vulkan"
if VULKAN.exists():
    os.environ |= {
        "VK_ICD_FILENAMES": str(next(VULKAN.glob("share/vulkan/icd.d/lvp_icd*.json"))),
        "VK_LAYER_PATH": str(VULKAN / "layers"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_SETTINGS_PATH": str(ROOT / "test" / "vk_layer_settings.txt"),
    }


def call(*command, status=0, **options):
    """Runs a program and checks its exit status."""
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        **options,
    )
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def targets_that_run(how):
    rows = [re.split("  +", line) for line in call(QCOMPILE, "targets").stdout.splitlines()[3:]]
    return [row[0] for row in rows if row[2:3] == [how]]


NATIVE_TARGETS = targets_that_run("yes")
MODELLED_TARGETS = targets_that_run("on C models")
EMULATED_TARGETS = targets_that_run("under QEMU")
# Those that are built for this machine, and so can have sanitizers.
HOSTED_TARGETS = NATIVE_TARGETS + MODELLED_TARGETS
TARGETS = HOSTED_TARGETS + EMULATED_TARGETS
TIERS = ["plain", "dots", *["matrices"] * VULKAN.exists()]
every_target = pytest.mark.parametrize("target", ["reference", *TARGETS, "vulkan"])


class Workspace:
    """qcompile, run in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0):
        return call(QCOMPILE, *arguments, status=status, cwd=self.folder)

    def error(self, *arguments, status=1):
        done = self(*arguments, status=status)
        assert done.stderr.startswith("qcompile: error: ")
        return done.stderr

    def save(self, model, name="net"):
        return model if isinstance(model, Path) else model.save(self.folder / name)

    def input_options(self, inputs):
        for i, values in enumerate(inputs):
            np.save(self.folder / f"in{i}.npy", values)
        return [f"--input=in{i}.npy" for i in range(len(inputs))]

    def run(self, model, *inputs, target="reference", options=()):
        files = self.input_options(inputs)
        self("run", self.save(model), "-t", target, "--output=out.npz", *files, *options)
        with np.load(self.folder / "out.npz") as results:
            arrays = [results[name] for name in results.files]
        return arrays[0] if len(arrays) == 1 else arrays

    def inspect(self, model, *options):
        return json.loads(self("inspect", self.save(model), "--json", *options).stdout)


@pytest.fixture
def qcompile(tmp_path):
    return Workspace(tmp_path)
