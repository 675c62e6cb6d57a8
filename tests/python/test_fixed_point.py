"""Whatever lies between DequantizeLinear and QuantizeLinear runs in integers, within a count of its float meaning."""

import numpy as np
import pytest
from onnx_models import Graph, run_onnxruntime

ACTIVATIONS = ["Sigmoid", "Tanh", "HardSwish", "HardSigmoid", "LeakyRelu", "Elu", "Selu", "Softplus", "Mish", "Gelu"]


class Quantized(Graph):
    """Its inputs and results are of one integer type."""

    def __init__(self, dtype):
        super().__init__()
        self.dtype, self.limits = dtype, np.iinfo(dtype)
        self.steps = self.limits.max - self.limits.min

    def encoding(self, low, high):
        scale = np.float32((np.asarray(high) - low) / self.steps)
        return scale, np.clip(np.round(self.limits.min - low / scale), self.limits.min, self.limits.max).astype(
            self.dtype
        )

    def real(self, low, high, *shape, axis=1):
        stored = self.integers(self.limits.min, self.limits.max + 1, *shape, dtype=self.dtype)
        stored.flat[:2] = self.limits.min, self.limits.max
        return self.op("DequantizeLinear", self.input(stored), *self.encoding(low, high), axis=axis)

    def weights(self, *shape, axis, size=1.0):
        scales = (self.random.uniform(0.3, 1, shape[axis]) * size / 127).astype(np.float32)
        return self.op("DequantizeLinear", self.integers(-127, 128, *shape, dtype=np.int8), scales, axis=axis)

    def result(self, real, low, high, axis=1):
        return self.case("QuantizeLinear", real, *self.encoding(low, high), axis=axis)


def assert_integer_and_near(ingot, g, *, differing=None, target="host"):
    """`differing` is the share of an output that may be a count away."""
    model = g.model()
    graph = ingot.call("compile", ingot.file(model), "--dump", "graph").stdout
    assert not [line[:200] for line in graph.splitlines() if "float" in line]
    makers = {name: node.op_type for node in g.nodes for name in node.output}
    labels = [makers[node.input[0]] for node in g.nodes if node.output[0] in {output.name for output in g.outputs}]
    results = zip(labels, ingot.run(model, g.feeds, target=target), run_onnxruntime(model, g.feeds), strict=True)
    for i, (label, got, want) in enumerate(results):
        difference = got.astype(int) - want
        assert len(np.unique(want)) > 8, (i, label)
        assert np.abs(difference).max() <= 1, (i, label)
        assert np.abs(difference).mean() <= (differing or (0.03 if want.itemsize == 1 else 0.25)), (i, label)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
def test_arithmetic(ingot, dtype):
    g = Quantized(dtype)
    a, b, gate = g.real(-3, 5, 1, 8, 64), g.real(-7.1, 2, 1, 8, 64), g.real(0, 1, 1, 8, 1)
    g.result(g.op("Add", a, b), -8, 6)
    g.result(g.op("Sub", a, g.op("Relu", b)), -5, 5)
    g.result(g.op("Mul", a, b), -20, 15)
    g.result(g.op("Mul", a, gate), -2, 4)
    g.result(g.op("Div", a, g.op("Add", gate, 0.5)), -6, 9)
    g.result(g.op("Max", a, g.op("Neg", b)), -2, 7)
    g.result(g.op("Abs", g.op("Sum", a, b, gate)), 0, 9)
    g.result(g.op("PRelu", a, g.normal(8, 1) / 3), -2, 5)
    g.result(g.op("Add", g.op("Mul", a, g.normal(8, 1)), g.normal(8, 1)), -9, 9)
    g.result(g.op("Where", g.input(g.normal(1, 8, 64) > 0), a, b), -7, 5)
    halves = g.op("Split", g.op("Transpose", g.op("Add", a, b), perm=[0, 2, 1]), axis=2, num_outputs=2, results=2)
    g.result(g.op("Mul", halves[0], g.op("Sigmoid", halves[1])), -6, 6)
    assert_integer_and_near(ingot, g)


@pytest.mark.parametrize(("dtype", "target"), [(np.int8, "cortex-m0plus"), (np.int8, "host"), (np.int16, "cortex-m55")])
def test_activations_of_a_sum(ingot, dtype, target):
    g = Quantized(dtype)
    x = g.real(-2, 2.5, 48, 24)
    for kind in [*ACTIVATIONS, "SiLU"]:
        y = g.op("Gemm", x, g.weights(24, 8, axis=1, size=0.8), g.normal(8))
        activated = g.op("Mul", y, g.op("Sigmoid", y)) if kind == "SiLU" else g.op(kind, y)
        g.result(activated, *((-1, 1) if "Sigmoid" in kind or kind == "Tanh" else (-1.8, 6)))
    assert_integer_and_near(ingot, g, target=target)


