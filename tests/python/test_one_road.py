"""`--dump`, `run`, `verify` and `profile` see the code that `compile` writes."""

import json
import os
import shutil

import pytest
from conftest import ROOT
from small_models import dense_model, model_from_text

DIGITS = ROOT / "examples" / "digits" / "digits_int8.tflite"


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(("stage", "form", "file"), [("llvm", "llvm-ir", "net.ll"), ("asm", "assembly", "net.s")])
@pytest.mark.parametrize("flags", ["--api dynamic --embed-weights --code-section .fast", "--entry a --entry b"])
def test_a_dump_is_the_emitted_code(ingot, stage, form, file, flags):
    model = ingot.file(dense_model()[0])
    folder, _ = ingot.compile(model, name="net", flags=["--emit", form, *flags.split()])
    dumped = ingot.call("compile", model, "--name", "net", "--dump", stage, *flags.split()).stdout
    assert dumped == (folder / file).read_text()


@pytest.mark.parametrize(
    ("target", "compiler", "flags"),
    [
        ("host", "gcc", "--relocation-model static"),
        ("host", "gcc", "--relocation-model static --code-model large"),
        ("cortex-m4", "arm-none-eabi-gcc", "--ram-limit 8K"),
    ],
)
def test_verify_links_the_object_that_ships(ingot, tmp_path, target, compiler, flags):
    keep = f'for word; do case "$word" in */model.o) cp "$word" "{tmp_path}";; esac; done'
    script(tmp_path / compiler, f'{keep}\nexec "{shutil.which(compiler)}" "$@"')
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    ingot.call("verify", DIGITS, "--target", target, *flags.split(), env=environment)
    folder, _ = ingot.compile(DIGITS, target=target, flags=flags.split())
    assert (tmp_path / "model.o").read_bytes() == (folder / "model.o").read_bytes()


@pytest.mark.parametrize("code_model", ["medium", "large"])
def test_any_code_model_loads_into_the_process(ingot, code_model):
    ingot.call("verify", DIGITS, "--code-model", code_model, "--threads", 2)


def test_a_limit_that_is_met_at_once_generates_code_once(ingot, tmp_path):
    optimizer = script(tmp_path / "count", f'echo once >> "{tmp_path}/runs"\ncp "$2" "$4"')
    ingot.compile(dense_model()[0], flags=["--ram-limit", "1M", "--llvm-opt", optimizer])
    assert (tmp_path / "runs").read_text() == "once\n"


def profiled_macs(ingot, model, *flags):
    profile = json.loads(ingot.call("profile", ingot.file(model), "--json", *flags).stdout)
    return sum(layer["macs"] for layer in profile["layers"])


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
@pytest.mark.parametrize(("goes_on", "trips"), [("Identity(go)", 50), ("Less(i, six)", 7)])
def test_a_profile_counts_the_macs_of_every_trip_that_ran(ingot, target, goes_on, trips):
    model = model_from_text(f"""(float[1, 8] x, float[8, 8] w) => (float[1, 8] y) {{
        most = Constant<value = int64 {{50}}>()
        six = Constant<value = int64 {{6}}>()
        yes = Constant<value = bool {{1}}>()
        y = Loop(most, yes, x) <body = trip (int64 i, bool go, float[1, 8] h) => (bool again, float[1, 8] next) {{
            again = {goes_on}
            next = MatMul(h, w)
        }}>
    }}""")
    assert profiled_macs(ingot, model, "--target", target) == trips * 64


@pytest.mark.parametrize("flags", ["--optimize ram --target cortex-m4", "--threads 4"])
def test_a_profile_counts_a_divided_layer_once(ingot, flags):
    model = model_from_text("""(float[1, 8, 64, 64] x, float[16, 8, 3, 3] v, float[4, 16, 3, 3] w) => (float y) {
        a = Conv(x, v)
        b = Conv(a, w)
        y = ReduceMax<keepdims = 0>(b)
    }""")
    assert profiled_macs(ingot, model, *flags.split()) == 62 * 62 * 16 * 72 + 60 * 60 * 4 * 144


def mixed_model():
    return model_from_text("""(float[2, 8] x, float[8, 4] w, int8[2, 8] q) => (double[2, 4] y, int8[2, 8] z) {
        m = MatMul(x, w)
        d = Cast<to = 11>(m)
        y = Mul(d, d)
        z = Abs(q)
    }""")


@pytest.mark.parametrize(
    "flags",
    [
        "cortex-m4 --features +fp64",
        "cortex-m4 --features=-dsp",
        "cortex-m33 --features +fp64",
        "cortex-m0 --cpu cortex-m23",
        "rv32imc --features +e",
        "rv32imafc --features +zbb,+zbkb,+zfh,+v",
    ],
)
def test_an_adjusted_preset_runs(ingot, flags):
    ingot.call("verify", ingot.file(mixed_model()), "--target", *flags.split())


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("cortex-m4 --cpu cortex-m3", "add --float-abi soft"),
        ("cortex-m4 --features +neon", "every Cortex-M lacks d32, neon"),
        ("cortex-m4 --cpu cortex-a53", "with the CPU cortex-a53"),
        ("rv32imc --features +zcmp", "--features=-zcmp"),
        ("rv32imc --cpu rp2350-hazard3", "QEMU lacks zcb"),
        ("armv7-a --cpu cortex-m4", "use a Cortex-M preset"),
        ("armv7-a --float-abi soft", "--float-abi hard"),
    ],
)
def test_what_no_emulator_runs_is_refused_before_any_tool_starts(ingot, flags, advice):
    status = 2 if advice.startswith("add") else 1
    arguments = ["verify", ingot.file(mixed_model()), "--target", *flags.split()]
    assert advice in ingot.call(*arguments, status=status, env={"PATH": ""}).stderr


def test_static_code_cannot_be_timed(ingot):
    message = ingot.call("profile", DIGITS, "--relocation-model", "static", status=1).stderr
    assert "--relocation-model pic" in message
