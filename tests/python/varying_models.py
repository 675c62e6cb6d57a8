"""Models whose lengths vary, written in ONNX's text form, and their comparison with ONNX Runtime."""

import ast
import itertools
import re
from random import Random

import numpy as np
import onnx
import onnxruntime

import ingot


def model_of(inputs, nodes, outputs="y", opset=18):
    """In the nodes, `$[2, 3]` is a constant of random floats, `#[1, -1]` a list, and `#1` or `#0.5` a scalar."""
    random, constants = np.random.default_rng(0), []

    def constant(match):
        value = np.array(ast.literal_eval(match[2]))
        if match[1] == "$":
            value = random.normal(0, 0.4, value)
        value = value.astype(np.float32 if value.dtype.kind == "f" else np.int64)
        constants.append(onnx.numpy_helper.from_array(value, f"constant{len(constants)}"))
        return constants[-1].name

    nodes = re.sub(r"([$#])(\[[^]]*\]|-?[\d.]+)", constant, nodes)
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]> g ({inputs}) => ({outputs}) {{ {nodes} }}'
    )
    model.graph.initializer.extend(constants)
    return model


def reference_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def inputs_at(model, lengths, random):
    """Integers are from 0 to 3, so that they serve as indices and repeat."""
    feeds = {}
    for value in model.graph.input:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        shape = [
            lengths[axis.dim_param] if axis.dim_param else axis.dim_value for axis in value.type.tensor_type.shape.dim
        ]
        values = (
            random.uniform(-1, 1, shape)
            if dtype.kind == "f"
            else random.integers(0, 2 if dtype.kind == "b" else 4, shape)
        )
        feeds[value.name] = np.asarray(values, dtype)
    return feeds


def assert_equal(got, wanted, where):
    for actual, expected in zip(got, wanted, strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), where
        if expected.dtype.kind == "f":
            share = 2e-3 if expected.dtype == np.float16 else 2e-5
            largest = np.abs(expected[np.isfinite(expected)]).max(initial=1)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=share * largest, err_msg=where)
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=where)


def every_length(dims):
    ranges = [range(least, most + 1) for least, most in dims.values()]
    return [dict(zip(dims, lengths, strict=True)) for lengths in itertools.product(*ranges)]


def assert_agrees(model, dims, settings=None, **options):
    """The longest go first, so that the shorter find their leavings. With no range, only the data changes."""
    compiled, reference = ingot.load(model.SerializeToString(), dims=dims, **options), reference_of(model)
    random = np.random.default_rng(1)
    for lengths in reversed(settings or every_length(dims) * (1 if dims else 8)):
        feeds = inputs_at(model, lengths, random)
        assert_equal(compiled.run(feeds).values(), reference.run(None, feeds), f"at {lengths}")


