"""A small file cannot ask for much memory, stack or time."""

import resource

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx_models import Graph
from tflite_writer import BOOL, F32, I32, Model

MIB = 2**20


def limited(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


def functions(callees, leaf="Neg"):
    """Function i calls each of callees[i] in turn; None stands for `leaf`."""
    g = Graph()
    for i, called in enumerate(callees):
        body = Graph()
        x = "x"
        for callee in called:
            x = body.op(leaf if callee is None else f"own.F{callee}", x)
        g.functions.append(helper.make_function("own", f"F{i}", ["x"], [x], body.nodes, []))
    g.case("own.F0", g.floats(1))
    return g.model()


def subgraphs(callees):
    """As `functions`, with a TFLite IF whose condition is constant for a call."""
    m = Model()
    graphs = [m, *(m.subgraph() for _ in callees[1:])]
    for graph, called in zip(graphs, callees, strict=True):
        x = graph.parameter(F32, [1])
        for callee in called:
            options = {"thenSubgraphIndex": callee, "elseSubgraphIndex": len(callees) - 1}
            x = (
                graph.op("NEG", [x])
                if callee is None
                else graph.op("IF", [graph.constant(True, BOOL), x], F32, **options)
            )
        graph.returns(x)
    return m


def field(number, contents):
    """A field of a protocol buffer. The onnx package refuses deep nesting, and is slow for many nodes."""
    length, size = bytearray(), len(contents)
    while size >= 128:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + contents


def raw_model(graph):
    return field(8, b"\x10\x15") + field(7, graph)


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return raw_model(graph)


def unrolled_loops(depth):
    """A sequence is carried, so no loop can stay one."""
    body = Graph()
    for level in range(depth + 1):
        inner, body = body, Graph()
        if level == depth:
            sequence = body.op("SequenceConstruct", body.floats(1))
            body.case("SequenceAt", body.op("Loop", 1000, None, sequence, body=inner.graph()), 0)
            return body.model()
        body.parameter(np.int64, [])
        body.output(body.parameter(bool, []))
        body.inputs.append(helper.make_tensor_sequence_value_info(f"s{level}", TensorProto.FLOAT, None))
        if level == 0:
            body.case("Identity", f"s{level}")
        else:
            body.case("Loop", 1000, None, f"s{level}", body=inner.graph())


def onnx_model(build):
    g = Graph()
    g.output(build(g))
    return g.model()


def doubled(g, times):
    x = g.constant(np.float32([1, 2]))
    for _ in range(times):
        x = g.op("Concat", x, x, axis=0)
    return g.op("Add", g.floats(1), x)


def folded_chain(g, length):
    x = g.op("Range", 0.0, 2.0**20, 1.0)
    for _ in range(length):
        x = g.op("Sin", x)
    return g.op("Add", g.floats(1), x)


def computed_shapes(g, count, elements):
    x = g.floats(1)
    for _ in range(count):
        x = g.op("Reshape", x, g.op("ReduceMin", g.op("Range", 1, elements, 1)))
    return x


def long_unrolled_loop(g):
    body = Graph()
    body.parameter(np.int64, [])
    body.output(body.parameter(bool, []))
    body.inputs.append(helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, None))
    x = body.op("SequenceAt", "s", 0)
    for _ in range(190):
        x = body.op("ReduceLogSumExp", x)
    body.case("SequenceConstruct", x)
    return g.op("SequenceAt", g.op("Loop", 1024, None, g.op("SequenceConstruct", g.floats(2)), body=body.graph()), 0)


def sparse(g, count):
    values = helper.make_tensor("v", TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("i", TensorProto.INT64, [1], [0])
    return g.op("Constant", sparse_value=helper.make_sparse_tensor(values, indices, [count]))


def tflite_model(build):
    m = Model()
    m.returns(build(m))
    return m


def chain(length, callees):
    return [[i + 1] * callees for i in range(length)] + [[None]]


TOO_LARGE = "a tensor may take 16 GiB"
REFUSALS = {
    "recursive functions": (lambda: functions([[1], [0]]), "function 'F0' calls itself"),
    "recursive subgraphs": (lambda: subgraphs([[1], [1], [None]]), "subgraph 1 calls itself"),
    "nested functions": (lambda: functions(chain(64, 1)), "nested more than 64 deep"),
    "nested by a second way": (lambda: functions([[9, 1], *chain(70, 1)[1:]]), "nested more than 64 deep"),
    "nested subgraphs": (lambda: subgraphs(chain(65, 1)), "nested more than 64 deep"),
    "nested graphs": (lambda: nested_graphs(5000), "nested more than 64 deep"),
    "doubling functions": (lambda: functions(chain(40, 2)), "more than 1000000 nodes"),
    "doubling subgraphs": (lambda: subgraphs(chain(40, 2)), "more than 1000000 nodes"),
    "many nodes": (lambda: raw_model(field(1, b"") * 1_000_001), "more than 1000000 nodes"),
    "inlined primitives": (
        lambda: functions([*chain(16, 2)[:-1], [None] * 8], leaf="ReduceLogSumExp"),
        "more than 1000000 primitives",
    ),
    "unrolled primitives": (lambda: onnx_model(long_unrolled_loop), "more than 1000000 primitives"),
    "many folds": (lambda: onnx_model(lambda g: folded_chain(g, 200)), "constants takes more than"),
    "many shapes": (lambda: onnx_model(lambda g: computed_shapes(g, 400, 2**18)), "too costly to compute"),
    "unrolled loops": (lambda: unrolled_loops(3), "loops adds more than 200000 nodes"),
    "rank": (lambda: onnx_model(lambda g: g.parameter(np.float32, [1] * 33)), "a rank of 33 is over the limit of 32"),
    "TFLite rank": (lambda: tflite_model(lambda m: m.parameter(F32, [1] * 33)), "its rank is above 32"),
    "large input": (lambda: onnx_model(lambda g: g.parameter(np.float32, [2**16, 2**16 + 1])), TOO_LARGE),
    "large but empty": (lambda: onnx_model(lambda g: g.parameter(np.float32, [0, 2**40])), TOO_LARGE),
    "large constant": (lambda: onnx_model(lambda g: g.op("ConstantOfShape", [2**20, 2**20])), TOO_LARGE),
    "long range": (lambda: onnx_model(lambda g: g.op("Range", 0, 2**40, 1)), TOO_LARGE),
    "doubling constants": (lambda: onnx_model(lambda g: doubled(g, 40)), TOO_LARGE),
    "large fill": (lambda: tflite_model(lambda m: m.op("FILL", [[2**20, 2**20], 1], I32)), TOO_LARGE),
    "large state": (lambda: tflite_model(lambda m: m.variable(F32, [2**15, 2**15])), "the limit is 2 GiB"),
    "large sparse tensor": (lambda: onnx_model(lambda g: sparse(g, 2**30)), "the limit is 2 GiB"),
    "costly sparse tensor": (lambda: onnx_model(lambda g: sparse(g, 2**29)), "constants takes more than"),
    "costly shape": (
        lambda: onnx_model(lambda g: g.op("ConstantOfShape", g.op("ReduceMin", g.op("Range", 1, 2**30, 1)))),
        "too costly to compute",
    ),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_is_refused_before_memory_is_taken(ingot, tmp_path, name):
    build, cause = REFUSALS[name]
    file = ingot.file(build())
    done = ingot.call("compile", file, "-o", tmp_path / "out", status=1, **limited(resource.RLIMIT_DATA, 64 * MIB))
    assert cause in done.stderr and str(file) in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_costly_constant_is_left_to_the_bundle(ingot, tmp_path):
    model = onnx_model(lambda g: g.op("Add", g.floats(1), g.op("ReduceMax", g.op("Range", 0.0, 2.0**28, 1.0))))
    ingot.call("compile", ingot.file(model), "-o", tmp_path, **limited(resource.RLIMIT_DATA, 64 * MIB))
    assert (tmp_path / "model.weights.bin").stat().st_size < 1024


def test_running_out_of_memory_is_reported(ingot):
    file = ingot.file(onnx_model(lambda g: sparse(g, 2**27)))
    message = ingot.call("inspect", file, status=1, **limited(resource.RLIMIT_DATA, 64 * MIB)).stderr
    assert f"{file}: out of memory" in message


def nested_branches(depth):
    m = Model()
    graphs = [m, *(m.subgraph() for _ in range(depth)), last := m.subgraph()]
    for i, graph in enumerate(graphs):
        condition, x = graph.parameter(BOOL), graph.parameter(F32, [1])
        if i < depth:
            x = graph.op("IF", [condition, condition, x], F32, thenSubgraphIndex=i + 1, elseSubgraphIndex=last.index)
        graph.returns(graph.op("NEG", [x]))
    return m


def long_chain(g, kinds, length):
    x = first = g.floats(2)
    for i in range(length):
        x = g.op(kinds[i % len(kinds)], x, first)
    return x


@pytest.mark.parametrize(
    "build",
    [
        lambda: functions(chain(63, 1)),
        lambda: nested_branches(64),
        lambda: onnx_model(lambda g: long_chain(g, ["Add", "Mul"], 2500)),
        lambda: onnx_model(lambda g: g.op("Neg", g.parameter(np.float32, [1] * 32))),
    ],
    ids=["functions", "branches", "chain", "rank"],
)
def test_a_model_at_a_limit_compiles_on_a_small_stack(ingot, tmp_path, build):
    ingot.call("compile", ingot.file(build()), "-o", tmp_path, **limited(resource.RLIMIT_STACK, MIB // 2))


def tall_layers(g):
    x = g.parameter(np.float32, [1, 1, 2**30, 1])
    for _ in range(3):
        x = g.op("Conv", x, g.normal(1, 1, 3, 1), pads=[1, 0, 1, 0])
    return x


def tall_depthwise(g, height, padding):
    x, weights = g.parameter(np.uint8, [1, 2, height, 1]), np.uint8([1, 2, 3, 4]).reshape(2, 1, 2, 1)
    return g.op("ConvInteger", x, weights, np.uint8(3), group=2, pads=[padding, 0, padding, 0])


TALL = {
    "layers": tall_layers,
    "product": lambda g: g.op("MatMulInteger", g.parameter(np.uint8, [2**30 + 3, 1, 3]), np.ones([3, 2], np.uint8)),
    "depthwise": lambda g: tall_depthwise(g, 2**30, 1),
    "padding": lambda g: tall_depthwise(g, 4, 2**29),
}


@pytest.mark.parametrize("name", TALL)
def test_nothing_is_done_for_each_row(ingot, tmp_path, name):
    file = ingot.file(onnx_model(TALL[name]))
    ingot.call("compile", file, "-o", tmp_path, **limited(resource.RLIMIT_DATA, 128 * MIB))
    assert (tmp_path / "model.weights.bin").stat().st_size < 1024
