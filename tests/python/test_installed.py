"""What `cmake --install` gives, used as by another project, and the examples."""

import json
import os
import re
import shutil
import sys

import numpy as np
import onnx
import pytest
from c_programs import tool
from cmake_projects import build, cmake, configure
from conftest import BUILD, ROOT
from onnx_models import Graph
from small_models import dense_model, model_from_text
from tflite_writer import I8, Model

import ingot

EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after it is installed."""
    folder = tmp_path_factory.mktemp("installed")
    cmake("--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "a prefix")


def write_project(folder, languages, commands):
    start = f"cmake_minimum_required(VERSION 3.20)\nproject(User {languages})\nfind_package(Ingot 0.1 REQUIRED)\n"
    (folder / "CMakeLists.txt").write_text(start + commands)


def copy_example(name, folder):
    return shutil.copytree(EXAMPLES / name, folder / name, ignore=shutil.ignore_patterns("build", "out"))


def test_the_commands_run(prefix):
    assert tool(prefix / "bin" / "ingot", "--version").split()[1] == ingot.__version__
    assert "-emit-bundle" in tool(prefix / "bin" / "model-compiler", "-help")
    assert "-dump-profile" in tool(prefix / "bin" / "model-profiler", "-help")
    assert str(prefix) in tool("ldd", prefix / "bin" / "ingot")


def test_the_firmware_example(prefix, tmp_path):
    project = copy_example("digits", tmp_path)
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}", generator="Unix Makefiles")
    assert "firmware: it is a 3" in build(project, "run")


def test_the_audio_example(prefix, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    copy_example("digits", tmp_path)
    project = copy_example("audio", tmp_path)
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    for retrains in (False, True):
        if retrains:
            tool(sys.executable, "make_models.py", cwd=project)
        printed = build(project, "run")
        assert "Compiling the model" in printed
        assert re.findall(r"played (\w+), heard \1 ", printed) == ["noise", "steady", "rising", "falling"]


def test_the_board_example(prefix, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    copy_example("digits", tmp_path)
    project = copy_example("board", tmp_path)
    tool(sys.executable, "train_twice.py", cwd=project)
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    before, after = build(project, "run").split("update refused\nupdate taken\n")
    right = lambda printed: re.findall(r"shown (\w+), saw \1", printed)  # noqa: E731
    assert right(before) == ["plain", "horizontal", "vertical"]
    assert right(after) == [*right(before), "diagonal"]

    sram, psram = map(int, re.search(r"(\d+) bytes of SRAM, (\d+) of PSRAM", before).groups())
    assert 0 < sram <= 1024
    assert 0 < psram < 64 * 64 - sram
    assert re.search(r"21000000 \w stripes_psram_bank", tool("arm-none-eabi-nm", project / "build" / "firmware"))


def test_the_stream_example(prefix, tmp_path):
    project = copy_example("stream", tmp_path)
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra")
    build(project)
    figures = re.findall(r"([\d.]+) dB before, ([\d.]+) dB after", tool(project / "build" / "stream"))
    # The filter passes a tenth of the band, and so of the noise. With the state lost or shared, it gains nothing.
    assert [float(after) - float(before) > 8 for before, after in figures] == [True, True]

    tool(sys.executable, "make_model.py", cwd=project)
    made, kept = (onnx.load(folder / "hiss.onnx").graph for folder in (project, EXAMPLES / "stream"))
    assert made.node == kept.node
    np.testing.assert_allclose(*(onnx.numpy_helper.to_array(graph.initializer[0]) for graph in (made, kept)), atol=1e-6)


def test_the_installed_command_finds_its_model_of_cycles(prefix):
    model = EXAMPLES / "digits" / "digits_int8.tflite"
    assert "modelled_cycles" in tool(prefix / "bin" / "ingot", "profile", model, "--target", "cortex-m4", "--json")


def test_the_training_example(tmp_path):
    printed = tool(sys.executable, "-B", EXAMPLES / "digits" / "train.py", tmp_path)
    assert [int(right) >= 320 for right in re.findall(r"(\d+) of 360", printed)] == [True, True]
    assert json.loads((tmp_path / "digits.json").read_text())["target"] == "cortex-m4"
    assert (tmp_path / "digits.o").exists() and (tmp_path / "digits_instance.c").exists()


@pytest.mark.parametrize(
    ("generator", "language", "weights"), [("Ninja", "CXX", ""), ("Unix Makefiles", "C", "SEPARATE_WEIGHTS")]
)
def test_a_model_is_rebuilt_when_it_or_the_compiler_changes(prefix, tmp_path, generator, language, weights):
    def save_model(factor):
        # A sine in float64 calls libm.
        body = f"<double k = {{{factor}}}> {{ s = Sin(x)  y = Mul(s, k) }}"
        onnx.save(model_from_text(f"(double[1] x) => (double[1] y) {body}"), tmp_path / "a model.onnx")

    source = "main.c" if language == "C" else "main.cpp"
    (tmp_path / source).write_text("""#include <stdio.h>
        #include "my_net_instance.h"
        int main(void) { my_net_input[0] = 1; my_net_run(); printf("%.2f", my_net_output[0]); return 0; }""")
    (tmp_path / "extra").touch()
    commands = f"""
        ingot_add_model(my-net MODEL "a model.onnx" WRAPPER {weights} OPTIMIZE size DEPENDS extra)
        add_executable(main {source})
        target_link_libraries(main my-net)"""
    write_project(tmp_path, language, commands)
    save_model(2)
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", generator=generator)
    build(tmp_path)
    assert tool(tmp_path / "build" / "main") == "1.68"
    assert "Compiling the model" not in build(tmp_path)

    save_model(3)
    build(tmp_path)
    assert tool(tmp_path / "build" / "main") == "2.52"
    for file in (prefix / "bin" / "ingot", next(prefix.glob("lib*/libingot.so")), tmp_path / "extra"):
        os.utime(file)
        assert "Compiling the model" in build(tmp_path)


def test_a_project_without_a_language_gets_the_files(prefix, tmp_path):
    model = EXAMPLES / "digits" / "digits.onnx"
    write_project(tmp_path, "NONE", f'ingot_add_model(net MODEL "{model}" NAME other TARGET rv32imc FLAGS --threads 2)')
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_SYSTEM_NAME=Generic")
    build(tmp_path)
    manifest = json.loads((tmp_path / "build" / "net.bundle" / "other.json").read_text())
    assert (manifest["target"], manifest["threads"], manifest["weights_embedded"]) == ("rv32imc", 2, True)


def test_a_part_of_a_model_is_built_from_c_source(prefix, tmp_path):
    body = "{ a = Neg(x)  b = Mul(a, a)  y = Add(b, b) }"
    onnx.save(model_from_text(f"(float[1] x) => (float[1] y) {body}"), tmp_path / "net.onnx")
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include "net_instance.h"
        int main(void) { net_input[0] = 3; net_run(); printf("%.0f", net_output[0]); return 0; }""")
    commands = """
        ingot_add_model(net MODEL net.onnx WRAPPER C_SOURCE CUT_INPUTS a CUT_OUTPUTS b)
        add_executable(main main.c)
        target_link_libraries(main net)"""
    write_project(tmp_path, "C", commands)
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "net.bundle/net.c for host" in build(tmp_path)
    assert tool(tmp_path / "build" / "main") == "9"


