"""The README's commands and snippets."""

from conftest import ROOT
from manual_pages import blocks_of

BLOCKS = blocks_of(ROOT / "README.md")


def is_for_contributors(block):
    return all(line.startswith("make ") for line in block.splitlines())


def as_shell(language, block):
    """A C snippet is the file that its first line names. A CMake snippet is part of a project for a Cortex-M4."""
    if language == "c":
        return f"cat > {block.split()[1]} <<'END'\n{block}END\n"
    if language == "python":
        return f"python - <<'END'\n{block}END\n"
    if language == "cmake":
        return f"""mkdir firmware && cp examples/digits/digits_int8.tflite firmware
            cat > firmware/CMakeLists.txt <<'END'\ncmake_minimum_required(VERSION 3.20)\nproject(Firmware C)\n{block}END
            cmake -S firmware -B firmware/build --toolchain "$PWD/examples/digits/cortex-m4.cmake"
            cmake --build firmware/build\n"""
    assert language == "sh"
    return block
