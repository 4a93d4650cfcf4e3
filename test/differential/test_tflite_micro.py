"""The importer and the interpreter against TFLite Micro itself: pip install tflite-micro."""

import numpy as np
import pytest
from models.random_graphs import RandomTflite

runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")


@pytest.mark.parametrize("seed", range(400))
def test_random_graph(qcompile, seed):
    model = RandomTflite(seed).build(steps=4)
    path = qcompile.save(model)
    micro = runtime.Interpreter.from_bytes(path.read_bytes(), arena_size=16 << 20)
    shape = micro.get_input_details(0)["shape"]
    x = np.random.default_rng(seed).integers(-128, 128, shape, np.int8)
    micro.set_input(x, 0)
    micro.invoke()
    outputs = qcompile.run(path, x)
    for i, found in enumerate(outputs if isinstance(outputs, list) else [outputs]):
        np.testing.assert_array_equal(found, micro.get_output(i))