def test_cmake_knows_which_targets_get_c_source(prefix, tmp_path):
    """It cannot ask the compiler, which need not be built yet."""
    targets = re.findall(r"^(\S+) .*, as C$", tool(prefix / "bin" / "ingot", "targets"), re.MULTILINE)
    model = EXAMPLES / "digits" / "digits_int8.tflite"
    write_project(
        tmp_path, "C", "".join(f'ingot_add_model({name} MODEL "{model}" NAME net TARGET {name})\n' for name in targets)
    )
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert targets
    for name in targets:
        assert "Compiling the model" in build(tmp_path, f"{name}.bundle/net.c")


def test_the_programs_in_the_released_manual(prefix, tmp_path):
    project = shutil.copytree(ROOT / "tests" / "released" / "programs", tmp_path / "programs")
    for name in ("digits.onnx", "digits_int8.tflite"):
        shutil.copy(EXAMPLES / "digits" / name, project)
    spotter = Model()
    spotter.case("RELU", [spotter.input(I8, [1, 4])])
    spotter.stored.tensors[0].name, spotter.stored.tensors[1].name = "input_1", "Identity"
    (project / "kws.tflite").write_bytes(bytes(spotter))
    scaler = Graph()
    scaler.case("user.Scale", scaler.floats(2), by=3.0)
    onnx.save(scaler.model(), project / "net.onnx")
    configure(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    build(project)

    assert tool("build/classify", cwd=project) == "P(1) = 1.0\n"
    assert tool("build/spot", cwd=project).split() == ["0.47", "-9", "5", "7", "6.0"]
    assert tool("build/app", "digits.onnx", cwd=project).splitlines()[1:] == ["float32, 40 bytes", "110 bytes"]
    assert tool("build/plan", cwd=project) == "10 0 110 1; 0 512 512 2\n"
    assert re.fullmatch(r"\d+ \d+ 0\.\d+\n", tool(sys.executable, "compile_and_load.py", cwd=project))
    tool(sys.executable, "backend.py", cwd=project)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("TARGET cortex-m4", "as MODEL"),
        ("MODEL m.onnx TARGET", "TARGET needs a value"),
        ("MODEL m.onnx WRAPER", "unknown arguments: WRAPER"),
        ("MODEL m.onnx", "a cross build needs a TARGET"),
        ("MODEL m.onnx TARGET esp32", "the code is a C file"),
        ("MODEL m.onnx FLAGS --target esp32", "the code is a C file"),
    ],
)
def test_wrong_arguments_stop_cmake(prefix, tmp_path, arguments, message):
    write_project(tmp_path, "NONE", f"ingot_add_model(net {arguments})")
    assert message in configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_SYSTEM_NAME=Generic", status=1)


def test_the_program_in_the_manual_uses_the_library(prefix, tmp_path):
    page = (ROOT / "docs" / "api.md").read_text()
    commands, program = (re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1] for language in ("cmake", "cpp"))
    headers = "".join(f"#include <ingot/{header.name}>\n" for header in (prefix / "include" / "ingot").iterdir())
    (tmp_path / "main.cpp").write_text(headers + program)
    write_project(tmp_path, "CXX", commands)
    model, _ = dense_model()
    onnx.save(model, tmp_path / "net.onnx")
    configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    build(tmp_path)

    assert tool("build/app", "net.onnx", cwd=tmp_path).splitlines()[1:] == ["float32, 20 bytes", "110 bytes"]
    assert json.loads((tmp_path / "out" / "net.json").read_text())["target"] == "cortex-m4"
    assert "cannot read missing.onnx" in tool("sh", "-c", "! build/app missing.onnx 2>&1", cwd=tmp_path)


def test_missing_packages_are_named_together(tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("LLVM", "fmt")]
    assert "sudo apt-get install llvm-22-dev libfmt-dev\n" in cmake("-S", ROOT, "-B", tmp_path, *hidden, status=1)
