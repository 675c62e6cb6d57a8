"""What a model takes on an emulated Cortex-M."""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from public import PublicModel, ask, ask_with_inputs

TOLERANCE = 2e-4  # Of a float output's largest magnitude.


@dataclass(frozen=True)
class Figures:
    macs: int  # As the model was exported.
    instructions: int
    modelled_cycles: int
    estimated_cycles: int  # The report's.
    ram: int
    flash: int


@cache
def outputs_of(ingot: Path, model: PublicModel, *flags: str) -> list[list[float]]:
    return [output["values"] for output in ask_with_inputs(ingot, "run", model, *flags)["outputs"]]


def check_outputs(ingot: Path, model: PublicModel, *flags: str) -> None:
    for actual, expected in zip(outputs_of(ingot, model, *flags), outputs_of(ingot, model), strict=True):
        allowed = 0 if all(isinstance(x, int) for x in expected) else TOLERANCE * np.abs(expected).max()
        if not np.allclose(actual, expected, rtol=0, atol=allowed):
            raise SystemExit(f"{model.name} with {' '.join(flags)} gives other outputs than on this machine")


def linked_code_bytes(folder: Path, core: str) -> int:
    """With the library routines that the object pulls in."""
    abi = "soft" if core == "cortex-m0plus" else "hard"
    link = ["arm-none-eabi-gcc", f"-mcpu={core}", f"-mfloat-abi={abi}", "-nostartfiles", "-Wl,--gc-sections,-e,model"]
    subprocess.run([*link, "model.o", "-lm", "-o", "model.elf"], cwd=folder, check=True)
    sizes = subprocess.check_output(["arm-none-eabi-size", folder / "model.elf"], text=True)
    return sum(map(int, sizes.splitlines()[1].split()[:2]))


def estimate_in(report: Path) -> int:
    (facts,) = re.findall(r'<script id="facts".*?>(.*?)</script>', report.read_text())
    return round(sum(layer["cycles"] for layer in json.loads(facts)["entries"][0]["layers"]))


@cache
def measure(ingot: Path, model: PublicModel, core: str, flags: str, chip: str) -> Figures:
    code = ["--target", core, *flags.split()]
    check_outputs(ingot, model, *code)
    profile = ask(ingot, "profile", model, *code, *chip.split())
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        bundle = ask(ingot, "compile", model, *code, "-o", folder, "--name", "model", "--report")
        return Figures(
            macs=bundle["entries"][0]["model"]["macs"],
            instructions=profile["cost"],
            modelled_cycles=profile["modelled_cycles"],
            estimated_cycles=estimate_in(folder / "model.html"),
            ram=bundle["ram"],
            flash=bundle["memory"]["constants"] + linked_code_bytes(folder, core),
        )
