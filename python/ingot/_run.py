"""Models and bundles as functions on NumPy arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import UsageError
from ._facts import ModelInfo, TensorInfo
from ._inputs import InputMatcher
from ._options import LoadOptions
from ._source import Path, Source, path_or_bytes


class Model:
    """Compiled code with its own memory and state, from `load` or `load_bundle`.

    It runs without the GIL. Threads may share one, and then take turns; to run at once, each loads its own.
    """

    def __init__(self, session: _native.Session) -> None:
        self._session = session
        self._info = session.info()
        self._matcher = InputMatcher(self._info.inputs)

    @property
    def info(self) -> ModelInfo:
        return self._info

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._info.inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._info.outputs

    def __call__(self, /, *by_position: ArrayLike, **by_name: ArrayLike) -> Any:
        """One inference. Returns a new array if the model has one output, and otherwise a tuple of them.

        An array must have its input's element type and shape, in any memory layout. Along an axis that varies,
        inputs and outputs have their true lengths.
        """
        if len(by_position) == 1 and isinstance(by_position[0], dict):
            raise UsageError("give a dict of inputs to run(), or unpack it with **")
        outputs = self._infer(self._matcher.in_order(by_position, by_name))
        return outputs[0] if len(outputs) == 1 else outputs

    def run(self, inputs: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """One inference, with both the inputs and the outputs by name."""
        if not isinstance(inputs, Mapping):
            raise UsageError(f"run() takes a mapping from names to arrays, not {type(inputs).__name__}")
        outputs = self._infer(self._matcher.in_order((), inputs))
        return {tensor.name: array for tensor, array in zip(self.outputs, outputs, strict=True)}

    def reset(self) -> None:
        """Returns the state, if there is any, to its initial value."""
        self._session.reset()

    def __repr__(self) -> str:
        def shape(tensor: TensorInfo) -> str:
            starts = {varying.axis: f"{varying.least}.." for varying in tensor.varying}
            return ", ".join(f"{starts.get(axis, '')}{extent}" for axis, extent in enumerate(tensor.shape))

        def listed(tensors: Sequence[TensorInfo]) -> str:
            return ", ".join(f"{tensor.name}: {tensor.dtype}[{shape(tensor)}]" for tensor in tensors)

        return f"<ingot.Model ({listed(self.inputs)}) -> ({listed(self.outputs)})>"

    def _infer(self, values: Sequence[ArrayLike]) -> tuple[NDArray[Any], ...]:
        results = zip(self.outputs, self._session.run(self._matcher.as_arrays(values)), strict=True)
        return tuple([np.ndarray(shape, tensor.dtype, data) for tensor, (shape, data) in results])


def load(model: Source, **options: Unpack[LoadOptions]) -> Model:
    """Compiles a model into this process. With a `target` that this machine cannot execute, it runs on an emulator.

    The model is given as to `compile`, and `LoadOptions` lists the keywords.
    """
    return Model(_native.load(path_or_bytes(model), options))


def load_bundle(bundle: Path, entry: str | None = None) -> Model:
    """Links a finished bundle for this machine into this process. It is native code: load only what you trust.

    `bundle` is its folder or, if that holds several, its NAME.json. `entry` chooses among several functions.
    """
    return Model(_native.load_bundle(bundle, "" if entry is None else entry))
