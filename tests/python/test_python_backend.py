"""`ingot.backend`, with ONNX's own runner on a sample of the cases in its package."""

import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx.backend.test.runner import Runner
from small_models import model_from_text

import ingot.backend

# From the second line on, an input decides a shape.
SAMPLE = """
    add_bcast and2d cast_FLOAT_to_FLOAT16 gemm_all_attributes if lstm_defaults maxpool_2d_default qlinearconv constant
    reshape_negative_dim slice_neg_steps top_k reduce_sum_empty_axes_input_noop range_float_type_positive_delta
    resize_upsample_scales_linear constantofshape_int_zeros
"""
RELU = model_from_text("(float[n, 2] x) => (float[n, 2] y) { y = Relu(x) }")
X = np.array([[1, -2], [-3, 4], [5, 6]], np.float32)


class SampleRunner(Runner):
    def _add_model_test(self, model_test, kind):
        if model_test.name.removeprefix("test_") in SAMPLE.split():
            super()._add_model_test(model_test, kind)


def test_onnx_runner_passes_a_sample():
    result = unittest.TestResult()
    SampleRunner(ingot.backend, __name__).test_suite.run(result)
    assert (result.errors, result.failures) == ([], [])
    assert result.testsRun - len(result.skipped) == len(SAMPLE.split())


def test_code_is_compiled_once_for_each_signature(monkeypatch):
    loaded = []
    monkeypatch.setattr(ingot.backend, "load", lambda model: loaded.append(ingot.load(model)) or loaded[-1])
    prepared = ingot.backend.prepare(model_from_text("(float[n, 2] x, int64[2] s) => (y) { y = Reshape(x, s) }"))
    for x, shape in [(X, (2, 3)), (X + 1, (2, 3)), (X, (1, 6)), (X[:2], (1, 4)), (X + 2, (2, 3))]:
        assert np.array_equal(prepared.run([x, np.array(shape)]).y, x.reshape(shape))
    assert [[tensor.shape for tensor in model.inputs] for model in loaded] == [[(3, 2)], [(3, 2)], [(2, 2)]]


def test_the_forms_of_a_call():
    prepared = ingot.backend.prepare(RELU, optimize="size")
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(prepared.run, [[X], {"x": X}, X]))
    results += [ingot.backend.run_model(RELU, [X]), ingot.backend.run_node(RELU.graph.node[0], [X], opset_version=14)]
    for outputs in results:
        assert np.array_equal(outputs[0], np.maximum(X, 0)) and outputs["y"] is outputs[0]


def test_an_initializer_is_a_default():
    model = model_from_text("(float[2] x, float[2] b) => (float[2] y) <float[2] b = {10, 20}> { y = Add(x, b) }")
    prepared = ingot.backend.prepare(model)
    assert prepared.run([X[0]]).y.tolist() == [11, 18]
    assert prepared.run({"x": X[0], "b": X[2]}).y.tolist() == [6, 4]


def test_labels_come_back_as_strings():
    node = onnx.helper.make_node(
        "LabelEncoder", ["x"], ["y"], domain="ai.onnx.ml", keys_int64s=[7], values_strings=["a"]
    )
    assert ingot.backend.run_node(node, [np.int64([0, 7])])[0].tolist() == ["_Unused", "a"]


def test_refusals():
    strings = model_from_text("(string[1] x) => (string[1] y) { y = Identity(x) }")
    assert ingot.backend.is_compatible(RELU)
    assert not ingot.backend.is_compatible(RELU, "CUDA") and not ingot.backend.is_compatible(strings)
    with pytest.raises(ingot.UsageError, match="CUDA"):
        ingot.backend.prepare(RELU, "CUDA:0")
    with pytest.raises(ingot.UnsupportedError, match="'x'"):
        ingot.backend.run_model(strings, [np.array(["a"])])
    with pytest.raises(ingot.UnsupportedError, match="ImageDecoder"):
        ingot.backend.run_node(onnx.helper.make_node("ImageDecoder", ["x"], ["y"]), [X])
    for x, message in [(X.T, r"shape \(None, 2\), not \(2, 3\)"), (X.astype(np.int32), "must be float32")]:
        with pytest.raises(ingot.InvalidError, match=message):
            ingot.backend.run_model(RELU, [x])
