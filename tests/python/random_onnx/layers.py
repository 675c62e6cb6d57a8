"""Recipes for convolutions, pools, matrix products, resampling and recurrent layers."""

import math
from typing import Any

import numpy as np

from .network import Network, Shape, Tensor, require
from .shaping import floats, narrower, reshape


def weights(net: Network, x: Tensor, shape: Shape, terms: int) -> Tensor:
    """Some have channels of zeros, as trained ones do."""
    values = net.values(x.dtype, shape, 1 / math.sqrt(terms))
    if net.chance(0.15):
        values[net.numbers.random(shape[0]) < 0.5] = 0
    return net.given(values, constant=0.9)


def window(net: Network, x: Tensor, *, dilates: bool = True) -> dict[str, Any]:
    """The attributes of a window that fits into `x`."""
    extents = x.shape[2:]
    if net.chance(0.3):
        return {"kernel_shape": [3] * len(extents), "pads": [1] * 2 * len(extents)}
    sizes = [net.random.choice([1, 1, 2, 3, 3, 4, 5, 7]) for _ in extents]
    attributes: dict[str, Any] = {"kernel_shape": sizes, "strides": net.random.choices([1, 1, 2, 3], k=len(extents))}
    if net.chance(0.15):
        require(all(size >= stride for size, stride in zip(sizes, attributes["strides"], strict=True)))
        return attributes | {"auto_pad": net.random.choice(["SAME_UPPER", "SAME_LOWER"])}
    attributes["pads"] = pads = [net.random.randrange(size) for size in sizes * 2]
    dilations = [2 if dilates and extent > 1 and net.chance(0.15) else 1 for extent in extents]
    for axis, extent in enumerate(extents):
        require((sizes[axis] - 1) * dilations[axis] < extent + pads[axis] + pads[axis + len(extents)])
    return attributes | ({"dilations": dilations} if 2 in dilations else {})


