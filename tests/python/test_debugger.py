"""`-g`, as gdb sees it."""

import json
import re
import subprocess

import numpy as np
import pytest
from c_programs import tool
from observed_models import MAIN, Subject, control_flow, network
from onnx_models import assert_same
from small_models import model_from_text

CHANNELS_LAST = [0, 2, 3, 1]


@pytest.fixture(scope="module")
def subject():
    return network()


def gdb(folder, *commands):
    """What each command prints."""
    arguments = ["gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off", "-ex", "set width 0"]
    for command in ("set print elements 0", "set print repeats 0", *commands):
        arguments += ["-ex", "echo <<<\\n", "-ex", command]
    done = subprocess.run(
        [*arguments, "main"], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120
    )
    return [answer.strip() for answer in done.stdout.split("<<<\n")[3:]]


def array_in(answer, dtype=np.float32):
    assert re.match(r"\$\d+ = \{", answer), answer
    text = re.sub(r"\{part = (\{[^{}]*\})\}", r"\1", answer.split(" = ", 1)[1])
    return np.array(json.loads(text.replace("{", "[").replace("}", "]")), dtype)


def line_with(folder, text):
    lines = (folder / "model.program.txt").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("host", []),
        ("x86-64", []),
        ("host", ["--threads", 2]),
        ("host", ["--instrument-only", 2]),
        ("x86-64-v2", ["--instrument-only", 3]),  # A region's address is spilled to the stack.
    ],
)
def test_breaks_on_a_layer_and_prints_its_tensors(ingot, subject, target, flags):
    callbacks = "".join(
        f"void model_{moment}_layer(const struct ingot_layer *layer) {{ (void)layer; }}\n"
        for moment in ("before", "after")
        if "--instrument-only" in flags
    )
    folder, _ = subject.build(ingot, "-g", *flags, target=target, source=callbacks + MAIN)
    prints = [f"print {name}" for name in ("image_in", "stem_relu_0", "left_0", "right_0", "join_0", "residual_0")]
    _, stop, kind, image, *inner, early, _, late = gdb(
        folder, "break model:mix", "run", "whatis stem_relu_0", *prints, "next", "print residual_0"
    )
    assert "model.program.txt" in stop
    assert '"mix"' in stop
    assert kind == "type = float [1][12][6][8]"
    np.testing.assert_array_equal(array_in(image), subject.feeds["image/in"])
    for answer, name in zip(inner, ["stem/relu:0", "left:0", "right:0", "join:0"], strict=True):
        assert_same(array_in(answer), subject.tensors[name].transpose(CHANNELS_LAST), name)
    assert "optimized out" in early
    assert_same(array_in(late), subject.tensors["residual:0"].transpose(CHANNELS_LAST))


def test_next_visits_each_line_once(ingot, subject):
    folder, _ = subject.build(ingot, "-g")
    first, last = line_with(folder, "inference") + 1, line_with(folder, "return")
    steps = ["next"] * (last - first)
    _, _, *lines, result, stem = gdb(
        folder, f"break model.program.txt:{first}", "run", *steps, "print softmax_0", "print stem_relu_0"
    )
    assert [int(line.split()[0]) for line in lines] == list(range(first + 1, last + 1))
    assert_same(array_in(result), subject.tensors["softmax:0"])
    assert "optimized out" in stem


