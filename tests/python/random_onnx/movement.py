"""Recipes for operators that move or pick elements."""

import math

import numpy as np

from .network import Network, Shape, Tensor, require
from .shaping import cast, floats, reshape


def transpose(net: Network, x: Tensor) -> Tensor:
    require(x.rank > 1)
    return net.exact("Transpose", x, perm=net.random.sample(range(x.rank), x.rank))


def regroup(net: Network, x: Tensor) -> Tensor:
    kind = net.random.choice(["Reshape", "Reshape", "Flatten", "Unsqueeze", "Squeeze"])
    if kind == "Flatten":
        return net.exact(kind, x, axis=net.random.randint(-x.rank, x.rank))
    if kind == "Unsqueeze":
        return net.exact(kind, x, [net.random.randint(-x.rank - 1, x.rank)])
    if kind == "Squeeze":
        return net.exact(kind, x)
    shape, left = [], x.value.size
    require(left > 0)
    for _ in range(net.random.randint(0, 4)):
        shape.append(net.random.choice([n for n in range(1, 34) if left % n == 0]))
        left //= shape[-1]
    shape.insert(net.random.randint(0, len(shape)), -1)
    return net.exact(kind, x, shape)


def computed_shape(net: Network, x: Tensor) -> Tensor:
    """As exporters write it: the new shape is put together from the old one."""
    require(x.rank > 1 and x.value.size > 0)
    extent = net.exact("Gather", net.exact("Shape", x), [net.axis(x)])
    return net.exact(
        "Reshape", x, net.exact("Concat", *net.random.sample([extent, net.constant(np.array([-1]))], 2), axis=0)
    )


def strided_slice(net: Network, x: Tensor) -> Tensor:
    axes = net.axes(x)
    steps = [net.random.choice([1, 1, 1, 2, 3, -1, -2]) for _ in axes]
    starts, ends = [], []
    for axis, step in zip(axes, steps, strict=True):
        extent = x.shape[axis]
        low, high = sorted(net.random.randint(0, extent) for _ in range(2))
        low, high = low - extent * net.chance(0.3), high + (2**40 if net.chance(0.3) else int(net.chance(0.9)))
        starts.append(low if step > 0 else high)
        ends.append(high if step > 0 else low - 1)
    return net.exact("Slice", x, starts, ends, axes, steps)


def moving_slice(net: Network, x: Tensor) -> Tensor:
    axis = net.axis(x)
    require(x.value.size > 0)
    length = net.random.randint(1, x.shape[axis])
    start = net.input(net.integers(0, x.shape[axis] - length, [1]))
    return net.exact("Slice", x, start, net.exact("Add", start, [length]), [axis])


def split(net: Network, x: Tensor) -> Tensor:
    axis = net.axis(x)
    cuts = sorted(net.random.randint(0, x.shape[axis]) for _ in range(net.random.randint(1, 3)))
    sizes = np.diff([0, *cuts, x.shape[axis]])
    parts = net.node("Split", [x, sizes], {"axis": axis}, results=len(sizes), rounds=False)
    net.pool += parts[1:]
    return parts[0]


def concat(net: Network, x: Tensor) -> Tensor:
    axis = net.axis(x) % x.rank

    def others(y: Tensor) -> tuple[object, ...]:
        return y.dtype, y.rank, y.shape[:axis], y.shape[axis + 1 :]

    parts = [x]
    for _ in range(net.random.randint(1, 3)):
        shape = [*x.shape[:axis], net.random.randint(0, 5), *x.shape[axis + 1 :]]
        if net.chance(0.6):
            parts.append(net.random.choice([y for y in [*net.pool, x] if others(y) == others(x)]))
        else:
            parts.append(net.given(net.values(x.dtype, shape) if net.chance(0.7) else np.zeros(shape, x.dtype)))
    return net.exact("Concat", *net.random.sample(parts, len(parts)), axis=axis)


def pad(net: Network, x: Tensor) -> Tensor:
    require(x.value.size > 0)
    axes = net.axes(x)
    mode = net.random.choice(["constant", "constant", "edge", "reflect", "wrap"])
    if mode != "constant":
        amounts = [net.random.randint(0, min(3, x.shape[axis] - 1)) for axis in axes * 2]
        return net.exact("Pad", x, amounts, None, axes, mode=mode)
    amounts = [net.random.randint(-(x.shape[axis] > 2), 3) for axis in axes * 2]
    return net.exact("Pad", x, amounts, net.given(net.values(x.dtype, [])) if net.chance(0.5) else None, axes)


def repeat(net: Network, x: Tensor) -> Tensor:
    require(x.rank > 0)
    if net.chance(0.5):
        return net.exact("Tile", x, [net.random.choice([1, 1, 2, 3]) for _ in x.shape])
    shape = [net.random.randint(1, 5) if extent == 1 else net.random.choice([1, extent]) for extent in x.shape]
    return net.exact("Expand", x, [2] * net.chance(0.3) + shape)