def test_functions_of_16_bits(ingot):
    g = Quantized(np.int16)
    a, b, c, d = (g.real(-8, 8, 2000) for _ in range(4))
    for kind in ACTIVATIONS:
        g.result(g.op(kind, a), -2, 8)
    g.result(g.op("Exp", g.op("Min", a, 0.0)), 0, 1)
    g.result(g.op("Sin", a), -1, 1)
    g.result(g.op("Log", g.op("Add", a, 9.0)), 0, 3)
    kept, added = g.op("Mul", g.op("Sigmoid", a), c), g.op("Mul", g.op("Sigmoid", b), g.op("Tanh", d))
    g.result(g.op("Add", kept, added), -9, 9)
    assert_integer_and_near(ingot, g)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int32])
def test_a_function_that_varies_over_few_integers_is_exact_next_to_a_tie(ingot, dtype):
    g = Graph()
    limits = np.iinfo(dtype)
    whole = np.r_[limits.min, limits.max, max(limits.min, -40) : 40].astype(dtype)
    x = g.op("Cast", g.input(whole), to=1)
    for kind, at_1 in ("Tanh", np.tanh(1)), ("Sigmoid", 1 / (1 + np.exp(-1))):
        for steps in 20.499, 20.501, 71.499, 71.501:
            g.case("QuantizeLinear", g.op(kind, x), np.float32(at_1 / steps), np.int8(-5))
    assert "float" not in ingot.call("compile", ingot.file(g.model()), "--dump", "graph").stdout
    for got, want in zip(ingot.run(g.model(), g.feeds), run_onnxruntime(g.model(), g.feeds), strict=True):
        np.testing.assert_array_equal(got, want)


def test_a_narrow_peak_is_not_overlooked(ingot):
    g = Quantized(np.int16)
    x = g.op("Sub", g.real(-1000, 1000, 20000), 333.0)
    g.case("QuantizeLinear", g.op("Exp", g.op("Neg", g.op("Mul", x, x))), 1 / 255, np.uint8(0))
    assert_integer_and_near(ingot, g)


def test_what_no_table_can_follow_stays_in_floats(ingot):
    g = Quantized(np.int16)
    x = g.real(-4, 4, 4000)
    g.result(g.op("Reciprocal", x), -50, 50)
    g.result(g.op("ThresholdedRelu", x), 0, 4)
    g.result(g.op("Floor", x), -4, 4)
    for got, want in zip(ingot.run(g.model(), g.feeds), run_onnxruntime(g.model(), g.feeds), strict=True):
        np.testing.assert_array_equal(got, want)


