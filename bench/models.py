"""The benchmark's models, from Hugging Face and from the `onnx` package, and inputs for them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
Feeds = dict[str, Array]


@dataclass(frozen=True)
class Model:
    path: Path
    feeds: Feeds


@dataclass
class ResNet:
    """Lays out the graph of a bottleneck ResNet v1.5 around weights named as in the Transformers library."""

    weights: dict[str, Array]
    nodes: list[onnx.NodeProto] = field(default_factory=list)

    def add(self, operator: str, inputs: list[str], name: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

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

        used = {name for node in self.nodes for name in node.input}
        graph = helper.make_graph(
            self.nodes,
            "resnet",
            [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
            [helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, [1, 1000])],
            [numpy_helper.from_array(array, name) for name, array in sorted(self.weights.items()) if name in used],
        )
        return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def cached(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        partial = path.with_suffix(".partial")
        write(partial)
        partial.rename(path)
    return path


def resnet50(folder: Path) -> Model:
    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        weights = load_file(hf_hub_download("microsoft/resnet-50", "model.safetensors"))
        path.write_bytes(ResNet(weights).model([3, 4, 6, 3]).SerializeToString())

    image = np.random.default_rng(0).standard_normal((1, 3, 224, 224), np.float32)
    return Model(cached(folder / "resnet50.onnx", write), {"image": image})


def minilm(folder: Path) -> Model:
    """all-MiniLM-L6-v2 at 128 tokens, of which the last few are padding."""

    def write(path: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)

    mask = (np.arange(128) < 120).astype(np.int64)[None]
    tokens = np.random.default_rng(0).integers(1000, 30000, mask.shape) * mask
    feeds = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(mask)}
    return Model(cached(folder / "minilm.onnx", write), feeds)


def with_seeded_weights(name: str, folder: Path) -> Path:
    """One of IMAGENET, whose weights the package leaves as `ConstantOfShape` nodes. It ends with the logits."""
    source = onnx.load(Path(onnx.__file__).parent / "backend" / "test" / "data" / "light" / f"light_{name}.onnx")
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in source.graph.initializer}
    random, nodes = np.random.default_rng(0), []
    for node in source.graph.node:
        if node.op_type == "ConstantOfShape":
            shape = constants[node.input[0]]
            # Variances must be positive, and filters keep their input's size.
            spread = np.sqrt(3 / np.prod(shape[1:]))
            low, high = (-spread, spread) if len(shape) > 1 else (0.5, 1)
            constants[node.output[0]] = random.uniform(low, high, shape).astype(np.float32)
        elif node.op_type != "Softmax":
            nodes.append(node)
    used = {value for node in nodes for value in node.input}
    graph = helper.make_graph(
        nodes,
        name,
        [port for port in source.graph.input if port.name not in constants],
        [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, key) for key, array in constants.items() if key in used],
    )
    path = folder / f"{name}.onnx"
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=source.opset_import), path)
    return path


def from_file(path: Path) -> Model:
    """Open dimensions become 1. Floats are drawn from [-1, 1], and integers from 0 and 1."""
    graph = onnx.load(path, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    random = np.random.default_rng(0)
    feeds = {}
    for port in graph.input:
        if port.name not in constants:
            dtype = helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
            shape = [extent.dim_value or 1 for extent in port.type.tensor_type.shape.dim]
            values = random.uniform(-1, 1, shape) if dtype.kind == "f" else random.integers(0, 2, shape)
            feeds[port.name] = values.astype(dtype)
    return Model(path, feeds)


IMAGENET = ["resnet50", "squeezenet", "shufflenet", "inception_v2", "densenet121"]
NAMED = {"resnet50": resnet50, "minilm": minilm}
