"""Draws the target and the flags for a case."""

import random
from dataclasses import dataclass, field, replace

from .case import Array, Case

NATIVE = ["host"] * 8 + ["x86-64", "x86-64-v2", "x86-64-v2", "x86-64-v3"]
MICROCONTROLLERS = ["cortex-m0plus", "cortex-m3", "cortex-m4", "cortex-m4", "cortex-m7", "cortex-m33-soft"]
MICROCONTROLLERS += ["cortex-m55", "cortex-m55", "rv32imc", "rv32imafc", "esp32"]
EMULATED = [*MICROCONTROLLERS, "aarch64", "raspberry-pi-5", "armv7-a", "riscv64-vector", "wasm32"]

# The first is refused with each of the others. Nothing else may be refused for what it is combined with.
CONFLICTS = {
    "threads": ["yield-every", "stage-weights"],
    "c": ["ram-limit", "flash-limit"],
    "updatable": ["quantize"],
}
# These decide the ports, so `inspect` takes them too.
OF_THE_MODEL = ["model", "quantize", "float-ports", "quantized-inputs", "quantized-outputs", "updatable"]


@dataclass(frozen=True)
class Setting:
    target: str = "host"
    flags: dict[str, list[str]] = field(default_factory=dict)
    """The words for each thing that was drawn."""
    verifies: bool = False
    least_snr: int = 0
    """Of each output, if the model is quantised."""

    def words(self, names: list[str] | None = None) -> list[str]:
        return [word for name, words in self.flags.items() if names is None or name in names for word in words]

    def conflict(self) -> tuple[str, str] | None:
        pairs = ((first, other) for first, others in CONFLICTS.items() for other in others)
        return next((pair for pair in pairs if set(pair) <= self.flags.keys()), None)

    def without(self, *names: str) -> "Setting":
        return replace(self, flags={name: words for name, words in self.flags.items() if name not in names})


def draw_setting(case: Case, seed: int, emulated_share: float) -> Setting:
    """A limit of 1 is refused with the least that fits, which is then tried."""
    draw = random.Random(f"setting {seed}")
    # Each call starts an emulator.
    target = draw.choice(EMULATED if draw.random() < emulated_share and case.calls <= 10 else NATIVE)
    least_snr = draw.choice([12, 12, 30])
    has_floats = any(array.dtype.kind == "f" and array.size > 1 for array in case.inputs.values())
    quantizes = {"QuantizeLinear", "QUANTIZE"} & set(case.operators)
    dequantizes = {"DequantizeLinear", "DEQUANTIZE"} & set(case.operators)
    # Rows are of a fixed shape.
    has_rows = not any(".." in flag for flag in case.flags)
    quantize = [f"--quantize={draw.choice(['int8', 'int8', 'int16'])}", "--calibration=inputs.npz"]

    def with_rows(ports: dict[str, Array]) -> list[str]:
        return [name for name, array in ports.items() if array.ndim and array.size and draw.random() < 0.8]

    choices = {
        "ram": (0.25, ["--optimize=ram"]),
        "size": (0.25, ["--optimize=size"]),
        "threads": (0.2 * (target in NATIVE), ["--threads=3"]),
        "quantize": (
            (0.3 if case.flags else 0.1) * (has_floats and not quantizes),
            [*quantize, f"--min-snr={least_snr}", *case.calibration_flags],
        ),
        "float-ports": (0.7, ["--float-inputs", "--float-outputs"]),
        "quantized-inputs": (0.3 * bool(quantizes), ["--quantized-inputs"]),
        "quantized-outputs": (0.3 * bool(dequantizes), ["--quantized-outputs"]),
        "updatable": (0.2, ["--updatable"]),
        "c": (1 if target == "esp32" else 0.04 * (target != "wasm32"), ["--emit=c"]),
        "port-pointers": (0.2, ["--port-pointers"]),
        "bank": (0.2, [f"--bank=near={draw.choice([64, 512, 4096])}", "--bank=far=8M"]),
        "stage-weights": (0.15, [f"--stage-weights={draw.choice([256, 1024, 16384])}"]),
        "yield-every": (0.15, [f"--yield-every={draw.choice([1, 20_000, 3_000_000])}"]),
        "input-rows": (0.15 * has_rows, [f"--input-rows={name}" for name in with_rows(case.inputs)]),
        "output-rows": (0.15 * has_rows, [f"--output-rows={name}" for name in with_rows(case.expected)]),
        "ram-limit": (0.06, [f"--ram-limit={draw.choice([1, 20_000, 200_000])}"]),
        "flash-limit": (0.05, [f"--flash-limit={draw.choice([1, 30_000, 2_000_000, 2_000_000])}"]),
    }
    flags = {name: words for name, (chance, words) in choices.items() if draw.random() < chance and words}
    setting = Setting(target, {"model": list(case.flags)} | flags, draw.random() < 0.15, least_snr)
    has_float_ports = "quantize" in flags and "quantized-outputs" not in flags
    return setting.without(*["size"] * ("ram" in flags), *["float-ports"] * (not has_float_ports))
