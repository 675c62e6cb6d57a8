"""Gives buffers with known lifetimes their offsets in one region of memory."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _native
from ._facts import Plan


class Buffer(NamedTuple):
    """Live over lower <= t < upper. A plain tuple of three or four integers serves as well."""

    lower: int
    upper: int
    size: int
    alignment: int = 1


class Overlap(NamedTuple):
    """Lets two live buffers, by their positions, share memory if offset(follower) + distance <= offset(leader)."""

    leader: int
    follower: int
    distance: int


def plan(
    buffers: Sequence[Sequence[int]],
    *,
    capacity: int | None = None,
    overlaps: Sequence[Sequence[int]] = (),
    steps: int | None = None,
) -> Plan:
    """Seeks the least height or, with a capacity, any placement that fits; `Plan.fit` says if one was found.

    `steps` bounds the search, by default to a small fraction of a second. The same problem always gets the same plan.
    """
    return _native.plan(buffers, overlaps, capacity, steps)


def verify_plan(
    buffers: Sequence[Sequence[int]], offsets: Sequence[int], *, overlaps: Sequence[Sequence[int]] = ()
) -> int:
    """Returns the height of a placement, or raises `InvalidError` if it breaks a rule."""
    return _native.verify_plan(buffers, overlaps, offsets)
