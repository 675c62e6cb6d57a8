"""What a person sees: help, hints, colour and progress."""

import contextlib
import os
import pty
import re
import select
import shlex
import subprocess
import termios

import numpy as np
import pytest
from small_models import dense_model, model_from_text

COMMANDS = ["compile", "inspect", "run", "profile", "verify", "plan", "targets"]
COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Terminal:
    """The command, with both of its outputs on a new terminal."""

    def __init__(self, ingot, *arguments, columns=80, stdout=None, **environment):
        self.screen, device = pty.openpty()
        termios.tcsetwinsize(device, (24, columns))
        environment = {"TERM": "xterm", "PATH": os.environ["PATH"], **environment}
        command = [ingot.binary, *map(str, arguments)]
        self.process = subprocess.Popen(command, stdout=stdout or device, stderr=device, env=environment)
        os.close(device)
        self.text = ""

    def read(self, until=None):
        """Until that text has appeared, or else to the end."""
        with contextlib.suppress(OSError):
            while not (until and until in self.text):
                assert select.select([self.screen], [], [], 120)[0], self.text
                self.text += os.read(self.screen, 4096).decode().replace("\r\n", "\n")
        if until is None:
            os.close(self.screen)
            self.process.wait()
        return self.text


@pytest.fixture(scope="module")
def dense(ingot):
    return ingot.file(dense_model()[0])


@pytest.mark.parametrize("command", [[], *([command] for command in COMMANDS)])
def test_the_examples_in_the_help_work(ingot, tmp_path, command):
    model = model_from_text("(float[1, 3, 224, W] image) => (float[1, 1, 1, 1] y) { y = ReduceMax(image) }")
    (tmp_path / "open.onnx").write_bytes(model.SerializeToString())
    for name in ("net.onnx", "net.tflite", "other.onnx"):
        (tmp_path / name).write_bytes(dense_model()[0].SerializeToString())
    np.save(tmp_path / "x.npy", np.zeros(8))
    np.savez(tmp_path / "inputs.npz", x=np.zeros(8))
    (tmp_path / "frames.bin").write_bytes(bytes(10 * 32))
    (tmp_path / "buffers.csv").write_text("id,lower,upper,size\na,0,2,1024\n")

    text = ingot.call(*command, "--help").stdout
    assert text == ingot.call("help", *command).stdout == ingot.call(*command, "-h").stdout
    examples = list(
        filter(None, (shlex.split(line, comments=True) for line in text.split("Examples:")[1].splitlines()))
    )
    assert examples
    for program, *arguments in examples:
        assert program == "ingot"
        ingot.call(*arguments, cwd=tmp_path)


def test_the_help_of_compile_begins_with_the_usual_flags_and_has_each_once(ingot):
    sections = ingot.call("compile", "--help").stdout.split("\n\n")
    usual, *others = filter(None, (re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE) for text in sections))
    assert len(usual) == 12 and {"--output", "--target", "--quantize", "--ram-limit", "--wrapper"} < set(usual)
    flags = [flag for section in [usual, *others] for flag in section]
    assert len(flags) == len(set(flags)) > 60


@pytest.mark.parametrize("columns", [60, 100])
def test_the_help_fits_the_terminal(ingot, columns):
    text = COLOUR.sub("", Terminal(ingot, "compile", "--help", columns=columns).read())
    assert columns - 10 < max(map(len, text.split("Examples:")[0].splitlines())) < columns


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("complie M", 2, "did you mean 'compile'"),
        ("--verison", 2, "did you mean '--version'"),
        ("compile --taget cortex-m4 M", 2, "did you mean '--target'"),
        ("compile M -target=cortex-m4", 2, "did you mean '--target'"),
        ("compile M --ram 4K", 2, "did you mean '--ram-limit'"),
        ("compile M --zebra", 2, "no flag '--zebra'; see"),
        ("inspect M --steps 2", 2, "--steps is a flag of run, verify, plan, but not of inspect"),
        ("inspect M M", 2, "one argument too many"),
        ("compile M --target", 2, "needs a value: --target PRESET"),
        ("compile M -o a -o b", 2, "--output is given twice"),
        ("compile M --dump graph --json", 2, "--dump prints text"),
        ("inspect M --dim bacth=2", 1, "did you mean 'batch'"),
        ("inspect M --input-shape imgae=2", 1, "did you mean 'image'"),
        ("inspect M --state image=scroe", 1, "did you mean 'score'"),
    ],
)
def test_a_mistake_gets_a_hint(ingot, tmp_path, line, status, message):
    model = ingot.file(model_from_text("(float[batch] image) => (float[batch] score) { score = Neg(image) }"))
    arguments = [model if word == "M" else word for word in line.split()]
    assert message in ingot.call(*arguments, status=status, cwd=tmp_path).stderr


def test_colour_is_only_for_a_terminal_that_wants_it(ingot, dense):
    for arguments, status in [(["inspect", dense], 0), (["--help"], 0), (["inspect", "missing"], 1)]:
        piped = ingot.call(*arguments, status=status)
        plain = piped.stdout + piped.stderr
        coloured = Terminal(ingot, *arguments, NO_COLOR="").read()
        assert coloured != plain == COLOUR.sub("", coloured)
        assert Terminal(ingot, *arguments, NO_COLOR="1").read() == plain
        assert Terminal(ingot, *arguments, TERM="dumb").read() == plain
    assert "\x1b" not in Terminal(ingot, "inspect", dense, "--json").read()


def test_only_harmless_characters_of_a_name_are_printed(ingot):
    model = model_from_text("(float[1] x) => (float[1] y) { y = Neg(x) }")
    model.graph.input[0].name = model.graph.node[0].input[0] = "\u00e9\u97f3\x9b\u202e@@@"
    text = ingot.call("inspect", ingot.file(model.SerializeToString().replace(b"@@@", b"\x9b\xc0\x9b"))).stdout
    assert "\u00e9\u97f3" + r"\xc2\x9b\xe2\x80\xae\x9b\xc0\x9b:" in text


def test_progress_shows_while_it_waits_and_is_erased(ingot, dense, tmp_path):
    # A compiler for the emulator that waits for the test, and then fails.
    os.mkfifo(tmp_path / "gate")
    (tmp_path / "arm-none-eabi-gcc").write_text(f"#!/bin/sh\nread line < {tmp_path}/gate\nexit 1\n")
    (tmp_path / "arm-none-eabi-gcc").chmod(0o755)
    arguments = ["verify", dense, "--target", "cortex-m4"]
    path = f"{tmp_path}:{os.environ['PATH']}"
    dumb = Terminal(ingot, *arguments, PATH=path, TERM="dumb")
    with open(tmp_path / "gate", "w"):
        with open(tmp_path / "stdout", "w") as stdout:
            terminal = Terminal(ingot, *arguments, columns=20, stdout=stdout, PATH=path, NO_COLOR="1")
        terminal.read(until="s  genera")
        terminal.read(until="\r|")
        (tmp_path / "gate").unlink()

    *frames, last = terminal.read().split("\r")[1:]
    assert all(re.fullmatch(r"[-\\|/] \d+\.\d s  .*\x1b\[K", frame) and len(frame) - 3 < 20 for frame in frames)
    assert last.startswith("\x1b[Kingot: error: ")
    assert (tmp_path / "stdout").read_text() == ""
    assert dumb.read().startswith("ingot: error: ")
