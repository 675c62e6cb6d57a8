"""Control flow, functions, the ways of storing tensors, and the options that fix a model's inputs."""

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx_models import Graph, assert_same, check, run_onnxruntime


def branch(kind, *operands):
    g = Graph()
    g.case(kind, *operands)
    return g.graph()


def loop_body(step, *carried):
    """`step` takes the body, the trip's number, the condition and the carried values, and gives the outputs."""
    body = Graph()
    parameters = [body.parameter(dtype, shape) for dtype, shape in [(np.int64, []), (bool, []), *carried]]
    return body.output(*(body.op("Identity", name) for name in step(body, *parameters))).graph()


def test_branches(ingot):
    g = Graph()
    x = g.floats(2, 3)
    inner = Graph()
    inner.case("If", g.input(False), then_branch=branch("Neg", x), else_branch=branch("Add", x, 1.0))
    for condition in (True, False):
        g.case("If", g.input([condition]), then_branch=inner.graph(), else_branch=branch("Exp", x))
    known = g.op("Equal", g.op("Size", x), 6)
    never = Graph()
    never.case("Cast", never.op("Cast", x, to=TensorProto.FLOAT8E5M2), to=TensorProto.FLOAT)
    g.case("If", known, then_branch=branch("Transpose", x), else_branch=never.graph())
    check(ingot, g)


def test_loops(ingot):
    g = Graph()
    x, rows, vector = g.floats(3), g.floats(6, 3), (np.float32, [3])

    def accumulate(b, trip, go, total):
        first = b.op("Unsqueeze", trip, [0])
        row = b.op("Squeeze", b.op("Slice", rows, first, b.op("Add", first, [1])), [0])
        return go, b.op("Add", total, row), b.op("Mul", total, x)

    def double(b, trip, go, value):
        doubled = b.op("Add", value, value)
        return b.op("Less", b.op("ReduceL1", doubled, keepdims=0), 100.0), doubled

    def grow(b, trip, go, value):
        return go, b.op("Concat", value, b.op("Gather", rows, trip), axis=0)

    g.case("Loop", 5, True, x, body=loop_body(accumulate, vector), results=2)
    g.case("Loop", None, True, x, body=loop_body(double, vector))
    for trips, start in [(2, True), (50, True), (0, True), (3, False)]:
        g.case("Loop", g.input(trips), g.input(start), x, body=loop_body(double, vector))
    g.case("Loop", 3, True, x, body=loop_body(grow, (np.float32, ["n"])))

    body = Graph()
    trip, go = body.parameter(np.int64, [1]), body.parameter(bool, [1])
    body.case("Identity", go)
    body.case("Gather", rows, trip)
    g.case("Loop", [2], [True], body=body.graph())
    check(ingot, g)


def test_scan_outputs_of_a_loop_that_stops_early(ingot):
    def count(b, trip, go):
        return b.op("Less", trip, limit), b.op("Add", trip, 1)

    g = Graph()
    limit = g.input(1)
    counts = g.case("Loop", 4, True, body=loop_body(count))
    g.case("ReduceMin", counts)
    assert [output.tolist() for output in ingot.run(g.model(), g.feeds)] == [[1, 2], [1]]
    g.case("Loop", None, True, body=loop_body(count))
    assert "nothing bounds the length of its scan outputs" in ingot.refusal(g.model())


def test_scan(ingot):
    body = Graph()
    state, a, b = (body.parameter(np.float32, [3]) for _ in range(3))
    body.case("Mul", body.case("Add", state, a), b)
    g = Graph()
    layout = {"scan_input_axes": [0, 1], "scan_input_directions": [0, 1], "scan_output_axes": [-1]}
    operands = [g.floats(3), g.floats(4, 3), g.floats(3, 4)]
    g.case("Scan", *operands, body=body.graph(), num_scan_inputs=2, scan_output_directions=[1], results=2, **layout)
    check(ingot, g)


def test_sequences(ingot):
    g = Graph()
    x = g.floats(5, 2)
    parts = g.op("SplitToSequence", x, 2)
    g.case("SequenceAt", parts, -1)
    g.case("SequenceLength", parts)
    g.case("ConcatFromSequence", g.op("SequenceErase", g.op("SequenceInsert", parts, x, 1), 0), axis=0)
    g.case("ConcatFromSequence", g.op("SplitToSequence", x, keepdims=0), axis=1, new_axis=1)

    body = Graph()
    trip, go = body.parameter(np.int64, []), body.parameter(bool, [])
    body.inputs.append(helper.make_tensor_sequence_value_info("list", TensorProto.FLOAT, None))
    body.case("Identity", go)
    body.case("SequenceInsert", "list", body.op("Gather", x, trip))
    g.case("ConcatFromSequence", g.op("Loop", 3, True, g.op("SequenceEmpty"), body=body.graph()), axis=0)
    check(ingot, g)


