"""The layers of networks: convolution, pooling, matrices, normalisation, recurrence, resampling and signals."""

import copy
import itertools

import numpy as np
import pytest
from onnx_models import Graph, check, run_onnxruntime


def test_convolution(ingot):
    g = Graph()
    x = g.floats(2, 4, 7, 6)
    g.case("Conv", x, g.normal(5, 4, 3, 2), g.normal(5), pads=[2, 0, 1, 1], strides=[2, 1], dilations=[1, 2])
    g.case("Conv", x, g.normal(8, 1, 3, 3), group=4, auto_pad="SAME_LOWER", strides=[2, 2])
    g.case("Conv", x, g.floats(6, 2, 2, 2), g.floats(6), group=2, auto_pad="SAME_UPPER")
    g.case("Conv", g.floats(1, 3, 11), g.normal(2, 3, 4), strides=[3], auto_pad="VALID")
    g.case("Conv", g.floats(1, 2, 4, 3, 5), g.normal(3, 2, 2, 2, 3), pads=[1, 0, 1, 0, 1, 1], strides=[2, 1, 1])
    g.case("Conv", g.floats(1, 8, 3, 3, dtype=np.float16), g.normal(2, 8, 3, 3, dtype=np.float16))
    g.case("Col2Im", g.floats(2, 12, 15), [5, 6], [2, 3], pads=[1, 0, 0, 1], strides=[2, 1], dilations=[1, 1])
    offsets, mask = g.floats(2, 16, 6, 5), g.floats(2, 8, 6, 5)
    g.case("DeformConv", x, g.normal(6, 2, 2, 2), offsets, g.normal(6), mask, group=2, offset_group=2)
    check(ingot, g)


def test_transposed_convolution(ingot):
    g = Graph()
    x = g.floats(2, 4, 3, 4)
    w = g.normal(4, 3, 3, 2)
    g.case("ConvTranspose", x, w, g.normal(3), strides=[2, 3], pads=[1, 0, 0, 1], output_padding=[1, 2])
    g.case("ConvTranspose", x, w, g.normal(6), group=2, dilations=[2, 1])
    g.case("ConvTranspose", x, w, strides=[2, 2], output_shape=[6, 7])
    for mode in ("SAME_UPPER", "SAME_LOWER"):
        g.case("ConvTranspose", x, w, strides=[2, 1], auto_pad=mode)
    g.case("ConvTranspose", g.floats(1, 2, 5), g.normal(2, 2, 4), strides=[2], pads=[1, 1])
    check(ingot, g)


def test_pooling(ingot):
    g = Graph(22)
    x = g.floats(2, 3, 7, 6)
    windows = [
        {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 1], "ceil_mode": 1},
        {"kernel_shape": [2, 3], "strides": [2, 2], "ceil_mode": 1},
        {"kernel_shape": [2, 2], "dilations": [2, 1], "pads": [1, 1, 0, 0]},
        {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"},
    ]
    for window in windows:
        g.case("MaxPool", x, **window)
        g.case("AveragePool", x, **window)
        g.case("AveragePool", x, count_include_pad=1, **window)
    g.case("LpPool", x, p=3, **windows[0])
    g.case("MaxPool", x, results=2, storage_order=1, **windows[0])
    tiles = {"kernel_shape": [2, 2], "strides": [2, 2]}
    g.case("MaxUnpool", *g.case("MaxPool", g.floats(2, 2, 4, 6), results=2, **tiles), **tiles)
    g.case("AveragePool", g.floats(1, 2, 3, 4, 5), kernel_shape=[2, 2, 3], pads=[1, 0, 1, 0, 0, 1])
    g.case("MaxPool", g.input(g.integers(-128, 0, 1, 2, 9, dtype=np.int8)), kernel_shape=[3], pads=[1, 1])
    g.case("GlobalAveragePool", x)
    g.case("GlobalMaxPool", x)
    check(ingot, g)


