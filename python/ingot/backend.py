"""ONNX's standard backend interface: `ingot.backend.prepare(model).run(inputs)`.

Ingot fixes all shapes when it compiles, and here they arrive with the inputs. So a model is compiled when it first runs
with given shapes, and again for each value of an input that decides a shape, such as that of a Reshape.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

try:
    import onnx
    from onnx.backend import base
except ImportError as error:
    raise ImportError("ingot.backend needs the package onnx: pip install onnx") from error

from ._compile import inspect
from ._errors import InvalidError, UnsupportedError, UsageError
from ._inputs import as_array, in_order
from ._run import Model, load

__all__ = ["Backend", "BackendRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

_CACHED_MODELS = 32


class _Feed(NamedTuple):
    """What the compiled code depends on, of one input."""

    name: str
    shape: tuple[int, ...]
    contents: bytes | None = None
    """If it is compiled in."""


class BackendRep(base.BackendRep):
    """A model, and the code for the shapes that it last ran with. Threads may share one."""

    def __init__(self, model: onnx.ModelProto, options: Mapping[str, Any]) -> None:
        self._model = onnx.ModelProto()
        self._model.CopyFrom(model)
        self._options = options
        graph = self._model.graph
        self._declared = {value.name: value for value in graph.input}
        self._defaults = {tensor.name for tensor in graph.initializer}
        self._defaults |= {tensor.values.name for tensor in graph.sparse_initializer}
        self._outputs = base.namedtupledict("Outputs", [value.name for value in graph.output])
        self._cached_code = functools.lru_cache(_CACHED_MODELS)(self._compile)
        self._deciders: dict[tuple[_Feed, ...], set[str]] = {}

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list in the model's order, a dict by name, or a lone array. Outputs go by position or by name."""
        arrays = self._arrays(inputs)
        shapes = _feeds(arrays, set())
        if shapes not in self._deciders:
            self._deciders[shapes] = self._find_deciders(arrays)
        model = self._cached_code(_feeds(arrays, self._deciders[shapes]))
        results = model.run({tensor.name: arrays[tensor.name] for tensor in model.inputs})
        for tensor in model.outputs:
            if tensor.labels and tensor.dtype == "int64":
                results[tensor.name] = np.array(tensor.labels, object)[results[tensor.name]]
        return self._outputs(*(results[value.name] for value in self._model.graph.output))

    def _arrays(self, inputs: Any) -> dict[str, NDArray[Any]]:
        by_name = inputs if isinstance(inputs, Mapping) else {}
        names = [name for name in self._declared if name not in self._defaults or name in by_name]
        by_position = () if inputs is by_name else inputs if isinstance(inputs, Sequence) else [inputs]
        values = in_order(names, by_position, by_name)
        return {name: _checked(self._declared[name], value) for name, value in zip(names, values, strict=True)}

    def _find_deciders(self, arrays: Mapping[str, NDArray[Any]]) -> set[str]:
        """The inputs that must be constants for the model to be read: all of them, less each that it can do without."""

        def suffice(names: set[str]) -> bool:
            try:
                inspect(self._specialised(_feeds(arrays, names)))
            except UnsupportedError:
                return False
            return True

        deciders = set(arrays)
        if suffice(set()) or not suffice(deciders):
            return set()
        for name in sorted(arrays, key=lambda name: -arrays[name].size):
            if suffice(deciders - {name}):
                deciders.remove(name)
        return deciders

    def _compile(self, feeds: tuple[_Feed, ...]) -> Model:
        return load(self._specialised(feeds), **self._options)

    def _specialised(self, feeds: tuple[_Feed, ...]) -> onnx.ModelProto:
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        graph, by_name = model.graph, {feed.name: feed for feed in feeds}
        for i in reversed(range(len(graph.initializer))):
            if graph.initializer[i].name in by_name:
                del graph.initializer[i]
        for value in graph.input:
            if feed := by_name.get(value.name):
                code = value.type.tensor_type.elem_type
                value.type.CopyFrom(onnx.helper.make_tensor_type_proto(code, feed.shape))
                if feed.contents is not None:
                    graph.initializer.add(name=feed.name, data_type=code, dims=feed.shape, raw_data=feed.contents)
        return model


def _feeds(arrays: Mapping[str, NDArray[Any]], constants: set[str]) -> tuple[_Feed, ...]:
    return tuple(_Feed(name, x.shape, x.tobytes() if name in constants else None) for name, x in arrays.items())


def _element_type(declared: onnx.ValueInfoProto) -> np.dtype[Any] | None:
    """None unless it is a tensor of one of NumPy's own booleans, integers or floats."""
    code = declared.type.tensor_type.elem_type
    if code not in onnx.helper.get_all_tensor_dtypes():
        return None
    dtype = onnx.helper.tensor_dtype_to_np_dtype(code)
    return dtype if dtype.isbuiltin == 1 and dtype.kind in "biuf" else None


def _checked(declared: onnx.ValueInfoProto, value: Any) -> NDArray[Any]:
    tensor, dtype = declared.type.tensor_type, _element_type(declared)
    if dtype is None:
        raise UnsupportedError(f"the input {declared.name!r} is not a tensor of booleans, integers or IEEE floats")
    array = as_array(declared.name, value, dtype)
    extents = [axis.dim_value if axis.dim_value > 0 else None for axis in tensor.shape.dim]
    fits = len(extents) == array.ndim and all(n in (None, m) for n, m in zip(extents, array.shape, strict=True))
    if tensor.HasField("shape") and not fits:
        raise InvalidError(f"the input {declared.name!r} must have the shape {tuple(extents)}, not {array.shape}")
    return array


class Backend(base.Backend):
    """Runs on the CPU. Keywords that `ingot.load` knows, such as `threads`, are passed on to it."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the device and the types of the inputs and outputs will do. `run` may still refuse an operator."""
        stored = {tensor.name for tensor in model.graph.initializer}
        ports = [value for value in (*model.graph.input, *model.graph.output) if value.name not in stored]
        return cls.supports_device(device) and all(_element_type(v) is not None for v in ports if v.HasField("type"))

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Compiles nothing yet, so a model that Ingot cannot handle is refused by `run`."""
        if not cls.supports_device(device):
            raise UsageError(f"Ingot runs on the CPU, not on {device}")
        if not isinstance(model, onnx.ModelProto):
            raise UsageError(f"the backend takes an onnx.ModelProto, not {type(model).__name__}")
        # ONNX's test runner sends its tolerances this way.
        return BackendRep(model, {key: value for key, value in kwargs.items() if key not in ("rtol", "atol")})

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        """The inputs are those that the node names, in order. `opset_version` is by default the newest."""
        names = [name for name in node.input if name]
        values = in_order(names, (), inputs) if isinstance(inputs, Mapping) else in_order(names, inputs, {})
        arrays = {name: np.asarray(value) for name, value in zip(names, values, strict=True)}
        declared = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        newest = onnx.defs.onnx_opset_version() if node.domain in ("", "ai.onnx") else 1
        opset = onnx.helper.make_opsetid(node.domain, kwargs.pop("opset_version", newest))
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "node", declared, outputs), opset_imports=[opset])
        return cls.prepare(model, device, **kwargs).run(arrays)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
