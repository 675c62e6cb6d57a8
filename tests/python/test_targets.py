"""Whole models on every preset, and on triples that have none."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from small_models import AWKWARD, dense_model, model_from_text

DIGITS = Path(__file__).resolve().parents[2] / "examples" / "digits"
CORTEX = [
    "m0",
    "m0plus",
    "m23",
    "m3",
    *(core + abi for core in ("m4", "m7", "m33", "m55", "m85") for abi in ("", "-soft")),
]
PRESETS = ["host", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64", "armv7-a", "rv32imc", "rv32imafc", "wasm32"]
PRESETS += ["x86-64", *(f"cortex-{core}" for core in CORTEX)]
PRESETS += ["raspberry-pi-4", "raspberry-pi-5", "android-arm64", "riscv64", "riscv64-vector", "emscripten"]
PRESETS += ["rp2040", "rp2350", "rp2350-riscv", "esp32", "esp32-c3"]
# test_plug_ins.py has these.
DESKTOPS = ["windows-x86-64", "windows-arm64", "macos-x86-64", "macos-arm64"]
# One of each instruction set and float ABI.
FAMILIES = [
    "x86-64-v2",
    "aarch64",
    "armv7-a",
    "cortex-m0plus",
    "cortex-m4",
    "cortex-m55",
    "rv32imc",
    "rv32imafc",
    "riscv64-vector",
    "wasm32",
]


def verify(ingot, model, *flags):
    """The emulators also check the link for warnings, the regions' guards and the stack bound."""
    report = ingot.call("verify", ingot.file(model), *flags).stdout
    assert "agrees" in report


def test_targets_lists_the_presets(ingot):
    assert sorted(line.split()[0] for line in ingot.call("targets").stdout.splitlines()) == sorted(PRESETS + DESKTOPS)


@pytest.mark.parametrize("preset", PRESETS)
def test_an_int8_model_is_exact(ingot, preset):
    if preset == "x86-64-v4" and "avx512vl" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("neither this processor nor QEMU has AVX-512")
    verify(ingot, DIGITS / "digits_int8.tflite", "--target", preset)


@pytest.mark.parametrize("preset", FAMILIES)
def test_a_float_model_agrees(ingot, preset):
    verify(ingot, DIGITS / "digits.onnx", "--target", preset)


@pytest.mark.parametrize("preset", FAMILIES)
def test_awkward_types_agree(ingot, preset):
    verify(ingot, model_from_text(AWKWARD), "--target", preset)


@pytest.mark.parametrize(
    "flags",
    [
        "--target aarch64 --features +dotprod",
        "--target cortex-m4 --float-abi softfp",
        "--target cortex-m55 --float-abi softfp",
        "--triple thumbv7em-none-eabi --cpu cortex-m7 --float-abi hard",
    ],
)
def test_an_adjusted_target_agrees(ingot, flags):
    verify(ingot, DIGITS / "digits_int8.tflite", *flags.split())


@pytest.mark.parametrize("preset", [*FAMILIES, "x86-64-v4"])
def test_an_object_has_no_variables_and_imports_only_helpers(ingot, preset):
    folder, manifest = ingot.compile(model_from_text(AWKWARD), target=preset)
    assert manifest["libm"] == []
    assert not [name for name in manifest["helpers"] if re.search("mem|unwind|stack_chk", name, re.IGNORECASE)]
    if preset != "wasm32":
        symbols = subprocess.check_output(["nm", "--undefined-only", "--just-symbols", folder / "model.o"], text=True)
        assert sorted(symbols.split()) == manifest["helpers"]
        sections = subprocess.check_output(["readelf", "--sections", "--wide", folder / "model.o"], text=True)
        assert not re.search(r"\.s?data|\.s?bss|\.eh_frame|\.ARM\.ex", sections)


