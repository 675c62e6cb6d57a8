"""Random operators have the right distributions, and follow from the seed."""

import numpy as np
import pytest
from c_programs import build_and_run
from onnx import TensorProto
from onnx_models import Graph
from scipy import stats
from tflite_writer import F32, I64, Model

COUNT = 20_000
LOGITS = np.log(np.float32([[1, 2, 1e-30, 5], [4, 4, 1, 1]])) + 3


def assert_follows(values, distribution, *parameters):
    assert stats.kstest(values.ravel(), distribution, parameters).pvalue > 1e-3


def assert_drawn_by_logits(classes):
    for row, weights in zip(classes, np.exp(LOGITS), strict=True):
        np.testing.assert_allclose(np.bincount(row, minlength=4) / COUNT, weights / weights.sum(), atol=0.015)
    assert 2 not in classes[0]


def test_distributions(ingot):
    g = Graph()
    x = g.input(np.full((2, COUNT), 0.3, np.float32))
    g.case("RandomUniform", shape=[COUNT], low=-2.0, high=6.0)
    g.case("RandomUniformLike", x, dtype=TensorProto.DOUBLE)
    g.case("RandomNormal", shape=[COUNT], mean=3.0, scale=0.5)
    g.case("RandomNormalLike", x)
    g.case("Bernoulli", x, dtype=TensorProto.BOOL)
    g.case("Multinomial", g.input(LOGITS), sample_size=COUNT)
    g.case("Dropout", x, 0.25, True, results=2)
    wide, unit, shifted, normal, coins, classes, dropped, kept = ingot.run(g.model(), g.feeds)
    assert_follows(wide, "uniform", -2, 8)
    assert_follows(unit, "uniform")
    assert_follows(shifted, "norm", 3, 0.5)
    assert_follows(normal, "norm")
    assert (unit.dtype, coins.dtype, classes.dtype, normal.shape) == (np.float64, bool, np.int32, (2, COUNT))
    assert abs(coins.mean() - 0.3) < 0.01 and abs(kept.mean() - 0.75) < 0.01
    np.testing.assert_allclose(dropped, kept * 0.4, rtol=1e-6)
    assert_drawn_by_logits(classes)


def test_tflite_operators(ingot):
    m = Model()
    m.returns(m.op("RANDOM_UNIFORM", [[COUNT]], F32), m.op("RANDOM_STANDARD_NORMAL", [[2, COUNT]], F32))
    m.returns(m.op("MULTINOMIAL", [m.given(F32, LOGITS), COUNT], I64))
    uniform, normal, classes = ingot.run(bytes(m), m.steps[0])
    assert_follows(uniform, "uniform")
    assert_follows(normal, "norm")
    assert_drawn_by_logits(classes)


def draws_everywhere(count):
    """Two equal nodes, and one in a loop."""
    g, body = Graph(), Graph()
    body.parameter(np.int64, [])
    body.case("Identity", body.parameter(bool, []))
    body.case("RandomUniform", shape=[count], seed=1.0)
    for _ in range(2):
        g.case("RandomUniform", shape=[count], seed=1.0)
    g.case("Loop", 20, None, body=body.graph())
    g.case("Neg", g.floats(1))
    return g


def test_nodes_trips_calls_seeds_and_neighbours_are_independent(ingot):
    g = draws_everywhere(4000)
    runs = [
        ingot.run_steps(g.model(), [g.feeds] * 2, flags=["--input-value", f"random_seed={seed}"]) for seed in (0, 1)
    ]
    draws = np.vstack([output for steps in runs for outputs in steps for output in outputs[:3]])
    correlations = np.corrcoef(np.vstack([draws[:, 1:], draws[:, :-1]]))
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.08


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m0plus"])
def test_the_numbers_are_the_same_on_every_target(ingot, target):
    g = draws_everywhere(9)
    for here, there in zip(*(ingot.run(g.model(), g.feeds, target=x) for x in ("host", target)), strict=True):
        np.testing.assert_array_equal(here, there)


def test_the_caller_sets_the_seed(ingot):
    g = Graph()
    g.case("RandomUniformLike", g.floats(1))
    wanted = [ingot.run(g.model(), g.feeds, flags=["--input-value", f"random_seed={x}"])[0][0] for x in (7, 0)]
    folder, manifest = ingot.compile(g.model(), flags=["--wrapper"])
    assert [(x["name"], x["dtype"], x["shape"]) for x in manifest["states"]] == [("random_seed", "uint64", [1])]
    source = """
        #include "model_instance.c"
        static void draw(void) { model_run(); printf("%.9g ", model_output[0]); }
        int main(void) {
          model_seed(7); draw(); draw();
          model_seed(7); draw();
          model_restart(); draw();
          return 0;
        }"""
    first, second, again, restarted = np.float32(build_and_run(folder, source, "model.o"))
    assert first == again == wanted[0] != second and restarted == wanted[1] != first


def test_a_seed_for_a_model_that_draws_nothing(ingot):
    g = Graph()
    g.case("Neg", g.floats(1))
    assert "draws no random numbers" in ingot.refusal(g.model(), flags=["--input-value", "random_seed=1"])