class RandomChain:
    """Its value is always [batch, channels, length], with a length of 1 or more."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.channels = self.random.choice([1, 3, 4, 8, 17])
        self.dims = {"n": (1, self.random.choice([2, 4, 9, 20, 37]))}
        batch = self.random.choice([1, 2, "b"])
        if batch == "b":
            self.dims["b"] = (1, self.random.choice([2, 4]))
        self.inputs = f"float[{batch}, {self.channels}, n] x"
        self.nodes, self.value, self.growths, self.outputs = [], "x", 0, []

    def add(self, operator, *inputs):
        name = f"v{len(self.nodes)}"
        self.nodes.append(f"{name} = {operator}({', '.join(inputs)})")
        return name

    def length(self, x):
        return self.add("Shape<start=2>", x)

    def window(self, dilates=True):
        size, stride = self.random.randint(1, 4), self.random.randint(1, 3)
        dilation = self.random.randint(1, 2) if dilates else 1
        reach = (size - 1) * dilation
        before = self.random.randint(0, reach)
        after = self.random.randint(reach - before, reach)
        return size, f"strides=[{stride}], pads=[{before}, {after}]" + (f", dilations=[{dilation}]" if dilates else "")

    def may_grow(self):
        self.growths += 1
        return self.growths <= 2

    def convolution(self, x):
        (size, window), groups = self.window(), self.random.choice([1, 1, self.channels])
        inputs, self.channels = self.channels, self.random.choice([2, 8, 16]) if groups == 1 else self.channels
        y = self.add(
            f"Conv<group={groups}, {window}>",
            x,
            f"$[{self.channels}, {inputs // groups}, {size}]",
            f"$[{self.channels}]",
        )
        return self.add("Tanh", y)

    def pool(self, x):
        size, window = self.window(dilates=False)
        return self.add(f"{self.random.choice(['MaxPool', 'AveragePool'])}<kernel_shape=[{size}], {window}>", x)

    def residual(self, x):
        return self.add(
            "Add", x, self.add("Sigmoid", self.add("Conv<pads=[1, 1]>", x, f"$[{self.channels}, {self.channels}, 3]"))
        )

    def attention(self, x):
        scores = self.add("MatMul", self.add("Transpose<perm=[0, 2, 1]>", x), self.add("Tanh", x))
        if self.random.random() < 0.5:
            scores = self.add("Trilu", scores, f"#{self.random.randint(-1, 1)}")
        return self.add("MatMul", x, self.add(f"Softmax<axis={self.random.choice([1, 2])}>", scores))

    def dense(self, x):
        inputs, self.channels = self.channels, self.random.choice([2, 5, 16])
        rows = self.add("MatMul", self.add("Transpose<perm=[0, 2, 1]>", x), f"$[{inputs}, {self.channels}]")
        return self.add("Transpose<perm=[0, 2, 1]>", self.add("Tanh", rows))

    def statistic(self, x):
        operator = self.random.choice(["ReduceMean", "ReduceMax", "ReduceMin", "ReduceLogSumExp"])
        return self.add("Sub", x, self.add(operator, x, f"#{self.random.choice([[2], [0], [0, 2], [1, 2], [1]])}"))

    def running_sum(self, x):
        flags = f"reverse={self.random.randint(0, 1)}, exclusive={self.random.randint(0, 1)}"
        return self.add("Mul", self.add(f"CumSum<{flags}>", x, f"#{self.random.randint(0, 2)}"), "#0.125")

    def cut(self, x):
        start, end, step = self.random.choice(
            [(0, 5, 1), (-3, 99, 1), (0, 99, 2), (-1, -99, -1), (-1, -99, -3), (0, 1, 1)]
        )
        return self.add("Slice", x, f"#[{start}]", f"#[{end}]", "#[2]", f"#[{step}]")

    def half(self, x):
        length = self.length(x)
        return self.add("Slice", x, self.add("Div", length, "#[2]"), length, "#[2]")

    def join(self, x):
        return self.add("Concat<axis=2>", self.cut(x), self.add("Neg", x)) if self.may_grow() else x

    def pad(self, x):
        before, after, mode = (
            self.random.randint(0, 3),
            self.random.randint(0, 3),
            self.random.choice(["constant", "edge"]),
        )
        return self.add(f'Pad<mode="{mode}">', x, f"#[0, 0, {before}, 0, 0, {after}]")

    def stretch(self, x):
        if not self.may_grow():
            return x
        if self.random.random() < 0.5:
            return self.add('Resize<mode="linear">', x, "", "#[1.0, 1.0, 2.0]")
        return self.add("ConvTranspose<strides=[2], pads=[0, 1]>", x, f"$[{self.channels}, {self.channels}, 3]")

    def shuffle(self, x):
        flat = self.add("Reshape", self.add("Transpose<perm=[2, 0, 1]>", x), "#[-1]")
        return self.add("Reshape", flat, self.add("Shape", x))

    def fold(self, x):
        if self.channels % 2 or not self.may_grow():
            return x
        self.channels //= 2
        return self.add("Reshape", x, f"#[0, {self.channels}, -1]")

    def positions(self, x):
        steps = self.add("Range", "#0", self.add("Squeeze", self.length(x)), "#1")
        return self.add("Add", x, self.add("Sin", self.add("Cast<to=1>", steps)))

    def recurrence(self, x):
        inputs, self.channels = self.channels, 3
        layer = f'GRU<hidden_size=3, direction="{self.random.choice(["forward", "reverse"])}">'
        states = self.add(layer, self.add("Transpose<perm=[2, 0, 1]>", x), f"$[1, 9, {inputs}]", "$[1, 9, 3]")
        return self.add("Transpose<perm=[1, 2, 0]>", self.add("Squeeze", states, "#[1]"))

    def selection(self, x):
        """By the input, whose values both sides have exactly, and then with one more column."""
        flags = self.add("Greater", self.add("Gather", self.add("Gather", "x", "#0"), "#0"), "#0.0")
        return self.add("Pad", self.add("Compress<axis=2>", x, flags), "#[0, 0, 1, 0, 0, 0]")

    STEPS = (convolution, convolution, pool, residual, attention, dense, statistic, running_sum, cut, half, join, pad)
    STEPS += (stretch, shuffle, fold, positions, recurrence, selection)

    def model(self):
        for _ in range(self.random.randint(3, 7)):
            self.value = self.random.choice(self.STEPS)(self, self.value)
            if self.random.random() < 0.2:
                self.outputs.append(self.add("Neg", self.value))
        self.outputs.append(self.add("Abs", self.value))
        return model_of(self.inputs, "\n".join(self.nodes), ", ".join(self.outputs))
