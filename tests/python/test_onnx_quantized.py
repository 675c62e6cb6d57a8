"""Quantised models stay within a count of their float meaning, and keep their weights as bytes."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from onnx_models import Graph, assert_same, check, run_onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

CLASSES = 64
FEATURES = 16 * 4 * 4


def test_quantize_and_dequantize(ingot):
    g = Graph()
    ties = g.input(np.float32([-1000, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 1e6]))
    for zero in (np.int8(-3), np.uint8(128), np.int16(5), None):
        g.case("DequantizeLinear", g.case("QuantizeLinear", ties, 1.0, zero), 0.25, zero)
    x = g.floats(2, 3, 5)
    for shape, layout in [((3,), {}), ((5,), {"axis": -1}), ((2, 3, 3), {"axis": 2, "block_size": 2})]:
        parameters = [np.abs(g.normal(*shape)) / 20, g.integers(-9, 9, *shape, dtype=np.int8)]
        g.case("DequantizeLinear", g.case("QuantizeLinear", x, *parameters, **layout), *parameters, **layout)
    g.initializers.append(helper.make_tensor("nibbles", TensorProto.INT4, [5], [-8, -1, 0, 3, 7]))
    g.case("Mul", x, g.op("DequantizeLinear", "nibbles", 0.5))
    g.case("DynamicQuantizeLinear", x, results=3)
    g.case("DynamicQuantizeLinear", g.input(np.zeros(3, np.float32)), results=3)
    check(ingot, g)


def test_integer_products(ingot):
    g = Graph()

    def data(*shape):
        return g.integers(0, 256, *shape, dtype=np.uint8)

    a, image = g.input(data(2, 3, 9)), g.input(data(1, 4, 5, 5))
    g.case("MatMulInteger", a, data(9, 4))
    g.case("MatMulInteger", a, data(9, 4), np.uint8(7), data(4))
    g.case("MatMulInteger", a, data(9, 4), g.input(np.uint8(200)), np.uint8(100))
    g.case("ConvInteger", image, data(6, 2, 3, 3), np.uint8(9), np.uint8(130), pads=[1, 1, 1, 1], group=2)
    g.case("ConvInteger", image, data(3, 4, 2, 2), g.input(np.uint8(77)), pads=[1, 0, 0, 1])
    check(ingot, g)


def test_a_sum_is_rounded_once(ingot):
    g = Graph()
    sums, zero = g.input(np.arange(256, dtype=np.uint8).reshape(-1, 1)), np.uint8(0)
    g.case("QLinearMatMul", sums, 0.3001, zero, np.uint8([[1]]), 1.0, zero, 1.0, zero)
    check(ingot, g)


def assert_within_a_count(ingot, g):
    wanted = run_onnxruntime(g.model(), g.feeds)
    for output, got, want in zip(g.outputs, ingot.run(g.model(), g.feeds), wanted, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape), output.name
        difference = np.abs(got.astype(int) - want)
        assert difference.max() <= 1 and difference.mean() < 0.1, output.name


def test_each_layer_is_within_a_count(ingot):
    g = Graph()

    def real(stored, scale, zero, **layout):
        return g.op("DequantizeLinear", stored, scale, zero, **layout)

    def weights(*shape, axis):
        scales = g.random.uniform(0.001, 0.003, shape[axis]).astype(np.float32)
        return real(g.integers(-127, 128, *shape, dtype=np.int8), scales, np.zeros(shape[axis], np.int8), axis=axis)

    def layer(result, scale=0.05):
        g.case("QuantizeLinear", result, scale, np.int8(-20))

    x = real(g.input(g.integers(-128, 128, 1, 4, 6, 6, dtype=np.int8)), 0.04, np.int8(11))
    rows = g.op("Reshape", x, [4, 36])
    convolved = g.op("Conv", x, weights(5, 4, 3, 3, axis=0), g.normal(5), pads=[1, 1, 1, 1])
    layer(convolved)
    layer(convolved, 0.00001)
    layer(g.op("Relu", convolved))
    layer(g.op("Add", g.op("Clip", convolved, -1.0, 2.0), 0.5))
    layer(g.op("Conv", x, weights(5, 4, 3, 3, axis=1)))
    layer(g.op("ConvTranspose", x, weights(4, 3, 2, 2, axis=1), g.normal(3), strides=[2, 2]))
    layer(g.op("Add", g.normal(7), g.op("MatMul", rows, g.op("Transpose", weights(7, 36, axis=0)))))
    layer(g.op("Gemm", rows, weights(7, 36, axis=0), g.normal(7), transB=1, alpha=0.5))
    layer(g.op("MatMul", rows, g.op("Transpose", rows)), 2.0)
    layer(g.op("MatMul", g.floats(2, 36), weights(36, 7, axis=1)))
    layer(g.op("AveragePool", x, kernel_shape=[3, 3], pads=[1, 1, 1, 1]))
    layer(g.op("GlobalAveragePool", x))
    layer(g.op("ReduceMean", x, [2, 3]))
    layer(g.op("ReduceMean", rows, [0], keepdims=0))
    layer(g.op("MaxPool", g.op("Pad", x, [0, 0, 2, 0, 0, 0, 0, 2]), kernel_shape=[2, 2]))
    layer(g.op("Concat", x, g.op("Sigmoid", x), axis=1))
    assert_within_a_count(ingot, g)


def test_a_mean_of_quantised_numbers_stores_no_floats(ingot):
    g = Graph()
    x = g.op("DequantizeLinear", g.input(g.integers(-128, 128, 1, 32, 32, 16, dtype=np.int8)), 0.04, np.int8(11))
    g.case("QuantizeLinear", g.op("ReduceMean", x, [1, 2]), 0.01, np.int8(-20))
    assert_within_a_count(ingot, g)
    _, manifest = ingot.compile(g.model(), target="cortex-m0plus")
    assert manifest["memory"]["activations"] < 1024


def test_operators_of_onnx_runtime(ingot):
    g = Graph()
    into = [0.03, np.uint8(120)]

    def stored(*shape):
        return [g.input(g.integers(0, 256, *shape, dtype=np.uint8)), 0.02, np.uint8(100)]

    x = stored(1, 4, 6, 3)
    g.case("com.microsoft.QLinearAveragePool", *x, *into, kernel_shape=[2, 3], channels_last=1)
    g.case("com.microsoft.QLinearGlobalAveragePool", *x, *into, channels_last=1)
    g.case("com.microsoft.QLinearSoftmax", *x, 1 / 256, np.uint8(0), axis=2, opset=13)
    g.case("com.microsoft.QLinearWhere", g.input(g.normal(1, 4, 6, 3) > 0), *x, *stored(3), *into)
    weights = [g.integers(0, 256, 5, 9, dtype=np.uint8), 0.001, np.uint8(131)]
    bias = g.integers(-9000, 9000, 5, dtype=np.int32)
    g.case("com.microsoft.QGemm", *stored(2, 9), *weights, bias, *into, transB=1, alpha=2.0)
    assert_within_a_count(ingot, g)


def test_quantized_ports_report_their_scales(ingot):
    g = Graph()
    x = g.op("DequantizeLinear", g.input(np.int8([1, 2])), 0.5, np.int8(3))
    g.case("QuantizeLinear", g.op("Tanh", x), 0.125, np.uint8(100))
    manifest = ingot.compile(g.model())[1]
    ports = manifest["inputs"] + manifest["outputs"]
    assert [(port["scale"], port["zero_point"]) for port in ports] == [(0.5, 3), (0.125, 100)]


@pytest.fixture
def network(tmp_path):
    """A float model's file, and inputs for it."""
    g = Graph(17)
    x = g.input(g.normal(1, 3, 8, 8), "x")
    a = g.op("Relu", g.op("Conv", x, g.normal(8, 3, 3, 3) / 5, g.normal(8), pads=[1, 1, 1, 1]))
    b = g.op("LeakyRelu", g.op("Conv", a, g.normal(8, 1, 3, 3) / 3, group=8, pads=[1, 1, 1, 1]))
    gated = g.op("Mul", g.op("Add", a, b), g.op("Sigmoid", g.op("GlobalAveragePool", b)))
    tiles = {"kernel_shape": [2, 2], "strides": [2, 2]}
    pooled = g.op("Concat", g.op("MaxPool", a, **tiles), g.op("AveragePool", gated, **tiles), axis=1)
    y = g.op("Gemm", g.op("Flatten", pooled), g.normal(CLASSES, FEATURES) / 16, g.normal(CLASSES), transB=1)
    g.outputs.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, [1, CLASSES]))
    onnx.save(g.model(), tmp_path / "float.onnx")
    return tmp_path / "float.onnx", [{"x": g.normal(1, 3, 8, 8)} for _ in range(8)]


