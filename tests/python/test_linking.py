"""The forms that a bundle's code takes, and the outside tools that may make them."""

import json
import os
import re
import shutil

import numpy as np
import pytest
from c_programs import PRELUDE, STRICT, read_outputs, tool, write_inputs
from conftest import ROOT
from small_models import dense_model, model_from_text

MODEL, WEIGHTS = dense_model()
X = np.arange(8, dtype=np.float32).reshape(1, 8) - 2
DIGITS = ROOT / "examples" / "digits" / "digits_int8.tflite"
ALL_FORMS = "object,assembly,llvm-ir,bitcode,static-library,shared-library"
MAIN = 'int main(void) { prepare(); if (model(weights, io, activations)) return 1; save("outputs.bin"); }\n'
CALLER = """#include "model.h"
int start(uint8_t *a, uint8_t *b, uint8_t *c) { return model(a, b, c) + 1; }
"""


def check_in_c(folder, manifest, *inputs, compiler="gcc", source=MAIN):
    (folder / "main.c").write_text(PRELUDE + source)
    tool(compiler, *STRICT, "main.c", *inputs, "-Wl,--fatal-warnings,-rpath,$ORIGIN", "-o", "main", cwd=folder)
    write_inputs(folder, manifest, {"x": X})
    tool("./main", cwd=folder)
    np.testing.assert_array_equal(read_outputs(folder / "outputs.bin", manifest)[0], np.maximum(X @ WEIGHTS, 0))


