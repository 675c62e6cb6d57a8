"""Activations, arithmetic, comparisons and conversions."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from tflite_writer import BOOL, F32, I8, I16, I32, I64, RELU, RELU6, U8, Format, Model, each_format


def sweep(m, format, low=None):
    """Every 8-bit value, or a dense sample of the others; `low` is the lowest stored value."""
    if format == F32:
        return m.given(F32, np.linspace(-6 if low is None else low, 6, 301))
    limits = np.iinfo(format.dtype)
    values = np.arange(limits.min if low is None else low, limits.max, 17 if format.dtype == "int16" else 1)
    return m.given(format, np.append(values, limits.max))


@each_format()
def test_activations(ingot, format):
    m = Model()
    x = sweep(m, format)
    out = format.scaled(0.61, -17)
    m.case("RELU", [x])
    for name in ["RELU", "RELU6"] + ["RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"] * (format != I16):
        m.case(name, [x], out)
    if format in (I8, U8):
        m.case("HARD_SWISH", [sweep(m, format.scaled(0.1))], out.scaled(0.1))
    for alpha in (0.2, -1.3):
        m.case("LEAKY_RELU", [x], out, alpha=alpha)
    for approximate in (False, True):
        m.case("GELU", [x], out, approximate=approximate)
    if format in (F32, I8):
        m.case("ELU", [x], out)
    slopes = Format("int8", 0.01) if format == I16 else format.scaled(0.2, 4)
    m.case("PRELU", [m.input(format, [2, 3, 4, 5]), m.weights(slopes, [4, 1])], out)

    unit = {F32: F32, I8: Format("int8", 1 / 256, -128), U8: Format("uint8", 1 / 256), I16: Format("int16", 2**-15)}
    signed_unit = unit | {I8: Format("int8", 1 / 128), U8: Format("uint8", 1 / 128, 128)}
    others = [sweep(m, Format("int16", scale)) for scale in (2**-12, 2**-11, 0.0013)] if format == I16 else []
    others += [sweep(m, unit[format])] * (format in (I8, U8))
    for operand in [x, *others]:
        m.case("LOGISTIC", [operand], unit[format])
        m.case("TANH", [operand], signed_unit[format])
    m.check(ingot)


@each_format([F32, I8, I16])
def test_functions_of_one_number(ingot, format):
    m = Model()
    x = sweep(m, format)
    positive = sweep(m, format, 0.01 if format == F32 else format.zero)
    out = format.scaled(0.83, -40)
    m.case("ABS", [x], out)
    m.case("EXP", [x], out.scaled(9))
    for name in ("SQRT", "RSQRT", "LOG"):
        m.case(name, [positive], out)
    if format == F32:
        for name in ("NEG", "SQUARE", "SIGN", "SIN", "COS", "FLOOR", "CEIL"):
            m.case(name, [x])
        m.case("ROUND", [m.given(F32, [-2.5, -1.5, -0.4, 0.5, 1.5, 2.51])])
        for name in ("NEG", "ABS", "SIGN"):
            m.case(name, [m.given(I32, [-7, 0, 9])])
    m.check(ingot)


@each_format([F32, I8, U8, I16, I32])
def test_arithmetic(ingot, format):
    m = Model()
    a = m.input(format, [3, 1, 7, 11])
    b = m.input(format.scaled(1.37, 20), [5, 1, 11])
    out = format.scaled(1.9, -11)
    m.case("ADD", [a, b], out, fusedActivationFunction=RELU)
    m.case("SUB", [a, b], out, potScaleInt16=False)
    m.case("MUL", [a, b], out.scaled(3), fusedActivationFunction=RELU6)
    m.case("ADD", [a, m.weights(b.format, [])], out, potScaleInt16=False)
    for name in ("MAXIMUM", "MINIMUM"):
        m.case(name, [a, m.input(format, [7, 1])])
    divisors = m.random(b.format, [3, 1, 7, 11])
    divisor = m.given(b.format, np.where(divisors == b.format.zero, 1, divisors))
    # For a quotient near 0, the quantised reference shifts by more than 31 bits.
    dividends = m.random(format, divisor.shape)
    dividend = m.given(format, np.where(np.abs(dividends - np.float64(format.zero)) < 9, 99, dividends))
    m.case("DIV", [dividend, divisor], out.scaled(0.5), fusedActivationFunction=0)
    if format in (F32, I8, I32):
        m.case("SQUARED_DIFFERENCE", [a, b], out.scaled(8))
    if format in (F32, I32):
        m.case("FLOOR_DIV", [a, divisor])
        m.case("FLOOR_MOD", [a, divisor])
        m.case("ADD_N", [a, divisor, a])
        m.case("POW", [m.input(format, [4, 5], 1, 6), m.input(format, [5], 0, 9)])
    if format == F32:
        m.case("ATAN2", [a, divisor])
    if format == I32:
        m.case("BITWISE_XOR", [a, b])
        m.case("RIGHT_SHIFT", [a, m.input(I32, [11], -3, 40)])
    if format == I16:
        coarse, fine = (m.input(Format("int16", scale), [99]) for scale in (2**-9, 2**-12))
        m.case("ADD", [coarse, fine], potScaleInt16=True)
        m.case("SUB", [fine, coarse], coarse.format, potScaleInt16=True)
    m.check(ingot)


def test_quantised_sums_that_only_tflite_micro_has(ingot):
    m = Model()
    x = m.input(I8, [4, 9])
    out = I8.scaled(3.3, 7)
    m.case("ADD_N", [x, m.input(I8, [4, 9]), x], out)
    m.case("CUMSUM", [x, 1], out, reverse=True)
    a, b = ((values.astype(int) - I8.zero) * I8.scale / out.scale for values in m.steps[0])
    exact = [2 * a + b, a[:, ::-1].cumsum(axis=1)[:, ::-1]]
    m.check(ingot, [[np.clip(np.round(y) + out.zero, -128, 127).astype(np.int8) for y in exact]])


@each_format([F32, I8, U8, I64])
def test_comparisons(ingot, format):
    m = Model()
    a = m.given(format, np.arange(9).reshape(9, 1) + format.zero)
    b = m.given(format.scaled(2, 3), np.arange(5) + format.scaled(2, 3).zero)
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        m.case(name, [a, b], BOOL)
    m.check(ingot)


def test_logic(ingot):
    m = Model()
    a, b = m.input(BOOL, [4, 1, 3]), m.input(BOOL, [4])
    m.case("LOGICAL_AND", [a, m.input(BOOL, [5, 1])])
    m.case("LOGICAL_OR", [a, m.input(BOOL, [5, 1])])
    m.case("LOGICAL_NOT", [a])
    m.case("SELECT", [b, m.input(F32, [4, 4]), m.input(F32, [4, 4])], F32)
    m.case("SELECT_V2", [b, m.input(I8, [4, 4]), m.input(I8, [])], I8)
    m.check(ingot)


def test_quantize_without_a_float_unit(ingot):
    m = Model()
    for format in (Format("int8", 0.1, -3), Format("uint8", 0.25, 200), Format("int16", 0.0007)):
        halves = np.float32(np.r_[1:530, 65530:65540] * np.float64(np.float32(format.scale)) / 2).view(np.int32)
        near = (halves[:, None] + np.arange(-2, 3, dtype=np.int32)).view(np.float32).ravel()
        m.case("QUANTIZE", [m.given(F32, np.r_[near, -near, 0, 1e-42, 1e5, -1e5])], format)
    m.check(ingot, target="cortex-m0plus")


def test_conversions(ingot):
    m = Model()
    real = m.given(F32, np.append(np.arange(-300, 300) / 8, [np.nextafter(np.float32(0.125), 0), 1e5, -1e5]))
    for format in (I8, U8, I16, Format("int8", 0.25, 3)):
        m.case("QUANTIZE", [real], format)
        m.case("DEQUANTIZE", [sweep(m, format)], F32)
    per_channel = Format("int8", (0.1, 0.02, 0.3), 0, 1)
    m.case("QUANTIZE", [m.input(F32, [2, 3, 4])], per_channel)
    m.case("DEQUANTIZE", [m.input(per_channel, [2, 3, 4])], F32)
    for source, target in [
        (I8, U8),
        (U8, I8),
        (I8, I16),
        (I16, I8),
        (I16, Format("int32", 1e-5)),
        (I8, Format("uint8", I8.scale, I8.zero + 128)),
    ]:
        m.case("QUANTIZE", [sweep(m, source)], target)
    for source, target in [(F32, I32), (I32, F32), (I64, Format("uint8")), (I32, BOOL), (BOOL, F32), (I8, F32)]:
        m.case("CAST", [m.input(source, [13])], target)
    for source, target, shape in [(F32, I32, [3]), (I32, Format("uint8"), [3]), (Format("int16"), I64, [3, 4])]:
        m.case("BITCAST", [m.input(source, shape)], target)
    m.case("FAKE_QUANT", [m.input(F32, [50])], min=-1.1, max=2.3, numBits=5)
    m.check(ingot)


def test_ports_carry_their_quantisation(ingot):
    m = Model()
    m.case(
        "CAST", [m.input(Format("uint8", 0.5, 3), [2])], Format("int8", 0.25, -7), outDataType=schema.TensorType.INT8
    )
    _, manifest = ingot.compile(bytes(m))
    ports = manifest["inputs"] + manifest["outputs"]
    assert [(port["dtype"], port["scale"], port["zero_point"]) for port in ports] == [
        ("uint8", 0.5, 3),
        ("int8", 0.25, -7),
    ]