def test_matrices(ingot):
    g = Graph()
    for a, b in [((4,), (4,)), ((4,), (2, 4, 3)), ((2, 3, 4), (4,)), ((2, 1, 3, 4), (5, 4, 2)), ((2, 0), (0, 3))]:
        g.case("MatMul", g.floats(*a), g.floats(*b))
    g.case("MatMul", g.input(g.integers(-9, 9, 2, 3)), g.integers(-9, 9, 3, 2))
    g.case("Gemm", g.floats(4, 3), g.normal(5, 4), g.floats(3, 1), transA=1, transB=1, alpha=0.5, beta=-2.0)
    g.case("Gemm", g.floats(3, 4), g.normal(4, 5))
    g.case("Det", g.floats(2, 3, 4, 4))
    g.case("Det", g.input(np.float32([[0, 1, 2], [0, 3, 4], [0, 5, 7]])))
    equations = {
        "bhqd,bhkd->bhqk": [(2, 3, 4, 5), (2, 3, 6, 5)],
        "ij, jk, kl": [(2, 3), (3, 4), (4, 5)],
        "...ii->...i": [(2, 3, 3)],
        "...ij,...j->...i": [(2, 1, 3, 4), (1, 5, 4)],
        "ba": [(2, 3)],
        "i,j->ji": [(2,), (3,)],
        "abc,cd->": [(2, 3, 4), (4, 2)],
    }
    for equation, shapes in equations.items():
        g.case("Einsum", *(g.floats(*shape) for shape in shapes), equation=equation)
    check(ingot, g)


def test_normalization(ingot):
    g = Graph(23)
    x = g.floats(2, 6, 3, 4)
    statistics = [g.normal(6), g.normal(6), g.normal(6), np.abs(g.normal(6))]
    g.case("BatchNormalization", x, *statistics, epsilon=0.1)
    g.case("BatchNormalization", x, *statistics, training_mode=1, results=3)
    g.case("InstanceNormalization", x, g.normal(6), g.normal(6))
    g.case("GroupNormalization", x, g.normal(6), g.normal(6), num_groups=2)
    g.case("LayerNormalization", x, g.normal(3, 4), g.normal(3, 4), axis=2, results=3)
    g.case("LayerNormalization", x, g.normal(4))
    g.case("RMSNormalization", x, g.normal(4), epsilon=0.01)
    g.case("MeanVarianceNormalization", x)
    g.case("LpNormalization", x, axis=1, p=1)
    g.case("LpNormalization", x)
    g.case("LRN", x, size=3, alpha=0.5, beta=0.6, bias=2.0)
    for kind in ("Softmax", "LogSoftmax", "Hardmax"):
        g.case(kind, x, axis=1)
    labels = g.input(g.integers(0, 6, 2, 3, 4))
    g.case("NegativeLogLikelihoodLoss", x, labels, np.abs(g.normal(6)), ignore_index=2)
    g.case("SoftmaxCrossEntropyLoss", x, labels, reduction="none")
    check(ingot, g)


@pytest.mark.parametrize(("kind", "gates", "results"), [("RNN", 1, 2), ("GRU", 3, 2), ("LSTM", 4, 3)])
def test_recurrent_layers(ingot, kind, gates, results):
    g = Graph()

    def layer(steps, direction, *, whole, **attributes):
        n = 2 if direction == "bidirectional" else 1
        operands = [g.floats(steps, 3, 2), g.normal(n, gates * 4, 2), g.normal(n, gates * 4, 4) / 2]
        if whole:
            operands += [g.normal(n, gates * 8), g.input(np.int32([steps, 1, 3])), g.floats(n, 3, 4)]
            operands += [g.floats(n, 3, 4), g.normal(n, 12)] if kind == "LSTM" else []
        g.case(kind, *operands, hidden_size=4, direction=direction, results=results, **attributes)

    variant = {"RNN": {}, "GRU": {"linear_before_reset": 1}, "LSTM": {"input_forget": 1}}[kind]
    activations = {"RNN": ["HardSigmoid"], "GRU": ["HardSigmoid", "Relu"], "LSTM": ["HardSigmoid", "Softsign", "Relu"]}
    layer(1, "forward", whole=False)
    layer(5, "bidirectional", whole=True)
    layer(4, "reverse", whole=True, clip=0.8, **variant)
    layer(3, "forward", whole=False, activations=activations[kind], activation_alpha=[0.3], activation_beta=[0.4])
    check(ingot, g)