def script(path, body):
    path.write_text("#!/bin/sh\n" + body + "\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def every_form(ingot):
    return ingot.compile(MODEL, flags=["--emit", ALL_FORMS])


@pytest.mark.parametrize("file", ["model.o", "model.s", "model.ll", "model.bc", "libmodel.a", "libmodel.so"])
def test_each_form_links_and_runs(every_form, file):
    check_in_c(*every_form, file, compiler="clang-22" if file.endswith((".ll", ".bc")) else "gcc")


def test_only_the_forms_asked_for_are_written(ingot):
    folder, manifest = ingot.compile(MODEL, flags=["--emit", "bitcode", "--emit", "llvm-ir"])
    assert sorted(path.suffix for path in folder.iterdir()) == [".bc", ".bin", ".h", ".json", ".ll", ".txt"]
    assert manifest["memory"]["stack"] is None


@pytest.mark.parametrize(
    "flags",
    [
        f"--emit {ALL_FORMS} --embed-weights",
        f"--emit {ALL_FORMS} --llvm-opt opt-22 --llvm-compiler llc-22 --linker ld.lld-22",
        f"--emit {ALL_FORMS} --triple arm64-apple-macos12 --llvm-compiler clang-22",
        f"--emit {ALL_FORMS} --triple x86_64-pc-windows-msvc",
    ],
)
def test_the_bytes_do_not_depend_on_the_folder_or_the_time(ingot, tmp_path, flags):
    results = []
    for name, time in (("here", 0), ("elsewhere", 10**9)):
        folder = tmp_path / name
        (folder / "scratch").mkdir(parents=True)
        os.utime(shutil.copy(ingot.file(MODEL), folder), (time, time))
        environment = {**os.environ, "TMPDIR": str(folder / "scratch")}
        ingot.call("compile", folder / "model", "-o", folder / "out", *flags.split(), cwd=folder, env=environment)
        assert not list((folder / "scratch").iterdir())
        results.append({path.name: path.read_bytes() for path in (folder / "out").iterdir()})
    assert results[0] == results[1]
    assert not [name for name, contents in results[0].items() if bytes(tmp_path) in contents]


@pytest.fixture
def extra(tmp_path):
    (tmp_path / "extra.c").write_text("int answer(void) { return 42; }\n")
    tool("gcc", "-c", "-fPIC", "extra.c", cwd=tmp_path)
    return tmp_path / "extra.o"


def test_extra_objects_join_the_libraries(ingot, extra):
    flags = ["--emit", "object,static-library,shared-library", "--archive-as-object", *["--extra-object", extra] * 2]
    folder, manifest = ingot.compile(MODEL, flags=flags)
    source = "int answer(void);\n" + MAIN.replace("prepare();", "prepare(); if (answer() != 42) return 2;")
    for file in ("model.o", "libmodel.a", "libmodel.so"):
        check_in_c(folder, manifest, file, source=source)
    members = tool("ar", "tv", folder / "model.o").splitlines()
    assert [re.fullmatch(r"rw-r--r-- 0/0 .* 19(?:69|70) (.*)", line)[1] for line in members] == ["model.o", "extra.o"]


def test_an_extra_object_must_suit_the_target_and_is_never_overwritten(ingot, extra, tmp_path):
    flags = ["--emit", "static-library", "--extra-object"]
    assert "extra.o is for another" in ingot.refusal(MODEL, flags=[*flags, extra, "--target", "cortex-m4"])
    assert "extra.c is not an object" in ingot.refusal(MODEL, flags=[*flags, extra.with_suffix(".c")])
    before = extra.read_bytes()
    flags = ["-o", tmp_path, "--name", "extra", "--archive-as-object", "--extra-object", extra]
    assert "would replace" in ingot.call("compile", ingot.file(MODEL), *flags, status=2).stderr
    assert extra.read_bytes() == before


@pytest.mark.parametrize(
    "flags",
    [
        "--llvm-compiler llc-22 --llvm-compiler-arg=-O1 --llvm-compiler-arg=-filetype=obj",
        "--llvm-compiler clang-22 --llvm-compiler-arg=-c --llvm-opt opt-22",
        "--llvm-opt opt-22 --llvm-opt-arg=-passes=default<O2>",
    ],
)
def test_outside_tools_generate_the_code(ingot, flags):
    folder, manifest = ingot.compile(MODEL, flags=[*flags.split(), "--emit", "object,assembly"])
    for file in ("model.o", "model.s"):
        check_in_c(folder, manifest, file)
    knows_stack = "--llvm-compiler" not in flags
    assert ("#define MODEL_STACK_SIZE" in (folder / "model.h").read_text()) == knows_stack
    assert (manifest["memory"]["stack"] is not None) == knows_stack


ARM_GCC = "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard"


@pytest.mark.parametrize(
    ("flags", "gcc", "instruction"),
    [
        ("--target cortex-m4", ARM_GCC, "smlad"),
        ("--target cortex-m4 --llvm-compiler llc-22", ARM_GCC, "smlad"),
        ("--target cortex-m4 --llvm-compiler clang-22", ARM_GCC, "smlad"),
        ("--triple arm-none-eabi --cpu cortex-m4 --float-abi hard --llvm-compiler clang-22", ARM_GCC, "smlad"),
        ("--target cortex-m55", ARM_GCC.replace("m4", "m55"), "vmlava"),
        ("--target rv32imafc", "riscv64-unknown-elf-gcc -march=rv32imafc -mabi=ilp32f -ffreestanding", "mulh"),
    ],
)
def test_a_microcontrollers_object_and_assembly_link_with_gcc(ingot, tmp_path, flags, gcc, instruction):
    """The link fails on another float ABI, on unwind tables and on a note about the stack."""
    ingot.call("compile", DIGITS, "-o", tmp_path, "--name", "model", "--emit", "object,assembly", *flags.split())
    assert instruction in (tmp_path / "model.s").read_text()
    (tmp_path / "caller.c").write_text(CALLER)
    for file in ("model.o", "model.s"):
        tool(*gcc.split(), "-nostdlib", "-Wl,--fatal-warnings,-e,start", "caller.c", file, "-lgcc", cwd=tmp_path)


def test_clang_generates_a_library_for_webassembly(ingot):
    folder, _ = ingot.compile(MODEL, target="wasm32", flags=["--emit", "static-library", "--llvm-compiler", "clang-22"])
    assert "model in model.o" in tool("llvm-nm-22", "--print-armap", folder / "libmodel.a")


def test_a_tool_gets_its_arguments_as_they_are_in_the_users_folder(ingot, tmp_path):
    script(tmp_path / "my tool", 'printf "%s\\n" "$1" "$2" > seen; shift 2; exec llc-22 -filetype=obj "$@"')
    words = ["two words; $(touch oops)", "*"]
    flags = ["--llvm-compiler", "./my tool", *(f"--llvm-compiler-arg={word}" for word in words)]
    ingot.call("compile", ingot.file(MODEL), "-o", "out", *flags, cwd=tmp_path)
    assert (tmp_path / "seen").read_text().splitlines() == words
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my tool", "out", "seen"]


@pytest.mark.parametrize(
    ("flag", "body", "message"),
    [
        ("--llvm-compiler", "echo out of cheese >&2; exit 3", "failed: out of cheese"),
        ("--llvm-compiler", "kill -TERM $$", "did not finish (Terminated)"),
        ("--llvm-compiler", "exit 0", "wrote no result"),
        ("--llvm-compiler", 'echo text > "$3"', "is not an object file"),
        ("--llvm-opt", 'echo text > "$4"', "is not bitcode or IR"),
        ("--llvm-opt", ': > "$4"', "dropped 'model"),
        ("--linker", "exit 4", "failed with status 4"),
        ("--linker", None, "cannot start"),
    ],
)
def test_a_failing_tool_is_reported_and_leaves_nothing(ingot, tmp_path, flag, body, message):
    program = script(tmp_path / "tool", body) if body else tmp_path / "absent"
    (scratch := tmp_path / "scratch").mkdir()
    flags = ["-o", scratch / "out", "--emit", "shared-library", flag, program]
    done = ingot.call("compile", ingot.file(MODEL), *flags, status=1, env={**os.environ, "TMPDIR": str(scratch)})
    assert message in done.stderr
    assert not list(scratch.iterdir())


APPLE = "ld64.lld-22 -platform_version macos 12 12 -fatal_warnings -e _start -o program -arch"
WINDOWS = "lld-link-22 /entry:start /subsystem:console /nodefaultlib /WX /out:program"


@pytest.mark.parametrize(
    ("triple", "form", "prefix", "linker", "libraries"),
    [
        ("arm64-apple-macos12", "Mach-O arm64", "_", f"{APPLE} arm64", "libmodel.a libmodel.dylib"),
        ("x86_64-apple-macos12", "Mach-O 64-bit x86-64", "_", f"{APPLE} x86_64", "libmodel.a libmodel.dylib"),
        ("x86_64-pc-windows-msvc", "COFF-x86-64", "", WINDOWS, "model.lib model.dll.lib"),
        ("aarch64-pc-windows-msvc", "COFF-ARM64", "", WINDOWS, "model.lib model.dll.lib"),
        ("i686-pc-windows-msvc", "COFF-i386", "_", WINDOWS, "model.lib model.dll.lib"),
        ("x86_64-w64-windows-gnu", "COFF-x86-64", "", WINDOWS, "libmodel.a model.dll.lib"),
    ],
)
def test_mach_o_and_coff_link_against_c(ingot, tmp_path, triple, form, prefix, linker, libraries):
    flags = ["--triple", triple, "--name", "model", "--embed-weights", "--emit", ALL_FORMS]
    ingot.call("compile", ingot.file(MODEL), "-o", tmp_path, *flags)
    assert f"Format: {form}" in tool("llvm-readobj-22", "model.o", cwd=tmp_path)
    symbols = tool("llvm-nm-22", "-g", "model.o", cwd=tmp_path)
    assert {f"{prefix}model", f"{prefix}model_weights"} <= set(symbols.split())
    manifest = json.loads((tmp_path / "model.json").read_text())
    assert (manifest["libm"], set(manifest["helpers"]) - {"_fltused"}) == ([], set())
    if form in ("COFF-x86-64", "COFF-ARM64"):
        assert "RuntimeFunction" in tool("llvm-readobj-22", "--unwind", "model.o", cwd=tmp_path)

    # The C library would define _fltused.
    (tmp_path / "caller.c").write_text(CALLER + "int _fltused;\n")
    clang = ["clang-22", f"--target={triple}", "-c"]
    tool(*clang, *STRICT, "-ffreestanding", "-fno-stack-protector", "caller.c", cwd=tmp_path)
    tool(*clang, "model.s", "-o", "assembled.o", cwd=tmp_path)
    for file in ("model.o", "assembled.o", *libraries.split()):
        lazily = ["-undefined", "dynamic_lookup"] if file.endswith(".dylib") else []
        tool(*linker.split(), *lazily, "caller.o", file, cwd=tmp_path)


def test_relocation_and_code_models_decide_how_constants_are_addressed(ingot):
    model = model_from_text("(float[64] x) => (float[64] y) { y = Tanh(x) }")
    for flags, relocation in [
        ("--relocation-model pic --code-model small", "R_X86_64_PC32"),
        ("--relocation-model static --code-model large", "R_X86_64_64"),
        ("--relocation-model pic --code-model large", "R_X86_64_GOTOFF64"),
    ]:
        for target in ("x86-64-v3", "x86-64"):
            folder, _ = ingot.compile(model, target=target, flags=flags.split())
            listed = re.findall(
                r"(R_X86_64_\w+) +\.(?:LCPI|l?rodata)", tool("llvm-objdump-22", "-r", folder / "model.o")
            )
            assert set(listed) == {relocation}


@pytest.mark.parametrize(
    "flags",
    [
        "--target host --relocation-model static",
        "--target cortex-m4 --relocation-model pic",
        "--target aarch64 --code-model large --relocation-model static",
        "--target rv32imafc --abi ilp32 --code-model medium",
        "--triple armv7em-none-eabi --arch thumb --cpu cortex-m4",
    ],
)
def test_other_models_and_abis_run(ingot, flags):
    assert "agrees" in ingot.call("verify", DIGITS.with_name("digits.onnx"), *flags.split()).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--emit object,", "--emit"),
        ("--emit shared-library --target cortex-m4", "needs --relocation-model pic"),
        ("--emit shared-library --target wasm32", "no shared library for wasm32"),
        ("--extra-object a.o", "need a library"),
        ("--linker cc", "only needed for"),
        ("--llvm-compiler-arg=-O2", "needs --llvm-compiler"),
        ("--llvm-compiler llc-22 --ram-limit 100000", "stack"),
        ("--target rv32imc --abi ilp32d", "only ilp32"),
        ("--target x86-64 --abi lp64", "no choice of ABI"),
        ("--target x86-64-v2 --code-model tiny", "no such code model"),
        ("--arch z80", "no architecture 'z80'"),
    ],
)
def test_contradictions_are_usage_errors(ingot, flags, message):
    assert message in ingot.refusal(MODEL, flags=flags.split(), status=2)