def test_functions(ingot):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("own", 1)]
    leak = helper.make_node("LeakyRelu", ["x"], ["t"])
    leak.attribute.append(AttributeProto(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT))
    nodes = [leak, helper.make_node("Clip", ["t", "", "top"], ["y"])]
    default = [helper.make_attribute("slope", 0.5)]
    twice = [
        helper.make_node("Leak", ["x"], ["t"], domain="own", slope=2.0),
        helper.make_node("Leak", ["t"], ["y"], domain="own", slope=3.0),
    ]
    g = Graph()
    g.functions = [
        helper.make_function("own", "Leak", ["x", "top"], ["y"], nodes, opsets, attribute_protos=default),
        helper.make_function("own", "Twice", ["x"], ["y"], twice, opsets),
    ]
    x = g.input(g.normal(9), "t")
    g.case("own.Leak", x)
    g.case("own.Leak", x, 0.25, slope=0.125)
    g.case("own.Twice", x)
    check(ingot, g)


def test_ways_of_storing_tensors(ingot):
    g = Graph()
    for dtype in (np.float16, np.float32, np.float64, np.int8, np.uint16, np.int64, np.uint64, bool):
        values = np.array([0, 1, 100, -3]).astype(dtype)
        name = f"typed_{np.dtype(dtype)}"
        g.initializers.append(helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(values.dtype), [4], values))
        g.case("Identity", name)
    values = numpy_helper.from_array(np.float32([5, 6]))
    for indices in ([1, 5], [[0, 1], [1, 2]]):
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
        g.case("Add", g.floats(2, 3), g.op("Constant", sparse_value=sparse))
    check(ingot, g)


def test_untidy_graphs(ingot):
    g = Graph()
    x, unused = g.floats(2, 3), g.floats(4)
    g.parameter(np.float32, [3], g.constant(g.normal(3), "weights"))
    y = g.case("Relu", g.op("Mul", x, "weights"))
    g.output(x, "weights")
    expected = run_onnxruntime(g.model(), g.feeds)
    g.op("ImageDecoder", y)
    g.nodes.reverse()
    model = g.model()
    model.graph.value_info.append(helper.make_tensor_value_info(y, TensorProto.INT8, [7, "stale"]))
    assert [port["name"] for port in ingot.compile(model)[1]["inputs"]] == [x, unused]
    for got, want in zip(ingot.run(model, g.feeds), expected, strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data(ingot, tmp_path, one_file):
    g = Graph()
    g.case("Gemm", g.floats(2, 3), g.normal(3, 5), g.normal(5))
    path = tmp_path / "model.onnx"
    onnx.save(g.model(), path, save_as_external_data=True, all_tensors_to_one_file=one_file, size_threshold=0)
    assert_same(ingot.run(path, g.feeds)[0], run_onnxruntime(g.model(), g.feeds)[0])


def test_open_dimensions_and_fixed_values(ingot):
    g = Graph()
    x = g.input(g.normal(1, 6), "x", ["batch", "width"])
    y = g.input(g.normal(2, 6), "y", [None, None])
    g.case("Reshape", g.op("Add", x, y), g.input([3, 4], "shape"))
    flags = ["--dim", "width=6", "--input-shape", "y=2x6", "--input-value", "shape=3,4"]
    (got,) = ingot.run(g.model(), [g.feeds["x"], g.feeds["y"]], flags=flags)
    assert_same(got, run_onnxruntime(g.model(), g.feeds)[0])
    assert "--dim width=N" in ingot.refusal(g.model(), flags=flags[2:])
    assert "--input-value" in ingot.refusal(g.model(), flags=flags[:4])
    assert "(Add)" in ingot.refusal(g.model(), flags=["--dim", "width=5", *flags[2:]])


def test_state_stays_inside_the_bundle(ingot):
    g = Graph()
    x, state = g.input(g.normal(1, 1, 2), "x"), g.input(np.zeros((1, 1, 3), np.float32), "h")
    g.case("GRU", x, g.normal(1, 9, 2), g.normal(1, 9, 3), None, None, state, hidden_size=3, results=["y", "next"])
    steps = [[g.normal(1, 1, 2)] for _ in range(3)]
    hidden = g.feeds["h"]
    for (step,), (got,) in zip(steps, ingot.run_steps(g.model(), steps, flags=["--state", "h=next"]), strict=True):
        want, hidden = run_onnxruntime(g.model(), {"x": step, "h": hidden})
        assert_same(got, want)
