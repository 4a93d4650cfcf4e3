"""Files from ONNX Runtime's own quantizers, against its answers: pip install onnx onnxruntime."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")
tools = pytest.importorskip("onnxruntime.quantization")
helper, Type = onnx.helper, tools.QuantType


class Net:
    """One operator with seeded attributes, between two convs that give it quantized edges."""

    def __init__(self, name, seed):
        self.rng, self.nodes, self.stored = np.random.default_rng(seed), [], []
        self.shape = (1, 8, self.between(6, 12), 2 * self.between(4, 8))
        result = OPERATORS[name](self, self.op("Conv", "x", self.weights(8, 8, 1, 1)))
        ports = [
            helper.make_tensor_value_info(*p) for p in [("x", 1, self.shape), (result, 1, None)]
        ]
        graph = helper.make_graph(self.nodes, "net", ports[:1], ports[1:], self.stored)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        self.model = onnx.shape_inference.infer_shapes(model)
        self.samples = np.float32(self.rng.normal(0.3, 1, (4, *self.shape)))

    def between(self, low, high, count=None):
        return self.rng.integers(low, high + 1, count).tolist()

    def constant(self, values):
        self.stored.append(onnx.numpy_helper.from_array(values, f"w{len(self.stored)}"))
        return self.stored[-1].name

    def weights(self, *shape):
        return self.constant(np.float32(self.rng.normal(0.03, 0.2, shape)))

    def op(self, kind, *inputs, **attributes):
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def window(self):
        return {"strides": self.between(1, 2, 2), "pads": self.between(0, 1, 4)}

    def conv(self, x):
        groups = 2 ** self.between(0, 3)
        weights = self.weights(16, 8 // groups, *self.between(1, 3, 2)), self.weights(16)
        options = {"group": groups, "dilations": self.between(1, 2, 2)}
        return self.op("Conv", x, *weights, **options, **self.window())

    def rows(self, x, *shape):
        return self.op("Reshape", x, self.constant(np.int64(shape)))

    def lstm(self, x):
        weights = self.weights(2, 20, 16), self.weights(2, 20, 5), self.weights(2, 40)
        options = {"hidden_size": 5, "direction": "bidirectional"}
        return self.op("LSTM", self.rows(x, -1, 1, 16), *weights, **options)


OPERATORS = {
    "conv": Net.conv,
    "relu": lambda n, x: n.op("Relu", n.conv(x)),
    "transposed": lambda n, x: n.op("ConvTranspose", x, n.weights(8, 3, 3, 3), **n.window()),
    "matmul": lambda n, x: n.op("MatMul", n.rows(x, -1, 16), n.weights(16, 7)),
    "gemm": lambda n, x: n.op("Gemm", n.rows(x, -1, 16), n.weights(7, 16), n.weights(7), transB=1),
    "square": lambda n, x: n.op("MatMul", x, n.op("Transpose", x, perm=[0, 1, 3, 2])),
    "add": lambda n, x: n.op("Add", x, n.op("Sigmoid", x)),
    "mul": lambda n, x: n.op("Mul", x, n.op("GlobalAveragePool", x)),
    "concat": lambda n, x: n.op("Concat", x, n.op("LeakyRelu", x), axis=n.between(1, 3)),
    "average": lambda n, x: n.op("AveragePool", x, kernel_shape=[3, 2], **n.window()),
    "max": lambda n, x: n.op("MaxPool", x, kernel_shape=[2, 3], ceil_mode=1, **n.window()),
    "softmax": lambda n, x: n.op("Softmax", x, axis=n.between(1, 3)),
    "resize": lambda n, x: n.op("Resize", x, "", n.constant(np.float32([1, 1, 2, 1.5]))),
    "lstm": Net.lstm,
}


class Samples(tools.CalibrationDataReader):
    def __init__(self, samples):
        self.feeds = ({"x": sample} for sample in samples)

    def get_next(self):
        return next(self.feeds, None)


def static(form, activations, weights):
    def quantize(net, path, per_channel):
        options = {"activation_type": activations, "weight_type": weights}
        tools.quantize_static(
            net.model, path, Samples(net.samples), form, per_channel=per_channel, **options
        )

    return quantize


def dynamic(weights):
    return lambda net, path, per_channel: tools.quantize_dynamic(
        net.model, path, per_channel=per_channel, weight_type=weights
    )


def blocked(net, path, symmetric):
    module = pytest.importorskip("onnxruntime.quantization.matmul_nbits_quantizer")
    quantizer = module.MatMulNBitsQuantizer(net.model, block_size=16, is_symmetric=symmetric)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)


QDQ, OPERATOR = tools.QuantFormat.QDQ, tools.QuantFormat.QOperator
SCHEMES = {
    "qdq_s8": static(QDQ, Type.QInt8, Type.QInt8),
    "qdq_u8": static(QDQ, Type.QUInt8, Type.QUInt8),
    "qdq_int4": static(QDQ, Type.QUInt8, Type.QInt4),
    "qdq_16a8w": static(QDQ, Type.QUInt16, Type.QUInt8),
    "qdq_16a16w": static(QDQ, Type.QInt16, Type.QInt16),
    "operator_u8s8": static(OPERATOR, Type.QUInt8, Type.QInt8),
    "operator_u8u8": static(OPERATOR, Type.QUInt8, Type.QUInt8),
    "dynamic_s8": dynamic(Type.QInt8),
    "dynamic_u8": dynamic(Type.QUInt8),
    "blocked": blocked,
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("name", OPERATORS)
def test_quantized_operator(qcompile, tmp_path, name, scheme, seed):
    net, path = Net(name, seed), tmp_path / "m.onnx"
    SCHEMES[scheme](net, path, bool(seed))
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = ort.InferenceSession(path, options)
    expected = np.stack([session.run(None, {"x": sample})[0] for sample in net.samples])
    found = qcompile.run(path, net.samples, target="host" if seed else "reference")
    # An average of codes is often a tie, which float errors settle.
    share = 0.02 if name == "average" else 0.01
    assert np.linalg.norm(found - expected) <= share * np.linalg.norm(expected)
    if name in ("conv", "matmul") and scheme != "blocked":
        assert "f32>, tensor<" not in "".join(
            line
            for line in qcompile(path, "--stop-after=fold").stdout.splitlines()
            if "graph.conv" in line and (name == "conv" or "dynamic" in scheme)
        )


@pytest.mark.parametrize("has_segments", [False, True])
def test_quantized_embedding_layer(qcompile, tmp_path, has_segments):
    net, path = Net("relu", 0), tmp_path / "m.onnx"
    tables = [net.weights(50, 24), net.weights(9, 24), net.weights(2, 24) * has_segments]
    inputs = ["words", "segments" * has_segments, *tables, net.weights(24), net.weights(24)]
    node = helper.make_node(
        "EmbedLayerNormalization", inputs, ["y", "count"], "embed", domain="com.microsoft"
    )
    feeds = {"words": np.int32([net.between(0, 49, 7)])}
    feeds |= {"segments": np.int32([net.between(0, 1, 7)])} if has_segments else {}
    ports = [helper.make_tensor_value_info(name, 6, (1, 7)) for name in feeds]
    result = helper.make_tensor_value_info("y", 1, (1, 7, 24))
    graph = helper.make_graph([node], "net", ports, [result], net.stored)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    tools.quantize_dynamic(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)
    assert "QEmbedLayerNormalization" in [node.op_type for node in onnx.load(path).graph.node]
    expected = ort.InferenceSession(path).run(None, feeds)[0]
    np.testing.assert_allclose(qcompile.run(path, *feeds.values()), expected, 1e-4, 1e-5)
