"""Matches a call's arguments with a model's inputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidError, UsageError
from ._facts import TensorInfo

T = TypeVar("T")


class InputMatcher:
    def __init__(self, inputs: Sequence[TensorInfo]) -> None:
        self._inputs = inputs
        self._names = [tensor.name for tensor in inputs]
        self._own_names = {
            tensor.signature_name: tensor.name
            for tensor in inputs
            if tensor.signature_name and tensor.signature_name not in self._names
        }
        self._types = [np.dtype(tensor.dtype) for tensor in inputs]

    def in_order(self, by_position: Sequence[ArrayLike], by_name: Mapping[str, ArrayLike]) -> Sequence[ArrayLike]:
        """An input may go by its name in a TFLite signature."""
        named = {self._own_names.get(name, name): value for name, value in by_name.items()}
        if len(named) < len(by_name):
            raise UsageError("an input is given under both its names")
        return in_order(self._names, by_position, named)

    def as_arrays(self, values: Sequence[ArrayLike]) -> list[NDArray[Any]]:
        """For one inference."""
        arrays = list(map(as_array, self._names, values, self._types))
        for tensor, array in zip(self._inputs, arrays, strict=True):
            if array.shape != tensor.shape and not tensor.varying:
                raise InvalidError(f"the input {tensor.name!r} must have the shape {tensor.shape}, not {array.shape}")
        return arrays

    def as_steps(self, values: Sequence[ArrayLike], count: int) -> list[list[NDArray[Any]]]:
        """Each value is one tensor for all steps, or has one for each along a leading axis."""
        columns: list[Sequence[NDArray[Any]]] = []
        for tensor, array in zip(self._inputs, map(as_array, self._names, values, self._types), strict=True):
            if array.ndim != len(tensor.shape) + 1:
                columns.append([array] * count)
            elif len(array) == count:
                columns.append(list(array))
            else:
                raise InvalidError(f"the input {tensor.name!r} holds {len(array)} steps, but steps is {count}")
        return [self.as_arrays([column[step] for column in columns]) for step in range(count)]


def in_order(names: Sequence[str], by_position: Sequence[T], by_name: Mapping[str, T]) -> Sequence[T]:
    """One value for each name."""
    if len(by_position) == len(names) and not by_name:
        return by_position
    given, rest = names[: len(by_position)], names[len(by_position) :]
    if len(by_position) > len(names):
        problem = f"{len(by_position)} inputs are too many"
    elif extra := [name for name in by_name if name not in rest]:
        problem = f"the input {extra[0]!r} is given twice" if extra[0] in given else f"there is no input {extra[0]!r}"
    elif missing := [name for name in rest if name not in by_name]:
        problem = f"the input {missing[0]!r} is missing"
    else:
        return [*by_position, *(by_name[name] for name in rest)]
    raise UsageError(f"{problem}; the model takes {', '.join(map(repr, names)) or 'none'}")


def as_array(name: str, value: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Dense and in the host's byte order. Python's numbers and lists take the type; an array must have it already."""
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InvalidError(f"the input {name!r} is not an array: {error}") from None
    if array.dtype != dtype:
        untyped = isinstance(value, int | float | list | tuple) and not isinstance(value, np.generic)
        if array.dtype.newbyteorder("=") != dtype and not (untyped and _can_hold(dtype, array)):
            raise InvalidError(f"the input {name!r} must be {dtype}, not {array.dtype}")
    return np.asarray(array, dtype, order="C")


def _can_hold(dtype: np.dtype[Any], array: NDArray[Any]) -> bool:
    """Floats may round; no other value may change."""
    if array.dtype.kind not in "biuf":
        return False
    if dtype.kind == "f":
        return True
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return all(least <= number <= most and number == math.floor(number) for number in array.ravel().tolist())
