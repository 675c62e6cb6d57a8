"""Builds TFLite models of many small cases, and compares Ingot's results with LiteRT's reference kernels."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = 0, 1
NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)

# Operators whose options are not named after them.
OPTIONS = {
    "AVERAGE_POOL_2D": "Pool2D",
    "MAX_POOL_2D": "Pool2D",
    "L2_POOL_2D": "Pool2D",
    "CONV_3D_TRANSPOSE": "Conv3D",
    "L2_NORMALIZATION": "L2Norm",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
    **dict.fromkeys(["SUM", "MEAN", *(f"REDUCE_{x}" for x in ("PROD", "MAX", "MIN", "ANY", "ALL"))], "Reducer"),
}


@dataclass(frozen=True)
class Format:
    """An element type by NumPy's name (or "int4"), and its quantisation; a tuple of scales runs along `axis`."""

    dtype: str
    scale: float | tuple | None = None
    zero: int = 0
    axis: int = 0

    def scaled(self, factor, shift=0):
        """Another quantisation of the same type. int16 keeps its zero point of 0."""
        if self.scale is None:
            return self
        return Format(self.dtype, self.scale * factor, self.zero + (0 if self.dtype == "int16" else shift))


F32, I32, I64, BOOL = Format("float32"), Format("int32"), Format("int64"), Format("bool")
I8, U8, I16 = Format("int8", 0.047, -9), Format("uint8", 0.039, 121), Format("int16", 0.00019)
RESOURCE = Format("resource")
FORMATS = [F32, I8, U8, I16]


@dataclass(frozen=True)
class Tensor:
    index: int
    format: Format
    shape: tuple


class Subgraph:
    def __init__(self, model):
        self.model = model
        self.index = len(model.root.subgraphs)
        self.stored = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        model.root.subgraphs.append(self.stored)

    def tensor(self, format, shape=(), name="tensor", **fields):
        index = len(self.stored.tensors)
        stored = schema.TensorT(
            list(shape), getattr(schema.TensorType, format.dtype.upper()), name=f"{name}_{index}", **fields
        )
        if format.scale is not None:
            scales = np.atleast_1d(format.scale).tolist()
            stored.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[format.zero] * len(scales), quantizedDimension=format.axis
            )
        self.stored.tensors.append(stored)
        return Tensor(index, format, tuple(shape))

    def parameter(self, format, shape=(), **fields):
        tensor = self.tensor(format, shape, "input", **fields)
        self.stored.inputs.append(tensor.index)
        return tensor

    def variable(self, format, shape):
        return self.tensor(format, shape, "state", isVariable=True)

    def constant(self, values, format=I32, shape=None, **fields):
        values = np.asarray(values, "int8" if format.dtype == "int4" else format.dtype)
        data = np.frombuffer(values.tobytes(), np.uint8)
        if format.dtype == "int4":
            nibbles = np.append(data, np.zeros(data.size % 2, np.uint8)) & 15
            data = nibbles[0::2] | nibbles[1::2] << 4
        buffers = self.model.root.buffers
        buffers.append(schema.BufferT(data))
        return self.tensor(format, shape or values.shape, "constant", buffer=len(buffers) - 1, **fields)

    def weights(self, format, shape, low=None, high=None):
        return self.constant(self.model.random(format, shape, low, high), format)

    def op(self, name, inputs, out=None, *, shape=(), intermediates=(), custom=None, **options):
        """An input is a tensor, None, or integers for an int32 constant. `out` is a format or a list of them, by
        default the first input's. Shapes are left for the runtime to infer."""
        inputs = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        out = inputs[0].format if out is None else out
        outputs = [self.tensor(format, shape, name) for format in (out if isinstance(out, list) else [out])]
        stored = schema.OperatorT(
            self.model.code(name),
            [-1 if x is None else x.index for x in inputs],
            [x.index for x in outputs],
            intermediates=[self.tensor(format).index for format in intermediates],
            customOptions=custom and list(custom),
        )
        if options:
            wanted = OPTIONS.get(name, name).replace("_", "").lower() + "options"
            (kind,) = [kind for kind in vars(schema.BuiltinOptions) if kind.lower() == wanted]
            stored.builtinOptionsType = getattr(schema.BuiltinOptions, kind)
            stored.builtinOptions = getattr(schema, kind + "T")(**options)
        self.stored.operators.append(stored)
        return outputs if isinstance(out, list) else outputs[0]

    def returns(self, *tensors):
        self.stored.outputs += [tensor.index for tensor in tensors]
        return self.index


