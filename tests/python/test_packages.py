"""--package: a bundle's folder as a library of a firmware build system."""

import json
import re

import pytest
from c_programs import tool
from conftest import ROOT
from small_models import dense_model

DIGITS = ROOT / "examples" / "digits" / "digits_int8.tflite"
APPLICATION = '#include "model_instance.h"\nint main(void) { return model_run(); }\n'
CORTEX_M4 = "-mthumb -mcpu=cortex-m4 -mfloat-abi=hard"

# Neither system can be installed from Debian or PyPI. These stand in for the commands that their manuals describe.
STAND_INS = {
    "zephyr": """
        add_library(headers INTERFACE)
        function(zephyr_include_directories folder)
          cmake_path(ABSOLUTE_PATH folder)
          target_include_directories(headers INTERFACE ${folder})
        endfunction()
        macro(zephyr_library)
          add_library(bundle STATIC)
          target_link_libraries(bundle PUBLIC headers)
        endmacro()
        macro(zephyr_library_sources)
          target_sources(bundle PRIVATE ${ARGN})
        endmacro()""",
    "esp-idf": """
        function(idf_component_register)
          cmake_parse_arguments(arg "" "" "SRCS;INCLUDE_DIRS" ${ARGN})
          add_library(bundle STATIC ${arg_SRCS})
          target_include_directories(bundle PUBLIC ${arg_INCLUDE_DIRS})
        endfunction()""",
}


@pytest.mark.parametrize("package", STAND_INS)
@pytest.mark.parametrize("emit", [[], ["--emit", "c"]])
def test_a_cmake_package_links(ingot, tmp_path, package, emit):
    ingot.compile_into(tmp_path / "bundle", DIGITS, "--target", "cortex-m4", "--package", package, *emit)
    (tmp_path / "main.c").write_text(APPLICATION)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        project(firmware C ASM)
        add_compile_options({CORTEX_M4} -Wall -Werror)
        add_link_options({CORTEX_M4} -nostartfiles -Wl,-e,main,--fatal-warnings)
        {STAND_INS[package]}
        add_subdirectory(bundle)
        add_executable(firmware main.c)
        target_link_libraries(firmware bundle)""")
    tool("cmake", "-G", "Ninja", "-B", "build", cwd=tmp_path)
    tool("cmake", "--build", "build", cwd=tmp_path)
    assert " T model\n" in tool("arm-none-eabi-nm", "build/firmware", cwd=tmp_path)
    if package == "zephyr":
        assert "name: model\nbuild:\n  cmake: .\n" in (tmp_path / "bundle" / "zephyr" / "module.yml").read_text()


def test_arduino_builds_a_sketch(ingot, tmp_path):
    flags = ["--triple", "avr", "--cpu", "atmega2560", "--emit", "c", "--package", "arduino"]
    ingot.compile_into(tmp_path / "libraries" / "model", dense_model()[0], *flags)
    (tmp_path / "build").mkdir()
    (tmp_path / "sketch.cpp").write_text(
        "#include <Arduino.h>\n#include <model_instance.h>\n"
        "void setup() {}\nvoid loop() { model_input[0] = analogRead(0); model_run(); tone(3, model_output[0]); }\n"
    )
    (tmp_path / "sketch.ino").write_text("")
    hardware = ["-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"]
    board = ["-fqbn", "arduino:avr:mega:cpu=atmega2560", "-tools", "/usr/share/arduino-builder"]
    # Debian's core needs a macro that its compiler's <float.h> hides from C++.
    board += ["-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
    places = ["-libraries", "libraries", "-build-path", tmp_path / "build", "sketch.ino"]
    assert "Sketch uses" in tool("arduino-builder", *hardware, *board, *places, cwd=tmp_path)
    assert "model_layer0" in tool("avr-nm", "build/sketch.ino.elf", cwd=tmp_path)


def test_platformio_is_told_the_sources(ingot, tmp_path):
    ingot.compile_into(tmp_path, DIGITS, "--target", "rv32imc", "--package", "platformio")
    library = json.loads((tmp_path / "library.json").read_text())
    assert (library["name"], library["build"]["srcDir"]) == ("model", ".")
    (tmp_path / "main.c").write_text(APPLICATION)
    sources = re.findall(r"\+<(.*?)>", library["build"]["srcFilter"])
    flags = ["-march=rv32imc", "-mabi=ilp32", "-ffreestanding", "-nostdlib", "-Wl,-e,main,--no-warn-rwx-segments"]
    tool("riscv64-unknown-elf-gcc", *flags, "main.c", *sources, "-lgcc", cwd=tmp_path)


def test_a_package_has_the_callbacks_that_trace(ingot, tmp_path):
    ingot.compile_into(tmp_path, dense_model()[0], "--package", "platformio", "--trace")
    (tmp_path / "main.c").write_text(APPLICATION)
    sources = re.findall(r"\+<(.*?)>", json.loads((tmp_path / "library.json").read_text())["build"]["srcFilter"])
    tool("gcc", "main.c", *sources, cwd=tmp_path)


def test_a_package_replaces_only_its_own_files(ingot, tmp_path):
    model = dense_model()[0]
    for flags in (["--package", "zephyr"], ["--package", "esp-idf"], []):
        ingot.compile_into(tmp_path, model, *flags)
    assert not {"CMakeLists.txt", "module.yml", "model_code.S"} & {path.name for path in tmp_path.rglob("*")}
    (tmp_path / "CMakeLists.txt").write_text("project(mine)\n")
    arguments = ["compile", ingot.file(model), "-o", tmp_path, "--name", "model", "--package", "esp-idf"]
    assert "CMakeLists.txt" in ingot.call(*arguments, status=1).stderr
    assert (tmp_path / "CMakeLists.txt").read_text() == "project(mine)\n"
