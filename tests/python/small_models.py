"""Models for tests that are about the command or the bundle, not about an operator."""

import numpy as np
import onnx


def model_from_text(graph):
    """From a graph's signature and body, in ONNX's text syntax."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : 21]> test {graph}')


def counter_model():
    """With `--state sum=next`, y is minus the sum of all x so far."""
    return model_from_text(
        "(float[2] x, float[2] sum) => (float[2] y, float[2] next) { next = Add(x, sum) y = Neg(next) }"
    )


def dense_model():
    """y = relu(x @ weights). The weights are small integers, so sums of them are exact."""
    weights = np.random.default_rng(0).integers(-4, 6, (8, 5)).astype(np.float32)
    model = model_from_text("(float[1, 8] x) => (float[1, 5] y) { product = MatMul(x, w) y = Relu(product) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    return model, weights
