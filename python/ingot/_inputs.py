"""Matches a call's arguments with a model's inputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidError, UsageError

T = TypeVar("T")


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
