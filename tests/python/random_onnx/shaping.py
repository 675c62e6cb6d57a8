"""Gives a recipe operands of the types and shapes that it needs."""

import math

import numpy as np
from numpy.typing import DTypeLike

from .network import Network, Shape, Tensor, magnitude, require, type_code


def cast(net: Network, x: Tensor, dtype: DTypeLike) -> Tensor:
    to = np.dtype(dtype)
    if x.dtype == to:
        return x
    if x.is_float and to.kind in "iu":  # ONNX leaves the result open for a float that does not fit.
        x = net.exact("Clip", x, np.array(0 if to.kind == "u" else -100, x.dtype), np.array(100, x.dtype))
    return net.node("Cast", [x], {"to": type_code(to)}, rounds=to == np.float16)[0]


def reshape(net: Network, x: Tensor, shape: Shape) -> Tensor:
    return x if x.shape == tuple(shape) else net.exact("Reshape", x, np.array(shape, np.int64), allowzero=1)


def fit(net: Network, x: Tensor, dtype: DTypeLike, shape: Shape) -> Tensor:
    """Repeats or drops elements as needed."""
    x = cast(net, x, dtype)
    size = math.prod(shape)
    if x.value.size != size:
        require(x.value.size > 0)
        x = net.exact("Tile", reshape(net, x, [x.value.size]), [-(-size // x.value.size)])
        x = net.exact("Slice", x, [0], [size])
    return reshape(net, x, shape)


def floats(net: Network, x: Tensor, *ranks: int) -> Tensor:
    """As the input of a layer: floats of moderate size that are not empty, with one of the ranks if any are given."""
    require(x.value.size > 0)
    x = x if x.is_float else cast(net, x, np.float32)
    if magnitude(x.value) > 8:
        x = net.op("Tanh", x)
    if not ranks or x.rank in ranks:
        return x
    rank = net.random.choice(ranks)
    if x.rank > rank:
        return reshape(net, x, [*x.shape[: rank - 1], math.prod(x.shape[rank - 1 :])])
    return reshape(net, x, [1] * (rank - x.rank) + list(x.shape))


def narrower(net: Network, shape: Shape) -> list[int]:
    """A shape that broadcasts to `shape`."""
    if net.chance(0.3):
        return list(shape)
    kept = [extent if net.chance(0.5) else 1 for extent in shape]
    return kept[net.random.randint(0, len(kept)) * net.chance(0.5) :]


def partner(net: Network, x: Tensor) -> Tensor:
    """A tensor of the same type that broadcasts with `x`: if possible, often an earlier one."""

    def suits(other: Tensor) -> bool:
        pairs = zip(other.shape[::-1], x.shape[::-1], strict=False)
        return other.dtype == x.dtype and all(a == b or 1 in (a, b) for a, b in pairs)

    earlier = [other for other in net.pool if suits(other) and (other is not x or net.chance(0.2))]
    if earlier and net.chance(0.6):
        return net.random.choice(earlier)
    if net.chance(0.1):
        return net.given(x.value.copy(), constant=0.3)
    shape = narrower(net, x.shape)
    if net.chance(0.1):
        shape = [net.random.randint(1, 4) if extent == 1 else extent for extent in x.shape]
    return net.given(net.awkward_values(x.dtype, shape))
