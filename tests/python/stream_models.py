"""ONNX models of whole signals, [1, channels, time], and the means to run them a block at a time."""

import numpy as np
from onnx_models import Graph, assert_same, run_onnxruntime

import ingot as module


class Signals(Graph):
    """`x` is the input. Its length is open, unless it has a `window`."""

    def __init__(self, channels=3, window=None, seed=0, batch=1):
        super().__init__()
        self.random = np.random.default_rng(seed)
        self.shape = [batch, channels]
        self.x = self.parameter(np.float32, [*self.shape, window or "time"], "x")

    def weights(self, *shape):
        return self.normal(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))

    def conv(self, x, size=3, pads=(0, 0), stride=1, dilation=1, channels=(3, 3), group=1, **more):
        filters = self.weights(channels[1], channels[0] // group, size)
        window = {"pads": list(pads), "strides": [stride], "dilations": [dilation], "group": group}
        return self.op("Conv", x, filters, self.normal(channels[1]), **window, **more)

    def transposed(self, x, size, stride, pads=(0, 0), channels=3):
        filters = self.weights(channels, channels, size)
        return self.op("ConvTranspose", x, filters, self.normal(channels), strides=[stride], pads=list(pads))

    def pad(self, x, before, after, mode="constant", value=None):
        return self.op("Pad", x, [0, 0, before, 0, 0, after], value, mode=mode)

    def crop(self, x, start, end=None, step=1):
        return self.op("Slice", x, [start], [2**62 if end is None else end], [2], [step])

    def recurrent(self, kind, x, channels=3, initial=None, **attributes):
        """Gives the sequence, laid out as the input, and the last state."""
        rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[kind] * channels
        count = 2 if attributes.get("direction") == "bidirectional" else 1
        operands = [self.weights(count, rows, channels), self.weights(count, rows, channels)]
        steps = self.op("Transpose", x, perm=[2, 0, 1])
        operands += [self.normal(count, 2 * rows), None, initial]
        y, last = self.op(kind, steps, *operands, results=2, hidden_size=channels, **attributes)
        return self.op("Transpose", self.op("ReduceSum", y, [1], keepdims=0), perm=[1, 2, 0]), last

    def signal(self, length):
        return self.normal(*self.shape, length)


def lengths_for(block, total):
    """How a signal of `total` samples is cut up for a block, which is a number or a range."""
    if isinstance(block, int):
        return [block] * (total // block)
    lengths = np.random.default_rng(total).choice(block, total)
    return lengths[np.cumsum(lengths) <= total].tolist()


def run_blocks(loaded, signal, block, axis):
    """Each call's outputs."""
    ends = np.cumsum(lengths_for(block, signal.shape[axis]))
    name = loaded.inputs[0].name
    return [list(loaded.run({name: piece}).values()) for piece in np.split(signal, ends, axis)[:-1]]


def load_streamed(model, block, axis=2, name="x", **options):
    source = model.model().SerializeToString() if isinstance(model, Graph) else bytes(model)
    block = block if isinstance(block, int) else (block[0], block[-1])
    return module.load(source, streams={name: (axis, block)}, **options)


def assert_joined(loaded, calls, wanted):
    """All that the calls give after each output's delay is the model's, and they give most of it."""
    for index, (info, want) in enumerate(zip(loaded.outputs, wanted, strict=False)):
        got = np.moveaxis(np.concatenate([call[index] for call in calls], info.stream_axis), info.stream_axis, 0)
        got, want = got[info.delay :], np.moveaxis(want, info.stream_axis, 0)
        count = min(len(got), len(want))
        assert count > len(want) // 3
        assert_same(got[:count], want[:count], info.name)


def check_stream(graph, block, length=96, **options):
    """Compares with ONNX Runtime on the whole signal, twice to see that a reset forgets. Returns the delays."""
    loaded = load_streamed(graph, block, **options)
    for _ in range(2):
        # A stream has no end, so it is compared with a signal that goes on.
        signal = graph.signal(length)
        calls = run_blocks(loaded, signal[..., : length * 3 // 4], block, 2)
        assert_joined(loaded, calls, run_onnxruntime(graph.model(), {"x": signal}))
        loaded.reset()
    return [output.delay for output in loaded.outputs]


def check_windows(graph, block, window, length=60, **options):
    """Each call gives the model's outputs for the newest `window` samples, or with None for all. Returns the notes."""
    loaded, signal = load_streamed(graph, block, **options), graph.signal(length)
    ends = np.cumsum(lengths_for(block, length))
    compared = 0
    for end, outputs in zip(ends, run_blocks(loaded, signal, block, 2), strict=True):
        if end < (window or 12):
            continue
        newest = signal[..., end - (window or end) : end]
        for got, want in zip(outputs, run_onnxruntime(graph.model(), {"x": newest}), strict=True):
            assert_same(got, want, f"after {end} samples")
        compared += 1
    assert compared > 1
    return list(loaded.info.notes)


class RandomSignals(Signals):
    """A chain of layers, some with a branch around them. `unit` samples give every layer a whole number of rows."""

    def __init__(self, seed, window=None):
        channels = int(np.random.default_rng(seed).choice([1, 3, 8]))
        super().__init__(channels, window, seed, batch=1 + (seed % 5 == 0))
        self.channels, self.unit = channels, 1
        x = self.x
        for _ in range(self.pick(2, 6)):
            x = self.choose(self.same_length, self.same_length, self.branches, self.other_length, self.down_and_up)(x)
        self.output(x)

    def pick(self, low, high):
        return int(self.random.integers(low, high + 1))

    def choose(self, *choices):
        return choices[self.pick(0, len(choices) - 1)]

    def layer(self, x, size, **window):
        return self.conv(x, size, channels=(self.channels,) * 2, group=self.choose(1, 1, self.channels), **window)

    def same_length(self, x):
        size, dilation = self.pick(2, 4), self.choose(1, 1, 2, 7)
        reach = (size - 1) * dilation
        before = self.choose(reach, reach, reach // 2, 0)
        pads, pool = [before, reach - before], {"kernel_shape": [3], "pads": self.choose([2, 0], [1, 1])}
        mode = self.choose("constant", "reflect", "edge")
        return self.choose(
            lambda: self.layer(x, size, pads=pads, dilation=dilation),
            lambda: self.op("Tanh", self.layer(self.pad(x, *pads, mode), size, dilation=dilation)),
            lambda: self.crop(self.layer(x, size, pads=[reach, reach], dilation=dilation), 0, -reach),
            lambda: self.op("MaxPool", x, **pool),
            lambda: self.op("AveragePool", x, count_include_pad=self.pick(0, 1), **pool),
            lambda: self.recurrent(self.choose("RNN", "GRU", "LSTM"), x, self.channels)[0],
            lambda: self.op("Softmax", x, axis=1),
            lambda: self.crop(self.pad(x, size, 0, value=0.5), 0, -size),
            lambda: self.quantized(x, size, pads, dilation),
        )()

    def quantized(self, x, size, pads, dilation):
        """Of a sign, which no rounding upstream is likely to change."""
        stored = self.op("Cast", self.op("Greater", x, 0.25), to=2)
        filters = self.integers(0, 9, self.channels, self.channels, size, dtype=np.uint8)
        sums = self.op("ConvInteger", stored, filters, np.uint8(3), np.uint8(4), pads=pads, dilations=[dilation])
        return self.op("Mul", self.op("Cast", sums, to=1), 1 / 32)

    def branches(self, x):
        other = self.choose(lambda: x, lambda: self.same_length(x))()
        if self.pick(0, 2):
            return self.op(self.choose("Add", "Max"), self.same_length(self.same_length(x)), other)
        joined = self.op("Concat", self.same_length(x), other, axis=1)
        return self.conv(joined, 1, channels=(2 * self.channels, self.channels))

    def other_length(self, x):
        size, stride = self.pick(1, 4), self.choose(1, 2, 3) if self.unit < 4 else 1
        pads = [self.pick(0, size - 1), self.pick(0, size - 1)]
        if self.pick(0, 3) == 0:
            return self.transposed(x, size + 1, self.pick(1, 3), pads, self.channels)
        self.unit *= stride
        return self.choose(
            lambda: self.layer(x, size, pads=pads, stride=stride),
            lambda: self.op("MaxPool", x, kernel_shape=[size], pads=pads, strides=[stride]),
            lambda: self.crop(x, pads[0], None, stride),
        )()

    def down_and_up(self, x):
        if self.unit > 1 or x != self.x:
            return self.same_length(x)
        self.unit *= 2
        coarse = self.same_length(self.layer(x, 4, pads=self.choose([1, 1], [2, 0]), stride=2))
        mode = self.choose("nearest", "linear")
        fine = self.choose(
            lambda: self.transposed(coarse, 4, 2, self.choose([1, 1], [0, 2]), self.channels),
            lambda: self.op("Resize", coarse, None, [1.0, 1.0, 2.0], mode=mode),
        )()
        return self.op("Add", fine, x)
