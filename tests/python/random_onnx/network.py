"""Builds a graph node by node, and runs each node in ONNX Runtime at once.

Every tensor has twins: its value if each rounding before it had been far worse, in pairs of opposite directions. How
far an element's twins stray sets its tolerance, so an element that nothing has rounded must be equal. A node is
rejected if its twins stray far even beside its largest element, so no result hangs on a tie or a threshold. A node that
ONNX Runtime refuses is rejected too, so recipes need not know the types it supports.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx
import onnxruntime
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

from . import roundings

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = Sequence[int]

MOST_ELEMENTS = 40_000
MOST_RANK = 6
LARGEST = 1e12  # So that no product overflows.
TWINS = 6
BOUNDARIES = [0, 1, -1, 0.5, -0.5, 2, 3, -3, 6, 127, -128, 255]
EXTENTS = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 65]
TYPES = ["float32"] * 12 + ["float16", "float64", "int64", "int32", "int32", "int16", "int8", "uint8", "uint16", "bool"]


class Rejected(Exception):
    """The recipe does not suit its operands."""


def require(condition: object) -> None:
    if not condition:
        raise Rejected


def sizes(array: Array) -> Array:
    return np.abs(array.astype(np.float64))


def magnitude(array: Array) -> float:
    return float(sizes(array).max(initial=0))


def widest_tolerance(array: Array) -> float:
    """No element may differ by more, whatever its twins say."""
    share = {"float16": 2**-7, "float32": 1e-4, "float64": 1e-4}.get(array.dtype.name, 0)
    return share * magnitude(array)


def distance(a: Array, b: Array) -> float:
    return magnitude(a.astype(np.float64) - b)


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    value: Array
    twins: Sequence[Array]

    @property
    def is_exact(self) -> bool:
        return all(np.array_equal(twin, self.value) for twin in self.twins)

    def tolerance(self) -> Array:
        """For each element. Twins are off by 4e-6 of a sum's terms, which makes this 1e-4 of them."""
        strays = np.max([np.abs(twin.astype(np.float64) - self.value) for twin in self.twins], axis=0)
        if self.dtype == np.float16 and not self.is_exact:
            # So few digits let two blurs cancel exactly.
            strays = np.maximum(strays, sizes(self.value) * 2**-11)
        return np.asarray(np.minimum(25 * strays + np.finfo(np.float32).tiny, widest_tolerance(self.value)))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def rank(self) -> int:
        return self.value.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value.dtype

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    def info(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, type_code(self.dtype), self.shape)


# None is an operand that is left out, and anything but a tensor a constant.
Operand: TypeAlias = Tensor | Array | np.generic | Sequence[int] | int | None


