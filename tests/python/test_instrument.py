"""Instrumented bundles, linked into C programs."""

import json
import re
import subprocess

import numpy as np
import pytest
from c_programs import PRELUDE, STRICT, link, read_outputs, tool
from observed_models import MAIN, Subject, control_flow, network
from onnx_models import Graph, assert_same
from small_models import dense_model

OBSERVED = '#include "model_observer.c"\n'


@pytest.fixture(scope="module")
def subject():
    return network()


def table_of(folder):
    return [json.loads(line) for line in (folder / "model.layers.jsonl").read_text().splitlines()]


def run_saving(ingot, subject, *flags, main=MAIN, target="host"):
    folder, manifest = subject.build(ingot, "--dump-tensors", "saved", *flags, source=OBSERVED + main, target=target)
    (folder / "saved").mkdir()
    tool("./main", cwd=folder)
    return folder, manifest


def saved_operands(folder, layer, run=0):
    """Pairs of a row of the table and an array."""
    for side, key in (("in", "inputs"), ("out", "outputs")):
        for i, operand in enumerate(layer[key]):
            if not operand["constant"]:
                yield operand, np.load(folder / "saved" / f"model.{layer['id']}.{run}.{side}{i}.npy")


@pytest.mark.parametrize(
    ("target", "flags"),
    [("host", []), ("x86-64", []), ("host", ["--optimize", "ram"]), ("host", ["--threads", 2, "--overwrite-inputs"])],
)
def test_saved_tensors_are_the_models(ingot, subject, target, flags):
    """They are saved after the layer, so this also shows that its inputs are intact then."""
    folder, manifest = run_saving(ingot, subject, *flags, target=target)
    names = set()
    for layer in table_of(folder):
        for operand, array in saved_operands(folder, layer):
            assert (str(array.dtype), list(array.shape), array.nbytes) == tuple(
                operand[key] for key in ("dtype", "shape", "bytes")
            )
            if name := operand["name"]:
                want = subject.tensors[name]
                assert_same(array, want.transpose(operand.get("axes", range(want.ndim))), name)
                names.add(name)
    assert names >= {f"{name}:0" for name in ("stem/relu", "left", "right", "join", "residual", "pool", "softmax")}
    assert_same(read_outputs(folder / "outputs.bin", manifest)[0], subject.tensors["softmax:0"])


def test_loops_branches_and_state(ingot):
    subject = control_flow()
    main = MAIN.replace("prepare();", "prepare(); model_reset(weights, io, activations);")
    folder, _ = run_saving(ingot, subject, "--state", "total=next", main=main)
    layers = {layer["name"]: layer for layer in reversed(table_of(folder))}
    arrays = lambda name, run=0: [array for _, array in saved_operands(folder, layers[name], run)]  # noqa: E731
    assert_same(arrays("product")[0], subject.feeds["x"])
    assert_same(arrays("squash", run=2)[-1], subject.tensors["looped"])
    assert not list(folder.glob(f"saved/model.{layers['right']['id']}.*"))
    for name, tensors in (("accumulate", ["total", "chosen", "next"]), ("rank", ["chosen", "best", "places"])):
        for got, want in zip(arrays(name), tensors, strict=True):
            assert_same(got.astype(subject.tensors[want].dtype), subject.tensors[want], want)


def test_layers_are_chosen_by_id_name_or_kind(ingot, subject):
    everything = {layer["name"]: layer for layer in table_of(subject.compile(ingot, "--instrument")[0])}
    words = [everything["right"]["id"], "stem/relu", "pool_0", "softmax"]
    flags = [part for word in words for part in ("--instrument-only", word)]
    folder, _ = subject.build(ingot, "--trace", *flags, source=OBSERVED + MAIN)
    chosen = [everything[name] for name in ("stem/conv", "right", "pool", "softmax")]
    assert table_of(folder) == chosen

    trace = subprocess.run("./main", cwd=folder, capture_output=True, text=True, check=True).stderr.splitlines()
    assert [line.split(": ")[0] for line in trace] == [f'model {x["id"]} {x["kind"]} "{x["name"]}"' for x in chosen]
    assert trace[-1].endswith(": dense:0 float32[1, 5] -> softmax:0 float32[1, 5]")


def test_the_other_layers_still_go_by_rows(ingot, subject):
    def ram(*flags):
        memory = subject.compile(ingot, "--optimize", "ram", *flags, target="cortex-m4")[1]["memory"]
        return memory["mutable"] + memory["activations"]

    assert ram() == ram("--instrument-only", "softmax") < ram("--instrument")


