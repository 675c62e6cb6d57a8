"""`--dump-after`, as text and for Graphviz."""

import json
import re

import pytest
from c_programs import tool
from conftest import ROOT
from observed_models import control_flow, network
from onnx_models import Graph
from small_models import model_from_text


@pytest.fixture(scope="module")
def dump(ingot):
    file = ingot.file(network().model)
    return lambda *flags, status=0: ingot.call("compile", file, *flags, status=status)


def test_every_listed_pass_can_be_dumped(ingot, dump):
    passes = ingot.call("compile", "--list-passes").stdout.split()
    assert passes[0] == "import"
    assert len(passes) == len(set(passes))
    flags_for = {
        "seal-weights": ["--updatable"],
        "seal-padding": ["--updatable"],
        "stage-weights": ["--stage-weights", "4K"],
        "observe-layers": ["--instrument"],
        "split-into-tasks": ["--threads", 2],
        "rows-to-save": ["--target", "cortex-m4"],
        "divide-into-stints": ["--yield-every", 1000000],
        "rows-to-fit": ["--optimize", "ram"],
    }
    for name in passes:
        text = dump("--dump-after", name, *flags_for.get(name, [])).stdout
        assert text.startswith("buffers" if passes.index(name) > passes.index("optimize") else "input"), name


@pytest.mark.parametrize(
    ("name", "stage"), [("import", "imported"), ("optimize", "graph"), ("plan-regions", "program")]
)
def test_the_ends_are_the_stages(dump, name, stage):
    assert dump("--dump-after", name).stdout == dump("--dump", stage).stdout


def test_the_imported_graph_is_quantised_and_streamed(ingot):
    digits = ROOT / "examples" / "digits"
    flags = ["--quantize", "int8", "--calibration", digits / "samples.npz"]
    assert "input image: int8[" in ingot.call("compile", digits / "digits.onnx", *flags, "--dump", "imported").stdout
    signal = ingot.file(model_from_text("(float[1, T] x) => (float[1, T] y) { y = Neg(x) }"))
    assert "float32[1, 16]" in ingot.call("compile", signal, "--stream", "x:1=16", "--dump", "imported").stdout


def test_a_dump_shows_what_its_pass_did(dump):
    fused = 'from "stem/conv", "stem/relu"'
    assert fused not in dump("--dump-after", "move-transposes").stdout
    assert fused in dump("--dump-after", "fuse-epilogues").stdout
    assert fused not in dump("--dump-after", "fold-constants:1").stdout
    assert fused in dump("--dump-after", "fold-constants").stdout
    headings = re.findall(r"^# after (\S+)", dump("--dump-after", "all").stdout, re.MULTILINE)
    assert {"import:1", "move-transposes:1", "lower:1", "plan-regions:1"} <= set(headings)
    assert "replace-division:1" not in headings


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dump-after", "fuse-map"], "did you mean 'fuse-maps'"),
        (["--dump-after", "fuse-maps:2"], "the last run of fuse-maps is fuse-maps:1"),
        (["--dump-after", "fuse-maps:x"], "such as fold-constants:2"),
        (["--dump-after", "split-into-tasks"], "does not run with these options"),
        (["--dump-after", "lower", "--dump-format", "dot"], "only text"),
        (["--dump", "asm", "--dump-format", "dot"], "only a graph"),
        (["--dump", "graph", "--dump-after", "import"], "not both"),
    ],
)
def test_mistakes(dump, flags, message):
    assert message in dump(*flags, status=2).stderr


def drawn(ingot, model, tmp_path, *flags):
    """The graph as Graphviz lays it out, and every line of text in it."""
    (tmp_path / "graph.dot").write_text(ingot.call("compile", ingot.file(model), *flags, "--dump-format", "dot").stdout)
    graph = json.loads(tool("dot", "-Tjson", tmp_path / "graph.dot"))
    parts = graph["objects"] + graph["edges"]
    return graph, [step["text"] for part in parts for step in part.get("_ldraw_", []) if step["op"] == "T"]


def test_graphviz_draws_bodies(ingot, tmp_path):
    _, texts = drawn(ingot, control_flow().model, tmp_path, "--dump", "graph", "--state", "total=next")
    assert {"loop", "body", "then", "else", "state", "squash", "turned", "float32[2, 4]"} <= set(texts)


def test_names_stay_text_for_graphviz(ingot, tmp_path):
    name = '"]; x -> y [label=<b>&lt;\\N\\'
    g = Graph()
    g.case("Softmax", g.input(g.normal(3), name), name=name, results=["é\n"])
    graph, texts = drawn(ingot, g.model(), tmp_path, "--dump-after", "optimize")
    assert (len(graph["objects"]), len(graph["edges"])) == (3, 2)
    assert texts.count(name) == 2
    assert "\\xc3\\xa9\\x0a" in texts
