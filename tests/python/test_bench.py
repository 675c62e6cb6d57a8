"""The commands of bench/, on the example model and on made-up figures of peers."""

import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import ROOT

DIGITS = ROOT / "examples" / "digits"


@pytest.fixture
def tables(ingot, tmp_path):
    (tmp_path / "models.csv").write_text("file,flags,published\ndigits_int8.tflite,,here\nabsent.tflite,,there\n")
    (tmp_path / "records.csv").write_text("core,model,cycles\ncortex-m4,digits_int8,10000\n")
    (tmp_path / "tflite_micro.csv").write_text(
        "core,model,instructions,modelled_cycles,ram,flash\ncortex-m4,digits_int8,1000,25000,1000,1000\n"
    )

    def run(script, *flags):
        command = [sys.executable, "-B", ROOT / "bench" / script, DIGITS, "--data", tmp_path, "--ingot", ingot.binary]
        printed = subprocess.check_output([*command, *flags], text=True)
        blocks = (block.strip().splitlines()[2:] for block in printed.split("\n\n") if "|" in block)
        return [[[cell.strip() for cell in line.split("|")[1:-1]] for line in lines] for lines in blocks]

    return run


def test_the_microcontroller_tables_hold_ratios_to_the_data(ingot, tables):
    flags = ["--target", "cortex-m4", "--wait-states", 5]
    profile = ingot.facts("profile", DIGITS / "digits_int8.tflite", *flags)
    records, cycles, means, *others = tables("microcontrollers.py")
    assert records[0][2] == f"{profile['modelled_cycles'] / 10000:.2f}"
    assert records[3][1:] == ["TFLite Micro", "2.50", "2.50"]
    assert cycles == [["`cortex-m4`", "`digits_int8`", f"{profile['modelled_cycles']:,}", "10,000", "25,000"]]
    assert means[0][3] == f"{profile['cost'] / 1000:.3f}"
    assert [len(table) for table in others] == [1, 3, 1, 1, 3, 1]


def test_the_quantisers_tables_hold_the_gain_and_the_ratios(ingot, tmp_path):
    for name in ("digits.onnx", "digits_int8.tflite"):
        shutil.copy(DIGITS / name, tmp_path)
    images = np.load(DIGITS / "samples.npz")["image"]
    np.savez(tmp_path / "digits.calibration.npz", image=images[:150])
    np.savez(tmp_path / "digits.evaluation.npz", image=images[150:])
    (tmp_path / "quantizers.csv").write_text(
        "file,title,flags,int8,ONNX Runtime,NNCF,AIMET,TFLite\ndigits.onnx,Digits,,digits_int8.tflite,10,,20,\n"
    )
    command = [ROOT / "bench" / "quantizers.py", tmp_path, "--data", tmp_path, "--ingot", ingot.binary]
    printed = subprocess.check_output([sys.executable, "-B", *command], text=True)
    errors, *costs = (line.split("|")[2:-1] for line in printed.splitlines() if "Digits" in line)
    assert float(errors[0]) > 30 and float(errors[-1]) == pytest.approx(float(errors[0]) - 20)
    assert [0.5 < float(ratio) < 2 for row in costs for ratio in row[1:]] == [True] * 6


def test_the_audio_table_has_a_row_for_a_length(ingot):
    command = [sys.executable, "-B", ROOT / "bench" / "audio.py", "96", "--rounds", "1", "--ingot", ingot.binary]
    length, instructions, cycles, *_ = subprocess.check_output(command, text=True).splitlines()[-1].split("|")[1:]
    assert length.strip() == "96"
    assert 1000 < int(instructions.replace(",", "")) < int(cycles.replace(",", ""))


def test_the_desktop_table_has_the_models_that_are_there(tables):
    (table,) = tables("desktop.py", "--tables", "public", "--rounds", "1")
    assert [row[:2] for row in table if row[1]] == [["`digits_int8`", "LiteRT"]]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="an Arm machine runs the code without QEMU")
def test_the_arm_tables_count_instructions_and_name_each_tile(ingot, tables, tmp_path):
    (tmp_path / "models.csv").write_text("file,flags,published\ndigits_int8.tflite,,here\n")
    ((name, *rates),), tiles = tables("arm.py", "--models", "digits_int8")
    assert name == "`digits_int8`" and all(0.2 < float(rate) < 32 for rate in rates)
    assert [cell.split()[-1] for cell in tiles[1][2:]] == ["`SDOT`", "`SMMLA`"]
