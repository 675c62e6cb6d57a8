"""docs/errors.md: each command fails with the message that the page quotes, and each remedy works."""

import os
import shutil
import subprocess
import zipfile

import numpy as np
import onnx
import pytest
from conftest import BUILD, ROOT
from manual_pages import blocks_of, exchanges_of, shows
from small_models import model_from_text

DIGITS = ROOT / "examples" / "digits"
MODELS = {
    "open": "(float[1, 3, height, width] image) => (float[1, 1, 1, 1] y) { y = ReduceMax(image) }",
    "reshape": "(float[4] x, int64[2] size) => (float[2, 2] y) { y = Reshape(x, size) }",
    "warp": "(float[4] x) => (float[4] y) { features = Relu(x)  [warp] y = com.acme.Warp(features) }",
    "attend": "(float[1, 2, time] x) => (float[1, 2, time] y) { y = Softmax<axis = 2>(x) }",
    "tangent": "(float[4] x) => (float[4] y) { y = Tan(x) }",
}


@pytest.fixture
def folder(tmp_path):
    """With the files that the page names."""
    for name in ("digits.onnx", "digits_int8.tflite", "samples.npz"):
        shutil.copy(DIGITS / name, tmp_path)
    for name, graph in MODELS.items():
        onnx.save(model_from_text(graph), tmp_path / f"{name}.onnx")
    with zipfile.ZipFile(tmp_path / "net.pt", "w") as archive:
        archive.writestr("net/data.pkl", "")
    (tmp_path / "net.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    (tmp_path / "pointer.onnx").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 8279\n")
    (tmp_path / "half.onnx").write_bytes((DIGITS / "digits.onnx").read_bytes()[:4000])
    external = {"save_as_external_data": True, "location": "moved.onnx.data", "size_threshold": 0}
    onnx.save(onnx.load(DIGITS / "digits.onnx"), tmp_path / "moved.onnx", **external)
    (tmp_path / "moved.onnx.data").unlink()

    images = np.random.default_rng(0).random((20, 8, 8, 1), np.float32)
    np.savez(tmp_path / "training.npz", x_train=images, y_train=np.zeros(20))
    np.savez(tmp_path / "last.npz", image=images)
    np.save(tmp_path / "large.npy", np.zeros((28, 28), np.float32))
    np.save(tmp_path / "floats.npy", np.full((1, 8, 8, 1), 0.5, np.float32))
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "digits.h").write_text("int read_digit(void);\n")
    (tmp_path / "main.c").write_text('#include "digits_instance.h"\nint main(void) { return digits_run(); }\n')
    return tmp_path


def test_the_messages_are_the_real_ones_and_the_remedies_work(folder):
    def run(command, has_tools=True):
        environment = {"PATH": f"{BUILD}:{os.environ['PATH']}" if has_tools else str(BUILD)}
        shell = [shutil.which("bash"), "-ec", command]
        return subprocess.run(shell, cwd=folder, env=environment, capture_output=True, text=True)

    errors = 0
    for language, block in blocks_of(ROOT / "docs" / "errors.md"):
        if language == "sh":
            done = run(block)
            assert done.returncode == 0, block + done.stderr
            continue
        for command, shown in exchanges_of(block):
            done = run(command, has_tools="is missing" not in shown)
            # The steps that lead up to a linker's error show a summary, from which the page leaves out the start.
            fails = not shown.startswith("...\n")
            assert (done.returncode != 0) == fails, command + done.stderr
            assert shows(shown, done.stderr if fails else done.stdout), f"{command}\n{done.stdout}{done.stderr}"
            errors += fails
    assert errors > 20


@pytest.mark.parametrize(
    ("printed", "matches"),
    [
        ("a\nRAM   12,345 bytes: int8[3] x\n", True),
        ("RAM 7 bytes: int8[3]\n", True),
        ("RAM 7 bytes: int8[4]\n", False),
        ("ROM 7 bytes: int8[3]\n", False),
        ("no RAM 7 bytes: int8[3]\n", False),
    ],
)
def test_only_figures_and_what_is_left_out_may_differ(printed, matches):
    assert shows("...\nRAM 1,000 bytes: int8[3]...\n", printed) == matches
