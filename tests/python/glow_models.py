"""Small models under the names that converters give, for the tests of `model-compiler`."""

import numpy as np
from onnx_models import Graph
from tflite_writer import I8, RELU, SAME, Format, Model

INPUT, OUTPUT = "serving_default_x_0", "StatefulPartitionedCall_0"


def rename(model, tensor, name):
    model.stored.tensors[tensor.index].name = name
    return tensor


def quantized_classifier(format=I8, bias_error=0.0, softmax=True):
    """A TFLite convolution and a softmax."""
    model = Model()
    unsigned = 128 if format.dtype == "uint8" else 0
    x = rename(model, model.input(format, (1, 3, 4, 2)), "serving_default_x:0")
    filters = model.weights(Format(format.dtype, 2.0**-9, unsigned), (5, 3, 3, 2), unsigned - 127, unsigned + 127)
    bias = model.weights(Format("int32", format.scale * 2.0**-9 * (1 + bias_error)), (5,), -5000, 5000)
    options = {"padding": SAME, "strideW": 1, "strideH": 1, "fusedActivationFunction": RELU}
    y = model.op("CONV_2D", [x, filters, bias], format, **options)
    if softmax:
        y = model.op("SOFTMAX", [y], Format(format.dtype, 1 / 256, unsigned - 128), beta=1.0)
    model.expect(rename(model, y, "StatefulPartitionedCall:0"))
    return model


def float_classifier():
    """An ONNX convolution, a dense layer and a softmax, from gpu_0/data to gpu_0/softmax."""
    graph = Graph()
    x = graph.input(graph.normal(1, 2, 5, 5), "gpu_0/data")
    x = graph.op("Relu", graph.op("Conv", x, graph.normal(4, 2, 3, 3), graph.normal(4), name="conv1"))
    x = graph.op("MatMul", graph.op("Flatten", x), graph.normal(36, 6) / np.float32(8), name="dense")
    graph.case("Softmax", x, results=["gpu_0/softmax"], name="last")
    return graph
