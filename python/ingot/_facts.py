"""What the compiler reports. Sizes are in bytes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class VaryingAxis:
    """An axis whose extent is known only at run time. The tensor's shape has the largest."""

    axis: int
    length: str
    """The name of the bundle's scalar that holds it."""
    least: int


@dataclass(frozen=True)
class TensorInfo:
    """An input, output or state. If it is quantised, real = scale * (stored - zero_point)."""

    name: str
    dtype: str
    """NumPy's name, such as "int8"."""
    shape: tuple[int, ...]
    nbytes: int
    scale: float | None
    zero_point: int
    signature_name: str = ""
    """Its other name in a TFLite model's signature, if it has one."""
    labels: tuple[str, ...] = ()
    """Of int64, the strings whose indices they are. Of scores, the classes along the last axis."""
    varying: tuple[VaryingAxis, ...] = ()
    stream_axis: int | None = None
    """Along which the blocks of a stream join."""
    delay: int = 0
    """The model's sample t is sample t + delay of the joined blocks."""
    window: int = 0
    """The streamed samples that this output needs before it is the result of the newest window."""


@dataclass(frozen=True)
class QuantizedOutput:
    """What quantising has cost an output."""

    name: str
    snr: float | None
    """In decibels, if it holds real numbers."""
    agreement: float | None
    """The share of samples with the float model's best class; for indices and booleans, of equal elements."""


@dataclass(frozen=True)
class QuantizedLayer:
    """`snr`, `clipped` and `blame` are measured with `report=True`, and `blame` also if an output is poor."""

    name: str
    kind: str
    precision: str
    """Such as "int8", "int8, 4-bit weights" or "float"."""
    raised: bool
    """To reach `min_snr`."""
    low: float
    high: float
    snr: float | None
    """Of its result, with the errors of all layers before it."""
    clipped: float | None
    """The share of its result's values that lie beyond what is stored."""
    blame: float | None
    """Its share of the outputs' error."""


@dataclass(frozen=True)
class QuantizationInfo:
    """The figures are measured on the held-out samples, or on the fitted ones if there are fewer than five in all."""

    fitted_samples: int
    held_out_samples: int
    outputs: tuple[QuantizedOutput, ...]
    layers: tuple[QuantizedLayer, ...]


@dataclass(frozen=True)
class ModelInfo:
    """A model as it was read, with its open dimensions fixed."""

    format: str
    """Such as "ONNX, opset 17"."""
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    states: tuple[TensorInfo, ...]
    operator_counts: dict[str, int]
    weight_bytes: int
    macs: int
    notes: tuple[str, ...]
    """Choices made for the user, such as a batch size of 1."""
    signature: str = ""
    """The one that was read, if it is a TFLite model that has any."""
    signatures: tuple[str, ...] = ()
    quantization: QuantizationInfo | None = None
    """If Ingot has quantised it."""


@dataclass(frozen=True)
class DeclaredTensor:
    """An input or output as the model's file describes it."""

    name: str
    dtype: str
    """Such as "int8" or "string"; "?" if the file does not say."""
    shape: tuple[str, ...] | None
    """Each extent is a number, a symbol or "?". None if even the rank is open."""
    signature_name: str


@dataclass(frozen=True)
class ModelOutline:
    """What a model's file declares."""

    format: str
    inputs: tuple[DeclaredTensor, ...]
    outputs: tuple[DeclaredTensor, ...]
    operator_counts: dict[str, int]
    signature: str
    signatures: tuple[str, ...]


@dataclass(frozen=True)
class EntryInfo:
    """One of a bundle's functions."""

    name: str
    model: ModelInfo
    macs: int
    """The multiply-accumulates that are left after optimisation."""


@dataclass(frozen=True)
class BankInfo:
    name: str
    bytes: int
    """Those that the bundle takes."""
    capacity: int


