"""Builds ONNX models in which every case is an output, and compares Ingot's results with ONNX Runtime's."""

import itertools

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

onnxruntime.set_default_logger_severity(3)


def code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """An operand is a tensor's name, None for one left out, or anything else for a constant."""

    _numbers = itertools.count()

    def __init__(self, opset=21):
        self.opset = opset
        self.random = np.random.default_rng(0)
        self.nodes, self.inputs, self.outputs, self.initializers, self.functions = [], [], [], [], []
        self.feeds = {}

    def normal(self, *shape, dtype=np.float32):
        return self.random.standard_normal(shape).astype(dtype)

    def integers(self, low, high, *shape, dtype=np.int64):
        return self.random.integers(low, high, shape).astype(dtype)

    def input(self, array, name=None, shape=None):
        array = np.asarray(array)
        name = self.parameter(array.dtype, shape or array.shape, name)
        self.feeds[name] = array
        return name

    def floats(self, *shape, dtype=np.float32):
        return self.input(self.normal(*shape, dtype=dtype))

    def parameter(self, dtype, shape, name=None):
        name = name or f"input{next(self._numbers)}"
        self.inputs.append(helper.make_tensor_value_info(name, code(dtype), shape))
        return name

    def constant(self, value, name=None):
        array = np.asarray(value)
        if array.dtype == np.float64 and not isinstance(value, np.ndarray | np.generic):
            array = array.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(array, name or f"constant{next(self._numbers)}"))
        return self.initializers[-1].name

    def op(self, kind, *operands, results=1, name=None, **attributes):
        """Gives the result's name, or a list of them. A kind outside ONNX's own domain is DOMAIN.NAME."""
        domain, _, kind = kind.rpartition(".")
        inputs = ["" if x is None else x if isinstance(x, str) else self.constant(x) for x in operands]
        outputs = results if isinstance(results, list) else [f"{kind}{next(self._numbers)}" for _ in range(results)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, name, domain=domain, **attributes))
        return outputs[0] if len(outputs) == 1 else outputs

    def case(self, kind, *operands, **attributes):
        """Like `op`, and makes the results outputs."""
        names = self.op(kind, *operands, **attributes)
        self.output(*([names] if isinstance(names, str) else names))
        return names

    def output(self, *names):
        self.outputs += [helper.make_empty_tensor_value_info(name) for name in names]
        return self

    def graph(self):
        return helper.make_graph(self.nodes, "graph", self.inputs, self.outputs, self.initializers)

    def model(self):
        domains = {node.domain for node in [*self.nodes, *self.functions]} - {""}
        opsets = [helper.make_opsetid("", self.opset), *(helper.make_opsetid(domain, 1) for domain in sorted(domains))]
        return helper.make_model(self.graph(), opset_imports=opsets, ir_version=10, functions=self.functions)


def run_onnxruntime(model, feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options).run(None, feeds)


def assert_same(got, want, label=""):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), label
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want, err_msg=label)
        return
    tolerance = 2e-3 if want.dtype == np.float16 else 1e-5
    # The median stands for the size of an element's terms, which an outlier elsewhere says nothing of.
    sizes = np.abs(want[np.isfinite(want) & (want != 0)])
    scale = max(1.0, float(np.median(sizes))) if sizes.size else 1.0
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale, err_msg=label)


def check(ingot, graph, flags=(), oracle=run_onnxruntime):
    model = graph.model()
    makers = {name: helper.printable_node(node) for node in graph.nodes for name in node.output}
    wanted = oracle(model, graph.feeds)
    for output, got, want in zip(graph.outputs, ingot.run(model, graph.feeds, flags=flags), wanted, strict=True):
        assert_same(got, want, makers.get(output.name, output.name))
