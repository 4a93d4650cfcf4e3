"""Run-time quantization, embeddings and pickled weights, with answers worked out apart."""

import io
import pickle
import zipfile

import numpy as np
import pytest
from conftest import call, every_target
from models.pt2 import Pt2
from models.random_transformers import RandomTransformer


def lookup(table):
    model = Pt2()
    arguments = {"weight": model.constant(table), "indices": model.input([2], "int64")}
    return model.returning(model.node("aten.embedding", model.tensor((2, 3)), arguments))


@every_target
def test_embedding_refuses_an_index_outside_its_table(qcompile, target):
    table = np.arange(12).reshape(4, 3)
    model = qcompile.save(lookup(table))
    found = qcompile.run(model, np.int64([3, 0]), target=target)
    np.testing.assert_array_equal(found, table[[3, 0]])
    for index in (-1, 4, 2**32):
        inputs = qcompile.input_options([np.int64([0, index])])
        assert "is outside" in qcompile.error("run", model, "-t", target, *inputs)


def test_a_refused_index_leaves_the_output_alone(qcompile, tmp_path):
    qcompile(qcompile.save(lookup(np.ones((4, 3)))), "-t", "c", "-o", "out")
    (tmp_path / "main.c").write_text("""
        #include "out/net.h"
        int main(void) {
          static char arena[NET_ARENA_BYTES] NET_ARENA_ATTRIBUTES;
          float output[6] = {7};
          return net_run(arena, (int64_t[]){0, 4}, output) != NET_ERROR_INDEX || output[0] != 7;
        }""")
    call("gcc", "main.c", "out/libnet.a", "-o", "main", cwd=tmp_path)
    call(tmp_path / "main")


@every_target
def test_attention_by_a_query_that_sees_no_key(qcompile, target):
    model = Pt2()
    arguments = {
        "query": model.input((2, 1)),
        "key": model.constant([[0], [np.log(3)]]),
        "value": model.constant([[4], [8]]),
        "attn_mask": model.constant([[0, 0], [-np.inf, -np.inf]]),
    }
    model.returning(
        model.node("aten.scaled_dot_product_attention", model.tensor((2, 1)), arguments)
    )
    found = qcompile.run(model, np.ones((2, 1), np.float32), target=target)
    np.testing.assert_allclose(found, [[7], [0]], 1e-6)


def test_4_bit_weights_stay_packed(qcompile):
    model, rng = Pt2(), np.random.default_rng(0)
    codes, scales = rng.integers(-8, 8, (64, 256)), rng.integers(1, 5, (64, 2))
    arguments = {"input": model.constant(codes, "int8"), "block_size": (1, 128)}
    arguments["scale"] = model.constant(scales)
    weights = model.node("torchao.dequantize_affine", model.tensor(codes.shape), arguments)
    model.returning(model.op("linear", model.input((3, 256)), (3, 64), weight=weights))
    assert qcompile.inspect(model)["layers"][0]["weight_bytes"] == codes.size / 2 + 4 * scales.size
    x = rng.integers(-9, 9, (3, 256)).astype(np.float32)
    found = qcompile.run(model, x, target="host")
    np.testing.assert_array_equal(found, x @ (codes * scales.repeat(128, 1)).T)


def with_pickled_weight(contents):
    model, saved = Pt2(), io.BytesIO()
    outer = model.constant([0, 0])
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("archive/data.pkl", contents)
        archive.writestr("archive/data/0", np.float32([1, 2, 3, 4]).tobytes())
    model.files["data/weights/" + outer.name] = saved.getvalue()
    model.weights[outer.name]["use_pickle"] = True
    arguments = {"src_subclass_tensor": outer, "attr": "scale"}
    inner = model.node("export.access_subclass_inner_tensor", model.tensor([2]), arguments)
    return model.returning(model.op("add", model.input([2]), other=inner))


# A subclass whose `scale` has offset 1, size 2 and stride 2 in storage 0.
SUBCLASS = (
    b"\x80\x02ctorch._tensor\n_rebuild_from_type_v2\n(NNN}X\x05\0\0\0scale"
    b"ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nFloatStorage\nX\x01\0\0\x000tQ"
    b"K\x01K\x02\x85K\x02\x85tRstR."
)


def test_a_tensor_subclass_is_read_as_data(qcompile):
    assert qcompile.run(with_pickled_weight(SUBCLASS), np.float32([10, 20])).tolist() == [12, 24]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (pickle.dumps(io.StringIO, 2), "holds _io.StringIO"),
        (pickle.dumps([1, 2], 2), "something other than tensors"),
        (SUBCLASS[:-9], "damaged"),
        (SUBCLASS.replace(b"K\x01", b"K\x02"), "stored bytes do not hold"),
    ],
    ids=["class", "list", "short", "offset"],
)
def test_any_other_pickle_is_refused(qcompile, contents, message):
    assert message in qcompile.error(qcompile.save(with_pickled_weight(contents)))


