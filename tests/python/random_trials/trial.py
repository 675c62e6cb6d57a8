"""Takes one case through the `ingot` command."""

import json
import re
import shlex
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .case import Array, Case
from .setting import OF_THE_MODEL, Setting

# What a model itself may rule out. The trial then goes on without the flag.
REASONS = {
    "finds no float layer": "quantize",
    "the samples are constant": "quantize",
    "a length that the values of floats decide": "quantize",
    "with every layer in float": "quantize",
}
BETTER_LIMIT = re.compile(r"(?:needs|the least is) --(ram-limit|flash-limit|yield-every) (\d+)")


class Fault(Exception):
    """With a command that repeats it on the files in the trial's folder."""


def difference(got: Array, want: Array, tolerance: Array, least_snr: float | None = None) -> str | None:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)} instead of {want.dtype}{list(want.shape)}"
    errors, tolerance = np.broadcast_arrays(np.abs(got.astype(np.float64) - want), tolerance)
    if least_snr is not None:
        signal, noise = np.square(want, dtype=np.float64).sum(), np.square(np.maximum(errors - tolerance, 0)).sum()
        # Quantising may change any index or decision.
        is_right = want.dtype.kind != "f" or noise * 10 ** (least_snr / 10) <= signal
        return None if is_right else f"{noise:.3g} of noise in {signal:.3g} of signal, which is under {least_snr} dB"
    wrong = np.flatnonzero(~(errors <= tolerance))
    if wrong.size == 0:
        return None
    i = wrong[0]
    return f"off by {errors.flat[i]:.3g} from {want.flat[i]} at element {i}, where {tolerance.flat[i]:.3g} is allowed"


def quantized(reals: Array, port: dict[str, Any], ties_to_even: bool) -> Array:
    steps = (reals.astype(np.float32) / np.float32(port["scale"])).astype(np.float64)
    rounded = np.rint(steps) if ties_to_even else np.trunc(steps + np.copysign(0.5, steps))
    limits = np.iinfo(port["dtype"])
    return np.asarray(np.clip(rounded + port["zero_point"], limits.min, limits.max), port["dtype"])


class Trial:
    def __init__(self, ingot: Path, case: Case, setting: Setting, folder: Path) -> None:
        self.ingot, self.case, self.setting, self.folder = ingot, case, setting, folder
        self.refusals = Counter[str]()

    def call(self, *words: str, status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([self.ingot, *words], cwd=self.folder, capture_output=True, text=True)
        if done.returncode != status:
            raise Fault(f"ingot {shlex.join(words)}: status {done.returncode}: {done.stderr}")
        return done

    def run(self) -> None:
        """Afterwards, `setting` is the one under which the results were right."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / self.case.file).write_bytes(self.case.model)
        np.savez(self.folder / "inputs.npz", allow_pickle=True, **self.case.inputs)
        while conflict := self.setting.conflict():
            self.expect_refusal(*conflict)
        for _ in range(6):
            try:
                return self.compare()
            except Fault as fault:
                self.setting = self.setting_after(fault)
        raise Fault("the limits that the refusals suggest do not fit")

    def expect_refusal(self, first: str, second: str) -> None:
        """It comes before any work, so the model need not even exist."""
        message = self.call("run", "absent", *self.setting.words([first, second]), status=2).stderr
        if self.setting.flags[second][0].partition("=")[0] not in message:
            raise Fault(f"{first} with {second} is refused without the reason: {message}")
        self.refusals[f"{first} with {second}"] += 1
        self.setting = self.setting.without(second, *["float-ports"] * (second == "quantize"))

    def setting_after(self, fault: Fault) -> Setting:
        message = str(fault).partition(": status 1: ")[2]
        if better := BETTER_LIMIT.search(message):
            return replace(self.setting, flags=self.setting.flags | {better[1]: [f"--{better[1]}={better[2]}"]})
        if "no C library" in message:
            return replace(self.setting, target="cortex-m0plus")
        for reason, name in REASONS.items():
            if reason in message and name in self.setting.flags:
                self.refusals[f"{name}: {reason}"] += 1
                return self.setting.without(name, "float-ports")
        raise fault

    def ports(self) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Only those that may differ from the model's are looked up."""
        words = self.setting.without("updatable").words(OF_THE_MODEL)
        is_float = "float-ports" in self.setting.flags
        if not any(word.startswith("--stream") or (word.startswith("--quantize") and not is_float) for word in words):
            return [{}] * len(self.case.inputs), [{}] * len(self.case.expected)
        facts = json.loads(self.call("inspect", self.case.file, *self.setting.words(OF_THE_MODEL), "--json").stdout)
        return facts["inputs"], facts["outputs"]

    def compare(self) -> None:
        inputs, outputs = self.ports()
        words = [self.case.file, f"--target={self.setting.target}", *self.setting.words()]
        files = []
        for i, (array, port) in enumerate(zip(self.case.inputs.values(), inputs, strict=True)):
            converts = "scale" in port and array.dtype.kind == "f"
            np.save(
                self.folder / f"input{i}.npy",
                quantized(array, port, self.case.file.endswith("onnx")) if converts else array,
            )
            files += ["-i", f"input{i}.npy"]
        run = ["run", *words, *files, "-o", "."]
        self.call(*run)
        for i, (name, port) in enumerate(zip(self.case.expected, outputs, strict=True)):
            if wrong := self.judge(np.load(self.folder / f"output{i}.npy"), self.case.expected[name], i, port):
                np.save(self.folder / f"expected{i}.npy", self.case.expected[name])
                raise Fault(f"ingot {shlex.join(run)}: output {i} ({name}) is {wrong}")
        if self.setting.verifies:
            self.call("verify", *words, *([] if any("delay" in port for port in inputs) else files))

    def judge(self, got: Array, want: Array, index: int, port: dict[str, Any]) -> str | None:
        if "scale" in port and want.dtype.kind == "f":
            got = np.asarray(
                (got.astype(np.int64) - port["zero_point"]).astype(np.float32) * np.float32(port["scale"]), want.dtype
            )
        # A stream is compared on only a part of the signal that it was calibrated on.
        least_snr = self.setting.least_snr - (3 if "delay" in port else 0.5)
        if "delay" in port:
            got, want = (np.moveaxis(array, port["stream_axis"], 0) for array in (got, want))
            # A stream has no end, and so none of the padding there.
            got = got[port["delay"] :][: len(want) * 7 // 8]
            if len(got) <= len(want) // 3:
                return f"only {len(got)} of {len(want)} samples"
            want = want[: len(got)]
        return difference(
            got, want, self.case.tolerances[index], least_snr if "quantize" in self.setting.flags else None
        )
