"""The data that `run` takes, through a model that returns its inputs."""

import numpy as np
import pytest
from conftest import BUILD, ROOT
from models.onnx import Onnx
from models.tflite import Tflite
from PIL import Image, ImageOps

VALUES = np.arange(-3, 3, dtype=np.int8).reshape(1, 2, 3)
PIXELS = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)


def echo(*shapes, dtype="int8"):
    model = Tflite()
    scale = None if dtype == "float32" else 0.5
    return model.returning(*[model.input(shape, scale, 1, dtype=dtype) for shape in shapes])


def read(qcompile, model, name, *options):
    return qcompile.run(model, options=["--input", name, *options])


@pytest.mark.parametrize(
    "array",
    [VALUES, VALUES[0], np.asfortranarray(VALUES), VALUES.astype(np.float64), VALUES.astype(">i4")],
)
def test_npy(qcompile, array):
    np.testing.assert_array_equal(qcompile.run(echo((1, 2, 3)), array), VALUES, strict=True)


@pytest.mark.parametrize("count", [1, 3])
def test_an_axis_of_samples_stays(qcompile, count):
    samples = np.stack([VALUES + i for i in range(count)])
    np.testing.assert_array_equal(
        qcompile.run(echo((1, 2, 3)), samples, target="c"), samples, strict=True
    )


def test_npz_by_order_or_by_name(qcompile, tmp_path):
    np.savez(tmp_path / "order.npz", VALUES, -VALUES)
    np.savez_compressed(tmp_path / "names.npz", t1=-VALUES, t0=VALUES)
    for name in ("order.npz", "names.npz"):
        np.testing.assert_array_equal(
            read(qcompile, echo((1, 2, 3), (1, 2, 3)), name), [VALUES, -VALUES]
        )


def test_a_partly_named_npz_is_not_guessed_at(qcompile, tmp_path):
    np.savez(tmp_path / "a.npz", t1=VALUES, first=VALUES)
    assert "not every array is" in qcompile.error(
        "run", qcompile.save(echo((1, 2, 3), (1, 2, 3))), "-i", "a.npz"
    )


def test_options_are_not_ignored(qcompile, tmp_path):
    (tmp_path / "a.bin").write_bytes(np.float32([1, 2, -3]).tobytes())
    assert read(qcompile, echo([3]), "a.bin", "--real").tolist() == [3, 5, -5]
    command = ["run", "net.tflite", "--input=a.bin"]
    assert "apply to pictures" in qcompile.error(*command, "--mean=1", status=2)
    assert "which this command reads" in qcompile.error(*command, "--output=net.tflite", status=2)


def test_classes_on_an_inner_axis(qcompile, tmp_path):
    (tmp_path / "labels.txt").write_text("low\nhigh\n")
    options = qcompile.input_options([VALUES])
    printed = qcompile(
        "run", qcompile.save(echo((1, 2, 3))), *options, "--labels=labels.txt"
    ).stdout
    assert [line.split()[1] for line in printed.splitlines()[1:4]] == ["0", "high", "low"]


def test_raw_bytes(qcompile, tmp_path):
    (tmp_path / "a.bin").write_bytes(VALUES.tobytes() * 2)
    np.testing.assert_array_equal(read(qcompile, echo((1, 2, 3)), "a.bin"), [VALUES, VALUES])


