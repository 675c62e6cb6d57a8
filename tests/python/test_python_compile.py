"""The Python module's compiler and planner."""

import json
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT
from small_models import dense_model, model_from_text

import ingot

INT8 = ROOT / "examples" / "digits" / "digits_int8.tflite"
OPEN = model_from_text("""
    (float[n, m] x, float[2] gain, float[2] sum) => (float[n, m] y, float[2] next) {
        y = Relu(x)  next = Add(sum, gain)
    }""")


@pytest.fixture
def command(ingot):
    return ingot


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_the_facts_are_those_of_the_manifest(tmp_path):
    bundle = ingot.compile(INT8, tmp_path, target="cortex-m4")
    manifest = json.loads((tmp_path / "digits_int8.json").read_text())
    memory = manifest["memory"]
    assert (bundle.name, bundle.target, bundle.macs) == ("digits_int8", "cortex-m4", manifest["macs"])
    assert (bundle.constant_bytes, bundle.flash_bytes) == (memory["constants"], memory["constants"] + memory["code"])
    assert (bundle.mutable_bytes, bundle.activation_bytes) == (memory["mutable"], memory["activations"])
    assert bundle.ram_bytes == memory["mutable"] + memory["activations"] + memory["stack"]
    assert bundle.outputs == (ingot.TensorInfo("scores", "int8", (1, 10), 10, 1 / 256, -128),)
    assert bundle.model == ingot.inspect(INT8)
    assert bundle.model.operator_counts["CONV_2D"] == 2
    assert pickle.loads(pickle.dumps(bundle)) == bundle


def test_every_form_of_a_model_gives_the_same_bundle(tmp_path):
    model, _ = dense_model()
    data, path = model.SerializeToString(), tmp_path / "model.onnx"
    path.write_bytes(data)
    forms = [path, str(path), data, bytearray(data), memoryview(data), model]
    for i, form in enumerate(forms):
        ingot.compile(form, str(tmp_path / str(i)))
        assert files_in(tmp_path / str(i)) == files_in(tmp_path / "0")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--target cortex-m4 --float-abi softfp", {"target": "cortex-m4", "float_abi": "softfp"}),
        ("--target aarch64 --features +dotprod", {"target": "aarch64", "features": "+dotprod"}),
        ("--triple avr --cpu atmega2560 --optimize size", {"triple": "avr", "cpu": "atmega2560", "optimize": "size"}),
        ("--threads 2 --overwrite-inputs", {"threads": 2, "overwrite_inputs": True, "target": None}),
        ("--flash-limit 1M", {"flash_limit": 1 << 20}),
        ("--yield-every 50000", {"yield_every": 50000}),
        ("--ram-limit 4K --keep-dead-channels", {"ram_limit": np.int64(4096), "remove_dead_channels": False}),
        ("--no-memory-reuse --api dynamic", {"reuse_memory": False, "api": "dynamic"}),
        ("--wrapper --no-weights-bin --alignment 256", {"wrapper": True, "weights_bin": False, "alignment": 256}),
        ("--emit object,llvm-ir --report", {"emit": ["object", "llvm-ir"], "report": True}),
        ("--emit assembly --code-model large", {"emit": "assembly", "code_model": "large"}),
        ("--llvm-opt opt-22 --llvm-opt-arg=-O1", {"llvm_opt": ["opt-22", "-O1"]}),
        ("-g --instrument-only 0 --trace", {"debug_info": True, "instrument": [0], "trace": True}),
        ("--instrument --callbacks glow", {"instrument": True, "callbacks": "glow"}),
        ("--dump-tensors there", {"dump_tensors": Path("there")}),
        ("--verbose-header --header-text //x", {"verbose_header": True, "header_text": "//x"}),
        (
            "--embed-weights --weights-section .w --code-section .c --no-weights-txt",
            {"embed_weights": True, "weights_section": ".w", "code_section": ".c", "weights_txt": False},
        ),
    ],
)
def test_keywords_do_what_the_flags_do(command, tmp_path, flags, options):
    command.call("compile", INT8, "-o", tmp_path / "flags", "--name", "net", *flags.split())
    ingot.compile(INT8, tmp_path / "keywords", name="net", **options)
    assert files_in(tmp_path / "keywords") == files_in(tmp_path / "flags")