def test_a_ram_limit_counts_the_callbacks_arguments(ingot, subject):
    flags = ["--instrument-only", "softmax", "--target", "cortex-m4"]
    least = int(re.search(r"--ram-limit (\d+)", ingot.refusal(subject.model, flags=[*flags, "--ram-limit", 1]))[1])
    memory = subject.compile(ingot, *flags[:2], "--ram-limit", least, target="cortex-m4")[1]["memory"]
    assert memory["mutable"] + memory["activations"] + memory["stack"] <= least


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--instrument-only", "residaul"], "did you mean 'residual'"),
        (["--instrument-only", 99], "no layer has the id, kind or name '99'"),
        (["--trace", "--callbacks", "glow"], "need Ingot's callbacks"),
    ],
)
def test_mistakes(ingot, subject, flags, message):
    assert message in ingot.refusal(subject.model, flags=flags, status=2)


@pytest.mark.parametrize("compiler", [("gcc", "-std=c99"), ("g++", "-x", "c++")])
def test_two_bundles_in_one_program(ingot, compiler):
    subject = Subject(dense_model()[0], {"x": np.ones((1, 8))})
    folder, _ = subject.compile(ingot, "--trace")
    ingot.call("compile", ingot.file(subject.model), "-o", folder, "--name", "other", "--trace")
    main = MAIN.replace("prepare();", "prepare(); other(weights, io, activations);")
    (folder / "main.c").write_text(PRELUDE + OBSERVED + '#include "other_observer.c"\n' + main)
    tool(*compiler, *STRICT, "main.c", "-x", "none", "model.o", "other.o", "-o", "main", cwd=folder)
    trace = subprocess.run("./main", cwd=folder, capture_output=True, text=True, check=True).stderr
    assert [line.split()[:3] for line in trace.splitlines()] == [["other", "0", "matmul"], ["model", "0", "matmul"]]
    assert "-lm" not in (folder / "model.h").read_text()
    assert tool("llvm-size-22", folder / "model.o").splitlines()[1].split()[1:3] == ["0", "0"]


def test_names_and_folders_stay_text(ingot):
    name = 'a"\\\n%s%n*/ é??/'
    g = Graph()
    g.case("Softmax", g.input(g.normal(3), name), name=name)
    subject = Subject(g.model(), g.feeds)
    folder, _ = subject.build(ingot, "-g", "--trace", "--dump-tensors", name, source=OBSERVED + MAIN)
    (folder / name).mkdir(parents=True)
    trace = subprocess.run("./main", cwd=folder, capture_output=True, text=True, check=True).stderr
    assert trace.count("\n") == 1
    assert name.replace("\n", "?") in trace
    assert table_of(folder)[0]["name"] == name
    np.testing.assert_array_equal(np.load(folder / name / "model.0.0.in0.npy"), g.feeds[name])


GLOW_CALLBACKS = r"""
static void show(const char *moment, int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize) {
  printf("%s %d %d %d %d", moment, id, kind, opInp, opOut);
  for (int i = 0; i < opInp + opOut; ++i) printf(" %d", opSize[i]);
  printf(" %g\n", *(float *)opAddr[*moment == 'b' ? 0 : opInp]);
}
void glow_instrument_before(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize) {
  show("before", id, kind, opInp, opOut, opAddr, opSize);
}
void glow_instrument_after(int id, int kind, int opInp, int opOut, uint8_t **opAddr, int *opSize) {
  show("after", id, kind, opInp, opOut, opAddr, opSize);
}
"""


def test_glows_convention(ingot, subject):
    assert "glow_instrument" not in (subject.compile(ingot)[0] / "model.h").read_text()
    folder, _ = subject.compile(ingot, "--callbacks", "glow", "--instrument-only", "dense", "--instrument-only", "pool")
    link(folder, GLOW_CALLBACKS + MAIN)
    calls = [line.split() for line in tool("./main", cwd=folder).splitlines()]
    assert [call[:5] for call in calls] == [
        ["before", "0", "7", "1", "1"],
        ["after", "0", "7", "1", "1"],
        ["before", "1", "10", "2", "1"],
        ["after", "1", "10", "2", "1"],
    ]
    assert calls[0][5:7] == [str(subject.tensors[name].nbytes) for name in ("residual:0", "pool:0")]
    firsts = [subject.tensors[name].flat[0] for name in ("residual:0", "pool:0", "pool:0", "dense:0")]
    np.testing.assert_allclose([float(call[-1]) for call in calls], firsts, rtol=1e-4)
    assert (folder / "instrument-ir.info").read_text().split("\n\n")[0].splitlines() == [
        "ID   : 0",
        "Kind : 7 (reduce_window)",
        "Name : pool",
        "Inp[0] Src:       float<1 x 12 x 6 x 8>",
        "Out[0] Dest:      float<1 x 3 x 2 x 8>",
    ]
