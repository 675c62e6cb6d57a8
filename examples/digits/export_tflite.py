"""Writes the network as an int8 TFLite model, quantised after training."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from network import Floats, Layer, Network

Operator = schema.BuiltinOperator


class Writer:
    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()])

    def tensor(self, name: str, shape: tuple[int, ...], scales: list[float], zero_point: int = 0) -> int:
        quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=[zero_point] * len(scales))
        self.graph.tensors.append(
            schema.TensorT(name=name, shape=shape, type=schema.TensorType.INT8, quantization=quantization)
        )
        return len(self.graph.tensors) - 1

    def activation(self, name: str, samples: Floats) -> int:
        """A tensor for one of the samples, whose 256 levels span them all."""
        low, high = min(float(samples.min()), 0), float(samples.max())
        scale = (high - low) / 255
        return self.tensor(name, (1, *samples.shape[1:]), [scale], round(-128 - low / scale))

    def constant(self, name: str, values: Floats, scales: Floats, dtype: str) -> int:
        index = self.tensor(name, values.shape, scales.tolist())
        self.graph.tensors[index].type = getattr(schema.TensorType, dtype.upper())
        self.graph.tensors[index].buffer = len(self.model.buffers)
        levels = np.round(values.T / scales).T.astype(dtype)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(levels.tobytes(), np.uint8)))
        return index

    def operands(self, name: str, x: int, layer: Layer) -> list[int]:
        """Filters have a scale for each output channel, and a matrix has one in all."""
        peaks = np.abs(layer.weights).reshape(len(layer.weights) if layer.weights.ndim == 4 else 1, -1).max(axis=1)
        input_scale = self.graph.tensors[x].quantization.scale[0]
        weights = self.constant(f"{name}.weights", layer.weights, peaks / 127, "int8")
        return [x, weights, self.constant(f"{name}.bias", layer.bias, input_scale * peaks / 127, "int32")]

    def operator(self, code: int, inputs: list[int], output: int, options: Any) -> int:
        codes = self.model.operatorCodes
        if code not in [known.builtinCode for known in codes]:
            codes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        self.graph.operators.append(
            schema.OperatorT(
                opcodeIndex=[known.builtinCode for known in codes].index(code),
                inputs=inputs,
                outputs=[output],
                builtinOptionsType=getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T")),
                builtinOptions=options,
            )
        )
        return output

    def finish(self, first: int, last: int) -> bytes:
        self.graph.inputs, self.graph.outputs = [first], [last]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def to_tflite(network: Network, images: Floats) -> bytes:
    """The images set each activation's range."""
    seen = network.forward(images)
    writer = Writer()
    x = image = writer.activation("image", images)

    valid, relu = schema.Padding.VALID, schema.ActivationFunctionType.RELU
    conv = schema.Conv2DOptionsT(padding=valid, strideW=1, strideH=1, fusedActivationFunction=relu)
    for name, layer, results in [("first", network.first, seen.first), ("second", network.second, seen.second)]:
        x = writer.operator(Operator.CONV_2D, writer.operands(name, x, layer), writer.activation(name, results), conv)

    pool = schema.Pool2DOptionsT(padding=valid, strideW=2, strideH=2, filterWidth=2, filterHeight=2)
    x = writer.operator(Operator.MAX_POOL_2D, [x], writer.activation("pool", seen.pooled), pool)

    operands = writer.operands("dense", x, Layer(network.dense.weights.reshape(10, -1), network.dense.bias))
    logits = writer.activation("dense", seen.logits.reshape(-1, 10))
    x = writer.operator(Operator.FULLY_CONNECTED, operands, logits, schema.FullyConnectedOptionsT())

    scores = writer.tensor("scores", (1, 10), [1 / 256], -128)
    return writer.finish(image, writer.operator(Operator.SOFTMAX, [x], scores, schema.SoftmaxOptionsT(beta=1)))
