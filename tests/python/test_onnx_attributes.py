"""No attribute is ignored: it is heeded, or else refused as ONNX Runtime refuses it."""

import re
from collections import defaultdict

import numpy as np
import pytest
from conftest import ROOT
from onnx import helper
from onnx_models import Graph, check
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

import ingot as module


def is_refused(kind, opset, attribute):
    g = Graph(opset)
    g.case(kind, **{attribute: 1})
    try:
        module.inspect(g.model())
    except module.Error as error:
        return f"it has no attribute '{attribute}'" in str(error)
    return False


def test_each_operator_has_the_attributes_of_its_schema_in_each_opset():
    supported = set(re.findall(r"`([\w.]+)`", (ROOT / "docs" / "operators.md").read_text()))
    history = defaultdict(dict)
    for schema in get_all_operator_schema():
        kind = f"{schema.domain}.{schema.name}".removeprefix(".")
        if kind in supported:
            history[kind][schema.since_version] = set(schema.attributes)
    assert len(history) > 200
    # Models for Glow have this one an opset early.
    history["DepthToSpace"][1].add("mode")
    for kind, versions in history.items():
        # These have an opset of their own, and the attributes of all its versions are heeded.
        if kind.startswith("ai.onnx.ml."):
            versions = {1: set().union(*versions.values())}
        for opset in {max(edge, 6) for first in versions for edge in (first - 1, first) if edge >= min(versions)}:
            current = versions[max(first for first in versions if first <= opset)]
            for attribute in {"bogus"}.union(*versions.values()):
                assert is_refused(kind, opset, attribute) == (attribute not in current), (kind, opset, attribute)


@pytest.mark.parametrize(
    ("opset", "kind", "operands", "attributes", "cause"),
    [
        (18, "Clip", [], {"max": 1.0}, "no attribute 'max' in the model's opset 18, only before opset 11"),
        (9, "Clip", [0.0, 1.0], {}, "its bounds are attributes"),
        (13, "Shape", [], {"start": 1}, "only from opset 15 on"),
        (18, "LeakyRelu", [], {"alfa": 0.5}, "no attribute 'alfa'"),
        (18, "Transpose", [], {"perm": [0.0, 1.0]}, "'perm' is not a list of integers"),
    ],
)
def test_what_would_be_ignored_is_refused(ingot, opset, kind, operands, attributes, cause):
    g = Graph(opset)
    g.case(kind, g.floats(2, 3), *operands, **attributes)
    assert cause in ingot.refusal(g.model())


def test_rare_attributes_and_defaults(ingot):
    g = Graph(8)
    x = g.floats(2, 3, 4, 4)
    for across, variance in [(1, 1), (1, 0), (0, 0)]:
        g.case("MeanVarianceNormalization", x, across_channels=across, normalize_variance=variance)
    g.case("ReduceSum", x, axes=[1, -3, 2, 2], keepdims=0)
    g.case("Relu", x, __note="a tool's own")
    check(ingot, g)

    g = Graph(12)
    g.case(
        "com.microsoft.QLinearSoftmax",
        g.input(np.zeros((2, 3, 4), np.uint8)),
        0.1,
        np.uint8(0),
        1 / 256,
        np.uint8(0),
        opset=12,
    )
    assert (ingot.run(g.model(), g.feeds)[0] == 256 / 4).all()


def test_outputs_that_nothing_reads_ask_for_nothing(ingot):
    g = Graph(7)
    x = g.input(np.float32([[1, 2], [3, 6]]))
    y, _, variance, *_ = g.op("BatchNormalization", x, [2.0, 2], [1.0, 1], [1.0, 0], [4.0, 1], epsilon=0.0, results=5)
    assert ingot.run(g.output(y).model(), g.feeds)[0].tolist() == [[1, 5], [3, 13]]
    g.nodes[0].attribute.append(helper.make_attribute("momentum", 0.9))
    check(ingot, g)
    assert "outputs for training" in ingot.refusal(g.output(variance).model())