def gnu_compilers():
    """Each preset with the GCC whose assembler must take its output. GCC 12 knows the M85 only as an M55."""
    arm = "arm-none-eabi-gcc -mcpu=cortex-{} -mfloat-abi={}"
    compilers = {f"cortex-{core}": arm.format(core, "soft") for core in ("m0", "m0plus", "m3")}
    for core in ("m4", "m7", "m33", "m55", "m85"):
        compilers[f"cortex-{core}"] = arm.format(core.replace("m85", "m55"), "hard")
        compilers[f"cortex-{core}-soft"] = arm.format(core.replace("m85", "m55"), "soft")
    compilers |= {f"x86-64{level}": "x86_64-linux-gnu-gcc" for level in ("", "-v2", "-v3", "-v4")}
    compilers |= {"aarch64": "aarch64-linux-gnu-gcc", "armv7-a": "arm-linux-gnueabihf-gcc"}
    for name, abi in (("rv32imc", "ilp32"), ("rv32imafc", "ilp32f")):
        compilers[name] = f"riscv64-unknown-elf-gcc -march={name} -mabi={abi}"
    return compilers


MIXED = """
(float[8, 16] x, float[8, 16] y, int32[64] a, int32[64] b, int8[8, 4] q)
    => (float[8, 16] power, float[8, 8] product, int32[64] scaled, int32[64] raised, int32[8, 2] sums)
    <int32 k = {77}, int8[4, 2] w = {1, -2, 3, -4, 5, -6, 7, -8}> {
  power = Pow(x, y)
  turned = Transpose(y)
  product = MatMul(x, turned)
  ak = Mul(a, k)
  scaled = Add(ak, b)
  ab = Mul(a, b)
  raised = Add(ab, k)
  sums = MatMulInteger(q, w)
}"""


@pytest.mark.parametrize(("preset", "gcc"), gnu_compilers().items())
def test_gnu_as_takes_the_assembly_of_every_preset(ingot, preset, gcc):
    folder, _ = ingot.compile(model_from_text(MIXED), target=preset, flags=["--emit", "assembly"])
    tool(*gcc.split(), "-Wa,--fatal-warnings", "-c", "model.s", cwd=folder)
    if preset == "cortex-m55":
        for spelt_differently in ("vstr\tP0", "vmla.s32", "vmlas.s32"):
            assert spelt_differently in (folder / "model.s").read_text()