def test_ties_go_to_the_even_side(ingot):
    g = Quantized(np.int8)
    a, b = (g.op("DequantizeLinear", g.input(g.integers(-128, 128, 1, 4, 16, 16, dtype=np.int8)), 0.25) for _ in "ab")
    g.case("QuantizeLinear", g.op("Add", a, b), 0.5, np.int8(3))
    g.case("QuantizeLinear", g.op("AveragePool", a, kernel_shape=[2, 2]), 0.25, np.int8(-7))
    assert_integer_and_near(ingot, g, differing=1e-9)


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_layers_with_16_bits(ingot, dtype):
    g = Quantized(dtype)
    x, long = g.real(-1, 3, 1, 4, 6, 6), g.real(0, 2, 8, 3000)
    g.result(g.op("Relu", g.op("Conv", x, g.weights(5, 4, 3, 3, axis=0), g.normal(5), pads=[1, 1, 1, 1])), 0, 9)
    g.result(g.op("Conv", x, g.weights(4, 1, 3, 3, axis=0), group=4, pads=[1, 1, 1, 1]), -7, 7)
    g.result(g.op("ConvTranspose", x, g.weights(4, 3, 2, 2, axis=1), strides=[2, 2]), -5, 5)
    g.result(g.op("MatMul", long, g.weights(3000, 8, axis=1)), -200, 200)
    g.result(g.op("MatMul", x, g.op("Transpose", x, perm=[0, 1, 3, 2])), -10, 30)
    g.result(g.op("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1]), -1, 3)
    assert_integer_and_near(ingot, g)


@pytest.mark.parametrize(("dtype", "spread"), [(np.int8, 8), (np.uint8, 2000), (np.int16, 100)])
def test_a_scale_for_each_channel(ingot, dtype, spread):
    g = Quantized(dtype)
    sizes = np.geomspace(1 / spread, 1, 6)
    x = g.real(-sizes * g.random.uniform(0.5, 2, 6), 2 * sizes, 1, 6, 8, 8)
    widths = np.linspace(2, 3, 5)
    g.result(g.op("Conv", x, g.weights(5, 6, 3, 3, axis=0), g.normal(5) / 4, pads=[1, 1, 1, 1]), -widths, widths)
    g.result(g.op("Conv", x, g.weights(6, 1, 3, 3, axis=0), group=6, pads=[1, 1, 1, 1]), -5 * sizes, 4 * sizes)
    g.result(g.op("MaxPool", x, kernel_shape=[2, 2]), -sizes, 2.1 * sizes)
    g.result(g.op("AveragePool", x, kernel_shape=[3, 3]), -sizes, 1.3 * sizes)
    g.result(g.op("HardSwish", x), -sizes, 2 * sizes)
    g.result(g.op("Mul", x, g.real(0, np.linspace(0.5, 1, 6), 1, 6, 1, 1)), -2 * sizes, 2 * sizes)
    g.result(g.op("MatMul", g.real(-sizes, sizes, 6, 40, axis=0), g.weights(40, 9, axis=1)), -5 * sizes, 5 * sizes, 0)
    assert_integer_and_near(ingot, g)


def test_a_product_that_stays_float_does_not_round_its_channels_to_one_scale(ingot):
    g = Quantized(np.int8)
    sizes = np.geomspace(1 / 8, 1, 6)
    image, rows = g.real(-sizes, 2 * sizes, 1, 6, 8, 8), g.real(-sizes, 2 * sizes, 9, 6)
    g.case("Conv", image, g.weights(5, 6, 3, 3, axis=0))
    g.case("ConvTranspose", image, g.weights(6, 3, 2, 2, axis=1))
    g.case("Gemm", rows, g.weights(6, 7, axis=1))
    also_quantized = g.op("MatMul", rows, g.weights(6, 7, axis=1))
    g.case("Relu", also_quantized)
    g.result(also_quantized, -5, 5)
    *floats, _ = zip(ingot.run(g.model(), g.feeds), run_onnxruntime(g.model(), g.feeds), strict=True)
    for got, want in floats:
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5)


@pytest.mark.parametrize("axis", [0, 1])
def test_an_embedding_table_stays_in_bytes(ingot, axis):
    g = Quantized(np.int8)
    rows = g.op("Gather", g.weights(500, 64, axis=axis), g.input(g.integers(-500, 500, 2, 9)))
    g.result(g.op("Add", rows, g.weights(64, axis=0)), -2, 2)
    assert_integer_and_near(ingot, g)
    assert ingot.compile(g.model(), target="cortex-m4")[1]["memory"]["constants"] < 500 * 64 * 1.15


def floats_near_steps(scale, steps):
    """Each half step with its neighbours on both sides, and the values that have no step."""
    halves = np.float32(steps * np.float64(scale) / 2).view(np.int32)
    near = (halves[:, None] + np.arange(-2, 3, dtype=np.int32)).view(np.float32).ravel()
    return np.concatenate([near, -near, np.float32([0, -0.0, 1e-42, 1e30, -1e30, np.inf, -np.inf, np.nan])])


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m3"])
def test_a_float_is_quantised_exactly_without_a_float_unit(ingot, target):
    g = Graph()
    for scale, zero in [(2 / 255, np.int8(-1)), (0.25, np.uint8(0)), (1.9999999, np.int8(127)), (3.1e-5, np.uint16(9))]:
        steps = (
            np.arange(1, 530)
            if zero.itemsize == 1
            else np.r_[1:70, g.integers(70, 140000, 400), 2 ** np.arange(18) + 1]
        )
        g.case("QuantizeLinear", g.input(floats_near_steps(np.float32(scale), steps)), scale, zero)
    for got, want in zip(*(ingot.run(g.model(), g.feeds, target=each) for each in (target, "host")), strict=True):
        np.testing.assert_array_equal(got, want)
    assert "__aeabi_f" not in ingot.call("compile", ingot.file(g.model()), "--target", target, "--dump", "asm").stdout
