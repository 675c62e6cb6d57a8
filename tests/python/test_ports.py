"""Ports in another form than the model's: quantised, channels last, or raw pixels."""

import numpy as np
import pytest
from onnx_models import Graph, assert_same, run_onnxruntime
from tflite_writer import F32, Format, Model

IMAGENET = ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375])


def pixels_flag(mean, deviation):
    return ["--pixels", "x=" + "/".join(",".join(map(str, np.ravel(part))) for part in (mean, deviation))]


def formats(ports):
    return [(port["dtype"], port.get("scale"), port.get("zero_point")) for port in ports]


def graph_of(ingot, model, flags):
    return ingot.call("compile", ingot.file(model), "--dump", "graph", *flags).stdout


@pytest.mark.parametrize("zero", [np.int8(-3), np.uint8(255), np.int16(700)])
def test_quantized_ports_of_onnx(ingot, zero):
    g = Graph()
    stored = g.integers(np.iinfo(zero.dtype).min, np.iinfo(zero.dtype).max, 2, 3, 4, dtype=zero.dtype)
    x = g.input((stored.astype(np.float32) - zero) * np.float32(0.03125), "x")
    real = g.op("DequantizeLinear", g.op("QuantizeLinear", g.op("Transpose", x), 0.03125, zero), 0.03125, zero)
    result = g.op("QuantizeLinear", g.op("Abs", real), 0.0625, np.int8(-100))
    g.case("Flatten", g.op("Neg", g.op("Neg", g.op("DequantizeLinear", result, 0.0625, np.int8(-100)))))
    g.case("Transpose", g.op("DequantizeLinear", result, 0.0625, np.int8(-100)))
    flags = ["--quantized-inputs", "--quantized-outputs"]
    manifest = ingot.compile(g.model(), flags=flags)[1]
    assert formats(manifest["inputs"]) == [(zero.dtype.name, 0.03125, zero)]
    assert formats(manifest["outputs"])[1] == ("int8", 0.0625, -100)
    got, want = ingot.run(g.model(), [stored], flags=flags), run_onnxruntime(g.model(), g.feeds)
    assert_same(got[0], want[0])
    assert_same(got[1], (want[1] / 0.0625 - 100).astype(np.int8))


def test_quantized_ports_of_tflite(ingot):
    m = Model()
    stored = Format("uint8", 0.1, 130)
    m.case("DEQUANTIZE", [m.op("QUANTIZE", [m.input(F32, [7])], stored, shape=[7])], F32)
    flags = ["--quantized-inputs", "--quantized-outputs", "--uint8-as-int8"]
    manifest = ingot.compile(bytes(m), flags=flags)[1]
    assert formats(manifest["inputs"] + manifest["outputs"]) == [("int8", pytest.approx(0.1), 2)] * 2
    x = np.int8([-128, -5, 0, 1, 2, 3, 127])
    assert_same(ingot.run(bytes(m), [x], flags=flags)[0], x)


def test_a_port_that_is_more_than_quantised_stays_float(ingot, tmp_path):
    g = Graph()
    shared, twice, truncated, channels = (g.input(g.normal(2, 3), name) for name in ["a", "b", "c", "d"])
    g.case("Add", shared, g.op("DequantizeLinear", g.op("QuantizeLinear", shared, 0.1), 0.1))
    g.case("Max", g.op("QuantizeLinear", twice, 0.1), g.op("QuantizeLinear", twice, 0.2))
    g.case("Cast", truncated, to=3)
    g.case("DequantizeLinear", g.op("QuantizeLinear", channels, [0.1, 0.2, 0.3]), [0.1, 0.2, 0.3])
    flags = ["--quantized-inputs", "--quantized-outputs"]
    done = ingot.call("compile", ingot.file(g.model()), "-o", tmp_path, *flags)
    assert (done.stdout + done.stderr).count("stays float32") == 6
    for got, want in zip(ingot.run(g.model(), g.feeds, flags=flags), run_onnxruntime(g.model(), g.feeds), strict=True):
        assert_same(got, want)


