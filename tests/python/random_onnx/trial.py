"""Takes one generated graph through the `ingot` command."""

import random
import shlex
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .generate import Case
from .network import Array

MODES = {
    "speed": [],
    "ram": ["--optimize", "ram"],
    "size": ["--optimize", "size"],
    "threads": ["--threads", "3"],
}
# Any of these may come on top of a mode.
EXTRAS = {
    "c": ["--emit", "c"],
    "updatable": ["--updatable"],
    "pointers": ["--port-pointers"],
    "banks": ["--bank", "near=512", "--bank", "far=8M"],
    "staging": ["--stage-weights", "1K"],
    "yielding": ["--yield-every", "3000000"],
}
REFUSED_WITH_THREADS = {"staging", "yielding"}
EMULATED = ["cortex-m0plus", "cortex-m4", "cortex-m4", "cortex-m55", "cortex-m55", "aarch64", "armv7-a", "rv32imc"]


@dataclass(frozen=True)
class Setting:
    target: str
    mode: str
    verifies: bool
    extras: tuple[str, ...] = ()

    @staticmethod
    def of(seed: int, emulated_share: float) -> "Setting":
        draw = random.Random(f"setting {seed}")
        target = draw.choice(EMULATED if draw.random() < emulated_share else ["host"] * 5 + ["x86-64-v2"])
        modes = [mode for mode in MODES if mode != "threads" or target not in EMULATED]
        mode, verifies = draw.choice(modes), draw.random() < 0.2
        allowed = [extra for extra in EXTRAS if mode != "threads" or extra not in REFUSED_WITH_THREADS]
        return Setting(target, mode, verifies, tuple(extra for extra in allowed if draw.random() < 0.2))


def difference(got: Array, want: Array, tolerance: Array) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)} instead of {want.dtype}{list(want.shape)}"
    errors = np.abs(got.astype(np.float64) - want)
    wrong = np.flatnonzero(~(errors <= tolerance))
    if wrong.size == 0:
        return None
    i = wrong[0]
    return f"off by {errors.flat[i]:.3g} from {want.flat[i]} at element {i}, where {tolerance.flat[i]:.3g} is allowed"


def try_case(ingot: Path, case: Case, setting: Setting, folder: Path) -> str | None:
    """Gives what went wrong, with a command that repeats it on the files in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(case.model.SerializeToString())
    arguments = ["model.onnx", "--target", setting.target, *MODES[setting.mode]]
    arguments += [word for extra in setting.extras for word in EXTRAS[extra]]
    for i, array in enumerate(case.inputs):
        np.save(folder / f"input{i}.npy", array)
        arguments += ["-i", f"input{i}.npy"]

    def fault_of(*command: str) -> str | None:
        done = subprocess.run([ingot, *command], cwd=folder, capture_output=True, text=True)
        return f"ingot {shlex.join(command)}: status {done.returncode}: {done.stderr}" if done.returncode else None

    run = ["run", *arguments, "-o", "."]
    fault = fault_of(*run)
    if fault and "no C library" in fault:
        return try_case(ingot, case, replace(setting, target="cortex-m0plus"), folder)
    if fault:
        return fault
    for i, want in enumerate(case.expected):
        if fault := difference(np.load(folder / f"output{i}.npy"), want, case.tolerances[i]):
            np.save(folder / f"expected{i}.npy", want)
            return f"ingot {shlex.join(run)}: output {i} ({case.model.graph.output[i].name}) is {fault}"
    return fault_of("verify", *arguments) if setting.verifies else None
