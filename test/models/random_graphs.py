"""Seeded random graphs, with the sizes and values that break kernels."""

import math

import numpy as np
from models.pt2 import Pt2
from models.tflite import Tflite, window_extent


class RandomGraph:
    """Grows a graph from `step_*` methods, each of which takes a tensor and gives another."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.made = []

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def channels(self):
        return self.pick(1, 2, 3, 5, 8, 15, 16, 17, 24, 32, 33, 48, 64, 70)

    def zero_point(self):
        return self.pick(-128, 127, 0, *self.rng.integers(-100, 100, 5).tolist())

    def codes(self, shape):
        extreme = self.rng.choice([-128, 127], shape)
        usual = self.rng.integers(-128, 128, shape)
        return self.pick(usual, usual, extreme, usual * (self.rng.random(shape) < 0.3))

    def filter_scales(self, filters, terms):
        """Keeps a sum of `terms` products about as large as one input."""
        return self.rng.uniform(0.3, 1.5, self.pick(1, filters, filters)) / (70 * math.sqrt(terms))

    def axis_of_window(self, size):
        """Taps, stride and dilation that fit `size` even with no padding."""
        taps = self.pick(1, 1, 2, 3, 3, 3, 5, 7)
        dilation = self.pick(1, 1, 1, 2, 3)
        if (taps - 1) * dilation >= size:
            taps, dilation = min(taps, size), 1
        return taps, self.pick(1, 1, 1, 2, 2, 3), dilation

    def broadcast_shape(self, shape):
        return tuple(self.pick(n, n, 1) for n in shape)[self.pick(0, 0, 1, len(shape) - 1) :]

    def earlier_like(self, x):
        return self.pick(*[other for other in self.made if other.shape == x.shape])

    def grow(self, x, steps):
        methods = [name for name in dir(self) if name.startswith("step_")] + ["step_conv"] * 6
        self.made.append(x)
        for _ in range(steps):
            x = getattr(self, self.pick(*methods))(x)
            self.made.append(x)
            if math.prod(x.shape) > 30000 or math.prod(x.shape) < 4:
                x = self.made[0]
        outputs = {id(t): t for t in (self.made[-1], self.pick(*self.made[1:]))}
        # A branch that was left behind would be dead code.
        outputs |= {id(t): t for t in self.made if not 4 <= math.prod(t.shape) <= 30000}
        return self.model.returning(*outputs.values())


class RandomTflite(RandomGraph):
    def build(self, steps=8):
        self.model = Tflite()
        shape = (self.pick(1, 1, 2), self.between(1, 17), self.between(1, 17), self.channels())
        return self.grow(self.model.input(shape, *self.quantization()), steps)

    def quantization(self):
        return float(np.float32(self.rng.uniform(0.03, 0.08))), self.zero_point()

    def output(self, shape):
        return self.model.tensor(shape, *self.quantization())

    def activation(self):
        return self.pick("NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1")

    def bias(self, filters):
        return self.rng.integers(-5000, 5000, filters) * self.pick(1, 1, 1, 200000)

    def step_conv(self, x):
        (rows, *row_steps), (columns, *column_steps) = map(self.axis_of_window, x.shape[1:3])
        settings = dict(zip(["stride_h", "dilation_h"], row_steps, strict=True))
        settings |= dict(zip(["stride_w", "dilation_w"], column_steps, strict=True))
        settings |= {"padding": self.pick("SAME", "VALID"), "activation": self.activation()}
        depthwise = self.pick(False, True)
        filters = x.shape[3] * self.pick(1, 1, 1, 2) if depthwise else self.channels()
        shape = (1, rows, columns, filters) if depthwise else (filters, rows, columns, x.shape[3])
        scales = self.filter_scales(filters, math.prod(shape) / filters)
        scales[0] *= self.pick(1, 1, 1, 1e-9, 300)
        output, bias = self.quantization(), self.bias(filters) // (1000 if scales[0] > 0.02 else 1)
        return self.model.conv(x, self.codes(shape), scales, output, bias, depthwise, **settings)

    def step_dense(self, x):
        filters = self.channels()
        weights, scales = self.codes((filters, x.shape[3])), self.filter_scales(filters, x.shape[3])
        bias = self.pick(None, self.bias(filters))
        y = self.model.dense(x, weights, scales, self.quantization(), bias, self.activation())
        shape = (*x.shape[:3], filters)
        return self.model.op("RESHAPE", [y, self.model.constant(shape)], self.model.like(y, shape))

    def step_pool(self, x):
        (rows, stride_h, _), (columns, stride_w, _) = map(self.axis_of_window, x.shape[1:3])
        padding = self.pick("SAME", "VALID")
        height = window_extent(x.shape[1], rows, stride_h, 1, padding)
        width = window_extent(x.shape[2], columns, stride_w, 1, padding)
        options = {"padding": padding, "stride_h": stride_h, "stride_w": stride_w}
        options |= {"height": rows, "width": columns, "activation": self.activation()}
        result = self.model.like(x, (x.shape[0], height, width, x.shape[3]))
        return self.model.op(self.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), [x], result, **options)

    def step_mean(self, x):
        axes = self.pick([1, 2], [3], [1], [1, 3], [-2])
        shape = np.ones(x.shape).sum(tuple(axes), keepdims=True).shape
        return self.model.op("MEAN", [x, self.model.constant(axes)], self.output(shape))

    def step_residual(self, x):
        return self.combine(x, self.earlier_like(x))

    def step_broadcast(self, x):
        shape = self.broadcast_shape(x.shape)
        constant = self.model.constant(self.codes(shape), *self.quantization(), dtype="int8")
        return self.combine(x, constant)

    def combine(self, x, other):
        code, operands = self.pick("ADD", "SUB", "MUL"), self.pick([x, other], [other, x])
        return self.model.op(code, operands, self.output(x.shape), activation=self.activation())

    def step_activation(self, x):
        code = self.pick("RELU", "RELU6", "HARD_SWISH", "LEAKY_RELU", "QUANTIZE")
        options = {"alpha": self.pick(0.2, -0.5, 1.5)} if code == "LEAKY_RELU" else {}
        result = self.model.like(x) if code == "RELU6" else self.output(x.shape)
        return self.model.op(code, [x], result, **options)

    def step_normalize(self, x):
        code = self.pick("SOFTMAX", "LOGISTIC", "TANH")
        result = self.model.tensor(x.shape, *((1 / 128, 0) if code == "TANH" else (1 / 256, -128)))
        options = {"beta": self.pick(1.0, 0.4, 7.0)} if code == "SOFTMAX" else {}
        return self.model.op(code, [x], result, **options)

    def step_through_float(self, x):
        real = self.model.op("DEQUANTIZE", [x], self.model.tensor(x.shape, dtype="float32"))
        return self.model.op("QUANTIZE", [real], self.output(x.shape))

    def step_pad(self, x):
        amounts = self.rng.integers(0, 3, (4, 2)) * [[0], [1], [1], [self.pick(0, 0, 1)]]
        result = self.model.like(x, x.shape + amounts.sum(1))
        return self.model.op("PAD", [x, self.model.constant(amounts)], result)

    def step_concat(self, x):
        axis = self.between(0, 3)
        shape = [n * (1 + (i == axis)) for i, n in enumerate(x.shape)]
        other = self.model.constant(self.codes(x.shape), x.scale, x.zero_point, dtype="int8")
        operands = [x, self.pick(x, other)]
        return self.model.op("CONCATENATION", operands, self.model.like(x, shape), axis=axis - 4)

    def step_transpose(self, x):
        order = self.rng.permutation(4)
        result = self.model.like(x, np.take(x.shape, order))
        return self.model.op("TRANSPOSE", [x, self.model.constant(order)], result)

    def step_slice(self, x):
        steps = [self.pick(1, 1, 2, -1, -3) for _ in x.shape]
        starts = [self.between(0, n // 3) for n in x.shape]
        starts = [s if step > 0 else -1 - s for s, step in zip(starts, steps, strict=True)]
        shape = np.ones(x.shape)[tuple(map(slice, starts, [None] * 4, steps))].shape
        operands = [x, *map(self.model.constant, (starts, [0] * 4, steps))]
        return self.model.op("STRIDED_SLICE", operands, self.model.like(x, shape), end_mask=15)


class RandomImageNet(RandomTflite):
    """One tall image through windows and residual adds, which can run by rows. Filters die too."""

    def build(self, steps=9):
        self.model = Tflite()
        shape = (1, self.between(12, 40), self.between(2, 19), self.channels())
        x = self.model.input(shape, *self.quantization())
        self.made.append(x)
        for _ in range(steps):
            step = self.pick(
                *[self.step_conv] * 4, self.step_pool, self.step_residual, self.step_branch
            )
            self.made.append(x := step(x))
        mean = self.model.op(
            "MEAN", [x, self.model.constant([1, 2])], self.output((1, 1, 1, x.shape[3]))
        )
        return self.model.returning(*self.pick([x], [mean], [mean, self.pick(*self.made[1:])]))

    def channels(self):
        return self.pick(1, 3, 4, 8, 9, 16, 20)

    def codes(self, shape):
        alive = self.rng.random([n if self.pick(0, 1) else 1 for n in shape[::3]]) < self.pick(
            0.4, 1
        )
        return super().codes(shape) * alive[:, None, None]

    def axis_of_window(self, size):
        taps, stride, dilation = super().axis_of_window(size)
        return taps, self.pick(1, stride), dilation

    def step_branch(self, x):
        scales = self.filter_scales(x.shape[3], 9 * x.shape[3])
        y = self.model.conv(
            x, self.codes((x.shape[3], 3, 3, x.shape[3])), scales, self.quantization()
        )
        return self.combine(self.pick(y, self.step_activation(y)), x)


class RandomPt2(RandomGraph):
    """Channels come first, over one or two axes. Some results stay in float."""

    def build(self, steps=8):
        self.model, self.axes = Pt2(), self.pick(1, 2, 2)
        extents = [self.between(1, 60 if self.axes == 1 else 15) for _ in range(self.axes)]
        x = self.model.input((self.pick(1, 1, 2), self.channels(), *extents))
        return self.grow(self.finish(x), steps)

    def finish(self, x):
        scale, zero_point = self.rng.uniform(0.01, 0.04), self.zero_point()
        kind = self.pick(*["int8"] * 8, "uint8", "uint8", "int16", "float")
        if kind == "int16":
            return self.model.rounded(x, scale / 200, zero_point, kind)
        if kind == "float":
            return x
        return self.model.rounded(x, scale, zero_point + 128 * (kind == "uint8"), kind)

    def normal(self, shape):
        return self.model.constant(self.rng.normal(0, 0.5, shape))

    def maybe_clamp(self, x):
        operator = self.pick(None, None, "relu", "hardtanh")
        return self.finish(self.model.op(operator, x) if operator else x)

    def window(self, x):
        taps, strides, dilations = zip(*map(self.axis_of_window, x.shape[2:]), strict=True)
        return taps, strides, dilations, [self.between(0, n // 2) for n in taps]

    def extents(self, x, *window):
        return [
            (n + 2 * pad - (taps - 1) * dilation - 1) // stride + 1
            for n, taps, stride, dilation, pad in zip(x.shape[2:], *window, strict=True)
        ]

    def step_conv(self, x):
        taps, strides, dilations, padding = self.window(x)
        padding[0] += self.pick(0, 0, 0, 4)
        groups = self.pick(1, x.shape[1], *[n for n in (1, 2, 3) if x.shape[1] % n == 0])
        filters = groups * (self.pick(1, 1, 1, 2) if groups > 3 else self.channels())
        shape = (filters, x.shape[1] // groups, *taps)
        scales = self.filter_scales(filters, math.prod(shape[1:]))
        weight = self.model.filters(self.codes(shape), scales, self.pick("C", "F"))
        arguments = {"stride": strides, "padding": padding, "dilation": dilations, "groups": groups}
        arguments |= self.pick({}, {"bias": self.normal(filters)})
        shape = (x.shape[0], filters, *self.extents(x, taps, strides, dilations, padding))
        y = self.model.op(f"conv{self.axes}d", x, shape, weight=weight, **arguments)
        return self.step_batch_norm(y) if self.rng.random() < 0.2 else self.maybe_clamp(y)

    def step_linear(self, x):
        filters, depth = self.between(1, 20), x.shape[-1]
        weight = self.model.filters(
            self.codes((filters, depth)), self.filter_scales(filters, depth)
        )
        shape, bias = (*x.shape[:-1], filters), self.normal(filters)
        return self.maybe_clamp(self.model.op("linear", x, shape, weight=weight, bias=bias))

    def step_batch_norm(self, x):
        arguments = {key: self.normal(x.shape[1]) for key in ("weight", "bias", "running_mean")}
        arguments["running_var"] = self.model.constant(self.rng.uniform(0.5, 2, x.shape[1]))
        return self.maybe_clamp(self.model.op("batch_norm", x, training=False, **arguments))

    def step_pool(self, x):
        taps, strides, dilations, padding = self.window(x)
        arguments = {"kernel_size": taps, "stride": strides, "padding": padding}
        if kind := self.pick("", "max"):
            arguments["dilation"] = dilations
        else:
            dilations, arguments["count_include_pad"] = [1] * self.axes, self.pick(False, True)
        shape = (*x.shape[:2], *self.extents(x, taps, strides, dilations, padding))
        return self.finish(
            self.model.op(f"{kind or 'avg'}_pool{self.axes}d", x, shape, **arguments)
        )

    def step_reduce(self, x):
        axes = self.pick([1], [-1], [0, 2], list(range(2, len(x.shape))))
        shape = np.ones(x.shape).sum(tuple(axes), keepdims=True).shape
        return self.finish(
            self.model.op(self.pick("mean", "amax"), x, shape, dim=axes, keepdim=True)
        )

    def step_arithmetic(self, x):
        constant = self.finish(self.normal(self.broadcast_shape(x.shape)))
        other = self.pick(self.earlier_like(x), self.earlier_like(x), constant, 0.7)
        operator = self.pick("add", "sub", "rsub", "mul")
        return self.maybe_clamp(self.model.op(operator, x, other=other))

    def step_gate(self, x):
        gate = self.finish(self.model.op("hardsigmoid", self.step_reduce(x)))
        return self.finish(self.model.op("mul", x, other=gate))

    def step_activation(self, x):
        operator = self.pick("sigmoid", "tanh", "silu", "gelu", "elu", "hardswish", "leaky_relu")
        return self.finish(self.model.op(operator, x))

    def step_softmax(self, x):
        operator = self.pick("softmax", "log_softmax")
        return self.finish(self.model.op(operator, x, dim=self.pick(1, -1)))

    def step_pad(self, x):
        before, after = self.between(0, 3), self.between(0, 3)
        shape = (*x.shape[:-1], x.shape[-1] + before + after)
        return self.model.op("pad", x, shape, pad=[before, after], value=self.pick(0.0, 0.0, 0.3))

    def step_cat(self, x):
        axis = self.between(0, len(x.shape) - 1)
        shape = [n * (1 + (i == axis)) for i, n in enumerate(x.shape)]
        return self.finish(
            self.model.op("cat", x, shape, tensors=[x, self.earlier_like(x)], dim=axis)
        )

    def step_permute(self, x):
        order = self.rng.permutation(len(x.shape)).tolist()
        return self.model.op("permute", x, np.take(x.shape, order), dims=order)

    def step_reshape(self, x):
        return self.model.op("reshape", x, x.shape[::-1])

    def step_slice(self, x):
        axis, step = self.between(1, len(x.shape) - 1), self.pick(1, 2)
        start, shape = x.shape[axis] // 3, list(x.shape)
        shape[axis] = len(range(start, shape[axis], step))
        return self.model.op("slice", x, shape, dim=axis, start=start, step=step)