def image_model(mean, deviation):
    g = Graph()
    pixels = g.integers(0, 256, 1, 9, 10, 3, dtype=np.uint8)
    return g, pixels, g.input(np.float32((pixels - np.array(mean)) / deviation).transpose(0, 3, 1, 2).copy(), "x")


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
@pytest.mark.parametrize(("mean", "deviation"), [IMAGENET, (127.5, 127.5), (0, 255), ([104, 117, 123], 1)])
def test_float_layers_read_pixels(ingot, mean, deviation, target):
    g, pixels, x = image_model(mean, deviation)
    g.case("Relu", g.op("Conv", x, g.normal(8, 3, 3, 3), g.normal(8), pads=[1, 1, 1, 1]))
    g.case("Conv", x, g.normal(4, 3, 5, 3), pads=[2, 0, 3, 2], strides=[2, 1], dilations=[1, 2])
    g.case("Conv", x, g.normal(6, 1, 3, 3), pads=[1, 1, 1, 1], group=3)
    g.case("Conv", x, g.normal(4, 3, 2, 2), strides=[2, 2])
    g.case("MatMul", g.op("Transpose", x, perm=[0, 2, 3, 1]), g.normal(3, 5))
    flags = ["--channels-last", "x", *pixels_flag(mean, deviation)]
    assert "map(x" not in graph_of(ingot, g.model(), flags)
    results = ingot.run(g.model(), [pixels], flags=flags, target=target)
    for got, want in zip(results, run_onnxruntime(g.model(), g.feeds), strict=True):
        assert_same(got, want)


@pytest.mark.parametrize(("mean", "deviation"), [IMAGENET, (33.3, 78.6)])
def test_other_layers_get_normalised_pixels(ingot, mean, deviation):
    g, pixels, x = image_model(mean, deviation)
    g.case("MaxPool", x, kernel_shape=[2, 2])
    g.case("MatMul", g.op("Flatten", x), g.normal(270, 4) / 8)
    g.case("MatMul", x, g.normal(10, 4))
    g.case("Conv", g.op("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1]), g.normal(4, 3, 3, 3))
    results = ingot.run(g.model(), [pixels.transpose(0, 3, 1, 2).copy()], flags=pixels_flag(mean, deviation))
    for got, want in zip(results, run_onnxruntime(g.model(), g.feeds), strict=True):
        assert_same(got, want)


@pytest.mark.parametrize(
    ("mean", "deviation", "scale", "zero", "is_folded"),
    [
        (0, 255, 1 / 255, np.int8(-128), True),
        (127.5, 127.5, 0.007843085, np.int8(-1), True),
        (0, 255, 0.003, np.uint8(0), False),
        (*IMAGENET, 0.018658448, np.uint8(114), False),
        (*IMAGENET, 0.00008, np.int16(0), False),
    ],
)
def test_quantised_layers_read_pixels(ingot, mean, deviation, scale, zero, is_folded):
    g, pixels, x = image_model(mean, deviation)
    real = g.op("DequantizeLinear", g.op("QuantizeLinear", x, scale, zero), scale, zero)
    weights = g.op("DequantizeLinear", g.integers(-127, 128, 8, 3, 3, 3, dtype=np.int8), 0.002)
    g.case("QuantizeLinear", g.op("Conv", real, weights, g.normal(8), pads=[1, 1, 1, 1]), 0.03, np.int8(5))
    flags = ["--channels-last", "x", *pixels_flag(mean, deviation)]
    graph = graph_of(ingot, g.model(), flags)
    assert "float" not in graph and ("conv(x," in graph) == is_folded
    difference = ingot.run(g.model(), [pixels], flags=flags)[0].astype(int) - run_onnxruntime(g.model(), g.feeds)[0]
    assert np.abs(difference).max() <= 1 and np.abs(difference).mean() < (0.15 if is_folded else 0.02)


def test_pixels_for_an_input_that_is_quantised_and_channels_last(ingot, tmp_path):
    m = Model()
    format = Format("int8", 0.02, -14)
    m.case("RESHAPE", [m.input(format, [1, 8, 8, 3]), m.constant([192])], format, shape=[192])
    name = ingot.compile(bytes(m))[1]["inputs"][0]["name"]
    pixels = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3), np.uint8)
    flags = ["--channels-last", name, "--pixels", name + pixels_flag(*IMAGENET)[1][1:]]
    steps = (pixels - np.array(IMAGENET[0])) / IMAGENET[1] / 0.02 - 14
    assert np.abs(ingot.run(bytes(m), [pixels], flags=flags)[0] - steps.ravel()).max() < 0.51


