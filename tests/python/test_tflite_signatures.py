"""A model of several functions, and the names that they give their tensors."""

import json
import os

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from c_programs import build_and_run
from flatbuffers import flexbuffers
from small_models import dense_model
from tflite_writer import F32, I8, RESOURCE, Format, Model

import ingot as module


def sign(m, name, graph):
    inputs = [schema.TensorMapT(f"x{i}", tensor) for i, tensor in enumerate(graph.stored.inputs)]
    outputs = [schema.TensorMapT("y", graph.stored.outputs[0])]
    m.root.signatureDefs = [*(m.root.signatureDefs or []), schema.SignatureDefT(inputs, outputs, name, graph.index)]


def two_functions():
    m = Model()
    m.returns(m.op("NEG", [m.parameter(F32, [2])]))
    sign(m, "negate", m)
    other = m.subgraph()
    other.returns(other.op("SUB", [other.parameter(F32, [2]), other.parameter(F32, [2])]))
    sign(m, "subtract", other)
    return m


def test_the_first_is_the_default_and_the_others_are_named(ingot):
    done = ingot.call("inspect", ingot.file(two_functions()))
    assert "input_0 (x0): float32[2]" in done.stdout and "SUB" not in done.stdout
    assert "--signature: 'subtract'" in done.stderr
    done = ingot.call("inspect", ingot.file(two_functions()), "--signature", "subtract", "--json")
    facts = json.loads(done.stdout)
    assert (facts["signature"], facts["signatures"], facts["notes"]) == ("subtract", ["negate", "subtract"], [])
    assert facts["outputs"][0]["signature_name"] == "y"
    assert "did you mean 'negate'" in ingot.refusal(two_functions(), flags=["--signature", "negat"])
    assert "only a TFLite model" in ingot.refusal(dense_model()[0], flags=["--signature", "negate"])


def test_a_tensor_goes_by_either_name(ingot):
    a, b = np.float32([5, 7]), np.float32([1, 2])
    flags = ["--signature", "subtract"]
    assert ingot.run(two_functions(), {"x1": b, "input_0": a}, flags=flags)[0].tolist() == [4, 5]
    assert ingot.run(two_functions(), [a], flags=[*flags, "--input-value", "x1=3"])[0].tolist() == [2, 4]
    _, manifest = ingot.compile(two_functions(), flags=[*flags, "--state", "x0=y", "--input-shape", "x1=1"])
    assert [tensor["name"] for tensor in manifest["states"]] == ["input_0"] and manifest["inputs"][0]["shape"] == [1]
    assert module.load(bytes(two_functions()), signature="subtract")(x1=b, x0=a).tolist() == [4, 5]


@pytest.mark.parametrize("flag", ["--cut-input", "--cut-output"])
def test_a_name_for_a_tensor_that_does_not_exist_is_unknown(ingot, flag):
    m = two_functions()
    m.root.signatureDefs[0].outputs[0].tensorIndex = 1 << 30
    assert "no such tensor" in ingot.refusal(m, flags=[flag, "y"])
    assert ingot.run(m, [np.float32([5, 7])])[0].tolist() == [-5, -7]


def test_each_entry_has_its_own(ingot):
    flags = ["--entry", "a", "--signature", "subtract", "--entry", "b"]
    assert [len(entry["inputs"]) for entry in ingot.compile(two_functions(), flags=flags)[1]["entries"]] == [2, 1]


def one_variable(operator="ADD"):
    m = Model()
    for name, graph in [("write", m), ("read", m.subgraph())]:
        x, handle = graph.parameter(F32, [2]), graph.op("VAR_HANDLE", [], RESOURCE, sharedName="v")
        graph.returns(graph.op(operator, [x, graph.op("READ_VARIABLE", [handle], F32, shape=[2])]))
        if name == "write":
            graph.op("ASSIGN_VARIABLE", [handle, x], [])
        sign(m, name, graph)
    return m


def test_entries_share_a_variable(ingot):
    m = one_variable()
    source = """
        #include "model_instance.h"
        int main(void) {
          a_input[0] = 5, b_input[0] = 100;
          if (a_run() != 0 || b_run() != 0) return 1;
          printf("%g", b_output[0]);
          return 0;
        }"""
    for signature, want in [("read", 105), ("write", 100)]:
        folder, _ = ingot.compile(m, flags=["--wrapper", "--entry", "a", "--entry", "b", "--signature", signature])
        assert build_and_run(folder, source, "model_instance.c", "model.o") == [want]


def test_updatable_entries_share_a_quantised_variable(ingot):
    m = Model()
    x, handle = m.parameter(I8, [1]), m.op("VAR_HANDLE", [], RESOURCE, sharedName="v")
    m.op("ASSIGN_VARIABLE", [handle, x], [])
    m.returns(m.op("DEQUANTIZE", [x], F32))
    sign(m, "write", m)
    other = m.subgraph()
    other.returns(other.op("READ_VARIABLE", [other.op("VAR_HANDLE", [], RESOURCE, sharedName="v")], I8, shape=[1]))
    sign(m, "read", other)
    source = """
        #include "model_instance.h"
        int main(void) {
          a_input[0] = 5;
          if (b_run() != 0) return 1;
          printf("%d ", b_output[0]);
          if (a_run() != 0 || b_run() != 0) return 1;
          printf("%d", b_output[0]);
          return 0;
        }"""
    flags = ["--updatable", "--wrapper", "--entry", "a", "--entry", "b", "--signature", "read"]
    assert build_and_run(ingot.compile(m, flags=flags)[0], source, "model_instance.c", "model.o") == [I8.zero, 5]


