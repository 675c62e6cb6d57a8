"""Small float networks of the usual kinds, each with inputs to calibrate it and to try it on."""

import numpy as np
from onnx_models import Graph


class Network(Graph):
    """`draw[NAME](count)` makes an input's samples."""

    def __init__(self):
        super().__init__()
        self.draw = {}

    def source(self, name, shape, draw=None, dtype=np.float32):
        self.draw[name] = draw or (lambda count: self.normal(count, *shape))
        return self.parameter(dtype, shape, name)

    def samples(self, count):
        return {name: draw(count) for name, draw in self.draw.items()}

    def weights(self, *shape, depth=None):
        return self.normal(*shape) / np.float32(np.sqrt(depth or shape[-2]))

    def dense(self, x, inputs, outputs, name=None):
        return self.op("Add", self.op("MatMul", x, self.weights(inputs, outputs), name=name), self.normal(outputs) / 4)

    def conv(self, x, inputs, outputs, size=1, groups=1, gains=1.0, **attributes):
        shape = (outputs, inputs // groups, size, size)
        gains = np.broadcast_to(np.float32(gains), outputs)
        weights = self.weights(*shape, depth=np.prod(shape[1:])) * gains[:, None, None, None]
        bias = self.normal(outputs) * gains / 4
        return self.op("Conv", x, weights, bias, group=groups, pads=[size // 2] * 4, **attributes)

    def layer_norm(self, x, width):
        return self.op("LayerNormalization", x, 1 + self.normal(width) / 4, self.normal(width) / 4)

    def named(self, x, name):
        self.output(self.op("Identity", x, results=[name]))
        return self


def classifier():
    net = Network()
    x = net.op("Relu", net.dense(net.source("x", [1, 32]), 32, 48, name="first"))
    x = net.op("Relu", net.dense(x, 48, 32, name="second"))
    return net.named(net.op("Softmax", net.dense(x, 32, 6, name="third"), name="last"), "y")


def mobile():
    """Depthwise layers on channels of very unequal sizes, hard-swish, a gate, a residual sum and padded pools."""
    net = Network()
    x = net.op("HardSwish", net.conv(net.source("x", [1, 3, 16, 16]), 3, 8, 3, strides=[2, 2]))
    gains = np.geomspace(0.1, 10, 24)
    y = net.op("Relu", net.conv(x, 8, 24, gains=gains))
    y = net.op("HardSwish", net.conv(y, 24, 24, 3, groups=24, gains=2 / gains))
    gate = net.op("HardSigmoid", net.conv(net.op("GlobalAveragePool", y), 24, 24))
    x = net.op("Add", x, net.conv(net.op("Mul", y, gate), 24, 8))
    mean = net.op("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    peak = net.op("MaxPool", net.op("LeakyRelu", net.conv(x, 8, 8)), kernel_shape=[2, 2], strides=[2, 2])
    x = net.conv(net.op("Concat", mean, peak, axis=1), 16, 16, 3, groups=2)
    x = net.op("Pad", net.op("Mul", x, net.op("Sigmoid", x)), [0, 0, 1, 0, 0, 0, 0, 1], 0.5)
    return net.named(net.op("LogSoftmax", net.dense(net.op("Flatten", x), 400, 10)), "y")


def transformer():
    """An embedding, attention under a mask of -1e9, normalisations and GELU."""
    net, tokens, width = Network(), 12, 32
    ids = net.source("ids", [1, tokens], lambda count: net.integers(0, 50, count, 1, tokens), np.int64)

    def masks(count):
        return (np.arange(tokens) < net.integers(4, tokens + 1, count, 1, 1)).astype(np.int64)

    mask = net.op("Cast", net.source("mask", [1, tokens], masks, np.int64), to=1)
    bias = net.op("Mul", net.op("Sub", 1.0, net.op("Reshape", mask, [1, 1, 1, tokens])), -1e9)
    x = net.layer_norm(net.op("Add", net.op("Gather", net.normal(50, width), ids), net.normal(tokens, width)), width)

    def heads(order):
        return net.op("Transpose", net.op("Reshape", net.dense(x, width, width), [1, tokens, 2, 16]), perm=order)

    scores = net.op("Add", net.op("Mul", net.op("MatMul", heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), 0.25), bias)
    mixed = net.op("MatMul", net.op("Softmax", scores), heads([0, 2, 1, 3]))
    mixed = net.op("Reshape", net.op("Transpose", mixed, perm=[0, 2, 1, 3]), [1, tokens, width])
    x = net.layer_norm(net.op("Add", x, net.dense(mixed, width, width)), width)
    x = net.op("Add", x, net.dense(net.op("Gelu", net.dense(x, width, 64)), 64, width))
    return net.named(net.layer_norm(x, width), "y")


def recurrent(kind, steps=12, hidden=24, **attributes):
    """With one step, the states are the inputs h and c, and the outputs next_h and next_c."""
    net = Network()
    directions = 2 if attributes.get("direction") == "bidirectional" else 1
    rows = {"RNN": 1, "GRU": 3, "LSTM": 4}[kind] * hidden
    bias = net.normal(directions, 2 * rows) / 4
    states = ["h", "c"][: 1 + (kind == "LSTM")] if steps == 1 else []
    if "c" in states:
        # Two cells forget next to nothing, and count up.
        bias[0].reshape(8, hidden)[[0, 2, 3], :2] = [[4], [12], [4]]
    weights = net.weights(directions, rows, 16, depth=16), net.weights(directions, rows, hidden, depth=2 * hidden)
    x = net.source("x", [steps, 1, 16])
    initial = [net.parameter(np.float32, [1, 1, hidden], name) for name in states]
    results = ["all", *(f"next_{name}" for name in states)]
    net.op(kind, x, *weights, bias, None, *initial, results=results, hidden_size=hidden, **attributes)
    net.named(net.dense(net.op("Reshape", "all", [steps, -1]), directions * hidden, 8), "y")
    return net.output(*results[1:])


def unrolled(steps):
    """A recurrent layer that is written out, so that its steps share their weights."""
    net = Network()
    x = net.source("x", [steps, 64])
    inner, outer = net.constant(net.weights(64, 64, depth=128)), net.constant(net.weights(64, 64))
    h = None
    for step in range(steps):
        total = net.op("MatMul", net.op("Slice", x, [step], [step + 1]), outer)
        h = net.op("Tanh", net.op("Add", total, net.op("MatMul", h, inner)) if h else total)
    return net.named(h, "y")


def detector():
    """Its output joins boxes in pixels with scores below 1."""
    net = Network()
    x = net.op("Relu", net.conv(net.source("x", [1, 3, 8, 8]), 3, 16, 3))
    boxes = net.op("Mul", net.op("Sigmoid", net.conv(x, 16, 4)), 640.0)
    both = net.op("Concat", boxes, net.op("Sigmoid", net.conv(x, 16, 3)), axis=1)
    return net.named(net.op("Reshape", both, [1, 7, 64]), "y")


def oddities():
    """A constant first factor, a stack of filters, sums along channels, normalisation across pixels, and an argmax."""
    net = Network()
    x = net.op("MatMul", net.weights(6, 8, depth=8), net.source("x", [2, 8, 20]))
    x = net.op("InstanceNormalization", net.op("MatMul", x, net.weights(2, 20, 12)), net.normal(6), net.normal(6))
    x = net.op("Concat", x, net.op("ReduceMean", x, [2]), net.normal(2, 6, 3), axis=2)
    x = net.op("Add", net.op("Softmax", x, axis=1), net.op("CumSum", x, np.int64(1)))
    net.named(net.dense(net.op("PRelu", x, net.normal(16) / 4), 16, 5), "y")
    return net.named(net.op("ArgMax", "y", axis=2), "best")


def log_spectrum():
    """The powers span ten orders of magnitude."""
    net = Network()

    def sounds(count):
        return net.normal(count, 1, 32) * np.exp(net.random.uniform(-10, 1, (count, 1, 1))).astype(np.float32)

    spectrum = net.op("MatMul", net.source("x", [1, 32], sounds), net.weights(32, 32))
    bands = net.op("MatMul", net.op("Mul", spectrum, spectrum), np.abs(net.weights(32, 16)))
    return net.named(net.dense(net.op("Log", net.op("Add", bands, 1e-12)), 16, 8), "y")
