"""Builds a graph node by node, and runs each node in ONNX Runtime at once.

Every tensor has two twins: its value if each rounding before it had been far worse, in opposite directions. A node is
rejected if its twins stray from it. So no result hangs on a tie, a threshold or a cancellation, and one tight tolerance
serves all graphs. A node that ONNX Runtime refuses is rejected too, so recipes need not know the types it supports.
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

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = Sequence[int]

MOST_ELEMENTS = 40_000
MOST_RANK = 6
LARGEST = 1e4  # So that nothing wide overflows, and float16 holds every number.
EXTENTS = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 65]
TYPES = ["float32"] * 12 + ["float16", "float64", "int64", "int32", "int32", "int16", "int8", "uint8", "uint16", "bool"]


class Rejected(Exception):
    """The recipe does not suit its operands."""


def require(condition: object) -> None:
    if not condition:
        raise Rejected


def magnitude(array: Array) -> float:
    return float(np.abs(array.astype(np.float64)).max(initial=0))


def tolerance(array: Array) -> float:
    """The difference that is allowed in any element."""
    share = {"float16": 2**-7, "float32": 1e-4, "float64": 1e-4}.get(array.dtype.name, 0)
    return share * magnitude(array)


def distance(a: Array, b: Array) -> float:
    return magnitude(a.astype(np.float64) - b)


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    value: Array
    twins: tuple[Array, Array]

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

    def integers(self, low: int, high: int, shape: Shape, dtype: DTypeLike = np.int64) -> Array:
        require(low <= high)
        return np.asarray(self.numbers.integers(low, high, shape, endpoint=True)).astype(dtype)

    def tensor(self, value: Array, twins: tuple[Array, Array] | None = None) -> Tensor:
        name = f"t{next(self.names)}"
        self.own.add(name)
        return Tensor(name, value, twins or (value, value))

    def input(self, value: Array) -> Tensor:
        if self.parent:
            return self.parent.input(value)
        self.inputs.append(self.tensor(value))
        return self.inputs[-1]

    def constant(self, value: Array, *, blurred: bool = False) -> Tensor:
        """Blurring a scale finds the ties in a rounding that happens inside a node."""
        tensor = self.tensor(value, self.blur(value, (value, value), magnitude(value)) if blurred else None)
        self.constants[tensor.name] = numpy_helper.from_array(value, tensor.name)
        return tensor

    def given(self, value: Array, constant: float = 0.7) -> Tensor:
        return self.constant(value) if self.chance(constant) else self.input(value)

    def blur(self, value: Array, twins: Sequence[Array], scale: float) -> tuple[Array, Array]:
        if value.dtype.kind != "f":
            return twins[0], twins[1]
        size = scale * (2**-10 if value.dtype == np.float16 else 4e-6)
        noise = self.numbers.choice([-size, -0.6 * size, 0.6 * size, size], value.shape)
        return np.asarray(twins[0] + noise, value.dtype), np.asarray(twins[1] - noise, value.dtype)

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
        values, *twins = self.evaluate(node, list(read.values()))

        made = []
        for name, value, *pair in zip(outputs, values, *twins, strict=True):
            require(value.size <= MOST_ELEMENTS and value.ndim <= MOST_RANK)
            require(magnitude(value) <= LARGEST or (value.dtype.kind != "f" and magnitude(value) < 2**20))
            require(all(twin.shape == value.shape for twin in pair))
            scale = max(magnitude(x) for x in [value, *(x.value for x in read.values() if x.is_float)])
            blurred = self.blur(value, pair, scale) if rounds else (pair[0], pair[1])
            require(all(distance(twin, value) <= tolerance(value) / 2 for twin in blurred))
            made.append(Tensor(name, value, blurred))
        self.nodes.append(node)
        self.captured |= {name: x for name, x in read.items() if name not in self.own}
        self.own.update(outputs)
        return made

    def evaluate(self, node: onnx.NodeProto, read: list[Tensor]) -> list[list[Array]]:
        """The results for the operands' values, and for each of their twins."""
        outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
        feeds = [{x.name: x.value for x in read}]
        if any(x.twins[0] is not x.value for x in read):
            feeds += [{x.name: x.twins[side] for x in read} for side in (0, 1)]
        try:
            session = start_session(self.model(helper.make_graph([node], "node", [x.info() for x in read], outputs)))
            results = [session.run(None, feed) for feed in feeds]
        except Exception as refusal:  # Its exceptions have no common base.
            raise Rejected from refusal
        return results if len(results) == 3 else results * 3

    def graph(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> onnx.GraphProto:
        return helper.make_graph(
            self.nodes, "graph", [x.info() for x in inputs], [x.info() for x in outputs], list(self.constants.values())
        )

    def model(self, graph: onnx.GraphProto) -> onnx.ModelProto:
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=11)