def test_constant_indices_and_conversions(qcompile):
    model = Pt2()
    positions = model.node("aten.arange", model.tensor([2], "int64"), {"start": 1, "end": 3})
    table = model.op("to", model.constant([[1], [2], [3]], "int8"))
    rows = model.node(
        "aten.embedding", model.tensor((2, 1)), {"weight": table, "indices": positions}
    )
    model.returning(model.op("add", model.input((2, 1)), other=rows))
    assert qcompile.run(model, np.float32([[10], [20]])).tolist() == [[12], [23]]


@every_target
def test_int64_arithmetic(qcompile, target):
    model = Pt2()
    x = model.input([5], "int64")
    results = [
        model.op("div", x, gives="int64", other=4, rounding_mode=mode)
        for mode in ("trunc", "floor")
    ]
    results.append(model.op("le", x, gives="bool", other=-4))
    values = np.int64([-(2**24), -5, -4, 7, 2**24])
    found = qcompile.run(model.returning(*results), values, target=target)
    assert [array.dtype for array in found] == [np.int64, np.int64, np.uint8]
    np.testing.assert_array_equal(found, [np.trunc(values / 4), values // 4, values <= -4])
    inputs = qcompile.input_options([values + 1])
    assert "outside" in qcompile.error("run", qcompile.save(model), "-t", target, *inputs)


def test_int64_that_could_wrap_is_refused(qcompile):
    model = Pt2()
    x = model.input([2], "int64")
    model.returning(model.op("mul", x, gives="int64", other=x))
    assert "more than the 32 bits" in qcompile.error(qcompile.save(model))


@every_target
def test_sine_and_cosine_of_large_angles(qcompile, target):
    model, angles = Pt2(), np.float32([0, 1e-5, -1.5, 3.1415927, 511, -70000.5, 400000, np.inf])
    x = model.input(angles.shape)
    found = qcompile.run(
        model.returning(model.op("sin", x), model.op("cos", x)), angles, target=target
    )
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(
            found, [np.sin(np.float64(angles)), np.cos(np.float64(angles))], atol=3e-7
        )


def test_mixed_products_and_the_quantized_add(qcompile):
    model, x = Pt2(), np.float32([[1, 2, 3]])
    codes, source = np.int8([[1, 2, 3], [4, 5, -6], [7, 8, 9]]), model.input((1, 3))
    common = {"input": source, "weight": model.constant(codes, "int8")}
    by_term = model.node(
        "quantized_decomposed.mixed_mm",
        model.tensor((1, 3)),
        common | {"weight_scales": model.constant([1, 2, 4])},
    )
    scales = np.float32([[1, 2], [3, 4], [5, 6]])
    by_group = model.node(
        "quantized_decomposed.mixed_linear",
        model.tensor((1, 3)),
        common | {"weight_scales": model.constant(scales)},
    )
    a = model.quantize(source, 1, 0)
    arguments = {
        "a": a,
        "a_scale": 0.5,
        "a_zero_point": 1,
        "b": a,
        "b_scale": 2.0,
        "b_zero_point": 0,
    }
    arguments |= {"out_scale": 0.5, "out_zero_point": 3, "out_quant_min": -128, "out_quant_max": 15}
    total = model.node("quantized_decomposed.add", model.tensor((1, 3), "int8"), arguments)
    found = qcompile.run(model.returning(by_term, by_group, total), x, target="host")
    np.testing.assert_array_equal(
        found, [x * [1, 2, 4] @ codes, x @ (codes * scales[:, [0, 0, 1]]).T, [[7, 12, 15]]]
    )


def test_the_producer_keeps_the_range_of_each_token(qcompile):
    model = RandomTransformer(1)
    x = model.op("rms_norm", model.input((1, 4, 64)), normalized_shape=[64])
    layers = qcompile.inspect(model.returning(model.quantized(x)), "-t", "x86-avx2")["layers"]
    assert [layer["kernel"] for layer in layers].count("kept by its producer") == 2


@every_target
def test_integers_near_their_limits(qcompile, target):
    model = Pt2()
    words, longs = model.input([3], "int32"), model.input([200], "int64")
    model.returning(
        model.op("floor_divide", words, gives="int32", other=7),
        model.op("sum", longs, [], gives="int64"),
        model.op("constant_pad_nd", words, [4], gives="int32", pad=[0, 1], value=2**24 + 1),
    )
    x = np.int32([-(2**31), -8, 2**31 - 1])
    found = qcompile.run(model, x, np.arange(200), target=target)
    assert [each.tolist() for each in found] == [list(x // 7), 19900, [*x, 2**24 + 1]]
