"""The modelled cycles of `ingot profile`. tests/cycles/ has those of single instructions."""

import os
import shutil

import pytest
from small_models import model_from_text

WORDS = 64 * 64


@pytest.fixture(scope="module")
def dense(ingot):
    """It reads each of its weights once."""
    weights = ", ".join(str(i % 97 + i // 97) for i in range(WORDS))
    text = f"(float[1, 64] x) => (float[1, 64] y) <float[64, 64] w = {{{weights}}}> {{ y = MatMul(x, w) }}"
    return ingot.file(model_from_text(text))


@pytest.mark.parametrize("target", ["cortex-m0plus", "cortex-m4", "cortex-m55"])
def test_cycles_come_beside_the_instructions(ingot, dense, target):
    profile = ingot.facts("profile", dense, "--target", target, "--clock", 62.5)
    assert profile["unit"] == "instructions"
    assert 0.9 * profile["cost"] < profile["modelled_cycles"] < 3 * profile["cost"]
    assert profile["modelled_cycles"] == sum(layer["modelled_cycles"] for layer in profile["layers"])
    assert profile["modelled_milliseconds"] == pytest.approx(profile["modelled_cycles"] / 62500)


@pytest.mark.parametrize("width", [8, 16])
def test_each_read_of_the_weights_waits(ingot, dense, width):
    def cycles(waits):
        flags = ["--wait-states", waits, "--flash-width", width, "--code-cache", "8K"]
        return ingot.facts("profile", dense, "--target", "cortex-m4", *flags)["modelled_cycles"]

    # The code is read once too, and a read may have to let another finish.
    memory = ingot.compile(dense, target="cortex-m4")[1]["memory"]
    assert 4 * (4 * WORDS / width) <= cycles(4) - cycles(0) <= 5 * (memory["constants"] + memory["code"]) / width


def test_the_table_says_that_they_are_modelled(ingot, dense):
    done = ingot.call("profile", dense, "--target", "cortex-m4", "--clock", 120, "--wait-states", 5)
    assert "modelled cycles" in done.stdout
    assert "modelled ms" in done.stdout
    assert "modelled, not measured, for flash with 5 wait states" in done.stderr


def test_a_core_without_a_model_says_so(ingot, dense):
    profile = ingot.facts("profile", dense, "--target", "cortex-m7")
    assert "modelled_cycles" not in profile
    assert "no model of the cycles of cortex-m7" in profile["cycles_note"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("cortex-m85 --clock 480", "no model"),
        ("host --wait-states 1", "no model"),
        ("cortex-m55 --wait-states 1", "tightly coupled"),
        ("cortex-m4 --clock 0", "megahertz"),
        ("cortex-m4 --clock nan", "megahertz"),
        ("cortex-m4 --clock 120000000", "megahertz"),
        ("cortex-m4 --clock fast", "megahertz"),
        ("cortex-m4 --flash-width 128", "bytes"),
        ("cortex-m4 --code-cache 100", "multiple"),
    ],
)
def test_a_chip_that_cannot_be_modelled_is_refused(ingot, dense, flags, words):
    assert words in ingot.call("profile", dense, "--target", *flags.split(), status=2).stderr


def test_instructions_are_counted_by_a_qemu_that_takes_no_plugins(ingot, dense, tmp_path):
    qemu = tmp_path / "qemu-system-arm"
    refuse = 'case "$*" in *" -plugin "*) echo invalid option; exit 1;; esac'
    qemu.write_text(f'#!/bin/sh\n{refuse}\nexec {shutil.which(qemu.name)} "$@"\n')
    qemu.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = ingot.call("profile", dense, "--target", "cortex-m4", env=env)
    assert "instructions" in done.stdout
    assert "no modelled cycles" in done.stderr
    assert (
        "invalid option"
        in ingot.call("profile", dense, "--target", "cortex-m4", "--clock", 1, env=env, status=1).stderr
    )
