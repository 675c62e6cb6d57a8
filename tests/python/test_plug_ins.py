"""Bundles for plug-ins: on Windows and macOS, with hidden symbols, and with control-flow protection."""

import os
import subprocess

import numpy as np
import pytest
from c_programs import PRELUDE, STRICT, read_outputs, tool, write_inputs
from conftest import ROOT
from small_models import dense_model

DIGITS = ROOT / "examples" / "digits" / "digits_int8.tflite"
MAIN = """#include "ingot_pool.h"
int main(void) {
  static struct ingot_pool pool;
  prepare();
  if (ingot_pool_start(&pool, 2) != 2 || model_parallel(weights, io, activations, ingot_pool_run, &pool)) return 1;
  ingot_pool_stop(&pool);
  save("outputs.bin");
  return 0;
}
"""


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    if os.uname().machine != "x86_64":
        pytest.skip("Wine runs only this machine's own instructions")
    settings = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}
    environment = {**os.environ, **settings, "WINEPREFIX": str(tmp_path_factory.mktemp("wine"))}
    yield lambda program: subprocess.run(["wine", program], cwd=program.parent, env=environment, timeout=300).returncode
    # This ends the server of that prefix alone.
    subprocess.run(["wineserver", "--kill"], env=environment)


@pytest.mark.xdist_group("wine")
@pytest.mark.parametrize("flags", ["--target windows-x86-64", "--triple x86_64-w64-windows-gnu"])
@pytest.mark.parametrize("model", [DIGITS, DIGITS.with_name("digits.onnx")])
def test_a_bundle_runs_on_windows(ingot, wine, tmp_path, model, flags):
    manifest = ingot.compile_into(tmp_path, model, "--threads", "2", *flags.split())
    (tensor,) = manifest["inputs"]
    feeds = {tensor["name"]: np.random.default_rng(0).uniform(0, 9, tensor["shape"]).astype(tensor["dtype"])}
    write_inputs(tmp_path, manifest, feeds)
    (tmp_path / "main.c").write_text(PRELUDE + MAIN)
    tool("x86_64-w64-mingw32-gcc", "-std=c99", *STRICT, "main.c", "model.o", "-o", "main.exe", cwd=tmp_path)
    assert wine(tmp_path / "main.exe") == 0
    np.testing.assert_allclose(read_outputs(tmp_path / "outputs.bin", manifest), ingot.run(model, feeds), atol=1e-5)


@pytest.mark.parametrize(
    ("flags", "instructions"),
    [
        ("--target windows-x86-64", ["cpuid", "ymm"]),
        ("--triple x86_64-pc-windows-msvc", ["cpuid", "ymm"]),
        ("--target macos-x86-64", ["cpuid", "ymm"]),
        ("--triple x86_64-apple-macos12", ["cpuid", "ymm"]),
        ("--target macos-arm64", ["sdot"]),
        ("--triple arm64-apple-macos12", ["sdot"]),
        ("--target windows-arm64", ["sdot"]),
        ("--target emscripten", ["i32x4."]),
        ("--triple wasm32-unknown-emscripten", ["i32x4."]),
        ("--target riscv64-vector", ["vwmacc.vx"]),
    ],
)
def test_the_default_is_fast(ingot, flags, instructions):
    assembly = ingot.call("compile", DIGITS, "--dump", "asm", *flags.split()).stdout
    assert [name for name in instructions if name not in assembly] == []


def test_a_named_processor_is_taken_at_its_word(ingot):
    flags = ["--triple", "x86_64-pc-windows-msvc", "--cpu", "x86-64"]
    assert "ymm" not in ingot.call("compile", DIGITS, "--dump", "asm", *flags).stdout


def test_microsofts_compiler_is_given_no_attribute(ingot):
    folder, _ = ingot.compile(dense_model()[0], target="windows-x86-64", flags=["--wrapper"])
    microsoft = ["clang-22", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "model_instance.c"]
    expanded = tool(*microsoft, "-E", "-P", cwd=folder)
    assert "__declspec(align(64))" in expanded
    assert "__attribute__" not in expanded
    tool(*microsoft, *STRICT, "-Wno-language-extension-token", "-c", cwd=folder)


def test_iars_compiler_is_given_its_pragma(ingot):
    folder, _ = ingot.compile(dense_model()[0], target="cortex-m4", flags=["--wrapper"])
    expanded = tool(
        "clang-22", "-std=c99", "-E", "-P", "-ffreestanding", "-D__IAR_SYSTEMS_ICC__=9", "model_instance.c", cwd=folder
    )
    assert expanded.count("#pragma data_alignment = 16") == 3
    assert "__attribute__" not in expanded


@pytest.mark.parametrize(("flags", "exported"), [([], True), (["--hide-symbols"], False)])
def test_symbols_can_stay_inside_a_plug_in(ingot, flags, exported):
    folder, _ = ingot.compile(dense_model()[0], flags=["--wrapper", "--embed-weights", *flags])
    tool("gcc", "-shared", "-fPIC", "model_instance.c", "model.o", "-o", "plug-in.so", cwd=folder)
    names = tool("nm", "--dynamic", "--defined-only", "--just-symbols", "plug-in.so", cwd=folder).split()
    assert {name in names for name in ("model", "model_weights", "model_run", "model_memory")} == {exported}
    assert exported or not [name for name in names if "model" in name]


@pytest.mark.parametrize(
    ("target", "prefix", "flag", "marks", "landing"),
    [
        ("x86-64", "x86_64-linux-gnu-", "-fcf-protection", "IBT, SHSTK", "endbr64"),
        ("aarch64", "aarch64-linux-gnu-", "-mbranch-protection=standard", "BTI, PAC", "bti|paciasp"),
    ],
)
def test_a_program_keeps_its_control_flow_marks(ingot, target, prefix, flag, marks, landing):
    folder, _ = ingot.compile(DIGITS, target=target, flags=["--wrapper"])
    sources = ["model_instance.c", "model.o"]
    tool(f"{prefix}gcc", flag, "-shared", "-fPIC", "-nostdlib", *sources, "-o", "plug-in.so", cwd=folder)
    assert marks in tool("readelf", "--notes", "plug-in.so", cwd=folder)
    code = tool(f"{prefix}objdump", "--disassemble=model", "--no-show-raw-insn", "plug-in.so", cwd=folder)
    assert code.split("<model>:\n")[1].split()[1] in landing.split("|")
