"""The HTML report, as a browser sees it."""

import html
import json
import re

import numpy as np
from conftest import call
from models.tflite import Tflite
from test_recipes import SAMPLES, convnet

NAME = """</title><script>document.title="x"</script><img src=x onerror='alert(1)'>&amp;"""
PROBE = """<iframe src="page.html" width="1200" height="900" onload="
  const page = this.contentDocument, all = (query) => [...page.querySelectorAll(query)];
  const middle = (node) => { const box = node.getBoundingClientRect(); return box.top + box.height / 2; };
  document.body.textContent = JSON.stringify({
    foreign: all('script, img').length,
    names: all('.layer b').map((node) => node.textContent),
    headings: all('th').map((node) => node.textContent),
    boxes: all('#arena rect').filter((node) => node.getBoundingClientRect().height > 0).length,
    peaks: all('#peak').length,
    drift: Math.max(...all('#graph circle').map((dot, i) => Math.abs(middle(dot) - middle(page.getElementById('layer' + i))))),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth});
"></iframe>"""


def seen_in_browser(folder):
    (folder / "probe.html").write_text(PROBE)
    flags = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--allow-file-access-from-files",
        f"--user-data-dir={folder}/profile",
    ]
    dom = call("chromium", *flags, "--dump-dom", (folder / "probe.html").as_uri()).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))


def test_names_stay_text(qcompile, tmp_path):
    model = Tflite()
    x = model.conv(model.input((1, 6, 6, 2), 1.0), np.ones((4, 3, 3, 2)), 1.0, (1.0, 0))
    model.tensors[x.index]["name"] = NAME
    model.returning(model.conv(x, np.ones((4, 3, 3, 4)), 1.0, (1.0, 0)))
    qcompile("inspect", qcompile.save(model), "--html=page.html")
    page = seen_in_browser(tmp_path)
    assert (page["foreign"], page["names"][0], page["overflows"]) == (0, NAME, False)
    assert "replace" in qcompile.error("inspect", "net.tflite", "--html=net.tflite", status=2)


def test_the_page_shows_what_was_measured(qcompile, tmp_path):
    np.save(tmp_path / "samples.npy", SAMPLES)
    qcompile(
        "bench",
        qcompile.save(convnet()),
        "-t",
        "cortex-m4",
        "--recipe=8a8w",
        "--calibrate=samples.npy",
        "--html=page.html",
    )
    page = seen_in_browser(tmp_path)
    assert page["headings"][2:] == [
        "MACs",
        "Flash for weights",
        "Live RAM",
        "Instructions",
        "SNR, dB",
    ]
    assert any("t4" in name and "t5" in name for name in page["names"])
    assert page["boxes"] >= len(page["names"]) and page["peaks"] == 1 and page["drift"] < 2