@pytest.mark.parametrize(("kind", "gates", "states"), [("GRU", 3, 1), ("LSTM", 4, 2)])
def test_recurrent_layers_with_the_batch_first(ingot, kind, gates, states):
    g = Graph()
    x, initial = g.floats(3, 5, 2), [g.floats(3, 2, 4) for _ in range(states)]
    weights = [g.normal(2, gates * 4, 2), g.normal(2, gates * 4, 4), None, None]
    attributes = {"hidden_size": 4, "direction": "bidirectional", "results": 1 + states}

    # ONNX Runtime lacks this layout, so its model transposes around the usual one.
    twin = copy.deepcopy(g)
    swapped = [twin.op("Transpose", name, perm=[1, 0, 2]) for name in [x, *initial]]
    y, *last = twin.op(kind, swapped[0], *weights, *swapped[1:], **attributes)
    twin.case("Transpose", y, perm=[2, 0, 1, 3])
    for name in last:
        twin.case("Transpose", name, perm=[1, 0, 2])

    g.case(kind, x, *weights, *initial, layout=1, **attributes)
    check(ingot, g, oracle=lambda model, feeds: run_onnxruntime(twin.model(), feeds))


def test_attention(ingot):
    g = Graph(23)
    query, key, value = g.floats(2, 4, 3, 8), g.floats(2, 2, 5, 8), g.floats(2, 2, 5, 6)
    g.case("Attention", query, key, value, g.floats(3, 5), scale=0.2)
    g.case("Attention", query, key, value, g.input(np.tri(3, 5, 1, dtype=bool)))
    g.case("Attention", query, key, value, softcap=1.5)
    flat = [g.floats(2, 3, 16), g.floats(2, 3, 8), g.floats(2, 3, 8)]
    past = [g.floats(2, 1, 4, 8), g.floats(2, 1, 4, 8)]
    g.case("Attention", *flat, None, *past, q_num_heads=2, kv_num_heads=1, is_causal=1, results=3)
    places = g.input(g.integers(0, 9, 2, 3))
    g.case("RotaryEmbedding", query, g.normal(9, 4), g.normal(9, 4), places)
    angles = [g.floats(2, 3, 2), g.floats(2, 3, 2)]
    g.case("RotaryEmbedding", flat[0], *angles, num_heads=2, interleaved=1, rotary_embedding_dim=4)
    check(ingot, g)


def test_resize(ingot):
    g = Graph(19)
    x = g.floats(1, 2, 5, 6)
    coordinates = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    for mode, transformation in itertools.product(["nearest", "linear", "cubic"], coordinates):
        g.case("Resize", x, None, None, [1, 2, 8, 4], mode=mode, coordinate_transformation_mode=transformation)
    for rounding in ("floor", "ceil", "round_prefer_ceil"):
        g.case("Resize", x, None, [1, 1, 2, 0.7], nearest_mode=rounding, coordinate_transformation_mode="asymmetric")
    g.case("Resize", x, None, [1, 1, 1.7, 0.6], mode="linear", coordinate_transformation_mode="half_pixel_symmetric")
    g.case("Resize", x, None, [1, 1, 1.5, 1.5], mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1)
    g.case("Resize", x, None, None, [1, 2, 2, 4], mode="linear", antialias=1, exclude_outside=1)
    g.case("Resize", x, None, None, [4, 9], axes=[2, 3], keep_aspect_ratio_policy="not_smaller")
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    g.case("Resize", x, [0, 0, 0.2, 0.3, 1, 1, 1.3, 0.8], None, [1, 2, 4, 3], mode="linear", **crop)
    check(ingot, g)


