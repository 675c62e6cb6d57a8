"""A short run of the random graphs. CONTRIBUTING.md says how to make a long one."""

import dataclasses

import numpy as np
import pytest
from onnx_models import Graph, check
from random_onnx.network import Network, Rejected
from random_trials.onnx_cases import of_a_stream, of_fixed_shapes, onnx_case
from random_trials.setting import CONFLICTS, Setting, draw_setting
from random_trials.tflite_cases import tflite_case
from random_trials.trial import Fault, Trial


@pytest.mark.parametrize("seed", range(60))
def test_compiled_code_agrees_with_onnx_runtime(ingot, tmp_path, seed):
    case = onnx_case(seed)
    Trial(ingot.binary, case, draw_setting(case, seed, emulated_share=0.1), tmp_path).run()


@pytest.mark.parametrize("seed", range(20))
def test_compiled_code_agrees_with_litert(ingot, tmp_path, seed):
    case = tflite_case(seed)
    Trial(ingot.binary, case, draw_setting(case, seed, emulated_share=0.1), tmp_path).run()


def with_first_output_times(factor, case):
    name = next(iter(case.expected))
    return dataclasses.replace(case, expected=case.expected | {name: case.expected[name] * np.float32(factor)})


def test_a_small_error_is_seen(ingot, tmp_path):
    firsts = ((case, next(iter(case.expected.values()))) for case in map(of_fixed_shapes, range(70)))
    case = next(case for case, first in firsts if first.dtype == np.float32 and first.any())
    with pytest.raises(Fault, match="off by"):
        Trial(ingot.binary, with_first_output_times(1.001, case), Setting(), tmp_path).run()


def test_noise_in_a_quantised_stream_is_seen(ingot, tmp_path):
    case = with_first_output_times(1.2, of_a_stream(1))
    flags = {
        "model": list(case.flags),
        "quantize": ["--quantize=int16", "--calibration=inputs.npz", *case.calibration_flags],
    }
    with pytest.raises(Fault, match="of noise"):
        Trial(ingot.binary, case, Setting(flags=flags, least_snr=30), tmp_path).run()


def test_each_conflict_is_refused_before_the_model_is_read(ingot, tmp_path):
    case = of_fixed_shapes(0)
    drawn = {name: words for seed in range(300) for name, words in draw_setting(case, seed, 0).flags.items()}
    drawn["quantize"] = ["--quantize=int8", "--calibration=absent"]
    for first, others in CONFLICTS.items():
        for second in others:
            Trial(ingot.binary, case, Setting(flags=drawn), tmp_path).expect_refusal(first, second)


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
