"""Models for tests that are about the command or the bundle, not about an operator."""

import numpy as np
import onnx

# The types and operations for which LLVM is likeliest to call a library.
AWKWARD = """
(float[19] x, float16[19] h, double[19] d, int64[19] n) => (float[19] a, float16[19] b, float16[19] c, int64[19] e,
                                                            float[19] f, float[3, 40] g) {
    rounded = Round(x)  floored = Floor(x)  larger = Max(rounded, floored)  size = Abs(x)  root = Sqrt(size)
    a = Add(larger, root)
    b = Mul(h, h)
    c = Cast<to = 10>(d)
    seven = Constant<value = int64 {7}>()  big = Constant<value = int64 {100000000000}>()
    scaled = Mul(n, big)  divisor = Add(n, seven)  e = Div(scaled, divisor)
    f = Cast<to = 1>(e)
    shape = Constant<value = int64[2] {3, 40}>()  g = ConstantOfShape(shape)
}
"""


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