def filter_for(net: Network, x: Tensor) -> tuple[list[int], dict[str, Any]]:
    """The shape of a convolution's weights, and its attributes."""
    channels = x.shape[1]
    groups = net.random.choice([1, 1, 1, channels, net.random.choice([n for n in (1, 2, 3, 4) if channels % n == 0])])
    outputs = net.extent() if groups == 1 else groups * net.random.choice([1, 1, 1, 2, 3])
    attributes = window(net, x)
    attributes["group"] = groups
    return [outputs, channels // groups, *attributes["kernel_shape"]], attributes


def convolution(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 3, 4, 4, 5)
    shape, attributes = filter_for(net, x)
    bias = net.given(net.values(x.dtype, shape[:1]), constant=0.9) if net.chance(0.7) else None
    return net.op("Conv", x, weights(net, x, shape, math.prod(shape[1:])), bias, **attributes)


def transposed_convolution(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 3, 4, 4)
    (outputs, inputs, *sizes), attributes = filter_for(net, x)
    if "strides" in attributes and "pads" in attributes:
        attributes["output_padding"] = [net.random.randrange(stride) for stride in attributes["strides"]]
    filters = weights(net, x, [x.shape[1], outputs // attributes["group"], *sizes], inputs)
    return net.op("ConvTranspose", x, filters, net.values(x.dtype, [outputs]), **attributes)


def pool(net: Network, x: Tensor) -> Tensor:
    x = x if x.dtype in (np.int8, np.uint8) and x.rank > 2 and x.value.size > 0 else floats(net, x, 3, 4, 4, 5)
    kind = net.random.choice(["MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool"])
    if net.chance(0.2):
        return net.op("Global" + kind, x)
    attributes = window(net, x)
    if "pads" in attributes and net.chance(0.3):
        attributes["ceil_mode"] = 1
    if kind == "AveragePool":
        attributes["count_include_pad"] = net.random.randint(0, 1)
    return net.node(kind, [x], attributes, rounds=kind != "MaxPool")[0]


def matrix_product(net: Network, x: Tensor) -> Tensor:
    x = x if x.dtype in (np.int32, np.int64) else floats(net, x)
    require(x.rank > 0 and x.value.size > 0)
    batch = narrower(net, x.shape[:-2]) if net.chance(0.3) else []
    if x.rank > 1 and net.chance(0.2):
        return net.op("MatMul", weights(net, x, [*batch, net.extent(), x.shape[-2]], x.shape[-2]), x)
    shape = [x.shape[-1]] if net.chance(0.1) else [*batch, x.shape[-1], net.extent()]
    return net.op("MatMul", x, weights(net, x, shape, x.shape[-1]))


def gemm(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 2)
    first, second = net.random.randint(0, 1), net.random.randint(0, 1)
    rows, depth, columns = x.shape[first], x.shape[1 - first], net.extent()
    filters = weights(net, x, [columns, depth] if second else [depth, columns], depth)
    bias = net.given(net.values(x.dtype, narrower(net, [rows, columns]))) if net.chance(0.8) else None
    alpha, beta = net.random.choices([1.0, 1.0, 0.5, -2.0], k=2)
    return net.op("Gemm", x, filters, bias, transA=first, transB=second, alpha=alpha, beta=beta)


def einsum(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 1, 2, 3, 4)
    extents = dict(zip("abcd", x.shape, strict=False)) | {"z": net.random.randint(1, 9)}
    second = net.random.sample(list(extents), net.random.randint(1, min(len(extents), 3)))
    letters = sorted({*"abcd"[: x.rank], *second})
    result = net.random.sample(letters, net.random.randint(1, len(letters)))
    # ONNX Runtime adds the terms one by one, and over a longer sum its own error can pass the tolerance.
    require(math.prod(extents[c] for c in letters if c not in result) <= 2048)
    equation = f"{'abcd'[: x.rank]},{''.join(second)}->{''.join(result)}"
    return net.op("Einsum", x, net.given(net.values(x.dtype, [extents[c] for c in second])), equation=equation)


def attention(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 4)
    keys, values = (net.op("MatMul", x, weights(net, x, [x.shape[-1]] * 2, x.shape[-1])) for _ in range(2))
    if net.opset >= 23:
        return net.op("Attention", x, keys, values, is_causal=net.random.randint(0, 1))
    scores = net.op("MatMul", x, net.exact("Transpose", keys, perm=[0, 1, 3, 2]))
    return net.op("MatMul", net.op("Softmax", net.op("Div", scores, x.dtype.type(x.shape[-1]))), values)


def resize(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 4)
    mode = net.random.choice(["nearest", "linear", "linear", "cubic"])
    attributes = {
        "mode": mode,
        "coordinate_transformation_mode": net.random.choice(["half_pixel", "asymmetric", "pytorch_half_pixel"]),
        "nearest_mode": net.random.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
    }
    if mode != "nearest" and net.chance(0.5):
        if net.chance(0.4):
            attributes["coordinate_transformation_mode"] = "align_corners"
        return net.op("Resize", x, None, None, [*x.shape[:2], net.extent() + 1, net.extent() + 1], **attributes)
    # A nearest pixel can be a tie that no twin sees, so the coordinates are kept exact.
    scales = [net.random.choice([1, 2, 2, 4] + [0.5] * (extent % 2 == 0)) for extent in x.shape[2:]]
    require(scales != [1, 1])
    return net.node("Resize", [x, None, np.array([1, 1, *scales], np.float32)], attributes, rounds=mode != "nearest")[0]


def grid_sample(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 4)
    require(net.opset >= 20)
    points = net.numbers.uniform(-1.3, 1.3, [x.shape[0], net.random.randint(1, 5), net.random.randint(1, 5), 2])
    attributes = {
        "mode": net.random.choice(["linear", "nearest", "cubic"]),
        "padding_mode": net.random.choice(["zeros", "border", "reflection"]),
        "align_corners": net.random.randint(0, 1),
    }
    grid = net.op("Mul", net.given(points.astype(x.dtype), constant=0.2), x.dtype.type(0.9))
    return net.op("GridSample", x, grid, **attributes)


def recurrent(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 3)
    steps, batch, features = x.shape
    kind, gates = net.random.choice([("LSTM", 4), ("GRU", 3), ("RNN", 1)])
    direction = net.random.choice(["forward", "forward", "reverse", "bidirectional"])
    ways, hidden = 1 + (direction == "bidirectional"), net.random.randint(1, 17)
    operands = [
        x,
        weights(net, x, [ways, gates * hidden, features], features),
        weights(net, x, [ways, gates * hidden, hidden], 4 * hidden),
        net.given(net.values(x.dtype, [ways, 2 * gates * hidden], 0.3)) if net.chance(0.7) else None,
        net.given(net.integers(1, steps, [batch], np.int32)) if net.chance(0.3) else None,
        net.given(net.values(x.dtype, [ways, batch, hidden], 0.5), constant=0.3) if net.chance(0.5) else None,
    ]
    attributes: dict[str, Any] = {"hidden_size": hidden, "direction": direction}
    if kind == "GRU":
        attributes["linear_before_reset"] = net.random.randint(0, 1)
    every, last = net.node(kind, operands, attributes, results=2)
    return last if net.chance(0.4) else reshape(net, every, [steps, ways * batch, hidden])


RECIPES = {
    convolution: 12,
    transposed_convolution: 2.5,
    pool: 5,
    matrix_product: 5,
    gemm: 2,
    einsum: 1,
    attention: 0.7,
    resize: 2,
    grid_sample: 0.7,
    recurrent: 1.2,
}