def test_entries_do_not_share_what_operators_of_one_name_keep(ingot):
    m = Model()
    for name, graph in [("left", m), ("right", m.subgraph())]:
        x = graph.parameter(Format("int16"), [1])
        graph.returns(graph.op("SignalDelay", [x], shape=[1], custom=flexbuffers.Dumps({"delay_length": 1})))
        sign(m, name, graph)
    source = """
        #include "model_instance.h"
        int main(void) {
          a_input[0] = 5, b_input[0] = 100;
          if (a_run() != 0 || b_run() != 0 || a_run() != 0) return 1;
          printf("%d %d", a_output[0], b_output[0]);
          return 0;
        }"""
    folder, _ = ingot.compile(m, flags=["--wrapper", "--entry", "a", "--entry", "b", "--signature", "right"])
    assert build_and_run(folder, source, "model_instance.c", "model.o") == [5, 0]


def run_two_models(ingot, body, *flags):
    """The entries a and b are one model's signatures, and c and d another's. Gives b's and d's results after `body`."""
    first, second = ingot.file(one_variable()), ingot.file(one_variable("SUB"))
    flags = ["--entry", "a", "--entry", "b", "--signature", "read", *flags]
    flags += ["--entry", f"c={second}", "--entry", f"d={second}", "--signature", "read"]
    source = f"""
        #include "model_instance.h"
        int main(void) {{
          a_input[0] = 5, c_input[0] = 7, b_input[0] = d_input[0] = 100;
          {body}
          if (b_run() != 0 || d_run() != 0) return 1;
          printf("%g %g", b_output[0], d_output[0]);
          return 0;
        }}"""
    return build_and_run(ingot.compile(first, flags=["--wrapper", *flags])[0], source, "model_instance.c", "model.o")


@pytest.mark.parametrize("flags", [[], ["--bank", "sram=4K"]], ids=str)
def test_two_models_keep_their_variables_of_one_name_apart(ingot, flags):
    assert run_two_models(ingot, "a_run(), c_run();", *flags) == [105, 93]


def test_a_restart_leaves_the_other_models_variable(ingot):
    assert run_two_models(ingot, "a_run(), c_run(), b_restart();") == [100, 93]


def test_a_model_is_known_by_its_file_or_its_bytes(ingot, tmp_path):
    def share(writer, reader):
        module.compile_entries({"a": writer, "b": (reader, {"signature": "read"})}, tmp_path, name="model")
        a, b = json.loads((tmp_path / "model.json").read_text())["entries"]
        return a["states"] == b["states"]

    file = ingot.file(one_variable())
    assert share(file, os.path.relpath(file))
    assert share(bytes(one_variable()), bytes(one_variable()))
    assert not share(bytes(one_variable()), bytes(one_variable("SUB")))


def test_updatable_signatures_keep_their_layout_whatever_they_have_in_common_by_chance(tmp_path):
    def layout_with(*biases):
        m = Model()
        for name, graph, bias in zip("ab", [m, m.subgraph()], biases, strict=True):
            graph.returns(graph.op("ADD", [graph.parameter(F32, [2]), graph.constant(np.float32(bias), F32)]))
            sign(m, name, graph)
        entries = {name: (bytes(m), {"signature": name}) for name in "ab"}
        return module.compile_entries(entries, tmp_path, name="model", updatable=True).layout_id

    assert layout_with([0, 0], [0, 0]) == layout_with([1, 2], [3, 4])


@pytest.mark.parametrize("has_rank", [False, True])
def test_an_unknown_rank_is_no_scalar(ingot, has_rank):
    m = Model()
    m.returns(m.op("NEG", [m.parameter(F32, hasRank=has_rank)]))
    sign(m, "negate", m)
    if has_rank:
        assert ingot.compile(m)[1]["inputs"][0]["shape"] == []
    else:
        assert "--input-shape input_0=" in ingot.refusal(m)
        assert ingot.compile(m, flags=["--input-shape", "x0=2x3"])[1]["outputs"][0]["shape"] == [2, 3]


def test_signatures_do_not_share_the_states_that_were_their_ports(ingot):
    m = Model()
    for name, graph in [("left", m), ("right", m.subgraph())]:
        total = graph.op("ADD", [graph.parameter(F32, [1]), graph.parameter(F32, [1])])
        graph.returns(total, graph.op("NEG", [total]))
        sign(m, name, graph)
    source = """
        #include "model_instance.h"
        int main(void) {
          a_input[0] = 5, b_input[0] = 100;
          if (a_run() != 0 || b_run() != 0 || a_run() != 0) return 1;
          printf("%g %g", a_output[0], b_output[0]);
          return 0;
        }"""
    flags = ["--wrapper", "--state", "x0=y", "--entry", "a", "--entry", "b", "--signature", "right"]
    assert build_and_run(ingot.compile(m, flags=flags)[0], source, "model_instance.c", "model.o") == [-10, -100]