def type_code(dtype: DTypeLike) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def start_session(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


class Network:
    """A graph, or with a `parent` the body of a node."""

    def __init__(self, seed: int, parent: "Network | None" = None) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.parent = parent
        self.opset: int = parent.opset if parent else self.random.choice([18, 19, 21, 21, 22, 23])
        self.names: Iterator[int] = parent.names if parent else itertools.count()
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self.inputs: list[Tensor] = []
        # What a recipe may start from, and the enclosing graphs' tensors that the nodes read.
        self.pool: list[Tensor] = list(parent.pool) if parent else []
        self.captured: dict[str, Tensor] = {}
        self.own: set[str] = set()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def axis(self, x: Tensor) -> int:
        require(x.rank > 0)
        return self.random.randrange(-x.rank, x.rank)

    def axes(self, x: Tensor) -> list[int]:
        require(x.rank > 0)
        chosen = self.random.sample(range(x.rank), self.random.randint(1, x.rank))
        return [axis - x.rank * self.chance(0.3) for axis in chosen]

    def extent(self) -> int:
        return self.random.choice(EXTENTS)

    def shape(self, rank: int) -> list[int]:
        most = 12_000 if self.chance(0.15) else 1_500
        while np.prod(shape := [self.extent() for _ in range(rank)]) > most:
            pass
        return shape

    def values(self, dtype: DTypeLike, shape: Shape, scale: float = 1) -> Array:
        """Floats are sometimes multiples of a half, which makes ties and zeros."""
        require(np.prod(shape) <= 4 * MOST_ELEMENTS)
        kind = np.dtype(dtype).kind
        if kind == "f":
            normal = np.asarray(self.numbers.standard_normal(shape))
            return np.asarray((np.round(normal * 2) / 2 if self.chance(0.2) else normal) * scale, dtype)
        return self.integers({"b": 0, "u": 0, "i": -9}[kind], 1 if kind == "b" else 9, shape, dtype)

    def masks(self, dtype: DTypeLike, shape: Shape) -> Array:
        return np.asarray(self.numbers.random(shape) < 0.8, dtype)

    def boundaries(self, dtype: DTypeLike, shape: Shape) -> Array:
        return np.asarray(self.numbers.choice(BOUNDARIES, shape), dtype)

    def outliers(self, dtype: DTypeLike, shape: Shape) -> Array:
        values = self.values(dtype, shape)
        widest = 3 if values.dtype == np.float16 else 7
        for position in self.random.sample(range(values.size), min(values.size, 3)):
            values.flat[position] *= 10.0 ** self.random.choice([-widest, 2, 3, widest])
        return values

    def awkward_values(self, dtype: DTypeLike, shape: Shape) -> Array:
        """Half the time, for floats."""
        kinds = [self.masks, self.boundaries, self.outliers]
        awkward = np.dtype(dtype).kind == "f" and self.chance(0.5)
        return self.random.choice(kinds)(dtype, shape) if awkward else self.values(dtype, shape)

    def integers(self, low: int, high: int, shape: Shape, dtype: DTypeLike = np.int64) -> Array:
        require(low <= high)
        return np.asarray(self.numbers.integers(low, high, shape, endpoint=True)).astype(dtype)

    def tensor(self, value: Array, twins: Sequence[Array] | None = None) -> Tensor:
        name = f"t{next(self.names)}"
        self.own.add(name)
        return Tensor(name, value, twins or [value] * TWINS)

    def input(self, value: Array) -> Tensor:
        if self.parent:
            return self.parent.input(value)
        self.inputs.append(self.tensor(value))
        return self.inputs[-1]

    def constant(self, value: Array, *, blurred: bool = False) -> Tensor:
        """Blurring a scale finds the ties in a rounding that happens inside a node."""
        tensor = self.tensor(value, self.blur([value] * TWINS, magnitude(value)) if blurred else None)
        self.constants[tensor.name] = numpy_helper.from_array(value, tensor.name)
        return tensor

    def given(self, value: Array, constant: float = 0.7) -> Tensor:
        return self.constant(value) if self.chance(constant) else self.input(value)

    def blur(self, twins: Sequence[Array], size: Array | float) -> Sequence[Array]:
        """Moves each element by a share of `size`."""
        like = twins[0]
        if like.dtype.kind != "f":
            return twins
        step = np.maximum(size * 2**-9.5, 2**-23) if like.dtype == np.float16 else size * 4e-6
        shape = (TWINS // 2, *like.shape)
        noise = self.numbers.uniform(0.5, 1, shape) * self.numbers.choice([-1, 1], shape) * step
        with np.errstate(over="ignore"):
            return [np.asarray(twin + noise[i // 2] * (-1) ** i, like.dtype) for i, twin in enumerate(twins)]

    def rounded(self, kind: str, value: Array, twins: Sequence[Array], read: Sequence[Tensor]) -> Sequence[Array]:
        if kind in roundings.AS_WRITTEN and value.dtype != np.float16 and all(x.is_exact for x in read):
            return twins
        if kind in roundings.AS_WRITTEN | roundings.RELATIVE | roundings.SUMS:
            return self.blur(twins, sizes(value))
        if kind in roundings.SATURATING:
            return self.blur(twins, 1)
        largest = max(magnitude(x) for x in [value, *(x.value for x in read if x.is_float)])
        return self.blur(twins, max(largest, 1) if kind in roundings.WITH_ONE else largest)

    def exact(self, kind: str, *operands: Operand, **attributes: Any) -> Tensor:
        """For an operator that does not round."""
        return self.node(kind, operands, attributes, rounds=False)[0]

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> Tensor:
        return self.node(kind, operands, attributes)[0]

    def node(
        self,
        kind: str,
        operands: Sequence[Operand],
        attributes: dict[str, Any],
        *,
        results: int = 1,
        rounds: bool = True,
        captured: Sequence[Tensor] = (),
    ) -> list[Tensor]:
        tensors = [x if x is None or isinstance(x, Tensor) else self.constant(np.asarray(x)) for x in operands]
        domain, _, kind = kind.rpartition(".")
        outputs = [f"t{next(self.names)}" for _ in range(results)]
        node = helper.make_node(kind, [x.name if x else "" for x in tensors], outputs, domain=domain, **attributes)
        read = {x.name: x for x in [*tensors, *captured] if x}
        terms = list(read.values())
        if rounds and kind in roundings.SUMS:
            terms = [Tensor(x.name, x.value, self.blur(x.twins, sizes(x.value))) for x in terms]
        values, *all_twins = self.evaluate(node, terms)

        made = []
        for name, value, *twins in zip(outputs, values, *all_twins, strict=True):
            require(value.size <= MOST_ELEMENTS and value.ndim <= MOST_RANK)
            require(magnitude(value) <= (LARGEST if value.dtype.kind == "f" else 2**20))
            require(all(twin.shape == value.shape for twin in twins))
            blurred = self.rounded(kind, value, twins, terms) if rounds else twins
            require(all(distance(twin, value) <= widest_tolerance(value) / 2 for twin in blurred))
            made.append(Tensor(name, value, blurred))
        self.nodes.append(node)
        self.captured |= {name: x for name, x in read.items() if name not in self.own}
        self.own.update(outputs)
        return made

    def evaluate(self, node: onnx.NodeProto, read: list[Tensor]) -> list[list[Array]]:
        """The results for the operands' values, and for each of their twins."""
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        feeds = [{x.name: x.value for x in read}]
        if not all(x.is_exact for x in read):
            feeds += [{x.name: x.twins[side] for x in read} for side in range(TWINS)]
        try:
            session = start_session(self.model(helper.make_graph([node], "node", [x.info() for x in read], outputs)))
            results = [session.run(None, feed) for feed in feeds]
        except Exception as refusal:  # Its exceptions have no common base.
            raise Rejected from refusal
        return results if len(results) > 1 else results * (1 + TWINS)

    def graph(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> onnx.GraphProto:
        return helper.make_graph(
            self.nodes, "graph", [x.info() for x in inputs], [x.info() for x in outputs], list(self.constants.values())
        )

    def model(self, graph: onnx.GraphProto) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)
