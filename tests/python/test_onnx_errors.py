"""A bad or unsupported ONNX model gets a message that names the cause."""

import json
import os

import numpy as np
import pytest
from onnx import TensorProto
from onnx_models import Graph

import ingot as module

IMAGE = (1, 2, 4, 4)
FILTER = np.ones((2, 2, 3, 3), np.float32)
HUGE = 2**62

BAD_NODES = [
    ("Add", [np.float32([1, 2, 3])], {}, "[3]"),
    ("Add", [1], {}, "int64"),
    ("Add", [], {}, "input 1 is missing"),
    ("Add", ["nowhere"], {}, "'nowhere' is not defined"),
    ("Relu", [], {"results": 2}, "no output 1"),
    ("Softmax", [], {"axis": 4}, "axis 4 is out of range"),
    ("Softmax", [], {"axis": 1.5}, "'axis' is not an integer"),
    ("Transpose", [], {"perm": [0, 1, 1, 2]}, "axis 1 is given twice"),
    ("Reshape", [[5, -1]], {}, "cannot reshape float32[1, 2, 4, 4] to [5, -1]"),
    ("Reshape", [[32] + [1] * 99], {}, "rank"),
    ("Expand", [[HUGE, 2, 4, 4]], {}, str(HUGE)),
    ("Slice", [[0], [1], [0], [0]], {}, "a step is 0"),
    ("Split", [[1, 2]], {"axis": 2, "results": 2}, "cannot split an extent of 4"),
    ("Split", [], {"axis": 2, "num_outputs": 4, "results": 2}, "'num_outputs' is 4, but it has 2 outputs"),
    ("ReduceMax", [], {"keepdims": 2}, "'keepdims' is 2, but must be 0 or 1"),
    ("Pad", [[HUGE] * 8], {}, "the pads cannot be"),
    ("Pad", [[0] * 8], {"mode": "mirror"}, "must be one of: constant, reflect"),
    ("Conv", [FILTER], {"strides": [0, 1]}, "strides cannot be [0, 1]"),
    ("Conv", [FILTER], {"dilations": [HUGE, 1]}, "dilations cannot be"),
    ("Conv", [FILTER], {"group": 0}, "'group' cannot be 0"),
    ("Conv", [FILTER], {"group": 2}, "does not suit a filter"),
    ("Conv", [FILTER[0]], {}, "must have rank 4"),
    ("MaxPool", [], {"kernel_shape": [2]}, "does not suit the spatial extents"),
    ("Resize", [None, [1, 1, 0.0, 1]], {}, "a scale is 0"),
    ("Resize", [None, [1, 1, 1e8, 1]], {}, "needs a table"),
    ("QuantizeLinear", [0.0], {}, "a scale is 0"),
    ("QuantizeLinear", [float("nan")], {}, "a scale is nan"),
    ("Einsum", [], {"equation": "ab->a"}, "'ab' does not suit"),
    ("Cast", [], {"to": TensorProto.STRING}, "string is not supported"),
]


@pytest.mark.parametrize(("kind", "operands", "attributes", "cause"), BAD_NODES)
def test_a_bad_node_is_named(ingot, kind, operands, attributes, cause):
    g = Graph()
    g.case(kind, g.floats(*IMAGE), *operands, name="culprit", **attributes)
    message = ingot.refusal(g.model())
    assert "'culprit'" in message and kind in message and cause in message


@pytest.mark.parametrize(
    ("directions", "attributes", "cause"),
    [
        (2, {}, "must be [3, 2] for each of 1 directions"),
        (1, {"direction": "bidirectional"}, "must be [3, 2] for each of 2 directions"),
        (1, {"clip": 0.0}, "'clip' is 0, but must be positive"),
    ],
)
def test_a_bad_recurrent_layer(ingot, directions, attributes, cause):
    g = Graph()
    weights = [np.ones((directions, 3, depth), np.float32) for depth in (2, 3)]
    g.case("RNN", g.floats(4, 1, 2), *weights, hidden_size=3, **attributes)
    assert cause in ingot.refusal(g.model())


def test_only_standard_operators_need_the_standard_opset(ingot):
    def model(kind):
        g = Graph()
        g.case(kind, g.input(np.float32([[0, 10]])))
        model = g.model()
        model.opset_import[0].domain = "own"
        return model, g.feeds

    assert "names no opset for ONNX's own operators" in ingot.refusal(model("Softmax")[0])
    assert ingot.run(*model("com.microsoft.Gelu"))[0].tolist() == [[0, 10]]


@pytest.mark.parametrize("scale", ["0", "inf"])
def test_a_scale_that_means_nothing(ingot, scale):
    g = Graph()
    g.case("DequantizeLinear", g.input(np.int8([1])), float(scale))
    assert f"a scale is {scale}" in ingot.refusal(g.model())


