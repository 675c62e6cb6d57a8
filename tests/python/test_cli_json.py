"""--json, on every command that prints facts."""

import json

import numpy as np
import onnx
import pytest
from small_models import dense_model, model_from_text


@pytest.fixture
def facts(ingot, tmp_path):
    def call(*arguments, status=0):
        text = ingot.call(*arguments, "--json", status=status, cwd=tmp_path).stdout
        assert text.isascii()
        return json.loads(text, parse_constant=pytest.fail)

    return call


def test_compile_agrees_with_the_manifest_and_inspect(ingot, facts, tmp_path):
    model = ingot.file(dense_model()[0])
    bundle = facts("compile", model, "-o", "out", "--target", "cortex-m4")
    manifest = json.loads((tmp_path / "out" / "model.json").read_text())
    memory = bundle["memory"]
    assert memory == {key: manifest["memory"][key] for key in ("constants", "mutable", "activations", "stack", "code")}
    assert bundle["ram"] == memory["mutable"] + memory["activations"] + memory["stack"]
    assert bundle["flash"] == memory["constants"] + memory["code"]
    assert (bundle["name"], bundle["folder"], bundle["target"]) == ("model", "out", "cortex-m4")

    inspected = facts("inspect", model)
    assert bundle["entries"] == [{"name": "model", "macs": 40, "model": inspected}]
    assert inspected["inputs"] == [{"name": "x", "dtype": "float32", "shape": [1, 8], "bytes": 32}]
    assert inspected["operators"] == {"MatMul": 1, "Relu": 1}


def test_any_name_and_a_note_leave_it_valid(ingot, facts):
    model = model_from_text("(float[N] x) => (float[N] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = '"\\\n\x1b\u00e9@@'
    inspected = facts("inspect", ingot.file(model.SerializeToString().replace(b"@@", b"\xff!")))
    assert inspected["inputs"][0]["name"] == '"\\\n\x1b\u00e9\ufffd!'
    assert "--dim N=" in inspected["notes"][0]


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("float32", ["NaN", "Infinity", "-Infinity", 0.1, -0.0, 1e-45]),
        ("float16", ["NaN", 0.1]),
        ("float64", [5e-324, 0.1 + 0.2]),
        ("uint64", [2**64 - 1]),
        ("int64", [-(2**63)]),
    ],
)
def test_run_gives_every_value_exactly(ingot, facts, tmp_path, dtype, values):
    np.save(tmp_path / "x.npy", np.array([float(v) if isinstance(v, str) else v for v in values], dtype))
    kind = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))).lower()
    model = model_from_text(f"({kind}[{len(values)}] x) => ({kind}[{len(values)}] y) {{ y = Identity(x) }}")
    (output,) = facts("run", ingot.file(model), "-i", "x.npy")["outputs"]
    assert (output["dtype"], repr(output["values"])) == (dtype, repr(values))


def test_run_names_the_files_that_it_saves(ingot, facts, tmp_path):
    np.save(tmp_path / "x.npy", np.zeros(8))
    (output,) = facts("run", ingot.file(dense_model()[0]), "-i", "x.npy", "-o", "out", "--steps", 2)["outputs"]
    assert output == {"name": "y", "dtype": "float32", "shape": [2, 1, 5], "bytes": 40, "file": "out/output0.npy"}


def test_profile(ingot, facts):
    profile = facts("profile", ingot.file(dense_model()[0]), "--target", "cortex-m4")
    assert profile["unit"] == "instructions"
    assert profile["cost"] == sum(layer["cost"] for layer in profile["layers"]) > 40
    assert sum(layer["macs"] for layer in profile["layers"]) == 40


def test_verify_prints_it_even_when_it_fails(ingot, facts):
    model = ingot.file(model_from_text("(float[256] x) => (float[256] y) { y = Erf(x) }"))
    assert facts("verify", model)["first_difference"] is None
    failed = facts("verify", model, "--tolerance", 0, status=1)
    assert (failed["agrees"], failed["outputs"][0]["agrees"]) == (False, False)
    assert failed["outputs"][0]["error"] > 0
    assert failed["first_difference"]


def test_plan(facts, tmp_path):
    (tmp_path / "in.csv").write_text("id,lower,upper,size\nbig,0,9,6\nsmall,1,9,4\nlate,2,3,3\n")
    plan = facts("plan", "in.csv")
    assert (plan["height"], plan["lower_bound"], plan["optimal"]) == (13, 13, True)
    assert max(buffer["offset"] + buffer["size"] for buffer in plan["buffers"]) == 13
    online = facts("plan", "in.csv", "--online", "--capacity", 10)
    assert online["evictions"] == [{"id": "small", "by": "late", "time": 2}]
    assert [buffer["offset"] for buffer in online["buffers"]] == [0, 6, 6]


def test_targets(ingot, facts):
    listed = [line.split()[0] for line in ingot.call("targets").stdout.splitlines()]
    assert [target["name"] for target in facts("targets")["targets"]] == listed
