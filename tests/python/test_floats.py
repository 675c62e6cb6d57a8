"""Floats mean what the model wrote (docs/numerics.md). The expected values come from NumPy and exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Graph

f32 = np.float32


def run(ingot, g, **options):
    return ingot.run(g.model(), g.feeds, **options)


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
@pytest.mark.parametrize("after_product", [False, True])
def test_formulas_round_as_they_are_written(ingot, target, after_product):
    x = f32([[1, 0, -1, 255, 41, 0.1, 2.5, 254]])
    chains = [
        [("Sub", 1), ("Mul", 1e9), ("Add", 3)],
        [("Add", 1), ("Div", 2), ("Add", 1e-8)],
        [("Div", 255), ("Sub", 1)],
        [("Div", 41), ("Sub", 1)],
        [("Add", 12582912), ("Sub", 12582912)],
        [("Mul", 0.1), ("Mul", 10), ("Sub", 41)],
    ]
    g = Graph()
    wanted = []
    for chain in chains:
        name, value = g.input(x), x
        if after_product:
            name = g.op("MatMul", name, np.eye(8, dtype=f32))
        for kind, constant in chain:
            name = g.op(kind, name, f32(constant))
            value = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}[kind](
                value, f32(constant)
            )
        g.output(name)
        wanted.append(value)
    np.testing.assert_array_equal(run(ingot, g, target=target), wanted)


def test_the_average_of_equal_pixels_is_that_pixel(ingot):
    g = Graph()
    g.case("AveragePool", g.input(np.full((1, 2, 1, 50), 255, f32)), kernel_shape=[1, 41], pads=[0, 20, 0, 20])
    assert (run(ingot, g)[0] == 255).all()


def test_batch_normalization_subtracts_a_far_mean_first(ingot):
    g = Graph()
    x = g.input(f32([[[1e6, 1e6 + 1, 1e6 - 2]]]))
    g.case("BatchNormalization", x, [0.3], [0.01], [1e6], [1.0], epsilon=0.0)
    np.testing.assert_allclose(run(ingot, g)[0].ravel(), [0.01, 0.31, -0.59], rtol=1e-6)


def test_softplus_keeps_its_tail(ingot):
    g = Graph()
    x = f32([-80, -30, -17, -5, 0, 30])
    g.case("Softplus", g.input(x))
    np.testing.assert_allclose(run(ingot, g)[0], np.logaddexp(0, x.astype(float)), rtol=1e-6)


def test_float16_keeps_the_range_of_float32_between_nodes(ingot):
    g = Graph()
    values = np.float16([[300, 400, 0, 1200]])
    x = g.input(values)
    squares = g.op("Mul", x, x)
    g.case("Div", x, g.op("Sqrt", g.op("ReduceSum", squares)))
    g.case("Sqrt", g.op("Transpose", g.op("Concat", squares, x, axis=0)))
    g.case("Div", g.op("MatMul", x, values.T), np.float16(1300))
    g.case("Cast", squares, to=TensorProto.FLOAT)

    body = Graph()
    body.parameter(np.int64, [])
    goes_on, carried = body.parameter(bool, []), body.parameter(np.float16, [1, 4])
    body.case("Identity", goes_on)
    body.case("Mul", carried, np.float16(100))
    g.case("Div", g.op("Loop", 2, True, x, body=body.graph()), np.float16(10000))

    wide = values.astype(f32)
    wanted = [np.float16(wide / 1300), np.float16(np.sqrt(np.vstack([wide**2, wide])).T), [[1300]], wide**2, values]
    for got, want in zip(run(ingot, g), wanted, strict=True):
        np.testing.assert_array_equal(got, want)


def test_a_float16_product_takes_a_factor_that_float16_cannot_hold(ingot):
    g = Graph()
    g.case("Gemm", g.input(np.float16([[1024]])), np.float16([[1024]]), alpha=2.0**-30)
    assert run(ingot, g)[0] == 2**-10


def test_an_explicit_cast_to_float16_rounds(ingot):
    g = Graph()
    for dtype in (f32, np.float64):
        narrow = g.op("Cast", g.input(dtype([2049, 70000, 1 + 2**-11 + 2**-40])), to=TensorProto.FLOAT16)
        g.case("Cast", g.op("Mul", narrow, np.float16(0.5)), to=TensorProto.FLOAT)
    np.testing.assert_array_equal(run(ingot, g), [[1024, np.inf, 0.5], [1024, np.inf, 0.5 + 2**-11]])


HALF = Fraction(1, 2)
COORDINATES = {
    "half_pixel": lambda i, scale, size, count: (i + HALF) / scale - HALF,
    "half_pixel_symmetric": lambda i, scale, size, count: (size - count / scale) / 2 + (i + HALF) / scale - HALF,
    "asymmetric": lambda i, scale, size, count: i / scale,
    "align_corners": lambda i, scale, size, count: Fraction(i * (size - 1), count - 1),
}
NEAREST = {
    "round_prefer_floor": lambda at: math.ceil(at - HALF),
    "round_prefer_ceil": lambda at: math.floor(at + HALF),
    "floor": math.floor,
    "ceil": math.ceil,
}


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_nearest_resize_takes_the_exact_index(ingot, coordinates):
    g = Graph(19)
    wanted = []
    for (size, count), nearest in itertools.product([(20, 6), (28, 42), (14, 46), (21, 7), (15, 9)], NEAREST):
        x = g.input(np.arange(size, dtype=f32))
        modes = {"coordinate_transformation_mode": coordinates, "nearest_mode": nearest}
        places = [COORDINATES[coordinates](i, Fraction(count, size), size, count) for i in range(count)]
        for target in ([None, [count]], [[count / size]]):
            if target[0] is None or f32(count / size) * f32(size) == count:
                g.case("Resize", x, None, *target, **modes)
                wanted.append([min(max(NEAREST[nearest](at), 0), size - 1) for at in places])
    assert [got.tolist() for got in run(ingot, g)] == wanted


def test_linear_resize_keeps_a_nan_from_outputs_that_give_it_no_weight(ingot):
    g = Graph(19)
    x = g.input(f32([1, np.nan, 3]))
    g.case("Resize", x, None, None, [5], mode="linear", coordinate_transformation_mode="align_corners")
    np.testing.assert_array_equal(run(ingot, g)[0], [1, np.nan, np.nan, np.nan, 3])