@pytest.mark.parametrize(
    ("flags", "message", "status"),
    [
        (["--pixels", "y=0/255"], "'y'", 1),
        (["--channels-last", "y"], "'y'", 1),
        (["--channels-last", "n"], "is no image", 1),
        (["--pixels", "n=0/255"], "with no scale", 1),
        (["--pixels", "x=1,2/255"], "gives 2 numbers for 'x', which is float32[1, 3, 9, 10] and has 3 channels", 1),
        (["--pixels", "x=0/0"], "other than 0", 2),
        (["--pixels", "x=nan/1"], "finite", 2),
        (["--pixels", "x=255"], "MEAN/DEVIATION", 2),
        (["--quantized-inputs", "--float-inputs"], "contradicts", 2),
    ],
)
def test_mistakes(ingot, flags, message, status):
    g, _, x = image_model(0, 255)
    g.case("Relu", x)
    g.case("Neg", g.input(np.int32([1]), "n"))
    assert message in ingot.refusal(g.model(), flags=flags, status=status)


def test_python_keywords():
    import ingot

    g, pixels, x = image_model(*IMAGENET)
    g.case("DequantizeLinear", g.op("QuantizeLinear", g.op("Neg", x), 0.02, np.int8(0)), 0.02, np.int8(0))
    model = g.model().SerializeToString()
    info = ingot.inspect(model, channels_last="x", pixels={"x": IMAGENET}, quantized_outputs=True)
    assert (info.inputs[0].dtype, tuple(info.inputs[0].shape), info.outputs[0].dtype) == (
        "uint8",
        pixels.shape,
        "int8",
    )
    assert ingot.inspect(model, pixels={"x": (0, 255)}, quantized_inputs=True).inputs[0].dtype == "uint8"


@pytest.mark.parametrize(("mean", "deviation"), [IMAGENET, (0, 255)])
def test_a_model_that_ingot_quantises_reads_pixels(ingot, tmp_path, mean, deviation):
    g, pixels, x = image_model(mean, deviation)
    g.case("Conv", x, g.normal(8, 3, 3, 3), g.normal(8), pads=[1, 1, 1, 1])
    np.save(tmp_path / "x.npy", g.integers(0, 256, 40, *pixels.shape, dtype=np.uint8))
    flags = ["--channels-last", "x", *pixels_flag(mean, deviation), "--float-outputs"]
    flags += ["--quantize", "int8", "--calibration", tmp_path / "x.npy"]
    (layer,) = [line for line in graph_of(ingot, g.model(), flags).splitlines() if "conv(" in line]
    (got,), (want,) = ingot.run(g.model(), [pixels], flags=flags), run_onnxruntime(g.model(), g.feeds)
    assert "conv(x," in layer
    assert np.abs(got - want).max() < np.ptp(want) / 100


@pytest.mark.parametrize(("target", "goal"), [("host", "speed"), ("cortex-m4", "ram"), ("cortex-m55", "speed")])
def test_a_padded_layer_reads_the_planes_of_an_image_itself(ingot, target, goal):
    g = Graph()
    for channels, size, dtype in [(3, 3, np.int8), (2, 4, np.uint8), (3, 4, np.uint8)]:
        x = g.input(g.integers(0, 128, 1, channels, 9, 12, dtype=dtype))
        g.case("ConvInteger", x, g.integers(0, 100, 8, channels, size, size, dtype=dtype), dtype(7), pads=[1, 1, 1, 1])
    g.case("Conv", g.floats(1, 3, 9, 12), g.normal(8, 3, 3, 3), pads=[1, 1, 1, 1], strides=[2, 2])
    results = ingot.run(g.model(), g.feeds, target=target, flags=["--optimize", goal])
    for got, want in zip(results, run_onnxruntime(g.model(), g.feeds), strict=True):
        assert_same(got, want)
