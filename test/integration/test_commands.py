import contextlib
import json
import os
import pty

import numpy as np
import pytest
from conftest import BUILD, QCOMPILE, TARGETS, call
from models.pt2 import Pt2
from models.random_graphs import RandomPt2, RandomTflite

STRIPES = BUILD / "examples" / "stripes.tflite"
GRAPH_PHASES = ["import", "simplify", "fold", "fuse", "schedule"]


@pytest.mark.parametrize("graph", [RandomPt2, RandomTflite])
@pytest.mark.parametrize("phase", [*GRAPH_PHASES, "build-kernels", "plan-memory"])
def test_printed_ir_reads_back(qcompile, tmp_path, graph, phase):
    model = qcompile.save(graph(7).build(12))
    (tmp_path / "ir.mlir").write_text(qcompile(model, "--stop-after", phase).stdout)
    assert "func.func" in call(BUILD / "bin" / "qcompile-opt", tmp_path / "ir.mlir").stdout
    if phase not in GRAPH_PHASES:
        assert "before build-kernels" in qcompile.error("ir.mlir")
        return
    port = qcompile.inspect(model)["inputs"][0]
    x = np.random.default_rng(0).normal(0, 3, port["shape"]).astype(port["type"])
    np.testing.assert_equal(qcompile.run(tmp_path / "ir.mlir", x), qcompile.run(model, x))


def test_inspect_says_what_stays_in_float_and_why(qcompile):
    model = Pt2()
    x = model.rounded(model.input((1, 4)), 0.1, 0)
    x = model.op("linear", x, (1, 4), name="folded", weight=model.filters(np.eye(4), 0.5))
    x = model.op(
        "linear", model.rounded(x, 0.1, 0), (1, 4), name="head", weight=model.constant(np.eye(4))
    )
    report = qcompile.inspect(model.returning(model.op("softmax", x, name="scores", dim=1)))
    assert report["float_nodes"] == [
        {"name": "head", "reason": "its weights are not quantized"},
        {"name": "scores", "reason": "its input comes from head in float"},
    ]
    assert "  head: its weights are not quantized\n" in qcompile("inspect", "net.pt2").stdout


def test_inspect_prints_the_librarys_report(qcompile, tmp_path):
    qcompile(STRIPES)
    assert (
        qcompile("inspect", STRIPES, "--json").stdout
        == (tmp_path / "stripes" / "stripes.json").read_text()
    )


def test_verify_names_the_first_layer_that_differs(qcompile, tmp_path):
    # A compiler that miscompiles the second layer's sum.
    script = tmp_path / "broken-cc"
    script.write_text(
        '#!/bin/sh\n[ "$1" = --version ] || sed -i "s/qc_accumulate(total/qc_sub_i32(total/" "${1#-I}/stripes.c"\nexec gcc "$@"\n'
    )
    script.chmod(0o755)
    message = qcompile.error("verify", STRIPES, "--target", "c", "--cc", script)
    assert 'layer 1 "strengths" (sum, int8[1, 6, 6, 4] -> int8[1, 1, 1, 4]) on sample 0' in message


def test_bench(qcompile):
    report = json.loads(qcompile("bench", STRIPES, "--json").stdout)
    assert report["microseconds"] > 0 and report["macs"] == 6 * 6 * 4 * 9
    assert [layer["name"] for layer in report["layers"]] == ["lines", "strengths", "direction"]
    assert (
        report["layers"][0]["kernel"].startswith("dot") and report["layers"][0]["share_of_peak"] > 0
    )


def test_targets(qcompile):
    assert {"c", "x86-avx512vnni"} <= set(TARGETS)
    host = qcompile("targets").stdout.splitlines()[1].split()[-1]
    assert qcompile.inspect(STRIPES)["target"] == host


def test_progress_shows_on_a_terminal_only(qcompile, tmp_path):
    assert qcompile(STRIPES).stderr == ""
    reader, terminal = pty.openpty()
    call("sh", "-c", f'"$0" "$1" 2>{os.ttyname(terminal)}', QCOMPILE, STRIPES, cwd=tmp_path)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(reader, 4096):
            shown += chunk
    assert b"compiling C..." in shown and shown.endswith(b"\r\x1b[K")
