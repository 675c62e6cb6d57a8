"""Recurrent layers, variables and control flow, over several inferences."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_writer import BOOL, F32, I8, I32, RELU, RESOURCE, TANH, Format, Model

INPUTS, CELLS, BATCH = 5, 8, 2
VARIANTS = {
    "plain": {},
    "coupled gates and peepholes": {"coupled": True, "peepholes": True},
    "projection and normalisation": {"outputs": 3, "normalised": True},
}


def lstm_inputs(m, quantised, coupled=False, peepholes=False, outputs=None, normalised=False):
    """The 17 weights, the two states and the four normalisation weights."""

    def weights(shape, format):
        return m.weights(format, shape, -127, 127) if quantised else m.weights(F32, shape, -0.7, 0.7)

    def gates(make):
        return [None if coupled else make(), make(), make(), make()]

    def matrix(shape):
        return weights(shape, Format("int8", m.generator.uniform(0.002, 0.005)))

    def vector(size=CELLS, dtype="int32"):
        return weights([size], Format(dtype, 0.005))

    size = outputs or CELLS
    peeps = gates(lambda: vector(dtype="int16"))[:3] if peepholes else [None] * 3
    projection = [matrix([size, CELLS]), vector(size)] if outputs else [None, None]
    matrices = gates(lambda: matrix([CELLS, INPUTS])) + gates(lambda: matrix([CELLS, size]))
    formats = (Format("int8", 1 / 128, 3), Format("int16", 2**-11)) if quantised else (F32, F32)
    states = [m.variable(formats[0], [BATCH, size]), m.variable(formats[1], [BATCH, CELLS])]
    norms = gates(lambda: vector(dtype="int16")) if normalised else [None] * 4
    return matrices + peeps + gates(vector) + projection, states, norms


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("format", [F32, I8], ids=["float32", "int8"])
def test_lstm(ingot, format, variant):
    """Quantised gates use TFLite Micro's table, which may differ from LiteRT's series by 2 counts."""
    m = Model(steps=3)
    quantised = format == I8
    options = {"fusedActivationFunction": TANH, "tolerance": 2 if quantised else None}
    if quantised:
        options["intermediates"] = [Format("int16", 2**-12)] * 4 + [Format("int8", 1 / 128, 3)]
    for name, shape, more in [
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [BATCH, 4, INPUTS], {"cellClip": 0.9, "projClip": 0.4}),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [3, BATCH, INPUTS], {"timeMajor": True}),
        ("LSTM", [BATCH, INPUTS], {}),
    ][: 3 if variant == "plain" else 1]:
        weights, states, norms = lstm_inputs(m, quantised, **VARIANTS[variant])
        m.case(name, [m.input(format, shape), *weights, *states, *norms], states[0].format, **options, **more)
    m.check(ingot)


@pytest.mark.parametrize("format", [F32, Format("int16", 2**-13)], ids=["dynamic range", "int16"])
def test_lstm_with_int8_weights_follows_the_float_one(ingot, format):
    """LiteRT has no int16 LSTM, and rounds the activations of a dynamic-range one."""
    narrow, plain = Model(), Model()
    quantised = format != F32
    for m in (narrow, plain):
        operands = []
        for stored, shape, count in [
            (format, [BATCH, 4, INPUTS], 1),
            (Format("int8", 2**-8), [CELLS, INPUTS], 4),
            (Format("int8", 2**-9), [CELLS, CELLS], 4),
            (Format("int64", 2**-21) if quantised else F32, [CELLS], 4),
        ]:
            for _ in range(count):
                values = m.random(stored, shape) * (1000 if stored.dtype == "int64" else 1)
                operand = (values, stored) if m is narrow else (values * (stored.scale or 1), F32)
                operands.append(m.constant(*operand) if operands else m.given(*operand[::-1]))
        out, cell = (Format("int16", 2**-15), Format("int16", 2**-12)) if quantised and m is narrow else (F32, F32)
        states = [m.variable(out, [BATCH, CELLS]), m.variable(cell, [BATCH, CELLS])]
        inputs = [*operands[:9], None, None, None, *operands[9:], None, None, *states]
        tolerance = 4 * 2 ** (15 - 12) if quantised else None  # Four steps of gates with 12 fraction bits.
        m.case("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, out, fusedActivationFunction=TANH, tolerance=tolerance)
    ((expected,),) = plain.reference()
    narrow.check(ingot, [[np.round(expected * 2**15).astype(np.int16) if quantised else expected]])


def test_bidirectional_lstm_and_rnn(ingot):
    m = Model(steps=2)
    x = m.input(F32, [BATCH, 3, INPUTS])
    # The reference misplaces its state when it merges batch-major outputs.
    for operand, merged in [(x, False), (m.input(F32, [3, BATCH, INPUTS]), True)]:
        (forward, forward_states, _), (backward, backward_states, _) = (lstm_inputs(m, False) for _ in range(2))
        inputs = [operand, *forward, *backward, *forward_states, *backward_states] + [None] * 9
        options = {"fusedActivationFunction": TANH, "mergeOutputs": merged, "timeMajor": merged}
        m.case("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, [F32] * (2 - merged), **options)
    for name, operand in [("UNIDIRECTIONAL_SEQUENCE_RNN", x), ("RNN", m.input(F32, [BATCH, INPUTS]))]:
        weights = [m.weights(F32, shape, -0.5, 0.5) for shape in ([CELLS, INPUTS], [CELLS, CELLS], [CELLS])]
        m.case(name, [operand, *weights, m.variable(F32, [BATCH, CELLS])], fusedActivationFunction=TANH)
    m.check(ingot)


def test_svdf(ingot):
    m = Model(steps=6)
    shapes = [6, INPUTS], [6, 4], [3]
    quantised = I8, Format("int8", 0.01), Format("int16", 1e-5), Format("int32", 1e-8), Format("int16", 1e-3), I8
    for x, *formats, state, out in ([F32] * 6, quantised):
        weights = [m.weights(format, shape) for format, shape in zip(formats, shapes, strict=True)]
        inputs = [m.input(x, [BATCH, INPUTS]), *weights, m.variable(state, [BATCH, 24])]
        m.case("SVDF", inputs, out, rank=2, fusedActivationFunction=RELU)
    m.check(ingot)


def float_lstm(m, matrix, peepholes=(None, None, None)):
    """`matrix(gate)` gives square weights."""
    matrices = [matrix(gate) for gate in [*range(4)] * 2]
    biases = [m.weights(F32, [CELLS], -1, 1) for _ in range(4)]
    states = [m.variable(F32, [BATCH, CELLS]) for _ in range(2)]
    inputs = [m.input(F32, [BATCH, 3, CELLS], -1, 1), *matrices, *peepholes, *biases, None, None, *states]
    return m.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, fusedActivationFunction=TANH)


def test_dynamic_range_weights_that_are_labelled_uint8(ingot):
    """LiteRT also rounds the activations to 8 bits."""
    m = Model(steps=3)
    old = Format("uint8", 0.005)
    peepholes = [m.weights(old, [CELLS]) for _ in range(3)]
    m.expect(float_lstm(m, lambda _: m.weights(old, [CELLS, CELLS]), peepholes), tolerance=0.02)
    weights = [m.weights(old, [6, INPUTS]), m.weights(old, [6, 4]), None]
    m.case("SVDF", [m.input(F32, [BATCH, INPUTS]), *weights, m.variable(F32, [BATCH, 24])], rank=2, tolerance=0.02)
    m.check(ingot)


@pytest.mark.parametrize("other", [Format("float16"), Format("int8", 0.004, 7)], ids=["type", "zero point"])
def test_an_lstm_may_dequantise_each_gate_differently(ingot, other):
    m = Model(steps=2)

    def matrix(gate):
        format = other if gate == 2 else Format("int8", 0.005)
        bound = 127 if format.scale else 0.5
        return m.op("DEQUANTIZE", [m.weights(format, [CELLS, CELLS], -bound, bound)], F32, shape=[CELLS, CELLS])

    m.expect(float_lstm(m, matrix))
    m.check(ingot)


def rnn(m, state):
    weights = [m.weights(F32, shape, -0.5, 0.5) for shape in ([CELLS, INPUTS], [CELLS, CELLS], [CELLS])]
    return m.op("RNN", [m.input(F32, [BATCH, INPUTS]), *weights, state], fusedActivationFunction=TANH)


def test_a_variable_tensor_may_be_an_input(ingot):
    m = Model(steps=2)
    state = m.input(F32, [BATCH, CELLS])
    m.stored.tensors[state.index].isVariable = True
    m.expect(rnn(m, state))
    m.case("NEG", [state])
    m.check(ingot)


def test_an_operator_may_write_its_result_to_a_variable_tensor(ingot):
    m = Model(steps=3)
    state = m.variable(F32, [2])
    m.op("NEG", [m.case("ADD", [state, m.input(F32, [2])])])
    m.stored.operators[-1].outputs = [state.index]
    m.check(ingot)


def handle(graph, name):
    return graph.op("VAR_HANDLE", [], RESOURCE, container="", sharedName=name)


def initialise(m, name, values, format):
    init = m.subgraph()
    init.op("ASSIGN_VARIABLE", [handle(init, name), init.constant(values, format)], [])
    m.op("CALL_ONCE", [], [], initSubgraphIndex=init.index)


def test_a_variable_keeps_a_sliding_window(ingot):
    m = Model(steps=4)
    initialise(m, "window", np.arange(6).reshape(3, 2), I8)
    window = handle(m, "window")
    joined = m.case("CONCATENATION", [m.op("READ_VARIABLE", [window], I8, shape=[3, 2]), m.input(I8, [1, 2])], axis=0)
    m.op("ASSIGN_VARIABLE", [window, m.op("SLICE", [joined, [1, 0], [3, 2]])], [])
    m.case("READ_VARIABLE", [window], I8, shape=[3, 2])
    m.check(ingot)


def test_a_variable_that_starts_from_another_is_refused(ingot):
    m = Model()
    initialise(m, "a", [1, 2], F32)
    init = m.subgraph()
    init.op("ASSIGN_VARIABLE", [handle(init, "b"), init.op("READ_VARIABLE", [handle(init, "a")], F32, shape=[2])], [])
    m.op("CALL_ONCE", [], [], initSubgraphIndex=init.index)
    m.case("READ_VARIABLE", [handle(m, "b")], F32, shape=[2])
    assert "the first value of the variable '/b'" in ingot.refusal(m)


def test_branches_with_a_variable(ingot):
    m = Model(steps=4)
    initialise(m, "total", [1, 2, 3], F32)
    adding, negating = m.subgraph(), m.subgraph()
    total = handle(adding, "total")
    added = adding.op("ADD", [adding.parameter(F32, [3]), adding.op("READ_VARIABLE", [total], F32, shape=[3])])
    adding.op("ASSIGN_VARIABLE", [total, added], [])
    branches = {
        "thenSubgraphIndex": adding.returns(added),
        "elseSubgraphIndex": negating.returns(negating.op("NEG", [negating.parameter(F32, [3])])),
    }
    x = m.input(F32, [3])
    m.case("IF", [m.given(BOOL, [True], [False], [True], [False]), x], F32, **branches)
    m.case("IF", [m.constant([False], BOOL), x], F32, **branches)
    m.case("READ_VARIABLE", [handle(m, "total")], F32, shape=[3])
    m.check(ingot)


def counting_loop(m, limit, values, step):
    """Runs `step(body, i, *values)` for i from 0 up to `limit`."""
    operands = [m.constant(0), limit, *values]
    condition, body = m.subgraph(), m.subgraph()
    i, end, *_ = (condition.parameter(x.format, x.shape) for x in operands)
    condition.returns(condition.op("LESS", [i, end], BOOL))
    i, end, *carried = (body.parameter(x.format, x.shape) for x in operands)
    body.returns(body.op("ADD", [i, 1]), end, *step(body, i, *carried))
    results = m.op(
        "WHILE", operands, [x.format for x in operands], condSubgraphIndex=condition.index, bodySubgraphIndex=body.index
    )
    for result in [results[0], *results[2:]]:
        m.expect(result)


def recurrence(body, i, state, rows, weights):
    row = body.op("GATHER", [rows, i], axis=0)
    mixed = body.op("FULLY_CONNECTED", [body.op("ADD", [state, row]), weights, None], keepNumDims=False)
    return body.op("TANH", [mixed]), rows, weights


def test_loops(ingot):
    m = Model(steps=3)
    values = [m.input(F32, [1, 4]), m.input(F32, [5, 4]), m.weights(F32, [4, 4], -0.5, 0.5)]
    counting_loop(m, m.constant(5), values, recurrence)
    counting_loop(m, m.given(I32, 3, 0, 5), values, recurrence)

    def drop_rows(body, i, rows):
        start = body.op("PACK", [i, 0], valuesCount=2)
        return [body.op("SLICE", [rows, start, [-1, -1]])]

    counting_loop(m, m.constant(3), [values[1]], drop_rows)
    m.check(ingot)


def test_a_loop_may_count_by_a_table_that_it_reads_to_its_end(ingot):
    m = Model()
    condition, body = m.subgraph(), m.subgraph()
    condition.returns(condition.op("LESS", [condition.parameter(I32), 4], BOOL))
    body.returns(body.op("GATHER", [body.constant([2, 0, 3, 4]), body.parameter(I32)], axis=0))
    end = m.op("WHILE", [m.constant(0)], condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    m.case("ADD", [end, m.given(I32, 10)])
    m.check(ingot, [[np.int32(14)]])


def test_a_condition_that_assigns_a_variable_is_refused(ingot):
    m = Model()
    initialise(m, "last", 7, I32)
    condition, body = m.subgraph(), m.subgraph()
    i = condition.parameter(I32)
    condition.op("ASSIGN_VARIABLE", [handle(condition, "last"), i], [])
    condition.returns(condition.op("LESS", [i, 3], BOOL))
    body.returns(body.op("ADD", [body.parameter(I32), 1]))
    m.case("WHILE", [m.given(I32, 0)], condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
    m.case("READ_VARIABLE", [handle(m, "last")], I32)
    assert "its condition assigns a variable" in ingot.refusal(m)


def test_a_loop_that_swaps_handles_is_refused(ingot):
    m = Model()
    counting_loop(m, m.given(I32, 1), [handle(m, "a"), handle(m, "b")], lambda body, i, a, b: (b, a))
    del m.stored.outputs[1:]
    assert "changes which variable a handle stands for" in ingot.refusal(m)


def test_a_counted_loop_is_not_unrolled(ingot):
    def code_size(trips):
        m = Model()
        values = [m.input(F32, [1, 4]), m.input(F32, [500, 4]), m.weights(F32, [4, 4])]
        counting_loop(m, m.constant(trips), values, recurrence)
        folder, _ = ingot.compile(bytes(m))
        return (folder / "model.o").stat().st_size

    assert code_size(500) < 2 * code_size(50)


def composite(m, inner, x):
    m.case("STABLEHLO_COMPOSITE", [x])
    m.stored.operators[-1].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
    m.stored.operators[-1].builtinOptions2 = schema.StableHLOCompositeOptionsT("inner", inner.index, [0])


def test_a_composite_runs_its_decomposition(ingot):
    m = Model()
    inner = m.subgraph()
    inner.returns(inner.op("SQUARE", [inner.parameter(F32, [3])]))
    composite(m, inner, m.input(F32, [3]))
    m.check(ingot)


def test_a_recurrent_layer_in_a_composite_is_refused(ingot):
    m = Model()
    inner = m.subgraph()
    weights = [inner.weights(F32, shape) for shape in ([3, 2], [3, 3], [3])]
    inner.returns(inner.op("RNN", [inner.parameter(F32, [1, 2]), *weights, inner.variable(F32, [1, 3])]))
    composite(m, inner, m.input(F32, [1, 2]))
    assert "keeps state in a subgraph that an operator calls" in ingot.refusal(m)
