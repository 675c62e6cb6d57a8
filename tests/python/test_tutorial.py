"""docs/tutorial.md from top to bottom, in one shell, with the PyTorch of Debian's own Python."""

import os
import re
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT
from manual_pages import blocks_of, exchanges_of, shows

pytestmark = pytest.mark.xdist_group("tutorial")

BLOCKS = blocks_of(ROOT / "docs" / "tutorial.md")
EXCHANGES = [exchange for language, block in BLOCKS if language == "console" for exchange in exchanges_of(block)]


def as_shell(language, block):
    """What a command prints goes between two NULs. A program is the file that its first line names."""
    if language == "console":
        return "".join(f"printf '\\0'\n{command}\nprintf '\\0'\n" for command, _ in exchanges_of(block))
    return block if language == "sh" else f"cat > {block.split()[1]} <<'END'\n{block}END\n"


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    checkout = tmp_path_factory.mktemp("checkout")
    (checkout / "examples").symlink_to(ROOT / "examples")
    script = "".join(as_shell(*block) for block in BLOCKS)
    environment = {"PATH": f"{BUILD}:{os.defpath}", "OMP_NUM_THREADS": "1"}
    done = subprocess.run(
        ["bash", "-euc", script], cwd=checkout, env=environment, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\0")[1::2]


def test_each_command_prints_what_the_page_shows(printed):
    for (command, shown), text in zip(EXCHANGES, printed, strict=True):
        assert shows(shown, text), f"{command}\n{text}"


def test_what_the_page_says_of_the_figures_holds(printed):
    text = "".join(printed)
    ram, flash = (
        [int(count.replace(",", "")) for count in re.findall(rf"^{total} +([\d,]+) bytes", text, re.MULTILINE)]
        for total in ("RAM", "flash")
    )
    assert [count <= 8 << 10 for count in ram] == [False, False, True]
    assert [count <= 16 << 10 for count in flash] == [False, True, True]
    assert int(re.search(r"(\d+) of 200 are right", text)[1]) >= 190
    assert np.argmax([float(score) for score in re.search(r"^scores: .*\n(.*)", text, re.MULTILINE)[1].split()]) == 1
    assert float(re.search(r"SNR ([\d.]+) dB", text)[1]) > 30