@pytest.mark.parametrize(
    "text",
    [
        "-1.5,0,2\n3,4,5e1\n",
        "-1.5 0 2  3 4 50",
        "\ufeffa,b,c\r\n-1.5, 0, +2,\r\n\r\n3,4,50\r\n,,\r\n",
        'Readings\nx;y;z\n"-1,5";0;2\n3;4;50,0\n',
        "# savetxt\n-1.5\n0\n2\n3\n4\n50\n",
        "-1.5\t0\t2\r3\t4\t50\r",
    ],
)
def test_csv(qcompile, tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read(qcompile, echo((2, 3), dtype="float32"), "a.csv").tolist() == [
        [-1.5, 0, 2],
        [3, 4, 50],
    ]


def test_real_values_are_quantized_only_when_asked(qcompile):
    values = np.float32([1.0, 0.8, -300])
    assert qcompile.run(echo([3]), values, options=["--real"]).tolist() == [3, 3, -128]
    assert "--real quantizes them" in qcompile.error("run", "net.tflite", "--input", "in0.npy")


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", b"1,2,3\n4,5\n", "line 2 has 2 values, and the lines before it have 3"),
        ("a.csv", b"1,2,3\n4,x,6\n", 'line 2, column 2: "x" is not a plain number'),
        ("a.csv", b"1;1,234;3\n4;5;6\n", '"1,234" is not a plain number'),
        ("a.csv", b"1,2,3,4\n" * 3, "3 lines of 4 values"),
        ("a.csv", b"1,2,3\n4,5,200\n", "value 6 is 200, which does not fit"),
        ("a.csv", "1,2,3\n4,5,6\n".encode("utf-16"), "save it again as UTF-8"),
        ("a.csv", b"1,2\n3,4\n5,6\n", "transposed table"),
        ("a.csv", b"#DIV/0!,2,3\n1,2,3\n4,5,6\n", '"#DIV/0!" is not a plain number'),
        ("a.csv", b"NA,NA,NA\n1,2,3\n4,5,6\n", '"NA" is not a plain number'),
        ("a.csv", b"1.5f,2f,3f\n1,2,3\n4,5,6\n", '"1.5f" is not a plain number'),
        ("a.csv", b"0,1,2\n4,5,6\n", "pandas"),
        ("a.bin", bytes(7), "has 7 bytes"),
        ("a.npy", b"\x93NUMPY\1\0\xff\xff{'descr'", "header"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(9), "the picture is damaged"),
        ("a.wav", b"RIFF", "inputs must be"),
    ],
)
def test_bad_data(qcompile, tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    assert message in qcompile.error("run", qcompile.save(echo((1, 2, 3))), "--input", name)


def test_a_wrong_shape_names_both(qcompile):
    options = qcompile.input_options([np.zeros((1, 3, 2), np.float32)])
    message = qcompile.error("run", qcompile.save(echo((1, 2, 3))), *options)
    assert 'the array is float32[1, 3, 2], but input "t0" is int8[1, 2, 3]' in message


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGB"), ("a.png", "RGBA"), ("a.bmp", "RGB")])
def test_pixels_fill_a_byte_inputs_range(qcompile, tmp_path, name, mode):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / name)
    np.testing.assert_array_equal(
        read(qcompile, echo((1, 6, 8, 3)), name)[0], PIXELS.astype(int) - 128
    )


def test_mean_and_deviation_with_channels_first(qcompile, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    found = read(
        qcompile, echo((1, 3, 6, 8), dtype="float32"), "a.png", "--mean=.1,.2,.3", "--std=.5"
    )
    expected = (PIXELS / 255 - [0.1, 0.2, 0.3]) / 0.5
    np.testing.assert_allclose(found[0], expected.transpose(2, 0, 1), atol=1e-6)


def test_resize(qcompile, tmp_path):
    picture = np.zeros((32, 96), np.uint8)
    picture[:, 32:64] = 200
    Image.fromarray(picture).save(tmp_path / "a.jpg", quality=100)
    model = echo((1, 4, 6, 1), dtype="uint8")
    stretched = read(qcompile, model, "a.jpg")[0, :, :, 0]
    np.testing.assert_allclose(
        stretched, Image.fromarray(picture).resize((6, 4), Image.BILINEAR), atol=2
    )
    assert (read(qcompile, echo((1, 4, 4, 1), dtype="uint8"), "a.jpg", "--resize=crop") > 197).all()
    assert "96x32" in qcompile.error("run", "net.tflite", "--input=a.jpg", "--resize=none")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(qcompile, tmp_path, orientation):
    notes = Image.Exif()
    notes[0x112] = orientation
    Image.fromarray(PIXELS[:, :, 0]).save(tmp_path / "a.jpg", exif=notes)
    saved = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(saved[:2] + b"\xff\xfe\0\4hi" * (orientation % 2) + saved[2:])
    expected = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")), int)
    found = read(qcompile, echo(expected.shape, dtype="uint8"), "a.jpg", "--resize=none")
    np.testing.assert_allclose(found, expected, atol=1)


def test_labels(qcompile, tmp_path):
    example = ROOT / "examples" / "stripes"
    command = [
        "run",
        BUILD / "examples" / "stripes.tflite",
        "--input",
        example / "rising.csv",
        "--labels",
    ]
    (tmp_path / "windows.txt").write_bytes(
        "\ufeffflat\r\nupright\r\nrising\r\nfalling\r\n\r\n".encode()
    )
    lines = qcompile(*command, "windows.txt").stdout.splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["rising", "flat", "upright", "falling"]
    assert float(lines[1].split()[0]) > 0.9
    (tmp_path / "short.txt").write_text("a\nb\n")
    assert "has 2 lines, but the model gives int8[1, 4]" in qcompile.error(*command, "short.txt")


def test_an_npzs_arrays_give_their_shapes_by_name(qcompile, tmp_path):
    model, x = Onnx(), np.ones((1, 5), "f")
    model.returning(model.op("Neg", model.input(x, [1, "length"])))
    np.savez(tmp_path / "data.npz", labels=np.arange(3), x0=x)
    assert "float32[1, 5]" in qcompile("run", qcompile.save(model), "-i", "data.npz").stdout