@pytest.mark.parametrize("flags", [["--no-memory-reuse"], [], ["--optimize", "ram"]])
def test_whatever_is_shown_is_right(ingot, subject, flags):
    folder, _ = subject.build(ingot, "-g", *flags)
    listing = (folder / "model.program.txt").read_text()
    tensors = {re.sub(r"\W", "_", name): value for name, value in subject.tensors.items()}
    del tensors["softmax_0"]
    for name in re.findall(r"(\w+) with axes \[0, 2, 3, 1\]", listing):
        tensors[name] = tensors[name].transpose(CHANNELS_LAST) if tensors[name].ndim == 4 else tensors[name]
    lines = range(line_with(folder, "inference") + 1, line_with(folder, "return") + 1)
    breaks = [f"tbreak model.program.txt:{line}" for line in lines]
    answers = gdb(folder, *breaks, "run", *["info locals", "continue"] * len(lines))
    shown = [re.findall(r"^(\w+) = (\{.*)", answer, re.MULTILINE) for answer in answers]
    shown = [{name: text for name, text in stop if name in tensors} for stop in shown if stop]
    for stop in shown:
        for name, text in stop.items():
            assert_same(array_in(f"$1 = {text}"), tensors[name], name)
    # To save RAM, the first step is a row loop that writes over the input.
    lasting = {"pool_0", "dense_0"} if "ram" in flags else {"image_in", "pool_0", "dense_0"}
    assert lasting <= {name for stop in shown for name in stop}
    assert ({"stem_relu_0", "left_0", "residual_0"} <= set(shown[-1])) == ("--no-memory-reuse" in flags)


def test_loops_branches_and_state(ingot):
    subject = control_flow()
    main = MAIN.replace("prepare();", "prepare(); model_reset(weights, io, activations);")
    folder, _ = subject.build(ingot, "-g", "--state", "total=next", source=main)
    answers = gdb(
        folder,
        *("break model:squash", "run", "print turned", "continue 2", "delete"),
        *("break model:rank", "continue", "print chosen", "print flag"),
        *(f"break {line_with(folder, 'return')}", "continue", "print total", "print places"),
    )
    weights = np.array(subject.model.graph.initializer[2].float_data, np.float32).reshape(4, 4)
    assert_same(array_in(answers[2]), subject.feeds["x"] @ weights)
    assert '"squash"' in answers[3]
    assert_same(array_in(answers[7]), subject.tensors["chosen"])
    assert answers[8].endswith("true")
    assert_same(array_in(answers[11]), subject.tensors["next"])
    assert_same(array_in(answers[12], np.int64), subject.tensors["places"])


def test_element_types(ingot):
    types = {"int8": "int8_t", "uint16": "uint16_t", "float16": "_Float16", "double": "double"}
    inputs = ", ".join(f"{name}[1, 3] in_{name}" for name in types)
    model = model_from_text(f"({inputs}) => (int8[1, 3] y) {{ [negate] y = Neg(in_int8) }}")
    subject = Subject(model, {f"in_{name}": np.array([[1, 2, 100]]) for name in types})
    folder, _ = subject.build(ingot, "-g")
    asks = [f"{verb} in_{name}" for name in types for verb in ("whatis", "print/d" if "8" in name else "print")]
    answers = gdb(folder, "break model:negate", "run", *asks)[2:]
    assert answers[::2] == [f"type = {name} [1][3]" for name in types.values()]
    assert [array_in(answer).tolist() for answer in answers[1::2]] == [[[1, 2, 100]]] * len(types)


@pytest.mark.parametrize("target", ["host", "cortex-m0plus", "cortex-m4"])
def test_costs_nothing_and_holds_no_path(ingot, subject, target):
    plain, plain_manifest = subject.compile(ingot, target=target)
    folder, manifest = subject.compile(ingot, "-g", target=target)
    again, _ = subject.compile(ingot, "-g", target=target)
    assert not (plain / "model.program.txt").exists()
    for name in ("model.o", "model.program.txt"):
        assert (folder / name).read_bytes() == (again / name).read_bytes()
    assert str(ingot.scratch).encode() not in (folder / "model.o").read_bytes()
    assert (folder / "model.weights.bin").read_bytes() == (plain / "model.weights.bin").read_bytes()
    assert manifest["memory"] == plain_manifest["memory"] | {
        "code": pytest.approx(plain_manifest["memory"]["code"], abs=16)
    }
    assert "No errors" in tool("llvm-dwarfdump-22", "--verify", folder / "model.o")
    assert tool("llvm-size-22", folder / "model.o").splitlines()[1].split()[1:3] == ["0", "0"]
