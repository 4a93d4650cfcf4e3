"""Each function loads a model into another runtime, on one thread, and returns one inference."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
Inference = Callable[[], object]
Peer = Callable[[Path, Arrays], Inference]


def litert(model: Path, inputs: Arrays) -> Inference:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=1)
    interpreter.allocate_tensors()
    for port, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(port["index"], values)
    return lambda: interpreter.invoke()


def openvino(model: Path, inputs: Arrays) -> Inference:
    # Without this module, OpenVINO reports no usage to Intel.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    from openvino import Core

    core = Core()
    network = core.read_model(model)
    network.reshape(dict(enumerate(list(values.shape) for values in inputs)))
    core.set_property("CPU", {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"})
    request = core.compile_model(network, "CPU").create_infer_request()
    request.infer(inputs)
    return lambda: request.infer(share_outputs=True)


def onnxruntime(model: Path, inputs: Arrays) -> Inference:
    from onnxruntime import InferenceSession, SessionOptions, disable_telemetry_events

    disable_telemetry_events()
    settings = SessionOptions()
    settings.intra_op_num_threads = 1
    # Otherwise its sums saturate on a CPU without VNNI.
    settings.add_session_config_entry("session.x64quantprecision", "1")
    session = InferenceSession(model, settings)
    named = dict(zip((port.name for port in session.get_inputs()), inputs, strict=True))
    return lambda: session.run(None, named)


def executorch(model: Path, inputs: Arrays) -> Inference:
    """A `.pt2` needs its lowered form beside it, as NAME.xnnpack.pte."""
    # Loaded in another order, ExecuTorch runs several times slower.
    # isort: off
    from torch import from_numpy
    from executorch.extension.pybindings import portable_lib
    from executorch.kernels import quantized  # noqa: F401
    from executorch.runtime import Runtime
    # isort: on

    portable_lib._unsafe_reset_threadpool(1)
    lowered = model.with_suffix(".xnnpack.pte") if model.suffix == ".pt2" else model
    forward = Runtime.get().load_program(lowered).load_method("forward")
    tensors = tuple(map(from_numpy, inputs))
    return lambda: forward.execute(tensors)


BY_FORMAT: dict[str, list[Peer]] = {
    ".tflite": [litert, openvino],
    ".onnx": [onnxruntime, openvino],
    ".pt2": [executorch],
    ".pte": [executorch],
}
