"""Writes the network as a float ONNX model."""

import numpy as np
import onnx
from network import Network
from onnx import TensorProto, helper, numpy_helper


def to_onnx(network: Network) -> bytes:
    constants = []
    for name, layer in [("first", network.first), ("second", network.second), ("dense", network.dense)]:
        weights = layer.weights.transpose(0, 3, 1, 2)
        if layer is network.dense:
            weights = weights.reshape(len(weights), -1)
        constants.append(numpy_helper.from_array(weights.astype(np.float32), f"{name}.weights"))
        constants.append(numpy_helper.from_array(layer.bias.astype(np.float32), f"{name}.bias"))

    nodes = [
        helper.make_node("Conv", ["image", "first.weights", "first.bias"], ["first.sums"], "first"),
        helper.make_node("Relu", ["first.sums"], ["first.features"], "first.relu"),
        helper.make_node("Conv", ["first.features", "second.weights", "second.bias"], ["second.sums"], "second"),
        helper.make_node("Relu", ["second.sums"], ["second.features"], "second.relu"),
        helper.make_node("MaxPool", ["second.features"], ["pooled"], "pool", kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Flatten", ["pooled"], ["flat"], "flatten"),
        helper.make_node("Gemm", ["flat", "dense.weights", "dense.bias"], ["logits"], "dense", transB=1),
        helper.make_node("Softmax", ["logits"], ["scores"], "softmax"),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 1, 8, 8])
    scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 10])
    graph = helper.make_graph(nodes, "digits", [image], [scores], constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())
