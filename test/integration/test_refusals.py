"""A model that cannot be compiled gets a message in its own terms, and nothing is half written."""

import zipfile

import numpy as np
import pytest
from conftest import BUILD
from models.pt2 import Pt2
from models.random_graphs import RandomPt2, RandomTflite
from models.tflite import Tflite

STRIPES = BUILD / "examples" / "stripes.tflite"


def test_every_unsupported_pytorch_node_is_listed(qcompile):
    model = Pt2()
    x = model.op("nonzero", model.input((1, 2, 4)), name="places")
    model.nodes[-1]["metadata"] = {"nn_module_stack": "L__self__,,Net;L__self__enc,encoder.sum,Sum"}
    x = model.op("dropout", model.op("relu", x), name="noise", p=0.5, train=True)
    message = qcompile.error(qcompile.save(model.returning(model.op("nonzero", x, name="again"))))
    assert message.split(": ", 3)[3].splitlines()[:6] == [
        "3 nodes cannot be compiled",
        "  aten.nonzero.default: qcompile does not have this operator",
        "    places (in encoder.sum)",
        "    again",
        "  aten.dropout.default: it is in training mode; call model.eval() before exporting",
        "    noise",
    ]
    assert "supply them in C with --operator" in message


def test_every_unsupported_tflite_node_is_listed(qcompile):
    model = Tflite()
    x = model.op(
        "UNIQUE", [model.input((1, 2, 2, 1), 1.0)], model.tensor((1, 2, 2, 1), 1.0, name="memory")
    )
    y = model.conv(x, np.ones((4, 1, 1, 1)), [1, 1, 1], (1.0, 0))
    model.tensors[y.index]["name"] = "stem"
    message = qcompile.error(qcompile.save(model.returning(y)))
    assert 'UNIQUE: qcompile does not have this operator\n    node 0 "memory"' in message
    assert 'has 3 scales, and needs 1, or 4 along axis 0\n    node 1 "stem"' in message


def test_a_view_that_was_changed_in_place_is_not_read_stale(qcompile):
    model = Pt2()
    x = model.op("clone", model.input([4]))
    model.op("relu_", model.op("view", x, (2, 2)))
    assert "changed in place through another view" in qcompile.error(
        qcompile.save(model.returning(x))
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda m: m.values["t0"]["sizes"][0].update(as_expr={"expr_str": "Symbol('s0')"}),
            'axis 0 of "t0" is dynamic with no bound',
        ),
        (
            lambda m: m.values["t0"]["sizes"][0].update(as_int=1 << 40),
            "the limit is 268435456 elements",
        ),
        (lambda m: m.weights["t1"].update(use_pickle=True), "run_decompositions"),
        (
            lambda m: m.files.update({"data/weights/t1": b"1234"}),
            "which its 4 stored bytes do not hold",
        ),
        (lambda m: m.nodes[0].pop("inputs"), "JSON is damaged"),
    ],
)
def test_pt2_causes(qcompile, change, message):
    model = Pt2()
    model.returning(model.op("add", model.input([4]), other=model.constant([1, 2, 3, 4])))
    change(model)
    assert message in qcompile.error(qcompile.save(model))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"\0\0\0\0ET12" + bytes(40), "cut short or damaged"),
        (b"\0\0\0\0FT01" + bytes(40), "with --data"),
        (b"\x08\x07\x3a\x7f" + bytes(40), "cut short or damaged"),
        (b"<html>Not found</html>", "not a model that qcompile reads"),
        (STRIPES.read_bytes()[:300], "cut short or damaged"),
        (b"PK\3\4" + bytes(100), "cut short or damaged"),
        (b"func.func @f() {\n  graph.nothing\n}", "line 2:"),
    ],
    ids=range(9),
)
def test_wrong_files(qcompile, tmp_path, contents, message):
    (tmp_path / "model").write_bytes(contents)
    assert message in qcompile.error("model", "-o", "out")
    assert not (tmp_path / "out").exists()


def test_a_checkpoint_is_not_an_export(qcompile, tmp_path):
    with zipfile.ZipFile(tmp_path / "weights.pt", "w") as archive:
        archive.writestr("weights/data.pkl", "")
    assert "torch.export.save" in qcompile.error("weights.pt")


@pytest.mark.parametrize("seed", range(4))
def test_damage_never_crashes(qcompile, tmp_path, seed):
    rng = np.random.default_rng(seed)
    lite = np.frombuffer(qcompile.save(RandomTflite(seed).build()).read_bytes(), np.uint8)
    with zipfile.ZipFile(qcompile.save(RandomPt2(seed).build())) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    graph = np.frombuffer(entries.pop("model/models/model.json"), np.uint8)
    digits = np.flatnonzero((graph >= ord("0")) & (graph <= ord("9")))
    for _ in range(40):
        damaged = lite.copy()
        damaged[-rng.integers(1, min(3000, lite.size), 2)] = rng.choice([0, 1, 3, 127, 255], 2)
        (tmp_path / "a.tflite").write_bytes(damaged)
        damaged = graph.copy()
        damaged[rng.choice(digits)] = rng.choice(list(b"0123456789"))
        with zipfile.ZipFile(tmp_path / "a.pt2", "w") as archive:
            for name, contents in (
                entries | {"model/models/model.json": damaged.tobytes()}
            ).items():
                archive.writestr(name, contents)
        for name in ("a.tflite", "a.pt2"):
            done = qcompile(name, "--stop-after", "fuse", status=None)
            assert done.returncode == 0 or done.stderr.startswith("qcompile: error: "), done.stderr


def test_a_failed_run_leaves_the_folder_as_it_was(qcompile, tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    qcompile(STRIPES, "--target", "c", "-o", "out")
    before = contents()
    assert "the C compiler" in qcompile.error(STRIPES, "--cflags=--no-such-flag", "-o", "out")
    assert contents() == before


@pytest.mark.parametrize("name", ["CMakeLists.txt", "stripes.c", "stripes.json"])
def test_the_users_own_files_are_not_replaced(qcompile, tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "qcompile did not write it" in qcompile.error(STRIPES, "-o", ".")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["run"],
        ["run", STRIPES],
        [STRIPES, "--target", "z80"],
        [STRIPES, "--target", "reference"],
        [STRIPES, "--nonsense"],
    ],
)
def test_wrong_usage(qcompile, arguments):
    qcompile.error(*arguments, status=2)