def test_sampling(ingot):
    g = Graph(20)
    x, grid = g.floats(2, 2, 4, 5), g.floats(2, 3, 4, 2)
    for mode, padding, corners in itertools.product(["nearest", "linear"], ["zeros", "border", "reflection"], [0, 1]):
        g.case("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners)
    g.case("GridSample", x, grid, mode="cubic")
    g.case("GridSample", g.floats(1, 2, 3, 4, 5), g.case("AffineGrid", g.floats(1, 3, 4), [1, 2, 2, 3, 2]))
    g.case("AffineGrid", g.floats(2, 2, 3), [2, 1, 3, 4], align_corners=1)
    regions = [g.input(np.float32([[0, 1, 7, 6], [-5, 2, 3, 14], [4, 4, 4.5, 4.5]])), g.input([1, 0, 1])]
    for transformation in ("half_pixel", "output_half_pixel"):
        bins = {"output_height": 2, "output_width": 3, "sampling_ratio": 2, "spatial_scale": 0.5}
        g.case("RoiAlign", x, *regions, coordinate_transformation_mode=transformation, **bins)
    check(ingot, g)


def test_signals(ingot):
    g = Graph(20)
    g.case("STFT", g.floats(2, 100, 1), 16, g.case("HannWindow", 64))
    g.case("STFT", g.floats(1, 30, 2), 7, None, 12, onesided=0)
    g.case("HammingWindow", 9, periodic=0)
    g.case("BlackmanWindow", 10)
    g.case("MelWeightMatrix", 6, 64, 8000, 100.0, 3800.0)
    check(ingot, g)


def test_fourier_transforms_match_numpy(ingot):
    g = Graph(20)
    expected = []

    def case(x, transform, length=None, **attributes):
        g.case("DFT", g.input(x), length, 1, **attributes)
        y = transform(x[..., 0] + 1j * x[..., 1] if x.shape[-1] == 2 else x[..., 0], length, axis=1)
        expected.append(np.stack([y.real, y.imag] if np.iscomplexobj(y) else [y], axis=-1).astype(np.float32))

    case(g.normal(2, 400, 1), np.fft.rfft, onesided=1)
    case(g.normal(1, 37, 3, 2), np.fft.fft)
    case(g.normal(1, 2000, 2), np.fft.ifft, 2048, inverse=1)
    case(g.normal(2, 9, 1), np.fft.fft, 6)
    case(g.normal(2, 25, 2), np.fft.irfft, inverse=1, onesided=1)
    case(g.normal(2, 4, 2), np.fft.irfft, 7, inverse=1, onesided=1)
    check(ingot, g, oracle=lambda model, feeds: expected)


def test_unpooling_to_the_odd_shape_that_was_pooled(ingot):
    g = Graph()
    tiles = {"kernel_shape": [2, 2], "strides": [2, 2]}
    values, indices = g.op("MaxPool", g.floats(1, 2, 5, 7), results=2, **tiles)
    g.case("MaxUnpool", values, indices, [1, 2, 5, 7], **tiles)
    check(ingot, g)
    g.case("MaxUnpool", values, indices, [1, 2, 5, 6], **tiles)
    assert "runtimes disagree" in ingot.refusal(g.model())


@pytest.mark.parametrize("producer, last", [("", 1 + 3 / 1.4), ("pytorch", 4)])
def test_corners_align_to_a_fractional_length_unless_pytorch_wrote_the_model(ingot, producer, last):
    g = Graph()
    x = g.input(np.float32([1, 2, 3, 4]))
    g.case("Resize", x, None, [0.6], mode="linear", coordinate_transformation_mode="align_corners")
    model = g.model()
    model.producer_name = producer
    np.testing.assert_allclose(ingot.run(model, g.feeds)[0], [1, last], rtol=1e-6)
