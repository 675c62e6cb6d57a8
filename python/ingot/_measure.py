"""What compiled code costs, and whether it is right."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Unpack

from numpy.typing import ArrayLike

from . import _native
from ._errors import UsageError
from ._facts import Profile, Verification
from ._inputs import InputMatcher
from ._options import LoadOptions, ProfileOptions
from ._source import Source, path_or_bytes

Inputs = ArrayLike | tuple[ArrayLike, ...] | Mapping[str, ArrayLike]

_CHIP_KEYWORDS = ProfileOptions.__optional_keys__ - LoadOptions.__optional_keys__
_MOST_STEPS = 2**20


def profile(model: Source, inputs: Inputs | None = None, **options: Unpack[ProfileOptions]) -> Profile:
    """Each layer's time on this machine, or its instructions and modelled cycles on an emulated microcontroller.

    `inputs` is the only input's array, a tuple of them in the model's order, or a dict by name. Without any, they are
    seeded. `ProfileOptions` lists the keywords.
    """
    chip = {key: value for key, value in options.items() if key in _CHIP_KEYWORDS}
    trial = _native.Trial(path_or_bytes(model), {key: value for key, value in options.items() if key not in chip})
    matcher = InputMatcher(trial.info().inputs)
    return trial.profile(None if inputs is None else matcher.as_arrays(_in_order(matcher, inputs)), chip)


def verify(
    model: Source,
    inputs: Inputs | None = None,
    *,
    steps: int | None = None,
    seed: int = 0,
    tolerance: float = 1e-4,
    **options: Unpack[LoadOptions],
) -> Verification:
    """Runs the compiled code beside the interpreter. A difference raises nothing: the result is then false.

    `inputs` are as for `profile`. With `steps`, the state is kept for so many inferences, and each input is one tensor
    for all of them, or has one for each along a leading axis. Without inputs, they come from `seed`, and four awkward
    steps follow. Integers must be equal, and a float sum may be off by `tolerance` of the size of its terms.
    """
    if steps is not None:
        _require_within("steps", steps, Integral, 1, _MOST_STEPS)
    _require_within("seed", seed, Integral, 0, 2**64 - 1)
    _require_within("tolerance", tolerance, Real, 0, 1)
    trial = _native.Trial(path_or_bytes(model), options)
    if inputs is None:
        return trial.verify_seeded(int(seed), steps, float(tolerance))
    matcher = InputMatcher(trial.info().inputs)
    return trial.verify(matcher.as_steps(_in_order(matcher, inputs), steps or 1), float(tolerance))


def _in_order(matcher: InputMatcher, inputs: Inputs) -> Sequence[ArrayLike]:
    if isinstance(inputs, Mapping):
        return matcher.in_order((), inputs)
    return matcher.in_order(inputs if isinstance(inputs, tuple) else (inputs,), {})


def _require_within(name: str, value: float, kind: type, least: int, most: int) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        wanted = "an integer" if kind is Integral else "a number"
        raise UsageError(f"{name}: expected {wanted} from {least} to {most}, not {value!r}")
