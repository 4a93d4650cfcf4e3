"""TFLite Micro's Signal operators and detection post-processing, in the manner of the builtins."""

import numpy as np
from models import tflite_operators
from models.tflite_operators import BUILDERS, builds

TYPE_NUMBERS = {"float32": 0, "int32": 2, "int16": 7}


def plain(c, shape, dtype):
    return c.model.tensor(shape, dtype=dtype)


def any_magnitude(c, shape, dtype):
    """Sixteen samples, with the extremes among them."""
    limit, shape = np.iinfo(dtype), (16, *shape)
    values = c.rng.integers(limit.min, limit.max + 1, shape)
    values[0] = c.rng.choice([limit.min, -1, 0, 1, limit.max], shape[1:])
    values[4:] = abs(values[4:]) >> c.rng.integers(0, limit.bits, values[4:].shape)
    return c.feed(values.astype(dtype))


def unsigned(c, count):
    return c.model.op("CAST", [any_magnitude(c, [count], "int32")], plain(c, [count], "uint32"))


def signed(c, x):
    return c.model.op("CAST", [x], plain(c, x.shape, "int32"))


@builds("SignalRfft SignalIrfft", "int16 int32 float32")
def transform(c):
    length, rows = 2 ** c.between(2, 9), c.between(1, 3)
    extents = (
        [length - c.pick(0, 1), length + 2] if c.code == "SignalRfft" else [length + 2, length]
    )
    if c.dtype == "float32":
        x = c.feed(c.values((3, rows, extents[0])))
    else:
        x = any_magnitude(c, (rows, extents[0]), c.dtype)
    result = plain(c, (rows, extents[1]), c.dtype)
    return c.op([x], result, T=TYPE_NUMBERS[c.dtype], fft_length=length)


@builds("SignalWindow", "int16")
def window(c):
    x = any_magnitude(c, c.shape[2:], "int16")
    weights = c.model.constant(c.rng.integers(0, 4097, x.shape[1]), dtype="int16")
    return c.op([x, weights], plain(c, x.shape, "int16"), shift=c.between(10, 14))


@builds("SignalFftAutoScale", "int16")
def auto_scale(c):
    x = c.feed(np.int16(c.rng.integers(-30000, 30000, (16, 37)) >> np.arange(16)[:, None]))
    return c.op([x], [plain(c, x.shape, "int16"), plain(c, (), "int32")])


@builds("SignalFilterBank", "int32")
def filter_bank_and_root(c):
    channels = c.between(2, 30)
    widths = c.rng.integers(1, c.pick(3, 20), channels + 1)
    starts, most = np.cumsum(widths) - widths, c.pick(2, 4096, 32767)
    tables = [*c.rng.integers(c.pick(0, 0, -most), most, (2, sum(widths))), starts, starts, widths]
    tables = [c.model.constant(table, dtype="int16") for table in tables]
    sums = plain(c, [channels], "uint64")
    c.op([unsigned(c, sum(widths)), *tables], sums, num_channels=channels)
    bits, roots = c.model.constant(c.pick(0, 0, 3)), plain(c, [channels], "uint32")
    return signed(c, c.model.op("SignalFilterBankSquareRoot", [sums, bits], roots))


@builds("SignalFilterBankSpectralSubtraction", "int32")
def subtraction(c):
    count, bits = c.between(1, 41), c.pick(8, 14, 20)
    even, odd, floor = map(int, c.rng.integers(0, 2**bits, 3))
    options = {"smoothing": even, "one_minus_smoothing": 2**bits - even}
    options |= {"alternate_smoothing": odd, "alternate_one_minus_smoothing": 2**bits - odd}
    options |= {"min_signal_remaining": floor, "num_channels": count, "clamping": c.pick(0, 1)}
    options |= {"smoothing_bits": c.pick(0, 10), "spectral_subtraction_bits": bits}
    results = [plain(c, [count], "uint32") for _ in range(2)]
    return [signed(c, x) for x in c.op([unsigned(c, count)], results, **options)]


@builds("SignalPCAN", "int32")
def gain_control(c):
    table = c.model.constant(c.rng.integers(-9000, 32767, 125), dtype="int16")
    inputs = [unsigned(c, 99), unsigned(c, 99), table]
    return signed(c, c.op(inputs, plain(c, [99], "uint32"), snr_shift=c.pick(6, 20, 33)))


@builds("SignalFilterBankLog", "int32")
def logarithm(c):
    options = {"input_correction_bits": c.pick(0, 3), "output_scale": c.pick(64, 1600, 2500)}
    return c.op([unsigned(c, 99)], plain(c, [99], "int16"), **options)


@builds("TFLite_Detection_PostProcess", "float32")
def detection(c):
    """Only its regular method makes TFLite Micro clear the places for which it finds no box."""
    is_regular, classes, most = c.pick(False, True), c.between(1, 4), c.between(1, 9)
    count = c.pick(5 if is_regular else 50, 150, 403)
    anchors = c.model.constant(c.rng.uniform(0.2, 0.8, (count, 4)), dtype="float32")
    codes = c.feed(c.values((3, 1, count, 4)))
    scores = c.feed(c.rng.random((3, 1, count, classes + 1), np.float32))
    options = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    options |= {"num_classes": classes, "max_detections": most, "max_classes_per_detection": 1}
    options |= {"nms_score_threshold": 0.25, "nms_iou_threshold": c.pick(0.3, 0.6)}
    options |= {"use_regular_nms": is_regular, "detections_per_class": c.pick(3, 100)}
    shapes = [(1, most, 4), (1, most), (1, most), (1,)]
    return c.op([codes, scores, anchors], [plain(c, s, "float32") for s in shapes], **options)


CUSTOM_CASES = [case for case in BUILDERS if case not in tflite_operators.CASES]
