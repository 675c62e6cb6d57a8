"""A command replaces or removes only what Ingot wrote."""

import re
import subprocess

import numpy as np
import onnx
import pytest
from small_models import counter_model, dense_model
from test_files import adder, contents

EVERYTHING = ["--wrapper", "--report", "-g", "--trace", "--threads", 2, "--emit", "object,assembly,llvm-ir,bitcode"]
EVERYTHING += ["--emit", "static-library,shared-library"]
PLAIN = {"model.h", "model.json", "model.o", "model.weights.bin", "model.weights.txt"}
SHARED = {"ingot_observer.h", "ingot_pool.h"}
OPTIONAL = {"model_instance.c", "model_instance.h", "model_observer.c", "model.html", "model.program.txt"}
OPTIONAL |= {"model.layers.jsonl", "model.s", "model.ll", "model.bc", "libmodel.a", "libmodel.so"}


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def compile_here(ingot, tmp_path):
    def call(*flags, model=None, status=0):
        model = ingot.file(model or dense_model()[0])
        return ingot.call("compile", model, "-o", tmp_path, "--name", "model", *flags, status=status).stderr

    return call


def test_all_of_an_earlier_bundle_is_replaced_or_removed(compile_here, tmp_path):
    compile_here(*EVERYTHING, model=counter_model())
    compile_here(*EVERYTHING)
    assert names(tmp_path) == PLAIN | SHARED | OPTIONAL
    compile_here()
    assert names(tmp_path) == PLAIN | SHARED


@pytest.mark.parametrize("over_a_bundle", [False, True])
def test_the_users_files_are_not_replaced(compile_here, tmp_path, over_a_bundle):
    theirs = PLAIN | SHARED | OPTIONAL
    if over_a_bundle:
        compile_here(*EVERYTHING)
        theirs -= {"model.h", "model.json"}
    for name in theirs:
        (tmp_path / name).write_text('{"format": 1, "name": "model"}')
    before = contents(tmp_path)
    message = compile_here(*EVERYTHING, status=1)
    assert set(re.findall(re.escape(str(tmp_path)) + r"/([\w.]+)", message)) == theirs
    assert contents(tmp_path) == before


def test_the_users_files_are_not_removed(compile_here, tmp_path):
    theirs = OPTIONAL | {"model.o", "model.weights.bin", "model.weights.txt"}
    compile_here(*EVERYTHING)
    for name in theirs:
        (tmp_path / name).write_text("mine")
    compile_here("--embed-weights", "--no-weights-bin", "--no-weights-txt", "--emit", "object", status=1)
    (tmp_path / "model.o").unlink()
    compile_here("--embed-weights", "--no-weights-bin", "--no-weights-txt")
    assert {(tmp_path / name).read_text() for name in theirs - {"model.o"}} == {"mine"}


@pytest.mark.parametrize("lost", ["model.json", "model.h", "model.o"])
def test_a_bundle_that_lacks_a_file_is_still_known(compile_here, tmp_path, lost):
    compile_here()
    (tmp_path / lost).unlink()
    compile_here(model=counter_model())
    assert names(tmp_path) == PLAIN


def test_the_models_own_weights_stay(compile_here, tmp_path):
    model, weights = tmp_path / "model.onnx", tmp_path / "model.weights.bin"
    onnx.save(adder(1024), model, save_as_external_data=True, location=weights.name)
    before = contents(tmp_path)
    assert f"would replace its own input {weights}" in compile_here(model=model, status=2)
    assert contents(tmp_path) == before
    # These are the very bytes of the constant region, so the first manifest vouches for them.
    for _ in range(2):
        compile_here("--no-weights-bin", model=model)
    assert before.items() < contents(tmp_path).items()


def test_saved_outputs_replace_only_saved_outputs(ingot, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((1, 8), np.float32))
    run = ["run", ingot.file(dense_model()[0]), "-i", tmp_path / "x.npy", "-o", tmp_path]
    for _ in range(2):
        ingot.call(*run)
    np.save(tmp_path / "output0.npy", np.load(tmp_path / "output0.npy"))
    before = contents(tmp_path)
    assert "output0.npy" in ingot.call(*run, status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize("api", ["static", "dynamic"])
def test_glows_command_knows_its_files(ingot, tmp_path, api):
    def call(model):
        flags = ["-backend=CPU", f"-model={ingot.file(model)}", "-emit-bundle=.", f"-bundle-api={api}"]
        flags += ["-instrument-ir", "-dump-graph-DAG=graph.dot", "-llvm-save-asm"]
        return subprocess.run([ingot.binary.with_name("model-compiler"), *flags], cwd=tmp_path, capture_output=True)

    assert [call(model).returncode for model in (adder(4), dense_model()[0])] == [0, 0]
    for name in ("graph.dot", "instrument-ir.info", "model.h", "model.o", "model.s"):
        written = (tmp_path / name).read_bytes()
        (tmp_path / name).write_text("model")
        before = contents(tmp_path)
        assert name.encode() in call(adder(4)).stderr
        assert contents(tmp_path) == before
        (tmp_path / name).write_bytes(written)
