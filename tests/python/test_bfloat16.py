"""Bfloat16 is read as the float32 whose upper half it is."""

import numpy as np
from ml_dtypes import bfloat16
from onnx import TensorProto, helper
from onnx_models import Graph
from tflite_writer import F32, Format, Model

WEIGHTS = np.float32([[1.5, -3e38, 1e-30], [0.1, 7, -0.0]]).astype(bfloat16)


def test_weights_casts_and_ports(ingot):
    g = Graph()
    g.case("Cast", g.constant(WEIGHTS), to=TensorProto.FLOAT)
    g.initializers.append(helper.make_tensor("listed", TensorProto.BFLOAT16, WEIGHTS.shape, WEIGHTS.ravel()))
    g.case("MatMul", g.parameter(bfloat16, [1, 2], "x"), "listed")
    ties = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -1.001, 3.4e38, np.inf, np.uint32(0x7FFFFFFF).view(np.float32)])
    g.case("Cast", g.op("Cast", g.input(ties), to=TensorProto.BFLOAT16), to=TensorProto.FLOAT)
    widened, product, rounded = ingot.run(g.model(), [np.float32([[0, 2]]), ties])
    np.testing.assert_array_equal(widened, WEIGHTS.astype(np.float32))
    np.testing.assert_array_equal(product, 2 * widened[1:])
    np.testing.assert_array_equal(rounded, ties.astype(bfloat16).astype(np.float32))
    assert "'x' is bfloat16 in the model" in ingot.call("inspect", ingot.file(g.model())).stderr


def test_tflite_weights_and_casts(ingot):
    m = Model()
    x = m.given(F32, np.full(WEIGHTS.shape, 1.001))
    rounded = m.op("CAST", [m.op("CAST", [x], Format("bfloat16"))], F32)
    m.returns(m.op("MUL", [rounded, m.op("CAST", [m.constant(WEIGHTS, Format("bfloat16"))], F32)]))
    np.testing.assert_array_equal(ingot.run(bytes(m), m.steps[0])[0], WEIGHTS.astype(np.float32))
