"""The keyword arguments. Each means what the command's flag of that name does, and None leaves the default."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from numpy.typing import ArrayLike

from ._samples import Sample
from ._source import Path, Source

Form = Literal["object", "assembly", "llvm-ir", "bitcode", "static-library", "shared-library", "c", "web"]
Tool = Path | Sequence[Path]
"""A program, or a list of it and its arguments."""


class ModelOptions(TypedDict, total=False):
    """What the model leaves open."""

    signature: str | None
    """Of a TFLite model; by default the first."""
    dims: Mapping[str, int | tuple[int, int]] | None
    """The extents of symbolic dimensions. With the least and the most, the extent is given at run time."""
    input_shapes: Mapping[str, Sequence[int]] | None
    input_values: Mapping[str, ArrayLike] | None
    """Inputs that become constants: one value for all elements, or one each."""
    states: Mapping[str, str] | Sequence[tuple[str, str]] | None
    """An input, and the output that feeds it next time. The pair becomes state. A `*` in each matches any text."""
    streams: Mapping[str, tuple[int, int | tuple[int, int]]] | None
    """Inputs that are taken a block at a time: the axis, and the samples of a call or the least and the most."""
    cut_inputs: Sequence[str] | None
    """Tensors that become inputs, in place of what computes them. Each is a name, or as in "name=float32:1x4"."""
    cut_outputs: Sequence[str] | None
    """Tensors that take the place of the model's outputs."""
    quantize: Literal["int8", "int16"] | None
    """Quantises a float model, with activations of this type."""
    calibration: Path | Sample | Iterable[Sample] | None
    """Typical inputs: a file or folder, arrays with a leading axis of samples, or an iterable, which is read once."""
    weight_bits: Literal[8, 4] | None
    min_snr: float | None
    """In decibels. Layers get more bits until every output reaches it."""
    keep_float: str | Sequence[str] | None
    """Layers by name, by "PREFIX*" or by kind."""
    custom_ops: Mapping[str, str] | None
    """The C function for each unknown operator."""
    custom_op_results: Mapping[str, str] | None
    """Types of their results that the model does not declare, such as "float32:1x4"."""
    then: "Chained | list[Chained] | None"
    """Models that take the outputs of those before them, within the same function."""
    updatable: bool | None
    """The object also suits the weights of other trainings."""
    float_inputs: bool | None
    """Quantised inputs are float32, and the bundle converts."""
    float_outputs: bool | None
    uint8_as_int8: bool | None
    quantized_inputs: bool | None
    """A float input that the model only quantises becomes that integer tensor."""
    quantized_outputs: bool | None
    channels_last: str | Sequence[str] | None
    """Image inputs whose channels come last, though the model has them first."""
    pixels: Mapping[str, tuple[ArrayLike, ArrayLike]] | None
    """Image inputs that are uint8, each with the mean and the deviation by which the model expects it normalised."""


class ChainOptions(ModelOptions, total=False):
    """How a model of `then` is read."""

    feeds: Mapping[str, str] | None
    """An input, and the earlier output that feeds it. By default, that of its name or the only one."""


Chained = Source | tuple[Source, ChainOptions]


class LoadOptions(ModelOptions, total=False):
    """The processor, and what the code is made for."""

    target: str | None
    """One of `targets()`; by default "host"."""
    triple: str | None
    arch: str | None
    cpu: str | None
    features: str | None
    """LLVM's, such as "+dotprod,-fp16"."""
    float_abi: Literal["soft", "softfp", "hard"] | None
    relocation_model: Literal["static", "pic"] | None
    code_model: Literal["tiny", "small", "kernel", "medium", "large"] | None
    abi: str | None
    optimize: Literal["speed", "ram", "size"] | None
    ram_limit: int | None
    """Takes the fastest schedule whose mutable region, activations and stack fit this many bytes."""
    flash_limit: int | None
    input_rows: str | Sequence[str] | None
    """Inputs that an inference asks the application for a few rows at a time."""
    output_rows: str | Sequence[str] | None
    yield_every: int | None
    """An inference gives way to the application after at most this many modelled cycles."""
    threads: int | None
    overwrite_inputs: bool | None
    ring_states: bool | None
    remove_dead_channels: bool | None
    reuse_memory: bool | None
    banks: Mapping[str, int] | Sequence[tuple[str, int]] | None
    """The bytes of each bank of RAM by its name, fastest first."""
    stage_weights: int | None
    port_pointers: bool | None
    share_ports: bool | None
    emit: Form | Sequence[Form] | None
    """Of these, only "c" changes how a model is run: through the C compiler."""
    custom_op_bitcode: Path | Sequence[Path] | None
    progress: Callable[[str], object] | None
    """Hears of each stage as it begins. An exception that it raises ends the compilation."""


class ProfileOptions(LoadOptions, total=False):
    """The chip, for a Cortex-M's modelled cycles. What is left open is as on a common chip with that core."""

    clock: float | None
    """In megahertz."""
    wait_states: int | None
    """Those of the flash at that clock; by default 0."""
    flash_width: int | None
    """The bytes that one read of the flash gives."""
    code_cache: int | None
    data_cache: int | None
    prefetch: bool | None


class CompileOptions(LoadOptions, total=False):
    """The bundle's files."""

    api: Literal["static", "dynamic"] | None
    shared_states: str | Sequence[str] | None
    """The states that entries keep in one place. A `*` matches any text."""
    wrapper: bool | None
    """Adds NAME_instance.h and NAME_instance.c: one instance in static memory."""
    report: bool | None
    """Adds NAME.html."""
    embed_weights: bool | None
    weights_bin: bool | None
    weights_txt: bool | None
    weights_section: str | None
    code_section: str | None
    alignment: int | None
    verbose_header: bool | None
    header_text: str | None
    package: Literal["zephyr", "esp-idf", "arduino", "platformio"] | None
    hide_symbols: bool | None
    extra_objects: Path | Sequence[Path] | None
    archive_as_object: bool | None
    llvm_opt: Tool | None
    llvm_compiler: Tool | None
    linker: Tool | None
    debug_info: bool | None
    instrument: bool | str | Sequence[int | str] | None
    """All layers, or those with these ids, kinds or names."""
    callbacks: Literal["ingot", "glow"] | None
    trace: bool | None
    dump_tensors: Path | None
