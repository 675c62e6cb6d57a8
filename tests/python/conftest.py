"""Fixtures that drive the `ingot` command: the one that INGOT names, or else build/ingot."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from glow_programs import ModelCompiler
from selenium import webdriver

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("INGOT", ROOT / "build" / "ingot")).resolve()
BUILD = COMMAND.parent

# The module comes from the same build, here and in the programs that the tests start.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = sys.path[0]


class Ingot:
    """A model is a path, a file's bytes or an `onnx.ModelProto`. A failure carries the command's message."""

    def __init__(self, scratch):
        self.binary = COMMAND
        self.scratch = scratch

    def call(self, *arguments, status=0, **options):
        """Runs the command, checks its exit status, and returns the finished process."""
        command = [self.binary, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300, **options)
        assert done.returncode == status, f"exit status {done.returncode}: {done.stderr}"
        return done

    def facts(self, *arguments):
        """What the command prints with --json."""
        return json.loads(self.call(*arguments, "--json").stdout)

    def run(self, model, inputs=(), *, target="host", flags=()):
        """One inference. The inputs are a list in the model's order or a dict by name; the outputs are a list."""
        folder = self._new_folder()
        arguments = ["run", self.file(model), "-o", folder, "--target", target, *flags]
        named = inputs.items() if isinstance(inputs, dict) else [(None, array) for array in inputs]
        for i, (name, array) in enumerate(named):
            file = folder / f"input{i}.npy"
            np.save(file, array)
            arguments += ["--input", file if name is None else f"{name}={file}"]
        self.call(*arguments)
        return [np.load(folder / f"output{i}.npy") for i in range(len(list(folder.glob("output*.npy"))))]

    def run_steps(self, model, steps, *, target="host", flags=()):
        """One inference for each step's inputs, keeping the state in between. Returns each step's outputs."""
        if isinstance(steps[0], dict):
            stacked = {name: np.stack([step[name] for step in steps]) for name in steps[0]}
        else:
            stacked = [np.stack(arrays) for arrays in zip(*steps, strict=True)]
        outputs = self.run(model, stacked, target=target, flags=["--steps", len(steps), *flags])
        return [[output[i, ...] for output in outputs] for i in range(len(steps))]

    def compile(self, model, *, name="model", target="host", flags=()):
        """Returns the bundle's folder and its manifest."""
        folder = self._new_folder()
        self.call("compile", self.file(model), "-o", folder, "--name", name, "--target", target, *flags)
        (manifest,) = folder.glob("*.json")
        return folder, json.loads(manifest.read_text())

    def compile_into(self, folder, model, *flags):
        """Writes a bundle named model, and returns its manifest."""
        self.call("compile", self.file(model), "-o", folder, "--name", "model", *flags)
        return json.loads((folder / "model.json").read_text())

    def refusal(self, model, *, flags=(), status=1):
        """The message with which `compile` refuses the model."""
        folder = self._new_folder()
        message = self.call("compile", self.file(model), "-o", folder, *flags, status=status).stderr
        assert not list(folder.iterdir())
        assert "internal error" not in message.lower()
        return message

    def file(self, model):
        if isinstance(model, str | Path):
            return model
        path = self._new_folder() / "model"
        path.write_bytes(model.SerializeToString() if hasattr(model, "SerializeToString") else bytes(model))
        return path

    def _new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))


@pytest.fixture(scope="session")
def ingot(tmp_path_factory):
    return Ingot(tmp_path_factory.mktemp("ingot"))


@pytest.fixture
def glow(ingot, tmp_path):
    """The `model-compiler` beside `ingot`."""
    return ModelCompiler(ingot, tmp_path)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's sandbox does not start as root. It resolves no host's name, so it stays off the network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--disable-gpu", "--window-size=1200,900"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    assert shutil.which("chromedriver"), "install the Debian package chromium-driver"
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver
