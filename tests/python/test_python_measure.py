"""`ingot.profile` and `ingot.verify` give what the commands give."""

import dataclasses
import json
import re

import numpy as np
import pytest
from conftest import ROOT, Ingot
from manual_pages import blocks_of
from small_models import counter_model, model_from_text

import ingot

DIGITS = ROOT / "examples" / "digits"
FLOAT, INT8 = DIGITS / "digits.onnx", DIGITS / "digits_int8.tflite"
# Its cost follows the count, and its results the values.
LOOP = """(int64 count, float[8] x) => (float[8] y) {
    y = Loop<body = body(int64 i, bool go, float[8] last) => (bool again, float[8] next) {
        again = Identity(go)  next = Tanh(last) }>(count, "", x) }"""


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    return Ingot(tmp_path_factory.mktemp("command"))


def as_json(result, *properties):
    return json.loads(json.dumps(dataclasses.asdict(result) | {name: getattr(result, name) for name in properties}))


def test_a_profile_is_the_commands(command):
    flags = "--target cortex-m4 --optimize ram --clock 80 --wait-states 4 --flash-width 8 --code-cache 512"
    chip = {"clock": 80, "wait_states": 4, "flash_width": 8, "code_cache": 512, "data_cache": 64, "prefetch": False}
    profile = ingot.profile(INT8, target="cortex-m4", optimize="ram", **chip)
    assert dataclasses.asdict(profile.chip) == chip
    expected = command.facts("profile", INT8, *flags.split(), "--data-cache", 64, "--no-prefetch")
    assert as_json(profile, "cost", "modelled_cycles", "modelled_milliseconds") == expected


def test_this_machine_is_timed_and_has_no_cycles():
    stages = []
    profile = ingot.profile(FLOAT.read_bytes(), progress=stages.append)
    assert (profile.unit, profile.chip, profile.modelled_cycles) == ("nanoseconds", None, None)
    assert profile.modelled_milliseconds is None
    assert sum(layer.macs for layer in profile.layers) == ingot.inspect(FLOAT).macs
    assert (stages[0], stages[-1]) == ("reading the model", "measuring")


def test_a_profile_runs_the_given_inputs():
    model, x = model_from_text(LOOP), np.ones(8, np.float32)
    few, many = (ingot.profile(model, inputs, target="cortex-m4") for inputs in [(2, x), {"x": x, "count": 20}])
    assert many.cost > 5 * few.cost


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--seed 7 --steps 2 --tolerance 0.01", {"seed": 7, "steps": 2, "tolerance": 0.01}),
        ("--target cortex-m4 --ram-limit 4K", {"target": "cortex-m4", "ram_limit": 4096}),
    ],
)
def test_a_seeded_verification_is_the_commands(command, flags, options):
    result = ingot.verify(FLOAT, **options)
    assert result and result.outputs[0].error > 0
    assert as_json(result, "agrees") == command.facts("verify", FLOAT, *flags.split())


def test_a_difference_is_a_false_result_that_names_the_layer(command):
    result = ingot.verify(FLOAT, tolerance=0)
    assert not result and "the layer" in result.first_difference
    printed = command.call("verify", FLOAT, "--tolerance", 0, "--json", status=1).stdout
    assert as_json(result, "agrees") == json.loads(printed)


def test_steps_take_one_tensor_for_all_or_one_for_each(command, tmp_path):
    images = np.random.default_rng(0).random((3, 1, 1, 8, 8), np.float32)
    for inputs in (images, images[0]):
        np.save(tmp_path / "x.npy", inputs)
        expected = command.facts("verify", FLOAT, "-i", tmp_path / "x.npy", "--steps", 3)
        assert as_json(ingot.verify(FLOAT, inputs, steps=3), "agrees") == expected
    assert ingot.verify(counter_model(), [[1, 2], [3, 4]], steps=2, states={"sum": "next"})


def test_samples_are_read_once_and_lengths_are_true():
    samples = iter(np.load(DIGITS / "samples.npz")["image"])
    assert ingot.verify(FLOAT, np.zeros((1, 1, 8, 8), np.int8), quantize="int8", calibration=samples)
    varying = model_from_text("(float[n] x) => (float[n] y) { y = Neg(x) }")
    assert ingot.verify(varying, np.ones(3, np.float32), dims={"n": (1, 8)})


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (ingot.profile, {"clok": 80}, ingot.UsageError, "no option 'clok'"),
        (ingot.profile, {"clock": "fast"}, ingot.UsageError, "^clock: expected a number"),
        (ingot.profile, {"clock": 80, "target": "cortex-m7"}, ingot.UsageError, "no model of the cycles"),
        (ingot.profile, {"inputs": np.zeros(3, np.float32)}, ingot.InvalidError, "must have the shape"),
        (ingot.profile, {"inputs": {"x": 0}}, ingot.UsageError, "there is no input 'x'"),
        (ingot.verify, {"clock": 80}, ingot.UsageError, "no option 'clock'"),
        (ingot.verify, {"steps": 0}, ingot.UsageError, "^steps: expected an integer from 1"),
        (ingot.verify, {"seed": -1}, ingot.UsageError, "^seed: expected an integer from 0"),
        (ingot.verify, {"tolerance": float("nan")}, ingot.UsageError, "^tolerance: expected a number"),
        (ingot.verify, {"inputs": np.zeros((1, 1, 8, 8))}, ingot.InvalidError, "must be float32"),
        (ingot.verify, {"inputs": np.zeros((2, 1, 1, 8, 8), np.float32)}, ingot.InvalidError, "holds 2 steps"),
    ],
)
def test_wrong_arguments_are_named(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(FLOAT, **arguments)


def test_each_flag_has_a_keyword(command):
    def flags_of(name):
        flags = re.findall(r"^ +(?:-\w, )?--(?:no-)?([\w-]+)", command.call(name, "--help").stdout, re.MULTILINE)
        return {flag.replace("-", "_") for flag in flags}

    chip = ingot.ProfileOptions.__optional_keys__ - ingot.LoadOptions.__optional_keys__
    assert flags_of("profile") - flags_of("run") == chip
    assert flags_of("verify") - flags_of("profile") == ingot.verify.__kwdefaults__.keys()


def test_the_example_in_the_manual(monkeypatch, capsys):
    (example,) = (block for _, block in blocks_of(ROOT / "docs" / "api.md") if "ingot.verify(" in block)
    monkeypatch.chdir(DIGITS)
    exec(example, {"ingot": ingot})
    assert "conv" in capsys.readouterr().out


POSITIONS = """(float[1] x, int64[1] at) => (float[1] y, int64[1] next)
    <float[4] t = {1, 2, 3, 4}, int64[1] one = {1}> {
    p = Gather(t, at)  y = Add(x, p)  next = Add(at, one) }"""


def test_a_profile_times_the_first_inference_however_often_it_runs():
    assert ingot.profile(model_from_text(POSITIONS), states={"at": "next"}).layers


def test_seeded_inputs_that_the_model_refuses_are_named_as_the_cause():
    model = model_from_text("(float[n] x) => (float[m, 3] y) <int64[2] s = {-1, 3}> { y = Reshape(x, s) }")
    with pytest.raises(ingot.InvalidError, match="refuses the seeded inputs of step 1: their lengths do not suit it"):
        ingot.verify(model, dims={"n": (1, 10)})
    with pytest.raises(ingot.InvalidError, match="on seeded inputs: the inference stopped"):
        ingot.profile(model, dims={"n": (1, 10)})
    with pytest.raises(ingot.InvalidError, match="refuses the inputs of step 5: the index 4 is outside"):
        ingot.verify(model_from_text(POSITIONS), [0.0], steps=5, states={"at": "next"})