def test_one_run_lists_every_unsupported_operator(ingot):
    g = Graph()
    x = g.floats(4)
    g.case("Cast", x, to=TensorProto.FLOAT8E5M2)
    g.case("Range", 0.0, g.input(4.0), 1.0)
    found = g.op("ImageDecoder", g.op("Relu", g.op("ImageDecoder", x, name="first")))
    inner = Graph()
    inner.case("StringSplit", found)
    g.case("own.Magic", g.op("If", g.input(True), then_branch=inner.graph(), else_branch=inner.graph()))
    message = ingot.refusal(g.model())
    assert "5 unsupported operators" in message and "Relu" not in message
    assert "ImageDecoder (2 nodes, such as 'first'): the size of its output depends on the data" in message
    assert all(word in message for word in ("float8e5m2", "Range", "StringSplit", "own.Magic"))


def test_a_size_limit_is_no_unsupported_operator(ingot):
    inner = Graph()
    inner.case("Expand", 1.0, [2**20, 2**20], name="culprit")
    g = Graph()
    g.case("If", g.input(True), then_branch=inner.graph(), else_branch=inner.graph())
    message = ingot.refusal(g.model())
    assert "'culprit'" in message and "too large" in message and "unsupported operator" not in message


def test_inspect_shows_what_the_file_declares(ingot):
    g = Graph()
    g.case("ImageDecoder", g.parameter(np.float32, ["n", 3], "x"), results=["y"])
    done = ingot.call("inspect", ingot.file(g.model()), status=1)
    assert (
        "x: float32[n, 3]" in done.stdout and "1 x ImageDecoder" in done.stdout and "depends on the data" in done.stderr
    )
    facts = json.loads(ingot.call("inspect", ingot.file(g.model()), "--json", status=1).stdout)
    assert facts["outputs"] == [{"name": "y", "dtype": "?", "shape": None}] and "depends on the data" in facts["error"]
    assert module.outline(g.model()).inputs == (module.DeclaredTensor("x", "float32", ("n", "3"), ""),)


def test_cycles_and_double_definitions(ingot):
    g = Graph()
    g.op("Add", g.floats(1), "b", results=["a"])
    g.case("Relu", "a", results=["b"])
    assert "cycle" in ingot.refusal(g.model())
    g.op("Neg", "b", results=["a"])
    assert "'a' is defined twice" in ingot.refusal(g.model())


def test_an_initializer_may_be_repeated_but_not_changed(ingot):
    g = Graph()
    g.case("Add", g.input(np.float32([1])), g.constant(2.0, "w"))
    g.constant(2.0, "w")
    assert ingot.run(g.model(), g.feeds) == [3]
    g.constant(3.0, "w")
    assert "'w' is defined twice" in ingot.refusal(g.model())


@pytest.mark.parametrize(
    ("kind", "operands"),
    [("Gather", [3]), ("Gather", [[0, -4]]), ("GatherND", [[[0, 2]]]), ("ScatterND", [[[3, 0]], [1.0]])],
)
def test_a_constant_index_out_of_range(ingot, kind, operands):
    g = Graph()
    g.case(kind, g.floats(3, 2), *operands, name="culprit")
    assert "'culprit': a constant index is out of range" in ingot.refusal(g.model())


def model_with(weights):
    g = Graph()
    g.initializers.append(weights)
    g.case("Add", g.floats(1), "w")
    return g.model()


@pytest.mark.parametrize(
    ("dims", "cause"), [([3], "takes 12 bytes, but its data has 8"), ([-2], "negative"), ([HUGE, HUGE], str(HUGE))]
)
def test_data_must_suit_its_shape(ingot, dims, cause):
    message = ingot.refusal(model_with(TensorProto(name="w", data_type=1, dims=dims, raw_data=bytes(8))))
    assert "tensor 'w'" in message and cause in message


def test_external_data_stays_in_the_folder(ingot, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    for file in (tmp_path / "outside.bin", folder / "inside.bin"):
        file.write_bytes(bytes(8))
    (folder / "link.bin").symlink_to(tmp_path / "outside.bin")

    def refusal(**properties):
        weights = TensorProto(name="w", data_type=1, dims=[2], data_location=TensorProto.EXTERNAL)
        for key, value in properties.items():
            weights.external_data.add(key=key, value=str(value))
        (folder / "model.onnx").write_bytes(model_with(weights).SerializeToString())
        return ingot.refusal(folder / "model.onnx")

    (folder / "up").symlink_to("..")
    os.mkfifo(folder / "pipe")
    assert "not a regular file" in refusal(location="pipe")
    for location in ("../outside.bin", tmp_path / "outside.bin", "link.bin", "up/outside.bin"):
        assert "not inside the model's folder" in refusal(location=location)
    assert "No such file" in refusal(location="missing/../link.bin")
    assert "missing.bin" in refusal(location="missing.bin")
    assert "lie outside 'inside.bin'" in refusal(location="inside.bin", offset=4)
    assert "offset is '-1'" in refusal(location="inside.bin", offset=-1)


def test_a_truncated_file(ingot):
    g = Graph()
    g.case("Conv", g.floats(*IMAGE), FILTER)
    assert "truncated" in ingot.refusal(g.model().SerializeToString()[:100])
