"""Convolutions, matrix products and pooling, in every number format."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_writer import (
    F32,
    I8,
    I16,
    I32,
    NONE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    U8,
    VALID,
    Format,
    Model,
    each_format,
)


def layer_operands(m, format, shape, axis=0, *, per_channel=True, filter_type="int8", bias_type=None):
    """A filter, a bias, and an output format that the results fill without saturating much."""
    channels = shape[axis]
    if format == F32:
        return m.weights(F32, shape, -1, 1), m.weights(F32, [channels]), F32
    per_channel = per_channel and format != U8
    scale = m.generator.uniform(0.004, 0.012, channels if per_channel else 1) * (16 if filter_type == "int4" else 1)
    stored = Format("uint8", tuple(scale), 131) if format == U8 else Format(filter_type, tuple(scale), 0, axis)
    filter = m.weights(stored, shape, -127 if stored.dtype == "int8" else None)
    bias = Format(bias_type or ("int64" if format.dtype == "int16" else "int32"), tuple(scale * format.scale))
    return filter, m.weights(bias, [channels], -9000, 9000), format.scaled(np.sqrt(np.prod(shape) / channels), 5)


def window(padding=SAME, stride=(1, 1), dilation=None, activation=NONE):
    options = {"padding": padding, "strideH": stride[0], "strideW": stride[1], "fusedActivationFunction": activation}
    return options | ({"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]} if dilation else {})


@each_format()
def test_convolutions(ingot, format):
    m = Model()
    x = m.input(format, [2, 7, 9, 6])
    for shape, options in [
        ([5, 3, 2, 6], window(SAME, (2, 1), activation=RELU)),
        ([3, 2, 3, 6], window(VALID, (1, 3), (3, 2), RELU6)),
        ([9, 8, 1, 2], window(SAME, (3, 2), (1, 1), RELU_N1_TO_1)),  # In three groups, and taller than the image.
    ]:
        filter, bias, out = layer_operands(m, format, shape, per_channel=shape[0] != 3)
        m.case("CONV_2D", [x, filter, bias], out, **options)
    for shape, options in [
        ([1, 3, 3, 6], window(SAME, (2, 2), activation=RELU)),
        ([1, 2, 4, 18], window(SAME, (1, 1), (2, 3))),
    ]:
        filter, bias, out = layer_operands(m, format, shape, 3)
        m.case("DEPTHWISE_CONV_2D", [x, filter, bias], out, depthMultiplier=shape[3] // 6, **options)
    if format == I16:
        filter, bias, out = layer_operands(m, format, [4, 1, 1, 6], bias_type="int32")
        m.case("CONV_2D", [x, filter, bias], out, quantizedBiasType=schema.TensorType.INT32, **window())
    if format == I8:
        filter, bias, out = layer_operands(m, format, [5, 1, 3, 6], filter_type="int4")
        m.case("CONV_2D", [x, filter, bias], out, **window())
    m.check(ingot)


@each_format()
def test_transposed_convolutions(ingot, format):
    m = Model()
    x = m.input(format, [2, 3, 4, 5])
    for size, output, options, biased in [
        ([3, 3], [5, 4], window(SAME, (2, 1), activation=RELU), True),
        ([2, 1], [7, 8], window(VALID, (2, 2)), True),  # Some outputs get no tap.
        ([4, 2], [3, 12], window(SAME, (1, 3)), False),
    ]:
        filter, bias, out = layer_operands(m, format, [3, *size, 5])
        m.case("TRANSPOSE_CONV", [[2, *output, 3], filter, x] + [bias] * biased, out, **options)
    m.check(ingot)


def test_mediapipes_transposed_convolution_matches_the_builtin(ingot):
    custom, builtin = Model(), Model()
    for m in (custom, builtin):
        x, filter, bias = m.input(F32, [1, 4, 3, 5]), m.weights(F32, [2, 4, 3, 5]), m.weights(F32, [2])
        for padding, size in [(SAME, [8, 3]), (VALID, [10, 5])]:
            if m is custom:
                m.case("Convolution2DTransposeBias", [x, filter, bias], custom=np.int32([padding + 1, 1, 2]).tobytes())
            else:
                m.case("TRANSPOSE_CONV", [[1, *size, 2], filter, x, bias], F32, **window(padding, (2, 1)))
    custom.check(ingot, builtin.reference())


def test_convolutions_in_three_dimensions(ingot):
    m = Model()
    x = m.input(F32, [2, 4, 3, 5, 3])
    bias = m.weights(F32, [2])
    m.case("CONV_3D", [x, m.weights(F32, [2, 3, 2, 3, 2]), bias], strideD=2, dilationDFactor=2, **window(SAME, (1, 2)))
    m.case(
        "CONV_3D_TRANSPOSE",
        [[2, 9, 4, 7, 2], m.weights(F32, [3, 2, 2, 2, 3]), x, bias],
        F32,
        strideD=2,
        **window(VALID, (1, 1), (1, 2)),
    )
    m.check(ingot)


@each_format([F32, I8])
def test_dilated_convolutions_wrapped_in_batches(ingot, format):
    m = Model()
    x = m.input(format, [2, 7, 8, 3])
    blocks = m.op("SPACE_TO_BATCH_ND", [x, [2, 3], [[2, 3], [3, 4]]])
    for name, shape, axis, padding in [
        ("CONV_2D", [4, 3, 3, 3], 0, VALID),
        ("DEPTHWISE_CONV_2D", [1, 2, 3, 3], 3, VALID),
        ("CONV_2D", [2, 3, 3, 3], 0, SAME),
    ]:
        filter, bias, out = layer_operands(m, format, shape, axis)
        convolved = m.op(name, [blocks, filter, bias], out, **window(padding))
        m.case("BATCH_TO_SPACE_ND", [convolved, [2, 3], [[0, 1], [4, 1]]])
    m.check(ingot)


@each_format([F32, Format("int8", 1 / 16, -9), U8, Format("int16", 1 / 4096)])
def test_fully_connected(ingot, format):
    """LiteRT requantises this one operator in double, so the exact reference is the same layer as a convolution."""
    m = Model()
    x = m.input(format, [3, 5, 1, 19])
    twins = []
    for per_channel, filter_type in [(False, "int8"), (True, "int8")] + [(True, "int4")] * (format.dtype == "int8"):
        filter, bias, out = layer_operands(m, format, [7, 19], per_channel=per_channel, filter_type=filter_type)
        m.case(
            "FULLY_CONNECTED",
            [x, filter, bias],
            out,
            tolerance=format.scale and 1,
            keepNumDims=True,
            fusedActivationFunction=RELU,
        )
        as_kernel = m.tensor(filter.format, [7, 1, 1, 19], buffer=m.stored.tensors[filter.index].buffer)
        twins.append(len(m.cases))
        m.case("CONV_2D", [x, as_kernel, bias], out, **window(activation=RELU))
    filter, _, out = layer_operands(m, format, [2, 57], per_channel=False)
    m.case("FULLY_CONNECTED", [x, filter, None], out, tolerance=format.scale and 1, keepNumDims=False)
    (expected,) = m.reference()
    (results,) = m.check(ingot)
    for twin in twins * (format != F32):
        np.testing.assert_array_equal(results[twin - 1], expected[twin])


@each_format([F32, I8, I16])
def test_batch_matmul(ingot, format):
    m = Model()
    other = format.scaled(0.7, 12)
    out = format.scaled(11, 3)
    m.case("BATCH_MATMUL", [m.input(format, [2, 1, 3, 5]), m.input(other, [3, 5, 7])], out, adjX=False)
    m.case("BATCH_MATMUL", [m.input(format, [2, 5, 3]), m.weights(other, [4, 5])], out, adjX=True, adjY=True)
    m.check(ingot)


def test_dynamic_range_weights_match_their_dequantised_values(ingot):
    """LiteRT also rounds the activations of such a layer to 8 bits, which Ingot does not."""
    hybrid, plain = Model(), Model()
    for m in (hybrid, plain):
        x = m.input(F32, [1, 4, 5, 6])
        for name, shape, axis, scales, dtype, options in [
            ("CONV_2D", [5, 2, 2, 6], 0, 5, "int8", window()),
            ("DEPTHWISE_CONV_2D", [1, 3, 3, 6], 3, 6, "int8", window()),
            ("FULLY_CONNECTED", [9, 6], 0, 1, "int8", {"keepNumDims": True}),
            ("FULLY_CONNECTED", [3, 30], 0, 3, "int4", {"keepNumDims": False}),
        ]:
            format = Format(dtype, tuple(m.generator.uniform(0.01, 0.02, scales)), 0, axis)
            stored = m.random(format, shape)
            real = np.moveaxis(np.moveaxis(stored, axis, -1) * format.scale, -1, axis)
            filter = m.constant(stored, format) if m is hybrid else m.constant(real, F32)
            m.case(name, [x, filter, m.weights(F32, [shape[axis]])], **options)
    hybrid.check(ingot, plain.reference())


def sparse_constant(m, dense, format, block):
    """Rows are dense, and columns compressed in blocks of 1 x `block`."""
    blocks = dense.reshape(dense.shape[0], -1, block)
    used = blocks.any(axis=2)
    segments = schema.Int32VectorT(np.append(0, used.sum(axis=1).cumsum()).tolist())
    indices = schema.Uint8VectorT(used.nonzero()[1].tolist())
    kinds = schema.SparseIndexVector
    levels = [
        schema.DimensionMetadataT(0, dense.shape[0]),
        schema.DimensionMetadataT(1, 0, kinds.Int32Vector, segments, kinds.Uint8Vector, indices),
        schema.DimensionMetadataT(0, block),
    ]
    return m.constant(blocks[used], format, dense.shape, sparsity=schema.SparsityParametersT([0, 1, 2], [1], levels))


def test_weights_behind_dequantize_and_densify(ingot):
    m = Model()
    x = m.input(F32, [3, 12])
    half = Format("float16")
    dense = m.random(half, [5, 12]) * m.random(I32, [5, 3], 0, 1).repeat(4, axis=1)
    for narrow in [
        m.weights(half, [5, 12]),
        m.weights(U8, [5, 12]),
        m.weights(Format("int8", (0.1, 0.2, 0.3, 0.4, 0.5)), [5, 12]),
        m.weights(Format("int8", tuple(np.linspace(0.1, 0.2, 12)), 0, 1), [5, 12]),
        m.op("DENSIFY", [sparse_constant(m, dense, half, 4)]),
    ]:
        m.case("FULLY_CONNECTED", [x, m.op("DEQUANTIZE", [narrow], F32), None], keepNumDims=False)
    m.case("FULLY_CONNECTED", [x, sparse_constant(m, dense, F32, 2), m.weights(F32, [5])], keepNumDims=False)
    m.check(ingot)


def test_narrow_weights_stay_narrow_on_a_microcontroller(ingot):
    m = Model()
    x = m.input(F32, [1, 256])
    for weights in (
        m.weights(Format("int8", 0.01), [64, 256]),
        m.op("DEQUANTIZE", [m.weights(Format("float16"), [64, 256])], F32),
    ):
        m.case("FULLY_CONNECTED", [x, weights, None], keepNumDims=False)
    _, manifest = ingot.compile(bytes(m), target="cortex-m4")
    assert manifest["memory"]["constants"] < 64 * 256 * (1 + 2) + 1024


@each_format()
def test_pooling(ingot, format):
    m = Model()
    x = m.input(format, [2, 7, 6, 5])
    for name in ["AVERAGE_POOL_2D", "MAX_POOL_2D"] + ["L2_POOL_2D"] * (format == F32):
        m.case(name, [x], filterHeight=4, filterWidth=3, **window(SAME, (2, 1), activation=RELU_N1_TO_1))
        m.case(name, [x], filterHeight=2, filterWidth=2, **window(VALID, (3, 2)))
        m.case(name, [x], filterHeight=9, filterWidth=6, **window(SAME, (7, 6)))
    m.check(ingot)


def test_a_depthwise_layer_walks_back_over_wide_pixels(ingot):
    m = Model()
    channels = 1001
    mirrored = m.op("REVERSE_V2", [m.input(I8, [1, 3, 15, channels]), [2]])
    filter, bias, out = layer_operands(m, I8, [1, 3, 3, channels], 3)
    m.case("DEPTHWISE_CONV_2D", [mirrored, filter, bias], out, depthMultiplier=1, **window(VALID, (1, 3)))
    m.check(ingot, target="cortex-m0plus")


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m3", "cortex-m4", "rv32imc"])
def test_a_channels_bias_and_scale_take_twelve_bytes(ingot, target):
    m = Model()
    channels, depth = 48, 8
    x = m.input(I8, [1, 4, 6, depth])
    layers = [(0.002, 0.02, NONE), (0.002, 0.02, RELU), (1e-7, 0.02, NONE), (0.1, 0.9, RELU6)]
    for least, most, activation in layers:
        scales = np.geomspace(least, most, channels)
        weights = m.weights(Format("int8", tuple(scales)), [channels, 1, 1, depth], -127, 127)
        bias = m.weights(Format("int32", tuple(scales * I8.scale)), [channels], -3000, 3000)
        options = {"strideW": 1, "strideH": 1, "padding": VALID, "fusedActivationFunction": activation}
        m.case("CONV_2D", [x, weights, bias], Format("int8", 0.1, -40), **options)
    m.check(ingot, target=target)
    constants = ingot.compile(bytes(m), target=target, flags=["--optimize", "size"])[1]["memory"]["constants"]
    assert constants <= len(layers) * channels * (depth + 12)