class Samples(quantization.CalibrationDataReader):
    def __init__(self, samples):
        self.samples = iter(samples)

    def get_next(self):
        return next(self.samples, None)


def assert_weights_are_bytes(ingot, path):
    assert ingot.compile(path, target="cortex-m4")[1]["memory"]["constants"] < 1.25 * CLASSES * FEATURES


@pytest.mark.parametrize(
    ("form", "activations", "per_channel"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, True),
        (QuantFormat.QDQ, QuantType.QUInt8, False),
        (QuantFormat.QOperator, QuantType.QUInt8, True),
    ],
)
def test_static_quantization(ingot, network, form, activations, per_channel):
    source, samples = network
    path = source.with_name("quantized.onnx")
    # With 7-bit weights, ONNX Runtime's kernels for AVX2 cannot saturate.
    options = {"activation_type": activations, "per_channel": per_channel, "reduce_range": True}
    quantization.quantize_static(source, path, Samples(samples), form, **options)
    graph = onnx.load(path).graph
    last = next(node for node in graph.node if node.output[0] == graph.output[0].name)
    step = next(onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer if tensor.name == last.input[1])
    for sample, (got,) in zip(samples, ingot.run_steps(path, samples), strict=True):
        assert np.abs(np.round((got - run_onnxruntime(path, sample)[0]) / step)).max() <= 1
    assert_weights_are_bytes(ingot, path)


def test_dynamic_quantization(ingot, tmp_path):
    g = Graph(17)
    y = g.op("MatMul", g.floats(2, FEATURES), g.normal(FEATURES, CLASSES))
    g.outputs.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, [2, CLASSES]))
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(g.model(), path, per_channel=True, reduce_range=True)
    assert_same(ingot.run(path, g.feeds)[0], run_onnxruntime(path, g.feeds)[0])
    assert_weights_are_bytes(ingot, path)
