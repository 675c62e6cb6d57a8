"""Networks whose weights, scales and zero points follow from a seed, with the accidents that trainings have."""

import numpy as np
from onnx_models import Graph
from tflite_writer import F32, NONE, RELU, RELU6, SAME, VALID, Format, Model


class Training:
    """Even seeds are tidy, as a converter leaves a network. Odd ones have dead channels and pruned weights."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.worn = seed % 2 == 1

    def scale(self, about):
        return float(np.float32(about * 2 ** self.random.uniform(-1.5, 1.5)))

    def zero(self, rectified=False):
        if rectified and not self.worn:
            return -128
        return int(self.random.choice([0, -128, self.random.integers(-100, 100)]))

    def weights(self, shape, axis):
        """Bytes, and a scale for each channel."""
        weights = self.random.integers(-127, 128, shape).astype(np.int8)
        scales = self.random.uniform(0.004, 0.012, shape[axis])
        if self.worn:
            weights = (weights * (self.random.random(shape) < 0.3) // self.random.choice([1, 20])).astype(np.int8)
            np.moveaxis(weights, axis, 0)[1] = 0
            scales[2] *= 1e-5
        return weights, scales.astype(np.float32)

    def bias(self, channels):
        bias = self.random.integers(-9000, 9000, channels) * self.random.integers(0, 2)
        if self.worn:
            bias[2] = self.random.integers(-(2**30), 2**30)
        return bias.astype(np.int32)


def tflite_network(seed, dtype="int8", side=12):
    """Convolutions, a residual sum, a gate, padding, a mean, a dense layer and a softmax."""
    t, m = Training(seed), Model()

    def format(about, rectified=False):
        if dtype == "float32":
            return F32
        return Format(dtype, t.scale(about), t.zero(rectified) + (128 if dtype == "uint8" else 0))

    def layer(name, x, shape, axis=0, activation=NONE, **options):
        weights, scales = t.weights(shape, axis)
        bias = t.bias(shape[axis])
        if dtype == "float32":
            operands = [m.constant(weights / 300, F32), m.constant(np.clip(bias / 9000, -2000, 2000), F32)]
        else:
            zero = int(t.random.choice([128, 120])) if dtype == "uint8" else 0
            scales = scales[:1] if dtype == "uint8" or name == "FULLY_CONNECTED" else scales
            stored = Format(dtype, tuple(scales), zero, axis)
            operands = [
                m.constant(np.clip(weights.astype(int) + zero, -127 if zero == 0 else 0, 255), stored),
                m.constant(bias, Format("int32", tuple(scales * np.float32(x.format.scale)))),
            ]
        out = format(1.5 * (x.format.scale or 0) * np.sqrt(weights.size / shape[axis]) / 3, activation != NONE)
        return m.op(name, [x, *operands], out, fusedActivationFunction=activation, **options)

    def window(padding=SAME, stride=1):
        return {"padding": padding, "strideH": stride, "strideW": stride}

    x = m.input(format(0.01), [1, side, side, 3])
    x = layer("CONV_2D", x, [8, 3, 3, 3], activation=RELU, **window())
    y = layer("DEPTHWISE_CONV_2D", x, [1, 3, 3, 8], 3, RELU6, depthMultiplier=1, **window())
    y = layer("CONV_2D", y, [8, 3, 3, 8], **window())
    x = m.op("ADD", [x, y], format(y.format.scale or 0, True), fusedActivationFunction=RELU)
    gate = m.op("LOGISTIC", [y], F32 if dtype == "float32" else Format(dtype, 1 / 256, -128 * (dtype == "int8")))
    x = m.op("MUL", [x, gate], format(x.format.scale or 0), fusedActivationFunction=NONE)
    x = m.expect(m.op("PAD", [x, [[0, 0], [0, 1], [1, 0], [0, 0]]]), tolerance=1e-4 if dtype == "float32" else None)
    x = layer("CONV_2D", x, [16, 1, 1, 8], activation=RELU, **window(VALID, 2))
    x = m.op("MEAN", [x, [1, 2]], format((x.format.scale or 0) / 3), keepDims=False)
    x = layer("FULLY_CONNECTED", x, [5, 16])
    scores = F32 if dtype == "float32" else Format(dtype, 1 / 256, -128 * (dtype == "int8"))
    m.expect(x, tolerance=1e-4 if dtype == "float32" else None)
    m.case("SOFTMAX", [x], scores, beta=1.0, tolerance=1e-3 if dtype == "float32" else None)
    return m


def onnx_network(seed, quantized=True):
    """As ONNX Runtime's quantiser writes it, or in floats with a batch normalisation."""
    t, g = Training(seed), Graph()

    def stored(x, about):
        scale, zero = np.float32(t.scale(about)), np.int8(t.zero())
        if not quantized:
            return x, scale
        return g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, zero), scale, zero), scale

    def operands(shape, scale):
        weights, scales = t.weights(shape, 0)
        bias = t.bias(shape[0])
        if not quantized:
            return weights / np.float32(300), np.clip(bias / 9000, -2, 2).astype(np.float32)
        return (
            g.op("DequantizeLinear", weights, scales, np.zeros(shape[0], np.int8), axis=0),
            g.op("DequantizeLinear", bias, scales * scale, axis=0),
        )

    x, scale = stored(g.input(g.normal(1, 4, 10, 10), "x"), 0.03)
    x = g.op("Conv", x, *operands([8, 4, 3, 3], scale), pads=[1, 1, 1, 1])
    if not quantized:
        statistics = [t.random.uniform(0.5, 2, 8).astype(np.float32) ** (seed % 3) for _ in range(4)]
        x = g.op("BatchNormalization", x, *statistics)
    x, scale = stored(g.op("Relu", x), 0.08)
    y, _ = stored(g.op("Clip", g.op("Conv", x, *operands([8, 1, 3, 3], scale), pads=[1] * 4, group=8), 0.0, 6.0), 0.05)
    x, _ = stored(g.op("Add", x, y), 0.1)
    g.output(x)
    gate, _ = stored(g.op("Sigmoid", y), 0.005)
    x, _ = stored(g.op("Mul", x, gate), 0.1)
    x, scale = stored(g.op("Flatten", g.op("GlobalAveragePool", x)), 0.03)
    x, _ = stored(g.op("Gemm", x, *operands([5, 8], scale), transB=1), 0.1)
    return g.output(x)
