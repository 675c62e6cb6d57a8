"""Calibration samples, in the form that the native module reads."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidError, UsageError

Sample = ArrayLike | Mapping[str, ArrayLike] | Sequence[ArrayLike]
"""One array, or one for each input by name or in order. It may hold several samples, along a leading axis."""
Named = list[tuple[str, NDArray[Any]]]

_MOST_COPIED = 64 << 20


def pieces_of(calibration: Sample | Iterable[Sample]) -> Iterator[list[tuple[str, str, tuple[int, ...], bytes]]]:
    """Each array's name, type, shape and bytes, for one or more samples at a time."""
    if isinstance(calibration, Mapping) or hasattr(calibration, "__array__"):
        pieces = _in_rows_if_large(_named(calibration))
    elif isinstance(calibration, Iterable):
        pieces = map(_named, calibration)
    else:
        raise UsageError(f"calibration: expected a path, arrays or an iterable, not {type(calibration).__name__}")
    for piece in pieces:
        yield [(name, x.dtype.name, x.shape, np.asarray(x, x.dtype.newbyteorder("=")).tobytes()) for name, x in piece]


def _named(sample: object) -> Named:
    if isinstance(sample, Mapping):
        pairs = list(sample.items())
    elif isinstance(sample, list | tuple) and all(hasattr(item, "__array__") and np.ndim(item) for item in sample):
        pairs = [("", item) for item in sample]
    else:
        pairs = [("", sample)]
    try:
        return [(name, np.asarray(value)) for name, value in pairs]
    except (TypeError, ValueError) as error:
        raise InvalidError(f"calibration: a sample is not an array: {error}") from None


def _in_rows_if_large(arrays: Named) -> Iterator[Named]:
    """So an array that is mapped from a file is never in memory whole."""
    lengths = {array.shape[:1] for _, array in arrays}
    if sum(array.nbytes for _, array in arrays) <= _MOST_COPIED or len(lengths) > 1:
        yield arrays
        return
    for row in range(len(arrays[0][1])):
        yield [(name, array[row : row + 1]) for name, array in arrays]
