"""--cut-input and --cut-output."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from onnx import TensorProto, helper
from onnx_models import Graph
from tflite_writer import BOOL, F32, I8, I32, RELU, RESOURCE, Model

import ingot as module

X = np.float32([[1, -2, 3, -4]])


def chain(front="Neg", declared=False):
    """x -> front -> (left, right) -> sum, with bias -> result, by an unknown operator."""
    g = Graph()
    g.op(front, g.input(X, "x", ["n", 4]), results=["front"])
    g.op("Split", "front", axis=1, num_outputs=2, results=["left", "right"])
    g.op("Add", "left", "right", results=["sum"])
    g.op("Add", "sum", g.input(np.float32([10]), "bias"), results=["biased"])
    g.case("own.Magic", "biased", results=["result"])
    model = g.model()
    if declared:
        model.graph.value_info.append(helper.make_tensor_value_info("front", TensorProto.FLOAT, ["n", 4]))
    return model


def cut(inputs=(), outputs=()):
    return [f"--cut-input={name}" for name in inputs] + [f"--cut-output={name}" for name in outputs]


def ports(ingot, model, flags):
    facts = ingot.facts("inspect", ingot.file(model), *flags)
    return [{port["name"]: port["shape"] for port in facts[role]} for role in ("inputs", "outputs")]


def test_outputs_come_in_the_order_given_and_unused_inputs_go(ingot):
    flags = cut(outputs=["sum", "front"])
    assert [x.tolist() for x in ingot.run(chain(), [X], flags=flags)] == [[[-4, 6]], [[-1, 2, -3, 4]]]
    facts = ingot.facts("inspect", ingot.file(chain()), *flags, "--input-value", "bias=1")
    assert [port["name"] for port in facts["inputs"]] == ["x"] and "own.Magic" not in str(facts)


def test_one_output_of_an_operator_that_stays(ingot):
    feeds = {"x": X, "left": np.float32([[100, 200]])}
    assert ingot.run(chain(), feeds, flags=cut(["left"], ["sum"]))[0].tolist() == [[97, 204]]


@pytest.mark.parametrize(
    "model, flags, rows",
    [
        (chain(), cut(["front"]), 1),
        (chain(), [*cut(["front"]), "--dim", "n=3"], 3),
        (chain(declared=True), [*cut(["front"]), "--input-shape", "x=5x4"], 5),
        (chain("own.Front", declared=True), [*cut(["front"]), "--dim", "n=2"], 2),
        (chain("own.Front", declared=True), [*cut(["front"]), "--input-shape", "front=6x4"], 6),
        (chain("own.Front"), cut(["front=float32:7x4"]), 7),
    ],
    ids=["computed", "computed with a symbol", "reshaped", "declared", "given a shape", "given a type"],
)
def test_the_type_of_a_new_input(ingot, model, flags, rows):
    expected = [{"bias": [1], "front": [rows, 4]}, {"biased": [rows, 2]}]
    assert ports(ingot, model, [*flags, "--cut-output", "biased"]) == expected


@pytest.mark.parametrize(
    "flags, words, status",
    [
        (cut(outputs=["sun"]), "--cut-output names 'sun', but the model has no such tensor (did you mean 'sum'?)", 1),
        (cut(["front=float:4"], ["sum"]), "a type is written as in NAME=float32:1x4", 1),
        (cut(["front"], ["sum"]), "give it, as in --cut-input front=float32:1x4", 1),
        (cut(["biased"], ["sum"]), "'biased', but no output depends on it", 1),
        (cut(outputs=["sum", "sum"]), "twice", 2),
    ],
)
def test_mistakes(ingot, flags, words, status):
    assert words in ingot.refusal(chain("own.Front"), flags=flags, status=status)


def test_inspect_outlines_the_part_of_a_refused_model(ingot):
    shown = ingot.call("inspect", ingot.file(chain()), *cut(["sum"]), status=1).stdout
    assert "own.Magic" in shown and "Split" not in shown


def test_a_weight_becomes_an_input_and_a_state_stays(ingot):
    g = Graph()
    g.op("Mul", g.input(np.float32([1]), "h"), g.constant(np.float32([2]), "w"), results=["scaled"])
    g.case("Add", "scaled", 1.0, results=["next"])
    flags = [*cut(["w"], ["scaled"]), "--state", "h=next"]
    steps = ingot.run_steps(g.model(), [[np.float32([3])]] * 3, flags=flags)
    assert [x.item() for (x,) in steps] == [0, 3, 12]


def test_python_has_the_options():
    info = module.inspect(chain(), cut_inputs=["front"], cut_outputs=["sum"])
    assert [(x.name, x.shape) for x in info.inputs + info.outputs] == [("front", (1, 4)), ("sum", (1, 2))]


def name_of(m, tensor):
    return m.stored.tensors[tensor.index].name


def test_a_tflite_part_between_unknown_operators_keeps_its_scales(ingot):
    m = Model()
    front = m.op("Front", [m.input(F32, [4])], I8, shape=[4])
    halves = m.op("SPLIT", [0, front], [I8, I8], shape=[2], numSplits=2)
    larger = m.op("MAXIMUM", halves, shape=[2])
    m.returns(m.op("Back", [larger]))
    flags = cut([name_of(m, front), name_of(m, halves[1])], [name_of(m, larger)])
    assert ingot.run(bytes(m), [np.int8([1, 9, 50, 50]), np.int8([5, 5])], flags=flags)[0].tolist() == [5, 9]
    facts = ingot.facts("inspect", ingot.file(bytes(m)), *flags)
    assert [port["zero_point"] for port in facts["inputs"] + facts["outputs"]] == [I8.zero] * 3


def test_a_tflite_part_updates_only_the_variables_that_it_reads(ingot):
    m = Model()
    x = m.given(F32, [2])
    mine, other = (m.op("VAR_HANDLE", [], RESOURCE, container="", sharedName=name) for name in ("mine", "other"))
    before = m.op("READ_VARIABLE", [mine], F32, shape=[1])
    m.op("ASSIGN_VARIABLE", [mine, m.op("ADD", [before, x], shape=[1])], [])
    m.op("ASSIGN_VARIABLE", [other, m.op("Unknown", [x], shape=[1])], [])
    m.returns(m.op("READ_VARIABLE", [other], F32, shape=[1]))
    steps = ingot.run_steps(bytes(m), m.steps * 3, flags=cut(outputs=[name_of(m, before)]))
    assert [y.item() for (y,) in steps] == [0, 2, 4]


def test_a_tflite_part_ends_or_begins_at_a_variable_tensor(ingot):
    m = Model()
    x, state = m.given(F32, [[2]]), m.variable(F32, [1, 1])
    one = m.constant([[1]], F32)
    m.returns(m.op("RNN", [x, one, one, m.constant([0], F32), state], fusedActivationFunction=RELU))
    steps = ingot.run_steps(bytes(m), m.steps * 3, flags=cut(outputs=[name_of(m, state)]))
    assert [y.item() for (y,) in steps] == [2, 4, 6]
    steps = ingot.run_steps(bytes(m), [[*m.steps[0], np.float32([[5]])]] * 2, flags=cut(inputs=[name_of(m, state)]))
    assert [y.item() for (y,) in steps] == [7, 7]


def test_a_tflite_part_updates_a_variable_whose_handle_has_been_through_a_loop(ingot):
    m = Model()
    handle = m.op("VAR_HANDLE", [], RESOURCE, container="", sharedName="total")
    total = m.op("ADD", [m.op("READ_VARIABLE", [handle], F32, shape=[1]), m.given(F32, [2])], shape=[1])
    condition, body = m.subgraph(), m.subgraph()
    condition.returns(condition.op("LESS", [condition.parameter(I32), 2], BOOL))
    condition.parameter(RESOURCE)
    body.returns(body.op("ADD", [body.parameter(I32), 1]), body.parameter(RESOURCE))
    graphs = {"condSubgraphIndex": condition.index, "bodySubgraphIndex": body.index}
    _, passed = m.op("WHILE", [m.constant(0), handle], [I32, RESOURCE], **graphs)
    m.op("ASSIGN_VARIABLE", [passed, total], [])
    m.returns(total)
    steps = ingot.run_steps(bytes(m), m.steps * 3, flags=cut(outputs=[name_of(m, total)]))
    assert [y.item() for (y,) in steps] == [2, 4, 6]


@pytest.mark.parametrize("inside", ["read", "assignment"])
def test_a_tflite_part_updates_a_variable_that_a_composite_uses(ingot, inside):
    def handle(graph):
        return graph.op("VAR_HANDLE", [], RESOURCE, container="", sharedName="total")

    def read(graph):
        return graph.op("READ_VARIABLE", [handle(graph)], F32, shape=[1])

    m = Model()
    x, body = m.given(F32, [2]), m.subgraph()

    def composite(*operands):
        result = m.op("STABLEHLO_COMPOSITE", operands, F32, shape=[1])
        m.stored.operators[-1].builtinOptions2Type = schema.BuiltinOptions2.StableHLOCompositeOptions
        m.stored.operators[-1].builtinOptions2 = schema.StableHLOCompositeOptionsT("part", body.index, [0])
        return result

    parameter = body.parameter(F32, [1])
    if inside == "read":
        body.returns(body.op("ADD", [read(body), parameter], shape=[1]))
        total = composite(x)
        m.op("ASSIGN_VARIABLE", [handle(m), total], [])
    else:
        body.op("ASSIGN_VARIABLE", [handle(body), parameter], [])
        body.returns(parameter)
        total = m.op("ADD", [read(m), x], shape=[1])
        composite(total)
    m.returns(m.op("NEG", [total]))
    steps = ingot.run_steps(bytes(m), m.steps * 3, flags=cut(outputs=[name_of(m, total)]))
    assert [y.item() for (y,) in steps] == [2, 4, 6]


def test_the_first_of_a_tflite_tensors_joined_names_will_do(ingot):
    m = Model()
    middle = m.op("NEG", [m.input(F32, [1, 2])], shape=[1, 2])
    m.stored.tensors[middle.index].name = "relu;bias;conv"
    m.stored.tensors[m.constant([0]).index].name = "relu;bias"
    m.returns(m.op("ABS", [middle]))
    flags = [*cut(["relu"]), "--input-shape", "input_0=3x2"]
    assert ports(ingot, bytes(m), flags)[0] == {"relu;bias;conv": [3, 2]}


def test_a_range_is_not_lost_at_a_cut(ingot):
    flags = [*cut(["front"], ["sum"]), "--dim", "n=1..5"]
    assert "follows the ranges of --dim" in ingot.refusal(chain(), flags=flags)
    assert ports(ingot, chain(declared=True), flags)[0]["front"] == [5, 4]
