from dataclasses import dataclass
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Case:
    """A model, with what its format's own runtime makes of some inputs."""

    file: str
    model: bytes
    inputs: dict[str, Array]
    expected: dict[str, Array]
    tolerances: list[Array]
    operators: list[str]
    flags: tuple[str, ...] = ()
    """The model is compiled with these, whatever else is drawn."""
    calibration_flags: tuple[str, ...] = ()
    """And with these too, if it is quantised."""
    calls: int = 1
