"""Lays out ONNX graphs around weights that are named as in the Transformers library."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Array = NDArray[Any]
Ports = list[onnx.ValueInfoProto]


def port(name: str, *shape: int, kind: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


@dataclass
class Network:
    weights: dict[str, Array]
    nodes: list[onnx.NodeProto] = field(default_factory=list)

    def add(self, operator: str, inputs: list[str], name: str, *more_outputs: str, **attributes: Any) -> str:
        domain, _, operator = operator.rpartition(".")
        self.nodes.append(helper.make_node(operator, inputs, [name, *more_outputs], name, domain=domain, **attributes))
        return name

    def constant(self, name: str, array: Array) -> str:
        self.weights[name] = array
        return name

    def finish(self, inputs: Ports, outputs: Ports) -> onnx.ModelProto:
        used = {name for node in self.nodes for name in node.input}
        weights = [numpy_helper.from_array(array, name) for name, array in sorted(self.weights.items()) if name in used]
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph(self.nodes, type(self).__name__, inputs, outputs, weights)
        return helper.make_model(graph, ir_version=9, opset_imports=opsets)


class ResNet(Network):
    """Version 1.5, with bottlenecks."""

    def convolve(self, x: str, name: str, stride: int = 1) -> str:
        kernel = f"{name}.convolution.weight"
        padding = self.weights[kernel].shape[-1] // 2
        x = self.add("Conv", [x, kernel], f"{name}.convolution", strides=[stride] * 2, pads=[padding] * 4)
        statistics = [f"{name}.normalization.{part}" for part in ("weight", "bias", "running_mean", "running_var")]
        return self.add("BatchNormalization", [x, *statistics], f"{name}.normalization")

    def relu(self, x: str) -> str:
        return self.add("Relu", [x], f"{x}.relu")

    def bottleneck(self, x: str, name: str, stride: int) -> str:
        y = self.relu(self.convolve(x, f"{name}.layer.0"))
        y = self.relu(self.convolve(y, f"{name}.layer.1", stride))
        y = self.convolve(y, f"{name}.layer.2")
        if f"{name}.shortcut.convolution.weight" in self.weights:
            x = self.convolve(x, f"{name}.shortcut", stride)
        return self.relu(self.add("Add", [y, x], f"{name}.sum"))

    def model(self, depths: list[int]) -> onnx.ModelProto:
        x = self.relu(self.convolve("image", "resnet.embedder.embedder", stride=2))
        x = self.add("MaxPool", [x], "pool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, depth in enumerate(depths):
            for layer in range(depth):
                x = self.bottleneck(x, f"resnet.encoder.stages.{stage}.layers.{layer}", 2 if stage and not layer else 1)
        x = self.add("Flatten", [self.add("GlobalAveragePool", [x], "mean")], "features")
        self.add("Gemm", [x, "classifier.1.weight", "classifier.1.bias"], "logits", transB=1)
        return self.finish([port("image", 1, 3, 224, 224)], [port("logits", 1, 1000)])


class WhisperEncoder(Network):
    """In ONNX's own operators, as PyTorch exports it."""

    def linear(self, x: str, name: str) -> str:
        y = self.add("MatMul", [x, self.constant(f"{name}.matrix", self.weights[f"{name}.weight"].T)], name)
        return self.add("Add", [y, f"{name}.bias"], f"{name}.biased") if f"{name}.bias" in self.weights else y

    def normalize(self, x: str, name: str) -> str:
        return self.add("LayerNormalization", [x, f"{name}.weight", f"{name}.bias"], name)

    def attend(self, x: str, name: str) -> str:
        def heads(part: str, order: list[int]) -> str:
            y = self.add("Reshape", [self.linear(x, f"{name}.{part}_proj"), "split"], f"{name}.{part}.split")
            return self.add("Transpose", [y], f"{name}.{part}", perm=order)

        queries = self.add("Mul", [heads("q", [0, 2, 1, 3]), "scale"], f"{name}.q.scaled")
        scores = self.add("MatMul", [queries, heads("k", [0, 2, 3, 1])], f"{name}.scores")
        weights = self.add("Softmax", [scores], f"{name}.softmax")
        y = self.add("MatMul", [weights, heads("v", [0, 2, 1, 3])], f"{name}.sums")
        y = self.add("Transpose", [y], f"{name}.rows", perm=[0, 2, 1, 3])
        return self.linear(self.add("Reshape", [y, "joined"], f"{name}.joined"), f"{name}.out_proj")

    def layer(self, x: str, name: str) -> str:
        y = self.attend(self.normalize(x, f"{name}.self_attn_layer_norm"), f"{name}.self_attn")
        x = self.add("Add", [x, y], f"{name}.attended")
        y = self.linear(self.normalize(x, f"{name}.final_layer_norm"), f"{name}.fc1")
        y = self.add("Gelu", [y], f"{name}.gelu")
        return self.add("Add", [x, self.linear(y, f"{name}.fc2")], name)

    def model(self, layers: int, heads: int) -> onnx.ModelProto:
        positions = "model.encoder.embed_positions.weight"
        frames, width = self.weights[positions].shape
        self.constant("split", np.array([1, frames, heads, -1]))
        self.constant("joined", np.array([1, frames, width]))
        self.constant("scale", np.array((width // heads) ** -0.5, np.float32))
        x = "mel"
        for stride in (1, 2):
            name = f"model.encoder.conv{stride}"
            x = self.add("Conv", [x, f"{name}.weight", f"{name}.bias"], name, strides=[stride], pads=[1, 1])
            x = self.add("Gelu", [x], f"{name}.gelu")
        x = self.add("Add", [self.add("Transpose", [x], "frames", perm=[0, 2, 1]), positions], "placed")
        for layer in range(layers):
            x = self.layer(x, f"model.encoder.layers.{layer}")
        x = self.normalize(x, "model.encoder.layer_norm")
        return self.finish([port("mel", 1, 80, 2 * frames)], [port(x, 1, frames, width)])


@dataclass(kw_only=True)
class LlamaDecoder(Network):
    """In the fused operators on which ONNX Runtime is fastest. Every matrix has 4 bits in blocks of 32, activations are
    rounded to 8 bits, and the embeddings are tied to the last product."""

    heads: int
    groups: int

    def quantize(self, matrix: Array, name: str) -> list[str]:
        """Rounds to nearest, with each block's largest weight at the end of the range."""
        blocks = matrix.reshape(len(matrix), -1, 32)
        scales = np.take_along_axis(blocks, np.abs(blocks).argmax(2, keepdims=True), 2) / -8
        codes = np.clip(np.round(blocks / np.where(scales == 0, 1, scales)) + 8, 0, 15).astype(np.uint8)
        packed = codes[..., ::2] | codes[..., 1::2] << 4
        return [self.constant(f"{name}.codes", packed), self.constant(f"{name}.scales", scales[..., 0])]

    def linear(self, x: str, name: str, *parts: str) -> str:
        matrix = np.concatenate([self.weights[f"{part}.weight"] for part in parts or [name]])
        form = {"N": len(matrix), "K": matrix.shape[1], "bits": 4, "block_size": 32, "accuracy_level": 4}
        return self.add("com.microsoft.MatMulNBits", [x, *self.quantize(matrix, name)], name, **form)

    def add_and_normalize(self, stream: str, x: str, name: str) -> tuple[str, str]:
        """Gives the sum, and its normal form."""
        operator, total = "com.microsoft.SkipSimplifiedLayerNormalization", f"{name}.sum"
        return total, self.add(operator, [stream, x, f"{name}.weight"], name, "", "", total, epsilon=1e-5)

    def attend(self, x: str, layer: int) -> str:
        name = f"model.layers.{layer}.self_attn"
        packed = self.linear(x, f"{name}.qkv", *(f"{name}.{part}_proj" for part in "qkv"))
        inputs = [packed, "", "", f"past.k{layer}", f"past.v{layer}", "position", "total", "cosines", "sines"]
        form = {"num_heads": self.heads, "kv_num_heads": self.groups, "do_rotary": 1}
        caches = [f"present.k{layer}", f"present.v{layer}"]
        y = self.add("com.microsoft.GroupQueryAttention", inputs, name, *caches, **form)
        return self.linear(y, f"{name}.o_proj")

    def feed_forward(self, x: str, name: str) -> str:
        gate = self.linear(x, f"{name}.gate_proj")
        gate = self.add("Mul", [gate, self.add("Sigmoid", [gate], f"{name}.sigmoid")], f"{name}.silu")
        y = self.add("Mul", [gate, self.linear(x, f"{name}.up_proj")], f"{name}.gated")
        return self.linear(y, f"{name}.down_proj")

    def model(self, layers: int, slots: int, rope_base: float) -> onnx.ModelProto:
        table = self.weights["model.embed_tokens.weight"]
        words, size = len(table), table.shape[1] // self.heads
        angles = np.outer(np.arange(slots), rope_base ** (-np.arange(0, size, 2) / size))
        self.constant("cosines", np.cos(angles).astype(np.float32))
        self.constant("sines", np.sin(angles).astype(np.float32))
        codes, scales = self.quantize(table, "embeddings")
        self.constant(codes, self.weights[codes].reshape(words, -1))

        stream = self.add("com.microsoft.GatherBlockQuantized", [codes, "token", scales], "embedded", block_size=32)
        first = [stream, "model.layers.0.input_layernorm.weight"]
        x = self.add("SimplifiedLayerNormalization", first, "normal", epsilon=1e-5)
        for layer in range(layers):
            name = f"model.layers.{layer}"
            stream, x = self.add_and_normalize(stream, self.attend(x, layer), f"{name}.post_attention_layernorm")
            following = f"model.layers.{layer + 1}.input_layernorm" if layer + 1 < layers else "model.norm"
            stream, x = self.add_and_normalize(stream, self.feed_forward(x, f"{name}.mlp"), following)
        self.linear(x, "logits", "model.embed_tokens")

        def caches(side: str) -> Ports:
            return [port(f"{side}.{part}{i}", 1, self.groups, slots, size) for i in range(layers) for part in "kv"]

        counts = [port("position", 1, kind=TensorProto.INT32), port("total", kind=TensorProto.INT32)]
        inputs = [port("token", 1, 1, kind=TensorProto.INT64), *counts, *caches("past")]
        return self.finish(inputs, [port("logits", 1, 1, words), *caches("present")])
