"""Odd places to read from and to write to, and a command that is stopped while it writes."""

import os
import resource
import signal
import subprocess
import time

import onnx
import pytest
from onnx_models import Graph
from small_models import dense_model
from tflite_writer import F32, Model


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def adder(size):
    g = Graph()
    g.case("Add", g.floats(size), g.normal(size))
    return g.model()


@pytest.fixture
def old_bundle(ingot):
    folder, _ = ingot.compile(dense_model()[0])
    return folder


def test_the_format_is_told_from_the_content(ingot, tmp_path):
    folder = tmp_path / "mes modèles 模型"
    folder.mkdir()
    m = Model()
    m.case("NEG", [m.input(F32, [2])])
    (folder / "a b.onnx").write_bytes(bytes(m))
    onnx.save(adder(300), folder / "é.TFLITE", "protobuf", save_as_external_data=True, location="poids é.bin")
    for name, format in (("a b.onnx", "TFLite"), ("é.TFLITE", "ONNX")):
        assert format in ingot.call("inspect", folder / name).stdout
        ingot.call("compile", folder / name, "-o", folder / "ma sortie ü", "--name", "model")
    weights = (folder / "ma sortie ü" / "model.weights.bin").read_bytes()
    assert (folder / "poids é.bin").read_bytes() in weights


def test_what_is_not_a_file(ingot, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    causes = {tmp_path: "it is a folder", tmp_path / "pipe": "not a regular file", "/dev/zero": "not a regular file"}
    causes |= {tmp_path / "loop": "symbolic links", tmp_path / "missing": "No such file"}
    for path, cause in causes.items():
        message = ingot.refusal(path)
        assert str(path) in message and cause in message


def test_a_full_disk(ingot, old_bundle):
    before = contents(old_bundle)
    for folder in (old_bundle, old_bundle / "new" / "newer"):
        # The weights fit, but not their text.
        limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))}
        message = ingot.call("compile", ingot.file(adder(10_000)), "-o", folder, status=1, **limit).stderr
        assert f"cannot write {folder}/model.weights.txt" in message
        assert contents(old_bundle) == before


def test_a_place_that_cannot_be_written(ingot, old_bundle):
    (old_bundle / "model.h").unlink()
    (old_bundle / "model.h").mkdir()
    before = contents(old_bundle)
    for folder in (old_bundle, old_bundle / "model.o" / "below", "/proc/self"):
        assert f"cannot write {folder}" in ingot.call("compile", ingot.file(adder(3)), "-o", folder, status=1).stderr
        assert contents(old_bundle) == before


def stop_while_writing(ingot, model, folder):
    """Gives a compilation that is suspended within its weights. It runs only in short turns until then."""
    process = subprocess.Popen([ingot.binary, "compile", model, "-o", folder])
    while process.poll() is None:
        process.send_signal(signal.SIGSTOP)
        if len(list(folder.glob(".ingot-*/*"))) in (3, 4):
            return process
        process.send_signal(signal.SIGCONT)
        time.sleep(0.001)
    pytest.fail("it finished before it could be stopped")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_kill(ingot, old_bundle, number):
    before = contents(old_bundle)
    process = stop_while_writing(ingot, ingot.file(adder(4_000_000)), old_bundle)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -number
    if number == signal.SIGKILL:
        assert before.items() < contents(old_bundle).items()
        ingot.call("compile", ingot.file(dense_model()[0]), "-o", old_bundle)
    assert contents(old_bundle) == before
