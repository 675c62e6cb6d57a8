"""Recipes whose results hang on each operation being rounded as it is written, and on each sum keeping to its terms."""

import numpy as np

from .layers import convolution, matrix_product
from .network import Network, Tensor
from .shaping import cast, floats, narrower

SIZES = [1, 1, -1, 2, 3, 255, 127.5, 0.1, 1e-3, 1e-8, 1e4, -1e9]


def picked(net: Network, x: Tensor) -> Tensor:
    """Sometimes the same elements out of a product, so that what follows becomes its epilogue."""
    if net.chance(0.6):
        return x
    return net.exact("MatMul", x, net.numbers.permutation(np.eye(x.shape[-1], dtype=np.float32)))


def masked_softmax(net: Network, x: Tensor) -> Tensor:
    x = cast(net, floats(net, x, 2, 3, 4), np.float32)
    mask = picked(net, net.input(net.masks(np.float32, x.shape)))
    hidden = net.op("Mul", net.op("Sub", np.float32(1), mask), np.float32(net.random.choice([-1e4, -1e9])))
    scores = net.op("Add", hidden, net.values(np.float32, x.shape[-1:]))
    return net.op("Softmax", net.op("Add", scores, x) if net.chance(0.5) else scores)


def epsilon(net: Network, _: Tensor) -> Tensor:
    x = picked(net, net.input(np.clip(net.boundaries(np.float32, net.shape(2)), -1, 1)))
    x = net.op("Add", x, np.float32(1)) if net.chance(0.5) else net.op("Sub", np.float32(1), x)
    x = net.op("Div", x, np.float32(net.random.choice([2, 3])))
    return net.op(net.random.choice(["Log", "Reciprocal", "Sqrt"]), net.op("Add", x, np.float32(1e-8)))


def full_scale(net: Network, _: Tensor) -> Tensor:
    top = net.random.choice([255, 41, 1023, 65535])
    x = picked(net, net.input(np.minimum(net.integers(0, 2 * top, net.shape(2)), top).astype(np.float32)))
    return net.op("Sqrt", net.op("Sub", np.float32(1), net.op("Div", x, np.float32(top))))


def equal_products(net: Network, _: Tensor) -> Tensor:
    values = net.values(np.float32, net.shape(2))
    a, b = net.input(values), net.input(values * net.masks(np.float32, values.shape))
    return net.op("Sqrt", net.op("Sub", net.op("Mul", a, a), net.op("Mul", b, b)))


def shifts_and_scales(net: Network, x: Tensor) -> Tensor:
    x = cast(net, x, np.float32)
    if net.chance(0.5):
        x = net.random.choice([convolution, matrix_product])(net, x)
    for _ in range(net.random.randint(2, 4)):
        constant = np.asarray(net.numbers.choice(SIZES, narrower(net, x.shape) if net.chance(0.3) else []), np.float32)
        kind = net.random.choice(["Add", "Sub", "Mul", "Div"])
        x = net.op(kind, constant, x) if kind != "Div" and net.chance(0.3) else net.op(kind, x, constant)
    return x


def outlier_among_pixels(net: Network, _: Tensor) -> Tensor:
    """With enough channels and pixels for Winograd's method."""
    channels, side = net.random.choice([8, 16, 32]), net.random.choice([8, 13, 16])
    x = net.input(net.outliers(np.float32, [1, channels, side, side]))
    return net.op("Conv", x, net.values(np.float32, [channels, channels, 3, 3], 0.1), pads=[1] * 4)


RECIPES = {
    masked_softmax: 2,
    epsilon: 1,
    full_scale: 1,
    equal_products: 1,
    shifts_and_scales: 6,
    outlier_among_pixels: 1,
}
