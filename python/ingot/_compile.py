"""Models to bundles."""

from collections.abc import Iterator, Mapping
from typing import Literal, Unpack

from . import _native
from ._errors import UsageError
from ._facts import BundleInfo, ModelInfo, ModelOutline, TargetInfo
from ._options import CompileOptions, ModelOptions
from ._source import Path, Source, path_or_bytes


def compile(model: Source, out_dir: Path, *, name: str | None = None, **options: Unpack[CompileOptions]) -> BundleInfo:
    """Writes a bundle into `out_dir`, or leaves that as it was.

    The model is ONNX or TFLite: a path, a file's bytes or an `onnx.ModelProto`. `name` is that of the files and the
    C function; by default it is the file's, or "model". `CompileOptions` lists the other keywords, such as `target`.
    """
    return _native.compile(path_or_bytes(model), out_dir, "" if name is None else name, options)


def compile_entries(
    entries: Mapping[str, Source | tuple[Source, ModelOptions]],
    out_dir: Path,
    *,
    name: str | None = None,
    **options: Unpack[CompileOptions],
) -> BundleInfo:
    """As `compile`, for a bundle with several functions, which share their weights and one activation region.

    Each function's name maps to its model, or to a pair of the model and its own `ModelOptions`. Those replace the
    keywords of the same name, which otherwise hold for all entries.
    """
    if not isinstance(entries, Mapping):
        raise UsageError(f"entries: expected a mapping from names to models, not {type(entries).__name__}")
    common = {key: value for key, value in options.items() if key in ModelOptions.__optional_keys__}
    listed: list[tuple[str, Path | bytes, Mapping[str, object]]] = []
    for entry, given in entries.items():
        pair = given if isinstance(given, tuple) else (given, ModelOptions())
        if len(pair) != 2 or not isinstance(pair[1], Mapping):
            raise UsageError(f"the entry {entry!r} must be a model, or a pair of a model and a dict of options")
        listed.append((entry, path_or_bytes(pair[0]), {**common, **pair[1]}))
    samples = [own.get("calibration") for _, _, own in listed]
    iterators = [id(each) for each in samples if isinstance(each, Iterator)]
    if len(set(iterators)) < len(iterators):
        raise UsageError("calibration: an iterator can serve only one entry; give a list, arrays or a path")
    return _native.compile_entries(listed, out_dir, "" if name is None else name, options)


def inspect(model: Source, **options: Unpack[ModelOptions]) -> ModelInfo:
    """Reads a model without compiling it."""
    return _native.inspect(path_or_bytes(model), options)


def outline(model: Source, **options: Unpack[ModelOptions]) -> ModelOutline:
    """What the file declares, even of a model that `inspect` refuses. It heeds `signature` and the cut."""
    return _native.outline(path_or_bytes(model), options)


def dump(
    model: Source, stage: Literal["imported", "graph", "program", "llvm", "asm"], **options: Unpack[CompileOptions]
) -> str:
    """The model as text at one stage of its compilation. The text's form may change with any release."""
    return _native.dump(path_or_bytes(model), stage, options)


def dump_after(model: Source, pass_name: str, *, graphviz: bool = False, **options: Unpack[CompileOptions]) -> str:
    """As `dump`, after one of `passes()`, or after each with "all". `graphviz` draws a graph."""
    return _native.dump_after(path_or_bytes(model), pass_name, graphviz, options)


def passes() -> tuple[str, ...]:
    """In the order in which they first run."""
    return _native.passes()


def targets() -> tuple[TargetInfo, ...]:
    """The presets."""
    return _native.targets()
