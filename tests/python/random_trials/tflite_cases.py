"""TFLite graphs in one of the four number formats, with the results of LiteRT's reference kernels."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from tflite_writer import F32, I8, I16, NONE, RELU, RELU6, RELU_N1_TO_1, SAME, U8, VALID, Format, Model, Tensor

from .case import Case

MOST_ELEMENTS = 20_000
SIGNAL_LENGTH = 120
UNIT = {"int8": Format("int8", 1 / 256, -128), "uint8": Format("uint8", 1 / 256), "int16": Format("int16", 2**-15)}
SIGNED_UNIT = UNIT | {"int8": Format("int8", 1 / 128), "uint8": Format("uint8", 1 / 128, 128)}
USUAL = {format.dtype: format for format in (F32, I8, U8, I16)}


def shortened(format: Format, bits: int = 10) -> Format:
    """Some releases of LiteRT multiply and divide scales in float32, and some in float64. With scales of few bits,
    and a divisor of one, they all agree."""
    if format.scale is None:
        return format
    fraction, exponent = math.frexp(format.scale)
    return Format(format.dtype, math.ldexp(round(fraction * 2**bits), exponent - bits), format.zero)


class Grower:
    """Every tensor in the pool is an image, [batch, height, width, channels]. In a signal, the height is time."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.model = Model()
        self.model.generator = np.random.default_rng(seed)
        self.is_signal = self.random.random() < 0.2
        self.operators: list[str] = []
        self.read: set[int] = set()
        self.off_by_one: set[int] = set()

        format = shortened(self.random.choice([F32, F32, I8, I8, I8, I8, U8, I16]))
        height = SIGNAL_LENGTH if self.is_signal else self.random.randint(1, 20)
        shape = [
            self.random.choice([1, 1, 1, 2]),
            height,
            self.random.randint(1, 3 if self.is_signal else 14),
            self.channels(),
        ]
        if format != F32 and self.random.random() < 0.3:
            self.pool = [self.op("QUANTIZE", [self.model.input(F32, shape)], shape, format)]
        else:
            self.pool = [self.model.input(format, shape)]

    def channels(self) -> int:
        return self.random.choice([1, 2, 3, 4, 5, 8, 8, 12, 16, 17, 32])

    def like(self, x: Tensor) -> Format:
        """Another quantisation of its type, for values of up to about 6."""
        return shortened(USUAL[x.format.dtype].scaled(self.random.uniform(0.6, 1.5), self.random.randint(-40, 40)))

    def activation(self) -> dict[str, int]:
        return {"fusedActivationFunction": self.random.choice([NONE, NONE, NONE, RELU, RELU, RELU6, RELU_N1_TO_1])}

    def op(
        self, name: str, inputs: list[Any], shape: Sequence[int], out: Format | None = None, **options: Any
    ) -> Tensor:
        if out and name in ("ABS", "HARD_SWISH", "LEAKY_RELU", "MUL", "RELU", "RELU6"):
            out = shortened(out, bits=1)
        self.operators.append(name)
        self.read.update(x.index for x in inputs if isinstance(x, Tensor))
        result: Tensor = self.model.op(name, inputs, out, shape=shape, **options)
        return result

    def window(self, x: Tensor, dilates: bool) -> tuple[list[int], list[int], dict[str, int]]:
        """Its size, the result's height and width, and its options."""
        sizes = self.random.choice([[1, 1], [3, 3], [3, 3], [self.random.randint(1, 5), self.random.randint(1, 5)]])
        strides = [1 if self.is_signal else self.random.choice([1, 1, 2, 3]), self.random.choice([1, 1, 2])]
        dilations = [self.random.choice([1, 1, 1, 2]) if dilates else 1 for _ in sizes]
        spans = [(size - 1) * dilation + 1 for size, dilation in zip(sizes, dilations, strict=True)]
        padding = self.random.choice([SAME, VALID]) if spans[0] <= x.shape[1] and spans[1] <= x.shape[2] else SAME
        extents = [math.ceil((x.shape[1 + i] - (spans[i] - 1) * (padding == VALID)) / strides[i]) for i in range(2)]
        options = {"padding": padding, "strideH": strides[0], "strideW": strides[1], **self.activation()}
        return (
            sizes,
            extents,
            options | ({"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]} if dilates else {}),
        )

    def weights(self, x: Tensor, shape: list[int], axis: int) -> list[Tensor]:
        """A filter that keeps the size of the values, and a bias."""
        reach = 1.7 * math.sqrt(shape[axis] / math.prod(shape))
        if x.format == F32:
            return [self.model.weights(F32, shape, -reach, reach), self.model.weights(F32, [shape[axis]], -1, 1)]
        is_unsigned = x.format.dtype == "uint8"
        count = 1 if is_unsigned or self.random.random() < 0.3 else shape[axis]
        scales = self.model.generator.uniform(0.5, 1.5, count) * reach / 127
        stored = (
            Format("uint8", tuple(scales), self.random.randint(110, 145))
            if is_unsigned
            else Format("int8", tuple(scales), 0, axis)
        )
        bias = Format("int64" if x.format.dtype == "int16" else "int32", tuple(scales * x.format.scale))
        most = int(1 / (scales.max() * x.format.scale))
        return [
            self.model.weights(stored, shape, None if is_unsigned else -127),
            self.model.weights(bias, [shape[axis]], -most, most),
        ]

    def convolution(self, x: Tensor) -> Tensor:
        (sizes, extents, options), channels = self.window(x, dilates=True), self.channels()
        operands = [x, *self.weights(x, [channels, *sizes, x.shape[3]], 0)]
        return self.op("CONV_2D", operands, [x.shape[0], *extents, channels], self.like(x), **options)

    def depthwise(self, x: Tensor) -> Tensor:
        (sizes, extents, options), multiplier = self.window(x, dilates=True), self.random.choice([1, 1, 1, 2])
        shape = [x.shape[0], *extents, x.shape[3] * multiplier]
        operands = [x, *self.weights(x, [1, *sizes, shape[3]], 3)]
        return self.op("DEPTHWISE_CONV_2D", operands, shape, self.like(x), depthMultiplier=multiplier, **options)

    def transposed(self, x: Tensor) -> Tensor:
        sizes, strides = ([self.random.randint(1, most) for _ in range(2)] for most in (4, 2))
        shape = [x.shape[0], x.shape[1] * strides[0], x.shape[2] * strides[1], self.channels()]
        filter, bias = self.weights(x, [shape[3], *sizes, x.shape[3]], 0)
        options = {"padding": SAME, "strideH": strides[0], "strideW": strides[1]}
        return self.op("TRANSPOSE_CONV", [shape, filter, x, bias], shape, self.like(x), **options)

    def pooling(self, x: Tensor) -> Tensor:
        sizes, extents, options = self.window(x, dilates=False)
        name, shape = self.random.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"]), [x.shape[0], *extents, x.shape[3]]
        return self.op(name, [x], shape, filterHeight=sizes[0], filterWidth=sizes[1], **options)

    def dense(self, x: Tensor) -> Tensor:
        """LiteRT requantises this one operator in double, so integers may be a count off, and go no further."""
        shape = [*x.shape[:3], self.channels()]
        operands = [x, *self.weights(x, [shape[3], x.shape[3]], 0)]
        y = self.op("FULLY_CONNECTED", operands, shape, self.like(x), keepNumDims=True, **self.activation())
        if x.format != F32:
            self.off_by_one.add(y.index)
        return y

    def product(self, x: Tensor) -> Tensor:
        if x.format.dtype == "uint8":
            return self.dense(x)
        out = shortened(self.like(x).scaled(3 * math.sqrt(x.shape[3])))
        y = self.op("BATCH_MATMUL", [x, x], [*x.shape[:3], x.shape[2]], out, adjY=True)
        factor = self.model.constant(
            0.2 / x.shape[3] if x.format == F32 else 100,
            x.format if x.format == F32 else shortened(Format(x.format.dtype, 0.002 / x.shape[3])),
        )
        return self.op("MUL", [y, factor], y.shape, self.like(x))

    def arithmetic(self, x: Tensor) -> Tensor:
        others = [
            y
            for y in self.pool
            if (y.shape, y.format.dtype) == (x.shape, x.format.dtype) and y.index not in self.off_by_one
        ]
        shape = self.random.choice([[], [x.shape[3]], [x.shape[2], 1]])
        other = self.random.choice(others) if self.random.random() < 0.6 else self.model.weights(self.like(x), shape)
        name = self.random.choice(["ADD", "ADD", "SUB", "MUL"])
        options = self.activation() | ({} if name == "MUL" else {"potScaleInt16": False})
        return self.op(name, [x, other], x.shape, self.like(x).scaled(2), **options)

    def function(self, x: Tensor) -> Tensor:
        names = ["RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "TANH", "SOFTMAX"]
        name = self.random.choice(
            names + ["HARD_SWISH"] * (x.format.dtype != "int16") + ["ABS"] * (x.format.dtype != "uint8")
        )
        fixed = {"LOGISTIC": UNIT, "SOFTMAX": UNIT, "TANH": SIGNED_UNIT}.get(name, {})
        options = {"LEAKY_RELU": {"alpha": 0.1875}, "SOFTMAX": {"beta": 1.0}}.get(name, {})
        if name == "HARD_SWISH" and x.format.scale and x.format.scale < 0.01:
            name = "RELU"
        return self.op(name, [x], x.shape, fixed.get(x.format.dtype, self.like(x)), **options)

    def conversion(self, x: Tensor) -> Tensor:
        """Never from floats that have been rounded, where a tie would decide."""
        if x.format == F32:
            return self.function(x)
        if self.random.random() < 0.4:
            return self.op("DEQUANTIZE", [x], x.shape, F32)
        others = {"int8": [I8, U8, I16], "uint8": [I8, U8], "int16": [I8, I16]}[x.format.dtype]
        return self.op(
            "QUANTIZE", [x], x.shape, shortened(self.random.choice(others).scaled(self.random.uniform(0.7, 1.3)))
        )

    def padding(self, x: Tensor) -> Tensor:
        pads = [[0, 0], *([self.random.randint(0, 2) for _ in range(2)] for _ in range(3))]
        return self.op("PAD", [x, pads], [extent + sum(pad) for extent, pad in zip(x.shape, pads, strict=True)])

    def join(self, x: Tensor) -> Tensor:
        axis = 3 if self.is_signal else self.random.randint(1, 3)
        shape = [extent * (1 + (i == axis)) for i, extent in enumerate(x.shape)]
        return self.op("CONCATENATION", [x, self.op("RELU", [x], x.shape)], shape, axis=axis)

    def cut(self, x: Tensor) -> Tensor:
        starts, steps = (
            [self.random.randrange(extent) // 2 for extent in x.shape],
            [self.random.choice([1, 1, 2]) for _ in x.shape],
        )
        shape = [len(range(*each)) for each in zip(starts, x.shape, steps, strict=True)]
        return self.op("STRIDED_SLICE", [x, starts, list(x.shape), steps], shape, beginMask=0)

    def rearrangement(self, x: Tensor) -> Tensor:
        order = [0, *self.random.sample([1, 2, 3], 3)]
        shape = [x.shape[axis] for axis in order]
        return (
            self.op("TRANSPOSE", [x, order], shape)
            if self.random.random() < 0.5
            else self.op("RESHAPE", [x, shape], shape)
        )

    def resize(self, x: Tensor) -> Tensor:
        size = [self.random.randint(1, 2 * extent) for extent in x.shape[1:3]]
        name = self.random.choice(["RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"])
        if name == "RESIZE_NEAREST_NEIGHBOR" or x.format.dtype == "uint8":
            # Where the factors are powers of two, no index or weight hangs on the rounding of a float.
            size = [2 * extent for extent in x.shape[1:3]]
        return self.op(name, [x, size], [x.shape[0], *size, x.shape[3]], halfPixelCenters=self.random.random() < 0.5)

    def reduction(self, x: Tensor) -> Tensor:
        axes = self.random.choice([[1, 2], [1, 2], [3], [1], [2, 3]])
        shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
        name = self.random.choice(["MEAN", "MEAN", "REDUCE_MAX", "REDUCE_MIN"])
        return self.op(name, [x, axes], shape, self.like(x) if name == "MEAN" else x.format, keepDims=True)

    def grow(self) -> None:
        recipes: list[Callable[[Tensor], Tensor]] = [self.convolution, self.depthwise, self.arithmetic] * 3
        recipes += [self.function, self.function, self.pooling, self.dense, self.conversion, self.padding, self.join]
        if not self.is_signal:
            recipes += [self.transposed, self.product, self.cut, self.rearrangement, self.resize, self.reduction]
        for _ in range(self.random.randint(2, 9)):
            usable = [x for x in self.pool if x.index not in self.off_by_one and math.prod(x.shape) <= MOST_ELEMENTS]
            usable = usable or self.pool[:1]
            x = usable[-1] if self.random.random() < 0.8 else self.random.choice(usable)
            self.pool.append(self.random.choice(recipes)(x))


def tflite_case(seed: int) -> Case:
    """Integers must be equal."""
    grower = Grower(seed)
    grower.grow()
    model = grower.model
    outputs = [x for x in grower.pool[1:] if x.index not in grower.read or grower.random.random() < 0.1]
    model.returns(*outputs)
    (expected,) = model.reference()
    names = [tensor.name for tensor in model.stored.tensors]
    input = names[model.stored.inputs[0]]
    least, block = grower.random.choice([("", 1), ("", 4), ("", 15), ("1..", 13)])
    return Case(
        "model.tflite",
        bytes(model),
        {input: model.steps[0][0]},
        {names[x.index]: array for x, array in zip(outputs, expected, strict=True)},
        [
            np.asarray(2e-5 * np.abs(array).max(initial=1) if x.format == F32 else x.index in grower.off_by_one, float)
            for x, array in zip(outputs, expected, strict=True)
        ],
        grower.operators,
        (f"--stream={input}:1={least}{block}",) * grower.is_signal,
        calls=SIGNAL_LENGTH // block if grower.is_signal else 1,
    )
