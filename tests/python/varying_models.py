"""Models whose lengths vary, written in ONNX's text form, and their comparison with ONNX Runtime."""

import ast
import itertools
import re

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
