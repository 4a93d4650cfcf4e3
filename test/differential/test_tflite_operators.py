"""Single operators with seeded attributes, against TFLite Micro, or against LiteRT's reference
kernels where it lacks the operator or the type: pip install tflite-micro ai-edge-litert."""

import os
import subprocess
import sys

import numpy as np
import pytest
from models.tflite_custom_operators import CUSTOM_CASES
from models.tflite_operators import CASES, OneOperator

pytest.importorskip("tflite_micro")
pytest.importorskip("ai_edge_litert")

# LiteRT's own kernels for these differ from one another.
WITHIN_ONE_STEP = {("FULLY_CONNECTED", "uint8"), ("RESIZE_BILINEAR", "uint8")}

# In a process of its own, since TFLite Micro aborts on what it lacks.
PEERS = """
import os, sys
import numpy as np
from ai_edge_litert import interpreter as lite
from tflite_micro.python.tflite_micro import runtime

def micro(path, inputs, outputs):
    peer = runtime.Interpreter.from_file(path, arena_size=4 << 20)
    for sample in zip(*inputs):
        for i, values in enumerate(sample):
            peer.set_input(np.asarray(values), i)
        peer.invoke()
        yield [peer.get_output(i) for i in range(outputs)]

def litert(path, inputs, outputs):
    peer = lite.Interpreter(path, experimental_op_resolver_type=lite.OpResolverType.BUILTIN_REF)
    peer.allocate_tensors()
    for sample in zip(*inputs):
        for port, values in zip(peer.get_input_details(), sample):
            peer.set_tensor(port["index"], values)
        peer.invoke()
        yield [peer.get_tensor(port["index"]) for port in peer.get_output_details()]

for line in sys.stdin:
    folder, count, outputs = line.split()
    inputs = [np.load(f"{folder}/in{i}.npy") for i in range(int(count))]
    for peer in (micro, litert):
        if os.fork() == 0:
            try:
                results = zip(*peer(folder + "/net.tflite", inputs, int(outputs)))
                np.savez(folder + "/peer.npz", *map(np.stack, results))
                os._exit(0)
            except Exception as error:
                print(error, file=sys.stderr)
                os._exit(1)
        if os.wait()[1] == 0:
            print(peer.__name__, flush=True)
            break
    else:
        print("none", flush=True)
"""


@pytest.fixture(scope="module")
def peers():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PEERS], **pipes) as process:

        def run(*words):
            print(*words, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield run


@pytest.mark.parametrize("seed", range(int(os.environ.get("QCOMPILE_SEEDS", "6"))))
@pytest.mark.parametrize("code, dtype", CASES + CUSTOM_CASES)
def test_operator(qcompile, peers, tmp_path, code, dtype, seed):
    case = OneOperator(code, dtype, seed)
    path = qcompile.save(case.model)
    qcompile.input_options(case.samples)
    peer = peers(tmp_path, len(case.samples), len(case.model.outputs))
    if peer == "none":
        pytest.skip("neither peer runs it")
    outputs, expected = qcompile.run(path, *case.samples), np.load(tmp_path / "peer.npz")
    outputs = outputs if isinstance(outputs, list) else [outputs]
    for found, wanted in zip(outputs, expected.values(), strict=True):
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(found, wanted, 1e-4, 1e-4, err_msg=peer)
        else:
            steps = int((code, dtype) in WITHIN_ONE_STEP)
            np.testing.assert_allclose(np.int64(found), wanted, 0, steps, err_msg=peer)