@dataclass(frozen=True)
class BundleInfo:
    """A bundle that was written. `model`, `inputs`, `outputs` and `macs` are those of its first entry."""

    name: str
    """The stem of its files."""
    target: str
    constant_bytes: int
    mutable_bytes: int
    activation_bytes: int
    code_bytes: int
    stack_bytes: int
    libm_functions: tuple[str, ...]
    """If there are any, link with -lm."""
    entries: tuple[EntryInfo, ...]
    banks: tuple[BankInfo, ...] = ()
    layout_id: int | None = None
    """Of an updatable bundle. Its weights suit every object that has the same."""

    @property
    def ram_bytes(self) -> int:
        """The mutable region, the activations and the stack."""
        return self.mutable_bytes + self.activation_bytes + self.stack_bytes

    @property
    def flash_bytes(self) -> int:
        """The constants and the code."""
        return self.constant_bytes + self.code_bytes

    @property
    def model(self) -> ModelInfo:
        return self.entries[0].model

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self.model.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self.model.outputs

    @property
    def macs(self) -> int:
        return self.entries[0].macs


@dataclass(frozen=True)
class TargetInfo:
    """A preset, for the option `target`."""

    name: str
    description: str


@dataclass(frozen=True)
class Plan:
    """A placement of buffers in one region."""

    offsets: tuple[int, ...]
    """One for each buffer. They are valid even if they exceed the capacity."""
    height: int
    lower_bound: int
    """No placement is lower."""
    fit: Literal["fits", "impossible", "gave up"]
    """Into the capacity: "impossible" is proved, and "gave up" means that the steps ran out."""

    @property
    def optimal(self) -> bool:
        """Whether the height is proved to be the least."""
        return self.height == self.lower_bound


@dataclass(frozen=True)
class LayerProfile:
    """`cost`, `macs` and `modelled_cycles` are those of all the runs that one inference makes of the layer."""

    id: int
    """Its number in the report, and for `instrument`."""
    sources: tuple[str, ...]
    """The names of the model's nodes that it computes."""
    kernel: str
    result: str
    """Such as "int8[1, 25, 5, 64]"."""
    cost: int
    """In the profile's unit."""
    macs: int
    weight_bytes: int
    result_bytes: int
    modelled_cycles: int
    """0 unless the profile has a chip."""


@dataclass(frozen=True)
class Chip:
    """What a profile's modelled cycles assume. The fields are those of `ProfileOptions`."""

    clock: float | None
    wait_states: int
    flash_width: int
    code_cache: int
    data_cache: int
    prefetch: bool


@dataclass(frozen=True)
class Profile:
    """Where one inference spends its time."""

    unit: Literal["nanoseconds", "instructions"]
    """Nanoseconds on this machine, and instructions on an emulated microcontroller."""
    layers: tuple[LayerProfile, ...]
    chip: Chip | None
    """If cycles were modelled."""
    cycles_note: str
    """How far to trust the modelled cycles, or why a microcontroller has none."""

    @property
    def cost(self) -> int:
        return sum(layer.cost for layer in self.layers)

    @property
    def modelled_cycles(self) -> int | None:
        return sum(layer.modelled_cycles for layer in self.layers) if self.chip else None

    @property
    def modelled_milliseconds(self) -> float | None:
        """None without a clock."""
        cycles = self.modelled_cycles
        return cycles / (self.chip.clock * 1000) if cycles is not None and self.chip and self.chip.clock else None


@dataclass(frozen=True)
class VerifiedOutput:
    name: str
    agrees: bool
    error: float
    """The largest in any step, as a share of the largest magnitude expected; for integers, in counts."""


@dataclass(frozen=True)
class Verification:
    """How compiled code compares with the interpreter. It is true if they agree, so it can be asserted."""

    outputs: tuple[VerifiedOutput, ...]
    first_difference: str | None
    """The layer, or else the optimisation pass, that is to blame."""

    @property
    def agrees(self) -> bool:
        return self.first_difference is None

    def __bool__(self) -> bool:
        return self.agrees
