"""The bundles in tests/released/ open, run and can be compiled over."""

import platform
import shutil

import numpy as np
import pytest
from c_programs import tool
from conftest import ROOT

import ingot as package

DIGITS = ROOT / "examples" / "digits"
MODEL = DIGITS / "digits_int8.tflite"
RELEASED = ROOT / "tests" / "released" / "0.1.0"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only this machine's code can be loaded")
def test_it_opens_and_runs(ingot):
    model = package.load_bundle(RELEASED / "x86-64-v2")
    assert [(port.name, port.shape) for port in (*model.inputs, *model.outputs)] == [
        ("image", (1, 8, 8, 1)),
        ("scores", (1, 10)),
    ]
    image = np.random.default_rng(0).integers(-128, 128, (1, 8, 8, 1), np.int8)
    assert np.array_equal(model(image), ingot.run(MODEL, [image])[0])


def test_it_runs_in_firmware(tmp_path):
    bundle = RELEASED / "cortex-m3"
    sources = ["firmware.c", "startup.c", bundle / "digits_instance.c", bundle / "digits.o"]
    board = ["-T", "mps2-an386.ld", "-nostartfiles", "--specs=nano.specs", "--specs=rdimon.specs", "-Wl,--gc-sections"]
    firmware = tmp_path / "firmware"
    tool("arm-none-eabi-gcc", "-mcpu=cortex-m3", "-mthumb", "-I", bundle, *sources, *board, "-o", firmware, cwd=DIGITS)
    emulator = ["qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-monitor", "none", "-serial", "none"]
    assert "it is a 3" in tool(*emulator, "-semihosting", "-kernel", firmware)


@pytest.mark.parametrize("target", ["x86-64-v2", "cortex-m3"])
def test_its_files_are_known_as_ingots(ingot, tmp_path, target):
    shutil.copytree(RELEASED / target, tmp_path, dirs_exist_ok=True)
    ingot.call("compile", MODEL, "-o", tmp_path, "--name", "digits", "--no-weights-bin", "--no-weights-txt")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["digits.h", "digits.json", "digits.o"]
