"""Attention is one kernel however it is spelled, and gives what ONNX Runtime does."""

import numpy as np
import pytest
from onnx_models import Graph, run_onnxruntime

f32 = np.float32
HEADS, STEPS, SIZE = 4, 70, 16
CAUSAL = np.tril(np.ones((STEPS, STEPS), bool))


def heads(g, order=(0, 2, 1, 3)):
    return g.op("Transpose", g.floats(1, STEPS, HEADS, SIZE), perm=order)


def products(g):
    return g.op("MatMul", heads(g), heads(g, (0, 2, 3, 1)))


def attend(g, scores):
    return g.op("MatMul", g.op("Softmax", scores, axis=-1), heads(g))


def added_mask(g):
    mask = np.where(CAUSAL, f32(0), np.finfo(f32).min)
    return attend(g, g.op("Add", g.op("Div", products(g), f32(4)), mask))


def chosen_mask(g):
    return attend(g, g.op("Where", CAUSAL, g.op("Mul", products(g), f32(0.25)), f32(-1e4)))


def rows_without_nan(g):
    mask = g.input(np.where(np.tril(CAUSAL, -1), f32(0), f32(-np.inf)))
    weights = g.op("Softmax", g.op("Add", products(g), mask), axis=-1)
    return g.op("MatMul", g.op("Where", g.op("IsNaN", weights), f32(0), weights), heads(g))


def batches_of_heads(g):
    scores = g.op("MatMul", g.floats(HEADS, STEPS, SIZE), g.floats(HEADS, SIZE, STEPS))
    biased = g.op("Add", g.op("Reshape", scores, [2, 2, STEPS, STEPS]), g.floats(2, 1, 1, STEPS))
    weights = g.op("Softmax", g.op("Reshape", biased, [HEADS, STEPS, STEPS]), axis=-1)
    return g.op("Add", g.op("MatMul", weights, g.floats(HEADS, STEPS, SIZE)), g.floats(HEADS, STEPS, SIZE))


def operator(g):
    return g.op("Attention", heads(g), g.floats(1, 2, STEPS, SIZE), g.floats(1, 2, STEPS, SIZE), is_causal=1)


def program(ingot, g, *flags):
    return ingot.call("compile", ingot.file(g.model()), "--dump", "program", *flags).stdout


def assert_right(ingot, g, *flags):
    for got, want in zip(ingot.run(g.model(), g.feeds, flags=flags), run_onnxruntime(g.model(), g.feeds), strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("spelling", [added_mask, chosen_mask, rows_without_nan, batches_of_heads, operator])
def test_each_spelling_is_one_kernel(ingot, spelling):
    g = Graph(opset=23)
    g.output(spelling(g))
    text = program(ingot, g)
    assert text.count("= attention (") == 1
    assert "= softmax" not in text
    assert_right(ingot, g)


@pytest.mark.parametrize("flags", [["--threads", 3], ["--optimize", "ram"], ["--updatable"]])
def test_other_schedules(ingot, flags):
    g = Graph()
    g.output(g.op("MatMul", added_mask(g), g.normal(SIZE, SIZE)))
    assert "= attention (" in program(ingot, g, *flags)
    assert_right(ingot, g, *flags)


@pytest.mark.parametrize("flags", [["--yield-every", 50000], ["--emit", "c"], ["--target", "cortex-m55"]])
def test_where_the_layers_stay_apart(ingot, flags):
    g = Graph()
    g.output(added_mask(g))
    assert "= softmax" in program(ingot, g, *flags)


def test_weights_that_are_an_output_are_stored(ingot):
    g = Graph()
    g.case("MatMul", g.case("Softmax", products(g), axis=-1), heads(g))
    assert "= attention (" not in program(ingot, g)
    assert_right(ingot, g)


def test_weights_that_are_also_resized_are_stored(ingot):
    g = Graph()
    weights = g.op("Softmax", products(g), axis=-1)
    g.case("MatMul", weights, heads(g))
    g.case("Resize", weights, None, f32([1, 1, 2, 1]), mode="linear")
    assert_right(ingot, g)


def test_memory_does_not_hold_the_scores(ingot):
    steps = 1024
    g = Graph()
    scores = g.op("MatMul", g.floats(2, steps, SIZE), g.floats(2, SIZE, steps))
    g.case("MatMul", g.op("Softmax", scores, axis=-1), g.floats(2, steps, SIZE))
    _, manifest = ingot.compile(g.model())
    assert manifest["memory"]["activations"] < steps * steps * 4 / 8
