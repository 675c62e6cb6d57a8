"""Models with so many steps that their entry is written in parts."""

import numpy as np
import pytest
from onnx_models import Graph, assert_same, run_onnxruntime


def chain(g, x):
    """Layers that cannot be fused."""
    for _ in range(270):
        x = g.op("CumSum", g.op("Softmax", x), np.int64(0), reverse=1)
        x = g.op("Add", x, g.normal(3))
    return x


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
def test_a_long_body_sees_its_trip(ingot, target):
    g, body = Graph(), Graph()
    row = body.parameter(np.float32, [2, 3])
    body.output(body.op("Add", chain(body, row), row))
    g.case("Scan", g.floats(3, 2, 3), body=body.graph(), num_scan_inputs=1)
    (got,), (want,) = ingot.run(g.model(), g.feeds, target=target), run_onnxruntime(g.model(), g.feeds)
    assert_same(got, want)


def test_tasks_stay_together(ingot):
    g = Graph()
    x, weights = g.floats(96, 96), g.constant(np.linalg.qr(g.normal(96, 96))[0])
    for _ in range(180):
        x = g.op("MatMul", x, weights)
    model = g.output(x).model()
    target, threads = "x86-64-v2", ["--threads", 3]  # Wider tiles would make only two tasks of each product.
    assert (
        "model.part" in ingot.call("compile", ingot.file(model), "--dump", "llvm", "--target", target, *threads).stdout
    )
    got, want = (ingot.run(model, g.feeds, target=target, flags=flags) for flags in (threads, []))
    np.testing.assert_array_equal(got, want)


def test_a_bad_index_in_a_part_fails_the_inference(ingot):
    g = Graph()
    g.case("Gather", chain(g, g.floats(2, 3)), g.input(np.int64(2)))
    with pytest.raises(AssertionError, match=r"exit status 1.*index"):
        ingot.run(g.model(), g.feeds)
