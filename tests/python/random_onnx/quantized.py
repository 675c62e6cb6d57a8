"""Recipes for quantised layers, as QDQ groups and as integer operators. They give floats again."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .layers import filter_for, window
from .network import Array, Network, Tensor, magnitude, require
from .shaping import cast, floats, partner


@dataclass(frozen=True)
class Quantized:
    stored: Tensor
    scale: Tensor
    zero: Tensor

    def operands(self) -> list[Tensor]:
        return [self.stored, self.scale, self.zero]

    def real(self, net: Network, **attributes: Any) -> Tensor:
        return net.op("DequantizeLinear", *self.operands(), **attributes)


def parameters(net: Network, largest: float, dtype: np.dtype[Any]) -> tuple[Tensor, Tensor]:
    """A scale that clips a little, and a zero point. Few counts make few ties."""
    require(largest > 0.01)
    scale = np.array(largest / net.random.uniform(20, 150), np.float32)
    zero = np.array(net.random.randint(-30, 30) + 128 * (dtype.kind == "u"), dtype)
    return net.constant(scale, blurred=True), net.constant(zero)


def quantize(net: Network, x: Tensor, dtype: np.dtype[Any]) -> Quantized:
    scale, zero = parameters(net, magnitude(x.value), dtype)
    return Quantized(net.op("QuantizeLinear", x, scale, zero), scale, zero)


def start(net: Network, x: Tensor, *ranks: int) -> Quantized:
    require(x.value.size <= 2000)
    dtype = np.dtype(net.random.choice(["int8", "uint8"]))
    return quantize(net, cast(net, floats(net, x, *ranks), np.float32), dtype)


def weights(net: Network, shape: list[int], axis: int) -> Quantized:
    """Of 7 bits, since ONNX Runtime's integer kernels saturate on larger ones."""
    channels = [shape[axis]] if net.chance(0.5) else []
    terms = np.prod(shape) / shape[axis]
    scale = np.asarray(net.numbers.uniform(0.01, 0.03, channels) / np.sqrt(terms), np.float32)
    parts: list[Array] = [net.integers(-63, 63, shape, np.int8), scale, np.zeros(channels, np.int8)]
    return Quantized(*map(net.constant, parts))


def qdq_convolution(net: Network, x: Quantized) -> Tensor:
    shape, attributes = filter_for(net, x.stored)
    filters = weights(net, shape, 0)
    scale = np.asarray(x.scale.value * filters.scale.value)
    bias = net.op("DequantizeLinear", net.integers(-999, 999, shape[:1], np.int32), scale, axis=0)
    return net.op("Conv", x.real(net), filters.real(net, axis=0), bias if net.chance(0.8) else None, **attributes)


def qdq_product(net: Network, x: Quantized) -> Tensor:
    return net.op("MatMul", x.real(net), weights(net, [x.stored.shape[-1], net.extent()], 1).real(net, axis=1))


def qdq_other(net: Network, x: Quantized) -> Tensor:
    real = x.real(net)
    kind = net.random.choice(["Add", "Mul", "Concat", "MaxPool", "AveragePool", "Sigmoid", "Softmax", "ReduceMean"])
    if kind in ("Add", "Mul"):
        return net.op(kind, real, quantize(net, partner(net, real), x.stored.dtype).real(net))
    if kind == "Concat":
        return net.exact(kind, real, quantize(net, real, x.stored.dtype).real(net), axis=net.axis(real))
    return net.op(kind, real, **(window(net, real, dilates=False) if "Pool" in kind else {}))


def qdq_layers(net: Network, x: Tensor) -> Tensor:
    quantized = start(net, x, 3, 4, 4)
    for _ in range(net.random.randint(1, 3)):
        real = net.random.choice([qdq_convolution, qdq_convolution, qdq_product, qdq_other, qdq_other])(net, quantized)
        quantized = quantize(net, net.exact("Relu", real) if net.chance(0.4) else real, quantized.stored.dtype)
    return quantized.real(net)


def integer_layer(net: Network, x: Tensor) -> Tensor:
    image = start(net, x, 3, 4, 4)
    convolves = net.chance(0.5)
    shape, attributes = filter_for(net, image.stored) if convolves else ([image.stored.shape[-1], net.extent()], {})
    filters = weights(net, shape, 0 if convolves else 1)
    kind = "Conv" if convolves else "MatMul"
    if net.chance(0.4):
        sums = net.exact(kind + "Integer", image.stored, filters.stored, image.zero, **attributes)
        return net.op("DequantizeLinear", sums, np.float32(1e-4))
    scale, zero = parameters(net, magnitude(x.value), image.stored.dtype)
    stored = net.op("QLinear" + kind, *image.operands(), *filters.operands(), scale, zero, **attributes)
    return Quantized(stored, scale, zero).real(net)


def weights_only(net: Network, x: Tensor) -> Tensor:
    x = cast(net, floats(net, x, 2, 3), np.float32)
    return net.op("MatMul", x, weights(net, [x.shape[-1], net.extent()], 1).real(net, axis=1))


def round_trip(net: Network, x: Tensor) -> Tensor:
    x = cast(net, floats(net, x), np.float32)
    if net.chance(0.5):
        return quantize(net, x, np.dtype(net.random.choice(["int8", "uint8", "int16", "uint16"]))).real(net)
    axis = net.axis(x)
    scale = net.numbers.uniform(0.02, 0.2, x.shape[axis]).astype(np.float32)
    zero = net.integers(-9, 9, scale.shape, np.int8)
    return net.op("DequantizeLinear", net.op("QuantizeLinear", x, scale, zero, axis=axis), scale, zero, axis=axis)


RECIPES = {qdq_layers: 7, integer_layer: 2.5, weights_only: 1, round_trip: 1}
