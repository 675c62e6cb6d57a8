"""Reductions, searches, normalisations and the Fourier transform."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from tflite_writer import BOOL, F32, I8, I16, I32, I64, U8, Format, Model, each_format


@each_format([F32, I8, U8, I16, I32])
def test_reductions(ingot, format):
    m = Model()
    x = m.input(format, [2, 5, 7, 3])
    m.case("MEAN", [x, [1, 2]], format.scaled(0.31, 6), keepDims=True)
    m.case("MEAN", [x, [-1, 0, 3]], keepDims=False)
    m.case("SUM", [x, 2], format.scaled(2.3, -4), keepDims=False)
    m.case("REDUCE_MAX", [x, [0, 1, 2, 3]], keepDims=False)
    m.case("REDUCE_MIN", [x, [1]], keepDims=True)
    if format != I16:
        m.case("ARG_MAX", [x, 2], I64, outputType=schema.TensorType.INT64)
        m.case("ARG_MIN", [m.input(format, [9, 11], 0, 3), [-1]], I32, outputType=schema.TensorType.INT32)
    m.case("TOPK_V2", [m.input(format, [3, 11], 0, 5), 4], [format, I32])
    if format in (F32, I32):
        m.case("REDUCE_PROD", [m.input(format, [3, 4], -5, 5), [1]], keepDims=False)
        m.case("SUM", [x, np.zeros(0)], keepDims=False)
        for exclusive, reverse in [(False, False), (True, False), (True, True)]:
            m.case("CUMSUM", [x, -2], exclusive=exclusive, reverse=reverse)
    if format == I32:
        for name in ("REDUCE_ANY", "REDUCE_ALL"):
            m.case(name, [m.input(BOOL, [2, 15]), [0]], keepDims=False)
    m.check(ingot)


@each_format()
def test_softmax(ingot, format):
    m = Model()
    unit = {F32: F32, I8: Format("int8", 1 / 256, -128), U8: Format("uint8", 1 / 256), I16: Format("int16", 2**-15)}
    for factor, shape, beta in [(1, [40, 3, 13], 1.0), (9, [90, 4], 0.7), (0.1, [2, 301], 1.0)]:
        m.case("SOFTMAX", [m.input(format.scaled(factor), shape)], unit[format], beta=beta)
    if format == I8:
        m.case("SOFTMAX", [m.input(I8, [30, 7])], Format("int16", 2**-16, -32768), beta=1.0)
    if format != I16:
        out = {F32: F32, I8: Format("int8", 1 / 16, 127), U8: Format("uint8", 1 / 16, 255)}[format]
        for factor, shape in [(1, [200, 13]), (5, [200, 2])]:
            m.case("LOG_SOFTMAX", [m.input(format.scaled(factor), shape)], out)
    m.check(ingot)


def test_softmax_of_a_long_flat_row_is_zero(ingot):
    """Each share is below half a count, and the reference would shift by more than 31 bits."""
    m = Model()
    m.case("SOFTMAX", [m.given(I8, np.zeros([1, 1001]))], Format("int8", 1 / 256, -128), beta=1.0)
    m.check(ingot, [[np.full([1, 1001], -128, np.int8)]])


@each_format([F32, I8, U8])
def test_l2_normalization(ingot, format):
    m = Model()
    out = {F32: F32, I8: Format("int8", 1 / 128), U8: Format("uint8", 1 / 128, 128)}[format]
    m.case("L2_NORMALIZATION", [m.input(format, [9, 7, 13])], out, fusedActivationFunction=0)
    m.case(
        "L2_NORMALIZATION", [m.input(format, [50, 2], format.zero - 2, format.zero + 2)], out, fusedActivationFunction=0
    )
    m.check(ingot)


def test_local_response_normalization(ingot):
    """LiteRT's reference kernel leaves out the window's last channel, unlike its default kernel and TensorFlow."""
    m = Model()
    m.case("LOCAL_RESPONSE_NORMALIZATION", [m.input(F32, [1, 2, 3, 9])], radius=2, bias=1.5, alpha=0.3, beta=0.75)
    m.check(ingot, m.reference(OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES))


def test_fourier_transform(ingot):
    m = Model()
    for shape, lengths in [([3, 1, 40], [1, 64]), ([2, 5, 9], [4, 8])]:
        spectrum = m.op("RFFT2D", [m.input(F32, shape), lengths], Format("complex64"))
        for name in ("REAL", "IMAG", "COMPLEX_ABS"):
            m.case(name, [m.op("RESHAPE", [spectrum, [shape[0], -1]])], F32)
    m.check(ingot)
    m.case("CAST", [spectrum], F32)
    assert "complex numbers are not supported" in ingot.refusal(m)
