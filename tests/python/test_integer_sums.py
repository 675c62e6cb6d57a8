"""Sums beyond int32, where the reference runtimes wrap too, against the real numbers that they stand for."""

import numpy as np
import pytest
from onnx_models import Graph
from tflite_writer import I16, VALID, Format, Model

BYTE = Format("int8", 0.05, -128)


class RealCases(Model):
    def __init__(self):
        super().__init__()
        self.wanted = []

    def reals(self, format, stored):
        return self.given(format, stored), (np.asarray(stored, np.float64) - format.zero) * np.float32(format.scale)

    def near(self, reals, name, inputs, out, tolerance=1, **options):
        self.case(name, inputs, out, tolerance=tolerance, **options)
        limits = np.iinfo(out.dtype)
        stored = np.round(np.asarray(reals) / np.float32(out.scale)) + out.zero
        self.wanted.append(np.clip(stored, limits.min, limits.max).astype(out.dtype))


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def long_rows(length, top):
    """Level; level in its first half; and with one element above the rest."""
    rows = np.zeros((3, length))
    rows[1, length // 2 :] = -top
    rows[2, 5] = top
    return rows


def test_softmax_and_norms_of_long_rows(ingot):
    m = RealCases()
    x, real = m.reals(Format("int8", 0.1), long_rows(16384, 100))
    m.near(softmax(real), "SOFTMAX", [x], Format("int8", 1 / 256, -128), beta=1.0)
    m.near(np.log(softmax(real)), "LOG_SOFTMAX", [x], Format("int8", 1 / 16, 127))
    x, real = m.reals(Format("int8", 0.1), long_rows(16384, 100)[:2])
    m.near(softmax(real), "SOFTMAX", [x], Format("int16", 1 / 65536, -32768), beta=1.0, tolerance=0)
    x, real = m.reals(I16, np.zeros((1, 70000)))
    m.near(softmax(real), "SOFTMAX", [x], Format("int16", 1 / 32768), beta=1.0)
    x, real = m.reals(BYTE, np.full((1, 40000), 127))
    m.near(real / np.linalg.norm(real), "L2_NORMALIZATION", [x], Format("int8", 1 / 128), tolerance=0)
    m.check(ingot, [m.wanted])


def test_means_pools_and_running_sums(ingot):
    m = RealCases()
    x, real = m.reals(I16, m.random(I16, (1, 300, 300, 1), 30000) * np.int16([1, -1]))
    m.near(real.mean((1, 2)), "MEAN", [x, [1, 2]], I16)
    m.near(real.sum((1, 2)), "SUM", [x, [1, 2]], I16.scaled(10**5))
    m.near(real.sum((1, 2)), "SUM", [x, [1, 2]], I16.scaled(0.01), tolerance=0)
    window = {"padding": VALID, "strideW": 1, "strideH": 1, "filterWidth": 299, "filterHeight": 300}
    pooled = np.stack([real[:, :, i : i + 299].mean((1, 2)) for i in range(2)], 1)[None]
    m.near(pooled, "AVERAGE_POOL_2D", [x], I16, **window)
    x, real = m.reals(BYTE, m.random(BYTE, (40,), 100))
    m.near(real.cumsum(), "CUMSUM", [x, 0], BYTE.scaled(40))
    m.near(real * 20, "ADD_N", [x] * 20, BYTE.scaled(20))
    m.check(ingot, [m.wanted])


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_deep_products_and_large_biases(ingot, target):
    m = RealCases()

    def dense(format, depth, bias, out):
        x, real = m.reals(format, np.full((1, depth), np.iinfo(format.dtype).max))
        weights = np.repeat([[127], [-127], [3]], depth, 1)
        step = np.float32(format.scale) * np.float32(0.01)
        operands = [x, m.constant(weights, Format("int8", 0.01)), m.constant(bias, Format("int32", float(step)))]
        m.near(
            real @ weights.T * np.float32(0.01) + np.multiply(bias, step, dtype=float), "FULLY_CONNECTED", operands, out
        )

    dense(BYTE, 70000, [0, 0, 0], Format("int8", 1e4))
    dense(I16, 600, [0, 0, 0], Format("int16", 0.2))
    dense(BYTE, 8, [2**31 - 1, -(2**31), 0], Format("int8", 1e4))
    dense(BYTE, 8, [0, 0, 0], Format("int8", 1e-8))
    for got, want in zip(ingot.run(m, m.steps[0], target=target), m.wanted, strict=True):
        np.testing.assert_allclose(got, want, atol=1, rtol=0)


def test_onnx_products_and_means(ingot):
    g = Graph()
    x = g.input(np.full((1, 70000), 255, np.uint8))
    weights = np.repeat(np.int8([[127, -127, 3]]), 70000, 0)
    g.case("QLinearMatMul", x, 1.0, np.uint8(0), weights, 1.0, np.int8(0), 2e7, np.uint8(128))
    g.case("ReduceMean", g.input(np.int32([2**31 - 1, 2**31 - 3])))
    product, mean = ingot.run(g.model(), g.feeds)
    assert product.tolist() == [[round(255 * 70000 * w / 2e7) + 128 for w in (127, -127, 3)]]
    assert mean.tolist() == [2**31 - 2]