def test_each_flag_has_a_keyword(command):
    keywords = ingot.CompileOptions.__optional_keys__
    flags = re.findall(r"^ +(?:-\w, )?--([a-z0-9-]+)", command.call("compile", "--help").stdout, re.MULTILINE)
    names = {re.sub("^no_|_arg$|_only$", "", flag.replace("-", "_")) for flag in flags}
    arguments = {
        "output",
        "name",
        "entry",
        "json",
        *(name for name in names if re.match("dump(?!_tensors)|list_", name)),
    }
    assert {name for name in names - arguments if not {name, name + "s"} & keywords} == {
        "keep_dead_channels",  # remove_dead_channels
        "memory_reuse",  # reuse_memory
        "share_state",  # shared_states
        "feed",  # feeds, of a model in `then`
    }


def test_each_declared_keyword_is_taken(tmp_path):
    ingot.inspect(INT8, **dict.fromkeys(ingot.ModelOptions.__optional_keys__))
    ingot.load(INT8, **dict.fromkeys(ingot.LoadOptions.__optional_keys__))
    for keyword in ingot.CompileOptions.__optional_keys__:
        with pytest.raises(ingot.UsageError, match=f"^{keyword}: expected .*, not <object object"):
            ingot.compile(INT8, tmp_path, **{keyword: object()})


def test_model_options_fix_what_is_open():
    info = ingot.inspect(OPEN, dims={"m": 3}, input_values={"gain": np.array([1, 2])}, states={"sum": "next"})
    assert [(tensor.name, tensor.shape) for tensor in info.inputs + info.states] == [("x", (1, 3)), ("sum", (2,))]
    assert "taken as 1" in info.notes[0]
    info = ingot.inspect(OPEN, input_shapes={"x": np.zeros((4, 5)).shape}, input_values={"gain": 0.5})
    assert info.outputs[0].shape == (4, 5)


def test_entries_share_their_weights(tmp_path):
    model, weights = dense_model()
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.shape.dim[0].dim_param = "n"
    entries = {"two": model, "three": (model, {"dims": {"n": 3}})}
    bundle = ingot.compile_entries(entries, tmp_path, name="net", dims={"n": 2})
    assert [(entry.name, entry.model.inputs[0].shape) for entry in bundle.entries] == [
        ("two", (2, 8)),
        ("three", (3, 8)),
    ]
    x = np.arange(24, dtype=np.float32).reshape(3, 8)
    assert np.array_equal(ingot.load_bundle(tmp_path, "three")(x), np.maximum(x @ weights, 0))
    assert np.array_equal(ingot.load_bundle(tmp_path, "two")(x[:2]), np.maximum(x[:2] @ weights, 0))
    for entry, message in [(None, "choose one: two, three"), ("four", "no entry 'four'")]:
        with pytest.raises(ingot.UsageError, match=message):
            ingot.load_bundle(tmp_path, entry)


def test_the_rest_agrees_with_the_command(command):
    assert [target.name for target in ingot.targets()] == re.findall(r"^\S+", command.call("targets").stdout, re.M)
    assert ingot.dump(INT8, "program") == command.call("compile", INT8, "--dump", "program").stdout
    assert ingot.dump_after(INT8, ingot.passes()[0]) == ingot.dump(INT8, "imported")
    assert ingot.dump_after(INT8, "optimize", graphviz=True).startswith("digraph")
    assert command.call("--version").stdout.split()[1] == ingot.__version__


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (b"", {}, ingot.InvalidError, "empty"),
        (INT8.read_bytes()[:900], {}, ingot.InvalidError, "^model: "),
        (onnx.ModelProto(ir_version=8), {}, ingot.InvalidError, "^model: "),
        (model_from_text("(float x) => (float[n] y) { y = Range(x, x, x) }"), {}, ingot.UnsupportedError, "Range"),
        ("missing\udcff.onnx", {}, ingot.ExternalError, r"cannot read missing\\xff.onnx"),
        ("a\0b", {}, ingot.UsageError, "model: expected a path"),
        (None, {}, ingot.UsageError, "not NoneType"),
        (onnx.ModelProto, {}, ingot.UsageError, "a model is a path"),
        (INT8, {"target": "cortex-m44"}, ingot.UsageError, "did you mean"),
        (INT8, {"taget": "host"}, ingot.UsageError, "did you mean 'target'"),
        (INT8, {"optimize": "fast"}, ingot.UsageError, "one of 'speed', 'ram', 'size', not 'fast'"),
        (INT8, {"threads": 2**40}, ingot.UsageError, "threads: the integer is out of range"),
        (INT8, {"threads": -1}, ingot.UsageError, "1 to 64"),
        (INT8, {"threads": 2.0}, ingot.UsageError, "expected an integer"),
        (INT8, {"ram_limit": 2**70}, ingot.UsageError, "out of range"),
        (INT8, {"ram_limit": -1}, ingot.Error, "-1"),
        (INT8, {"name": 3}, ingot.UsageError, "name: expected a string"),
        (OPEN, {}, ingot.InvalidError, "is open"),
        (OPEN, {"dims": {"m": -2}}, ingot.Error, "-2"),
        (OPEN, {"dims": {"m": 2**62}}, ingot.Error, "too"),
        (OPEN, {"dims": ["m"]}, ingot.UsageError, "dims: expected a mapping or pairs"),
        (OPEN, {"input_shapes": {"x": "1x3"}}, ingot.UsageError, "expected an integer"),
        (OPEN, {"dims": {"m": 1}, "input_values": {"gain": []}}, ingot.InvalidError, "0 values"),
        (OPEN, {"input_values": {"gain": "1"}}, ingot.UsageError, "expected numbers"),
    ],
    ids=lambda value: "model" if isinstance(value, bytes) else None,
)
def test_a_refusal_is_an_exception_of_its_kind(tmp_path, model, options, error, message):
    with pytest.raises(error, match=message):
        ingot.compile(model, tmp_path, **options)
    assert not list(tmp_path.iterdir())