class Model(Subgraph):
    def __init__(self, steps=1):
        self.root = schema.ModelT(3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.generator = np.random.default_rng(0)
        self.steps = [[] for _ in range(steps)]
        self.cases = []
        super().__init__(self)

    def subgraph(self):
        return Subgraph(self)

    def code(self, name):
        builtin = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if builtin == schema.BuiltinOperator.CUSTOM else None
        version = 2 if name == "BROADCAST_TO" else 1
        self.root.operatorCodes.append(schema.OperatorCodeT(min(builtin, 127), custom, version, builtin))
        return len(self.root.operatorCodes) - 1

    def random(self, format, shape, low=None, high=None):
        """Stored values in [low, high]: by default, all that a narrow type has."""
        if format.dtype.startswith("float"):
            return self.generator.uniform(-4 if low is None else low, 4 if high is None else high, shape).astype(
                format.dtype
            )
        limits = {"bool": (0, 1), "int4": (-7, 7), "int8": (-128, 127), "uint8": (0, 255), "int16": (-32768, 32767)}
        lowest, highest = limits.get(format.dtype, (0 if format.dtype.startswith("u") else -1000, 1000))
        values = self.generator.integers(
            lowest if low is None else low, highest if high is None else high, shape, endpoint=True
        )
        return np.asarray(values, "int8" if format.dtype == "int4" else format.dtype)

    def input(self, format, shape, low=None, high=None):
        return self.given(format, *(self.random(format, shape, low, high) for _ in self.steps))

    def given(self, format, *values):
        """An input with these values, one for each step."""
        for step, value in zip(self.steps, values, strict=True):
            step.append(np.asarray(value, format.dtype))
        return self.parameter(format, np.shape(values[0]))

    def expect(self, tensor, label="", tolerance=None):
        """The tolerance is in counts for integers, and a share of the largest magnitude for floats."""
        self.returns(tensor)
        self.cases.append((f"{self.stored.tensors[tensor.index].name} {tensor.format} {label}", tolerance))
        return tensor

    def case(self, name, inputs, out=None, *, tolerance=None, **options):
        outputs = self.op(name, inputs, out, **options)
        label = f"{[x.shape if isinstance(x, Tensor) else x for x in inputs]} {options}"
        for output in outputs if isinstance(outputs, list) else [outputs]:
            self.expect(output, label, tolerance)
        return outputs

    def __bytes__(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.root.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def reference(self, resolver=OpResolverType.BUILTIN_REF):
        interpreter = Interpreter(model_content=bytes(self), experimental_op_resolver_type=resolver)
        interpreter.allocate_tensors()
        results = []
        for step in self.steps:
            for index, value in zip(self.stored.inputs, step, strict=True):
                interpreter.set_tensor(index, value)
            interpreter.invoke()
            results.append([interpreter.get_tensor(index) for index in self.stored.outputs])
        return results

    def check(self, ingot, expected=None, target="host"):
        """Compares with LiteRT, or with each step's `expected` outputs. Returns Ingot's."""
        expected = expected or self.reference()
        results = ingot.run_steps(bytes(self), self.steps, target=target)
        faults = {}
        for got_all, want_all in zip(results, expected, strict=True):
            for (label, tolerance), got, want in zip(self.cases, got_all, want_all, strict=True):
                if fault := difference(got, want, tolerance):
                    faults.setdefault(label, fault)
        assert not faults, "\n".join(f"{label}: {fault}" for label, fault in faults.items())
        return results


def difference(got, want, tolerance):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{got.shape} instead of {want.dtype}{want.shape}"
    if want.size == 0 or np.array_equal(got, want):
        return None
    allowed = tolerance or 0
    if want.dtype.kind == "f":
        # The median stands for the size of an element's terms, which an outlier elsewhere says nothing of.
        sizes = np.abs(want)
        own = np.minimum(sizes + np.median(sizes[sizes != 0] if sizes.any() else 0), sizes.max())
        allowed = tolerance * sizes.max() if tolerance else 1e-5 * own
    error = np.abs(got.astype(np.float64) - want)
    wrong = ~(error <= allowed)
    return f"{wrong.sum()} of {want.size} off, by up to {error[wrong].max():.3g}" if wrong.any() else None


def each_format(formats=FORMATS):
    return pytest.mark.parametrize("format", formats, ids=lambda format: format.dtype)