def blocks(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 4)
    size = net.random.choice([2, 2, 3])
    if x.shape[1] % size**2 == 0:
        return net.exact("DepthToSpace", x, blocksize=size, mode=net.random.choice(["DCR", "CRD"]))
    return net.exact("SpaceToDepth", x, blocksize=size)


def triangle(net: Network, x: Tensor) -> Tensor:
    return net.exact("Trilu", x, net.given(net.integers(-3, 3, [])), upper=net.random.randint(0, 1))


def indices(net: Network, extent: int, shape: Shape) -> Tensor:
    """Constant ones are often regular, since the passes look for those."""
    if extent > 0 and net.chance(0.3):
        regular = net.random.randrange(extent) + np.arange(math.prod(shape)) * net.random.choice([0, 1, 1, 2, -1])
        return net.constant(np.asarray(regular.reshape(shape) % extent))
    return net.given(net.integers(-extent, extent - 1, shape, net.random.choice(["int32", "int64"])), constant=0.4)


def gather(net: Network, x: Tensor) -> Tensor:
    axis = net.axis(x)
    if net.chance(0.3):
        shape = [net.random.randint(min(extent, 1), extent) for extent in x.shape]
        shape[axis] = net.random.randint(1, 9)
        return net.exact("GatherElements", x, indices(net, x.shape[axis], shape), axis=axis)
    shape = [net.random.randint(1, 9) for _ in range(net.random.randint(0, 2))]
    return net.exact("Gather", x, indices(net, x.shape[axis], shape), axis=axis)


def gather_nd(net: Network, x: Tensor) -> Tensor:
    require(x.rank > 0 and x.value.size > 0)
    batch = net.random.randint(0, min(x.rank - 1, 2))
    shape = [*x.shape[:batch], net.random.randint(1, 5)]
    columns = [net.integers(-n, n - 1, shape) for n in x.shape[batch : net.random.randint(batch + 1, x.rank)]]
    return net.exact("GatherND", x, net.given(np.stack(columns, -1), constant=0.4), batch_dims=batch)


def scatter(net: Network, x: Tensor) -> Tensor:
    require(x.rank > 0 and x.value.size > 0)
    reduction = net.random.choice(["none", "none", "add", "mul", "min", "max"])
    attributes: dict[str, object] = {"reduction": reduction}
    if net.chance(0.5):
        kind, outer = "ScatterND", x.shape[: net.random.randint(1, x.rank)]
        count = net.random.randint(1, min(math.prod(outer), 12))
        rows = net.numbers.choice(math.prod(outer), count, replace=reduction != "none")
        places = np.stack(np.unravel_index(np.sort(rows) if net.chance(0.5) else rows, outer), -1)
        shape = (count, *x.shape[len(outer) :])
    else:
        kind, axis = "ScatterElements", net.axis(x)
        shuffled = np.argsort(net.numbers.random(x.shape), axis)
        places = shuffled[tuple(slice(net.random.randint(1, extent)) for extent in x.shape)]
        shape, attributes["axis"] = places.shape, axis
    operands = [x, net.given(places, constant=0.5), net.given(net.values(x.dtype, shape), constant=0.3)]
    return net.node(kind, operands, attributes, rounds=reduction in ("add", "mul"))[0]


def embedding(net: Network, x: Tensor) -> Tensor:
    """The data choose the rows."""
    rows = net.random.randint(2, 9)
    chosen = net.exact("Mod", cast(net, x, np.int64), rows)
    if net.chance(0.5):
        return net.exact("OneHot", chosen, rows, net.values("float32", [2]), axis=net.random.randint(-1, x.rank))
    return net.exact("Gather", net.values("float32", [rows, net.random.randint(1, 9)]), chosen)


def reverse_sequence(net: Network, x: Tensor) -> Tensor:
    require(x.rank > 1 and x.value.size > 0)
    time = net.random.randint(0, 1)
    lengths = net.given(net.integers(1, x.shape[time], [x.shape[1 - time]]), constant=0.4)
    return net.exact("ReverseSequence", x, lengths, time_axis=time, batch_axis=1 - time)


def shuffle_channels(net: Network, x: Tensor) -> Tensor:
    require(x.rank in (3, 4) and x.shape[1] % 2 == 0)
    halves = reshape(net, x, [x.shape[0], 2, x.shape[1] // 2, *x.shape[2:]])
    return reshape(net, net.exact("Transpose", halves, perm=[0, 2, 1, *range(3, halves.rank)]), x.shape)


RECIPES = {
    transpose: 6,
    regroup: 5,
    computed_shape: 1,
    strided_slice: 5,
    moving_slice: 0.7,
    split: 2,
    concat: 4,
    pad: 3,
    repeat: 2,
    blocks: 1.5,
    triangle: 0.5,
    gather: 3,
    gather_nd: 1,
    scatter: 2,
    embedding: 1,
    reverse_sequence: 0.4,
    shuffle_channels: 1,
}