def test_progress_is_heard_and_can_cancel(tmp_path):
    stages = []
    ingot.load(INT8, progress=stages.append)
    assert len(stages) > 1

    def cancel(stage):
        if stage == stages[-1]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ingot.compile(INT8, tmp_path, progress=cancel)
    assert not list(tmp_path.iterdir())


def test_threads_compile_at_once(tmp_path):
    presets = ["host", "cortex-m4", "aarch64", "rv32imc"] * 2
    folders = [tmp_path / str(i) for i in range(len(presets))]
    with ThreadPoolExecutor(len(presets)) as pool:
        list(pool.map(lambda folder, preset: ingot.compile(INT8, folder, target=preset), folders, presets))
    assert [files_in(folder) for folder in folders[:4]] == [files_in(folder) for folder in folders[4:]]


def test_earlier_compilations_leave_no_trace(command, tmp_path):
    program = "import sys, ingot\nfor t in ('m7', 'm85'): ingot.compile(sys.argv[1], t, target='cortex-' + t)"
    subprocess.run([sys.executable, "-c", program, INT8], cwd=tmp_path, check=True)
    assert files_in(tmp_path / "m85") == files_in(command.compile(INT8, name=INT8.stem, target="cortex-m85")[0])


def test_the_planner():
    buffers = [(0, 2, 1024), ingot.Buffer(lower=1, upper=3, size=512, alignment=64), (2, 4, 1024)]
    plan = ingot.plan(buffers)
    assert (plan.height, plan.optimal, plan.fit) == (1536, True, "fits")
    assert ingot.verify_plan(buffers, plan.offsets) == 1536
    assert ingot.plan(buffers, capacity=1535).fit == "impossible"
    overlaps = [ingot.Overlap(leader=0, follower=1, distance=10)]
    assert ingot.plan(np.array([[0, 2, 100], [1, 3, 100]]), overlaps=overlaps).offsets == (10, 0)

    with pytest.raises(ingot.InvalidError):
        ingot.verify_plan(buffers, [0, 0, 0])
    for wrong in [{"buffers": [(2, 1, 8)]}, {"buffers": [(0, 1)]}, {"buffers": buffers, "overlaps": [(0, 9, 0)]}]:
        with pytest.raises(ingot.Error):
            ingot.plan(**wrong)


def test_onnx_is_needed_by_the_backend_alone():
    program = "import sys; sys.modules['onnx'] = None; import ingot; print(len(ingot.targets())); ingot.backend"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert int(done.stdout) == len(ingot.targets())
    assert "pip install onnx" in done.stderr


def test_entries_cannot_share_an_iterator_of_samples(tmp_path):
    model = model_from_text("(float[2] x) => (float[2] y) { y = Relu(x) }")
    samples = iter(np.arange(20, dtype=np.float32).reshape(10, 2))
    with pytest.raises(ingot.UsageError, match="an iterator can serve only one entry"):
        ingot.compile_entries({"a": model, "b": model}, tmp_path, name="two", quantize="int8", calibration=samples)
