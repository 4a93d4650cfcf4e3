"""The docs' commands work, on small models with the names that they use."""

import re
import shlex
import shutil

import numpy as np
import pytest
from conftest import BUILD, ROOT, call
from models.pt2 import Pt2
from PIL import Image
from test_recipes import SAMPLES, convnet, normal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = [
    match[1]
    for page in PAGES
    for match in re.finditer(
        r"^    (?:build/bin/)?qcompile (?!.*MODEL)(.*)$", page.read_text(), re.M
    )
]


def with_tokens(name, inputs):
    model = Pt2()
    size = model.size(128)
    tokens = model.input((1, size), "int64", name)
    table = model.constant(normal(50, 32))
    x = model.node(
        "aten.embedding", model.tensor((1, size, 32)), {"weight": table, "indices": tokens}
    )
    if inputs > 1:
        x = model.op("add", x, other=model.input([1], "int64"))
    return model.returning(
        model.op("linear", x, (1, size, 8), weight=model.constant(normal(8, 32)))
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_command(qcompile, tmp_path, command):
    shutil.copy(BUILD / "examples/stripes.tflite", tmp_path / "kws.tflite")
    for name in ("model.onnx", "model.pt2", "model.pte", "float.onnx", "mv2.pt2"):
        # The contents decide the format.
        qcompile.save(convnet()).rename(tmp_path / name)
    for name, first, inputs in [
        ("llm", "tokens", 2),
        ("smollm2", "tokens", 2),
        ("bert", "input_ids", 1),
    ]:
        qcompile.save(with_tokens(first, inputs), name)
    (tmp_path / "samples").mkdir()
    arrays = {
        "sample": np.zeros((1, 8, 8, 1), np.int8),
        "samples/all": SAMPLES,
        "prompt": [[1, 2, 3]],
        "zero": [0],
        "tokens": [[[4]], [[5]]],
        "positions": [[3], [4]],
    }
    for name, values in arrays.items():
        np.save(tmp_path / name, values)
    Image.new("RGB", (20, 20)).save(tmp_path / "cat.png")
    recipes = (ROOT / "docs/recipes.md").read_text()
    (tmp_path / "mine.toml").write_text(
        re.search("```toml(.*?)```", recipes, re.S)[1].replace("features.0", "t0")
    )
    qcompile(*shlex.split(command, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall("^#+ (.*)", linked.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ], anchor


def test_the_dialect_reference_is_current(tmp_path):
    call(ROOT / "scripts/write-reference", tmp_path)
    assert {page.name: page.read_text() for page in tmp_path.iterdir()} == {
        page.name: page.read_text() for page in (ROOT / "docs/dialects").iterdir()
    }
