"""Types, options and ways of storing that few files have."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from tflite_writer import F32, I8, I16, I32, RESOURCE, SAME, Format, Model


def test_narrow_activations_saturate(ingot):
    m = Model()
    x = m.given(F32, np.linspace(-20, 20, 32))
    m.case("DEQUANTIZE", [m.op("QUANTIZE", [x], Format("int4", 0.5), shape=[32])], F32)
    for narrow in ("int4", "int2", "uint4"):
        m.case("CAST", [m.op("CAST", [x], Format(narrow), shape=[32])], F32)
    m.check(ingot)


def test_int16_keeps_its_resolution(ingot):
    m = Model()
    a, b = m.input(I16, [64], 0, 30), m.input(I16, [64], 0, 30)
    for name in ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        m.case(name, [a, b], Format("bool"))
    m.case("NEG", [m.input(I16, [64], -32767)])
    filter = m.weights(Format("int8", (0.01, 0.02)), [2, 3, 3, 8])
    options = {"padding": SAME, "strideW": 2, "strideH": 2, "quantizedBiasType": schema.TensorType.INT32}
    m.case("TRANSPOSE_CONV", [[1, 8, 8, 2], filter, m.input(I16, [1, 4, 4, 8])], I16.scaled(31), **options)
    m.check(ingot)

    m = Model()
    x = m.given(Format("int16", 0.25), [-5, -1, 0, 1, 3, 4])
    m.case("SIGN", [x])
    m.case("FLOOR", [x])
    m.case("LESS", [x, m.given(Format("int16", 0.125), [-10, -1, 1, 2, 5, 9])], Format("bool"))
    wanted = [np.int16([-4, -4, 0, 4, 4, 4]), np.int16([-8, -4, 0, 0, 0, 4]), np.bool_([0, 1, 1, 0, 0, 1])]
    m.check(ingot, [wanted])


def test_an_embedding_gives_float16(ingot):
    m = Model()
    table = m.constant([[2, -4], [6, 8]], Format("int8", 0.25))
    m.case("EMBEDDING_LOOKUP", [m.given(I32, [1, 0]), table], Format("float16"))
    m.check(ingot, [[np.float16([[1.5, 2], [0.5, -1]])]])


def test_a_cleared_variable_starts_from_zero(ingot):
    m = Model()
    first = m.subgraph()
    first.op("ASSIGN_VARIABLE", [first.op("VAR_HANDLE", [], RESOURCE, sharedName="v"), first.tensor(I8, [2])], [])
    m.op("CALL_ONCE", [], [], initSubgraphIndex=first.index)
    m.case("READ_VARIABLE", [m.op("VAR_HANDLE", [], RESOURCE, sharedName="v")], I8, shape=[2])
    assert ingot.run(m)[0].tolist() == [I8.zero] * 2


def test_options_may_lie_after_the_flatbuffer(ingot):
    m = Model()
    options = bytes(flexbuffers.Dumps({"window_size": 8, "stride": 4}))
    m.case("AudioSpectrogram", [m.input(F32, [16, 1])], custom=options)
    expected = ingot.run(m, m.steps[0])
    (operator,) = m.stored.operators
    operator.customOptions = None
    operator.largeCustomOptionsOffset, operator.largeCustomOptionsSize = 4096, len(options)
    np.testing.assert_array_equal(ingot.run(bytes(m).ljust(4096, b"\0") + options, m.steps[0]), expected)
    assert "outside the file" in ingot.refusal(m)


def test_a_newer_option_is_refused_and_a_newer_version_alone_is_not(ingot):
    m = Model()
    m.case("FULLY_CONNECTED", [m.input(F32, [1, 4]), m.weights(F32, [2, 4])], keepNumDims=True)
    expected = m.reference()
    m.root.operatorCodes[0].version = 99
    m.check(ingot, expected)
    m.stored.operators[0].builtinOptions.quantSpec = [1, 2, 3]
    assert "newer than Ingot knows (field 5 of its options, in version 99" in ingot.refusal(m)


def test_float_inputs_round_as_the_format_does(ingot):
    m = Model()
    m.case("RESHAPE", [m.parameter(Format("int8", 0.5, 1), [6]), [6]])
    reals = np.float32([-1.25, -0.25, 0.25, 0.75, 1.25, 99])
    assert ingot.run(m, [reals], flags=["--float-inputs"])[0].tolist() == [-2, 0, 2, 3, 4, 127]


def test_a_product_into_int32_takes_the_stored_bytes(ingot):
    m = Model()
    for format in (Format("int8"), Format("int8", 0.05, -9)):
        m.case("BATCH_MATMUL", [m.input(format, [2, 3, 4]), m.input(format, [4, 5])], I32, adjY=False)
        m.case("BATCH_MATMUL", [m.input(format, [4, 3]), m.weights(format, [2, 5, 4])], I32, adjX=True, adjY=True)
    m.check(ingot)


def test_a_product_from_int16_to_int8_rounds_twice(ingot):
    m = Model()
    fractions = Format("int16", 2**-15)
    m.case("MUL", [m.input(fractions, [4000]), m.input(fractions, [4000])], Format("int8", 2**-7, 3))
    m.check(ingot)
