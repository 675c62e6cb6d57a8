"""A short run of the random ONNX graphs. CONTRIBUTING.md says how to make a long one."""

import dataclasses

import numpy as np
import pytest
from onnx_models import Graph, check
from random_onnx.generate import generate
from random_onnx.network import Network, Rejected
from random_onnx.trial import Setting, try_case


@pytest.mark.parametrize("seed", range(70))
def test_compiled_code_agrees_with_onnx_runtime(ingot, tmp_path, seed):
    assert try_case(ingot.binary, generate(seed), Setting.of(seed, emulated_share=0.1), tmp_path) is None


def test_a_small_error_is_seen(ingot, tmp_path):
    case = next(
        case for case in map(generate, range(70)) if case.expected[0].dtype == np.float32 and case.expected[0].any()
    )
    wrong = dataclasses.replace(case, expected=[case.expected[0] * np.float32(1.001), *case.expected[1:]])
    assert "off by" in try_case(ingot.binary, wrong, Setting("host", "speed", verifies=False), tmp_path)


def test_each_element_has_the_tolerance_of_its_own_terms():
    net = Network(seed=0)
    x = net.input(np.float32([[1e6, 1e6], [1, -1]]))
    large, cancelled = net.op("ReduceSum", x, [1]).tolerance().ravel()
    assert 10 < large <= 200
    assert 1e-6 < cancelled <= 2e-4
    assert net.op("Div", x, np.float32(3)).tolerance().max() < 1e-37


def test_a_result_that_hangs_on_a_rounding_is_rejected():
    net = Network(seed=0)
    x = net.input(np.array([0.25, 4], np.float32))
    assert net.exact("Floor", net.op("Mul", x, np.float32(1.5))).value.tolist() == [0, 6]
    with pytest.raises(Rejected):
        net.exact("Floor", net.op("Sqrt", x))


def test_scattered_bools_are_added_and_multiplied_logically(ingot):
    g = Graph()
    data, updates = g.input([False, False, True, True]), g.input([False, True, False, True, True])
    for reduction in ("add", "mul"):
        g.case("ScatterElements", data, [0, 1, 2, 3, 3], updates, reduction=reduction)
    check(ingot, g)
