"""The README's commands and snippets, as a new user would run them; and the manual's links."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from c_programs import tool
from conftest import BUILD, ROOT

BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("examples/*/*.md")]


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


def test_the_readme_runs_from_top_to_bottom(tmp_path):
    checkout = shutil.copytree(ROOT, tmp_path / "ingot", ignore=shutil.ignore_patterns(".*", "build", "build-*"))
    # To spare the machine and the time: nothing is installed into the system, and objects come from the ordinary build.
    script = 'sudo() { "$@" --simulate; }\n' + "".join(
        as_shell(language, block) for language, block in BLOCKS if not is_for_contributors(block)
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["CMAKE_CXX_COMPILER_LAUNCHER"] = f"{Path(__file__).with_name('reuse_object.sh')};{BUILD}"
    done = subprocess.run(["bash", "-eu"], input=script, cwd=checkout, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    (promised,) = re.findall(r"^\./classify +# (.*)", script, re.MULTILINE)
    assert promised in done.stdout.splitlines()
    assert (checkout / "m4" / "digits_int8.html").exists()
    (library,) = checkout.glob("firmware/build/**/libdigits.a")
    assert "digits_run" in tool("arm-none-eabi-nm", library)


def test_ci_runs_the_readmes_commands_for_contributors():
    (block,) = (block for _, block in BLOCKS if is_for_contributors(block))
    for line in block.splitlines():
        assert f"stage {line.split('#')[0].strip()}\n" in (ROOT / ".ci" / "run").read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