@pytest.mark.parametrize(
    ("flags", "machine"),
    [
        ("--triple msp430", "msp430"),
        ("--triple avr --cpu atmega328p", "AVR"),
        ("--triple thumb-none-eabi --cpu arm1136j-s", "ARM"),
        ("--triple i686-linux-gnu --cpu pentium4", "80386"),
        ("--triple riscv64-linux-gnu --features +m,+a,+f,+d,+c", "RISC-V"),
        ("--triple powerpc64-linux-gnu", "PowerPC64"),
        ("--triple mips-linux-gnu", "MIPS"),
    ],
)
@pytest.mark.parametrize("model", ["digits_int8.tflite", "digits.onnx"])
def test_other_triples_compile(ingot, tmp_path, flags, machine, model):
    ingot.call("compile", DIGITS / model, "-o", tmp_path, "--name", "model", *flags.split())
    assert machine in subprocess.check_output(["readelf", "--file-header", tmp_path / "model.o"], text=True)
    assert json.loads((tmp_path / "model.json").read_text())["libm"] == []


def test_a_big_endian_target_gets_big_endian_weights(ingot, tmp_path):
    model, weights = dense_model()
    ingot.call("compile", ingot.file(model), "-o", tmp_path, "--name", "model", "--triple", "mips-linux-gnu")
    stored = np.fromfile(tmp_path / "model.weights.bin", ">f4")
    assert sorted(stored[stored != 0]) == sorted(weights[weights != 0])


@pytest.mark.parametrize(("flags", "elements"), [("--triple msp430", 20_000), ("--target cortex-m4", 600_000_000)])
def test_a_model_beyond_the_address_space_is_refused(ingot, flags, elements):
    model = model_from_text(f"(float[{elements}] x) => (float[{elements}] y) {{ y = Neg(x) }}")
    assert "address space" in ingot.refusal(model, flags=flags.split())


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        (
            "(float[50000, 2] x) => (float[50000, 2] y) { y = Neg(x) }",
            "--triple msp430 --input-rows x --output-rows y",
            "a tensor of 50000 rows",
        ),
        (
            "(float[1] x) => (float[1] y) <int64[2] s = {500, 400}> { e = Expand(x, s) y = ReduceSum(e) }",
            "--triple msp430",
            "a loop of 50000 trips",
        ),
        (
            "(float[1, 1, 4] x) => (float[1, 1, 4] y)"
            "{ y = MaxPool<kernel_shape = [3], dilations = [2147483647], pads = [2147483647, 2147483647]>(x) }",
            "--target cortex-m4",
            "a window that reaches over 2147483651 positions",
        ),
    ],
    ids=["rows", "broadcast", "window"],
)
def test_what_an_index_cannot_count_is_refused(ingot, text, flags, words):
    assert words in ingot.refusal(model_from_text(text), flags=flags.split())


def test_a_later_entry_with_a_pointer_to_more_than_the_address_space_is_refused(ingot):
    large = ingot.file(model_from_text("(float[40000] x) => (float[40000] y) { y = Neg(x) }"))
    flags = ["--entry", "small", "--entry", f"large={large}", "--port-pointers", "--triple", "msp430"]
    assert "160000 bytes (input)" in ingot.refusal(dense_model()[0], flags=flags)


@pytest.mark.parametrize("flags", ["--triple m68k", "--triple amdgcn", "--triple x86_64-linux-gnu --cpu i386"])
def test_a_back_end_that_cannot_cope_gives_an_error(ingot, flags):
    assert "LLVM" in ingot.refusal(DIGITS / "digits.onnx", flags=flags.split())


@pytest.mark.parametrize(
    ("preset", "compiler"),
    [("host", "cc"), ("aarch64", "aarch64-linux-gnu-gcc"), ("armv7-a", "arm-linux-gnueabihf-gcc")],
)
def test_an_object_for_linux_is_position_independent(ingot, preset, compiler):
    folder, _ = ingot.compile(DIGITS / "digits.onnx", target=preset)
    link = [compiler, "-shared", "-Wl,-z,text,--fatal-warnings", "model.o", "-o", "model.so"]
    assert subprocess.run(link, cwd=folder).returncode == 0
